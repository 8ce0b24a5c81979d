"""What a command or a tool is called, however it is spelled, and how much it can prove."""

import posixpath
import re
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from yoda_desk.domain.permissions import programs
from yoda_desk.domain.permissions.calls import Call
from yoda_desk.domain.permissions.rule_syntax import FAMILY
from yoda_desk.domain.permissions.words import Argv

#: An idle command looks at nothing, or only prepares. A snippet is code written for the occasion.
Role = Literal["idle", "reader", "snippet", "program"]
#: What a reader shows of the code.
Shown = Literal["", "history", "source", "change"]

_IDLE = {
    *("pwd", "ls", "tree", "cd", "pushd", "popd", "echo", "printf", "true", "false", ":", "date", "sleep"),
    *("whoami", "id", "hostname", "uname", "env", "printenv", "which", "type", "command", "exit", "return"),
    *("export", "set", "unset", "local", "declare", "read", "source", ".", "wait", "kill", "trap", "tee"),
    *("mkdir", "mktemp", "touch", "rm", "cp", "mv", "ln", "chmod", "seq", "basename", "dirname", "realpath"),
    *("break", "continue", "shift", "nproc", "venv", "virtualenv", "apply_patch"),
}
_IDLE_OPTIONS = {"--version", "--help", "--collect-only", "--co", "--listTests", "--no-run"}
#: With these, a build tool only says what it would do.
_DRY_RUNS = {
    "make": _IDLE_OPTIONS | {"-n", "--dry-run", "--just-print"},
    "just": _IDLE_OPTIONS | {"-n", "--dry-run"},
}
#: For these, `-h` asks for sizes that people can read.
_SHOW_SIZES = {"df", "du", "free", "quota"}
_IDLE_TOOLS = {"Skill", "TodoWrite", "ToolSearch", "Task", "Agent"}
#: Other ways to write `ls`.
_LISTS_ALL = re.compile(
    r"git ls-files|rg --files|find( \.| -m(ax|in)depth \d+| -type [fd]| -print| (-not|!) -(path|name) \S+)*"
)
#: These get ready for a check, or tidy up after it. Unlike an idle command, one that fails is held against
#: the run.
_PREPARES = re.compile(
    r"git (fetch|checkout|switch|add|commit|stash|restore|reset|clean|mv|rm|config)"
    r"|go (mod|env)|cargo fetch|gh auth|yarn|apt-get|corepack"
)
_INSTALLERS = {"npm", "pnpm", "yarn", "bun", "pip", "pip3", "uv", "poetry", "bundle", "composer", "gem"}
_INSTALLING = {"install", "i", "ci", "sync", "add", "venv", "pip", "config"}
_WITH_SUBCOMMANDS = _INSTALLERS | {
    *("git", "gh", "cargo", "go", "make", "just", "docker", "kubectl", "dotnet", "mvn", "mvnw", "gradle"),
    *("gradlew", "deno", "rake", "mix", "swift", "terraform"),
}
#: Their value is no subcommand.
_VALUED_OPTIONS = {"-C", "-f", "-R", "-n", "--prefix", "--dir", "--cwd", "--filter", "--repo", "-j", "-w"}
_INTERPRETER = re.compile(r"(python|pypy)[\d.]*|py|node|ruby|perl|php|tsx|(ba|z|da)?sh")
_INLINE = re.compile(r"-\w*[ce]|-p|--eval|-")
_SOURCE_FILE = re.compile(
    r"[^*\n]*\.(py|[cm]?[jt]sx?|go|rs|java|kt|rb|php|c|h|cc|cpp|cs|swift|scala|exs?|vue)"
)
_SNIPPET = "(inline)"
_KINDS = {
    "test": r"(py|unit|c|vi|nex)?tests?|jest|mocha|tox|nox|rspec|phpunit|ava|bats|prove|jasmine|behave",
    "audit": r"audit|govulncheck|osv|trivy|grype|safety|snyk",
    "check": r"checks?|verify|validate|healthcheck",
}


@lru_cache(maxsize=16)
def plain(words: Argv) -> Argv:
    """From the program or script on: `CI=1 uv run python ./tools/a.py -q` gives ("a.py", "-q")."""
    *_, line = programs.layers(words)
    if _INTERPRETER.fullmatch(line[0]):
        for at, word in enumerate(line[1:], 1):
            if _INLINE.fullmatch(word) and not (word == "-e" and line[0] in programs.SHELLS):
                break
            if word == "--test":
                break
            if not word.startswith("-"):
                return (posixpath.basename(word), *line[at + 1 :])
    if line[0] == "git" or line[0] in _INSTALLERS:
        line = _without_first_options(line)
    if line[0] in ("make", "cargo"):
        line = _without_manners(line)
    if line[0] in _INSTALLERS and line[1:2] in (("run",), ("run-script",)):
        return _without_first_options((line[0], *line[2:]))
    if line[0] in ("npm", "pnpm", "cargo") and line[1:2] in (("t",), ("tst",)):
        return (line[0], "test", *line[2:])
    return line


