"""Reads the trace that `resources/trace.bash` writes: which commands a shell ran, and how each ended.

Before each command, the shell writes a line with its own id, a count, the statuses of the last pipeline that
ended, and the command. So a pipeline's statuses stand on the line after its last stage.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from yoda_desk.domain.runs.pipelines import Pipeline, pipelines

CANNOT_RUN = (126, 127)
_CLOSED_PIPE = 141
_LINE = re.compile(r"^([\d.]+)\t(\d+)\t([\d ]*|unhandled)\t(.*)$", re.MULTILINE)
#: For these, 1 says that nothing matched.
_SEARCHERS = re.compile(r"(z|bz|xz|zstd|p)?[ef]?grep|rg|ag|ack")
#: For these, 1 is the answer "no".
_QUESTIONS = {"test", "[", "read", "let", "expr", "diff", "cmp", "which", "type", "command", "pidof", "lsof"}
_QUESTION_OPTIONS = {
    "git": {"--quiet", "-q", "--exit-code", "--is-ancestor", "--get", "config", "check-ignore"},
    "jq": {"-e", "--exit-status"},
}


@dataclass(frozen=True)
class Ended:
    """A pipeline that ran."""

    #: As bash prints them. Empty for a loop, a group or a subshell, whose commands have their own entries.
    commands: tuple[str, ...]
    statuses: tuple[int, ...]
    #: Its last stage failed, and no `if`, `&&` or `||` took notice.
    unhandled: bool = False
    #: It is written as a condition, or with `||` after it.
    guarded: bool = False
    #: The command that the shell ran next.
    then: str = ""


@dataclass
class _Line:
    number: int
    #: How many commands its shell has run.
    count: str
    statuses: tuple[int, ...]
    command: str
    #: The line was written for the trap on errors, so its command is the one that failed.
    unhandled: bool = False


def has_failures(trace: str) -> bool:
    return bool(re.search(r"^[\d.]+\t\d+\t[0 ]*[1-9]", trace, re.MULTILINE))


def started(trace: str) -> set[str]:
    """The commands that were begun, whether or not they ended."""
    return {found[4].replace("\x1e", "\n") for found in _LINE.finditer(trace)}


def by_place(trace: str) -> dict[str, str]:
    """Each command that was begun, by its shell and its count, as in "712.0-3"."""
    lines = (found for found in _LINE.finditer(trace) if found[4] != "(")
    return {f"{found[1]}-{found[2]}": found[4].replace("\x1e", "\n") for found in lines}


def alone_in_subshell(trace: str) -> dict[str, int | None]:
    """In `(pytest)` the program takes its subshell's place, so only the shell around it can tell its end."""
    lines = [found.groups() for found in _LINE.finditer(trace) if found[3] != "unhandled"]
    lengths = Counter(shell for shell, *_ in lines)
    ends: dict[str, int | None] = {}
    following: dict[int, str] = {}
    for shell, _, statuses, command in reversed(lines):
        depth = int(shell.rpartition(".")[2] or 0)
        if depth and lengths[shell] == 1:
            status = following.get(depth - 1, "")
            ends.setdefault(command.replace("\x1e", "\n"), int(status) if status.isdecimal() else None)
        following[depth] = statuses
    return ends


def read_trace(trace: str, written: Sequence[Pipeline]) -> list[Ended]:
    """In the order in which they ended. `written` tells the stages that are no simple commands."""
    shells: defaultdict[str, list[_Line]] = defaultdict(list)
    for number, found in enumerate(_LINE.finditer(trace)):
        shell, count, statuses, command = found.groups()
        lines = shells[shell]
        if statuses == "unhandled":
            if lines:
                lines[-1].unhandled = True
        elif command != "(" or (lines and _starts_subshell(lines[-1], count)):
            command = "" if command == "(" or "__yoda_note" in command else command.replace("\x1e", "\n")
            lines.append(_Line(number, count, tuple(map(int, statuses.split())), command))
    shapes = _Shapes(written)
    return [ended for _, ended in sorted(one for lines in shells.values() for one in _ended(lines, shapes))]


def _starts_subshell(last: _Line, count: str) -> bool:
    """Not a substitution in the last command, nor one that runs in the background and wrote late."""
    return last.count == count and not re.search(r"[$<>]\(|`", last.command)


#: The command of each stage, and whether the pipeline is guarded.
_Placed = tuple[tuple[str, ...], bool]


