"""The user's own OpenCode settings, which it edits at each start if they lack `$schema`."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from yoda_desk.system.files import overwrite
from yoda_desk.system.paths import opencode_folder, user_home

_ADDED = b'{\n  "$schema": "https://opencode.ai/config.json",'
#: Uses of OpenCode overlap, so the first one to see a file notes it, and the last one to end puts it back.
_originals: dict[Path, tuple[bytes, os.stat_result]] = {}
_uses = 0


def folders(env: Mapping[str, str]) -> list[Path]:
    named = [Path(env["OPENCODE_CONFIG_DIR"])] if env.get("OPENCODE_CONFIG_DIR") else []
    return [opencode_folder(env), user_home(env) / ".opencode", *named]


def files(env: Mapping[str, str]) -> list[Path]:
    names = ("config.json", "opencode.json", "opencode.jsonc")
    named = [Path(env["OPENCODE_CONFIG"])] if env.get("OPENCODE_CONFIG") else []
    return [*(folder / name for folder in folders(env) for name in names), *named]


@contextmanager
def kept(env: Mapping[str, str]) -> Iterator[None]:
    """Takes that edit back, unless the user has made one too. No setting of OpenCode prevents it."""
    global _uses
    for path in files(env):
        with suppress(OSError):
            if b'"$schema"' not in (text := path.read_bytes()):
                _originals[path] = text, path.stat()
    _uses += 1
    try:
        yield
    finally:
        _uses -= 1
        while _originals and not _uses:
            path, (text, status) = _originals.popitem()
            with suppress(OSError):
                if path.read_bytes() == _ADDED + text.partition(b"{")[2]:
                    overwrite(path, text)
                    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
