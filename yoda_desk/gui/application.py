"""The app's process: one for each data folder, with its window, tray icon and notifications."""

import gc
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import (
    QByteArray,
    QEvent,
    QEventLoop,
    QLockFile,
    QMessageLogContext,
    Qt,
    QtMsgType,
    Signal,
    qInstallMessageHandler,
)
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from yoda_desk.client import input_method
from yoda_desk.client.desk import Desk
from yoda_desk.domain import language
from yoda_desk.domain.language import tr
from yoda_desk.gui import raising
from yoda_desk.gui.kit import icons, theme
from yoda_desk.gui.kit.language import speak
from yoda_desk.gui.kit.session import Session
from yoda_desk.gui.memory import recall_at_start, remember
from yoda_desk.gui.window import Window

#: The longest that the rest of the start waits for the desktop to show the window.
_FIRST_PAINT_SECONDS = 0.3
#: What Qt falls back to, without a word, when no display answers.
_INVISIBLE_PLATFORMS = ("offscreen", "minimal")


class CannotOpen(Exception):
    pass


class _Application(QApplication):
    quit_wanted = Signal()

    def event(self, event: QEvent) -> bool:
        # Qt's own quitting would stop the event loop before coroutines have cleaned up.
        if event.type() == QEvent.Type.Quit:
            self.quit_wanted.emit()
            return True
        return super().event(event)


def run(tray_only: bool, no_platform: Callable[[str], int]) -> int:
    """`no_platform` is given Qt's words if it finds no way to draw, and gives the exit code."""
    desk = Desk()
    knock = desk.home.root / "window.raise"
    lock = QLockFile(str(desk.home.root / "window.lock"))
    lock.setStaleLockTime(0)  # stale only once its process has gone
    try:
        desk.home.create()
        if not lock.tryLock(0) and lock.error() == QLockFile.LockError.LockFailedError:
            if not tray_only:
                raising.knock(knock)
            return 0
        knock.touch()
    except OSError as error:
        raise CannotOpen(
            tr("The data folder {root} cannot be used: {error}.").format(
                root=desk.home.root, error=error.strerror
            )
        ) from None
    try:
        app = _start_qt(no_platform)
        session = Session(desk)
        window = _first_picture(session, tray_only)
        app.setWindowIcon(icons.app_icon())
        raising.Raiser(app, window, knock, session.raise_window)
        import asyncio

        import qasync

        with asyncio.Runner(loop_factory=qasync.QEventLoop) as runner:
            runner.run(_live(app, session, window, knock, tray_only))
    finally:
        lock.unlock()
    return 0


def _start_qt(no_platform: Callable[[str], int]) -> _Application:
    said: list[str] = []

    def on_message(kind: QtMsgType, context: QMessageLogContext, text: str) -> None:
        if kind == QtMsgType.QtFatalMsg:  # Qt aborts as soon as this returns
            os._exit(no_platform("\n".join(said)))
        said.append(text)

    qInstallMessageHandler(on_message)
    with input_method.reachable_by_qt():
        # Asked for here, since `setStyle` makes PySide6 build QStyle and its many enums, which is slow.
        app = _Application([sys.argv[0], "-style", "Fusion"])
    if app.platformName() in _INVISIBLE_PLATFORMS and not os.environ.get("QT_QPA_PLATFORM"):
        os._exit(no_platform("\n".join(said)))
    qInstallMessageHandler(None)
    app.setApplicationName("Yoda Desk")
    app.setDesktopFileName("yoda-desk")
    app.setQuitOnLastWindowClosed(False)
    return app


def _first_picture(session: Session, tray_only: bool) -> Window:
    """Straight from the database. What goes wrong here is met again, and shown, once the session is open."""
    with suppress(Exception):
        session.load_now()
    theme.apply(session.status.settings.theme)
    speak(language.current())
    window = Window(session)
    if isinstance(geometry := recall_at_start(session.desk.home, "geometry"), str):
        window.restoreGeometry(QByteArray.fromHex(geometry.encode()))
    if not tray_only:
        window.show()
        if window.page_name == "inbox":
            with suppress(Exception):
                window.page("inbox").list_now()
        deadline = time.monotonic() + _FIRST_PAINT_SECONDS
        while not window.testAttribute(Qt.WidgetAttribute.WA_Mapped) and time.monotonic() < deadline:
            time.sleep(0.001)
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
    return window


async def _live(app: _Application, session: Session, window: Window, knock: Path, tray_only: bool) -> None:
    import asyncio
    import signal
    from concurrent.futures import ThreadPoolExecutor

    # qasync's own would start ten threads for the first call, and keep them.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())
    over = asyncio.Event()
    session.quit_wanted.connect(over.set)
    app.quit_wanted.connect(over.set)
    if sys.platform != "win32":
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, over.set)
    # A start at login is nobody's decision, so it leaves a stopped engine stopped.
    session.open(undo_stop=not tray_only)

    def on_closed() -> None:
        remember(session.desk.home, "geometry", bytes(window.saveGeometry().data()).hex())
        if not QSystemTrayIcon.isSystemTrayAvailable():
            over.set()

    window.closed.connect(on_closed)
    if not tray_only:
        await asyncio.sleep(0.2)  # the first item is shown before all that follows
    gc.freeze()
    gc.enable()
    from yoda_desk.gui import reopening
    from yoda_desk.gui.notifications import Notifier
    from yoda_desk.gui.tray import Tray

    ending = asyncio.create_task(over.wait())
    while not over.is_set():
        notifier = Notifier(session, Tray(session))
        other_language = asyncio.create_task(reopening.wanted(session))
        await asyncio.wait([ending, other_language], return_when=asyncio.FIRST_COMPLETED)
        other_language.cancel()
        if not over.is_set():
            session, window = reopening.anew(session, window)
            session.spawn(notifier.desktop.close())
            session.quit_wanted.connect(over.set)
            window.closed.connect(on_closed)
            raising.Raiser(app, window, knock, session.raise_window)
    session.close()
    if window.isVisible():
        window.close()
