"""The end of a run in a worktree. Each step is noted, and can be repeated after a stop at any point."""

import logging
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from yoda_desk.domain.language import tr
from yoda_desk.domain.runs.run import Changes
from yoda_desk.system.git import folders, scan
from yoda_desk.system.git.capture import Capture, listing
from yoda_desk.system.git.command import Env, Git, GitError, in_thread, nul_ended
from yoda_desk.system.git.notes import Notes
from yoda_desk.system.git.repository import lock_of

log = logging.getLogger(__name__)


async def keep(notes: Notes, env: Env, message: str) -> Changes | None:
    if notes.stage not in ("marked", "captured"):
        return notes.changes
    capture = Capture(notes, env, message)
    try:
        await _repair(notes, env)
        if notes.stage == "marked":
            notes.changes = await capture.commit()
            notes.stashes, notes.own_branches = capture.traces.own_stashes, capture.traces.own_branches
            if notes.changes:
                await notes.reach("captured")
        if notes.changes and notes.changes.after:
            git = notes.git(env)
            await _detach(git)
            await git("update-ref", f"refs/heads/{notes.branch}", notes.changes.after)
            if capture.not_on_disk:  # `verify` has to check what the branch holds
                paths = nul_ended(f":(top,literal){path}" for path in capture.not_on_disk)
                options = ("--pathspec-from-file=-", "--pathspec-file-nul")
                await git("restore", f"--source={notes.changes.after}", *options, stdin=paths)
        await notes.reach("kept")
    except GitError as error:
        log.warning("The changes of run %s can't be committed: %s", notes.run_id, error)
        place = folders.place_aside(Path(notes.root), str(notes.run_id))
        known = listing(notes.changes.files if notes.changes else capture.paths)
        notes.changes = structs.replace(known, set_aside=str(place), why_aside=str(error))
        # On a full disk this fails too. The run must still be told where its work is.
        with suppress(GitError):
            await notes.reach("kept")
    return notes.changes


async def release(notes: Notes, env: Env, message: str) -> Changes | None:
    changes = await keep(notes, env, message)
    if notes.stage != "released":
        async with lock_of(Path(notes.common_dir)):
            if changes and changes.set_aside:
                await set_aside(Path(notes.root), Path(changes.set_aside), Path(notes.common_dir), env)
            elif Path(notes.common_dir).is_dir():
                await _tidy(notes, env)
        await notes.reach("released")
    return changes


async def set_aside(root: Path, place: Path, common_dir: Path, env: Env) -> None:
    await in_thread(folders.move, root, place, common_dir)
    if entry := await in_thread(folders.entry_of, place, common_dir):
        # Submodules name the folder that they were in. Without that, git finds them by their .git files.
        for config in await in_thread(folders.submodule_configs, entry):
            await Git(place.parent, env)("config", "-f", str(config), "--unset", "core.worktree", ok=(0, 5))


async def _repair(notes: Notes, env: Env) -> None:
    root, entry = Path(notes.root), Path(notes.git_dir)
    # After a prune, another worktree may have been given the same entry.
    if await in_thread(folders.entry_of, root, Path(notes.common_dir)) != entry:
        raise GitError(tr("The repository no longer knows this worktree."))
    await in_thread(folders.unlock, entry, Path(notes.common_dir), notes.branch)
    if not root.exists():
        # Its files are gone, but what the agent committed is not.
        await in_thread(root.mkdir)
        await notes.git(env)("read-tree", "--reset", "-u", "HEAD")
    # This fails if the agent put a repository of its own there, and then all is set aside.
    await in_thread(folders.link, root, entry)


async def _detach(git: Git) -> None:
    await git("update-ref", "--no-deref", "HEAD", "HEAD")


async def _tidy(notes: Notes, env: Env) -> None:
    """Leave nothing in the shared repository but the branch with the run's changes."""
    git, common_dir = notes.shared_git(env), Path(notes.common_dir)
    if entry := await in_thread(folders.entry_of, Path(notes.root), common_dir):
        await in_thread(folders.unlock, entry, common_dir, notes.branch)
        try:
            await _detach(git.using(GIT_DIR=str(entry)))
            await in_thread(folders.forget_state, entry)
        except GitError:
            # Half made, or on a branch with no commit. Left like that, it would break the user's fetches.
            await in_thread(folders.delete, entry)
    if not notes.changes:
        await git("update-ref", "-d", f"refs/heads/{notes.branch}")
    for name, commit in notes.own_branches.items():
        if await git.commit_of(f"refs/heads/{name}") == commit:
            with suppress(GitError):  # it is checked out somewhere
                await git("branch", "-D", "--", name)
    for stash in notes.stashes:
        stashes = await scan.stash_list(git)
        if stashes == [stash]:
            await git("update-ref", "-d", "refs/stash", stash)
        elif stash in stashes:
            await git(
                "reflog", "delete", "--updateref", "--rewrite", f"refs/stash@{{{stashes.index(stash)}}}"
            )
