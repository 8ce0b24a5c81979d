"""Finding what was done in a worktree: to its files, and to the repository that it shares."""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from yoda_desk.domain.language import tr
from yoda_desk.system.git import folders
from yoda_desk.system.git.building import temporary_index
from yoda_desk.system.git.command import Git, GitError, in_thread, nul_ended
from yoda_desk.system.git.notes import Notes
from yoda_desk.system.git.repository import branches

_MERE_MOVE = re.compile(r"(checkout|reset|branch):", re.IGNORECASE)
_SWITCH = re.compile(
    r"(?:checkout: moving from |Branch: renamed )(?:refs/heads/)?(\S+) to (?:refs/heads/)?(\S+)"
)


class Status(Struct, frozen=True):
    head: str
    #: Paths that differ from `head`, or are neither tracked nor ignored.
    paths: list[str]
    #: Those of them that are tracked, and whose file git takes for edited since it was staged.
    edited: list[str]


class Traces(Struct, frozen=True):
    """Work that the files of the worktree may not show."""

    #: Commits that the agent made and then switched away from.
    tips: list[str] = []
    own_branches: dict[str, str] = {}
    #: Newest first. The stash is shared with the user: only `own_stashes` are the agent's for certain.
    stashes: list[str] = []
    own_stashes: list[str] = []


async def reveal(git: Git) -> None:
    """Undo the flags that make git overlook edits to a file, now and in later runs."""
    flagged = [line for line in await git.fields("ls-files", "-z", "-v") if line[0] not in "HM"]
    # What a sparse checkout left out was not deleted.
    present = await in_thread(
        lambda: [line[2:] for line in flagged if os.path.lexists(git.folder / line[2:])]
    )
    for option, paths in (
        ("--no-assume-unchanged", [line[2:] for line in flagged]),
        ("--no-skip-worktree", present),
    ):
        if paths:
            await git("update-index", "-z", option, "--stdin", stdin=nul_ended(paths))


async def status(git: Git) -> Status:
    options = ["-uall", "--no-renames", "--no-ahead-behind", "--ignore-submodules=none"]
    lines = await git.fields("status", "--porcelain=v2", "-z", "--branch", *options)
    head = next(line for line in lines if line.startswith("# branch.oid ")).split()[-1]
    fields_before_path = {"?": 1, "1": 8, "u": 10}
    entries = [(line, line.split(" ", fields_before_path[line[0]])[-1]) for line in lines if line[0] != "#"]
    edited = [path for line, path in entries if line.startswith("1 .M N")]
    return Status(head, [path.rstrip("/") for _, path in entries], edited)


async def as_checked_out(git: Git, commit: str, paths: list[str]) -> set[str]:
    """Those files that are just as a checkout of `commit` writes them.

    Git takes one for edited if it was committed without the line ends or the filter that it now should have.
    """
    if not paths:
        return set()
    # On the repository's disk, since the temporary folder may be small.
    fresh = Path(await git("rev-parse", "--absolute-git-dir"), "yoda-fresh")
    try:
        async with temporary_index(git, commit) as staging:
            options = ["-qfz", "--stdin", f"--prefix={fresh.as_posix()}/"]
            await staging("checkout-index", *options, stdin=nul_ended(paths), ok=(0, 1, 128))
        return await in_thread(
            lambda: {path for path in paths if _fingerprint(fresh / path) == _fingerprint(git.folder / path)}
        )
    finally:
        await in_thread(folders.delete, fresh)


async def fingerprints(git: Git, paths: Iterable[str]) -> dict[str, str]:
    """For each path, a text that changes when its content does."""
    found = await in_thread(lambda: {path: _fingerprint(git.folder / path) for path in paths})
    for path, kind in found.items():
        if kind == "repository":
            inner = _inside(git, path)
            state = await status(inner)
            found[path] = repr((state.head, sorted((await fingerprints(inner, state.paths)).items())))
    return found


async def refuse_inner_work(git: Git, paths: Iterable[str]) -> None:
    """A commit can record which commit a submodule is at, but not work that exists only inside it."""
    for path in await in_thread(lambda: [one for one in paths if _is_repository(git.folder / one)]):
        inner = _inside(git, path)
        if (
            not await git("ls-files", "--", f":(literal){path}")
            or (await status(inner)).paths
            or await inner("rev-list", "-1", "HEAD", "--not", "--remotes", "--")
        ):
            raise GitError(tr("{path} is a repository with work of its own.").format(path=path))


async def traces(git: Git, notes: Notes) -> Traces:
    # The log of HEAD is the worktree's own, and was emptied just before the agent started.
    moves = await reflog(git, "HEAD")
    made = {commit for commit, action in moves if not _MERE_MOVE.match(action)}
    switches = [(commit, found) for commit, action in moves if (found := _SWITCH.fullmatch(action))]
    visited = {name for _, switch in switches for name in switch.groups()}
    now = await branches(git) if moves else {}
    # Someone else may have made a branch meanwhile. The agent's are at commits that it made or began at.
    own = {
        name: commit
        for name, commit in now.items()
        if name in visited - {notes.branch, *notes.earlier_branches} and commit in {*made, notes.before}
    }
    left_behind = [commit for name, commit in now.items() if name in visited] + sorted(visited)
    tips = [now.get(notes.branch, notes.before), *(commit for commit in left_behind if commit in made)]

    detached_at = made | {commit for commit, switch in switches if switch[2] not in now}
    # Older versions of git name a stash after only the last part of its branch.
    places = {notes.branch, *own}
    places |= _last_parts(places) - _last_parts(notes.earlier_branches)
    stashes, own_stashes = [], []
    for commit, title in await reflog(git, "refs/stash"):
        place = re.sub(r"^(WIP on|On) ", "", title).partition(":")[0]
        if commit in notes.earlier_stashes:
            continue
        if place in places:
            stashes.append(commit)
            own_stashes.append(commit)
        elif place == "(no branch)" and await git.commit_of(f"{commit}^") in detached_at:
            stashes.append(commit)
    return Traces([tip for tip in dict.fromkeys(tips) if tip != notes.before], own, stashes, own_stashes)


async def stash_list(git: Git) -> list[str]:
    return [commit for commit, _ in await reflog(git, "refs/stash")]


async def reflog(git: Git, ref: str) -> list[tuple[str, str]]:
    """Each entry's commit and message, the newest first."""
    lines = await git.fields("log", "-g", "-z", "--format=%H %gs", "--ignore-missing", ref, "--")
    return [(commit, action) for commit, _, action in (line.partition(" ") for line in lines)]


def _last_parts(names: Iterable[str]) -> set[str]:
    return {name.rpartition("/")[2] for name in names}


def _inside(git: Git, path: str) -> Git:
    folder = git.folder / path
    return Git(folder, git.env, GIT_DIR=str(folder / ".git"), GIT_WORK_TREE=str(folder))


def _is_repository(path: Path) -> bool:
    return not path.is_symlink() and os.path.lexists(path / ".git")


def _fingerprint(path: Path) -> str:
    if path.is_symlink():
        return f"link {path.readlink()}"
    if not path.is_file():
        return "repository" if _is_repository(path) else "no file"
    with path.open("rb") as file:
        return f"{path.stat().st_mode & 0o100} {hashlib.file_digest(file, 'sha256').hexdigest()}"
