import html
import sys
from datetime import datetime

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from tests.support.desk import finding, printing
from tests.support.machine import wait_for
from tests.support.window.desktop import desktop
from tests.support.window.hands import entry
from yoda_desk.client import connection
from yoda_desk.gui import notifications
from yoda_desk.gui.raising import Raiser
from yoda_desk.gui.tray import Tray

MARKUP = '<b>List<String></b> & <img src="file:///x.png"> C:\\new 通知'


@pytest.fixture
def bare_screen(desk, session, monkeypatch):
    with desktop(desk.env) as screen:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", screen.env["DBUS_SESSION_BUS_ADDRESS"])
        yield screen


@pytest.fixture
def screen(bare_screen):
    bare_screen.start_notification_server()
    return bare_screen


@pytest.fixture
def notifier(session, monkeypatch, until):
    """Its waits end only when a test ends them."""
    monkeypatch.setattr(notifications, "GATHER_SECONDS", 10_000)
    monkeypatch.setattr(notifications, "REST_SECONDS", 20_000)
    notifier = notifications.Notifier(session, QSystemTrayIcon(session))

    def end_wait():
        until(lambda: notifier.timer.isActive() and not session._tasks)
        notifier.timer.stop()
        notifier.timer.timeout.emit()
        until(lambda: not session._tasks)

    notifier.end_wait = end_wait
    yield notifier
    session.spawn(notifier.desktop.close())
    until(lambda: not session._tasks)


def test_a_notification_shows_its_text_as_text_and_a_click_opens_the_item(
    desk, window, screen, notifier, until
):
    desk.run(desk.add(printing(finding("a", title=MARKUP)), "<i>audit</i>", worktree=False))
    window.close()
    notifier.end_wait()
    until(screen.notifications_on_screen)
    title, body = screen.click_notification()
    assert "<" not in title + body
    assert html.unescape(body) == f"<i>audit</i>: {MARKUP}"
    until(lambda: window.isVisible() and not desk.inbox()[0].unread)


@pytest.mark.parametrize(("key", "wanted"), [("a", True), ("b", False)], ids=["a repeat", "turned off"])
def test_only_news_is_notified_and_only_if_that_is_wanted(desk, screen, notifier, until, key, wanted):
    desk.run(record := desk.add(printing("a"), worktree=False))
    notifier.end_wait()
    until(screen.notifications_on_screen)
    screen.click_notification()
    desk.update_settings({"notifications": wanted})
    desk.run(desk.change(record, instructions=printing(key)))
    desk.run(desk.add(name="silent", worktree=False))
    notifier.end_wait()
    assert not notifier.timer.isActive() and not screen.notifications_on_screen()


def test_the_news_of_the_quiet_hours_is_one_notification_at_their_end(desk, session, screen, notifier, until):
    hour = datetime.fromtimestamp(desk.now()).astimezone().hour
    desk.update_settings({"quiet_hours": f"{hour}:00-{(hour + 2) % 24}:00"})
    desk.run(desk.add(printing(finding("b", "critical", title="\x1b[31mred"), *"cdef"), worktree=False))
    desk.run(desk.add("exit 1", "broken", worktree=False))
    for _ in range(3):
        notifier.end_wait()
    assert not screen.notifications_on_screen()
    desk.advance(2 * 3600)
    while notifier.timer.interval() != notifications.REST_SECONDS * 1000:
        notifier.end_wait()
    assert until(screen.notifications_on_screen) == 1
    title, body = screen.click_notification()
    assert title == "6 new items, 1 failure"
    assert "red" in body.split("\n")[1] and "\x1b" not in body
    assert body.startswith("broken") and body.endswith("and 2 more")
    assert session.errors == []


def test_news_that_nothing_could_show_is_told_once_something_can(desk, bare_screen, notifier):
    desk.run(desk.add(printing("a"), worktree=False))
    notifier.end_wait()
    bare_screen.start_notification_server()
    for _ in ("rest", "gathering"):
        notifier.end_wait()
    wait_for(bare_screen.notifications_on_screen)
    assert "Found a" in bare_screen.click_notification()[1]


def test_a_click_in_the_dock_reopens_the_window_and_a_mere_switch_does_not(
    qapp, window, tmp_path, monkeypatch
):
    shown, states = [], Qt.ApplicationState
    with monkeypatch.context() as macos:
        macos.setattr(sys, "platform", "darwin")
        Raiser(qapp, window, tmp_path, lambda: shown.append(True))
    for state in (states.ApplicationActive, states.ApplicationInactive, states.ApplicationActive):
        qapp.applicationStateChanged.emit(state)
    assert not shown
    qapp.applicationStateChanged.emit(states.ApplicationActive)
    assert shown


@pytest.mark.qt_log_ignore("systemTrayWindowChanged", extend=True)  # offscreen, there is no tray
def test_the_tray_shows_each_state_and_its_menu_works(desk, session, notifier, hands, until, qtbot, caplog):
    tray = Tray(session)
    menu, pictures = tray.contextMenu(), []

    def shows(tooltip):
        until(lambda: tray.toolTip() == tooltip)
        picture = tray.icon().pixmap(32).toImage()
        assert picture not in pictures
        pictures.append(picture)

    shows("Yoda Desk")
    go = desk.folder / "go"
    script = f"until test -e {go}; do sleep 0.05; done\n" + printing(finding("a", title=MARKUP))
    desk.add(script, "R&D", worktree=False)
    until(lambda: entry(menu, "Run now", "R&&D")).trigger()
    shows("Yoda Desk · 1 running")
    entry(menu, "Quit, and stop all tasks").trigger()
    question = until(QApplication.activeModalWidget)
    hands.sees(question, "1 run is under way")
    hands.click(question, "Cancel")
    go.touch()
    shows("Yoda Desk · 1 unread")
    notifier.end_wait()  # with no notification server
    assert caplog.records == []
    with qtbot.waitSignal(session.navigated) as went:
        until(lambda: entry(menu, MARKUP.replace("&", "&&"))).trigger()
    assert went.args == ["inbox", desk.inbox()[0].id]
    desk.run(desk.add("exit 1", "broken", worktree=False))
    shows("Yoda Desk · 2 unread · 1 failure")
    entry(menu, "Pause all").trigger()
    shows("Yoda Desk · All paused · 2 unread · 1 failure")
    entry(menu, "Resume all").trigger()
    until(lambda: not session.status.all_paused)

    with qtbot.waitSignal(session.quit_wanted, timeout=60_000):
        entry(menu, "Quit, and stop all tasks").trigger()
    assert not connection.engine_info(desk.home)
    assert session.errors == []
