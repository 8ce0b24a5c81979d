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
_STATUS = re.compile(r"^HTTP/[\d.]+ (\d{3})", re.MULTILINE)
#: The line says that any answer will do, or that the answer must hold some text.
_JUDGES_ANSWER = re.compile(r"\bcurl\b(((?!grep).)*\|\| *(true|:)|.*grep.*\|\| *(echo|printf|exit|\{))")


def first_failure(script: str, written: Mapping[str, str], stderr: str) -> tuple[str, int] | None:
    """In the script, or in one that it called. `written` has the files of their traces, by name."""
    trace = written.get("script", "")
    if failure := _hidden_failure(script, trace, stderr):
        return failure
    for name, text, own_trace in _called(written):
        if failure := _hidden_failure(text, own_trace, stderr):
            # One that ended with an error has hidden nothing, and its caller has dealt with that.
            ends = statuses.read_trace(trace, pipelines(script))
            pairs = (pair for one in ends for pair in zip(one.commands, one.statuses, strict=True))
            if not any(status and name in command for command, status in pairs):
                return f"{name}: {failure[0]}", failure[1]
    return None


def _called(written: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    """The name, text and trace of each script that went through `resources/call.bash`."""
    for file in sorted(one for one in written if one.startswith("text.")):
        name, _, text = written[file].partition("\n")
        yield name, text, written.get(file.replace("text", "script"), "")


def error_page(script: str, written: Mapping[str, str]) -> int | None:
    """The status of one that `resources/curl.sh` saw. A 404 is an answer, as grep's 1 is."""
    lines = "\n".join([script, *(text for _, text, _ in _called(written))]).replace("\\\n", "").splitlines()
    if all(_JUDGES_ANSWER.search(line) for line in lines if re.match(r"[^#]*\bcurl ", line)):
        return None
    heads = (text for file, text in written.items() if file.startswith("answer."))
    last = (int(status) for head in heads for status in _STATUS.findall(head)[-1:])
    return next((status for status in last if status >= 400 and status not in (404, 410)), None)


def _hidden_failure(script: str, trace: str, stderr: str) -> tuple[str, int] | None:
    """The first command that failed with nothing to handle it, and its exit code."""
    if not statuses.has_failures(trace):
        return None
    bodies = functions(script)
    for ended in statuses.read_trace(trace, pipelines(script)):
        for stage, (command, status) in enumerate(zip(ended.commands, ended.statuses, strict=True)):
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
