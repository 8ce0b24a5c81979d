"""Takes a call of an agent apart into what it tried to run, and says how each try ended."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from yoda_desk.domain.permissions import programs, rule_syntax, rules
from yoda_desk.domain.permissions.calls import Call, Place
from yoda_desk.domain.permissions.words import Argv
from yoda_desk.domain.runs import roles, statuses
from yoda_desk.domain.runs.pipelines import Pipeline, Stage, pipelines, plain_words
from yoda_desk.domain.runs.roles import Role
from yoda_desk.domain.runs.statuses import Ended

#: The best comes first. An unfinished try was killed, or was still running when the agent reported.
Result = Literal["worked", "failed", "not_found", "unfinished"]

_MAX_STAGES = 500
_NO_RULES = frozenset[str]()
_HAS_CONDITION = re.compile(r"\[ |\b(if|case) ")
_NOT_FOUND = re.compile(
    r"not found$|command not found|No module named|Missing script|No rule to make target", re.MULTILINE
)
#: Only for where nothing tells a command's exit code.
_LOOKS_FAILED = re.compile(
    r"^(Traceback \(most|npm (ERR!|error)|curl: \(\d|FAIL|(?i:error|fatal)\b|make.*\*\*\*|Killed|Terminated)"
    r"|\b[1-9]\d* (failed|errors?)\b|No such file or directory|Permission denied",
    re.MULTILINE,
)
#: These exit with 1 when they have something to tell, and also when they break. The output says which.
_TELLS = {
    r"(p?npm|yarn) outdated": r'Package\b.*Current|"wanted":|^\S+( +\d+\.\S+){3}',
    r"p?npm audit": r'\b[1-9]\d* (\w+ severity )?vulnerabilit|"vulnerabilities": ?\{',
    r"systemctl( --\S+)* is-(failed|enabled)": r"^(active|inactive|disabled)$",
    r"(git )?diff": r"^(@@ |\d+(,\d+)?[acd]\d|Files .* differ$)",
}
#: A task may overlook small advisories, but this answer never bears out "all clear".
SERIOUS = re.compile(r'\b[1-9]\d* (critical|high)|"(critical|high)": ?[1-9]')
TESTS_FAILED = re.compile(r"\b[1-9]\d* (failed|failing)\b|^(--- )?FAIL", re.MULTILINE)
#: How the output starts when a server is in trouble. Without `-f`, curl exits with 0 all the same.
_ERROR_PAGE = re.compile(
    r"(?i)\A\W*(HTTP/\S+ 5\d\d|(\d+ )?(internal server error|bad gateway|service (\w+ )?unavailable))"
    r"|<(title|h1)>[^<]*(internal server error|bad gateway|service (\w+ )?unavailable|gateway time-?out)\s*</"
)
#: After an exact rule's words, these leave it the same check: an option, its number, or the whole project.
_CHANGES_NOTHING = re.compile(r"-.*|\d+|\.|\./\.\.\.|(\./)?tests?/?")


class Attempt(Struct, frozen=True):
    name: str
    role: Role
    result: Result
    #: Those of the task's rules that name it.
    rules: frozenset[str] = frozenset()
    #: The exit code, where it is known.
    code: int | None = None
    #: The end of what the whole call printed, if this did not work.
    output: str = ""
    #: See `roles.action`.
    action: str = ""
    shown: roles.Shown = ""
    #: Tells a second try at a check from another use of its program.
    arguments: int = 0


class Outcome(Struct, frozen=True):
    """How a call ended."""

    #: None if it never did.
    ok: bool | None
    output: str = ""
    #: What the shells that ran it wrote down. See `statuses`.
    traces: Sequence[str] = ()


def attempts_of(call: Call, outcome: Outcome, named: Sequence[str], place: Place) -> list[Attempt]:
    """`named` are the rules to look for."""
    tail = outcome.output[-2000:]
    whole = _touched(named, call, place)
    if call.tool != "Bash":
        result: Result = "unfinished" if outcome.ok is None else "worked" if outcome.ok else "failed"
        name, role = roles.of_tool(call)
        shown = roles.shown_by((name, call.subject))
        return [Attempt(name, role, result, whole, None, "" if outcome.ok else tail, name, shown)]
    script, found, unclaimed = call.subject, list[Attempt](), whole
    for one in _commands(script, outcome):
        name, role = roles.of_command(one.words, place.scratch)
        line = roles.plain(one.words)
        if one.result == "failed" and one.code in (1, None) and _has_told(line, outcome.output):
            one.result = "worked"
        if one.result == "worked" and name == "curl" and _got_error_page(script, outcome.output):
            one.result, one.code = "failed", None
        # A filter sees only what the stage before it gives, and a server is left running on purpose.
        if (one.is_filter and role == "reader") or (one.background and not roles.kind_of_check(name)):
            role = "idle"
        was_starved = one.is_filter and found and found[-1].result != "worked"
        if was_starved and role == "snippet" and one.result == "worked":
            role = "idle"
        matched = _NO_RULES
        if named:
            typed = " ".join(one.stage.typed)
            matched = whole if typed == script else _touched(named, Call("Bash", {"command": typed}), place)
            matched |= {rule for rule in named if _is_respelling(rule, line, place)}
            unclaimed -= matched
            matched = _tried(matched, named, one.words, name, role)
        if one.result:
            output, action = tail * (one.result != "worked"), roles.action(name, line)
            shown, arguments = roles.shown_by(line), hash(line) if role == "program" else 0
            found.append(Attempt(name, role, one.result, matched, one.code, output, action, shown, arguments))
    if unclaimed and (unclaimed := frozenset(rule for rule in unclaimed if not rule.startswith("Bash(*"))):
        # Such a rule names the line as a whole, so all of the line must have worked.
        worst = next((one for one in found if one.result != "worked"), None)
        result = worst.result if worst else "worked" if outcome.ok else "failed"
        code = worst.code if worst else None
        found.append(Attempt(call.tool, "idle", result, unclaimed, code, tail * (result != "worked")))
    return found


def _touched(named: Sequence[str], call: Call, place: Place) -> frozenset[str]:
    """Each look reads the call anew, so the rules are halved, and a half with no match is done with."""
    if not (named and rules.touches(named, call, place)):
        return _NO_RULES
    if len(named) == 1:
        return frozenset(named)
    half = len(named) // 2
    return _touched(named[:half], call, place) | _touched(named[half:], call, place)


def _tried(
    matched: frozenset[str], named: Sequence[str], words: Argv, name: str, role: Role
) -> frozenset[str]:
    """The rules that the command is a try at, given those that match its text."""
    # A rule that starts with a wildcard is for programs: `Bash(*test*)` takes jest, and no `ls tests`.
    matched = frozenset(rule for rule in matched if role == "program" or not rule.startswith("Bash(*"))
    matched -= {f"Bash(*{kind}*)" for kind in ("test", "audit") if roles.only_mentions(kind, words)}
    matched |= {f"Bash(*{roles.kind_of_check(name)}*)"}.intersection(named if role == "program" else ())
    if roles.asks_about(roles.plain(words)):
        # `pytest --version` is no try at `Bash(pytest *)`.
        return frozenset(rule for rule in matched if words[-1] in rule)
    return matched


def _has_told(line: tuple[str, ...], output: str) -> bool:
    signs = (sign for program, sign in _TELLS.items() if re.match(rf"({program})( |$)", " ".join(line)))
    output = output[-20_000:]
    is_bad = _LOOKS_FAILED.search(output) or SERIOUS.search(output)
    return not is_bad and any(re.search(sign, output, re.MULTILINE) for sign in signs)


def _got_error_page(script: str, output: str) -> bool:
    """A loop that sleeps or breaks off has waited for the server, whose first answers say nothing."""
    return bool(_ERROR_PAGE.search(output[:2000])) and not re.search(r"(?s)\bdo\s.*\b(sleep|break)\b", script)


def is_trace_of(trace: str, call: Call) -> bool:
    begun = statuses.started(trace)
    stages = (stage for pipeline in _written(call.subject, nested=True) for stage in pipeline.stages)
    return any(stage.is_printed_as(text) for stage in stages for text in begun)


@dataclass
class _Command:
    stage: Stage
    words: tuple[str, ...]
    is_filter: bool
    background: bool
    #: None if the shell never came to it.
    result: Result | None
    code: int | None = None


def _written(script: str, nested: bool = False) -> list[Pipeline]:
    written = pipelines(script)[:_MAX_STAGES]
    stages = (stage for one in written for stage in one.stages if nested and stage.typed)
    inner = (_inline_script(tuple(stage.words)) for stage in stages)
    return written + [one for text in filter(None, inner) for one in _written(text, nested)]


def _inline_script(words: Argv) -> str | None:
    *_, line = programs.layers(words)
    return programs.inline_script(line)


def _commands(script: str, outcome: Outcome) -> Iterator[_Command]:
    """With a shell's inline script in the place of that shell."""
    # A lone command that ended well, with no trace to say otherwise, needs no judging.
    if outcome.ok and not outcome.traces and (words := plain_words(script)):
        found = [_Command(Stage(words), words, False, False, "worked")]
    else:
        found = _judged(script, outcome)
    for command in found:
        if command.result and (inner := _inline_script(command.words)):
            ok = {"worked": True, "unfinished": None}.get(command.result, False)
            yield from _commands(inner, Outcome(ok, outcome.output, outcome.traces))
        else:
            yield command


