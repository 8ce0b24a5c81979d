"""Turning what the agent did into one commit. No file of the worktree changes, and no ref."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from yoda_desk.domain.language import tr
from yoda_desk.domain.runs.run import Changes
from yoda_desk.system.git import scan
from yoda_desk.system.git.building import commit_tree, tree_after
from yoda_desk.system.git.command import Env, Git, GitError, in_thread, nul_ended, readable
from yoda_desk.system.git.local_files import is_within
from yoda_desk.system.git.notes import Notes, notes_path

MAX_BYTES = 100 * 1024 * 1024
MAX_LISTED = 1000

#: For each path that differs, its "mode object". A deleted path has mode 0.
Edits = dict[str, str]


def listing(paths: Iterable[str]) -> Changes:
    names = sorted(map(readable, paths))
    return Changes(files=tuple(names[:MAX_LISTED]), file_count=len(names))


async def summarize(git: Git, before: str, after: str) -> Changes | None:
    """The files and lines that differ."""
    stats = await git.fields("diff-tree", "-r", "-z", "--numstat", "--ignore-submodules=none", before, after)
    if not stats:
        return None
    added, removed, paths = zip(*(line.split("\t", 2) for line in stats), strict=True)
    return structs.replace(
        listing(paths),
        added=sum(int(lines) for lines in added if lines != "-"),
        removed=sum(int(lines) for lines in removed if lines != "-"),
    )


class Capture:
    def __init__(self, notes: Notes, env: Env, message: str) -> None:
        self._notes, self._before, self._git = notes, notes.before, notes.git(env)
        self._message = message.replace("\0", "")
        self._left_out = set(notes.private)
        #: The changed paths, as far as they are known: also after a failure.
        self.paths: set[str] = set()
        self.traces = scan.Traces()
        #: Those whose changes were only in a stash or on another branch.
        self.not_on_disk: list[str] = []

    async def commit(self) -> Changes | None:
        """GitError if the work can't be committed whole."""
        git, before = self._git, self._before
        state = await self._look()
        self.paths = set(state.paths)
        self.paths -= await scan.as_checked_out(git, before, state.edited)
        if state.head != before:
            self.paths.update(await self._edits(before, state.head))
        by_scripts = self._notes.scripts_made
        if by_scripts:
            now = await scan.fingerprints(git, by_scripts)
            self._left_out.update(path for path in by_scripts if now[path] == by_scripts[path])
        self.paths = {path for path in self.paths if not is_within(path, self._left_out)}
        if not (self.paths or self.traces.tips or self.traces.stashes):
            return None

        edits = await self._edits(before, on_disk := await self._tree_of_files())
        tips = [await self._presentable(tip) for tip in dict.fromkeys([state.head, *self.traces.tips])]
        tips += [await self._unstashed(stash) for stash in self.traces.stashes]
        # Work that the files don't show joins them. Where both changed a path, history has the other version.
        for tip in tips[1:]:
            if await git("rev-list", "-1", tip, f"^{state.head}", "--"):
                edits = await self._edits(await git("merge-base", before, tip), tip) | edits
        self.paths.update(edits)
        changes = await self._conclude(edits, tips)
        if changes and changes.after and tips[1:]:
            self.not_on_disk = list(await self._edits(on_disk, changes.after))
        return changes

    async def _look(self) -> scan.Status:
        """The scan of the files takes longest, so the rest is done meanwhile."""
        marked_at = notes_path(self._git.folder).stat().st_mtime
        index = Path(self._notes.git_dir, "index")
        if index.exists() and index.stat().st_mtime >= marked_at:
            await scan.reveal(self._git)
        scanning = asyncio.ensure_future(scan.status(self._git))
        try:
            self.traces = await scan.traces(self._git, self._notes)
            return await scanning
        finally:
            scanning.cancel()
            await asyncio.gather(scanning, return_exceptions=True)

    async def _tree_of_files(self) -> str:
        await scan.refuse_inner_work(self._git, self.paths)
        sizes = await in_thread(_sizes, self._git.folder, self.paths)
        _check_size(sum(sizes.values()))
        # Removals first: a file may have become a folder, or a folder a link.
        return await self._tree(
            (["--force-remove", "--stdin"], self.paths - sizes.keys()),
            (["--add", "--replace", "--stdin"], sizes),
        )

    async def _presentable(self, tip: str) -> str:
        """`tip`, or if its history holds a file that must stay out, one commit without it."""
        options = ["-z", "--format=", "--name-only", "--no-renames", "-m", "--root"]
        touched = await self._git.fields("log", *options, tip, f"^{self._before}", "--")
        if not any(is_within(path, self._left_out) for path in touched):
            return tip
        fork = await self._git("merge-base", self._before, tip)
        return await self._commit(await self._tree_with(await self._edits(fork, tip)), [self._before])

    async def _unstashed(self, stash: str) -> str:
        edits = await self._edits(await self._git("merge-base", self._before, stash), stash)
        if untracked := await self._git.commit_of(f"{stash}^3"):
            edits |= await self._edits(await self._git("mktree"), untracked)
        return await self._commit(await self._tree_with(edits), [self._before])

    async def _conclude(self, edits: Edits, tips: list[str]) -> Changes | None:
        git, before = self._git, self._before
        tree = await self._tree_with(edits)
        if not (changes := await summarize(git, before, tree)):
            return None
        independent = (await git("merge-base", "--independent", *tips, before)).split()
        parents = [tip for tip in dict.fromkeys([*tips, before]) if tip in independent]
        after = parents[0]
        if len(parents) > 1 or await git("rev-parse", f"{after}^{{tree}}") != tree:
            after = await self._commit(tree, parents)
        if parents != [before]:
            new = await git("rev-list", "--objects", "--no-object-names", after, f"^{before}", "--")
            _check_size(
                sum(map(int, (await git("cat-file", "--batch-check=%(objectsize)", stdin=new)).split()))
            )
        return structs.replace(changes, branch=self._notes.branch, before=before, after=after)

    async def _edits(self, old: str, new: str) -> Edits:
        fields = await self._git.fields("diff-tree", "-r", "-z", "--ignore-submodules=none", old, new)
        return {
            path: " ".join(line.split()[1:4:2])
            for line, path in zip(fields[::2], fields[1::2], strict=True)
            if not is_within(path, self._left_out)
        }

    async def _tree_with(self, edits: Edits) -> str:
        return await self._tree((["--index-info"], [f"{entry}\t{path}" for path, entry in edits.items()]))

    async def _tree(self, *updates: tuple[list[str], Iterable[str]]) -> str:
        """The tree of `before`, after these calls of update-index."""
        steps = ((["update-index", "-z", *options], nul_ended(lines)) for options, lines in updates)
        return await tree_after(self._git, self._before, *steps)

    async def _commit(self, tree: str, parents: list[str]) -> str:
        return await commit_tree(self._git, tree, parents, self._message)


def _sizes(root: Path, paths: Iterable[str]) -> dict[str, int]:
    """Of those paths that git can add: files, links and submodules, reached through no link."""
    sizes = {}
    for name in paths:
        path = root / name
        with suppress(FileNotFoundError, NotADirectoryError):
            addable = path.is_symlink() or path.is_file() or (path / ".git").exists()
            if addable and path.parent.resolve() == path.parent:
                sizes[name] = path.lstat().st_size
    return sizes


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise GitError(tr("The changes are too large to commit."))
