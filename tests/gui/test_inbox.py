import os
import signal

import pytest
from PySide6.QtWidgets import QAbstractButton, QAbstractItemView, QApplication, QDialog, QLineEdit, QTabBar

from tests.support.desk import ALL_STATES, finding, printing
from yoda_desk.gui.kit.rows import PAGE
from yoda_desk.gui.kit.words import when
from yoda_desk.store import items

FAILURE = "broken ended with an error"


@pytest.fixture
def night(desk):
    desk.run(desk.add(printing("c", finding("a", "critical"), "b"), "audit"))
    desk.run(desk.add("exit 1", "broken"))
    desk.run(desk.add(printing(summary="對帳完成，沒有遺漏。"), "quiet"))


def states(desk):
    return {item.key: item.state for item in desk.inbox(*ALL_STATES)}


def test_a_night_is_cleared_by_keyboard_and_each_step_can_be_undone(
    night, desk, window, user, until, session
):
    user.lists(FAILURE, "Found a", "Found b", "Found c")
    user.sees(
        "3 of 3 due runs ran", "1\u00a0silent", "1\u00a0failed", "1 of 3 failures before the task pauses"
    )
    assert window.sidebar.buttons["inbox"].count == 4, "opening the window reads nothing"

    user.press("M")
    user.sees("A failure cannot be muted")
    user.press("J")
    user.sees("Critical", "Why.", "checks passed")
    assert "The script succeeded" not in user.text()
    user.press("V")
    user.sees("The script succeeded")
    until(lambda: window.sidebar.buttons["inbox"].count == 2)

    user.press("E", "M", "S", "Return")
    user.lists(FAILURE)
    until(lambda: states(desk) == {"agent_error": "open", "a": "done", "b": "muted", "c": "snoozed"})
    window.activateWindow()  # after the menu, as a window manager would
    until(window.isActiveWindow)
    user.press("Z", "Z", "Z")
    user.lists(FAILURE, "Found a", "Found b", "Found c")
    until(lambda: [item.key for item in window.page("inbox").selected()] == ["a"])

    user.press("U")
    until(lambda: next(item.unread for item in desk.inbox() if item.key == "a"))
    user.press("K", "Shift+J", "Shift+J", "Shift+J")
    user.sees("4 items selected")
    user.press("E")
    user.sees("Nothing needs you", "Done: 4 items")
    until(lambda: set(states(desk).values()) == {"done"})

    user.choose("Open", "Done but still reported")
    user.lists("Found a", "Found b", "Found c")
    user.press("O")
    until(lambda: states(desk)["a"] == "open")
    user.press("?")
    user.sees("Next and previous")
    user.shown(QDialog)[0].reject()
    assert not session.errors


def test_an_undo_that_beats_the_engines_answer_takes_back_the_newest_decision(night, desk, user, until):
    user.lists(FAILURE, "Found a", "Found b", "Found c")
    user.press("E")
    until(lambda: states(desk)["agent_error"] == "done")
    os.kill(desk.process.pid, signal.SIGSTOP)
    try:
        user.press("E")
        user.lists("Found b", "Found c")
        user.press("Z", "J")
        user.sees("Found c")  # the window goes on while the engine is silent
    finally:
        os.kill(desk.process.pid, signal.SIGCONT)
    user.sees("Undid “Done: Found a”")
    user.lists("Found a", "Found b", "Found c")


def test_info_is_one_line_that_opens_closes_all_and_comes_back(desk, window, user, until):
    desk.run(desk.add(printing(finding("a", "info"), finding("b", "info"))))
    fold = "2 items for your information"
    user.sees("Nothing here needs you", "Found a", "Found b")
    assert window.sidebar.buttons["inbox"].count == 0
    user.press("Return")
    user.lists(fold, "Found b", "Found a")
    user.press("E")
    user.lists()
    until(lambda: states(desk) == {"a": "done", "b": "done"})
    user.press("Z")
    user.lists(fold, "Found b", "Found a")


def test_selected_findings_merge_with_one_key_and_part_again(night, desk, window, user, until):
    user.lists(FAILURE, "Found a", "Found b", "Found c")
    user.press("J", "J", "Shift+J", "G")
    user.sees("Also reported as")
    user.lists(FAILURE, "Found a", "Found c")
    user.press("Z")
    user.lists(FAILURE, "Found a", "Found b", "Found c")
    until(lambda: [item.key for item in window.page("inbox").selected()] == ["b"])
    user.press("Shift+J", "G")
    user.sees("Also reported as")
    until(lambda: [item.key for item in window.page("inbox").selected()] == ["c"] and "b" not in states(desk))
    user.press("Shift+G")
    user.lists(FAILURE, "Found a", "Found b", "Found c")


