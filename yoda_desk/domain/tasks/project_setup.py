"""The `setup` and `keep_files` with which a project runs in a fresh worktree, told from its lock files."""

import posixpath
import re
import shlex
import sys
from collections.abc import Callable, Collection
from typing import NamedTuple

from msgspec import Struct


class ProjectSetup(Struct, frozen=True):
    #: The files that it was told from.
    found: tuple[str, ...]
    setup: str
    keep_files: tuple[str, ...]


class _Tool(NamedTuple):
    file: str
    command: str
    kept: str = ""


_PYTHON, _PROGRAMS = ("python", "Scripts") if sys.platform == "win32" else ("python3", "bin")
_VENV = f"{_PYTHON} -m venv .venv && .venv/{_PROGRAMS}/pip install -q "
#: For each language, the first whose file is there. None of them changes a lock file.
_LANGUAGES = (
    (
        _Tool("uv.lock", "uv sync --frozen", ".venv"),
        _Tool("poetry.lock", "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction", ".venv"),
        _Tool("pdm.lock", "pdm sync", ".venv"),
        _Tool("Pipfile.lock", "PIPENV_VENV_IN_PROJECT=1 pipenv sync --dev", ".venv"),
        _Tool("requirements-dev.txt", _VENV + "-r requirements-dev.txt", ".venv"),
        _Tool("requirements.txt", _VENV + "-r requirements.txt", ".venv"),
    ),
    (
        _Tool("pnpm-lock.yaml", "pnpm install --frozen-lockfile", "node_modules"),
        _Tool("yarn.lock", "yarn install --frozen-lockfile", "node_modules"),
        _Tool("bun.lock", "bun install --frozen-lockfile", "node_modules"),
        _Tool("bun.lockb", "bun install --frozen-lockfile", "node_modules"),
        # `npm ci` starts by deleting node_modules, so keeping that would gain nothing.
        _Tool("package-lock.json", "npm ci"),
        _Tool("npm-shrinkwrap.json", "npm ci"),
    ),
    (_Tool("Cargo.lock", "cargo fetch --locked", "target"),),
    (_Tool("go.mod", "go mod download"),),
    (_Tool("Gemfile.lock", "BUNDLE_FROZEN=true bundle install"),),
    (_Tool("composer.lock", "composer install --no-interaction", "vendor"),),
    (_Tool("mix.lock", "mix deps.get", "deps"),),
)
#: Many libraries have no lock file. These count only at the top, and only where their language has none.
_UNLOCKED = {
    0: _Tool("pyproject.toml", _VENV + "-e '.[test,tests,dev]'", ".venv"),
    1: _Tool("package.json", "npm install --no-package-lock", "node_modules"),
    2: _Tool("Cargo.toml", "cargo fetch", "target"),
}
TELLING_FILES = tuple(tool.file for tools in (*_LANGUAGES, _UNLOCKED.values()) for tool in tools)
_NOT_THE_PROJECT = re.compile(r"(docs?|examples?|samples?|tests?|fixtures|vendor|third_party|\..*)")
_MOST_FOLDERS = 4
_FOR_CHECKS = re.compile(r"dev(elop(ment)?)?|test(s|ing)?|unit|integration|coverage|lint(ing)?|typ(es|ing)")


def propose(files: Collection[str], read: Callable[[str], str] = lambda _: "") -> ProjectSetup | None:
    """`files` are tracked paths in the task's folder, or one level below it. `read` gives a file's text."""
    below = sorted({posixpath.dirname(file) for file in files} - {""})
    below = [folder for folder in below if not _NOT_THE_PROJECT.fullmatch(folder)]
    chosen: list[tuple[str, _Tool]] = []
    for number, tools in enumerate(_LANGUAGES):
        found = {
            folder: tool
            for folder in ("", *below)
            for tool in reversed(tools)
            if posixpath.join(folder, tool.file) in files
        }
        if "" in found:
            chosen.append(("", found[""]))
        elif found:
            chosen += list(found.items())[:_MOST_FOLDERS]
        elif number in _UNLOCKED and _UNLOCKED[number].file in files:
            chosen.append(("", _UNLOCKED[number]))
    if not chosen:
        return None
    commands = []
    for at, tool in chosen:
        more = _uv_options(read(posixpath.join(at, "pyproject.toml"))) if tool.file == "uv.lock" else ()
        command = " ".join((tool.command, *more))
        commands.append(f"(cd {shlex.quote(f'./{at}')} && {command})" if at else command)
    return ProjectSetup(
        tuple(posixpath.join(at, tool.file) for at, tool in chosen),
        " &&\n".join(commands),
        tuple(dict.fromkeys(tool.kept for _, tool in chosen if tool.kept)),
    )


def _uv_options(pyproject: str) -> list[str]:
    """By itself uv installs no extra, and only the group "dev". The sandbox could not fetch the rest."""
    import tomllib

    try:
        found = tomllib.loads(pyproject)
        if found.get("tool", {}).get("uv", {}).get("conflicts"):
            return []
        extras = found.get("project", {}).get("optional-dependencies", ())
        named = {"--group": found.get("dependency-groups", ()), "--extra": extras}
        return [
            f"{kind} {name}" for kind, names in named.items() for name in filter(_FOR_CHECKS.fullmatch, names)
        ]
    except (tomllib.TOMLDecodeError, AttributeError, TypeError):
        return []  # uv will say what is wrong with it


def with_setup(proposal: ProjectSetup, keep_files: Collection[str]) -> dict[str, object]:
    """The task's values once it takes the proposal."""
    return {"setup": proposal.setup, "keep_files": list(dict.fromkeys([*keep_files, *proposal.keep_files]))}
