"""Finds the failure that a script's exit code hides."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from yoda_desk.domain.runs import statuses
from yoda_desk.domain.runs.pipelines import functions, pipelines
from yoda_desk.domain.runs.statuses import Ended

#: `ls *.txt 2>/dev/null` is how scripts ask whether there are any.
_LISTS_IF_ANY = re.compile(r"ls .*[*?].* 2> ?(/dev/null|&-)")
_IS_TEST = re.compile(r"\[\[? |\(\(")
_ERROR_PAGE = re.compile(r"^HTTP/[\d.]+ (5\d\d|40[137]|429)(?![\s\S]*\nHTTP/)", re.MULTILINE)
#: Whoever asks curl for the status is left to judge it.
_ASKS_FOR_STATUS = re.compile(r" (-[a-zA-Z]*[wiIv]|--(write-out|include|head|verbose)\b)")
_ASKS_WHETHER = re.compile(r"([ef]?grep|rg) (.* )?(-[a-zA-Z]*q|--quiet)")


def hidden_failure(script: str, written: Mapping[str, str], stderr: str) -> tuple[str, int] | None:
    """The first command that failed with nothing to handle it, and its exit code or its page's status.

    `written` has the files of the trace, by name.
    """
    trace, pages = written.get("script", ""), _error_pages(written)
    if not (pages or statuses.has_failures(trace)):
        return None
    bodies = functions(script)
    for ended in _last_tries(statuses.read_trace(trace, pipelines(script))):
        for stage, (command, status) in enumerate(zip(ended.commands, ended.statuses, strict=True)):
            if not status and stage < len(ended.commands) - 1:
                status = pages.get(command, 0)
                if status < 500 and _ASKS_WHETHER.match(ended.commands[-1]):
                    continue  # a test that a page is closed to strangers
            body = bodies.get(command.partition(" ")[0])
            if body and len(ended.commands) == 1:
                continue  # the function's own commands follow
            failed = command and status and not _is_answer(f"({body})" if body else command, status)
            if (
                failed
                and not _is_handled(ended, stage)
                and not statuses.met_closed_pipe(ended, stage, stderr)
            ):
                return command, status
    return None


def _error_pages(written: Mapping[str, str]) -> dict[str, int]:
    """The commands of curl that a server failed or turned away. A 404 is an answer, as grep's 1 is."""
    heads = {name.removeprefix("script-"): text for name, text in written.items() if name != "script"}
    errors = {place: int(found[1]) for place, text in heads.items() if (found := _ERROR_PAGE.search(text))}
    commands = statuses.by_place(written.get("script", "")) if errors else {}
    asked = ((commands.get(place, ""), status) for place, status in errors.items())
    return {command: status for command, status in asked if not _ASKS_FOR_STATUS.search(command)}


def _last_tries(ends: list[Ended]) -> Iterator[Ended]:
    """Without those that were tried again, until `grep -q` found its text or a good try led to `break`."""
    left = max((at for at, one in enumerate(ends) if one.commands == ("break",)), default=0)
    worked = {one.commands: at for at, one in enumerate(ends[:left]) if not any(one.statuses)}
    asked = (
        (at, one.commands[-1])
        for at, one in enumerate(ends)
        if len(one.statuses) > 1 and not one.statuses[-1]
    )
    found = {command: at for at, command in asked if _ASKS_WHETHER.match(command)}
    for at, one in enumerate(ends):
        if at > max(worked.get(one.commands, -1), found.get(one.commands[-1], -1)):
            yield one


@lru_cache(maxsize=64)
def _is_answer(command: str, status: int) -> bool:
    """An assignment, a subshell or a function ends as a command in it did, which is judged by itself."""
    if (status == 1 and _IS_TEST.match(command)) or _LISTS_IF_ANY.match(command):
        return True
    inside = statuses.words_in(command)
    is_whole = re.match(r"\(|\w+=\"?(\$\(|`)", command)
    return any(statuses.is_answer(words, status) for words in (inside if is_whole else inside[:1]))


def _is_handled(ended: Ended, stage: int) -> bool:
    if "PIPESTATUS" in ended.then:
        return True
    if stage == len(ended.statuses) - 1:
        is_missing = ended.statuses[stage] in statuses.CANNOT_RUN and not ended.guarded
        return "$?" in ended.then or not (ended.unhandled or is_missing)
    # After `curl … | grep x`, the `|| true` is there for grep, and cannot tell no match from no server.
    last = statuses.words_in(ended.commands[-1])[:1]
    return ended.guarded and not (ended.statuses[-1] == 1 and any(map(statuses.is_searcher, last)))
