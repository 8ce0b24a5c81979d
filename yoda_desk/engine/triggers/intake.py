"""From the events that a poll saw to queued runs."""

from collections.abc import Sequence

from msgspec.structs import replace

from yoda_desk.domain.language import tr
from yoda_desk.domain.runs.kinds import kind_of
from yoda_desk.domain.runs.run import Run
from yoda_desk.domain.tasks.task import Task
from yoda_desk.domain.triggers.events import Event, as_input, passes_filters, wants
from yoda_desk.engine.context import Context
from yoda_desk.engine.scheduling import attempts
from yoda_desk.store import runs, tasks
from yoda_desk.store.triggers import watches
from yoda_desk.store.triggers.watches import Watch


def take_in(
    context: Context, task: Task, watch: Watch, backlog: Sequence[Event], events: Sequence[Event]
) -> None:
    """Inside a transaction. The backlog is only noted, so that a comment on it starts nothing."""
    db = context.db
    for event in (event for event in backlog if wants(task, event)):
        watches.see(db, watch.task_id, watch.workdir, event.subject, event.key)
    seen, queued = watches.seen(db, watch), runs.queued_in_folder(db, watch.task_id, watch.workdir)
    for event in (event for event in events if event.at >= watch.since):
        for run in queued:
            if run.subject == event.subject and (why := why_outdated(task, run, event)):
                attempts.cancel(context, [run], why)
                forget(context, run)
        if seen.get(event.subject) == event.key:
            continue
        if wants(task, event):
            watches.see(db, watch.task_id, watch.workdir, event.subject, event.key)
            _enqueue(context, watch, event)
        elif event.state != "open" and not task.github_merged:
            _account_for(context, task, watch, event, seen.get(event.subject))


def forget(context: Context, run: Run) -> None:
    """Its event is news again if it comes back, as when the pull request is reopened."""
    watches.forget(context.db, run.task_id, run.workdir, run.subject, run.key)


def why_outdated(task: Task, run: Run, event: Event) -> str | None:
    """Why a run that has not begun is no longer wanted, now that its pull request stands as in `event`."""
    if kind_of(run).stands_for != "event" or run.by_hand:
        return None
    if event.state in ("closed", "merged") and not wants(task, event):
        return (
            tr("The pull request was merged before its run.")
            if event.state == "merged"
            else tr("The pull request was closed before its run.")
        )
    if run.key != event.key:
        return tr("A newer head replaces it.")
    return None if wants(task, event) else tr("It no longer matches the task's filters.")


def _add(context: Context, watch: Watch, event: Event, key: str) -> Run:
    record = tasks.with_id(context.db, watch.task_id)
    run = attempts.first(record, watch.workdir, "github", key, context.now(), subject=event.subject)
    return attempts.add(context, run, as_input(event))


def _enqueue(context: Context, watch: Watch, event: Event) -> None:
    run = _add(context, watch, event, event.key)
    if run.outcome == "cancelled" and not run.agent_started:  # reopened, or back at that head
        attempts.again(context, run, as_input(event), due_at=context.now())


def _account_for(context: Context, task: Task, watch: Watch, event: Event, seen: str | None) -> None:
    """A head that came and was closed between two polls gets a line in the history."""
    key = replace(event, state="open").key
    if key != seen and passes_filters(task, event):
        run = _add(context, watch, event, key)
        if run.state == "queued" and (why := why_outdated(task, run, event)):
            attempts.cancel(context, [run], why)
