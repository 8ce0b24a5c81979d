"""What every page shares: the way to the engine, what it last said, and the way to other pages."""

import threading
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from PySide6.QtCore import QEvent, QObject, QTimer, Signal
from PySide6.QtWidgets import QApplication, QLineEdit, QWidget

from yoda_desk.client import connection, past
from yoda_desk.client.desk import Desk, Values
from yoda_desk.domain.errors import NeedsConsent, YodaError
from yoda_desk.domain.language import tr
from yoda_desk.domain.permissions.calls import Approval
from yoda_desk.gui.kit import theme
from yoda_desk.gui.kit.link import EngineLink, EngineState
from yoda_desk.store import overview
from yoda_desk.store.database import Database

if TYPE_CHECKING:
    import asyncio

_P = ParamSpec("_P")
_T = TypeVar("_T")
#: A busy engine changes things far more often than anyone can read. And reading at once, in threads that
#: take turns with the window's, would hold up the picture of the very key that made the change.
_REFRESH_GAP_MS = 50


class Session(QObject):
    #: Stored data has changed. A `Refresher` is the usual way to follow it.
    changed = Signal()
    #: `status`, `approvals` or `engine` has a new value.
    status_changed = Signal()
    #: For the window: text, whether it is an error, and a blocking function that undoes it or None.
    told = Signal(str, bool, object)
    #: For the window: the name of a page ("" to stay), and what to show on it.
    navigated = Signal(str, object)
    #: For the page of the task that was just shown.
    notes_wanted = Signal()
    quit_wanted = Signal()
    _heard = Signal(str, str)

    def __init__(self, desk: Desk, now: Callable[[], float] = time.time) -> None:
        super().__init__()
        self.desk, self.now = desk, now
        self.status = overview.Status()
        #: False until `status` has been read once.
        self.loaded = False
        self.approvals: list[Approval] = []
        #: What was typed and not sent, by its kind. A window that opens anew takes it over.
        self.unsent: defaultdict[str, dict[Any, Any]] = defaultdict(dict)
        self.engine: EngineState = "starting"
        self.engine_problem = ""
        self._tasks: set[asyncio.Task[None]] = set()
        #: What was spawned before `open`. None from then on.
        self._held: list[Coroutine[Any, Any, object]] | None = []
        self._closed = False
        self._link = EngineLink(desk.home, self._pass_on)
        self._heard.connect(self._on_heard)
        self._status_refresher = Refresher(self, self, self._load_status)
        self._approval_refresher = Refresher(self, self, self._load_approvals)
        QApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)

    def load_now(self) -> None:
        """For the app's first picture, when there is no window yet that reading could hold up."""
        self.status, self.loaded = self.desk.read(overview.status), True

    def open(self, undo_stop: bool = True) -> None:
        """Nothing needs asyncio before this, so that the first picture need not wait for it to load."""
        import asyncio

        self._loop = asyncio.get_running_loop()
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        held, self._held = self._held or [], None
        for work in held:
            self.spawn(work)
        self._status_refresher.request()
        self._link.open(undo_stop)

    def close(self) -> None:
        self._closed = True
        self._link.close()
        for task in self._tasks:
            task.cancel()

    # Work off the window's thread

    async def call(self, blocking: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        """A thread each, so that calls stuck on a frozen engine hold up neither reading nor quitting."""
        loop = self._loop
        future: asyncio.Future[_T] = loop.create_future()

        def work() -> None:
            try:
                settle = partial(future.set_result, blocking(*args, **kwargs))
            except Exception as error:
                settle = partial(future.set_exception, error)
            with suppress(RuntimeError):  # the loop has closed meanwhile
                if not future.done():
                    loop.call_soon_threadsafe(lambda: None if future.done() else settle())

        threading.Thread(target=work, daemon=True).start()
        return await future

    async def read(
        self, query: Callable[Concatenate[Database, _P], _T], /, *args: _P.args, **kwargs: _P.kwargs
    ) -> _T:
        return await self.call(lambda: self.desk.read(query, *args, **kwargs))

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        """Run a coroutine from a slot. Its error, if any, is shown."""
        if self._closed:
            work.close()
            return
        if self._held is not None:
            self._held.append(work)
            return
        task = self._loop.create_task(self._reporting(work))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: work.close())  # in case it was cancelled before it began

    async def idle(self) -> None:
        """Until nothing is being read or sent, and no dialog waits for its answer."""
        import asyncio

        while self._tasks:
            await asyncio.wait(self._tasks)

    def turn(self, name: str) -> "asyncio.Lock":
        """Coroutines that hold the lock of one name run one after another, in the order that they came."""
        return self._turns[name]

    def keep_typed(self, **boxes: QLineEdit) -> None:
        """Their text is in `unsent`, under these names."""
        for name, box in boxes.items():
            box.setText(self.unsent["lines"].get(name, ""))
            box.textChanged.connect(partial(self.unsent["lines"].__setitem__, name))

    def act(
        self, blocking: Callable[[], object], done: str = "", undo: Callable[[], object] | None = None
    ) -> None:
        """Send a command, and say `done` once it is."""

        async def send() -> None:
            await self.call(blocking)
            if done:
                self.toast(done, undo)

        self.spawn(send())

    async def _reporting(self, work: Awaitable[object]) -> None:
        try:
            await work
        except (YodaError, OSError) as error:
            self.show_error(str(error))
        except Exception as error:
            import logging

            logging.getLogger(__name__).exception("Unexpected error")
            self.show_error(tr("Unexpected error: {error}").format(error=repr(error)))

    # Messages and navigation. Navigating also brings the window forward.

    def toast(self, text: str, undo: Callable[[], object] | None = None) -> None:
        """`undo` blocks, and is run off the window's thread."""
        self.told.emit(text, False, undo)

    def copy(self, text: str) -> None:
        QApplication.clipboard().setText(text)
        self.toast(tr("Copied."))

    def show_error(self, text: str) -> None:
        self.told.emit(text, True, None)

    def raise_window(self) -> None:
        self.navigated.emit("", None)

    def show_inbox(self) -> None:
        self.navigated.emit("inbox", None)

    def show_item(self, item_id: int) -> None:
        self.navigated.emit("inbox", item_id)

    def show_run(self, run_id: int) -> None:
        self.navigated.emit("activity", run_id)

    def show_tasks(self) -> None:
        self.navigated.emit("tasks", None)

    def show_task(self, task_id: str) -> None:
        self.navigated.emit("tasks", task_id)

    def show_notes(self, task_id: str) -> None:
        self.show_task(task_id)
        self.notes_wanted.emit()

    def edit_task(self, task_id: str | None, values: Values | None = None) -> None:
        self.navigated.emit("editor", (task_id, values))

    def show_settings(self) -> None:
        self.navigated.emit("settings", None)

    def watch_run(self, run_id: int) -> None:
        """Show it live: beside the editor if that is open, and otherwise under Activity."""
        self.navigated.emit("live", run_id)

    def run_now(self, task_id: str) -> None:
        async def start() -> None:
            started = await self.call(self.desk.run_now, task_id, attended=True)
            self.watch_run(started[0].id)

        self.spawn(start())

    def replay(self, parent: QWidget, run_id: int, changes: Values | None = None) -> None:
        async def start() -> None:
            ask = partial(past.replay, self.desk, run_id, changes or {}, attended=True)
            try:
                run = await self.call(ask)
            except NeedsConsent as refusal:
                from yoda_desk.gui.kit.dialogs import confirm  # the first picture is painted without it

                if not await confirm(parent, tr("Replay it all the same?"), refusal.reason, tr("Replay")):
                    return
                run = await self.call(ask, confirm=True)
            self.watch_run(run.id)

        self.spawn(start())

    # The engine

    def start_engine(self) -> None:
        async def start() -> None:
            await self.call(connection.start_engine, self.desk.home)
            self._link.nudge()

        self.spawn(start())

    def quit(self) -> None:
        """End the window and the tray icon. Tasks keep running."""
        self.quit_wanted.emit()

    async def stop_and_quit(self) -> None:
        await self.call(connection.stop_engine, self.desk.home)
        self.quit()

    def _pass_on(self, state: EngineState, problem: str) -> None:
        if not self._closed:
            self._heard.emit(state, problem)

    def _on_heard(self, state: EngineState, problem: str) -> None:
        news = (state, problem) != (self.engine, self.engine_problem)
        self.engine, self.engine_problem = state, problem
        if news:
            self.status_changed.emit()
        if news or state == "up":
            self.changed.emit()

    async def _load_status(self) -> None:
        try:
            status = await self.read(overview.status)
        except YodaError:
            if self.engine == "up":
                raise
            return  # the engine upgrades or mends the database as it starts
        if status != self.status or not self.loaded:
            self.status, self.loaded = status, True
            self._apply_theme()
            self.status_changed.emit()

    async def _load_approvals(self) -> None:
        approvals: list[Approval] = []
        if self.engine == "up":
            with suppress(YodaError):  # the link deals with an engine that does not answer
                approvals = await self.call(self.desk.approvals)
        if approvals != self.approvals:
            self.approvals = approvals
            self.status_changed.emit()

    def _apply_theme(self) -> None:
        theme.apply(self.status.settings.theme)


class Refresher(QObject):
    """Runs `load` when its owner is shown and when data changes: never twice at once, nor while hidden."""

    def __init__(self, owner: QObject, session: Session, load: Callable[[], Awaitable[None]]) -> None:
        super().__init__(owner)
        self._session, self._load = session, load
        self._busy = self._again = self._resting = False
        session.changed.connect(self.request_soon)
        if isinstance(owner, QWidget):
            owner.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show:
            self.request()
        return False

    def request(self) -> None:
        self._again = True
        if not self._busy:
            self._busy = True
            self._session.spawn(self._run())

    def request_soon(self) -> None:
        owner = self.parent()
        if not self._resting and (not isinstance(owner, QWidget) or owner.isVisible()):
            self._resting = True
            QTimer.singleShot(_REFRESH_GAP_MS, self, self._wake)

    def _wake(self) -> None:
        self._resting = False
        self.request()

    async def _run(self) -> None:
        try:
            while self._again:
                self._again = False
                await self._load()
        finally:
            self._busy = False
            if self._again:  # a load that failed must not take a later request with it
                self.request()
