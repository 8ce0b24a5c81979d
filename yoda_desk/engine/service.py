"""The command socket. "task.create" is the function `create` of `commands/task.py`."""

import asyncio
import inspect
import re
import sqlite3
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from functools import cache
from importlib import import_module
from typing import Any, TypeVar, get_type_hints

import msgspec

from yoda_desk import __version__
from yoda_desk.domain.errors import InputError, NeedsConsent, YodaError
from yoda_desk.domain.language import tr
from yoda_desk.engine.core import Engine
from yoda_desk.system import address
from yoda_desk.system.jsonrpc import METHOD_NOT_FOUND, Peer, RpcError
from yoda_desk.system.sweep import marker_of

_Function = TypeVar("_Function", bound=Callable[..., Any])

#: All that may be asked from inside a run.
_READING = (
    "engine.info",
    "engine.start",
    "subscribe",
    "approval.list",
    "changes.diff",
    "changes.state",
    "task.export",
)
_LAST_COMMAND_SECONDS = 0.5
#: These work during recovery, and between any two versions.
_ALWAYS = ("engine.info", "engine.stop")


def command(function: _Function) -> _Function:
    """Marks a function of `commands/` as one that clients may call. Its first argument is the engine."""
    function.is_command = True  # type: ignore[attr-defined]
    return function


@asynccontextmanager
async def serving(engine: Engine) -> AsyncIterator[None]:
    listener, token = address.listen(engine.context.home)
    connections: dict[asyncio.StreamWriter, asyncio.Task[Any]] = {}

    async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connections[writer] = asyncio.current_task()  # type: ignore[assignment]
        try:
            with closing(writer):
                await _Session(engine, token, reader, writer).serve()
        finally:
            del connections[writer]

    server = await asyncio.start_server(handle, sock=listener)
    try:
        yield
    finally:
        server.close()
        address.withdraw(engine.context.home)
        await _end_commands()
        for writer in connections:
            writer.close()
        if connections:
            await asyncio.wait(connections.values(), timeout=2)


class _Session:
    def __init__(
        self, engine: Engine, token: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ):
        self._engine, self._token, self._writer = engine, token, writer
        self._peer = Peer(reader, writer, self._answer)

    async def serve(self) -> None:
        try:
            await self._peer.serve()
        finally:
            self._engine.listeners.discard(self._tell)

    def _tell(self) -> None:
        # One that is still unread says it all, and a client that never reads must not fill our memory.
        if not self._writer.transport.get_write_buffer_size():
            self._peer.notify("changed")

    async def _answer(self, method: str, params: dict[str, Any]) -> Any:
        engine = self._engine
        try:
            await self._admit(method, msgspec.convert(params.pop("caller", None), address.Caller))
            if method == "subscribe":
                engine.follow_language()
                return engine.listeners.add(self._tell)
            # To its end, also if the client goes away: half a deletion helps nobody.
            return await asyncio.shield(_remembered(asyncio.create_task(self._perform(method, params))))
        except NeedsConsent as error:
            parts = [error.flag, error.key, error.reason, error.place]
            raise RpcError(address.NEEDS_CONSENT, str(error), parts) from None
        except InputError as error:
            raise RpcError(address.BAD_INPUT, str(error), error.fields) from None
        except (msgspec.ValidationError, OverflowError) as error:
            raise RpcError(
                address.BAD_INPUT, tr("The command is not valid: {error}.").format(error=error)
            ) from None
        except YodaError as error:
            raise RpcError(address.FAILED, str(error)) from None
        except (sqlite3.Error, OSError) as error:
            if isinstance(error, sqlite3.Error):
                engine.meet(error)
            raise RpcError(
                address.FAILED, tr("That could not be done: {error}.").format(error=error)
            ) from None
        except RpcError:
            raise
        except Exception:
            if engine.is_outdated():
                problem = tr("Yoda Desk was updated, and its engine is about to restart. Try again then.")
                raise RpcError(address.FAILED, problem) from None
            raise

    async def _perform(self, method: str, params: dict[str, Any]) -> Any:
        engine = self._engine
        try:
            return await call(engine, method, params)
        finally:
            if engine.ready.is_set():
                engine.tick()

    async def _admit(self, method: str, caller: address.Caller) -> None:
        engine = self._engine
        if self._token and not _is_same(caller.token, self._token):
            raise YodaError(tr("The engine does not know this caller."))
        if method not in _READING and self._is_inside_run(caller):
            raise YodaError("A run cannot change tasks, runs or the inbox. Put it in the report instead.")
        if method in _ALWAYS:
            return
        await engine.ready.wait()
        theirs, ours = _numbers(caller.version), _numbers(__version__)
        if theirs < ours:
            raise YodaError(
                tr(
                    "The engine is a newer Yoda Desk ({version}) than this. Close this, and reopen it."
                ).format(version=__version__)
            )
        if theirs > ours and not self._is_inside_run(caller):
            engine.successor = caller.serve
            engine.wake()
        if engine.stopping or (engine.successor and engine.runner.idle):
            raise RpcError(address.RESTARTING, tr("The engine is stopping."))
        engine.account_for_due_times()

    def _is_inside_run(self, caller: address.Caller) -> bool:
        marker = caller.marker
        if not marker and not self._engine.runner.idle:
            pid = address.peer_pid(self._writer.get_extra_info("socket"))
            marker = marker_of(pid) if pid else None
        return (marker or "").startswith(self._engine.context.marker_prefix)


_performing: set[asyncio.Task[Any]] = set()


def _remembered(task: asyncio.Task[Any]) -> asyncio.Task[Any]:
    """The loop holds a task only weakly."""
    _performing.add(task)
    task.add_done_callback(_performing.discard)
    return task


async def _end_commands() -> None:
    """None may outlive the database."""
    if _performing:
        _, slow = await asyncio.wait(_performing, timeout=_LAST_COMMAND_SECONDS)
        for task in slow:
            task.cancel()
        await asyncio.gather(*slow, return_exceptions=True)


def _is_same(shown: str, token: str) -> bool:
    import hmac  # only Windows has a token

    return hmac.compare_digest(shown.encode(), token.encode())


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


async def call(engine: Engine, method: str, params: dict[str, Any]) -> Any:
    function, types = _find(method)
    try:
        arguments = {name: msgspec.convert(params[name], types[name]) for name in params}
    except KeyError as error:
        raise InputError(
            tr("The command {method} takes no {error}.").format(method=method, error=error)
        ) from None
    result = function(engine, **arguments)
    return await result if inspect.isawaitable(result) else result


@cache
def _find(method: str) -> tuple[Callable[..., Any], dict[str, Any]]:
    group, _, name = method.partition(".")
    group, name = (group, name) if name else ("engine", group)
    module = f"yoda_desk.engine.commands.{group}"
    try:
        found = vars(import_module(module)) if group.isidentifier() else {}
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        found = {}
    function = found.get(name) or found.get(f"{name}_")
    if function is None or not hasattr(function, "is_command"):
        raise RpcError(
            METHOD_NOT_FOUND,
            tr("The engine ({version}) has no command {method}.").format(version=__version__, method=method),
        )
    return function, get_type_hints(function)
