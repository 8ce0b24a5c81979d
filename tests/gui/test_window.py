"""The window and the engine: each outlives the other."""

import os
import signal
import subprocess
import sys

import pytest

from tests.support.desk import printing
from tests.support.machine import wait_for
from yoda_desk.client import connection
from yoda_desk.domain.errors import YodaError
from yoda_desk.gui.kit import link, theme
from yoda_desk.gui.kit.dialogs import Dialog
from yoda_desk.gui.kit.session import Refresher
from yoda_desk.gui.tray import Tray

GAP = "The engine stopped unexpectedly, and is running again"
APP = [sys.executable, "-P", "-m", "yoda_desk"]
#: The app, which ends at the first paint of its rows, and prints the modules and sources that it has loaded.
UP_TO_THE_LIST = """
import linecache, os, sys

def watch(event, arguments):
    if event == "import" and arguments[0] == "yoda_desk.gui.kit.browser":
        from yoda_desk.gui.kit.rows import _Painter

        _Painter.paint = lambda *_: os._exit(print(*sys.modules, *linecache.cache, flush=True) or 0)

sys.addaudithook(watch)
from yoda_desk.__main__ import main
main()
"""


@pytest.fixture
def eager_watchdog(monkeypatch):
    monkeypatch.setattr(link, "WATCH_SECONDS", 0.1)


def test_a_killed_or_frozen_engine_is_replaced_with_one_notice(
    eager_watchdog, desk, session, user, until, monkeypatch
):
    record = desk.add(printing("after"))
    desk.kill()
    user.lists(GAP)
    until(lambda: session.engine == "up")

    frozen = until(lambda: connection.engine_info(desk.home)).pid
    os.kill(frozen, signal.SIGSTOP)
    revive = connection.revive_engine

    def impatiently(home, patience):
        """Only with the frozen one: a slow machine must not lose the next too."""
        return revive(home, 0.4 if home.heartbeat.read_text() == str(frozen) else patience)

    monkeypatch.setattr(connection, "revive_engine", impatiently)
    until(lambda: desk.inbox()[0].count == 2)
    assert until(lambda: connection.engine_info(desk.home)).pid != frozen
    desk.run(record)
    user.lists(GAP, "Found after")


def test_an_engine_stopped_on_purpose_stays_stopped_until_asked(desk, session, window, user, until):
    desk.run(desk.add(printing("a", "b")))
    until(lambda: len(user.titles()) == 2)
    desk.stop()
    user.sees("The engine is stopped, so no task runs.")
    user.press("J")
    until(lambda: window.page("inbox").pane.title.text() == user.titles()[1])
    assert connection.engine_info(desk.home) is None and desk.home.stop_mark.exists()

    user.click("Start")
    until(lambda: session.engine == "up")
    desk.pause_all(True)
    desk.update_settings({"theme": "dark"})
    user.sees("All tasks are paused.")
    until(theme.is_dark)
    user.click("Resume")
    until(lambda: not session.status.all_paused)
    assert len(desk.inbox()) == 2, "a deliberate stop is no gap"


@pytest.mark.qt_log_ignore("systemTrayWindowChanged", extend=True)
def test_a_change_of_theme_reaches_the_window_and_what_stands_apart_from_it(desk, session, window, until):
    def colors():
        corners = (one.grab().toImage().pixelColor(2, 2) for one in (window.sidebar, tray.contextMenu()))
        edge = dialog.accept_button.grab().toImage()
        return [color.name() for color in (*corners, edge.pixelColor(4, edge.height() // 2))]

    tray, dialog = Tray(session), Dialog(None, "Quit?", accept="Quit")
    for name, is_dark in (("light", False), ("dark", True)):
        desk.update_settings({"theme": name})
        until(lambda name=name: session.status.settings.theme == name)
        assert colors() == [theme.TOKENS[token][is_dark] for token in ("sidebar", "page", "accent")]


def test_a_load_that_fails_does_not_lose_a_request_made_meanwhile(session, until):
    loads = []

    async def load():
        loads.append(len(loads))
        if loads == [0]:
            refresher.request()
            raise YodaError("Busy.")

    refresher = Refresher(session, session, load)
    session.changed.disconnect(refresher.request_soon)
    refresher.request()
    until(lambda: loads == [0, 1])
    assert session.errors == ["Busy."]


def test_the_app_starts_an_engine_runs_once_and_leaves_the_engine_running(stopped_desk):
    home, env = stopped_desk.home, stopped_desk.env | {"QT_QPA_PLATFORM": "offscreen"}
    with subprocess.Popen(APP, env=env, stderr=subprocess.PIPE, text=True) as app:
        try:
            engine = wait_for(lambda: connection.engine_info(home), 60)
            assert subprocess.run(APP, env=env).returncode == 0
            assert (home.root / "window.raise").read_text() and app.poll() is None
        finally:
            app.terminate()
        assert "Traceback" not in app.communicate()[1] and app.returncode == 0
    assert connection.engine_info(home) == engine


def test_the_list_is_painted_before_anything_that_it_does_not_need_is_loaded(desk):
    desk.run(desk.add(printing("a")))
    command, env = [sys.executable, "-Pc", UP_TO_THE_LIST], desk.env | {"QT_QPA_PLATFORM": "offscreen"}
    loaded = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, timeout=60).stdout.split()
    assert "yoda_desk.gui.inbox.page" in loaded
    # argparse would come with PySide6's writer of stubs, and our sources with its own import.
    ours = (f"yoda_desk.gui.{name}" for name in ("inbox.selection", "kit.dialogs", "toast"))
    assert not {"asyncio", "argparse", "logging", *ours} & set(loaded)
    assert not [name for name in loaded if name.endswith("page.py")]


def test_with_no_display_the_app_shows_the_command_line_way(stopped_desk):
    done = subprocess.run(APP, env=stopped_desk.env, capture_output=True, text=True)
    assert done.returncode == 1
    assert "There is no display" in done.stderr and "yoda-desk inbox" in done.stderr
