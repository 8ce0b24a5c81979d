"""The engine as a process: one for each data folder."""

import asyncio
import logging
import math
import os
import signal
import sqlite3
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress

from yoda_desk import __version__
from yoda_desk.domain.errors import YodaError
from yoda_desk.domain.language import tr
from yoda_desk.system.clock import Clock
from yoda_desk.system.launch import start_detached
from yoda_desk.system.paths import Home, locked

log = logging.getLogger(__name__)

_LOG_BYTES = 1_000_000
_STANDBY_POLL_SECONDS = 1
#: A supervisor takes the killing of a frozen engine for a crash, and starts another within this time.
_RESTART_SECONDS = 30
#: Set for an engine that takes over from one that restarts itself. Nobody asked for that start.
_HANDED_OVER = "YODA_DESK_HANDED_OVER"


def serve(*, standby: bool = False, detached: bool = False, clock: Clock | None = None) -> int:
    """`standby` is for a supervisor: wait for the running engine to fail, and then take its place."""
    home, handed_over = Home.find(), bool(os.environ.pop(_HANDED_OVER, ""))
    try:
        home.create()
        with ExitStack() as locks:
            if not _acquire(locks, home, standby):
                if standby or detached:
                    return 0
                raise YodaError(tr("An engine is running already for {root}.").format(root=home.root))
            if not handed_over:
                home.stop_mark.unlink(missing_ok=True)
            _log_to(home, also_to_terminal=not (standby or detached))
            successor = asyncio.run(_serve(home, clock or Clock()))
    except (YodaError, OSError, sqlite3.Error) as error:
        print(
            error
            if isinstance(error, YodaError)
            else tr("The engine cannot use {root}: {error}").format(root=home.root, error=error),
            file=sys.stderr,
        )
        return 1
    return _hand_over(successor, standby) if successor else 0


def _acquire(locks: ExitStack, home: Home, standby: bool) -> bool:
    try:
        if not standby:
            locks.enter_context(locked(home.lock))
            return True
        # One is enough, however often the supervisor was asked. `doctor` holds this lock for a moment too.
        locks.enter_context(locked(home.supervised, patience=1))
    except TimeoutError:
        return False
    locks.enter_context(locked(home.lock, math.inf, _STANDBY_POLL_SECONDS))
    return not (home.stop_mark.exists() and _stop_holds(home))


def _stop_holds(home: Home) -> bool:
    """It lasts until the next login: it came while we stood by, or just before this restart after a kill."""
    import psutil

    leeway = _RESTART_SECONDS if home.heartbeat.exists() else 1
    return home.stop_mark.stat().st_mtime > psutil.Process().create_time() - leeway


def _hand_over(successor: list[str], standby: bool) -> int:
    os.environ[_HANDED_OVER] = "1"
    if sys.platform == "win32":
        # There is no exec here. After this exit code the supervisor starts an engine that stands by.
        start_detached([*successor, "--detached"])
        return int(standby)
    # In this very process, so that a supervisor goes on watching it.
    os.execv(successor[0], [*successor, "--standby" if standby else "--detached"])


class _LogFile(logging.FileHandler):
    """Loads the library's rotation only for a full file, which spares an idle engine half a megabyte."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            if self.stream and self.stream.tell() > _LOG_BYTES:
                from logging.handlers import RotatingFileHandler

                self.stream.close()
                self.stream = None
                RotatingFileHandler(self.baseFilename, backupCount=3, delay=True).doRollover()
        super().emit(record)


def _log_to(home: Home, also_to_terminal: bool) -> None:
    file = _LogFile(home.log, encoding="utf-8", errors="replace")
    handlers: list[logging.Handler] = [file, logging.StreamHandler()] if also_to_terminal else [file]
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", handlers=handlers)
    logging.getLogger("yoda_desk").setLevel(logging.INFO)
    logging.raiseExceptions = False  # a full disk is told in the inbox


def _on_end_of_session(stop: Callable[[], object]) -> None:
    if sys.platform == "win32":
        from yoda_desk.system.windows.native import on_logoff

        on_logoff(stop)
        last = signal.SIGBREAK
    else:
        last = signal.SIGHUP
    for number in (signal.SIGINT, signal.SIGTERM, last):
        signal.signal(number, lambda *_: stop())


async def _serve(home: Home, clock: Clock) -> list[str] | None:
    from yoda_desk.engine import storage
    from yoda_desk.engine.core import Engine
    from yoda_desk.engine.service import serving

    context = storage.open_context(home, clock)
    engine, loop = Engine(context), asyncio.get_running_loop()
    _on_end_of_session(lambda: loop.call_soon_threadsafe(engine.stop))
    log.info("Engine %s started, pid %s", __version__, os.getpid())
    try:
        async with serving(engine):
            if home.stop_mark.exists():  # a stop came while nothing was listening
                engine.stop()
            await engine.run()
    except sqlite3.Error as error:
        engine.meet(error)
        if not engine.successor:
            raise
    finally:
        context.db.close()
    home.heartbeat.unlink(missing_ok=True)
    log.info("Engine stopped")
    return None if home.stop_mark.exists() else engine.successor
