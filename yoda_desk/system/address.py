"""The engine's socket, which only this user can use, and what travels on it beside a command."""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from yoda_desk.system.paths import Home

#: Error codes, beside those of JSON-RPC itself.
BAD_INPUT, FAILED, RESTARTING, NEEDS_CONSENT = 2, 1, 3, 4
#: The path of a socket is limited to 104 bytes on macOS and 108 on Linux.
_LONGEST_PATH = 100


class Caller(Struct, frozen=True):
    """Sent with every command."""

    version: str
    #: Starts the caller's own version of the engine.
    serve: list[str]
    #: Set inside a run.
    marker: str | None = None
    token: str = ""


@contextmanager
def _short_path(home: Home) -> Iterator[str]:
    if len(os.fsencode(home.socket)) <= _LONGEST_PATH:
        yield str(home.socket)
        return
    import tempfile

    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder, "home").symlink_to(home.root)
        yield f"{folder}/home/{home.socket.name}"


def listen(home: Home) -> tuple[socket.socket, str]:
    """The socket, and the token that callers must show. Only for the holder of the engine's lock."""
    withdraw(home)
    if sys.platform == "win32":
        # asyncio has no Unix sockets here. The token's file is what only this user can read.
        server, token = socket.create_server(("127.0.0.1", 0)), os.urandom(24).hex()
        home.socket.write_text(f"{server.getsockname()[1]} {token}")
        return server, token
    server = socket.socket(socket.AF_UNIX)
    with _short_path(home) as path:
        server.bind(path)
    home.socket.chmod(0o600)
    server.listen(128)
    return server, ""


def withdraw(home: Home) -> None:
    # Windows deletes no file that a client is just reading. It can still be overwritten.
    with suppress(PermissionError):
        home.socket.unlink(missing_ok=True)


def connect(home: Home, timeout: float | None) -> tuple[socket.socket, str]:
    """The connection and the token. OSError if no engine listens."""
    if sys.platform == "win32":
        port, _, token = home.socket.read_text().partition(" ")
        return socket.create_connection(("127.0.0.1", int(port or 0)), timeout), token
    with ExitStack() as undo, _short_path(home) as path:
        connection = undo.enter_context(socket.socket(socket.AF_UNIX))
        connection.settimeout(timeout)
        connection.connect(path)
        undo.pop_all()
    return connection, ""


def peer_pid(connection: socket.socket) -> int | None:
    """The process at the other end, where the system tells."""
    if sys.platform == "linux":
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        return int.from_bytes(credentials[:4], sys.byteorder) or None
    if sys.platform == "darwin":
        return connection.getsockopt(0, 2)  # SOL_LOCAL, LOCAL_PEERPID
    return None
