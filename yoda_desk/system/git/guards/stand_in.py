"""Keeping a run's git from the user's config, hooks and stash. It stops accidents, not attacks.

A script named git comes first on the run's PATH. In the user's repository it points GIT_COMMON_DIR at a
folder that links to everything but has copies of the config, hooks and `info`. A clone of the run's own would
be tighter, but agents find the user's rules, trust and MCP servers for a project through the worktree's link.

On Windows a link needs a privilege, and most programs find only a git.exe. There `undoing` takes its place.
"""

import os
import re
import shlex
import shutil
import sys
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from yoda_desk.system.checkouts import global_configs
from yoda_desk.system.git import folders
from yoda_desk.system.git.command import STAND_IN, Env, config_quoted, unguarded

_COPIED = {"config", "hooks", "info"}
#: Git may create these during the run, and writes them through a link.
_ALWAYS_LINKED = {"packed-refs", "shallow", "index"}
#: Each match is one section, from its header up to the next.
_INCLUDE = re.compile(r"(?ims)^[ \t]*\[include(?:if\b[^\n]*)?\].*?(?=^[ \t]*\[|\Z)")
_RELATIVE_PATH = re.compile(r'(?im)(?:^|(?<=\]))[ \t]*path[ \t]*=[ \t]*(?!"?[/~%]|[ \t])')


def install(common_dir: Path, folder: Path, env: Env) -> dict[str, str]:
    """The variables to add to a run's environment. It blocks."""
    env = unguarded(env)
    real = shutil.which("git", path=env.get("PATH"))
    if sys.platform == "win32" or not real:
        return {}
    _mirror(common_dir, folder / "common")
    _write(folder / "global", "\n".join(map(_movable, global_configs(env))))
    _write(folder / "stashes", "")
    known = {
        "real": real,
        "common": str(common_dir),
        "guard": str(folder),
        "home": env.get("HOME", ""),
        "global": env.get("GIT_CONFIG_GLOBAL", ""),
    }
    head = "".join(f"{name}={shlex.quote(value)}\n" for name, value in known.items())
    script = folder / "bin" / "git"
    _write(
        script, f"#!/bin/sh\n{head}" + (files("yoda_desk.resources") / "git" / "git.sh").read_text("utf-8")
    )
    script.chmod(0o700)
    return {"PATH": f"{script.parent}{os.pathsep}{env.get('PATH', os.defpath)}", STAND_IN: str(script.parent)}


def _mirror(common_dir: Path, mirror: Path) -> None:
    folders.delete(mirror)
    (mirror / "hooks").mkdir(parents=True)
    for name in ({path.name for path in common_dir.iterdir()} | _ALWAYS_LINKED) - _COPIED:
        if not name.endswith(".lock"):
            (mirror / name).symlink_to(common_dir / name)
    with suppress(FileNotFoundError, shutil.Error):
        shutil.copytree(common_dir / "info", mirror / "info")
    # Large files must outlast the run, and upkeep that outlasted it would lose this folder under its feet.
    first = f"[lfs]\nstorage = {config_quoted(str(common_dir / 'lfs'))}\n"
    last = "\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
    _write(mirror / "config", first + _movable(common_dir / "config") + last)
    for hook in common_dir.glob("hooks/*"):
        if hook.is_symlink() or hook.is_dir():
            (mirror / "hooks" / hook.name).symlink_to(hook)
        elif hook.suffix != ".sample":
            shutil.copy(hook, mirror / "hooks")


def _movable(config: Path) -> str:
    """The file's text, which includes the same files from wherever it is put."""
    with suppress(OSError):
        text, beside = config.read_text("utf-8-sig", "surrogateescape"), config_quoted(f"{config.parent}/")
        return _INCLUDE.sub(lambda section: _RELATIVE_PATH.sub(lambda key: key[0] + beside, section[0]), text)
    return ""


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8", errors="surrogateescape")