def test_search_finds_chinese_words_and_filters_show_the_archive_or_one_task(
    night, desk, window, user, until
):
    undelivered = finding("A-1042", title="訂單 A-1042 的通知沒有送達", detail="重試 100% 逾時")
    desk.run(desk.add(printing(undelivered), "orders"))
    until(lambda: len(user.titles()) == 5)
    for typed, found in {
        "通知": [undelivered["title"]],
        "沒有": [undelivered["title"], "quiet"],
        "逾時 a-1042": [undelivered["title"]],
        "me'sjk": [],
        "%": [undelivered["title"]],
    }.items():
        user.press("/")
        user.type(typed)
        user.lists(*found)
        user.press("Escape")
        until(lambda: len(user.titles()) == 5)
    assert set(states(desk).values()) == {"open"}, "letters typed into the search are no commands"

    user.choose("Open", "Archive of silent runs")
    user.lists("quiet")
    user.sees("Checked and found nothing", "對帳完成", "No files changed")
    user.choose("Archive of silent runs", "Open")
    user.button("Open").menu().aboutToShow.emit()
    next(action for action in window.page("inbox").task_menu.actions() if action.text() == "broken").trigger()
    user.lists(FAILURE)


def test_a_snoozed_item_returns_and_news_leaves_the_selection_alone(night, desk, window, user, until):
    user.lists(FAILURE, "Found a", "Found b", "Found c")
    user.choose("Snooze", "In three hours")
    user.lists("Found a", "Found b", "Found c")
    user.press("J")
    until(lambda: states(desk)["agent_error"] == "snoozed")
    desk.advance(3 * 3600 + 60)
    user.lists(FAILURE, "Found a", "Found b", "Found c")
    assert [item.key for item in window.page("inbox").selected()] == ["b"]
    user.sees("Found b")
    user.press("]")
    user.sees("Preparing the worktree")
    user.press("]")
    user.sees("Seen once")


def test_going_to_an_item_far_down_selects_it_also_after_scrolling(desk, session, window, until):
    for name in ("first", "second"):
        desk.run(desk.add(printing(*(f"{name} {number}" for number in range(PAGE + 10))), name))
    inbox, last = window.page("inbox"), desk.read(items.listed, ("open",), limit=3 * PAGE)[-1]
    until(lambda: len(inbox.list.rows) == PAGE and inbox.selected())
    inbox.list.scrollToBottom()
    until(lambda: len(inbox.list.rows) == 2 * PAGE)
    inbox.list.select(inbox.list.rows[PAGE + 50].key)

    session.show_item(last.id)
    until(lambda: not session._tasks)
    assert [item.id for item in inbox.selected()] == [last.id]


def test_the_digest_accounts_for_every_due_time_since_the_last_look(desk, window, user, until):
    record = desk.add(printing(finding("long", detail="Line.\n\n" * 200)), schedule="every 1h")
    desk.come_due(record)
    user.sees("1 of 1 due run ran", "Line.", f"Since {when(record.created_at, desk.now())}")
    desk.run(record, unattended=False)
    user.sees("1 of 1 due run ran, and 1 other", "2\u00a0with\u00a0findings")
    bar = window.page("inbox").pane.tabs.overview.verticalScrollBar()
    until(bar.maximum)
    user.press("Space")
    assert bar.value() > 0

    desk.change(record, catch_up="0s")
    user.press("Ctrl+3")
    desk.advance(3.5 * 3600, asleep=True)
    user.press("Ctrl+1")
    user.sees("0 of 3 due runs ran", "3\u00a0skipped")


def test_tab_reaches_every_control_and_each_has_a_name(night, user):
    user.sees("did not pass")
    reached = []
    for _ in range(40):
        user.press("Tab")
        reached.append(QApplication.focusWidget())
    kinds = (QAbstractButton, QAbstractItemView, QLineEdit, QTabBar)
    controls = [widget for kind in kinds for widget in user.shown(kind) if widget.isEnabled()]
    assert len(controls) > 10
    for control in controls:
        name = control.accessibleName() or (isinstance(control, QAbstractButton) and control.text())
        assert name and control in reached, (control, name)
