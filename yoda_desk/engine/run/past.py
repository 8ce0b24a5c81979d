"""What a run knows of the runs before it. A replay knows only what its original did."""

from contextlib import suppress

from yoda_desk.domain.runs.kinds import kind_of
from yoda_desk.domain.runs.run import Folder, Run
from yoda_desk.domain.tasks.task import Task, is_edited
from yoda_desk.engine.context import Context
from yoda_desk.store import runs, tasks

_NOTES_FILE = "notes.txt"


def original_of(context: Context, run: Run) -> Run | None:
    return runs.get(context.db, run.parent_id) if kind_of(run).is_replay and run.parent_id else None


def folder_of(context: Context, run: Run) -> Folder:
    if not (original := original_of(context, run)):
        return tasks.folder(context.db, run.task_id, run.workdir)
    last_good, notes = runs.good_before(context.db, original), ""
    with suppress(OSError):
        notes = (context.home.run_folder(original.id) / _NOTES_FILE).read_bytes().decode(errors="replace")
    last_good_at = last_good.started_at if last_good else None
    return Folder(task_id=run.task_id, workdir=run.workdir, last_good_at=last_good_at, notes=notes)


def keep_notes(context: Context, run: Run, notes: str) -> None:
    """Those that the run was given, for a replay of it."""
    if notes:
        (context.home.run_folder(run.id) / _NOTES_FILE).write_bytes(notes.encode())


def before_edit(context: Context, run: Run, task: Task) -> Run | None:
    """For Run now: the last good run, or else the last of all, if the task has been edited since."""
    if kind_of(run).stands_for != "wish" or not kind_of(run).is_routine:
        return None
    last = runs.good_before(context.db, run) or runs.started_before(context.db, run)
    return last if last and is_edited(runs.snapshot(context.db, last.id), task) else None
