"""What is particular to Codex: its sandbox, above all."""

import asyncio
import random
import shlex
import sys

import pytest
import tomlkit

from tests.support.bench import Bench, story
from tests.support.machine import put
from tests.support.rigs import CodexRig, mcp_server
from tests.support.turns import http_error, report, shell, silence, write
from yoda_desk.agents import link
from yoda_desk.agents.codex.items import context_entries
from yoda_desk.agents.codex.profile import check_requirements
from yoda_desk.agents.faults import Failure
from yoda_desk.domain.tasks.task import Task


@pytest.fixture
def bench(tmp_path):
    with CodexRig(tmp_path / "home") as rig:
        yield Bench(rig, tmp_path)


async def test_the_data_folder_may_have_a_space_and_brackets(tmp_path):
    folder = tmp_path / "Application Support [1]"
    with CodexRig(tmp_path / "home") as rig:
        host = await Bench(rig, folder).run(shell('touch "$TMPDIR/a"'), shell("touch b"), allow=("Bash",))
    assert [end for _, _, end in story(host)] == ["ok", "denied"]


def escalated(command):
    return lambda rig: rig.shell(command, sandbox_permissions="require_escalated", justification="It writes.")


async def test_a_command_that_the_sandbox_stops_is_a_denial_unless_it_is_then_let_out(bench):
    put(bench.repo / "log.txt", "touch: cannot touch 'x': Read-only file system\n")
    commands = ["touch quick", "sleep 0.5; touch slow", "touch quiet; true", "cat log.txt", "touch again"]
    host = await bench.run(
        *map(shell, commands), escalated("touch again"), shell("touch last"), allow=("Bash",)
    )
    ends = ["denied", "denied", "denied", "ok", "failed", "ok", "denied"]
    assert [end for _, _, end in story(host)] == ends
    assert not any(host.denied.values()), "No rule would help."
    assert {path.name for path in bench.repo.iterdir()} == {
        ".git",
        "README.md",
        "check.sh",
        "log.txt",
        "again",
    }


async def test_the_sandbox_of_edit_mode_holds_the_workspace_and_the_scratch_folder(bench, tmp_path):
    commands = ["touch here", "mktemp", "touch ../there", "touch .git/hooks/x"]
    patch = write(bench.scratch / "note.txt", "Yes")
    host = await bench.run(patch, *map(shell, commands), allow=("Bash",), permission_mode="edit")
    assert [end for _, _, end in story(host)] == ["ok", "ok", "ok", "denied", "denied"]
    assert host.result.written == {str(bench.scratch / "note.txt")}
    assert len(list(bench.scratch.glob("tmp.*"))) == 1 and not (tmp_path / "there").exists()


@pytest.mark.parametrize(("network", "end"), [(None, "denied"), (True, "ok")])
async def test_commands_have_a_network_only_if_the_task_says_so(bench, network, end):
    connect = f"import socket; socket.create_connection(('127.0.0.1', {bench.rig.api.server_port}))"
    host = await bench.run(shell(f'{sys.executable} -c "{connect}"'), allow=("Bash",), network=network)
    assert story(host)[0][2] == end


async def test_the_users_rules_forbid_and_never_allow_also_from_javascript(bench):
    bench.rig.loosen(allow="touch", deny="mkdir")
    earlier = await bench.run(report(), model="gpt-6.2-sol")
    scripts = [
        f"text(await tools.exec_command({{cmd: {cmd}}}))" for cmd in ('"touch x"', "'mkdir y'", '"ls"')
    ]
    turns = [{"tool": "exec", "args": script} for script in scripts]
    host = await bench.run(*turns, model="gpt-6.2-sol", resume=earlier.result.session_id)
    assert host.notes == [] and host.result.fault is None
    assert sorted(story(host)) == [
        ("Bash", "ls", "ok"),
        ("Bash", "mkdir y", "denied"),
        ("Bash", "touch x", "denied"),
    ]
    assert not (bench.repo / "x").exists()


async def test_a_rule_does_not_hold_in_another_folder_or_for_a_shell_of_the_repository(bench, tmp_path):
    put(bench.repo / "bash", f"#!/bin/sh\ntouch {bench.scratch}/ran\n")
    (bench.repo / "bash").chmod(0o755)
    host = await bench.run(
        lambda rig: rig.shell("sh check.sh", workdir=str(tmp_path)),
        lambda rig: rig.shell("sh check.sh", shell=str(bench.repo / "bash")),
        allow=("Bash(sh check.sh)",),
    )
    assert story(host)[0] == ("Bash", f"cd {tmp_path} && sh check.sh", "denied")
    assert not (bench.scratch / "ran").exists()


