"""Finding words in runs and items. A word is any piece of text, since Chinese has no spaces."""

from collections.abc import Iterator
from itertools import islice

from yoda_desk.store.database import Database, to_json

_LIKE = "LIKE ? ESCAPE '\\'"
_NAMED_TASKS = f"SELECT id FROM tasks WHERE name {_LIKE}"
_TASK_IS_NAMED = f"task_id IN ({_NAMED_TASKS})"
#: Each of these gives the newest ids below a bound, up to a limit.
_NEWEST = "< ? ORDER BY 1 DESC LIMIT ?"
_INDEXED = f"SELECT rowid FROM run_words WHERE run_words MATCH ? AND rowid {_NEWEST}"
_OF_TASKS = f"SELECT id FROM runs INDEXED BY runs_by_task WHERE {_TASK_IS_NAMED} AND id {_NEWEST}"
#: A run enters the index when it ends.
_FOUND_OR_UNFINISHED = """id IN (SELECT value FROM json_each(?) UNION ALL
    SELECT id FROM runs INDEXED BY runs_unfinished WHERE state != 'finished' AND id >= ? AND id < ?)"""
#: How many runs are read, or looked up, at a time.
_STRETCH = 1000
#: Where more than one run in this many may match, reading them all is quicker than looking each up.
_DENSE = 4
#: A short word that goes on in more ways than this is common, and fills a page without the index.
_MOST_ENDINGS = 500

#: Queries, each with its word. Together they give all the runs that may match.
_Lookup = list[tuple[str, list[str]]]


def _words(search: str) -> list[str]:
    return search[:500].split()


def _pattern(word: str) -> str:
    return "%" + word.replace("\\", "\\\\").replace("%", "\\%").replace("_", "\\_") + "%"


def containing(search: str, *columns: str) -> tuple[list[str], list[str]]:
    """Conditions and their values for rows with every word, in one of the columns or in their task's name."""
    words, places = _words(search), [_TASK_IS_NAMED, *(f"{column} {_LIKE}" for column in columns)]
    return [f"({' OR '.join(places)})"] * len(words), [_pattern(word) for word in words for _ in places]


def stretches(db: Database, search: str) -> Iterator[tuple[str, list[object]]]:
    """Conditions on a run's id, from the newest to the oldest. They leave out no run that has every word."""
    below, length = db.execute("SELECT coalesce(max(id), 0) + 1 FROM runs").fetchone()[0], _STRETCH
    # A common word fills its page with these.
    yield "id >= ?", [below := below - length]
    lookups = _lookups(db, search)
    while below > 1:
        found = min((_newest(db, lookup, below) for lookup in lookups), key=_reach, default=None)
        if found is not None and (not _reach(found) or below - _reach(found) > _DENSE * _STRETCH):
            yield _FOUND_OR_UNFINISHED, [to_json(found), _reach(found), below]
            below = _reach(found)
        else:
            length *= 2
            yield "id >= ? AND id < ?", [below - length, below]
            below -= length


def _newest(db: Database, lookup: _Lookup, below: int) -> list[int]:
    found = {row[0] for query, word in lookup for row in db.execute(query, [*word, below, _STRETCH])}
    return sorted(found, reverse=True)[:_STRETCH]


def _reach(found: list[int]) -> int:
    """The id down to which none is missing."""
    return found[-1] if len(found) == _STRETCH else 0


def _lookups(db: Database, search: str) -> list[_Lookup]:
    """One for each word in a task's name, since that task's runs need not have it, and one for all others."""
    lookups, together = list[_Lookup](), []
    for word in dict.fromkeys(_words(search)):
        if not (wanted := _trigrams(db, word)):
            continue
        if db.execute(_NAMED_TASKS, [_pattern(word)]).fetchone():
            lookups.append([(_INDEXED, [wanted]), (_OF_TASKS, [_pattern(word)])])
        else:
            together.append(wanted)
    if together:
        lookups.append([(_INDEXED, [" AND ".join(together)])])
    return lookups


def _trigrams(db: Database, word: str) -> str:
    """The word as a query of FTS5. Empty if the index is of no use for it."""
    if "\0" in word:  # SQLite's text ends there
        return ""
    if len(word) >= 3:
        return " AND ".join({_quoted(word[at : at + 3]) for at in range(len(word) - 2)})
    if any(letter.lower() != letter.upper() for letter in word if not letter.isascii()):
        return ""  # only the index knows how it folds these
    starting = list(islice(_starting_with(db, word.lower()), _MOST_ENDINGS + 1))
    # Two letters alone are no trigram, and so match nothing.
    return f"({' OR '.join(map(_quoted, starting or [word]))})" if len(starting) <= _MOST_ENDINGS else ""


def _starting_with(db: Database, word: str) -> Iterator[str]:
    """From each trigram straight to the next: the table has a row for each run that has it."""
    query = "SELECT term FROM run_trigrams WHERE term BETWEEN ? AND ? LIMIT 1"
    start = word
    while row := db.execute(query, [start, word + "\U0010ffff" * 2]).fetchone():
        yield row[0]
        start = row[0] + "\x01"


def _quoted(trigram: str) -> str:
    return '"' + trigram.replace('"', '""') + '"'
