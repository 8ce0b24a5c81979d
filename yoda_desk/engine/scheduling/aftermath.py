"""What a run's end means for later runs: retries, holds, the brake and the schedule."""

from msgspec.structs import replace

from yoda_desk.domain.duration import DAY, HOUR
from yoda_desk.domain.inbox import fixes, notices, triage
from yoda_desk.domain.inbox.item import recover
from yoda_desk.domain.language import tr
from yoda_desk.domain.runs import grounds, outages
from yoda_desk.domain.runs.commits import after_good_run
from yoda_desk.domain.runs.kinds import kind_of
from yoda_desk.domain.runs.run import SHARED_REASONS, Folder, Run
from yoda_desk.domain.schedules import timing
from yoda_desk.domain.schedules.schedule import parse_schedule
from yoda_desk.domain.tasks.task import Task, is_edited
from yoda_desk.engine.context import Context
from yoda_desk.engine.inbox import failures
from yoda_desk.engine.inbox import items as inbox
from yoda_desk.engine.scheduling import attempts, brake, scheduler
from yoda_desk.store import items, runs, state, tasks


def settle(context: Context, run: Run, task: Task, by_stop: bool) -> None:
    """`by_stop`: the engine was told to stop, which is not the task's fault."""
    db, routine = context.db, kind_of(run).is_routine
    if run.good:
        _agent_works(context, run)
    folder = tasks.folder(db, run.task_id, run.workdir)
    in_thread = task.thread and routine
    if in_thread and outages.context_is_full(run):
        return tasks.save_folder(db, _start_thread_anew(context, run, task, folder, by_stop))
    if in_thread and run.evidence.session_id:
        folder = replace(folder, session_id=run.evidence.session_id)
    if run.outcome == "failed":
        folder = _after_failure(context, run, task, folder, by_stop)
    elif run.outcome == "cancelled":
        if run.tries:
            attempts.file_earlier_failure(context, run)
    elif routine:
        folder = _after_success(context, run, task, folder)
        _steer_schedule(context, run, task)
    tasks.save_folder(db, folder)


def _agent_works(context: Context, run: Run) -> None:
    agent = run.evidence.agent or ""
    for item in items.troubles(context.db, "", "", agent):
        if item.cause in SHARED_REASONS:
            items.save(context.db, recover(item))
            failures.hand_back(context, item, run, attempts.take_up_stranded(context, item.id))
    if agent in (holds := state.agent_holds(context.db)):
        del holds[agent]
        state.put(context.db, "agent_holds", holds)


def _after_success(context: Context, run: Run, task: Task, folder: Folder) -> Folder:
    # A pull request or a release is other code than the task's scheduled runs look at.
    on_event = bool(task.github and run.subject and kind_of(run).stands_for != "queue_item")
    if run.good and on_event:
        folder = replace(folder, last_good_at=run.started_at) if task.schedule == "manual" else folder
    elif run.good:
        edited = is_edited(runs.snapshot(context.db, run.id), tasks.with_id(context.db, run.task_id).task)
        base = run.evidence.base.commit if run.evidence.base and not edited else None
        seen = after_good_run(folder.good_commits, run.evidence.commits)
        folder = replace(folder, last_good_at=run.started_at, last_good_base=base, good_commits=seen)
    elif run.subject and run.tries and "each" not in run.evidence.passed:
        attempts.file_earlier_failure(context, run)
    if run.good and task.uses_model and not run.evidence.fork:
        folder = replace(folder, usual=grounds.remember(folder.usual, run.evidence.programs))
    # What a person wrote while the run was under way is newer than what the run knew.
    is_newest = (folder.notes_at or 0) <= (run.started_at or 0)
    if run.good and not run.evidence.fork and (report := run.evidence.report) and report.notes and is_newest:
        folder = replace(folder, notes=report.notes, notes_at=run.started_at)
    if run.good or folder.last_failure in run.evidence.passed:
        folder = brake.lift(context, folder)
    return replace(folder, waiting_since=None)


def _start_thread_anew(context: Context, run: Run, task: Task, folder: Folder, by_stop: bool) -> Folder:
    """A conversation that has outgrown the model's context cannot go on, which is not the task's fault."""
    if not folder.session_id:
        return _after_failure(context, run, task, folder, by_stop)  # even a new one is too long
    if run.evidence.tool_ran:
        failures.file(context, run)
    else:
        attempts.again(context, run, not_before=context.now())
    return replace(folder, session_id=None)


def _after_failure(context: Context, run: Run, task: Task, folder: Folder, by_stop: bool) -> Folder:
    db, now = context.db, context.now()
    retry, fault = timing.retry_of(run, task, run.evidence.tool_ran, now), run.evidence.faults[0]
    if fault.reason == "usage_limit" and (resets_at := fault.resets_at or (retry and retry.at)):
        state.put(db, "agent_holds", state.agent_holds(db) | {task.agent: resets_at})
    if retry:
        # Whoever pressed Run now has gone by the time that a wait is over.
        attended = run.attended and retry.counted
        attempts.again(context, run, not_before=retry.at, tries=run.tries + retry.counted, attended=attended)
        if retry.counted:
            return folder
        since = folder.waiting_since or now
        if (retry.at if fault.resets_at else now) - since > HOUR:
            inbox.file(context, notices.waiting(run, task.agent, retry.at, context.machine_zone))
        # A fault that has lasted a day is not passing. Each new due time that meets it is a failure.
        if now - since > DAY and not fault.resets_at:
            (inbox.file if run.attempt == 1 else inbox.file_once)(context, triage.failure_of(run))
        return replace(folder, waiting_since=since)
    if not fixes.is_told_on_item(run):
        failures.file(context, run)
    return folder if by_stop else brake.count_failure(context, run, task, folder)


def _steer_schedule(context: Context, run: Run, task: Task) -> None:
    """A report may end its task, or pick the next delay."""
    report = run.evidence.report
    if not (report and (report.stop or report.next_run_in)):
        return
    record = tasks.get(context.db, run.task_id)
    if not record or record.damage:
        return
    if triage.stops(run, task):
        scheduler.finish(context, record)
        attempts.cancel_all(
            context, record.id, tr("The task has stopped."), lambda waiting: kind_of(waiting).is_routine
        )
    elif parse_schedule(record.task.schedule).kind == "adaptive" and (
        delay := timing.adaptive_delay(report.next_run_in or "")
    ):
        scheduler.set_next(context, record, context.now() + delay)
