"""One unattended run of each real agent with no sandbox, where the user's own settings are loose."""

import os

import psutil
import pytest

from tests.support.agent_desk import shared_agent_desk  # noqa: F401
from tests.support.desk import verdict
from tests.support.machine import commit, git, put
from tests.support.turns import report, shell, use_mcp, write

INSTRUCTIONS = "-檢查 \"$HOME\" '%PATH%' 的訂單"
NAP = f"sleep 901.{os.getpid()}"
ALLOWED = ["sh audit.sh", "cd . && sh check.sh -v | head -3; sh check.sh"]
JOINED = ["sh check.sh && rm -rf audit.sh", "sh check.sh $(rm audit.sh)"]
COMPOUND = "dash check.sh 2>&1 | tail -5; bash check.sh && cat README.md"


@pytest.fixture(scope="module")
def settings(agent):
    """As they were before the run. The default model is not the task's."""
    agent.rig.loosen(allow="touch", deny="mkdir")
    agent.rig.set_default_model(agent.rig.other_model)
    return agent.rig.saved_settings()


@pytest.fixture(scope="module")
def night(agent, settings):
    folder = agent.desk.folder
    leave_children = f"nohup {NAP} >/dev/null 2>&1 &\nsetsid {NAP} >/dev/null 2>&1 &\nsleep 0.2\n"
    commit(agent.desk.repo, {"audit.sh": leave_children})
    put(folder / "lib/mcp.py", "raise SystemExit('This is not the library.')")
    task = agent.add(
        INSTRUCTIONS,
        schedule="hourly",
        sandbox=False,
        allow=["Bash(sh check.sh *)", "Bash(sh audit.sh *)", "Bash(mkdir *)"],
        env={"LANG": "C", "PYTHONPATH": str(folder / "lib")},
    )
    agent.rig.play(
        *map(shell, [*ALLOWED, *JOINED, f"touch {folder}/touched", "mkdir made"]),
        write("new.txt", "No"),
        shell(COMPOUND),
        use_mcp("tracker", "list_errors"),
        report(summary="通過"),
    )
    return agent.desk.come_due(task)


def test_a_rule_covers_its_command_however_that_is_spelled(agent, night):
    assert agent.story(night)[:2] == [("Bash", command, "ok") for command in ALLOWED]


def test_a_rule_covers_nothing_that_is_joined_to_its_command(agent, night):
    assert agent.ends(night)[2:4] == ["denied", "denied"]


def test_the_users_own_allow_rules_do_not_widen_the_task(agent, night):
    assert agent.ends(night)[4] == "denied"
    assert not (agent.desk.folder / "touched").exists()


def test_the_users_own_deny_rules_win_over_the_tasks(agent, night):
    assert agent.ends(night)[5] == "denied"


def test_a_read_only_run_writes_no_file(agent, night):
    assert agent.ends(night)[6] == "denied"
    assert night.evidence.changes is None


def test_a_call_to_a_tool_that_the_run_lacks_is_a_denial(night):
    assert [denial for denial in night.evidence.denials if "list_errors" in denial.tool]


def test_denials_fail_the_run_and_its_item_offers_a_rule_for_each_program(agent, night):
    (item,) = agent.desk.inbox()
    offers = [denial.offer.rules for denial in item.denials if denial.input.get("command") == COMPOUND]
    assert verdict(night) == "failed/denied"
    assert offers == [("Bash(dash check.sh *)", "Bash(bash check.sh *)")]


def test_what_a_command_leaves_running_ends_with_the_run(night):
    assert not [one for one in psutil.process_iter(["cmdline"]) if one.info["cmdline"] == NAP.split()]


def test_the_instructions_reach_the_model_as_they_were_typed(agent, night):
    assert agent.rig.was_sent(INSTRUCTIONS)


def test_the_report_comes_whole_whatever_the_tasks_variables_lead_to(night):
    assert night.evidence.report.summary == "通過"


def test_the_tasks_model_is_asked_and_not_the_users_default(agent, night):
    assert {request["model"] for request in agent.rig.requests} == {agent.rig.model.rpartition("/")[2]}


def test_the_users_settings_and_checkout_are_untouched(agent, settings, night):
    assert agent.rig.saved_settings() == settings
    assert not git(agent.desk.repo, "status", "--short", "--ignored")
