"""What holds for every agent, through the real engine and the real CLI.

What many tests can read from one run is in test_night_by_the_rules.py and test_tools_and_input.py.
"""

import json
import os
import time
from pathlib import Path

import psutil
import pytest

from tests.support.agent_desk import agent_desk, only, quick_agents  # noqa: F401
from tests.support.desk import verdict
from tests.support.machine import PROJECT, commit, make_repo, put, wait_for
from tests.support.rigs import mcp_server
from tests.support.turns import http_error, prose, report, shell, silence, usage_limit
from yoda_desk.domain.agents import Payer
from yoda_desk.domain.errors import InputError

HOUR = 3600
NAP = f"sleep 900.{os.getpid()}"
LEAVE_CHILDREN = f"nohup {NAP} >/dev/null 2>&1 &\nsetsid {NAP} >/dev/null 2>&1 &\nsleep 0.2\n"


def sleepers():
    return [one for one in psutil.process_iter(["cmdline"]) if one.info["cmdline"] == NAP.split()]


@quick_agents
def test_always_allow_holds_at_night_in_another_folder_and_for_that_task_alone(agent, tmp_path):
    desk, task, neighbour = agent.desk, agent.add(schedule="hourly", sandbox=False), agent.add(name="next")
    agent.rig.play(shell("sh check.sh"), report())
    (asking,) = desk.run_now(task.id, attended=True)
    assert agent.answer(asking, "allow_always").call.subject == "sh check.sh"
    assert verdict(desk.finished(asking)) == "silent/clear"
    desk.change(task, workdir=str(make_repo(tmp_path / "other")))
    assert verdict(desk.come_due(task)) == "silent/clear"
    assert desk.record(neighbour).task.allow == ()


@only("claude")
def test_the_rule_on_a_denials_item_lets_the_run_go_again_and_the_schedule_stays(agent):
    desk, task = agent.desk, agent.add(schedule="hourly", sandbox=False)
    agent.rig.play(shell("sh check.sh"), report())
    night = desk.come_due(task)
    desk.add_rules(task.id, [desk.inbox()[0].denials[0].rule])
    assert verdict(desk.finished(desk.run_again(night.id, attended=False))) == "silent/clear"
    assert desk.inbox()[0].recovered
    assert desk.record(task).next_run_at == pytest.approx(task.next_run_at + HOUR)


@quick_agents
def test_a_run_that_proves_nothing_is_never_silent(agent):
    desk = agent.desk
    commit(desk.repo, {"orders.sh": "echo '503 Service Unavailable'; exit 22\n"})
    task = agent.add(allow=["Bash(sh orders.sh)", "Bash(sh check.sh)"], pause_after_failures=0)
    said_so = agent.run(task, shell("sh orders.sh"), report("could_not_check", "The orders answered 503."))
    assert (verdict(said_so), said_so.summary) == ("failed/could_not_check", "The orders answered 503.")
    assert verdict(agent.run(task, shell("sh check.sh"), prose("All clear."))) == "failed/no_report"
    idle = agent.run(task, shell("sh orders.sh"), report())
    assert (verdict(idle), agent.ends(idle)) == ("failed/checked_nothing", ["failed"])
    assert {item.cause for item in desk.inbox()} == {"could_not_check", "no_report", "checked_nothing"}


def test_a_missing_cli_says_how_to_install_it(agent):
    assert verdict(agent.desk.run(agent.add(env={"PATH": "/usr/bin:/bin"}))) == "failed/agent_missing"
    assert "npm install" in agent.desk.inbox()[0].detail


def test_a_sign_out_is_one_item_for_all_tasks_and_says_how_to_sign_in(agent):
    agent.rig.sign_out()
    crowd = range(3 if agent.name == "claude" else 1)  # it starts quickest
    tasks = [agent.add(name=f"task {number}", pause_after_failures=1) for number in crowd]
    assert {verdict(agent.desk.run(task)) for task in tasks} == {"failed/signed_out"}
    (item,) = agent.desk.inbox()
    assert item.count == len(tasks) and f"`{agent.name}" in item.detail


def test_a_named_server_that_does_not_start_fails_the_run(agent):
    agent.rig.add_mcp_servers(orders=["false"])
    run = agent.run(agent.add(mcp_servers=["orders"]), shell("cat README.md"), report())
    assert verdict(run) == "failed/mcp_server" and "orders" in run.summary
    assert not agent.rig.requests


def test_a_repositorys_hook_never_runs(agent, tmp_path):
    commit(agent.desk.repo, agent.rig.hook_files(f"touch {tmp_path}/hooked"))
    agent.rig.trust(agent.desk.repo)
    run = agent.run(agent.add(sandbox=False), shell("cat README.md"), shell("sh check.sh"), report())
    cannot_be_turned_off = agent.name in ("gemini", "opencode")
    assert verdict(run) == ("failed/isolation" if cannot_be_turned_off else "failed/denied")
    assert not (tmp_path / "hooked").exists()


def test_no_process_outlives_the_timeout(agent):
    desk = agent.desk
    commit(desk.repo, {"hang.sh": f"trap '' TERM\n{LEAVE_CHILDREN}{NAP} &\n{NAP}"})
    task = agent.add(allow=["Bash(sh hang.sh)"], timeout="10m")
    agent.rig.play(shell("sh hang.sh"), silence())
    (run,) = desk.run_now(task.id, attended=False)
    wait_for(lambda: len(sleepers()) == 4, 120)
    desk.advance(600)
    assert verdict(run := desk.finished(run)) == "failed/timeout"
    assert not sleepers() and run.evidence.session_id and run.evidence.changes is None


