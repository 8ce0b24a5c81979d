"""Keeping a run's `git push` to yoda/* branches. It stops accidents, not attacks.

Pushes are sent through a remote helper. Unlike a pre-push hook, that holds against --no-verify and leaves
the user's hooks alone.
"""

import shlex
from importlib.resources import files
from pathlib import Path

from yoda_desk.system.git.command import (
    GUARD_ENTRY,
    GUARD_VARIABLE,
    Env,
    config_quoted,
    glob_escaped,
    in_thread,
    unguarded,
)
from yoda_desk.system.git.repository import Repository

_HELPER = "remote-yoda.sh"


async def push_guard(repository: Repository, guard_dir: Path, env: Env) -> dict[str, str]:
    """The variables to add to a run's environment."""
    # Git finds a helper among its aliases too, so it works even where a login shell resets PATH.
    rules = _setting("alias", "remote-yoda", f"!sh {shlex.quote((guard_dir / _HELPER).as_posix())}")
    rules += _setting('protocol "yoda"', "allow", "always")
    rules += _setting('url "yoda::"', "pushInsteadOf", "")
    for line in await repository.git.fields(
        "config", "-z", "--get-regexp", r"^remote\..*\.(push)?url$", ok=(0, 1)
    ):
        key, _, url = line.partition("\n")
        # The longest match wins, so the user's own rewrites need these. A pushurl ignores pushInsteadOf.
        rules += _setting(
            f"url {config_quoted(f'yoda::{url}')}",
            "insteadOf" if key.endswith(".pushurl") else "pushInsteadOf",
            url,
        )
    pattern = f"gitdir:{glob_escaped(repository.common_dir.as_posix())}"
    scope = "".join(
        _setting(f"includeIf {config_quoted(pattern + below)}", "path", "rules") for below in ("", "/")
    )
    await in_thread(_write, guard_dir, {"scope": scope, "rules": rules})
    return _including((guard_dir / "scope").as_posix(), env)


def _including(config: str, env: Env) -> dict[str, str]:
    """In both ways that git offers: the numbered one needs git 2.31, and a sandbox may set either itself."""
    outer = unguarded(env)
    number = int(env.get("GIT_CONFIG_COUNT") or 0)
    entry = "'include.path=" + config.replace("'", r"'\''") + "'"
    return {name: value for name, value in outer.items() if value != env.get(name)} | {
        "GIT_CONFIG_PARAMETERS": f"{outer.get('GIT_CONFIG_PARAMETERS', '')} {entry}".lstrip(),
        "GIT_CONFIG_COUNT": str(number + 1),
        f"GIT_CONFIG_KEY_{number}": "include.path",
        f"GIT_CONFIG_VALUE_{number}": config,
        GUARD_ENTRY: entry,
        GUARD_VARIABLE: f"GIT_CONFIG_VALUE_{number}",
    }


def _setting(section: str, key: str, value: str) -> str:
    return f"[{section}]\n\t{key} = {config_quoted(value)}\n"


def _write(folder: Path, texts: dict[str, str]) -> None:
    (folder / _HELPER).write_bytes((files("yoda_desk.resources") / "git" / _HELPER).read_bytes())
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8", errors="surrogateescape", newline="\n")
