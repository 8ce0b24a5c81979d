"""Turns due times into queued runs and skips, each exactly once."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from yoda_desk.domain.duration import parse_duration
from yoda_desk.domain.errors import InputError, YodaError
from yoda_desk.domain.inbox import notices
from yoda_desk.domain.language import tr, tr_later
from yoda_desk.domain.runs.kinds import does_scheduled_work, is_due_time
from yoda_desk.domain.runs.run import Run
from yoda_desk.domain.schedules import timing
from yoda_desk.domain.schedules.schedule import (
    jitter_offset,
    next_due,
    parse_instant,
    parse_schedule,
    parse_zone,
)
from yoda_desk.domain.schedules.timing import Gap, Skip
from yoda_desk.domain.tasks import fallback
from yoda_desk.domain.tasks.task import TaskRecord
from yoda_desk.engine.context import Context
from yoda_desk.engine.inbox import items as inbox
from yoda_desk.engine.scheduling import attempts, skips
from yoda_desk.store import runs, state, tasks
from yoda_desk.store.database import is_storage_fault, savepoint, transaction

log = logging.getLogger(__name__)

_Step = Callable[[Context, TaskRecord], None]
_OVERLAP: Skip = ("overlap", tr_later("An earlier run was still under way."))
_AWAY: Skip = ("missed", tr_later("The computer was off or asleep, or the engine stopped."))
_REPLACED: Skip = ("missed", tr_later("A newer time came due before it could run."))


def jitter_of(context: Context, record: TaskRecord) -> float:
    task = record.task
    most, schedule = parse_duration(task.jitter), parse_schedule(task.schedule)
    return jitter_offset(record.id, most, schedule, context.zone_of(task))


def expiry_of(context: Context, record: TaskRecord) -> float | None:
    return parse_instant(record.task.expires, context.zone_of(record.task)) if record.task.expires else None


def plan(context: Context, record: TaskRecord, only_future: bool = False) -> None:
    """Start the schedule anew, from now. A one-off whose time has passed is due, unless `only_future`."""
    schedule = parse_schedule(record.task.schedule)
    due_at = next_due(schedule, context.now(), context.zone_of(record.task))
    if due_at is None and schedule.at:
        if only_future:
            return finish(context, record)
        due_at = schedule.at
    set_next(context, record, due_at)


def set_next(context: Context, record: TaskRecord, due_at: float | None) -> None:
    expiry = expiry_of(context, record)
    if record.hold in ("draft", "finished"):
        due_at = expiry = None
    if due_at is not None and expiry is not None and due_at >= expiry:
        due_at = None
    run_at = None if due_at is None else due_at + jitter_of(context, record)
    record = replace(record, next_due_at=due_at, next_run_at=run_at, zone=context.machine_zone.key)
    tasks.set_plan(context.db, record, run_at or expiry, context.now())


def finish(context: Context, record: TaskRecord) -> None:
    tasks.set_hold(context.db, record.id, "finished")
    set_next(context, replace(record, hold="finished"), None)


def advance(context: Context) -> None:
    """Account for every due time up to now."""
    db, now = context.db, context.now()
    zone = context.machine_zone = context.clock.zone()
    misled = tasks.planned_after(db, now + timing.CLOCK_CORRECTION)
    work: list[tuple[_Step, TaskRecord]] = [(plan, record) for record in misled]
    work += [(_rezone, record) for record in tasks.in_other_zones(db, zone.key)]
    if not work and (tasks.next_wake(db) or now + 1) > now:
        return
    with transaction(db):
        if misled:
            runs.bring_forward(db, now)
        for step, record in work:
            _alone(context, step, record.id)
        for record in tasks.due(db, now):
            _alone(context, _advance_task, record.id)


def _alone(context: Context, step: _Step, task_id: str) -> None:
    """One bad record must not stop the other tasks."""
    record = tasks.get(context.db, task_id)
    assert record
    try:
        if record.damage:
            raise YodaError(record.damage)
        with savepoint(context.db):
            step(context, record)
    except Exception as error:
        if is_storage_fault(error):
            raise
        log.exception("Task %s cannot be scheduled", task_id)
        inbox.file(context, notices.damaged_task(record, str(error)))
        tasks.set_plan(context.db, replace(record, next_due_at=None, next_run_at=None), None, context.now())


def _rezone(context: Context, record: TaskRecord) -> None:
    due_at, old = record.next_due_at, _named_zone(record.zone)
    assert due_at is not None
    if not record.task.timezone:
        schedule, now = parse_schedule(record.task.schedule), context.now()
        due_at = timing.rezoned(schedule, due_at, old or context.machine_zone, context.machine_zone, now)
    set_next(context, record, due_at)


def _named_zone(key: str) -> ZoneInfo | None:
    try:
        return parse_zone(key)
    except InputError:
        return None  # the system had no name for it


def _advance_task(context: Context, record: TaskRecord) -> None:
    task, now, expiry = record.task, context.now(), expiry_of(context, record)
    schedule, due_at = parse_schedule(task.schedule), record.next_due_at
    if due_at is not None:
        jitter = jitter_of(context, record)
        until = now - jitter if expiry is None else min(now - jitter, expiry - 0.001)
        elapsed = timing.elapsed(schedule, due_at, until, context.zone_of(task))
        late = timing.too_late(task, elapsed.latest + jitter, now)
        if expiry is not None and now - max(expiry, elapsed.latest + jitter) > timing.ON_TIME:
            late = "missed", tr("The task had expired before it could catch up.")
        for workdir in () if _is_in_cloud(context, record) else task.folders:
            come_due(context, record, workdir, elapsed, jitter, late)
        due_at = elapsed.next
    if expiry is not None and expiry <= now:
        inbox.file(context, notices.expired(record))
        finish(context, record)
        # Its last due time may still run, unless a pause was holding it.
        attempts.cancel_all(
            context,
            record.id,
            tr("The task has expired."),
            lambda run: not run.by_hand and (bool(record.hold) or not is_due_time(run)),
        )
    elif schedule.kind == "once" and due_at is None:
        finish(context, record)
    else:
        set_next(context, record, due_at)


def _is_in_cloud(context: Context, record: TaskRecord) -> bool:
    """Its due times are then accounted for as GitHub's results are collected."""
    if not state.get(context.db, "cloud_in_use"):
        return False
    from yoda_desk.domain.cloud.job import is_retimed
    from yoda_desk.store import cloud

    link = cloud.get(context.db, record.id)
    if link and link.stage == "waiting":
        return not is_retimed(link.job, record.task)
    return bool(link and link.stage == "cloud")


