"""While a task is on GitHub, its due times are accounted for here. All of it is for inside a transaction."""

from msgspec.structs import replace

from yoda_desk.domain.cloud.job import is_retimed
from yoda_desk.domain.cloud.link import GRACE, Link
from yoda_desk.domain.cloud.times import gap_between, next_time, times_between
from yoda_desk.domain.language import tr_later
from yoda_desk.domain.schedules.schedule import parse_schedule
from yoda_desk.domain.schedules.timing import Elapsed, Gap, Skip, too_late
from yoda_desk.domain.tasks.task import TaskRecord
from yoda_desk.engine.context import Context
from yoda_desk.engine.scheduling import attempts, scheduler, skips
from yoda_desk.store import cloud, runs, tasks

DROPPED: Skip = ("missed", tr_later("GitHub started no run for it."))
DISABLED: Skip = ("paused", tr_later("Its workflow was disabled for the pause."))
UNHEARD: Skip = ("missed", tr_later("No result had come from GitHub when the task was moved."))


def _scheduled_until(context: Context, record: TaskRecord | None) -> float:
    """The scheduler has been through every due time up to here."""
    return min(context.now(), record.next_due_at - 0.001) if record and record.next_due_at else context.now()


def enter(context: Context, record: TaskRecord, link: Link) -> Link:
    """From the export on, since the workflow may be pushed at any moment."""
    until = _scheduled_until(context, record)
    if link.job.task["schedule"] != "manual" and parse_schedule(record.task.schedule).every:
        # An interval counts from when it was saved, and GitHub's cron from the hour.
        scheduler.set_next(context, record, next_time(link.job, until))
    return replace(link, accounted_until=until)


def leave(context: Context, link: Link) -> Link:
    if link.stage in ("leaving", "off"):
        return link
    until = _scheduled_until(context, tasks.get(context.db, link.task_id))
    return replace(link, stage="leaving", left_at=until)


def is_waiting_retimed(link: Link, record: TaskRecord | None) -> bool:
    return bool(record and link.stage == "waiting" and is_retimed(link.job, record.task))


def follow_edit(context: Context, link: Link, record: TaskRecord | None) -> Link:
    """A waiting task that is given another schedule runs by that, so the exported times are no longer due."""
    retimed = is_waiting_retimed(link, record)
    if retimed and not link.retimed:
        skip_until(context, link, context.now(), UNHEARD)
    is_schedulers = retimed or (link.retimed and link.stage == "waiting")
    until = context.now() if is_schedulers else link.accounted_until
    return replace(link, retimed=retimed, accounted_until=until)


def run_here(context: Context, link: Link, until: float, lag: float) -> Link:
    """GitHub has just said that it runs no such workflow. Asking it may have taken `lag`."""
    older, latest = times_between(link.job, link.accounted_until, until)
    if latest is None or not (record := tasks.get(context.db, link.task_id)):
        return link
    late = too_late(record.task, latest + lag, until)
    for workdir in record.task.folders:
        scheduler.come_due(context, record, workdir, Elapsed(older, latest, None), 0, late)
    return replace(link, accounted_until=latest)


def _githubs(link: Link, until: float) -> float:
    """How far the due times up to `until` are GitHub's to run."""
    return min(until, link.left_at) if link.stage == "leaving" else until


def claim(context: Context, link: Link, created: float) -> tuple[Link, float | None]:
    """The due time that a scheduled run stands for: the latest before it that no other has."""
    older, latest = times_between(link.job, link.accounted_until, _githubs(link, created))
    _skip(context, link, older, DROPPED)
    if latest is None:
        return link, _take_back(context, link, created)
    return replace(link, accounted_until=latest), latest


def _take_back(context: Context, link: Link, created: float) -> float | None:
    """A scheduled run that has no due time of its own is a late one. So the latest missed time was not."""
    run_id = cloud.last_missed(context.db, link.task_id, created - 2 * GRACE, created)
    if run_id is None:
        return None
    missed = runs.get(context.db, run_id)
    if rest := gap_between(link.job, (missed.first_due_at or missed.due_at) - 1, missed.due_at - 1):
        first = rest.first if rest.count > 1 else None
        runs.save(context.db, replace(missed, due_at=rest.last, due_count=rest.count, first_due_at=first))
        runs.set_recent_times(context.db, run_id, rest.recent)
    else:
        cloud.forget_missed(context.db, run_id)
    return missed.due_at


def skip_until(context: Context, link: Link, until: float, why: Skip) -> Link:
    gap = gap_between(link.job, link.accounted_until, _githubs(link, until))
    _skip(context, link, gap, why)
    return replace(link, accounted_until=gap.last) if gap else link


def _skip(context: Context, link: Link, gap: Gap | None, why: Skip) -> None:
    if gap and (record := tasks.get(context.db, link.task_id)):
        run = replace(
            scheduler.timer_run(record, link.workdir, attempts.fresh_key(), gap.last), trigger="cloud"
        )
        skips.skip(context, record, run, why, gap)
