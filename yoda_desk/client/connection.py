"""Reaching the engine: sending it a command, starting it, and stopping it."""

import os
import select
import socket
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import msgspec

from yoda_desk import __version__
from yoda_desk.domain.errors import InputError, NeedsConsent, YodaError
from yoda_desk.domain.language import tr
from yoda_desk.domain.views import EngineInfo
from yoda_desk.system import address
from yoda_desk.system.launch import own_command, start_detached
from yoda_desk.system.paths import HOME_VARIABLE, Home, locked
from yoda_desk.system.sweep import MARKER_VARIABLE

_START_SECONDS = 60
#: After this long we start the engine ourselves: tasks then run, or else we learn why it cannot start.
_SUPERVISOR_SECONDS = 20
_STOP_SECONDS = 120
#: The longest that a working engine is taken to stay silent when asked who it is.
FROZEN_SECONDS = 20


class EngineDown(YodaError):
    """No engine listens, so nothing was sent."""


class _Restarting(EngineDown):
    pass


class Connection:
    def __init__(self, home: Home, timeout: float | None = None) -> None:
        try:
            self._socket, self._token = address.connect(home, timeout)
        except (FileNotFoundError, ConnectionError):
            raise EngineDown(
                tr("The engine is not running. Start it with `yoda-desk engine start`.")
            ) from None
        except OSError as error:
            raise YodaError(tr("The engine's socket cannot be used: {error}.").format(error=error)) from None
        self._home, self._lines = home, self._socket.makefile("rb")

    def call(self, method: str, params: dict[str, Any]) -> Any:
        caller = address.Caller(
            __version__, own_command("engine", "serve"), os.environ.get(MARKER_VARIABLE), self._token
        )
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "caller": caller}}
        try:
            self._socket.sendall(msgspec.json.encode(request) + b"\n")
            self._wait_for_answer()
            reply = next(message for message in self._messages() if "id" in message)
        except UnicodeEncodeError:
            raise InputError(tr("The text holds bytes that are not UTF-8.")) from None
        except (OverflowError, TypeError) as error:
            raise InputError(tr("That cannot be sent to the engine: {error}.").format(error=error)) from None
        except TimeoutError:
            raise YodaError(
                tr("The engine does not answer. `yoda-desk engine stop` ends a frozen one.")
            ) from None
        except (OSError, StopIteration):
            raise YodaError(tr("The engine stopped before it answered.")) from None
        if not (problem := reply.get("error")):
            return reply["result"]
        if problem["code"] == address.NEEDS_CONSENT:
            raise NeedsConsent(*problem["data"])
        if problem["code"] == address.BAD_INPUT:
            raise InputError(problem["message"], problem["data"])
        raise (_Restarting if problem["code"] == address.RESTARTING else YodaError)(problem["message"])

    def _wait_for_answer(self) -> None:
        """A command may take any time, for as long as the engine shows that it is at work."""
        while (
            self._socket.gettimeout() is None and not select.select([self._socket], [], [], FROZEN_SECONDS)[0]
        ):
            if not engine_info(self._home, FROZEN_SECONDS / 2):
                raise TimeoutError

    def changes(self) -> Iterator[None]:
        """Yields at once, and then whenever stored data or the approvals change. Ends with the connection."""
        self.call("subscribe", {})
        yield
        with suppress(OSError, ValueError):
            for _ in self._messages():
                yield

    def _messages(self) -> Iterator[dict[str, Any]]:
        return (msgspec.json.decode(line) for line in self._lines if line.endswith(b"\n"))

    def close(self) -> None:
        """Safe from any thread: it wakes one that is waiting in `changes`."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._lines.close()
        self._socket.close()


def call(home: Home, method: str, params: dict[str, Any], timeout: float | None = None) -> Any:
    """EngineDown if none is running."""
    with closing(Connection(home, timeout)) as connection:
        return connection.call(method, params)


def engine_info(home: Home, timeout: float = 3) -> EngineInfo | None:
    """None if no engine answers."""
    try:
        return msgspec.convert(call(home, "engine.info", {}, timeout), EngineInfo)
    except YodaError:
        return None


def start_engine(home: Home) -> EngineInfo:
    """Start one, unless one runs already: through its supervisor, if start at login is on."""
    began = time.monotonic()
    ask_after = 0.0
    launched = None
    while (waited := time.monotonic() - began) < _START_SECONDS:
        try:
            return msgspec.convert(call(home, "engine.start", {}, _START_SECONDS), EngineInfo)
        except _Restarting:
            pass
        except YodaError:
            if os.environ.get(MARKER_VARIABLE):
                raise YodaError(tr("The engine cannot be started from inside a run.")) from None
            if launched:
                # The exit code is 0 if another held the lock. That one may be on its way in, or out.
                launched = _Launch(home) if launched.finished_well() else launched
            elif waited >= ask_after:
                # More than once, since a supervisor does nothing while its last engine is on the way out.
                ask_after = waited + 2
                if waited > _SUPERVISOR_SECONDS or not _ask_supervisor(home):
                    launched = _Launch(home)
        time.sleep(0.01)
    raise YodaError(tr("The engine does not answer. Its log is {log}.").format(log=home.log))


def _ask_supervisor(home: Home) -> bool:
    from yoda_desk.system.login import autostart

    with suppress(OSError):
        home.stop_mark.unlink(missing_ok=True)
        return autostart.start(home)
    return False


class _Launch:
    def __init__(self, home: Home) -> None:
        self._errors = home.root / "engine.errors"
        try:
            home.create()
            with self._errors.open("wb") as errors:
                self._process = start_detached(
                    own_command("engine", "serve", "--detached"),
                    cwd=home.root,
                    env={HOME_VARIABLE: str(home.root)},
                    stdout=errors,
                    stderr=errors,
                )
        except OSError as error:
            raise YodaError(
                tr("The engine cannot be started in {folder}: {error}.").format(
                    folder=home.root, error=error.strerror
                )
            ) from None

    def finished_well(self) -> bool:
        if self._process.returncode:
            said = self._errors.read_text("utf-8", "replace").strip()[-2000:]
            raise YodaError(
                said
                or tr("The engine ended at once, with exit code {returncode}.").format(
                    returncode=self._process.returncode
                )
            )
        return self._process.returncode == 0


def stop_engine(home: Home) -> bool:
    """Stop it for good, and wait. Runs under way are interrupted. False if none was running."""
    if os.environ.get(MARKER_VARIABLE):
        raise YodaError(tr("The engine cannot be stopped from inside a run."))
    try:
        call(home, "engine.stop", {}, FROZEN_SECONDS)
    except YodaError as error:
        if home.root.is_dir():
            home.stop_mark.touch()
        if isinstance(error, EngineDown):
            return False
        if engine_info(home):
            home.stop_mark.unlink()
            raise
        _kill(home)
    try:
        with locked(home.lock, _STOP_SECONDS, pause=0.01):
            return True
    except TimeoutError:
        raise YodaError(tr("The engine has not stopped. Its log is {log}.").format(log=home.log)) from None


def revive_engine(home: Home, patience: float = FROZEN_SECONDS) -> bool:
    """Replace an engine that is dead or frozen, but never undo a deliberate stop. True if it did."""
    if home.stop_mark.exists():
        return False
    try:
        call(home, "engine.info", {}, patience)
        return False
    except EngineDown:
        pass
    except YodaError:
        # Asked twice, so that a sleep of the whole machine is not taken for a frozen engine.
        if engine_info(home, patience / 2):
            return False
        _kill(home)
    if home.stop_mark.exists():
        return False
    start_engine(home)
    return True


def _kill(home: Home) -> None:
    import psutil

    with suppress(OSError, ValueError, psutil.Error):
        engine = psutil.Process(int(home.heartbeat.read_text()))
        # A process that is younger than the last heartbeat only has the engine's old pid.
        if engine.create_time() <= home.heartbeat.stat().st_mtime + 2 and "serve" in engine.cmdline():
            engine.kill()
