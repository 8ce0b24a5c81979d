"""Runs: the queue and the history."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from yoda_desk.domain.errors import InputError
from yoda_desk.domain.language import tr
from yoda_desk.domain.runs.kinds import KINDS
from yoda_desk.domain.runs.run import Run
from yoda_desk.domain.tasks.task import Task
from yoda_desk.store.database import Database, insert, to_json, to_struct, update
from yoda_desk.store.search import containing, stretches

_COLUMNS = ", ".join(f'runs."{name}"' for name in Run.__struct_fields__ if name != "task")
_SELECT = f"SELECT {_COLUMNS}, (SELECT name FROM tasks WHERE id = task_id) AS task FROM runs"
# SQLite uses a partial index only if the query repeats its condition.
_UNFINISHED = "state != 'finished'"
_WAITING = "state = 'queued' AND not_before > 0"
_ROUTINE = f"""+"trigger" IN {tuple(name for name, kind in KINDS.items() if kind.is_routine)}"""
_GOOD = f"agent_started AND outcome IN ('findings', 'silent') AND {_ROUTINE}"


def _where(db: Database, condition: str, *values: object) -> list[Run]:
    return [to_struct(row, Run, "evidence") for row in db.execute(f"{_SELECT} WHERE {condition}", values)]


def _one(db: Database, condition: str, *values: object) -> Run | None:
    return next(iter(_where(db, f"{condition} LIMIT 1", *values)), None)


def _columns(run: Run) -> dict[str, Any]:
    values = asdict(run) | {"evidence": to_json(run.evidence)}
    del values["id"], values["task"]
    return values


def get(db: Database, run_id: int) -> Run:
    if run := _one(db, "id = ?", run_id):
        return run
    raise InputError(tr("There is no run {id}.").format(id=run_id))


def newest(
    db: Database,
    limit: int,
    *,
    task_id: str | None = None,
    outcome: str | None = None,
    search: str = "",
) -> list[Run]:
    conditions, words = containing(search, "summary", "subject")
    filters = {"task_id = ?": task_id, "outcome = ?": outcome}
    chosen = {condition: value for condition, value in filters.items() if value is not None}
    found: list[Run] = []
    for stretch, ids in stretches(db, search) if words else [("1", [])]:
        condition = " AND ".join([stretch, *chosen, *conditions]) + " ORDER BY id DESC LIMIT ?"
        found += _where(db, condition, *ids, *chosen.values(), *words, limit - len(found))
        if len(found) == limit:
            break
    return found


def of_item(db: Database, item_id: int, limit: int) -> list[Run]:
    """With those that saw the items that are merged into it, but not their fixes and replies."""
    seen = """SELECT run_id FROM sightings WHERE item_id = ? UNION ALL
        SELECT run_id FROM sightings AS seen JOIN runs AS other ON other.id = run_id
        WHERE seen.item_id IN (SELECT id FROM items WHERE merged_into = ?) AND other.item_id IS NULL"""
    return _where(db, f"id IN ({seen}) ORDER BY id DESC LIMIT ?", item_id, item_id, limit)


def with_key(db: Database, task_id: str, workdir: str, trigger: str, key: str) -> Run | None:
    """The newest attempt."""
    condition = 'task_id = ? AND workdir = ? AND "trigger" = ? AND "key" = ? ORDER BY attempt DESC'
    return _one(db, condition, task_id, workdir, trigger, key)


def attempts_from(db: Database, run: Run, attempt: int) -> list[Run]:
    condition = (
        'task_id = ? AND workdir = ? AND "trigger" = ? AND "key" = ? AND attempt >= ? ORDER BY attempt'
    )
    return _where(db, condition, run.task_id, run.workdir, run.trigger, run.key, attempt)


def queue_items(
    db: Database, task_id: str, standing: str | None = None, limit: int | None = None
) -> list[Run]:
    """The newest attempt of each key that `each` has listed, newest first: waiting, done or failed."""
    newest_ids = (
        """SELECT max(id) FROM runs WHERE task_id = ? AND "trigger" = 'queue' GROUP BY workdir, "key" """
    )
    newest_first = db.execute(f"{_SELECT} WHERE id IN ({newest_ids}) ORDER BY id DESC", [task_id])
    found = (to_struct(row, Run, "evidence") for row in newest_first)
    return list(islice((run for run in found if standing in (None, _standing(run))), limit))


def _standing(run: Run) -> str:
    return "waiting" if run.state != "finished" else "done" if run.good else "failed"


def family(db: Database, run_ids: Sequence[int]) -> list[Run]:
    """Those runs, their further attempts, and the queue items that they listed."""
    found = [
        attempt
        for run_id in run_ids
        for run in [get(db, run_id)]
        for attempt in attempts_from(db, run, run.attempt)
    ]
    listed = """parent_id IN (SELECT value FROM json_each(?)) AND "trigger" = 'queue' ORDER BY id"""
    return found + _where(db, listed, to_json([run.id for run in found]))


def last_in_folder(db: Database, task_id: str, workdir: str) -> Run | None:
    return _one(db, "task_id = ? AND +workdir = ? ORDER BY id DESC", task_id, workdir)


def good_before(db: Database, run: Run) -> Run | None:
    """The last good run at the task's usual work in that folder, and on that subject."""
    condition = f"task_id = ? AND +workdir = ? AND subject = ? AND id < ? AND {_GOOD} ORDER BY id DESC"
    return _one(db, condition, run.task_id, run.workdir, run.subject, run.id)