def _judged(script: str, outcome: Outcome) -> list[_Command]:
    written = _written(script)
    begun = {text for trace in outcome.traces for text in statuses.started(trace)}
    ended = list(
        dict.fromkeys(one for trace in outcome.traces for one in statuses.read_trace(trace, written))
    )
    stages = [(one, at, stage) for one in written for at, stage in enumerate(one.stages) if stage.typed]
    traced = any(stage.is_printed_as(text) for _, _, stage in stages for text in begun)
    # Where the parser and bash read a command differently, it must not pass for one that never ran.
    unmatched = (text for text in begun if not any(stage.is_printed_as(text) for _, _, stage in stages))
    unknown = {text.partition(" ")[0] for text in unmatched}
    waits = any(stage.typed[0] == "wait" for _, _, stage in stages)
    alone = {
        text: code for trace in outcome.traces for text, code in statuses.alone_in_subshell(trace).items()
    }
    # In a pipe, the next line of the shell around a subshell is not about its end.
    is_piped = any(len(one.stages) > 1 and not all(stage.typed for stage in one.stages) for one in written)
    found: list[_Command] = []
    for pipeline, at, stage in stages:
        background = pipeline.background and not waits
        command = _Command(stage, tuple(stage.words), at > 0, background, None)
        is_known = any(map(stage.is_printed_as, begun))
        if traced and not is_known and stage.typed[0] not in unknown:
            if _is_cut_off(command, found) and not _HAS_CONDITION.search(script):
                command.result = "not_found"
        elif background:
            command.result = "unfinished"
        elif (text := next(filter(stage.is_printed_as, alone), None)) and not pipeline.background:
            if is_piped or (code := alone[text]) is None:
                command.result = _by_output(command, outcome, False)
            else:
                command.result, command.code = _by_trace(command, [Ended((text,), (code,))], outcome.output)
        elif is_known and not pipeline.background:
            command.result, command.code = _by_trace(command, ended, outcome.output)
        else:
            is_last = stage is stages[-1][2] and not pipeline.background
            command.result = _by_output(command, outcome, is_last)
        found.append(command)
    ran = [one for one in found if one.result and not one.background]
    all_well = all(one.result == "worked" for one in ran) and not any(
        map(statuses.has_failures, outcome.traces)
    )
    if ran and traced and all_well and not outcome.ok:
        # A shell that is killed writes down the statuses of the command before, once more.
        ran[-1].result, ran[-1].code = "unfinished", None
    return found


