"""What the window shows at a glance."""

from msgspec import Struct

from yoda_desk.domain.errors import InputError
from yoda_desk.domain.inbox.item import ActionRecord, Item
from yoda_desk.domain.runs.run import Run
from yoda_desk.domain.settings import Settings
from yoda_desk.domain.tasks.task import Mode, Task
from yoda_desk.store import items, runs, state, tasks, waiting
from yoda_desk.store.database import Database, to_json


class Status(Struct, frozen=True, kw_only=True):
    has_tasks: bool = False
    has_items: bool = False
    #: Open, unread items by kind.
    unread: dict[str, int] = {}
    running: int = 0
    queued: int = 0
    #: The name and time of the task that runs next.
    next_run: tuple[str, float] | None = None
    all_paused: bool = False
    settings: Settings = Settings()


def status(db: Database) -> Status:
    counts = dict(db.execute("SELECT state, count(*) FROM runs WHERE state != 'finished' GROUP BY state"))
    upcoming = db.execute(
        """SELECT name, next_run_at FROM tasks WHERE hold IS NULL AND next_run_at IS NOT NULL
        AND coalesce((SELECT min(braked) FROM folders WHERE task_id = tasks.id), 0) = 0
        ORDER BY next_run_at LIMIT 1"""
    ).fetchone()
    return Status(
        has_tasks=bool(db.execute("SELECT 1 FROM tasks").fetchone()),
        has_items=bool(db.execute("SELECT 1 FROM items WHERE state = 'open'").fetchone()),
        unread=items.unread(db),
        running=counts.get("running", 0),
        queued=counts.get("queued", 0),
        next_run=(upcoming[0], upcoming[1]) if upcoming else None,
        all_paused=state.all_paused(db),
        settings=state.settings(db),
    )


class AboutRun(Struct, frozen=True):
    run: Run
    #: The ids and titles of the first few items that it filed.
    items: list[tuple[int, str]]


def about_run(db: Database, run_id: int) -> AboutRun | None:
    try:
        run = runs.get(db, run_id)
    except InputError:
        return None
    query = "SELECT id, title FROM items JOIN sightings ON id = item_id WHERE sightings.run_id = ? LIMIT 20"
    filed = [(row[0], row[1]) for row in db.execute(query, [run_id])]
    return AboutRun(run, filed)


class AboutItem(Struct, frozen=True, kw_only=True):
    item: Item
    task: Task | None
    #: The run whose changes wait on it, or else the one that last saw it.
    run: Run | None
    #: What a reply runs in, unless another mode is chosen.
    reply_mode: Mode | None
    actions: list[ActionRecord]
    #: Failures in a row in its folder.
    failures: int
    #: A run in its folder that is running or queued.
    under_way: Run | None


def about_item(db: Database, item_id: int) -> AboutItem | None:
    # These bring much of the domain with them, which a list of items can do without.
    from yoda_desk.domain.shapes import actions_on
    from yoda_desk.store import conversations

    try:
        item = items.get(db, item_id)
    except InputError:
        return None
    record, found = tasks.get(db, item.task_id), about_run(db, item.run_id or 0)
    task, run = record.task if record else None, waiting.run_of(db, item) or (found.run if found else None)
    return AboutItem(
        item=item,
        task=task,
        run=run,
        reply_mode=(conversations.task_in(db, run, task) if run else task).permission_mode if task else None,
        actions=actions_on(item, task, items.actions_of(db, item_id)),
        failures=tasks.folder(db, item.task_id, item.workdir).failures,
        under_way=runs.next_on(db, item.task_id, item.workdir, item.subject),
    )


def started_actions(db: Database, item_ids: list[int]) -> dict[int, list[ActionRecord]]:
    """By item id, and without their output."""
    query = """SELECT item_id, name, state FROM actions
        WHERE item_id IN (SELECT value FROM json_each(?)) AND +state != 'offered'"""
    found: dict[int, list[ActionRecord]] = {}
    for row in db.execute(query, [to_json(item_ids)]):
        found.setdefault(row["item_id"], []).append(ActionRecord(**row))
    return found


class Period(Struct, frozen=True):
    """What a digest lacks to account for every run."""

    #: No earlier than the first task.
    since: float
    due_and_queued: int
    started: int
    cancelled: int


def period(db: Database, since: float) -> Period:
    first = db.execute("SELECT coalesce(min(created_at), 0) FROM tasks").fetchone()[0]
    query = "SELECT count(*), count(*) FILTER (WHERE outcome = 'cancelled') FROM runs WHERE started_at >= ?"
    return Period(max(since, first), _due_and_queued(db, since), *db.execute(query, [since]).fetchone())


def _due_and_queued(db: Database, since: float) -> int:
    query = (
        "SELECT total(due_count) FROM runs WHERE state != 'finished' AND started_at IS NULL AND +due_at >= ?"
    )
    return int(db.execute(query, [since]).fetchone()[0])


def past_runs(db: Database, limit: int) -> list[Run]:
    query = "SELECT id FROM runs WHERE state = 'finished' ORDER BY id DESC LIMIT ?"
    return [runs.get(db, row[0]) for row in db.execute(query, [limit]).fetchall()]


def task_names(db: Database) -> dict[str, str]:
    """By id."""
    return dict(db.execute("SELECT id, name FROM tasks ORDER BY name_key"))
