"""Fix: an agent mends a finding, and the finding's item has the diff."""

import json
import subprocess
import sys

import pytest

from tests.support.agent_desk import agent_desk, quick_agents  # noqa: F401
from tests.support.claude_bench import bash
from tests.support.desk import finding, printing, reporting, verdict
from tests.support.machine import commit, git
from tests.support.turns import report, shell
from yoda_desk.domain.errors import InputError
from yoda_desk.domain.inbox import fixes
from yoda_desk.domain.tasks.task import Task
from yoda_desk.store import overview

TYPO = finding("typo", title="A typo in app.txt")
MEND = "sed -i s/wrong/right/ app.txt"


@pytest.fixture(autouse=True)
def _project(stopped_desk):
    commit(stopped_desk.repo, {"app.txt": "wrong\n"})


def fix(desk, item, agent=None):
    return desk.finished(desk.fix(item.id, agent, attended=False))


def found_by_a_script(desk, **keys):
    task = desk.add(printing(TYPO), **{"allow": ["Bash"]} | keys)
    desk.run(task)
    desk.script("default", bash(MEND), reporting(summary="Mended it."))
    return task, desk.inbox()[0]


@quick_agents
def test_an_agent_fixes_a_scripts_finding_on_todays_base_under_its_check(agent):
    desk, check = agent.desk, 'test "$(cat "$YODA_INPUT")" = "" || grep -q right app.txt'
    task = desk.add(printing(TYPO), env=agent.rig.env, allow=["Bash"], verify=check, worktree=False)
    desk.run(task)
    today, (item,) = commit(desk.repo, {"new.txt": "new\n"}), desk.inbox()
    agent.rig.set_default_model(agent.rig.model)
    agent.rig.play(shell(MEND), report("findings", "Mended it.", [TYPO]))
    run = fix(desk, item, agent.name)
    assert run.good and "verify" in run.evidence.passed and run.evidence.base.commit == today
    assert agent.rig.was_sent("A typo in app.txt") and git(desk.repo, "status", "--porcelain") == ""
    assert [(one.id, one.branches) for one in desk.inbox()] == [(item.id, (run.evidence.changes.branch,))]
    assert desk.record(task).task == task.task


def test_a_read_only_tasks_fix_stays_on_its_item_and_takes_replies_in_edit_mode(desk):
    task = desk.add_claude(bash("cat app.txt"), reporting(TYPO), allow=["Bash"], gate="echo go")
    desk.run(task)
    desk.script("default", bash(MEND), reporting(summary="Mended it."))
    first = fix(desk, item := desk.inbox()[0])
    desk.run(task)
    assert desk.read(overview.about_item, item.id).run.id == first.id
    desk.script("more", bash("touch more.txt"), reporting())
    reply = desk.finished(desk.follow_up(item.id, "[[script:more]]", None, attended=False, confirm=False))
    changes = reply.evidence.changes
    assert (changes.branch, changes.files) == (first.evidence.changes.branch, ("app.txt", "more.txt"))
    assert [one.id for one in desk.inbox()] == [item.id]
    desk.review(reply.id, "apply")
    assert desk.inbox() == []


def test_a_fix_that_fails_its_check_says_so_on_the_item_and_can_be_discarded_and_restored(desk):
    task, item = found_by_a_script(desk)
    desk.change(task, verify="echo 2 tests failed; exit 1")
    run = fix(desk, item)
    (item,) = desk.inbox()
    assert verdict(run) == "failed/verify" and "2 tests failed" in item.detail and item.unread
    with pytest.raises(InputError, match="has a fix already"):
        fix(desk, item)
    desk.review(run.id, "discard")
    assert [(one.id, one.branches) for one in desk.inbox()] == [(item.id, ())]
    desk.review(run.id, "restore")
    assert desk.inbox()[0].branches == item.branches


def test_a_second_press_starts_no_second_fix_unless_the_branch_has_gone(desk):
    _, item = found_by_a_script(desk)
    first, second = (desk.fix(item.id, attended=False) for _ in range(2))
    assert first.id == second.id
    git(desk.repo, "branch", "-D", desk.finished(first).evidence.changes.branch)
    assert desk.fix(item.id, attended=False).id > first.id


def test_what_cannot_be_fixed_is_refused_with_its_reason(desk):
    (plain := desk.folder / "plain").mkdir()
    cases = {
        "not a git repository": {"instructions": printing(TYPO), "workdir": str(plain)},
        "Only a problem that a run reported": {"instructions": "exit 1"},
        "has no folder": {"instructions": "Call Ann", "agent": "reminder", "workdir": ""},
    }
    for number, (reason, keys) in enumerate(cases.items()):
        desk.run(task := desk.add(name=f"task {number}", **keys))
        item = next(item for item in desk.inbox() if item.task_id == task.id)
        with pytest.raises(InputError, match=reason):
            desk.fix(item.id, "claude", attended=False)
    assert len(desk.runs()) == len(cases)


def test_a_scripts_secrets_do_not_reach_the_agent_that_fixes_for_it():
    script = Task(name="audit", instructions="./audit", agent="command", agent_secrets=("TOKEN",))
    assert fixes.task_for(script, "codex").agent_secrets == ()


def test_the_command_line_waits_for_the_fix(desk):
    _, item = found_by_a_script(desk)
    command = [sys.executable, "-m", "yoda_desk", "inbox", "fix", str(item.id), "--json"]
    done = subprocess.run(command, env=desk.env, capture_output=True, stdin=subprocess.DEVNULL)
    assert (done.returncode, json.loads(done.stdout)[0]["trigger"]) == (3, "fix")
