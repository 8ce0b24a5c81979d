"""Opening the engine's database, whatever state it is in."""

import sqlite3
from contextlib import closing
from pathlib import Path

from yoda_desk.domain.inbox import notices
from yoda_desk.engine.context import Context
from yoda_desk.engine.inbox import items as inbox
from yoda_desk.store import backups, items, runs, state, tasks
from yoda_desk.store.database import Database, is_damage, open_for_writing, transaction
from yoda_desk.system.clock import Clock
from yoda_desk.system.paths import Home


def open_context(home: Home, clock: Clock) -> Context:
    """A damaged database is set aside, and the new one says so."""
    had_data = home.database.exists() and home.database.stat().st_size > 0
    aside = None
    try:
        if home.damage_mark.exists() and had_data:
            aside = backups.set_aside(home.database, clock.now(), "damaged")
        db = _open(home, clock)
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        aside = backups.set_aside(home.database, clock.now(), "damaged")
        db = _open(home, clock)
    context = Context(home, db, clock)
    if aside or not had_data:
        _keep_run_folders(context)
        backup = backups.spare_newest(home.backups)
        if aside or backup:
            inbox.file(context, notices.damaged_database(aside, backup))
    home.damage_mark.unlink(missing_ok=True)
    return context


def _open(home: Home, clock: Clock) -> Database:
    def back_up(version: int) -> None:
        backups.make(home.database, home.backups, clock.now(), f"version-{version}")

    db = open_for_writing(home.database, back_up)
    try:
        # What the engine reads first. Damage elsewhere is found when it is met, or by the daily backup.
        state.settings(db), tasks.next_wake(db), runs.running(db), items.actions_in(db, "running")
    except BaseException:
        db.close()
        raise
    return db


def _keep_run_folders(context: Context) -> None:
    """New runs must not take the ids, and so the folders, of runs that this database does not know."""
    known = (int(path.name) for path in context.home.runs.glob("*") if path.name.isdecimal())
    if highest := max(known, default=0):
        runs.number_from(context.db, highest)


def restore(context: Context, staged: Path, backup: Path) -> Path:
    """Put a staged backup in place. Returns where the database that it replaces went."""
    from yoda_desk.engine.run.recovery import end_what_a_backup_had_under_way

    home, news, tokens = context.home, items.latest_news(context.db), backups.tokens_of(context.db)
    aside = backups.name_aside(home.database, context.now(), "replaced")
    with closing(sqlite3.connect(aside)) as copy:
        context.db.backup(copy)
    # Into the open file, in one transaction: clients may be reading it, so it must not move.
    with closing(open_for_writing(staged)) as migrated:
        migrated.backup(context.db)
    staged.unlink()
    with transaction(context.db):
        _keep_run_folders(context)
        state.put(context.db, "all_paused", True)
        state.put(context.db, "news", max(news, items.latest_news(context.db)))
        backups.keep_tokens(context.db, tokens)
        end_what_a_backup_had_under_way(context)
        inbox.file(context, notices.restored(str(backup)))
    return aside
