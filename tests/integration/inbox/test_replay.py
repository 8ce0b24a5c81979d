"""Trying a change on an earlier run, and a task's edits."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.agent_desk import agent_desk, only  # noqa: F401
from tests.support.claude_bench import bash, read, write
from tests.support.command_line import command_line  # noqa: F401
from tests.support.desk import ALL_STATES, finding, printing, reporting, verdict
from tests.support.machine import commit, git, make_repo, put, wait_for
from tests.support.turns import report, shell
from yoda_desk.client import past, review
from yoda_desk.domain.errors import InputError, NeedsConsent
from yoda_desk.store import runs, tasks
from yoda_desk.store.database import MIGRATIONS


def replayed(desk, run, **changes):
    return desk.finished(past.replay(desk, run.id, changes, attended=False, confirm=True))


def standing(desk, task):
    """All that a replay must leave as it was."""
    branches = git(desk.repo, "branch", "--list")
    return desk.inbox(*ALL_STATES), desk.read(tasks.folders, task.id), desk.record(task), branches


@only("claude", "codex")
def test_an_agent_gets_the_new_instructions_and_what_the_old_run_knew(agent):
    desk = agent.desk
    task, repo = agent.add(gate=f"cat {desk.folder}/news", thread=True), str(desk.repo)
    (desk.folder / "news").write_text("Monday's news")
    past.set_notes(desk, task.id, [repo], "Monday's notes")
    old = agent.run(task, report("findings", findings=[finding("OLD-1")], notes="Tuesday's notes"))
    (desk.folder / "news").write_text("Tuesday's news")
    commit(desk.repo, {"README.md": "Tuesday's code"})
    before, seen = standing(desk, task), len(agent.rig.requests)
    agent.rig.play(shell("cat README.md"), report("findings", findings=[finding("NEW-1")], notes="Replayed"))
    new = replayed(desk, old, instructions="Be strict. [[script:default]]")
    told = json.dumps(agent.rig.requests[seen:])
    assert (verdict(new), new.evidence.base.commit) == ("findings/reported", old.evidence.base.commit)
    assert all(text in told for text in ("Be strict.", "Monday's news", "Monday's notes", "Hello"))
    assert "Tuesday" not in told and "OLD-1" not in told
    assert standing(desk, task) == before


def test_a_script_gets_the_old_runs_input_key_times_and_range(desk):
    seen = desk.folder / "seen"
    given = '$YODA_KEY $YODA_DUE_AT $YODA_LAST_GOOD_AT $YODA_LAST_GOOD_COMMIT $(cat "$YODA_INPUT")'
    task, nights = desk.add(f"echo {given} >> {seen}"), []
    for night in ("one", "two", "three"):
        commit(desk.repo, {"night": night})
        desk.advance(3600)
        nights.append(desk.run(task, input_text=night))
    replayed(desk, nights[1])
    lines = seen.read_text().splitlines()
    assert lines[3] == lines[1] and len(lines[1].split()) == 5


def test_it_starts_no_action_files_no_failure_and_leaves_no_branch(desk):
    action = {"name": "Ticket", "command": f"touch {desk.folder}/ticket", "approval": "auto"}
    task = desk.add("true", actions=[action], pause_after_failures=1, retries=1)
    old = desk.run(task)
    before = standing(desk, task)
    changing = replayed(desk, old, instructions=f"echo tried > new.txt\n{printing('A-1')}")
    failing = replayed(desk, old, instructions="exit 1")
    desk.settle()
    assert (verdict(changing), verdict(failing)) == ("findings/reported", "failed/agent_error")
    assert standing(desk, task) == before and len(desk.runs()) == 3
    assert "+tried" in review.diff(desk, changing.id) and not (desk.folder / "ticket").exists()


def test_a_crash_during_it_leaves_no_branch_either(desk):
    old, begun = desk.run(desk.add("true")), desk.folder / "begun"
    script = f"echo tried > new.txt; touch {begun}; sleep 300"
    run = past.replay(desk, old.id, {"instructions": script}, attended=False, confirm=True)
    wait_for(begun.exists)
    desk.kill()
    desk.start()
    assert verdict(desk.finished(run)) == "failed/interrupted"
    assert not git(desk.repo, "branch", "--list", "yoda/*") and "+tried" in review.diff(desk, run.id)


def test_a_run_in_the_checkout_is_replayed_on_its_commit_elsewhere(desk):
    old = desk.run(desk.add("true", worktree=False))
    commit(desk.repo, {"README.md": "Later"})
    new = replayed(desk, old, instructions="cat README.md; touch new.txt")
    assert "Hello" in new.findings[0].title and not (desk.repo / "new.txt").exists()


def test_in_a_plain_folder_an_agent_may_only_read(desk):
    put((plain := desk.folder / "plain") / "README.md", "Hello")
    task = desk.add_claude(bash("cat README.md"), reporting(), workdir=str(plain), permission_mode="edit")
    old = desk.run(task)
    desk.script("task", write("{cwd}/new.txt"), reporting())
    assert verdict(replayed(desk, old)) == "failed/denied" and not (plain / "new.txt").exists()


def test_a_run_that_started_no_agent_is_refused(desk):
    with pytest.raises(InputError, match="nothing to replay"):
        replayed(desk, desk.run(desk.add(gate="true")))


def test_nothing_acts_outside_its_worktree_without_consent(desk):
    old = desk.run(desk.add_claude(bash("cat README.md"), reporting()))
    outward = {
        "permission_mode = full": {"permission_mode": "full"},
        "mcp__mail__send": {"allow": ["mcp__mail__send"]},
        "Bash(gh pr comment *)": {"allow": ["Bash(gh pr comment *)"]},
        "network": {"network": ["example.com"]},
        "setup = ./migrate": {"setup": "./migrate"},
        "verify = ./deploy": {"verify": "./deploy"},
    }
    for named, changes in outward.items():
        with pytest.raises(NeedsConsent) as refusal:
            past.replay(desk, old.id, changes, attended=False)
        assert named in refusal.value.reason
    inward = {"permission_mode": "edit", "gate": "./send", "allow": ["WebFetch(domain:example.com)"]}
    assert desk.finished(past.replay(desk, old.id, inward, attended=False)).good and len(desk.runs()) == 2


def test_run_now_after_an_edit_works_on_the_last_input_and_range_once(desk):
    once = f"[ -e {desk.folder}/quiet ] || echo news"
    task = desk.add_claude(reporting(), gate=once, only_if_changed=True)
    desk.run(task)
    commit(desk.repo, {"a": "b"})
    last = desk.run(task)
    (desk.folder / "quiet").touch()
    desk.change(task, lessons=["Be brief."])
    assert verdict(desk.run(task)) == "silent/nothing_to_do"  # a timer pays for no edit
    tried = desk.run(task, unattended=False)
    assert (verdict(tried), tried.evidence.commits) == ("silent/clear", last.evidence.commits)
    assert verdict(desk.run(task, unattended=False)) == "silent/nothing_to_do"
    assert desk.read(runs.replayable, task.id, 1) == [tried]


def test_run_now_tries_an_edit_whose_gate_has_never_printed(desk):
    task = desk.add_claude(read("{cwd}/README.md"), reporting(), gate="true")
    assert verdict(desk.run(task, unattended=False)) == "silent/nothing_to_do"
    desk.change(task, lessons=["Be brief."])
    assert verdict(desk.run(task, unattended=False)) == "silent/clear"


def test_the_command_line_compares_lists_edits_and_goes_back(cli):
    first, second = printing("Noise", "Bug"), printing("bug", "Leak")
    cli.add("task", first, workdir=str(make_repo(cli.folder / "code")))
    [old] = cli.json("run", "task", code=3)
    cli("task", "pause", "task")
    cli("task", "set", "task", f"instructions={second}")
    assert "(--confirm)" in cli.refused("replay", old["id"]) and len(cli.json("runs")) == 1
    [new] = cli.json("replay", old["id"], "--confirm", code=3)
    assert [(one["change"], (one["new"] or one["old"])["key"]) for one in new["comparison"]] == [
        ("new", "Leak"),
        ("gone", "Noise"),
        ("same", "bug"),
    ]
    assert cli("replay", new["id"], "instructions=true", "--confirm").out.count("\ngone ") == 2
    assert [list(one["changes"]) for one in cli.json("task", "history", "task")] == [["instructions"], []]
    assert "no version 9" in cli.refused("task", "revert", "task", 9)
    [back] = cli.json("task", "revert", "task", 1)
    assert (back["instructions"], back["state"]) == (first, "paused")
    assert "Version 3" in cli("task", "history", "task").out


def test_the_first_releases_tasks_get_a_version_for_each_form_that_ran(desk):
    task = desk.add("true # one")
    for number in ("one", "one", "two"):
        desk.run(desk.change(task, instructions=f"true # {number}"))
    desk.change(task, instructions="true # three")
    desk.stop()
    script = (MIGRATIONS / "0005_second_release.sql").read_text()
    with closing(sqlite3.connect(desk.home.database)) as db, db:
        db.execute("DELETE FROM versions")
        db.execute(next(one for one in script.split(";") if "INSERT INTO versions" in one))
    edits = [one.changes["instructions"].new for one in desk.read(tasks.edit_history, task.id) if one.changes]
    assert edits == ["true # three", "true # two"]
