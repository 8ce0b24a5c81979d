"""The folders through which a command prints files that it does not name, as `grep -r` does."""

import re
from collections.abc import Iterator

from yoda_desk.domain.permissions import programs, readers
from yoda_desk.domain.permissions.calls import Place
from yoda_desk.domain.permissions.disk import Disk, Real
from yoda_desk.domain.permissions.effects import effects_of
from yoda_desk.domain.permissions.words import MARK, NAME, Argv


def searches(command: str, place: Place, real: Real = str) -> Iterator[tuple[Argv, str]]:
    """Each such part of the command, with a folder that it goes through."""
    disk = Disk(place.home, real)
    if effects := effects_of(command, place, disk):
        ways = [way for step in effects.steps for way in step.ways]
    else:
        ways = [(place.cwd, line) for line in programs.program_lines(command)]
    for folder, argv in ways:
        for line in programs.layers(argv):
            for start in _starts(line):
                # Of a path that is only partly known, the known folder counts.
                path = start if start.startswith(("/", "~")) else f"{folder}/{start}"
                yield line, disk.resolve(re.sub(f"[^/]*{MARK.pattern}.*", "", path, flags=re.S), folder)


def _starts(line: Argv) -> list[str]:
    program = line[0]
    if program in ("grep", "egrep", "fgrep", "rg"):
        given = readers.sort_arguments(program, line[1:])
        if {"files", "files-with-matches"}.intersection(given.names) or "l" in given.letters:
            return []
        said = "".join(f" {one}" for one in line[1:])
        if program == "rg" or {"r", "R"}.intersection(given.letters) or re.search(r"[ =-]rec(urs|\b)", said):
            paths = readers.searched(program, given)
            # A word after a long option may be its value, and then no path was given.
            unsure = any(f" --{name} " in said for name in given.names)
            return [*paths, *(["."] if unsure or not paths else [])]
    only_lists = program in ("find", "ls", "wc") and "-exec" not in line
    return [] if only_lists else [path for path in readers.reads(line) or () if NAME in path]
