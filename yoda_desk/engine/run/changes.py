"""Keeping what an agent leaves behind: its changes, and its attachments."""

import asyncio
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from yoda_desk.domain.language import tr
from yoda_desk.domain.permissions.calls import Place
from yoda_desk.domain.permissions.masking import Masker
from yoda_desk.domain.review import messages
from yoda_desk.domain.runs.kinds import kind_of
from yoda_desk.domain.runs.report import Report
from yoda_desk.domain.runs.run import Changes, Fault, Run
from yoda_desk.domain.runs.verdict import Facts
from yoda_desk.engine.run.recorder import Recorder
from yoda_desk.system.git import review
from yoda_desk.system.git.capture import MAX_LISTED, listing
from yoda_desk.system.git.command import Env
from yoda_desk.system.git.worktree import Worktree
from yoda_desk.system.sandbox.git_copy import OTHER_VERSIONS

MAX_ATTACHMENT_BYTES = 100_000_000


async def keep(
    run: Run, worktree: Worktree | None, facts: Facts, recorder: Recorder, folder: Path
) -> list[str]:
    """Puts the changes in `facts`. Returns the names of the attachments, which go to `folder`."""
    place = recorder.place
    if worktree and recorder.result.is_meant:
        await worktree.throw_away(recorder.result.is_meant)
    facts.changes = await worktree.keep_changes(commit_message(run, facts.report)) if worktree else None
    written = await asyncio.to_thread(outside_of, recorder.result.written, place.scratch)
    facts.changes, ignored = await beyond_git(facts.changes, written, worktree, place.cwd)
    if facts.changes and facts.changes.set_aside:
        # A failure, so that the brake stops a task that would leave one more worktree each night.
        message = tr("The changes could not be committed, so their worktree is kept, whole, in {folder}.")
        facts.faults.append(
            Fault("workspace", message.format(folder=facts.changes.set_aside), facts.changes.why_aside)
        )
    asked = facts.report.files if facts.report else ()
    files = [*map(Path, ignored), *(_named_file(name, place) for name in asked)]
    if facts.changes and not recorder.result.is_meant:
        files += sorted(Path(place.scratch, OTHER_VERSIONS).glob("*"))
    names, problems = await attach(files, (place.root, place.scratch), folder, recorder.masker)
    for problem in problems:
        recorder.note(problem)
    return names


async def discard_if_replay(run: Run, changes: Changes | None, env: Env) -> None:
    """No item will ever lead to a replay's branch. Its diff can still be read."""
    if kind_of(run).is_replay and changes and changes.branch:
        await review.discard(Path(run.workdir), changes, env)


def _named_file(name: str, place: Place) -> Path:
    candidates = Path(place.cwd, name), Path(place.scratch, name)
    with suppress(OSError, ValueError):
        return next((path for path in candidates if path.exists()), candidates[0])
    return candidates[0]


def commit_message(run: Run, report: Report | None = None) -> str:
    return messages.message(*messages.proposed(report, run.task, run.evidence.agent))


def is_inside(path: str | Path, folder: str | Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def outside_of(paths: Iterable[str], folder: str | Path) -> list[str]:
    return [path for path in paths if not is_inside(path, folder)]


async def beyond_git(
    changes: Changes | None, written: list[str], worktree: Worktree | None, cwd: str
) -> tuple[Changes | None, list[str]]:
    """The changes, with written files that no commit holds; and those that the next reset would delete."""
    if not written:
        return changes, []
    ignored = [path for path in await worktree.ignored(written) if Path(path).exists()] if worktree else []
    outside = await asyncio.to_thread(outside_of, written, worktree.root) if worktree else written
    if not (ignored or outside):
        return changes, []
    top = os.path.realpath(worktree.root if worktree else cwd)
    more = listing(
        os.path.relpath(os.path.realpath(path), top) if is_inside(path, top) else path
        for path in (*ignored, *outside)
    )
    if changes:
        files, count = (*changes.files, *more.files)[:MAX_LISTED], changes.file_count + more.file_count
        more = replace(changes, files=files, file_count=count)
    if worktree and sum(Path(path).stat().st_size for path in ignored) > MAX_ATTACHMENT_BYTES:
        why = tr("The agent wrote more than 100 MB to files that git ignores.")
        more = await worktree.set_aside(replace(more, why_aside=why))
    return more, ignored


async def attach(
    paths: Iterable[Path], allowed: Iterable[str | Path], folder: Path, masker: Masker
) -> tuple[list[str], list[str]]:
    """Copy files into `folder`. Returns their names there, and why any was left out."""
    names: list[str] = []
    problems: list[str] = []

    def copy() -> None:
        room = MAX_ATTACHMENT_BYTES
        for path in dict.fromkeys(Path(os.path.realpath(str(path).replace("\0", ""))) for path in paths):
            try:
                if not any(is_inside(path, top) for top in allowed):
                    raise OSError(0, tr("it is outside the workspace and the scratch folder"))
                if not path.is_file():
                    raise OSError(0, tr("there is no such file"))
                if path.stat().st_size > room:
                    raise OSError(0, tr("a run's attachments are limited to 100 MB"))
                name = masker.text(os.fsencode(path.name).decode(errors="replace"))
                folder.mkdir(exist_ok=True)
                while (folder / name).exists():
                    name = f"{len(names) + 1}-{name}"
                (folder / name).write_bytes(masker.content(path.read_bytes()))
                names.append(name)
                room -= path.stat().st_size
            except OSError as error:
                problems.append(
                    tr("{name} is not attached: {error}.").format(
                        name=ascii(path.name)[1:-1], error=error.strerror
                    )
                )

    if paths:
        await asyncio.to_thread(copy)
    return names, problems
