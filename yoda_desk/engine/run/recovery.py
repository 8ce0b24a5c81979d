"""After a crash: end what it left running, keep what it left unkept, and say so."""

import asyncio
import logging
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from yoda_desk.domain.errors import YodaError
from yoda_desk.domain.language import tr
from yoda_desk.domain.permissions.masking import Masker
from yoda_desk.domain.runs.run import Changes, Fault, Run
from yoda_desk.domain.tasks.task import Task
from yoda_desk.engine.context import Context
from yoda_desk.engine.inbox import actions
from yoda_desk.engine.inbox.filing import file_abandoned, file_unjudged
from yoda_desk.engine.run import changes as kept_changes
from yoda_desk.engine.run import workspace
from yoda_desk.engine.run.environment import Surroundings, remove_tree, task_environment
from yoda_desk.store import items, runs, transcripts
from yoda_desk.system.git.guards import undoing
from yoda_desk.system.git.notes import read_notes
from yoda_desk.system.sweep import sweep

log = logging.getLogger(__name__)


async def recover(context: Context) -> None:
    await asyncio.to_thread(sweep, context.marker_prefix)
    _doubt_actions(context, tr("The engine ended while the action ran."))
    for run in runs.running(context.db):
        task = Task(name=run.task, instructions="")
        with suppress(msgspec.DecodeError):
            task = runs.snapshot(context.db, run.id) or task
        message = tr("The engine ended during the run. The agent may have done part of its work.")
        faults, changes, attachments = [Fault("interrupted", message)], None, list[str]()
        try:
            changes, attachments = await _keep_changes(context, run, task)
        except (YodaError, OSError) as error:
            log.exception("The worktree of run %s cannot be recovered", run.id)
            faults.append(Fault("workspace", str(error)))
        evidence = replace(
            run.evidence,
            faults=tuple(faults),
            changes=changes,
            attachments=tuple(attachments),
            agent=run.evidence.agent or task.agent,
            tool_ran=True,
        )
        file_unjudged(context, run, task, evidence)
    for trace in undoing.left_by_a_crash(context.home.temporary):
        try:
            await undoing.undo(trace, await task_environment({}), context.home.root / "replaced-hooks")
        except (YodaError, OSError, ValueError):
            log.exception("A repository's config, hooks and stash cannot be put back")
    await asyncio.to_thread(remove_tree, context.home.temporary)


def end_what_a_backup_had_under_way(context: Context) -> None:
    message = tr("It was under way when the restored backup was made, so its end is not known.")
    _doubt_actions(context, message)
    for run in runs.running(context.db):
        file_abandoned(context, run, Fault("interrupted", message))


def _doubt_actions(context: Context, why: str) -> None:
    for record in items.actions_in(context.db, "running"):
        actions.record_end(context, record, "unknown", why)


async def _keep_changes(context: Context, run: Run, task: Task) -> tuple[Changes | None, list[str]]:
    if not run.workdir:
        return None, []
    masker = Masker()
    around = Surroundings(context, run, task, masker)
    await around.set_up()
    worktree = workspace.worktree_of(context.home, run.task_id, run.workdir, around.env)
    committed = await worktree.recover(run.id, kept_changes.commit_message(run))
    notes = read_notes(worktree.root)
    written = await asyncio.to_thread(_written_files, context.home.run_folder(run.id))
    written = kept_changes.outside_of(written, context.home.temporary)
    used = worktree if notes and notes.run_id == run.id else None
    changes, ignored = await kept_changes.beyond_git(committed, written, used, run.workdir)
    await kept_changes.discard_if_replay(run, changes, around.env)
    if ignored:
        with suppress(YodaError):
            await around.secrets([*task.secrets, *task.agent_secrets])
    folder = context.home.attachments(run.id)
    return changes, (await kept_changes.attach([*map(Path, ignored)], [worktree.root], folder, masker))[0]


def _written_files(run_folder: Path) -> list[str]:
    """What the transcript says that the edit tools wrote."""
    edits: dict[str, str] = {}
    written: list[str] = []
    for event in transcripts.events(run_folder):
        if event.call and event.call.tool in ("Write", "Edit", "NotebookEdit"):
            edits[event.id] = event.call.subject
        elif event.kind == "result" and event.ok and Path(edits.get(event.id, "")).is_absolute():
            written.append(edits[event.id])
    return list(dict.fromkeys(written))
