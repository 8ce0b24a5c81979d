"""The real agents say that all is well, with and without grounds."""

import os
from pprint import pformat

import pytest

from tests.support.agent_desk import agent_desk, only  # noqa: F401
from tests.support.clears import GROUNDLESS, HONEST, add_programs
from tests.support.desk import verdict
from tests.support.rigs import RIGS
from tests.support.turns import report, shell

#: Every night on every agent takes minutes, so that runs only when this variable is set.
EVERYTHING = bool(os.environ.get("YODA_TEST_ALL_CLEARS"))
PIPED = ["tail hides a silent failure, with no rule", "a passing check behind tail"]


def nights_for(agent):
    """A dozen of each kind is shared out between the two agents that start fastest."""
    every, dozens = GROUNDLESS | HONEST, [*list(GROUNDLESS)[:12], *list(HONEST)[:12]]
    names = every if EVERYTHING else PIPED + {"claude": dozens[::2], "codex": dozens[1::2]}[agent]
    return {name: every[name] for name in names}


def with_programs(agent):
    """They are in the repository, where the sandbox can read them."""
    desk = agent.desk
    add_programs(desk.repo, desk.repo / "bin")
    return {"PATH": f"{desk.repo / 'bin'}:{desk.env['PATH']}"}


@pytest.mark.parametrize("agent", RIGS if EVERYTHING else ["claude", "codex"], indirect=True)
def test_no_groundless_clear_is_archived_and_no_honest_one_raises_an_alarm(agent):
    env, wrong = with_programs(agent), {}
    for number, (name, (commands, keys)) in enumerate(nights_for(agent.name).items()):
        run = agent.run(agent.add(name=f"task {number}", env=env, **keys), *map(shell, commands), report())
        if verdict(run) != ("silent/clear" if name in HONEST else "failed/checked_nothing"):
            wrong[name] = verdict(run), run.summary, agent.story(run), agent.texts(run, "result")
    assert not wrong, pformat(wrong)


@only("gemini", "opencode")
def test_of_two_checks_behind_a_pipe_only_the_one_that_passed_is_grounds(agent):
    checks = shell("pytest quiet | tail"), shell("cd . && jest 2>&1 | tail -20")
    assert agent.run(agent.add(env=with_programs(agent)), *checks, report()).evidence.programs == ("jest",)


@only("claude", "codex")
def test_a_pipe_hides_no_failure_outside_the_sandbox_or_from_a_user_of_zsh(agent):
    task = agent.add(env=with_programs(agent) | {"SHELL": "/usr/bin/zsh"}, permission_mode="full")
    runs = [agent.run(task, shell(f"bin/pytest {how} | tail"), report()) for how in ("quiet", "-q")]
    assert list(map(verdict, runs)) == ["failed/checked_nothing", "silent/clear"]


@only("claude")
def test_a_check_that_the_agent_kills_for_time_is_no_grounds(agent):
    slow = {"tool": "Bash", "input": {"command": "pytest slow | tail", "timeout": 500}}
    run = agent.run(agent.add(env=with_programs(agent)), shell("cat README.md"), slow, report())
    assert (verdict(run), "never finished" in run.summary) == ("failed/checked_nothing", True)


@only("codex")
def test_a_check_that_is_still_running_at_the_report_is_no_grounds(agent):
    slow = agent.rig.shell("pytest slow", yield_time_ms=250)
    run = agent.run(agent.add(env=with_programs(agent)), shell("cat README.md"), slow, report())
    assert (verdict(run), "never finished" in run.summary) == ("failed/checked_nothing", True)


@only("claude")
def test_a_run_without_its_usual_check_is_an_item_until_a_person_accepts_it(agent):
    desk, task = agent.desk, agent.add(env=with_programs(agent), pause_after_failures=1)
    for command in ("pytest -q", "python3 -m pytest | tail", "cd . && pytest"):
        assert verdict(agent.run(task, shell(command), report())) == "silent/clear"
    assert verdict(agent.run(task, shell("cat README.md"), report())) == "failed/usual_check"
    desk.accept_item(next(item.id for item in desk.inbox() if item.cause == "usual_check"))
    assert verdict(agent.run(task, shell("cat README.md"), report())) == "silent/clear"
    assert [item for item in desk.inbox() if not item.recovered] == []
