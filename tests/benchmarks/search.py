"""Searching a million runs, beside reading all of 100,000, as a search without the index does."""

from functools import partial

from tests.benchmarks.desks import TENFOLD, USUAL, filled_desk
from tests.benchmarks.measuring import compare, in_turn, milliseconds
from yoda_desk.store import runs
from yoda_desk.store.search import containing

_PAGE = 100
#: Each summary is the same sentence, with the run's number as 第7號.
_SEARCHES = {
    "a word of one old run": "第7號",
    "a word of no run": "timeout",
    "two letters of no run": "逾時",
    "a rare and a common word": "advisories 第7號",
    "a task that ran once": "writer",
    "a word of every run": "advisories",
    "a letter of every run": "e",
    "a common word of old runs": "第1",
    # Each is in a tenth of the runs, and no run has both.
    "two short words, far apart": "第1 第2",
    "two short words, in turn": "7號 8號",
}


def _read_all(db):
    conditions, values = containing("第7號", "summary", "subject")
    return db.execute(f"SELECT * FROM runs WHERE {conditions[0]} ORDER BY id DESC", values).fetchall()


def million():
    with filled_desk(USUAL) as (usual, _), filled_desk(TENFOLD) as (tenfold, _):
        searches = (partial(tenfold.read, runs.newest, _PAGE, search=words) for words in _SEARCHES.values())
        timed = (partial(milliseconds, one) for one in (partial(usual.read, _read_all), *searches))
        baseline, *ours = in_turn(9, *timed)
    for name, figure in zip(_SEARCHES, ours, strict=True):
        compare(f"A million runs: {name}", figure, baseline, "ms", at_most=1)