def _is_cut_off(command: _Command, before: list[_Command]) -> bool:
    """A check that was never reached since the command before it failed, as in `npm ci && npm test`."""
    name, role = roles.of_command(command.words, "\0")
    last = next(
        (one for one in reversed(before) if one.result and one.words[0] not in ("exit", "echo")), None
    )
    failed = last is not None and last.result != "worked" and not last.background
    return failed and role == "program" and bool(roles.kind_of_check(name))


def _by_trace(command: _Command, ended: list[Ended], output: str) -> tuple[Result, int | None]:
    """In a loop, it counts as having worked if it did once, unless tests failed in the last round."""
    code, worked = None, None
    for pipeline in ended:
        for at, (text, status) in enumerate(zip(pipeline.commands, pipeline.statuses, strict=True)):
            if command.stage.is_printed_as(text):
                code = status
                if statuses.is_answer(command.words, code) or statuses.met_closed_pipe(pipeline, at, output):
                    worked = code
    if worked is not None:
        is_red = worked != code and TESTS_FAILED.search(output[-2000:])
        if not is_red or programs.is_reader(roles.plain(command.words)):
            return "worked", worked
    if code is None or code in (124, 130, 137, 143):
        return "unfinished", code
    return "not_found" if code in statuses.CANNOT_RUN or _NOT_FOUND.search(output) else "failed", code


