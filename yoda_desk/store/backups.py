"""Copies of the database. Those that copy block, and open connections of their own."""

import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from yoda_desk.domain.errors import InputError
from yoda_desk.domain.language import tr
from yoda_desk.store.database import Database, checked_version

DAILY_KEPT = 7
#: How many are kept of each label. All are kept of any other.
_KEPT = {"daily": DAILY_KEPT, "edited": 1}


def stamp(now: float) -> str:
    return f"{datetime.fromtimestamp(now, UTC):%Y%m%dT%H%M%SZ}"


def newest_first(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.db"), reverse=True)


def make(database: Path, folder: Path, now: float, label: str) -> Path:
    """Raises sqlite3.DatabaseError for a damaged database, which must not push good backups out."""
    folder.mkdir(exist_ok=True)
    while (backup := folder / f"{stamp(now)}-{label}.db").exists():
        now += 1
    partial = folder / f"{label}.partial"
    try:
        _copy(database, partial)
        partial.replace(backup)
    finally:
        partial.unlink(missing_ok=True)
    for old in sorted(folder.glob(f"*-{label}.db"), reverse=True)[_KEPT[label] :] if label in _KEPT else ():
        old.unlink()
    return backup


def spare_newest(folder: Path) -> Path | None:
    """After a loss of data. No backup of what is made from then on may push this one out."""
    if not (backups := newest_first(folder)):
        return None
    newest = backups[0]
    made, _, label = newest.stem.partition("-")
    return newest.replace(newest.with_stem(f"{made}-before-damage")) if label in _KEPT else newest


def stage(backup: Path, database: Path) -> Path:
    """A checked copy of a backup, beside the database that it is to replace."""
    staged = database.with_suffix(".restoring")
    try:
        with closing(sqlite3.connect(f"{backup.as_uri()}?mode=ro", uri=True)) as db:
            if not checked_version(db, backup):
                raise sqlite3.DatabaseError(tr("it holds no data of Yoda Desk"))
            db.execute("SELECT name_key, spec FROM tasks LIMIT 1")
        _copy(backup, staged)
    except sqlite3.Error as error:
        staged.unlink(missing_ok=True)
        raise InputError(
            tr("{backup} cannot be restored: {error}.").format(backup=backup, error=error)
        ) from None
    return staged


def name_aside(database: Path, now: float, label: str) -> Path:
    target = database.with_name(f"{label}-{stamp(now)}.db")
    while target.exists():
        target = target.with_stem(f"{target.stem}+")
    return target


def set_aside(database: Path, now: float, label: str) -> Path:
    """Move a closed database, and its journal, out of the way."""
    target = name_aside(database, now, label)
    for suffix in ("-wal", "-shm", ""):
        if (part := Path(f"{database}{suffix}")).exists():
            part.rename(f"{target}{suffix}")
    return target


def _copy(source: Path, target: Path) -> None:
    target.unlink(missing_ok=True)
    with (
        closing(sqlite3.connect(f"{source.as_uri()}?mode=ro", uri=True)) as original,
        closing(sqlite3.connect(target)) as copy,
    ):
        for db in (original, copy):
            # Each page is read once, and the memory of a cache would stay with the idle engine.
            db.execute("PRAGMA cache_size = 10")
        original.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")
        if (problem := copy.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            error = sqlite3.DatabaseError(problem)
            error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
            raise error


def last_daily(folder: Path) -> float:
    """When the newest daily backup was made; 0 if none was."""
    with suppress(ValueError):
        newest = max(path.name for path in folder.glob("*-daily.db"))
        return datetime.fromisoformat(newest.partition("-")[0]).timestamp()
    return 0


def tokens_of(db: Database) -> list[sqlite3.Row]:
    return db.execute("SELECT digest, created_at, task_id FROM tokens").fetchall()


def keep_tokens(db: Database, tokens: list[sqlite3.Row]) -> None:
    """A restore must not bring back a token that was revoked since."""
    db.execute("DELETE FROM tokens")
    db.executemany(
        "INSERT INTO tokens (digest, created_at, task_id) SELECT ?, ?, id FROM tasks WHERE id = ?", tokens
    )
