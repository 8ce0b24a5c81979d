"""The only module that adds runs and numbers their attempts. It also ends those that never start."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from yoda_desk.domain.duration import parse_duration
from yoda_desk.domain.errors import InputError
from yoda_desk.domain.language import tr
from yoda_desk.domain.runs.kinds import kind_of
from yoda_desk.domain.runs.run import Evidence, Run, Trigger
from yoda_desk.domain.tasks.task import TaskRecord
from yoda_desk.engine.context import Context
from yoda_desk.engine.inbox import failures
from yoda_desk.store import runs, tasks

#: A further attempt keeps all of a run but these.
_UNTRIED: dict[str, Any] = {
    "state": "queued",
    "summary": "",
    "due_count": 0,
    "not_before": 0,
    "agent_started": False,
    **dict.fromkeys(("outcome", "reason", "first_due_at", "started_at", "finished_at")),
    **dict.fromkeys(("model", "cost_usd", "tokens")),
    "evidence": Evidence(),
}


def fresh_key() -> str:
    return os.urandom(8).hex()


def runnable(context: Context, task_id: str) -> TaskRecord:
    record = tasks.with_id(context.db, task_id)
    if record.damage:
        raise InputError(f"{record.task.name}: {record.damage}")
    if record.hold == "draft":
        raise InputError(
            tr('"{task}" is a draft. Nothing of it runs until it is approved.').format(task=record.task.name)
        )
    return record


def first(record: TaskRecord, workdir: str, trigger: Trigger, key: str, due_at: float, **more: Any) -> Run:
    """A first attempt, not stored yet."""
    place = {"task_id": record.id, "task": record.task.name, "workdir": workdir}
    return Run(id=0, **place, trigger=trigger, key=key, due_at=due_at, **more)  # type: ignore[arg-type]


def latest(context: Context, run: Run) -> Run | None:
    """The newest attempt for the same cause."""
    return runs.with_key(context.db, run.task_id, run.workdir, run.trigger, run.key)


def add(context: Context, run: Run, input_text: str | None = None) -> Run:
    """Nothing runs twice for one cause, so a repeated key returns the run that has it."""
    return latest(context, run) or append(context, run, input_text)


def append(context: Context, run: Run, input_text: str | None = None) -> Run:
    """Store the run as the next attempt for its key, whatever came before."""
    last = latest(context, run)
    return runs.add(context.db, replace(run, id=0, attempt=last.attempt + 1 if last else 1), input_text)


def again(context: Context, run: Run, input_text: str | None = None, **changes: Any) -> Run:
    """Queue a further attempt, on the same input unless told otherwise. One that is to come is returned."""
    last = latest(context, run) or run
    if last.state != "finished":
        return last
    given = runs.input_of(context.db, last.id) if input_text is None else input_text
    return append(context, replace(last, **_UNTRIED | changes), given)


def take_up_stranded(context: Context, item_id: int) -> list[Run]:
    """The agent works again. Runs that failed only for want of it, and were not replaced, go again."""
    now, retried = context.now(), []
    for run in runs.stranded(context.db, item_id):
        record, stands_for = tasks.with_id(context.db, run.task_id), kind_of(run).stands_for
        in_time = record.hold != "paused" and now - run.due_at <= parse_duration(record.task.catch_up)
        wanted = stands_for in ("request", "event") or (stands_for == "due_time" and in_time)
        if wanted and not (run.evidence.tool_ran or run.by_hand):
            again(context, run, not_before=now)
            retried.append(run)
    return retried


def cancel(context: Context, waiting: Sequence[Run], why: str = "") -> None:
    """For runs that have not started."""
    ending = {"state": "finished", "outcome": "cancelled", "finished_at": context.now()}
    runs.change(context.db, [run.id for run in waiting], summary=why or tr("Cancelled."), **ending)
    for run in waiting:
        if run.tries:
            file_earlier_failure(context, run)


def cancel_all(context: Context, task_id: str | None, why: str, chosen: Callable[[Run], bool]) -> list[Run]:
    cancelled = [run for run in runs.unfinished(context.db, task_id) if run.state == "queued" and chosen(run)]
    cancel(context, cancelled, why)
    return cancelled


def drop_for_pause(context: Context, task_id: str | None) -> None:
    """Cancel what a hold does not reach: a Run now that waits for a retry, and a finished task's run."""
    record = tasks.get(context.db, task_id) if task_id else None
    finished = bool(record and record.hold == "finished")

    def escapes(run: Run) -> bool:
        return run.not_before > context.now() if run.by_hand else finished

    for run in cancel_all(context, task_id, tr("It was paused while it waited."), escapes):
        if run.attempt > 1 and run.by_hand:
            file_earlier_failure(context, run)


def file_earlier_failure(context: Context, run: Run, only_with_input: bool = False) -> None:
    """A failure is kept from the inbox while a further attempt is to come. This one has come to nothing."""
    earlier = runs.attempts_from(context.db, run, run.attempt - 1)[0]
    if only_with_input and not failures.own_input(context, earlier):
        return
    if earlier.outcome == "failed" and not runs.failure_is_filed(context.db, earlier.id):
        failures.file(context, earlier)
