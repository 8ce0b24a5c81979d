"""What the readers share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from zoneinfo import ZoneInfo

import msgspec

from yoda_desk.domain.duration import DAY, HOUR, MINUTE
from yoda_desk.domain.errors import InputError
from yoda_desk.domain.language import tr
from yoda_desk.domain.schedules.instants import iso
from yoda_desk.domain.tasks.proposal import Found, LeftOut, Note
from yoda_desk.domain.tasks.task import MAX_TASK_FILE_BYTES
from yoda_desk.domain.tasks.validation import MAX_NAME_LENGTH
from yoda_desk.domain.text import visible
from yoda_desk.exchange.task_file import decoded

Entry = Found | LeftOut
Milliseconds = Annotated[float, msgspec.Meta(ge=0, le=1e13)]
_NAME_LENGTH = 48


class Source(NamedTuple):
    path: Path
    #: The user's variables, with HOME.
    env: Mapping[str, str]
    now: float
    zone: ZoneInfo
    #: Stands in for the file, where a program printed it.
    printed: bytes | None = None

    @property
    def home(self) -> Path:
        return Path(self.env["HOME"])

    def text(self) -> str:
        return read_text(self.path) if self.printed is None else decoded(self.printed)


def read_bytes(path: Path, limit: int = MAX_TASK_FILE_BYTES) -> bytes:
    try:
        path.stat()
        if not path.is_file():  # a pipe would never end
            raise InputError(tr("is not a regular file"))
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(error.strerror or str(error)) from None
    if len(content) > limit:
        raise InputError(tr("is larger than the limit of {size} MB").format(size=limit // 2**20))
    return content


def read_text(path: Path, limit: int = MAX_TASK_FILE_BYTES) -> str:
    return decoded(read_bytes(path, limit))


def name_from(prompt: str) -> str:
    """For a task that has none: how its prompt starts."""
    line = " ".join(prompt.strip()[:1000].partition("\n")[0].split())
    if len(line) > _NAME_LENGTH:
        line = line[: _NAME_LENGTH + 1].rsplit(" ", 1)[0][:_NAME_LENGTH]
    return visible(line)[:MAX_NAME_LENGTH].strip(" #-.,:;。") or tr("Imported task")


def no_schedule(why: str) -> Note:
    return Note(tr("Its schedule could not be carried over: {why}. Give it one.").format(why=why), "schedule")


def no_folder() -> Note:
    return Note(tr("It names no folder. Give it one."), "workdir")


def once_at(at: float, source: Source) -> str:
    """The schedule of a task that fires once."""
    if at <= source.now:
        raise InputError(tr("it was to fire once, and that time has passed"))
    return iso(at, source.zone)


def interval_of(seconds: float) -> str:
    units = {"d": DAY, "h": HOUR, "m": MINUTE}
    unit = next((name for name, size in units.items() if seconds % size == 0), "s")
    return f"every {round(seconds / units.get(unit, 1))}{unit}"


def other_keys(data: Mapping[str, Any], *known: str) -> list[Note]:
    """Names those that hold something and are not among `known`."""
    rest = [str(key) for key, value in data.items() if key not in known and value not in (None, "", [], {})]
    return [Note(tr("Not carried over: {names}.").format(names=", ".join(rest)))] if rest else []


def runs_twice(where: str) -> Note:
    return Note(tr("Once you approve it, turn it off in {program}, or it runs twice.").format(program=where))
