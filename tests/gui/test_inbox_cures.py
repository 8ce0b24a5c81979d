"""What an item's buttons do."""

import json

from PySide6.QtWidgets import QApplication, QCheckBox, QComboBox

from tests.support.claude_bench import bash, read
from tests.support.desk import printing, reporting, verdict
from tests.support.machine import commit
from yoda_desk.domain.tasks.task import TaskRecord
from yoda_desk.gui.memory import Drafts
from yoda_desk.system import terminal


def newest_verdict(desk, count):
    runs = desk.runs()
    return len(runs) == count and runs[-1].state == "finished" and verdict(runs[-1])


def test_allow_and_run_again_mends_a_denial(desk, user, until):
    record = desk.add_claude(
        bash("sh check.sh"),
        bash("touch mark"),
        bash("sh check.sh -v; dash check.sh"),
        reporting(),
        sandbox=False,
    )
    desk.run(record)
    user.sees("task needs your approval", "sh check.sh", "touch mark", "3 calls denied")
    user.shown(QCheckBox)[0].setChecked(False)
    user.click("Always deny")
    until(lambda: "touch mark" not in user.text())
    user.click("Allow and run again")
    assert until(lambda: newest_verdict(desk, 2)) == "silent/clear"
    task = desk.record(record).task
    assert (task.allow, task.deny) == (
        ("Bash(sh check.sh *)", "Bash(dash check.sh *)"),
        ("Bash(touch mark)",),
    )
    user.sees("Recovered")


def test_a_braked_task_resumes_and_its_failure_is_retried(desk, user, until, window):
    mended = desk.folder / "mended"
    record = desk.add(f"test -e {mended} || {{ echo no database >&2; exit 1; }}", pause_after_failures=1)
    desk.run(record)
    user.lists("task ended with an error", "task is paused after 1 failure")
    user.sees("no database")
    user.press("J")
    user.click("Resume")
    user.sees("The task runs again")
    assert desk.run(record).outcome == "failed", "it is no longer skipped"

    user.press("K")
    user.sees("seen 2 times")
    mended.touch()
    user.click("Retry")
    assert until(lambda: newest_verdict(desk, 3)) == "silent/clear"


def test_a_failed_queue_item_waits_for_a_person_who_runs_it_again(desk, user, until):
    mended = desk.folder / "mended"
    desk.run(desk.add(f'test "$YODA_KEY" = first || test -e {mended}', each="echo first; echo second"))
    desk.settle()
    user.lists("task ended with an error: second")
    user.sees("This queue item now waits for you")
    mended.touch()
    user.click("Retry")
    assert until(lambda: newest_verdict(desk, 4)) == "silent/clear"
    assert desk.runs()[-1].subject == "second"


def test_an_action_runs_by_hand_shows_its_result_and_asks_if_its_end_is_unknown(desk, user, until, window):
    tickets, up, started = (desk.folder / name for name in ("tickets", "up", "started"))
    script = f"test -e {up} || {{ echo server down >&2; exit 1; }}; echo $YODA_FINDING_KEY | tee -a {tickets}"
    actions = [{"name": "Open ticket", "command": script}]
    record = desk.add(printing("A-1"), actions=actions)
    desk.run(record)
    user.click("Run")
    user.sees("server down")
    until(lambda: "Open ticket: failed" in window.page("inbox").list.rows[0].note)
    up.touch()
    user.click("Try again")
    until(lambda: "Open ticket: done" in window.page("inbox").list.rows[0].note)
    assert tickets.read_text() == "A-1\n"

    desk.change(record, actions=[{"name": "Page", "command": f"echo once >> {started}; sleep 600"}])
    user.click("Run")
    until(started.exists)
    desk.kill()
    user.sees("Did it happen?")
    user.click("Yes, it happened")
    user.sees("You confirmed that it happened.")
    assert started.read_text() == "once\n"


def test_a_reply_that_was_not_sent_is_there_for_the_next_window(desk, user):
    desk.run(desk.add_claude(read("{cwd}/README.md"), reporting("typo")))
    user.sees("Follow up")
    user.press("R")
    user.type("Half a thought")
    assert Drafts(desk.home, "replies") == {desk.inbox()[0].id: "Half a thought"}


