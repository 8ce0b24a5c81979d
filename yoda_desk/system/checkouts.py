"""Which checkout a folder lies in, found without starting git. It blocks."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from yoda_desk.system.paths import user_home


def checkout_around(folder: Path) -> Path | None:
    """The top of the checkout, spelled as the folder is: links are not followed."""
    return next((top for top in (folder, *folder.parents) if os.path.lexists(top / ".git")), None)


def checkout_of(workdir: str) -> str:
    """The same through links, so that one checkout has one name. Empty for a folder in none."""
    return str(checkout_around(Path(os.path.realpath(workdir))) or "")


def git_folders(top: Path) -> list[Path]:
    """Its `.git`, and for a linked worktree also its own git data and the repository's, which is last."""
    found = [top / ".git"]
    with suppress(OSError):
        found.append(top / os.fsdecode(found[-1].read_bytes()).removeprefix("gitdir:").strip())
        found.append(found[-1] / os.fsdecode((found[-1] / "commondir").read_bytes()).strip())
    return found


def users_git_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("XDG_CONFIG_HOME") or user_home(env) / ".config", "git")


def global_configs(env: Mapping[str, str]) -> list[Path]:
    if named := env.get("GIT_CONFIG_GLOBAL"):
        return [Path(named)]
    return [users_git_folder(env) / "config", user_home(env) / ".gitconfig"]
