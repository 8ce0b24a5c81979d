"""Which programs a command line runs, seen through launchers, paths and variables in front."""

import re
from collections.abc import Iterator
from itertools import dropwhile

from yoda_desk.domain.permissions import readers, shell
from yoda_desk.domain.permissions.git_readers import git_call, is_for_reading
from yoda_desk.domain.permissions.words import Argv

SHELLS = {"sh", "bash", "zsh", "dash"}
#: Programs whose first words say what they do, and how many words that takes.
SUBCOMMANDS = {
    **dict.fromkeys(
        ["git", "npm", "pnpm", "yarn", "bun", "deno", "cargo", "go", "make", "just", "dotnet"], 1
    ),
    **dict.fromkeys(["uv", "pip", "pip3", "poetry", "docker", "podman", "kubectl", "helm", "terraform"], 1),
    **dict.fromkeys(
        ["mvn", "gradle", "gradlew", "bundle", "composer", "brew", "apt", "systemctl", "ruff"], 1
    ),
    **dict.fromkeys(["gh", "glab", "aws", "az", "gcloud"], 2),
}
_UV_VALUED = "--with --with-requirements --python -p --group --extra --project --directory --package --from"
#: What starts another program, and its options that take a value.
_LAUNCHERS: dict[Argv, str] = {
    **{(name,): "" for name in ("command", "exec", "time", "nohup", "stdbuf", "setsid", "bunx", "xvfb-run")},
    **{(name, "run"): "" for name in ("poetry", "pipenv", "pdm", "hatch", "pipx", "rye")},
    **{(name, "exec"): "" for name in ("npm", "pnpm", "yarn", "bundle")},
    ("pnpm", "dlx"): "",
    ("env",): "-u -C --unset --chdir",
    ("sudo",): "-u -g",
    ("nice",): "-n",
    ("timeout",): "-s -k --signal --kill-after",
    ("xargs",): "-I -n -P -L -d -s -a -E",
    ("npx",): "-p --package",
    ("uv", "run"): _UV_VALUED,
    ("uvx",): _UV_VALUED,
}
_PYTHON = re.compile(r"(python|pypy)[\d.]*|py")
_ASSIGNMENT = re.compile(r"\w+=")
#: They steer the shell, and look at nothing.
_SHELL_WORDS = {"export", "read", "set", "unset", "local", "[", "which", "type", "tee"}


def program_lines(command: str) -> list[Argv]:
    """Each simple command, from its real program on: `CI=1 uv run pytest -q` gives ("pytest", "-q")."""
    found = []
    for part in shell.parse(command).parts:
        *_, line = layers(tuple(word.value for word in part))
        script = inline_script(line)
        found += [line] if script is None else program_lines(script)
    return found


def programs(command: str) -> list[str]:
    """The names of the programs that the command runs, each once and in order."""
    return list(dict.fromkeys(line[0] for line in program_lines(command)))


def is_reader(line: Argv) -> bool:
    """Whether one of `program_lines` only looks at files or prints. This describes, and allows nothing."""
    if line[0] == "git":
        return is_for_reading(git_call(line))
    if line[0] == "find":
        return readers.reads(line) is not None
    if line[0] == "sed":
        return not any(re.match(r"-[nE]*i|--in-place", argument) for argument in line[1:])
    return line[0] in _SHELL_WORDS or readers.is_reading_program(line[0]) or readers.reads(line) is not None


def layers(argv: Argv) -> Iterator[Argv]:
    """The command, and then what each launcher in it starts. Programs are named without their folder."""
    while argv:
        if "=" in argv[0]:
            argv = tuple(dropwhile(_ASSIGNMENT.match, argv)) or argv
        argv = (argv[0].rpartition("/")[2].removesuffix(".exe") or argv[0], *argv[1:])
        yield argv
        argv = _started(argv)


def inline_script(line: Argv) -> str | None:
    """The script of `bash -c SCRIPT`."""
    return line[2] if line[0] in SHELLS and len(line) > 2 and re.fullmatch(r"-\w*c", line[1]) else None


def _started(argv: Argv) -> Argv:
    if _PYTHON.fullmatch(argv[0]):
        module = re.match(r"((?:-[BuIEsSOqb]+ |-[WX] ?\S+ )*)-m ", " ".join(argv[1:8]))
        return argv[2 + module[1].count(" ") :] if module else ()
    launcher = argv[:2] if argv[:2] in _LAUNCHERS else argv[:1]
    if launcher not in _LAUNCHERS or argv[:2] in (("command", "-v"), ("command", "-V")):
        return ()
    at = len(launcher)
    while at < len(argv) and re.fullmatch(r"-.*|[\d.]+[smhd]?", argv[at]):
        at += 2 if argv[at] in _LAUNCHERS[launcher].split() else 1
    return argv[at:]
