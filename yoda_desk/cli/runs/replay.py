"""`replay`."""

from functools import partial
from pathlib import Path

import click
from msgspec import to_builtins

from yoda_desk.cli import wording
from yoda_desk.cli.options import json_option, on_terminal, run_argument, with_consent
from yoda_desk.cli.output import Text, say, say_json, status_word, table, wants_json
from yoda_desk.cli.runs.progress import see_through
from yoda_desk.cli.tasks.assignments import parse_assignments
from yoda_desk.client import past
from yoda_desk.client.desk import Desk
from yoda_desk.domain.language import tr
from yoda_desk.domain.runs import replays
from yoda_desk.domain.runs.report import Finding
from yoda_desk.domain.runs.run import Run
from yoda_desk.domain.shapes import run_shape
from yoda_desk.domain.tasks.keys import with_absolute_folders
from yoda_desk.domain.tasks.task import Task
from yoda_desk.domain.text import first_line
from yoda_desk.store import runs


@click.command()
@run_argument
@click.argument("words", metavar="[KEY=VALUE]...", nargs=-1)
@click.option("--confirm", is_flag=True, help="Let its scripts and allowed calls act for real.")
@json_option
def replay(run_id: int, words: tuple[str, ...], confirm: bool) -> int:
    """Try today's task on an earlier run's commit and input, and compare. Nothing is filed or published.

    KEY=VALUE, as in `task set`, changes the task for this replay only. The exit code is as for `run`.
    """
    desk = Desk()
    changes = with_absolute_folders(parse_assignments(words, Task), Path.cwd()) if words else {}
    start = partial(past.replay, desk, run_id, changes, attended=on_terminal())
    started = with_consent(lambda yes: start(confirm=yes), confirm, tr("Replay it all the same?"))
    code = see_through(desk, [started], with_json=False)
    old, new = desk.read(runs.get, started.parent_id or run_id), desk.read(runs.get, started.id)
    if wants_json():
        pairs = [{"change": one.change, **to_builtins(one._asdict())} for one in replays.compare(old, new)]
        say_json([run_shape(new) | {"original": run_shape(old), "comparison": pairs}])
    else:
        _side_by_side(old, new)
    return code


def _side_by_side(old: Run, new: Run) -> None:
    marks = {"new": tr("new"), "gone": tr("gone"), "same": tr("same")}
    say("")
    table(
        ["", tr("THEN (RUN {run})").format(run=old.id), tr("NOW (RUN {run})").format(run=new.id)],
        [
            [tr("Outcome"), *map(wording.outcome, (old, new))],
            [tr("Model"), *(run.model or "" for run in (old, new))],
            [tr("Took"), *map(wording.took, (old, new))],
            [tr("Cost"), *(wording.spent(run) or "-" for run in (old, new))],
            *([marks[pair.change], *map(_finding, pair)] for pair in replays.compare(old, new)),
        ],
    )


def _finding(found: Finding | None) -> Text:
    return status_word(f"{found.severity} {first_line(found.title, 50)}") if found else "-"
