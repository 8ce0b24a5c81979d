"""One running CLI, and the JSON lines to and from it."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from yoda_desk.agents.claude.messages import End, Json, Turn
from yoda_desk.domain.language import tr
from yoda_desk.system.jsonrpc import read_lines
from yoda_desk.system.processes import Process, spawn

_T = TypeVar("_T")
_HEADLESS = ("-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose")
_REPLY_SECONDS = 90
_EXIT_SECONDS = 3
_decode_turn = msgspec.json.Decoder(Turn).decode


class Garbled(ConnectionError):
    """The CLI stopped, or said something, in a way that we don't understand."""


class Ended(Garbled):
    """The CLI gave its result before it was given a prompt."""

    def __init__(self, end: End) -> None:
        super().__init__(end.text)
        self.end = end


class Channel:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._lines: asyncio.Queue[list[bytes] | None] = asyncio.Queue(maxsize=8)
        self._unread: deque[bytes] = deque()
        self._stray = ""
        # Reading has a task of its own, so that a cancelled run can still read its cost.
        self.reader = asyncio.create_task(self._read())

    def send(self, message: Json) -> None:
        if not self._process.stdin.is_closing():
            self._process.stdin.write(msgspec.json.encode(message) + b"\n")

    def tell(self, subtype: str, **more: object) -> None:
        self.send({"type": "control_request", "request_id": subtype, "request": {"subtype": subtype, **more}})

    def reply(self, request_id: str, answer: Json) -> None:
        response = {"subtype": "success", "request_id": request_id, "response": answer}
        self.send({"type": "control_response", "response": response})

    async def next(self) -> Json | Turn | End:
        while True:
            while self._unread:
                try:
                    return _event(line := self._unread.popleft())
                except (ValueError, RecursionError):
                    self._stray = line[:8000].decode(errors="replace")[:2000] or self._stray
            if (lines := await self._lines.get()) is None:
                self._lines.put_nowait(None)
                code = await self._process.wait()
                raise Garbled(
                    self._process.stderr or self._stray or tr("It exited with code {code}.").format(code=code)
                )
            self._unread.extend(lines)

    async def query(self, subtype: str, kind: type[_T], **more: object) -> _T:
        """Ask the CLI about itself, before the prompt."""
        self.tell(subtype, **more)
        with suppress(TimeoutError):
            async with asyncio.timeout(_REPLY_SECONDS):
                while True:
                    event = await self.next()
                    if isinstance(event, End):
                        raise Ended(event)
                    if isinstance(event, Turn):
                        continue
                    response = read(event.get("response", {}), Json)
                    if response.get("request_id") == subtype:
                        if "error" in response:
                            raise Garbled(str(response["error"]))
                        return read(response.get("response"), kind)
        raise Garbled(
            self._stray
            or tr('It did not answer "{subtype}" in {reply_seconds} seconds.').format(
                subtype=subtype, reply_seconds=_REPLY_SECONDS
            )
        )

    async def finish(self) -> None:
        """Let it save the conversation and exit."""
        self._process.stdin.close()
        with suppress(TimeoutError):
            async with asyncio.timeout(_EXIT_SECONDS):
                while await self._lines.get() is not None:
                    pass

    async def _read(self) -> None:
        async for lines in read_lines(self._process.stdout):
            await self._lines.put(lines)
        await self._lines.put(None)


def _event(line: bytes) -> Json | Turn | End:
    try:
        return _decode_turn(line)  # nearly all of a long run
    except ValueError:
        # Output that was cut in the middle of an emoji holds half a character, which UTF-8 lacks.
        whole = json.dumps(json.loads(line.decode(errors="replace")), ensure_ascii=False)
        event = msgspec.json.decode(whole.encode(errors="replace"), type=Json)
    if event.get("type") in ("assistant", "user"):
        return read(event, Turn)
    return read(event, End) if event.get("type") == "result" else event


def read(data: object, kind: type[_T]) -> _T:
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        raise Garbled(f"{error}.") from None


@asynccontextmanager
async def open_channel(
    arguments: Sequence[str], cwd: str | Path, env: Mapping[str, str]
) -> AsyncIterator[Channel]:
    async with spawn(["claude", *_HEADLESS, *arguments], cwd=cwd, env=env) as process:
        channel = Channel(process)
        try:
            yield channel
        finally:
            channel.reader.cancel()
            await asyncio.wait([channel.reader])