def come_due(
    context: Context,
    record: TaskRecord,
    workdir: str,
    elapsed: timing.Elapsed,
    jitter: float,
    late: Skip | None,
) -> None:
    def new_run(due_at: float) -> Run | None:
        key = datetime.fromtimestamp(due_at, UTC).isoformat()
        if runs.with_key(context.db, record.id, workdir, "timer", key):
            return None  # the clock was corrected, and this time has been here before
        return replace(timer_run(record, workdir, key, due_at), not_before=due_at + jitter)

    if (gap := elapsed.older) and (older := new_run(gap.last)):
        busy = context.awake_since <= gap.first and _is_at_work(context, record, workdir)
        why = _hold_on(context, record, workdir) or (_OVERLAP if busy else _AWAY)
        skips.skip(context, record, older, why, gap)
    if run := new_run(elapsed.latest):
        fire(context, record, run, late=late, gap=Gap.single(run.due_at))


def timer_run(record: TaskRecord, workdir: str, key: str, due_at: float) -> Run:
    return attempts.first(record, workdir, "timer", key, due_at, due_count=1)


def _is_at_work(context: Context, record: TaskRecord, workdir: str) -> bool:
    """Whether a run that is under way does what a due time would."""
    return any(
        (run.task_id, run.workdir) == (record.id, workdir) and does_scheduled_work(run)
        for run in runs.running(context.db)
    )


def _hold_on(context: Context, record: TaskRecord, workdir: str) -> Skip | None:
    return timing.hold_on(record, tasks.folder(context.db, record.id, workdir), state.all_paused(context.db))


def fire(
    context: Context,
    record: TaskRecord,
    run: Run,
    input_text: str | None = None,
    late: Skip | None = None,
    gap: Gap | None = None,
) -> Run:
    """Queue a timer's run, or record why not."""
    why = _hold_on(context, record, run.workdir) or late
    if not why and _is_at_work(context, record, run.workdir):
        why = _OVERLAP
    for older in runs.queued_in_folder(context.db, record.id, run.workdir):
        if not is_due_time(older):
            continue
        if not _is_stuck(context, record, older):
            why = why or ("overlap", tr("An earlier run was still waiting for its turn."))
            continue
        # A gate may print each thing only once, and a newer run would not see it.
        if any("gate" in tried.evidence.passed for tried in runs.attempts_from(context.db, older, 1)):
            why = why or (
                "overlap",
                tr("An earlier run was waiting to be tried again, with the gate's output."),
            )
            continue
        replaced = skips.skip(context, record, older, _REPLACED)
        skips.tell_if_overdue(context, record, replaced)
        if older.tries:
            attempts.file_earlier_failure(context, older)
    if not why:
        return attempts.add(context, replace(run, not_before=run.not_before or run.due_at), input_text)
    skipped = skips.skip(context, record, run, why, gap)
    skips.tell(context, record, skipped)
    return skipped


def _is_stuck(context: Context, record: TaskRecord, run: Run) -> bool:
    """Whether it waits for more than a free slot."""
    held = fallback.limited_until(record.task, state.agent_holds(context.db)) > context.now()
    return held or run.not_before > context.now() or timing.is_catch_up(run, context.awake_since)