def test_a_reply_continues_the_conversation_here_or_in_a_terminal(desk, user, until, monkeypatch):
    record = desk.add_claude(read("{cwd}/README.md"), reporting("typo"))
    first = desk.run(record)
    desk.script("reply", read("{cwd}/check.sh"), reporting(summary="It is on line 1."))
    user.sees("Follow up")
    assert user.shown(QComboBox), "the choice of a mode"
    user.press("R")
    user.type("[[script:reply]] Where is it, jsem?")
    user.press("Ctrl+Return")
    user.sees("You: [[script:reply]] Where is it, jsem?", "Reply: It is on line 1.")
    assert "Found typo" in json.dumps(desk.model.requests[-1]["messages"][:-3]), "the earlier turns were sent"
    assert [item.state for item in desk.inbox()] == ["open"]

    monkeypatch.setattr(terminal, "_EMULATORS", {})
    user.click("Continue in terminal")
    user.sees("No terminal program was found")
    user.click("Copy")
    command = until(QApplication.clipboard().text)
    assert f"yours-{first.id}" in command and "--resume" in command

    emulator, given = desk.folder / "emulator", desk.folder / "given"
    emulator.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > {given}\n')
    emulator.chmod(0o755)
    monkeypatch.setattr(terminal, "_EMULATORS", {str(emulator): []})
    user.click("Continue in terminal")
    user.sees("Opened in a terminal")
    until(lambda: given.exists() and given.read_text().splitlines() == ["-e", "/bin/sh", "-c", command])


def test_one_retry_restarts_every_task_that_a_signed_out_agent_stopped(desk, user, until):
    desk.script("check", {"status": 401, "error": "authentication_error", "text": "invalid x-api-key"})
    for name in ("one", "two"):
        desk.run(desk.add("[[script:check]]", name, agent="claude", model="sonnet"))
    user.lists("Claude Code is signed out")
    desk.script("check", read("{cwd}/README.md"), reporting())
    user.click("Retry")
    user.sees("Started 2 runs")
    until(lambda: [run.outcome for run in desk.runs()] == ["failed", "failed", "silent", "silent"])


def test_a_draft_is_approved_from_its_item_and_cannot_be_cleared_away(desk, user, until):
    values = {"name": "draft", "instructions": "echo proposed", "agent": "command", "workdir": str(desk.repo)}
    record = desk.ask(TaskRecord, "proposal.create", values=values)
    user.sees("Needs approval", "echo proposed")
    assert not user.button("Done") and not user.button("Mute")
    user.press("E")
    user.sees("Approve or reject it")
    user.click("Approve")
    until(lambda: desk.record(record).hold is None)


def test_a_damaged_database_is_restored_from_the_backup_that_its_item_names(desk, user, until):
    record = desk.add()
    desk.back_up()
    desk.stop()
    desk.home.database.write_bytes(b"not a database" * 1000)
    desk.errors_expected = True
    user.click("Start")
    until(lambda: user.button("Restore the last backup"))
    desk.add(name="made after the damage")
    desk.advance(60)
    desk.back_up()
    user.click("Restore the last backup")
    user.click("Restore")
    user.sees("A backup was restored", "All tasks are paused.")
    assert desk.record(record).task == record.task


def test_one_click_allows_several_calls(desk, user, until):
    record = desk.add_claude(bash("sh check.sh"), bash("dash check.sh | head"), reporting(), sandbox=False)
    desk.run(record)
    user.click("Allow and run again")
    assert until(lambda: newest_verdict(desk, 2)) == "silent/clear"


def test_command_not_found_leads_to_the_proposed_setup(desk, user, until):
    commit(desk.repo, {"uv.lock": ""})
    record = desk.add_claude(bash(".venv/bin/pytest -q 2>&1 | tail -3"), reporting())
    desk.run(record)
    user.sees("Not installed in the worktree: .venv/bin/pytest")
    user.click("Set up the project")
    user.sees("uv sync --frozen")
    user.click("Save")
    assert until(lambda: desk.record(record).task.setup) == "uv sync --frozen"


def test_what_is_allowed_for_a_reply_holds_for_its_next_call_and_adds_no_rule(desk, user, until):
    record = desk.add_claude(read("{cwd}/README.md"), reporting("typo"), sandbox=False)
    desk.run(record)
    desk.script(
        "reply", bash("sh check.sh"), bash("sh check.sh -v | tail -1"), reporting(summary="It passes.")
    )
    user.sees("Follow up")
    user.press("R")
    user.type("[[script:reply]] Run the check.")
    user.press("Ctrl+Return")
    user.click("Answer")
    until(lambda: user.button("Allow for this reply"))
    user.click("Allow for this reply")
    until(lambda: newest_verdict(desk, 2))
    user.sees("It passes.")
    assert not desk.runs()[-1].evidence.denials and desk.record(record).task.allow == ()
