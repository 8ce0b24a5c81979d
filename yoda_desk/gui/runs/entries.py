"""A transcript, read one bounded page at a time, with each call joined to its result."""

import re
from pathlib import Path
from typing import NamedTuple

from yoda_desk.domain.runs.transcript import Event, EventKind
from yoda_desk.gui.kit.text_views import displayable
from yoda_desk.gui.kit.words import one_line
from yoda_desk.store import transcripts
from yoda_desk.store.transcripts import Cursor

_MOST_ENTRIES, _MOST_CHARACTERS, _MOST_LINES = 300, 150_000, 2000
_CHARACTERS_AN_EVENT = 20_000
_CHUNK_BYTES = 16_000
#: The same long start of every path in a run. It shows when the call is unfolded.
_WORKTREE = re.compile(r"^.*?[/\\]worktrees[/\\]\w+-[0-9a-f]{8}[/\\]")


class Entry(NamedTuple):
    kind: EventKind
    #: For a call, its subject in one line.
    text: str
    #: None while a call has no result.
    ok: bool | None = True
    id: str = ""
    tool: str = ""
    #: What shows when a call is unfolded.
    folded: str = ""


class Page(NamedTuple):
    start: Cursor = transcripts.START
    end: Cursor = transcripts.START
    entries: tuple[Entry, ...] = ()
    #: There are events after `end` that it has no room for.
    more: bool = False


def starting_at(cursor: Cursor) -> Page:
    return Page(cursor, cursor)


def last(folder: Path) -> Page:
    """With more room than other pages: one long event before the end must not keep the end out."""
    return filled(folder, starting_at(transcripts.near_end(folder, _CHUNK_BYTES)), room=6)


def filled(folder: Path, page: Page, room: int = 1) -> Page:
    """The page, with as many further events as there are and as it has room for."""
    entries, end = list(page.entries), page.end
    while True:
        events, after = transcripts.read(folder, end, _CHUNK_BYTES)
        if not events or _fullness(entries) >= room:
            return Page(page.start, end, tuple(entries), more=bool(events))
        for event in events:
            _add(entries, event)
        end = after


def _fullness(entries: list[Entry]) -> float:
    text = "".join(entry.text + entry.folded for entry in entries)
    return max(len(entries) / _MOST_ENTRIES, len(text) / _MOST_CHARACTERS, text.count("\n") / _MOST_LINES)


def _add(entries: list[Entry], event: Event) -> None:
    text = displayable(event.text.strip("\n"), _CHARACTERS_AN_EVENT)
    if event.kind not in ("call", "result", "denied"):
        entries.append(Entry(event.kind, text, event.ok))
        return
    places = range(len(entries) - 1, -1, -1) if event.id and event.kind != "call" else ()
    place = next((place for place in places if entries[place].id == event.id), None)
    if place is None:
        place = len(entries)
        entries.append(_call_entry(event))
    if event.kind != "call":
        entry = entries[place]
        kind: EventKind = "denied" if "denied" in (event.kind, entry.kind) else "call"
        folded = f"{entry.folded}\n\n{text}".strip("\n")
        entries[place] = entry._replace(kind=kind, ok=event.ok and kind == "call", folded=folded)


def _call_entry(event: Event) -> Entry:
    if not (call := event.call):  # the call itself is on an earlier page
        return Entry("call", one_line(event.text, 120), None, event.id)
    subject = _WORKTREE.sub("", call.subject) if "file_path" in call.input else call.subject
    line, whole = one_line(subject, 120), displayable(call.whole, _CHARACTERS_AN_EVENT)
    return Entry("call", line, None, event.id, call.tool, "" if whole == line else whole)
