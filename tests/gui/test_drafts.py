import shutil
from pathlib import Path

import pytest
from PySide6.QtWidgets import QApplication, QLabel, QPushButton

from tests.support.machine import make_repo
from tests.support.window.screen import User
from yoda_desk.domain.tasks.proposal import Proposal
from yoda_desk.domain.tasks.task import TaskRecord
from yoda_desk.store import proposals, tasks

SAMPLES = Path(__file__).parents[1] / "samples" / "imports"


def test_a_draft_in_full_mode_is_approved_from_its_item_after_a_question(desk, session, user, until):
    values = {"name": "<b>links</b>", "instructions": "Check.", "workdir": str(desk.repo), "model": "sonnet"}
    values |= {"permission_mode": "full", "setup": "npm ci", "secrets": ["NPM_TOKEN"], "allow": ["Read"]}
    draft = desk.ask(TaskRecord, "proposal.create", values=values)
    session.show_item(desk.read(proposals.of_draft, draft.id).item_id)
    user.sees("Add “<b>links</b>”?", "Full access", "Secrets: NPM_TOKEN", "setup: npm ci", "allow: Read")
    user.click("Approve")
    user.sees("Give the agent full access?")
    assert desk.record(draft).state == "draft"
    user.click("Allow")
    until(lambda: desk.record(draft).state == "active")
    assert not session.errors


def test_a_change_that_an_edit_has_overtaken_can_only_be_rejected(desk, session, user, until):
    live = desk.add("echo one\necho two", schedule="hourly")
    changes = {"instructions": "echo one\necho 2", "schedule": "daily at 9am"}
    change = desk.ask(Proposal, "proposal.change", task_id=live.id, changes=changes)
    session.show_item(change.item_id)
    user.sees("  - echo two\n  + echo 2", "  + daily at 9am")
    desk.change(live, schedule="manual")
    user.sees("schedule has changed since this was proposed")
    assert "Approve" not in [button.text() for button in user.shown(QPushButton)]
    user.click("Reject")
    until(lambda: not desk.read(proposals.of_item, change.item_id))
    assert not session.errors


def test_a_pause_and_a_deletion_are_approved_from_their_items(desk, session, user, until):
    live = desk.add(schedule="hourly")
    pause = desk.ask(Proposal, "proposal.change", task_id=live.id, changes={"paused": True})
    deletion = desk.ask(Proposal, "proposal.delete", task_id=live.id)
    session.show_item(pause.item_id)
    user.sees("paused:\n  - false\n  + true")
    user.click("Approve")
    until(lambda: desk.record(live).state == "paused")
    session.show_item(deletion.item_id)
    user.sees("This would delete the task")
    user.click("Approve")
    user.click("Delete")
    until(lambda: not desk.read(tasks.get, live.id))
    user.lists()
    assert not session.errors


@pytest.fixture
def other_schedulers(stopped_desk):
    """Its crontab comes before the machine's own."""
    home = Path(stopped_desk.env["HOME"])
    shutil.copytree(SAMPLES / "codex", home / ".codex/automations")
    shutil.copytree(SAMPLES / "claude", home / ".claude/scheduled-tasks")
    (home / "crontab").write_text("#!/bin/sh\necho '@daily git log | claude -p review'\n")
    (home / "crontab").chmod(0o755)
    stopped_desk.env["PATH"] = f"{home}:{stopped_desk.env['PATH']}"


def test_an_import_is_previewed_and_gives_the_chosen_drafts(other_schedulers, desk, session, user, until):
    session.show_tasks()
    user.choose("Import", "From another scheduler…")
    user.sees("Weekly report", "every 2 weeks", "crontab, line 1: its input comes from git")
    tones = {label.property("tone") for label in user.shown(QLabel) if "no folder /srv/app" in label.text()}
    assert tones == {"warning"}
    user.click("Fortnightly")
    user.click("Import 3 drafts")
    until(lambda: len(user.titles()) == 3 if user.window.page_name == "inbox" else False)
    assert not desk.read(tasks.find, "Fortnightly")
    until(
        lambda: (
            [item.title for item in user.window.page("inbox").selected() if not item.unread]
            == user.titles()[:1]
        )
    )


@pytest.fixture
def imported(other_schedulers, desk, session, user, until):
    session.show_tasks()
    user.choose("Import", "From another scheduler…")
    user.click("Import 4 drafts")
    until(lambda: user.window.page_name == "inbox" and user.window.page("inbox").selected())
    yield
    assert not session.errors


def test_an_imported_draft_cannot_be_approved_while_its_folder_is_missing(
    imported, desk, session, user, until
):
    weekly = desk.read(tasks.named, "Weekly report")
    session.show_item(desk.read(proposals.of_draft, weekly.id).item_id)
    user.sees("Choose a folder that exists, or make /srv/app, /srv/api.")
    assert "Approve" not in [button.text() for button in user.shown(QPushButton)]
    assert user.button("Edit").property("kind") == "primary"
    desk.change(weekly, workdir=str(gone := make_repo(desk.folder / "gone")), model="gpt-5")
    approve = until(lambda: user.button("Approve"))
    shutil.rmtree(gone)
    approve.click()
    card = User(user.window.page("inbox").pane.decision, until)
    until(lambda: "gone does not exist" in card.text() or f"or make {gone}" in card.text())


def test_an_imported_draft_tells_what_was_lost_when_it_is_approved(imported, desk, session, user, until):
    bugs = desk.read(tasks.named, "morning-bugs")
    session.show_item(desk.read(proposals.of_draft, bugs.id).item_id)
    user.sees("names no folder", "列出指派給我的 bug。")
    assert "Approve" not in [button.text() for button in user.shown(QPushButton)]
    desk.change(bugs, workdir=str(desk.repo), model="sonnet")
    until(lambda: user.button("Approve"))
    session.show_task(bugs.id)
    user.click("Review and approve…")
    user.sees("schedule could not be carried over")
    user.click("Approve")
    until(lambda: desk.record(bugs).state == "active")


def test_the_command_that_connects_a_chat_is_copied(session, user):
    session.show_settings()
    user.open_tab("Chats")
    user.click("Copy")
    assert QApplication.clipboard().text().startswith("claude mcp add --scope user yoda-desk")
    assert not session.errors
