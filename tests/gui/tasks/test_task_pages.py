import tomllib

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QTextDocumentFragment
from PySide6.QtWidgets import QLabel

from tests.support.desk import reporting
from tests.support.machine import make_repo, put
from tests.support.window.hands import entry
from tests.support.window.screen import User
from yoda_desk.gui.tasks.table import NAME, NEXT, RAN, STRIP, WHEN
from yoda_desk.store import tasks

MARKUP = '<b>List<String></b> <img src="file:///x.png"> A&B 通知'


def cells(table, column, role=Qt.DisplayRole):
    return [table.health.index(row, column).data(role) for row in range(table.health.rowCount())]


def click_row(qtbot, table, row, x):
    qtbot.mouseClick(table.viewport(), Qt.LeftButton, pos=QPoint(x, table.rowViewportPosition(row) + 20))


@pytest.fixture
def overview(window, session):
    session.show_tasks()
    yield window.page("tasks").overview
    assert session.errors == []


def test_the_table_shows_each_tasks_health(desk, overview, hands, until, qtmodeltester):
    table = overview.table
    hands.sees(overview, "No tasks yet")
    broken = desk.add("exit 3", "broken", schedule="hourly", pause_after_failures=1, worktree=False)
    desk.come_due(broken)
    desk.come_due(broken)
    desk.add(name="idle")
    until(lambda: cells(table, NEXT) == ["Paused by failures", "When you run it"])
    until(lambda: cells(table, STRIP)[0] == "skipped: 1, could not check: 1")
    assert (cells(table, WHEN)[0], cells(table, RAN)[0]) == ("Hourly", "Last run failed")
    qtmodeltester.check(table.health)


def test_the_ticked_tasks_are_changed_together(desk, window, overview, hands, until, qtbot):
    table = overview.table
    _, *ticked = (desk.add_claude(name=name) for name in "abc")
    until(lambda: cells(table, NAME) == ["a", "b", "c"])

    def both(key):
        return {getattr(desk.record(record).task, key) for record in ticked}

    for row in (1, 2):
        click_row(qtbot, table, row, 14)
    hands.click(overview, "Pause")
    until(lambda: cells(table, NEXT) == ["When you run it", "Paused", "Paused"])
    hands.pick(overview, "More", "Change the model…")
    hands.dialog(window).focusWidget().setEditText("opus")
    hands.answer(window, "Change")
    until(lambda: both("model") == {"opus"})
    hands.pick(overview, "More", "Permissions", "Full access")
    hands.answer(window, "Allow")
    until(lambda: "Full access" in cells(table, NAME, Qt.AccessibleTextRole)[1])
    assert both("permission_mode") == {"full"}


def test_a_task_is_found_by_the_filter_or_the_keys_and_deleted(desk, window, overview, hands, until, qtbot):
    table = overview.table
    desk.run(desk.add(name="old", worktree=False))
    desk.add(name="通知對帳")
    until(lambda: len(cells(table, NAME)) == 2)
    hands.type(overview.filter, "對帳")
    assert cells(table, NAME) == ["通知對帳"]
    overview.filter.clear()
    table.selectRow(1)
    qtbot.keyClick(table, "k")
    hands.pick(overview, "More", "Delete…")
    assert "Delete “old”?\nThis deletes 1 run" in hands.answer(window, "Delete")
    until(lambda: cells(table, NAME) == ["通知對帳"])


def test_all_tasks_are_paused_and_resumed(desk, session, overview, hands, until):
    desk.add()
    hands.click(overview, "Pause all")
    until(lambda: session.status.all_paused)
    hands.click(overview, "Resume all")
    until(lambda: not session.status.all_paused)


@pytest.mark.parametrize("agents", [["claude"]])
def test_in_a_low_window_the_rows_come_before_the_chart(desk, window, session, hands, until):
    desk.run(desk.add_claude({**reporting(), "usage": {"input_tokens": 60_000}}))
    for name in "abcdefgh":
        desk.add(name=name)
    session.show_tasks()
    page = window.page("tasks").overview
    hands.sees(page.chart, "Highest day: $")
    window.resize(900, 600)
    until(page.chart.isHidden)
    hands.sees(page, "in 30 days")


def test_a_tasks_page_shows_the_folder_that_kept_failing_and_its_name_as_text(
    desk, window, session, hands, until, qtbot
):
    other = make_repo(desk.folder / "other", {"broken": ""})
    keys = {"worktree": False, "pause_after_failures": 1, "description": MARKUP}
    record = desk.add("test ! -e broken", MARKUP, workdir=[str(desk.repo), str(other)], **keys)
    desk.run(record)
    desk.settle()
    session.show_tasks()
    table, page = window.page("tasks").overview.table, window.page("tasks").detail
    until(lambda: cells(table, NEXT) == ["1 folder paused"])
    assert MARKUP in QTextDocumentFragment.fromHtml(cells(table, NAME, Qt.ToolTipRole)[0]).toPlainText()

    click_row(qtbot, table, 0, 100)
    hands.sees(page, "1 of its folders kept failing")
    until(lambda: len(page.history.list.rows) == 2)
    hands.choose(page.history.filter.box, "Could not check")
    until(lambda: len(page.history.list.rows) == 1)
    assert page.history.list.rows[0].note.startswith("other")
    labels = [label for label in page.findChildren(QLabel) if label.text() == MARKUP]
    assert [label.textFormat() for label in labels] == [Qt.PlainText] * 2
    assert {QTextDocumentFragment.fromHtml(label.toolTip()).toPlainText() for label in labels} == {MARKUP}
    User(page, until).open_tab("Folders")
    hands.sees(page.folders, "Paused · 1 failure in a row")
    hands.click(page, "Resume")
    until(lambda: not desk.record(record).braked_folders)