def started_before(db: Database, run: Run) -> Run | None:
    """The last run at the task's usual work in that folder, however it ended."""
    condition = f"task_id = ? AND +workdir = ? AND id < ? AND started_at AND {_ROUTINE} ORDER BY id DESC"
    return _one(db, condition, run.task_id, run.workdir, run.id)


def replayable(db: Database, task_id: str, limit: int) -> list[Run]:
    """Newest first."""
    condition = (
        f"task_id = ? AND state = 'finished' AND agent_started AND {_ROUTINE} ORDER BY id DESC LIMIT ?"
    )
    return _where(db, condition, task_id, limit)


def unfinished(db: Database, task_id: str | None = None, limit: int = -1) -> list[Run]:
    """Running ones first."""
    return _where(
        db,
        f"{_UNFINISHED} AND task_id = coalesce(?, task_id) ORDER BY state DESC, +id LIMIT ?",
        task_id,
        limit,
    )


def next_on(db: Database, task_id: str, workdir: str, subject: str) -> Run | None:
    """The run on that subject that is running, or else the first that is queued."""
    found = f"""SELECT id FROM runs INDEXED BY runs_unfinished WHERE {_UNFINISHED}
        AND state IN ('running', 'queued') AND task_id = ? AND workdir = ? AND subject = ?"""
    return _one(db, f"id IN ({found}) ORDER BY state DESC, id", task_id, workdir, subject)


def running(db: Database) -> list[Run]:
    return _where(db, f"{_UNFINISHED} AND state = 'running'")


def queued_in_folder(db: Database, task_id: str, workdir: str) -> list[Run]:
    """The queued runs of a folder. Queue items are left out, since they can be thousands."""
    condition = (
        f"""{_UNFINISHED} AND state = 'queued' AND task_id = ? AND workdir = ? AND "trigger" != 'queue'"""
    )
    return _where(
        db, f"id IN (SELECT id FROM runs INDEXED BY runs_unfinished WHERE {condition})", task_id, workdir
    )


def ready(db: Database, now: float) -> list[Run]:
    """The oldest startable run of each kind, in each folder."""
    kind = 'task_id, workdir, by_hand, "trigger"'
    oldest = f"""id = (
        SELECT id FROM runs INDEXED BY runs_unfinished WHERE {_UNFINISHED} AND state = 'queued'
        AND not_before <= ? AND ({kind}) >= (?, ?, ?, ?) ORDER BY {kind}, id)"""
    # From each kind straight to the next: GROUP BY would read thousands of queue items at every tick.
    found, following = [], ("", "", False, "")
    while run := _one(db, oldest, now, *following):
        found.append(run)
        following = run.task_id, run.workdir, run.by_hand, f"{run.trigger} "
    return found


def any_reminder_waits(db: Database) -> bool:
    """No other run is without a folder."""
    query = f"""SELECT 1 FROM runs INDEXED BY runs_unfinished WHERE {_UNFINISHED} AND state = 'queued'
        AND task_id IN (SELECT id FROM tasks) AND workdir = ''"""
    return bool(db.execute(query).fetchone())


def next_start(db: Database, now: float) -> float | None:
    query = f"SELECT min(not_before) FROM runs WHERE not_before > ? AND {_WAITING}"
    start: float | None = db.execute(query, [now]).fetchone()[0]
    return start


def bring_forward(db: Database, latest: float) -> None:
    """After the clock was corrected, no queued run waits for a time that the wrong clock set."""
    db.execute(f"UPDATE runs SET not_before = ?1 WHERE {_UNFINISHED} AND not_before > ?1", [latest])


def add(db: Database, run: Run, input_text: str | None = None) -> Run:
    return replace(run, id=insert(db, "runs", _columns(run) | {"input": input_text}))


def save(db: Database, run: Run) -> None:
    update(db, "runs", run.id, _columns(run))