def _without_manners(line: Argv) -> Argv:
    """`make -s -j 4 -C . test` is `make test`."""
    manners = r"-j\0?\d+|-j\$\(nproc\)|-C\0\./?|-[sk]|--no-print-directory|\+\w[\w.-]*"
    return tuple(re.sub(rf"\0({manners})(?=\0|$)", "", "\0".join(line)).split("\0"))


def _without_first_options(line: Argv) -> Argv:
    """`git -C . --no-pager log` is `git log`."""
    at = 1
    while at < len(line) - 1 and line[at].startswith("-"):
        at += 2 if line[at] in (*_VALUED_OPTIONS, "-c") else 1
    return (line[0], *line[at:])


def of_command(words: Argv, scratch: str) -> tuple[str, Role]:
    line = plain(words)
    program = line[0]
    if program in _IDLE or asks_about(line):
        return program, "idle"
    if programs.is_reader(line):
        # These only tell where the agent is.
        is_lost = program == "git" and line[1:2] in (("rev-parse",), ("remote",), ("config",))
        is_lost |= line == ("git", "branch", "--show-current")
        return program, "idle" if is_lost or _LISTS_ALL.fullmatch(" ".join(line)) else "reader"
    if program == "node" and "--test" in line:
        return "node --test", "program"
    path = next((word for word in words if posixpath.basename(word) == program), "")
    is_throwaway = path.startswith(("$TMPDIR", "${TMPDIR", "$YODA_SCRATCH", f"{scratch}/"))
    if _INTERPRETER.fullmatch(program) or is_throwaway:
        return f"{program.rstrip('0123456789.') if not is_throwaway else 'script'} {_SNIPPET}", "snippet"
    subcommand = _subcommand(line) if program in _WITH_SUBCOMMANDS else ""
    name = f"{program} {subcommand}".strip()[:80]
    is_script = (program, "run") in pairwise(words)  # `npm run ci` is no `npm ci`
    installs = program in _INSTALLERS and subcommand in _INSTALLING and not is_script
    return name, "idle" if installs else "program"


def asks_about(line: Argv) -> bool:
    """Whether it only asks for a program's version, its help or what it would do."""
    match line:
        case (_, "-V" | "version") | ("node" | "npm", "-v"):
            return True
        case (program, "-h") if program not in _SHOW_SIZES:
            return True
        case (program, "help", *_) if program in _WITH_SUBCOMMANDS:
            return True
    return not _DRY_RUNS.get(line[0], _IDLE_OPTIONS).isdisjoint(line)


def action(name: str, line: Argv) -> str:
    """The name with all of its subcommands: `gh pr view` does another job than `gh pr checks`."""
    if not (depth := programs.SUBCOMMANDS.get(line[0])) or (depth == 1 and " " in name):
        return name
    words = (word for before, word in pairwise(line) if before not in _VALUED_OPTIONS and word[:1].isalpha())
    return " ".join((line[0], *list(words)[:depth]))


def shown_by(line: Argv) -> Shown:
    if line[0] == "git" and {"--stat", "--name-only", "--name-status", "--quiet", "-s"}.isdisjoint(line):
        has_range = any(re.search(r"\.\.|[~^$]|^[0-9a-f]{7,}$", word) for word in line[2:])
        if line[1:2] == ("show",) or (line[1:2] == ("diff",) and has_range):
            return "change"
    if line[:2] == ("git", "log"):
        return "history" if {"-p", "--patch"}.isdisjoint(line) else "change"
    return "source" if any(map(_SOURCE_FILE.fullmatch, line[1:])) else ""


def prepares(name: str) -> bool:
    return bool(_PREPARES.fullmatch(name))


def _subcommand(line: Argv) -> str:
    passed = "" if line[0] == "gh" else "run"  # what follows it is the job, but `gh run` is about workflows
    for before, word in pairwise(line):
        if before not in _VALUED_OPTIONS and re.fullmatch(r"\w[\w:.-]*", word) and word != passed:
            return word
    return ""


def of_tool(call: Call) -> tuple[str, Role]:
    family = FAMILY.get(call.tool)
    lists_all = call.tool == "Glob" and not str(call.input.get("pattern", "")).strip("*/.")
    if call.tool in _IDLE_TOOLS or family == "Edit" or lists_all:
        return call.tool, "idle"
    return call.tool, "reader" if family else "program"


def is_snippet(name: str) -> bool:
    return name.endswith(_SNIPPET)


@lru_cache(maxsize=64)
def kind_of_check(name: str) -> str:
    """What a program is for, where its name says so. One of a kind can stand in for another."""
    runs_tests = name in ("make check", "mvn verify", "mvnw verify")
    words = ["test"] if runs_tests else re.split(r"[\W_]+", name.lower())
    return next(
        (kind for kind, names in _KINDS.items() if any(re.fullmatch(names, one) for one in words)), ""
    )


def only_mentions(word: str, words: Argv) -> bool:
    """It is only in what the program works on: `ruff check tests/` and `npm view a@latest` run no test."""
    program, *arguments = plain(words)
    if program == "git":
        return True
    starts = [one for one in words if posixpath.basename(one) == program]
    told = [one for one in arguments if one.endswith(".sh") or not re.search(r"[/@]|latest|^tests$", one)]
    return word not in " ".join((program, *starts, *told)).lower()
