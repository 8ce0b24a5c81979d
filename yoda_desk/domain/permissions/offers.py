"""The rules to offer for a call: wide enough for tomorrow's spelling, and no wider."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from yoda_desk.domain.errors import InputError
from yoda_desk.domain.permissions import programs, readers
from yoda_desk.domain.permissions import rule_syntax as syntax
from yoda_desk.domain.permissions.calls import Call, Place
from yoda_desk.domain.permissions.disk import Real, TooMuch
from yoda_desk.domain.permissions.effects import Effects, Location, Step, effects_of
from yoda_desk.domain.permissions.matcher import Matcher, command_of, host_of, path_of
from yoda_desk.domain.permissions.spellings import RUNNERS, unwrapped, usual
from yoda_desk.domain.permissions.words import Argv

#: They run the script that they are given, so a wildcard may only follow its name.
_INTERPRETER = re.compile(
    r"(ba|z|da)?sh|(python|pypy)[\d.]*|py|node|perl|ruby|php|lua|tsx|ts-node|Rscript|pwsh"
)
#: With any arguments, these would write, send or run anything.
_NO_WILDCARD = {
    *("rm", "rmdir", "mv", "cp", "ln", "tee", "dd", "touch", "mkdir", "chmod", "chown", "install"),
    *("truncate", "shred", "unlink"),
    *("tar", "zip", "unzip", "gzip", "gunzip", "patch", "rsync", "scp", "ssh", "curl", "wget", "nc", "kill"),
    *("pkill", "eval", "source", ".", "export", "sudo", "xargs", "env", "exec", "command", "watch", "yq"),
    *("sqlite3", "psql", "mysql", "redis-cli", "openssl", "gcc", "cc", "clang", "npx", "uvx", "bunx", "date"),
    *("timeout", "time", "nice", "nohup", "printenv", "set", "read", "trap", "alias", "open", "osascript"),
}
#: Subcommands that say too little about what follows. Those of git that are not named here need exact rules.
_OPEN_ENDED = {
    "api",
    "auth",
    "config",
    "install",
    "i",
    "add",
    "tool",
    "rm",
    "exec",
    "run",
    "x",
    "dlx",
    "eval",
}
#: Subcommands that have subcommands of their own.
_GROUPS = ("run", "compose", "pip", "npm")
#: With its value, such an option may come before the subcommand, and says where that acts.
_WHERE = ("-R", "--repo", "-n", "--namespace", "--context", "--prefix", "--filter", "--workspace")
#: They have one job, whichever option comes first.
_AUDITORS = "pip[-_]audit|govulncheck|osv-scanner"
_GIT_WILDCARDS = ("add", "commit", "fetch")
_WORD = re.compile(r"[A-Za-z][\w:-]*")


def default_rules(held: list[str], call: Call, place: Place, real: Real) -> list[str]:
    if call.tool == "Bash":
        with suppress(TooMuch):
            found = list(dict.fromkeys(_for_parts(Matcher(held, place, real), command_of(call))))
            if found and all(map(_is_rule, found)) and Matcher([*held, *found], place, real).allows(call):
                return found
    return alternatives(call, place, real)[:1]


def alternatives(call: Call, place: Place, real: Real) -> list[str]:
    """Rules that each allow the call, the narrowest first."""
    found = dict.fromkeys(_candidates(call, place, real))
    return [rule for rule in found if _is_rule(rule) and Matcher([rule], place, real).allows(call)]


def _is_rule(rule: str) -> bool:
    try:
        return syntax.check_rule(rule) == rule and rule != "Bash(*)"
    except InputError:
        return False


def _for_parts(matcher: Matcher, command: str) -> Iterator[str]:
    effects = effects_of(command, matcher.place, matcher.disk) or Effects()
    for step in effects.steps:
        if not matcher.covers(step, effects):
            yield from _for_step(matcher, step)
    yield from _for_files(matcher, "Read", effects.reads)
    yield from _for_files(matcher, "Edit", effects.writes)


def _for_step(matcher: Matcher, step: Step) -> Iterator[str]:
    paths = [(folder, readers.reads(argv)) for folder, argv in step.ways]
    if not step.uses_environment and all(some is not None for _, some in paths):
        yield from _for_files(
            matcher, "Read", [(folder, one) for folder, some in paths for one in some or ()]
        )
        return
    yield from filter(None, [rule_for_program(step.words, matcher.place, wide=not step.uses_environment)])


def rule_for_program(typed: Argv, place: Place, wide: bool = True) -> str | None:
    """None for an interpreter whose script comes from elsewhere in the line."""
    words = unwrapped(typed)
    *_, line = programs.layers(words)
    if _INTERPRETER.fullmatch(line[0]) and all(one.startswith("-") for one in line[1:]):
        return None
    start = _start_of(words) or _start_of(tuple(usual(" ".join(words)).split()))
    rule = _command_rule(" ".join((*start, "*") if start and wide else words), place)
    return rule if _is_rule(rule) else None


def _start_of(words: Argv) -> Argv | None:
    """The program and its subcommand, if a wildcard may follow them."""
    *launchers, line = programs.layers(words)
    program, arguments = line[0], line[1:]
    if program in _NO_WILDCARD or readers.is_reading_program(program) or re.search(r"[=$`]", program):
        return None
    if any(launcher[0] in ("xargs", "sudo") for launcher in launchers):
        return None
    while program in programs.SUBCOMMANDS and len(arguments) > 2 and arguments[0] in _WHERE:
        arguments = arguments[2:]
    named = next((at for at, one in enumerate(arguments) if not _WORD.fullmatch(one)), len(arguments))
    if _INTERPRETER.fullmatch(program):
        count = 1 if arguments and re.fullmatch(r"[\w./][\w./-]*|--test", arguments[0]) else None
    elif program == "git":
        count = 1 if named and arguments[0] in _GIT_WILDCARDS else None
    elif program in programs.SUBCOMMANDS:
        count = programs.SUBCOMMANDS[program] + (program != "gh" and named > 0 and arguments[0] in _GROUPS)
        if named < count or arguments[0] in _OPEN_ENDED - {"run"} or arguments[count - 1] in _OPEN_ENDED:
            count = None
    elif re.fullmatch(f"{RUNNERS}|{_AUDITORS}", program) or ("/" in words[-len(line)] and not named):
        count = 0
    else:
        # What comes first mostly says what it does, as in `black --check`.
        count = 1 if arguments and re.fullmatch(r"[\w./:-]+", arguments[0]) else None
    return None if count is None else words[: len(words) - len(arguments) + count]


def _command_rule(pattern: str, place: Place) -> str:
    placeholders = {place.root: "{workspace}", place.scratch: "{scratch}"}
    return syntax.join("Bash", syntax.replace_folders(pattern, placeholders))


def _for_files(matcher: Matcher, family: str, locations: list[Location]) -> Iterator[str]:
    for location in locations:
        path, _ = matcher.known_part(location)
        if path and not (matcher.readable if family == "Read" else matcher.writable)(location):
            yield syntax.join(family, next(_path_patterns(path, matcher.place)))


def _candidates(call: Call, place: Place, real: Real) -> Iterator[str]:
    if call.tool == "Bash":
        yield _command_rule(command_of(call), place)
    elif family := syntax.FAMILY.get(call.tool):
        if path := path_of(call, place, real):
            yield from (syntax.join(family, pattern) for pattern in _path_patterns(path, place))
    elif call.tool == "WebFetch":
        yield f"WebFetch(domain:{host_of(call)})"
    elif call.tool == "Skill":
        yield syntax.join("Skill", call.subject)
    else:
        yield call.tool
        if call.tool.startswith("mcp__"):
            yield "__".join(call.tool.split("__")[:2])


def _path_patterns(path: str, place: Place) -> Iterator[str]:
    tops = {place.scratch: "{scratch}", place.cwd: ".", place.home: "~", "/": "/"}
    tops.setdefault(place.root, "{workspace}")
    top = max((folder for folder in tops if syntax.is_within(path, folder)), key=len)
    inner = syntax.escape_glob(path[len(syntax.posix(top)) :].strip("/"))
    yield f"{tops[top]}/{inner or '**'}"
    if parent := posixpath.dirname(inner):
        yield f"{tops[top]}/{parent}/**"
    if top not in (place.home, "/"):
        yield f"{tops[top]}/**"