def change(db: Database, run_ids: Sequence[int], **values: object) -> None:
    """In one statement: the search index would be written out after each of thousands."""
    settings = ", ".join(f"{name} = ?" for name in values)
    query = f"UPDATE runs SET {settings} WHERE id IN (SELECT value FROM json_each(?))"
    db.execute(query, [*values.values(), to_json(run_ids)])


def take_snapshot(db: Database, run: Run, task: Task) -> None:
    """A queued run that has one runs that, and not the stored task."""
    from hashlib import blake2b

    spec = to_json(task)
    digest = blake2b((run.task_id + spec).encode(), digest_size=12).hexdigest()
    insert(db, "snapshots", {"digest": digest, "task_id": run.task_id, "spec": spec}, "INSERT OR IGNORE")
    update(db, "runs", run.id, {"snapshot": digest})


def claim(db: Database, run: Run, task: Task, now: float) -> Run:
    """Mark a queued run as running, with a snapshot of its task."""
    take_snapshot(db, run, task)
    claimed = db.execute(
        "UPDATE runs SET state = 'running', started_at = ?, model = ? WHERE id = ? AND state = 'queued'",
        [now, task.model, run.id],
    )
    assert claimed.rowcount == 1, "only the engine writes, and it claims a run once"
    return replace(run, state="running", started_at=now, model=task.model)


def snapshot(db: Database, run_id: int) -> Task | None:
    """The task as it was when the run started."""
    row = db.execute(
        "SELECT spec FROM snapshots JOIN runs ON snapshot = digest WHERE id = ?", [run_id]
    ).fetchone()
    return msgspec.json.decode(row[0], type=Task) if row else None


def input_of(db: Database, run_id: int) -> str | None:
    text: str | None = db.execute("SELECT input FROM runs WHERE id = ?", [run_id]).fetchone()[0]
    return text


def recent_times(db: Database, run: Run) -> tuple[float, ...]:
    times = db.execute("SELECT recent_times FROM runs WHERE id = ?", [run.id]).fetchone()[0]
    return tuple(msgspec.json.decode(times)) if times else (run.due_at,)


def set_recent_times(db: Database, run_id: int, times: Sequence[float]) -> None:
    update(db, "runs", run_id, {"recent_times": to_json(times)})


def started_ids(db: Database, task_id: str) -> list[int]:
    return [row[0] for row in db.execute("SELECT id FROM runs WHERE task_id = ? AND started_at", [task_id])]


def expendable(db: Database, run_ids: Sequence[int], before: float) -> list[int]:
    """Those that were silent, ended before that time, and that no item still in the inbox refers to."""
    query = """
        SELECT id FROM runs WHERE id IN (SELECT value FROM json_each(?))
        AND outcome = 'silent' AND finished_at < ? AND NOT EXISTS (
            SELECT 1 FROM sightings JOIN items ON items.id = item_id
            WHERE sightings.run_id = runs.id AND items.state IN ('open', 'snoozed'))"""
    return [row[0] for row in db.execute(query, [to_json(run_ids), before])]


def number_from(db: Database, run_id: int) -> None:
    """New runs get ids above this one."""
    highest = db.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'runs'").fetchone()[
        0
    ]
    db.execute("DELETE FROM sqlite_sequence WHERE name = 'runs'")
    db.execute("INSERT INTO sqlite_sequence VALUES ('runs', ?)", [max(highest, run_id)])


def failure_is_filed(db: Database, run_id: int) -> bool:
    query = (
        "SELECT 1 FROM sightings JOIN items ON id = item_id WHERE sightings.run_id = ? AND kind = 'failure'"
    )
    return bool(db.execute(query, [run_id]).fetchone())


def any_waits_for_retry(db: Database) -> bool:
    query = f"SELECT 1 FROM runs WHERE {_WAITING} AND attempt > 1"
    return bool(db.execute(query).fetchone())


def queued_by(db: Database, parent_id: int) -> list[Run]:
    """The queue items of a listing that have not started."""
    return _where(db, """parent_id = ? AND "trigger" = 'queue' AND +state = 'queued'""", parent_id)


def stranded(db: Database, item_id: int) -> list[Run]:
    """Of the runs that met a cause which many tasks share, those that no later run has replaced."""
    # Each HTTP request stands for itself. Otherwise a later run on the same subject does the same work.
    condition = """id IN (SELECT run_id FROM sightings WHERE item_id = ?) AND NOT EXISTS (
        SELECT 1 FROM runs AS later INDEXED BY runs_by_task
        WHERE later.task_id = runs.task_id AND later.id > runs.id
        AND later.workdir = runs.workdir AND later.subject = runs.subject AND later.outcome IS NOT 'skipped'
        AND later."trigger" != 'replay'
        AND (runs."trigger" != 'http' OR later."key" = runs."key"))"""
    return _where(db, condition, item_id)