def _by_output(command: _Command, outcome: Outcome, is_last: bool) -> Result:
    """With no trace, as under zsh, only the exit code of the last command is known."""
    output = outcome.output[-20_000:]
    if outcome.ok is None:
        return "unfinished"
    if outcome.ok and is_last:
        return "worked"
    reads = programs.is_reader(roles.plain(command.words))
    if outcome.ok and reads:
        # What a reader prints is a file's text, which may hold any words.
        complains = re.search(rf"^({re.escape(command.words[0])}|fatal): ", output, re.MULTILINE)
        return "failed" if complains else "worked"
    if _NOT_FOUND.search(output):
        return "not_found"
    if outcome.ok:
        return "failed" if _LOOKS_FAILED.search(output) else "worked"
    said_nothing = not re.sub(r"(?i)exit code:? 1\b|\(no output\)", "", output).strip()
    return "worked" if said_nothing and reads and statuses.is_answer(command.words, 1) else "failed"


def _is_respelling(rule: str, line: Argv, place: Place) -> bool:
    """However either is spelled: `Bash(pytest)` names `python3 -m pytest -q`."""
    if not (wanted := _line_in(rule, place)):
        return False
    if wanted[0].replace("_", "-") == line[0].replace("_", "-"):  # the module `pip_audit` is `pip-audit`
        line = (wanted[0], *line[1:])
    if wanted[:2] == ("git", "show") and line[0] == "git" and roles.shown_by(line) == "change":
        line = ("git", "show", *line[2:])
    options_only = line[: len(wanted)] == wanted and all(map(_CHANGES_NOTHING.fullmatch, line[len(wanted) :]))
    return options_only or rule_syntax.text_matches(" ".join(wanted), shlex.join(line))


@lru_cache(maxsize=256)
def _line_in(rule: str, place: Place) -> Argv:
    """The one command that the rule is about, if it names its program."""
    tool, content = rule_syntax.split(rules.fill(rule, place))
    written = pipelines(content) if tool == "Bash" and content else []
    if len(written) != 1 or len(written[0].stages) != 1 or not (words := written[0].stages[0].words):
        return ()
    line = roles.plain(tuple(words))
    return () if line[0] == "*" else line
