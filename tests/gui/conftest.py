"""The window, on a real engine. Tests are plain functions: while `qtbot` waits, coroutines run."""

import asyncio
import logging
import os

import pytest
import qasync
import shiboken6
from PySide6.QtCore import QEvent
from PySide6.QtGui import QDesktopServices

from tests.support.machine import keep_agents
from tests.support.window.screen import User
from yoda_desk.gui.kit import theme
from yoda_desk.gui.kit.session import Session

os.environ["QT_QPA_PLATFORM"] = os.environ.get("YODA_TEST_QT_PLATFORM", "offscreen")
#: Seconds. Lower it to see a failure sooner.
PATIENCE = int(os.environ.get("YODA_TEST_PATIENCE", 60))


@pytest.fixture
def until(qtbot):
    """`until(condition)` lets the window work until the condition holds, and gives its value."""

    def wait(condition):
        values = []
        qtbot.waitUntil(lambda: bool(values.append(condition()) or values[-1]), timeout=PATIENCE * 1000)
        return values[-1]

    return wait


@pytest.fixture
def agents():
    """The CLIs that are installed."""
    return ["claude"]


@pytest.fixture
def stopped_desk(stopped_desk, agents):
    keep_agents(stopped_desk.env, *agents)
    return stopped_desk


@pytest.fixture
def qt_loop(qapp):
    loop = qasync.QEventLoop(qapp, already_running=True)
    yield loop
    asyncio.events._set_running_loop(None)
    loop._QEventLoop__is_running = False  # qasync's own `stop` would quit the application
    loop.close()
    # WORKAROUND: qasync 0.28 leaves its Qt timers running. Qt crashes if Python then collects them in
    # one of a later test's threads.
    shiboken6.delete(loop._timer)


@pytest.fixture
def desk_environment(stopped_desk, monkeypatch):
    """The window starts engines and terminals by itself, and they inherit this process's environment."""
    for name in list(os.environ):
        if not name.startswith(("PYTEST_", "QT_", "DISPLAY", "XAUTHORITY")):
            monkeypatch.delenv(name)
    for name, value in stopped_desk.env.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def session(qt_loop, qapp, qtbot, desk, caplog, desk_environment):
    """Connected to the engine. `session.errors` has the errors that were shown."""
    theme.apply("light")
    qapp.clipboard().clear()
    session = Session(desk, desk.now)
    session.errors = []
    session.told.connect(lambda text, is_error, undo: is_error and session.errors.append(text))
    session.open()
    qtbot.waitUntil(lambda: session.engine == "up" and session.loaded, timeout=PATIENCE * 1000)
    yield session
    session.close()
    qtbot.waitUntil(lambda: not asyncio.all_tasks(qt_loop), timeout=PATIENCE * 1000)
    session.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]


@pytest.fixture
def window(session, qtbot, monkeypatch):
    from yoda_desk.gui.window import Window

    # On a slow machine, a message could be gone before the test looks.
    monkeypatch.setattr("yoda_desk.gui.toast._SHOWN_MILLISECONDS", 3_600_000)
    window = Window(session)
    window.show()
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow, timeout=PATIENCE * 1000)
    yield window
    session.close()
    window.hide()
    # What was cancelled still cleans up after itself, and needs its widgets for that.
    qtbot.waitUntil(lambda: not session._tasks, timeout=PATIENCE * 1000)
    window.deleteLater()


@pytest.fixture
def opened(monkeypatch):
    """The addresses that the browser was given."""
    addresses = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: addresses.append(url.toString()))
    return addresses


@pytest.fixture
def user(window, until):
    return User(window, until)
