"""Working with a task's past: its notes, replays of its runs, and its earlier versions."""

from typing import Any

from msgspec.structs import replace

from yoda_desk.domain.errors import InputError, NeedsConsent
from yoda_desk.domain.language import tr
from yoda_desk.domain.runs import notes, replays
from yoda_desk.domain.runs.kinds import kind_of
from yoda_desk.domain.runs.run import Run
from yoda_desk.domain.tasks import forks
from yoda_desk.domain.tasks.task import TaskRecord
from yoda_desk.domain.tasks.validation import task_values
from yoda_desk.engine.core import Engine
from yoda_desk.engine.run import gate_output
from yoda_desk.engine.scheduling import attempts
from yoda_desk.engine.service import command
from yoda_desk.store import cloud, runs, tasks
from yoda_desk.store.database import transaction


@command
def set_notes(engine: Engine, task_id: str, workdirs: list[str], text: str) -> None:
    db, text = engine.context.db, notes.typed(text)
    task = tasks.with_id(db, task_id).task
    if cloud.runs_there(db, task_id):
        raise InputError(tr("Its runs on GitHub keep their own notes. Put this in its instructions instead."))
    with transaction(db):
        for workdir in workdirs:
            if workdir not in task.folders:
                raise InputError(tr("The task has no folder {folder}.").format(folder=workdir))
            folder = tasks.folder(db, task_id, workdir)
            tasks.save_folder(db, replace(folder, notes=text, notes_at=engine.context.now()))


@command
async def replay(engine: Engine, run_id: int, changes: dict[str, Any], attended: bool, confirm: bool) -> Run:
    from yoda_desk.engine.tasks import editing

    context = engine.context
    original = runs.get(context.db, run_id)
    if kind_of(original).is_replay and original.parent_id:
        original = runs.get(context.db, original.parent_id)
    if why := replays.why_not(original):
        raise InputError(why)
    if "gate" in original.evidence.passed and not gate_output.of(context, original):
        why = tr("What the gate printed for run {run} is no longer kept. Replay a newer run.")
        raise InputError(why.format(run=original.id))
    record = attempts.runnable(context, original.task_id)
    task = record.task
    if changes:
        task = await editing.checked_on_paper(context, record.id, await editing.changed(task, changes), task)
        task = await editing.completed(context, task, record.task, task.env)
    if original.workdir not in record.task.folders:
        raise InputError(tr("The task has no folder {folder}.").format(folder=original.workdir))
    if original.evidence.fork and not task.uses_model:
        raise InputError(tr("A script never runs on a fork's pull request."))
    tried = replays.for_replay(forks.confined(task) if original.evidence.fork else task, original)
    if not confirm and (effects := replays.outside_effects(tried)):
        reason = tr("These act for real in a replay, so whatever they send or change happens again: {list}")
        raise NeedsConsent("confirm", "replay", reason.format(list="; ".join(effects)))
    run = attempts.first(record, original.workdir, "replay", attempts.fresh_key(), original.due_at)
    run = replace(run, subject=original.subject, parent_id=original.id, by_hand=True, attended=attended)
    with transaction(context.db):
        run = attempts.add(context, run, runs.input_of(context.db, original.id))
        runs.take_snapshot(context.db, run, task)
    return run


@command
async def go_back(engine: Engine, task_id: str, number: int, confirm: bool) -> TaskRecord:
    """The task keeps its name, and stays paused or active."""
    from yoda_desk.engine.tasks import editing

    context = engine.context
    now = editing.whole(context, task_id)
    then = replace(tasks.version(context.db, task_id, number), name=now.name, paused=now.paused)
    edit = await editing.prepare(context, task_id, task_values(then), now, confirm)
    with transaction(context.db):
        return editing.store(context, edit)