class _Shapes:
    """Finds the written pipeline that a trace's commands belong to. Loops ask the same again and again."""

    def __init__(self, written: Sequence[Pipeline]) -> None:
        self._written = sorted(written, key=lambda one: -sum(bool(stage.typed) for stage in one.stages))
        self._known: dict[tuple[int, tuple[str, ...]], _Placed | None] = {}

    def place(self, length: int, commands: tuple[str, ...]) -> _Placed | None:
        """The stages are taken from the end of `commands`."""
        if (length, commands) not in self._known:
            self._known[length, commands] = self._find(length, commands)
        return self._known[length, commands]

    def _find(self, length: int, commands: tuple[str, ...]) -> _Placed | None:
        for pipeline in self._written:
            simple = [stage for stage in pipeline.stages if stage.typed]
            if len(pipeline.stages) == length and 0 < len(simple) <= len(commands):
                last = list(commands[-len(simple) :])
                if all(stage.is_printed_as(text) for stage, text in zip(simple, last, strict=True)):
                    return tuple(
                        last.pop(0) if one.typed else "" for one in pipeline.stages
                    ), pipeline.guarded
        return None


def _ended(lines: list[_Line], shapes: _Shapes) -> Iterator[tuple[int, Ended]]:
    """Backwards, since only the line after a pipeline tells how many stages it had."""
    end = len(lines) - 1
    while end > 0:
        after, last, length = lines[end], lines[end - 1], len(lines[end].statuses)
        if last.unhandled or not length:
            end -= 1
            continue
        places = _stages_before(lines, end) if length > 1 else [end - 1]
        before = tuple(lines[at].command for at in places)
        # The head of a loop has a line too, and leaves the statuses as they were.
        is_new = len(before) == length and after.statuses != last.statuses
        commands, guarded = shapes.place(length, before) or (before if is_new else ("",) * length, False)
        used = sum(map(bool, commands))
        if after.unhandled and length == 1:
            commands = (after.command,)
        following = lines[end + after.unhandled : end + 2] if any(after.statuses) else []
        then = following[0].command if following else ""
        yield after.number, Ended(commands, after.statuses, after.unhandled, guarded, then)
        end = places[-used] if used else end - 1


def _stages_before(lines: list[_Line], end: int) -> list[int]:
    """No pipeline ends while the stages of another start, so their lines all show the same statuses."""
    places: list[int] = []
    for at in range(end - 1, max(-1, end - 2 * len(lines[end].statuses) - 1), -1):
        if lines[at].unhandled or lines[at].statuses != lines[end - 1].statuses:
            break
        if lines[at].command and len(places) < len(lines[end].statuses):
            places.insert(0, at)
    return places


def is_searcher(words: Sequence[str]) -> bool:
    """Also behind `git`, `xargs`, `find -exec` or a variable."""
    names = [posixpath.basename(word) for word in words if "=" not in word]
    launches = names[:1] and names[0] in ("git", "xargs", "find", "timeout", "env", "sudo", "nice")
    return any(map(_SEARCHERS.fullmatch, names if launches else names[:1]))


def is_answer(words: Sequence[str], status: int) -> bool:
    """Whether that status of that command is no failure: no match, a plain "no", or a closed pipe."""
    program = posixpath.basename(next((word for word in words if "=" not in word), ""))
    if status == 1:
        asks = program in _QUESTIONS or not _QUESTION_OPTIONS.get(program, set()).isdisjoint(words)
        return asks or is_searcher(words)
    return status in (0, _CLOSED_PIPE) or (status == 123 and program == "xargs" and is_searcher(words))


def met_closed_pipe(ended: Ended, stage: int, output: str) -> bool:
    """Some programs catch a closed pipe, and end with an error of their own."""
    later = zip(ended.commands[stage + 1 :], ended.statuses[stage + 1 :], strict=True)
    closed = any(re.match(r"head\b|(e?grep|rg) .*-\w*[qm]", text) and not status for text, status in later)
    is_curl = ended.commands[stage].startswith("curl ") and ended.statuses[stage] == 23
    return closed and (is_curl or bool(re.search(r"(?i)broken ?pipe|EPIPE", output)))


def words_in(command: str) -> list[list[str]]:
    """Of each simple command in it."""
    return [stage.words for pipeline in pipelines(command) for stage in pipeline.stages if stage.typed]