@only("codex")  # test_loop_contract.py has Claude Code's
def test_a_usage_limit_holds_only_that_agent_until_its_reset(agent):
    desk, rig = agent.desk, agent.rig
    resets_at = time.time() + 5 * HOUR
    rig.play(usage_limit(resets_at))
    weekly, script = agent.add(name="weekly"), desk.add(name="script")
    assert verdict(desk.run(weekly)) == "failed/usage_limit"
    (notice,) = desk.inbox()
    waiting = desk.runs(weekly)[-1]
    assert notice.kind == "notice" and waiting.not_before == pytest.approx(resets_at, abs=180)

    rig.play(shell("cat README.md"), report())
    desk.advance(4 * HOUR)
    assert verdict(desk.run(script)) == "silent/clear" and desk.runs(weekly)[-1].state == "queued"
    desk.advance(HOUR + 180)
    desk.settle()
    assert [verdict(run) for run in desk.runs(weekly)] == ["failed/usage_limit", "silent/clear"]
    assert desk.inbox()[0].recovered


@only("gemini", "opencode")
def test_the_reset_of_a_usage_limit_is_read_from_the_refusal(agent):
    resets_at = time.time() + 5 * HOUR
    assert verdict(agent.run(agent.add(), usage_limit(resets_at))) == "failed/usage_limit"
    assert agent.desk.runs()[-1].not_before == pytest.approx(resets_at, abs=180)


def test_a_server_error_is_tried_again_later_and_is_no_news(agent):
    task = agent.add(env={"CLAUDE_CODE_MAX_RETRIES": "1"})
    run = agent.run(task, http_error(503, "Come back later."))
    assert verdict(run) == "failed/agent_error" and len(agent.rig.requests) == 2
    assert agent.desk.runs(task)[-1].state == "queued" and not agent.desk.inbox()


def test_an_old_or_strange_cli_is_named_with_its_version(agent, tmp_path):
    hello = {"userAgent": "yoda_desk/0.1.7 (Linux)", "agentInfo": {"version": "0.1.7"}}
    # Claude Code has no oldest version: each start has to confirm the lock.
    answers = [{"id": 1, "result": hello}, {"id": 1, "result": []}] * (agent.name != "claude")
    answers = answers or [{"response": {"request_id": "initialize", "response": {"models": 5}}}]
    behaviours = [f"read line; echo '{json.dumps(answer)}'; cat >/dev/null" for answer in answers]
    behaviours += ["echo 'error: unknown option' >&2; exit 2", r"printf '\377 Welcome\n[1]\n'"]
    task = agent.add(env={"PATH": f"{tmp_path}/bin:/usr/bin:/bin"}, pause_after_failures=0)
    for behaviour in behaviours:
        script = f"#!/bin/sh\ncase $1 in --version) echo 0.1.7;; debug) echo {{}};; *) {behaviour};; esac\n"
        put(program := Path(tmp_path, "bin", agent.name), script)
        program.chmod(0o755)
        run = agent.desk.run(task)
        assert verdict(run) == "failed/agent_error" and "0.1.7" in run.summary, behaviour
        assert "is too old" in run.summary
    assert [item.count for item in agent.desk.inbox()] == [len(behaviours)]


def test_what_an_agent_cannot_enforce_is_refused_when_the_task_is_saved(desk):
    task = desk.add("Check.", agent="gemini", model="any", sandbox=False)
    with pytest.raises(InputError) as refused:
        desk.change(task, permission_mode="auto", network=["example.com"])
    assert set(refused.value.fields) == {"permission_mode", "network"}


@only("claude", "codex")
def test_a_command_that_the_sandbox_stopped_is_a_denial(agent):
    commit(agent.desk.repo, {"fetch.sh": f"curl -sS {agent.rig.api.url} || true\n"})
    task = agent.add(network=False, allow=["Bash(sh fetch.sh)"], sandbox=False)
    run = agent.run(task, shell("sh fetch.sh"), report())
    assert verdict(run) == "failed/denied" and "sandbox" in agent.texts(run, "denied")[0]
    assert run.evidence.denials[0].rule is None


@only("claude", "gemini")
def test_a_mode_that_is_forbidden_fails_before_the_model_is_asked(agent):
    agent.rig.forbid_full_access()
    run = agent.run(agent.add(permission_mode="full"), shell("cat README.md"), report())
    assert verdict(run) == "failed/policy" and not agent.rig.requests


def test_an_agent_describes_itself_and_pins_a_model_without_calling_it(agent, tmp_path):
    desk, rig = agent.desk, agent.rig
    rig.add_mcp_servers(orders=mcp_server(tmp_path / "orders.log"))
    put(rig.home / ".profile", "".join(f"export {name}={value}\n" for name, value in rig.env.items()))
    info = desk.describe_agent(agent.name)
    assert (info.installed, info.problem, info.mcp_servers) == (True, None, ("orders",))
    assert f"| {info.version} |" in (PROJECT / "docs" / "agents.md").read_text("utf-8")
    assert len(info.models) > 1 and not any(model.id.startswith("auto") for model in info.models)
    assert info.default_model and desk.add(agent=agent.name).task.model == info.default_model
    provider = "127.0.0.1" if agent.name in ("claude", "gemini") else "scripted"
    assert info.payer == Payer("provider", provider)
    assert not rig.requests and not (tmp_path / "orders.log").exists()
