"""Saving, editing, approving and deleting tasks, and what a chat proposes."""

from pathlib import Path

import pytest

from tests.support.desk import printing
from tests.support.machine import make_repo, put
from yoda_desk.client.proposals import approve, reject
from yoda_desk.domain.errors import InputError
from yoda_desk.domain.tasks.proposal import Change, Proposal, shown_lines
from yoda_desk.domain.tasks.task import TaskRecord
from yoda_desk.domain.views import TaskFile
from yoda_desk.store import proposals, tasks


def draft(desk, name="draft", **keys):
    values = {"name": name, "instructions": "true", "agent": "command", "workdir": str(desk.repo), **keys}
    return desk.ask(TaskRecord, "proposal.create", values=values)


def shown(desk, record):
    return desk.read(proposals.of_draft, record.id)


def propose(desk, record, **changes):
    return desk.ask(Proposal, "proposal.change", task_id=record.id, changes=changes)


def test_no_program_on_the_path_of_a_draft_or_a_proposal_is_started(desk):
    ran, env = desk.folder / "ran", {"PATH": str(desk.folder / "bin")}
    for program in ("git", "claude"):
        put(desk.folder / "bin" / program, f"#!/bin/sh\n: > {ran}\n").chmod(0o755)
    record = draft(desk, agent="claude", env=env)
    desk.change(record, base="main")
    desk.check_task({"name": "x", "instructions": "x", "workdir": "/", "env": env}, record.id)
    propose(desk, desk.add(name="live"), agent="claude", base="main", env=env)
    assert not ran.exists()


def test_a_draft_does_not_run_until_it_is_approved(desk):
    record = draft(desk, schedule="every 5m")
    desk.advance(3600)
    for refused in (lambda: desk.run(record), lambda: desk.resume_tasks([record.id])):
        with pytest.raises(InputError, match="is a draft"):
            refused()
    approve(desk, shown(desk, record), False)
    assert desk.inbox() == [] and desk.record(record).task.worktree is True
    assert desk.come_due(record).outcome == "silent" and len(desk.runs()) == 1


def test_a_draft_shows_its_secrets_its_scripts_and_what_is_invisible_in_them(desk):
    lines = shown_lines(shown(desk, draft(desk, secrets=["TOKEN"], gate="a\nb\U000e0041")))
    assert {"secrets: TOKEN", "gate:", "    b\\U000e0041", "instructions: true"} <= set(lines)


def test_a_drafts_item_waits_for_a_decision_on_what_it_shows_now(desk):
    seen = shown(desk, record := draft(desk))
    desk.mark_read([seen.item_id])
    for state in ("done", "muted"):
        with pytest.raises(InputError, match="waits for your decision"):
            desk.move_items([seen.item_id], state)
    propose(desk, record, name="renamed")
    assert [(item.id, item.title, item.unread) for item in desk.inbox()] == [
        (seen.item_id, "Add “renamed”?", True)
    ]
    with pytest.raises(InputError, match="changed since it was shown"):
        approve(desk, seen, True)


def test_a_draft_whose_time_has_passed_can_only_be_rejected(desk):
    late = draft(desk, "late", schedule="in 5m")
    desk.advance(600)
    with pytest.raises(InputError, match="in the past"):
        approve(desk, shown(desk, late), False)
    reject(desk, [shown(desk, late).id])
    assert not desk.read(tasks.every) and not desk.inbox()


def test_a_draft_in_full_mode_needs_to_be_confirmed_and_keeps_its_pause(desk):
    risky = draft(desk, agent="claude", model="sonnet", permission_mode="full", schedule="hourly")
    desk.pause_tasks([risky.id])
    with pytest.raises(InputError, match="confirm"):
        approve(desk, shown(desk, risky), False)
    assert desk.record(risky).state == "draft"
    approve(desk, shown(desk, risky), True)
    assert desk.record(risky).state == "paused"


def test_a_reminder_needs_no_approval_unless_it_has_a_script(desk):
    reminder = {"agent": "reminder", "workdir": None, "schedule": "in 5m"}
    assert draft(desk, "scripted", **reminder, actions=[{"name": "a", "command": "true"}]).state == "draft"
    tea = draft(desk, "tea", **reminder, instructions="Make tea")
    desk.come_due(tea)
    assert [item.title for item in desk.inbox() if item.task == "tea"] == ["Make tea"]


def test_a_proposal_shows_only_what_changes_and_is_made_once(desk):
    record = desk.add("echo\ntrue")
    change = propose(desk, record, instructions="echo\nfalse", timeout="5m", retries=0)
    instructions = ["instructions:", "    echo", "  - true", "  + false"]
    assert shown_lines(change) == ["timeout:", "  - 30m", "  + 5m", *instructions]
    assert propose(desk, record, instructions="echo\nfalse", timeout="5m").id == change.id


