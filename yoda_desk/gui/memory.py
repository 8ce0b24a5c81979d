"""What the window alone remembers from one start to the next, in small files of the data folder."""

import json
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from yoda_desk.system.paths import Home

if TYPE_CHECKING:
    from concurrent.futures import Executor


@cache
def _worker() -> "Executor":
    """One thread keeps reads and writes in order, and Python waits for it before it exits."""
    from concurrent.futures import ThreadPoolExecutor  # the app's first picture is painted without it

    return ThreadPoolExecutor(1, "window-memory")


def remember(home: Home, name: str, value: object) -> None:
    """None forgets it."""
    _worker().submit(_write, _path(home, name), None if value is None else json.dumps(value))


async def recall(home: Home, name: str) -> Any:
    import asyncio  # the app's first picture is painted without it

    return await asyncio.wrap_future(_worker().submit(_read, _path(home, name)))


def recall_at_start(home: Home, name: str) -> Any:
    """Before anything was remembered that might still be on its way to the disk."""
    return _read(_path(home, name))


class Drafts(dict[Any, str]):
    """Texts that were typed and not sent. They outlast the window. A key is a number, a text or a tuple."""

    def __init__(self, home: Home, name: str) -> None:
        self._home, self._name = home, name
        stored = _worker().submit(_read, _path(home, name)).result() or ()
        super().__init__((tuple(key) if isinstance(key, list) else key, text) for key, text in stored)

    def keep(self, key: object, text: str | None) -> None:
        """None forgets it."""
        if text != self.get(key):
            if text is None:
                del self[key]
            else:
                self[key] = text
            remember(self._home, self._name, list(self.items()) or None)

    def forget_all(self) -> None:
        self.clear()
        remember(self._home, self._name, None)


def _path(home: Home, name: str) -> Path:
    return home.root / "window" / f"{name}.json"


def _write(path: Path, text: str | None) -> None:
    try:
        if text is None:
            path.unlink(missing_ok=True)
            return
        path.parent.mkdir(exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(text, "ascii")
        partial.replace(path)
    except OSError as error:
        import logging

        logging.getLogger(__name__).warning("%s cannot be written: %s", path, error)


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