def test_a_rule_is_revoked_and_that_is_undone(desk, window, session, hands, until):
    session.show_task((record := desk.add(allow=["Bash(ls)"])).id)
    page = window.page("tasks").detail
    until(lambda: page.record)
    User(page, until).open_tab("Rules")
    hands.click(page, "Revoke")
    hands.sees(page, "No rules yet.")
    assert desk.record(record).task.allow == ()
    hands.click(window.toast, "Undo")
    until(lambda: desk.record(record).task.allow == ("Bash(ls)",))


def test_a_queue_item_is_done_again_after_a_warning(desk, window, session, hands, until):
    done = desk.folder / "done"
    queue = desk.add(f'cat "$YODA_INPUT" >> {done}', "queue", each="echo 文章", worktree=False)
    desk.run(queue)
    desk.settle()
    session.show_task(queue.id)
    page = window.page("tasks").detail
    until(lambda: page.record)
    User(page, until).open_tab("Queue")
    until(lambda: [row.title for row in page.queue.list.rows] == ["文章"])
    page.queue.list.selectAll()
    hands.click(page, "Requeue")
    assert "done twice" in hands.answer(window, "Requeue")
    until(lambda: done.read_text().count("文章") == 2)
    assert session.errors == []


def test_a_task_is_exported_and_run_with_an_input(desk, window, session, hands, until):
    record = desk.add('cat "$YODA_INPUT"', "echo", worktree=False)
    session.show_task(record.id)
    page, file = window.page("tasks").detail, desk.folder / "匯出.toml"
    until(lambda: page.record)
    hands.pick(page, "More", "Export to a file…")
    hands.give_path(window, file)
    until(lambda: file.exists() and file.read_text())
    assert tomllib.loads(file.read_text())["name"] == "echo"

    hands.pick(page, "More", "Run with input…")
    hands.type(hands.dialog(window).focusWidget(), "$(date) 你好")
    hands.answer(window, "Run now")
    until(lambda: any("$(date) 你好" in item.detail for item in desk.inbox()))


def test_a_file_replaces_a_task_only_if_it_is_valid_and_after_asking(desk, window, session, hands, until):
    record = desk.add(name="echo")
    page, file = window.page("tasks").detail, desk.folder / "匯出.toml"

    def add(text):
        file.write_text(f'workdir = "repo"\nmodel = "sonnet"\n{text}')
        session.show_tasks()
        hands.pick(window.page("tasks").overview, "Import", "From task files…")
        hands.give_path(window, file)

    add('name = "new"\ninstructions = "New."\ntimout = "1h"')
    assert "timeout" in until(lambda: session.errors)[0]
    add('name = "echo"\ninstructions = "New."\npermission_mode = "full"')
    assert "--replace" not in hands.answer(window, "Replace")
    assert "--confirm" not in hands.answer(window, "Allow")
    until(lambda: page.isVisible() and page.risk.isVisible())
    [now] = desk.read(tasks.every)
    assert (now.id, now.task.instructions) == (record.id, "New.")
    until(lambda: entry(hands.button(page, "More").menu(), "Change the model…"))


def test_an_imported_draft_gets_its_folder_and_is_approved(desk, window, session, hands, until):
    source = desk.folder / "home" / ".claude" / "scheduled-tasks" / "morning-bugs" / "SKILL.md"
    put(source, "---\nname: morning-bugs\ndescription: Bugs\n---\nLook for new bugs.\n")
    hands.click(window.page("welcome"), "Import…")
    hands.click(hands.dialog(window), "Import 1 draft")
    [draft] = until(lambda: desk.read(tasks.every))
    until(lambda: window.page_name == "inbox")
    session.show_tasks()
    until(lambda: cells(window.page("tasks").overview.table, NEXT) == ["Needs approval"])
    session.show_task(draft.id)
    hands.button(window, "Review and approve…")
    assert not entry(hands.button(window, "More").menu(), "Duplicate")
    hands.click(window, "Review and approve…")
    hands.answer(window, "Edit")

    until(lambda: window.page_name == "editor")
    page = window.page("editor")
    hands.button(page, "Save and review…")
    hands.type(page.form.fields["workdir"].input.entries[0].box, str(desk.repo))
    hands.click(page, "Save and review…")
    hands.sees(hands.dialog(window), "Look for new bugs.")
    assert desk.record(draft).state == "draft"
    hands.answer(window, "Approve")
    until(lambda: desk.record(draft).state == "active")
    assert (desk.runs(), session.errors) == ([], [])


def test_a_tasks_page_says_when_it_gets_no_sandbox(desk, window, session, hands, until, monkeypatch):
    monkeypatch.setattr("yoda_desk.system.sandbox.bubblewrap.program", lambda name: None)
    record = desk.add_claude()
    session.show_task(record.id)
    hands.sees(window, "There is no sandbox, so commands need rules.")
    hands.sees(window, "Install the packages bubblewrap and bash.")
    desk.change(record, sandbox=False)
    until(lambda: "There is no sandbox" not in User(window, until).text())