def test_a_task_goes_on_until_its_pause_and_its_deletion_are_approved(desk):
    record = desk.add(schedule="hourly", worktree=False)
    pause, deletion = (
        propose(desk, record, paused=True),
        desk.ask(Proposal, "proposal.delete", task_id=record.id),
    )
    propose(desk, record, retries=1)
    assert desk.come_due(record).outcome == "silent" and len(desk.inbox()) == 3
    approve(desk, desk.read(proposals.get, pause.id), False)
    assert desk.record(record).state == "paused"
    approve(desk, desk.read(proposals.get, deletion.id), False)
    assert not (desk.read(tasks.every) or desk.inbox() or desk.read(proposals.waiting))


def test_a_proposal_undoes_no_edit_that_came_after_it(desk):
    record = desk.add(allow=["Read"])
    change, rules = propose(desk, record, timeout="5m"), propose(desk, record, allow=["Read", "Edit"])
    desk.change(record, allow=[], retries=2)
    with pytest.raises(InputError, match="changed since it was shown"):
        approve(desk, change, False)
    with pytest.raises(InputError, match="allow has changed since this was proposed"):
        approve(desk, desk.read(proposals.get, rules.id), False)
    reject(desk, [rules.id])
    approve(desk, desk.read(proposals.get, change.id), False)
    now = desk.record(record).task
    assert (now.timeout, now.retries, now.allow, desk.inbox()) == ("5m", 2, (), [])
    with pytest.raises(InputError, match="has been decided"):
        approve(desk, change, False)


def test_what_follows_from_a_proposed_change_is_part_of_it(desk):
    moved = propose(desk, desk.add(), workdir=str(desk.folder), permission_mode="full")
    assert moved.changes["worktree"] == Change(True, False)
    with pytest.raises(InputError, match="confirm"):
        approve(desk, moved, False)


def test_at_most_fifty_wait(desk):
    live = desk.add()
    first, *_ = [draft(desk, f"draft {number}") for number in range(50)]
    for one_more in (lambda: draft(desk, "more"), lambda: propose(desk, live, paused=True)):
        with pytest.raises(InputError, match="50 drafts and proposals wait"):
            one_more()
    assert desk.call("proposal.delete", task_id=first.id) is None
    propose(desk, live, paused=True)
    assert len(desk.inbox()) == 50


def test_a_name_is_taken_however_it_is_spelled_unless_a_file_may_replace_its_task(desk):
    record = desk.add(name="Änderung", env={"A": "1"})
    text = 'name = " äNDERUNG "\ninstructions = "ls"\nworkdir = "."\nagent = "command"'
    file = TaskFile(str(desk.repo / "task.toml"), text.encode())
    with pytest.raises(InputError, match="exists"):
        desk.add(name=" äNDERUNG ")
    with pytest.raises(InputError, match="--replace"):
        desk.add_task_files([file], False, False)
    [replaced] = desk.add_task_files([file], True, False)
    assert (replaced.id, replaced.task.env) == (record.id, {})


def test_an_edit_of_several_tasks_is_all_or_nothing(desk):
    one, two = desk.add(name="one"), desk.add(name="two", worktree=False)
    with pytest.raises(InputError, match="two: base: needs a worktree"):
        desk.update_tasks([one.id, two.id], {"base": "main"})
    assert desk.record(one) == one


def test_an_edit_leaves_the_other_variables_and_the_next_time_alone(desk):
    record = desk.add(schedule="hourly", env={"A": "1", "B": "2"})
    edited = desk.change(record, timeout="5m", **{"env.A": None})
    assert (edited.task.env, edited.next_due_at) == ({"B": "2"}, record.next_due_at)
    assert desk.change(record, schedule="manual").next_due_at is None


def test_no_worktree_follows_a_move_where_it_was_chosen_and_not_where_it_was_filled_in(desk):
    chosen, plain = desk.add(worktree=False), desk.add(name="plain", workdir=str(desk.folder))
    for workdir in ([f"{desk.repo}/"], str(make_repo(desk.folder / "other"))):
        assert desk.change(chosen, workdir=workdir).task.worktree is False
    assert (plain.task.worktree, desk.change(plain, workdir=str(desk.repo)).task.worktree) == (False, True)


def test_deleting_a_task_takes_all_of_it_but_its_branches(desk):
    run = desk.run(record := desk.add(f"echo x > new; {printing('a')}"))
    desk.delete_tasks([record.id])
    assert not (desk.runs() or desk.inbox() or desk.home.run_folder(run.id).exists())
    assert Path(desk.repo, ".git/refs/heads", run.evidence.changes.branch).exists()
    assert not list(desk.home.root.rglob("README.md"))
