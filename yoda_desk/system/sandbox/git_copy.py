"""A copy of the git data for commands to write to, so that `git commit` and `git stash` work in a sandbox.

It is mounted in the original's place, borrows its objects, and ends with the run. A command can put anything
into it, so nothing outside a sandbox ever opens it once it is made.
"""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from yoda_desk.domain.permissions.credentials import credentials_in_file
from yoda_desk.system.git.command import STAND_IN

#: In the scratch folder. It gets the versions of files that the worktree has no room for.
OTHER_VERSIONS = "other-versions"
#: These may be large, and git does without them or finds them through the borrowed objects.
_LEFT_OUT = ("objects", "lfs", "modules", "worktrees", "hooks", "*.lock")
_COPIED_FOLDERS = ("refs", "logs", "reftable", "info")
#: The keys are out of reach, and the commits are thrown away.
_UNSIGNED = b"[commit]\ngpgSign = false\n[tag]\ngpgSign = false\n"


def guard_mounts(env: Mapping[str, str], copy: Path) -> list[str]:
    """The files of git's stand-in, writable, and without the user's hooks and credentials. It blocks."""
    if STAND_IN not in env:
        return []
    guard = Path(env[STAND_IN]).parent.resolve()
    shutil.copytree(guard, copy, symlinks=True, ignore=shutil.ignore_patterns("hooks", "*.lock"))
    for settings in filter(Path.exists, (copy / "global", copy / "rules", copy / "common" / "config")):
        without_credentials(settings, settings)
    with (copy / "common" / "config").open("ab") as config:
        config.write(_UNSIGNED)
    return ["--bind", str(copy), str(guard)]


def without_credentials(settings: Path, copy: Path) -> Path | None:
    """Copies a git config that holds any, as a remote's address may, with them hidden. It blocks."""
    text = settings.read_text("utf-8", "surrogateescape")
    if not (found := credentials_in_file(".gitconfig", text)):
        return None
    for credential in sorted(found, key=len, reverse=True):
        text = text.replace(credential, "hidden")
    copy.write_text(text, "utf-8", "surrogateescape")
    return copy


@dataclass(frozen=True)
class GitCopy:
    #: The original's folder for this worktree alone.
    data: Path
    folder: Path
    #: Where a command sees the original.
    view: Path
    #: What takes the place of the original's config, if anything.
    settings: Path | None
    moves: tuple[int, ...]

    @classmethod
    def make(cls, data: Path, folder: Path, view: Path, settings: Path | None) -> "GitCopy":
        """It blocks."""
        made, common = cls(data, folder, view, settings, _moves(data)), data.parents[1]
        own = folder / "worktrees" / data.name
        shutil.copytree(data, own, symlinks=True, ignore=shutil.ignore_patterns("modules", "*.lock"))
        (own / "modules").mkdir()
        (folder / "objects" / "info").mkdir(parents=True)
        (folder / "objects" / "info" / "alternates").write_bytes(bytes(view / "objects"))
        for entry in common.iterdir():
            # The user may be at work in the repository, so a file may be gone by now.
            with suppress(FileNotFoundError, shutil.Error):
                if entry.name in _COPIED_FOLDERS:
                    shutil.copytree(entry, folder / entry.name, True, shutil.ignore_patterns("*.lock"))
                elif entry.name in ("HEAD", "config", "packed-refs", "shallow"):
                    shutil.copyfile(entry, folder / entry.name)
                elif not any(map(entry.match, _LEFT_OUT)):
                    (folder / entry.name).symlink_to(view / entry.name)
        if settings:
            shutil.copyfile(settings, folder / "config")
        return made

    @property
    def mounts(self) -> list[str]:
        common = self.data.parents[1]
        found = ["--ro-bind", str(common), str(self.view)]
        if self.settings:
            found += ["--ro-bind", str(self.settings), str(self.view / "config")]
        # Each folder on the way is a mount point, so that none can be swapped for a link.
        for path in (common, self.data.parent, self.data):
            found += ["--bind", str(self.folder / path.relative_to(common)), str(path)]
        return [*found, "--ro-bind-try", *[str(self.data / "modules")] * 2]

    @property
    def is_outdated(self) -> bool:
        """A program outside has fetched, committed or checked out since."""
        return self.moves != _moves(self.data)

    @property
    def has_objects(self) -> bool:
        with suppress(OSError):
            return any(entry.name != "info" for entry in (self.folder / "objects").iterdir())
        return False

    @property
    def rescue(self) -> list[str]:
        """Arguments for bash, which then brings work that only this copy has back into the worktree."""
        script = (files("yoda_desk.resources") / "git" / "rescue.sh").read_text("utf-8")
        return ["-c", script, "rescue", str(self.view / "worktrees" / self.data.name), OTHER_VERSIONS]


def _moves(data: Path) -> tuple[int, ...]:
    paths = (data / name for name in ("HEAD", "logs/HEAD", "FETCH_HEAD"))
    return tuple(path.stat().st_mtime_ns if path.exists() else 0 for path in paths)