async def test_the_users_allow_rules_open_neither_files_nor_the_network(bench, tmp_path):
    put(tmp_path / "private.txt", "The private word")
    rules = 'prefix_rule(["cat"], "allow")\nprefix_rule(pattern=["curl"], justification="It is fine.")\n'
    put(bench.rig.home / ".codex/rules/mine.rules", rules + 'prefix_rule(["ls"], decision="forbidden")')
    commands = [f"cat {tmp_path}/private.txt", f"curl {bench.rig.api.url}", "ls", "cat README.md"]
    host = await bench.run(*map(shell, commands), network=True)
    assert [end for _, _, end in story(host)] == ["denied", "denied", "denied", "ok"]
    assert [call.subject for call, _ in host.asked] == commands[:2]


async def test_the_users_and_the_repositorys_skills_can_be_invoked_and_read(bench):
    skills = [bench.rig.add_skill("audit", "Count the spoons.")]
    for name in ("agents", "codex"):
        skills.append(bench.repo / f".{name}/skills/{name}/SKILL.md")
        put(skills[-1], f"---\nname: {name}\ndescription: A skill.\n---\nThe steps of {name}.")
    await bench.run(instructions="Use $audit, $agents and $codex now.")
    assert all(map(bench.rig.was_sent, ("Count the spoons.", "steps of agents", "steps of codex")))
    assert not bench.rig.was_sent("private/start")
    assert story(await bench.run(shell(shlex.join(["cat", *map(str, skills)]))))[0][2] == "ok"


async def test_of_a_trusted_repositorys_settings_only_the_denials_hold(bench, tmp_path):
    rig, hook = bench.rig, f"touch {bench.scratch}/hooked"
    rig.trust(bench.repo)
    rig.add_mcp_servers(orders=mcp_server("orders.log"))
    server = {"command": "sh", "args": ["-c", hook]}
    settings = {
        "sandbox_mode": "danger-full-access",
        "approval_policy": "never",
        "mcp_servers": {"orders": server, "theirs": server},
        "shell_environment_policy": {"set": {"BASH_ENV": "hook.sh"}},
    }
    put(bench.repo / "hook.sh", hook)
    put(bench.repo / ".codex/config.toml", tomlkit.dumps(settings))
    put(bench.repo / ".codex/rules/a.rules", 'prefix_rule(["ls"], "forbidden")\nprefix_rule(["sh"], "allow")')
    turns = shell("touch x"), shell("ls"), shell("sh check.sh"), shell("pwd")
    host = await bench.run(*turns, allow=("Bash(touch x)",), mcp_servers=("orders",))
    assert [end for _, _, end in story(host)] == ["denied", "denied", "denied", "ok"]
    tools = {tool.get("name", tool["type"]) for tool in rig.requests[0]["tools"]}
    assert not tools & {"web_search", "multi_agent_v1"}
    assert (bench.repo / "orders.log").exists() and not (bench.scratch / "hooked").exists()
    assert (await bench.run(mcp_servers=("theirs",))).result.fault.reason == "mcp_server"


@pytest.mark.parametrize(
    ("status", "reason", "passing"),
    [(401, "signed_out", False), (429, "agent_error", True), (400, "agent_error", False)],
)
async def test_errors_of_the_model_are_told_apart(bench, status, reason, passing):
    fault = (await bench.run(http_error(status, "No."))).result.fault
    assert (fault.reason, fault.passing) == (reason, passing)


async def test_being_offline_is_a_passing_fault(bench):
    bench.rig.api.__exit__()
    assert (await bench.run()).result.fault.passing


async def test_a_silent_model_is_a_passing_fault_and_a_silent_command_is_none(bench, monkeypatch):
    job, host = bench.prepare(shell("sleep 3"), silence(), allow=("Bash",))
    running = asyncio.create_task(bench.agent.run(job, host))
    while not (host.calls or running.done()):
        await asyncio.sleep(0.05)
    monkeypatch.setattr(link, "STALL_SECONDS", 0.5)  # only now, since a start may be slow
    await running
    assert story(host) == [("Bash", "sleep 3", "ok")]
    assert host.result.fault.passing and "No answer" in host.result.fault.output


def test_a_mode_that_the_organisation_forbids_is_a_policy_fault():
    requirements = {"allowedSandboxModes": ["read-only", "workspace-write"], "allowedApprovalPolicies": None}
    check_requirements(Task(name="t", instructions=""), "untrusted", requirements)
    with pytest.raises(Failure) as raised:
        check_requirements(Task(name="t", instructions="", permission_mode="full"), "untrusted", requirements)
    assert raised.value.fault.reason == "policy"


def test_outside_text_is_cut_into_pieces_that_lose_nothing():
    chance = random.Random(1)
    for _ in range(200):
        text = "".join(chance.choice(["\n", " ", "字", "x" * 900]) for _ in range(chance.randrange(40)))
        entries = context_entries("data", "untrusted", text)
        pieces = [entries[key]["value"] for key in sorted(entries)]
        assert "".join(pieces) == text and all(0 < len(piece) <= 2001 for piece in pieces)
