"""A JSON-RPC 2.0 peer, one message a line. It serves the engine's socket, Codex and ACP."""

import asyncio
import itertools
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import msgspec

from yoda_desk.domain.language import tr

log = logging.getLogger(__name__)

METHOD_NOT_FOUND = -32601
INTERNAL_ERROR = -32603
_CHUNK_BYTES = 64 * 1024
_MAX_LINE_BYTES = 64 * 1024 * 1024

RequestHandler = Callable[[str, Any], Awaitable[Any]]
NotificationHandler = Callable[[str, Any], None]


class RpcError(Exception):
    """An error reply: raised by `Peer.call`, and by a request handler to send one."""

    def __init__(self, code: int, message: str, data: Any = None) -> None:
        super().__init__(message)
        self.code, self.message, self.data = code, message, data


async def _no_requests(method: str, params: Any) -> Any:
    raise RpcError(METHOD_NOT_FOUND, f"Unknown method {method}")


class Peer:
    """Keep `serve()` running while you `call`. Notifications are handled in order, requests side by side."""

    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        on_request: RequestHandler = _no_requests,
        on_notification: NotificationHandler = lambda method, params: None,
    ) -> None:
        self._reader, self._writer = reader, writer
        self._on_request, self._on_notification = on_request, on_notification
        self._ids = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._answering: set[asyncio.Task[None]] = set()
        self._closed = False

    async def call(self, method: str, params: Any = None) -> Any:
        """The result. Raises RpcError, or ConnectionError once the other side has gone."""
        if self._closed:
            raise ConnectionError(tr("The connection is closed."))
        request_id = next(self._ids)
        reply = self._waiting[request_id] = asyncio.get_running_loop().create_future()
        try:
            self._send({"id": request_id, "method": method, "params": {} if params is None else params})
            return await reply
        finally:
            del self._waiting[request_id]

    def notify(self, method: str, params: Any = None) -> None:
        self._send({"method": method, "params": {} if params is None else params})

    async def serve(self) -> None:
        """Read until the other side closes. Requests that are still being answered are then cancelled."""
        try:
            async for lines in read_lines(self._reader):
                for line in lines:
                    self._receive(line)
        except ConnectionError:
            pass  # the same as a close
        finally:
            self._closed = True
            for reply in self._waiting.values():
                if not reply.done():
                    reply.set_exception(ConnectionError(tr("The connection was closed.")))
            for task in self._answering:
                task.cancel()

    def _receive(self, line: bytes) -> None:
        try:
            message = msgspec.json.decode(line, type=dict[str, Any])
        except (msgspec.DecodeError, UnicodeDecodeError):
            return  # some agents print banners among their messages
        if "method" not in message:
            self._settle(message)
        elif "id" not in message:
            self._on_notification(message["method"], message.get("params") or {})
        else:
            task = asyncio.create_task(self._answer(message))
            self._answering.add(task)
            task.add_done_callback(self._answering.discard)

    def _settle(self, message: dict[str, Any]) -> None:
        request_id = message.get("id")
        reply = self._waiting.get(request_id) if isinstance(request_id, int) else None
        if reply is None or reply.done():
            return
        if error := message.get("error"):
            error = error if isinstance(error, dict) else {"message": str(error)}
            reply.set_exception(RpcError(error.get("code", 0), error.get("message", ""), error.get("data")))
        else:
            reply.set_result(message.get("result"))

    async def _answer(self, request: dict[str, Any]) -> None:
        try:
            result = await self._on_request(request["method"], request.get("params") or {})
            reply: dict[str, Any] = {"result": msgspec.Raw(msgspec.json.encode(result))}
        except RpcError as error:
            reply = {"error": {"code": error.code, "message": error.message, "data": error.data}}
        except Exception as error:
            log.exception("%s failed", request["method"])
            reply = {"error": {"code": INTERNAL_ERROR, "message": f"{type(error).__name__}: {error}"}}
        self._send({"id": request["id"], **reply})

    def _send(self, message: dict[str, Any]) -> None:
        if not self._writer.is_closing():
            self._writer.write(msgspec.json.encode({"jsonrpc": "2.0", **message}) + b"\n")


async def read_lines(
    stream: asyncio.StreamReader, limit: int = _MAX_LINE_BYTES
) -> AsyncIterator[list[bytes]]:
    """As many lines as have come, without their ends. One that is longer than `limit` is left out, whole."""
    begun: list[bytes] = []
    size = 0
    while chunk := await stream.read(_CHUNK_BYTES):
        *lines, rest = chunk.split(b"\n")
        if lines:
            first = [b"".join([*begun, lines[0]])] if size + len(lines[0]) <= limit else []
            yield first + [line for line in lines[1:] if len(line) <= limit]
            begun, size = [], 0
        size += len(rest)
        if size <= limit:
            begun.append(rest)
    if 0 < size <= limit:
        yield [b"".join(begun)]
