"""From the items that a task's `each` script lists to their runs."""

from collections.abc import Mapping, Sequence

from yoda_desk.domain.runs.run import SHARED_REASONS, Run
from yoda_desk.engine.context import Context
from yoda_desk.engine.scheduling import attempts
from yoda_desk.store import runs, tasks


def next_in_turn(context: Context, run: Run, listed: Mapping[str, str], limit: int) -> list[tuple[str, str]]:
    """Those of the listed keys whose turn it is, each with its line."""
    waiting, new, owed = [], [], {}
    for key in listed:
        last = runs.with_key(context.db, run.task_id, run.workdir, "queue", key)
        if last is None:
            new.append(key)
        elif last.state == "queued":
            waiting.append(key)
        elif _is_still_owed(last):
            owed[key] = last.attempt
    # Keys that came to nothing go last, oldest try first, or they could starve the rest.
    return [(key, listed[key]) for key in [*waiting, *new, *sorted(owed, key=owed.__getitem__)][:limit]]


def _is_still_owed(last: Run) -> bool:
    """A good run ends a key. After a failure of its own, or half its work, it waits for a person."""
    if last.evidence.tool_ran:
        return False
    if last.outcome == "failed":
        return last.reason in SHARED_REASONS or last.evidence.faults[0].passing
    return last.state == "finished" and not last.good


def enqueue(context: Context, run: Run, taken: Sequence[tuple[str, str]]) -> None:
    """Queue the items for `run`, which listed them. One that waits already becomes this listing's."""
    if not taken:
        return
    record, ids = tasks.with_id(context.db, run.task_id), []
    for key, line in taken:
        first = attempts.first(record, run.workdir, "queue", key, run.due_at, subject=key)
        item = attempts.add(context, first, line)
        ids.append((attempts.again(context, item, line) if item.state == "finished" else item).id)
    runs.change(
        context.db, ids, parent_id=run.id, by_hand=run.by_hand, attended=run.attended, due_at=run.due_at
    )
