"""`runs` and `queue`."""

import click

from yoda_desk.cli import wording
from yoda_desk.cli.options import TASK_NAME, json_option, name_argument
from yoda_desk.cli.output import local_time, say_json, table, wants_json, warn
from yoda_desk.client.desk import Desk
from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.runs.run import Run
from yoda_desk.domain.shapes import run_shape
from yoda_desk.domain.text import first_line
from yoda_desk.store import runs, tasks


@click.command("runs")
@click.argument("name", type=TASK_NAME, required=False)
@click.option(
    "-n", "--limit", type=click.IntRange(1, 10**9), metavar="N", default=100, help="The most to list: 100."
)
@click.option(
    "--outcome",
    type=click.Choice(["silent", "findings", "failed", "cancelled", "skipped"], case_sensitive=False),
    help="Only runs that ended so.",
)
@click.option("--search", default="", metavar="WORDS", help="Only runs whose summary has every word.")
@json_option
def list_runs(name: str | None, limit: int, outcome: str | None, search: str) -> None:
    """List runs and skipped due times, newest first."""
    desk = Desk()
    task_id = None if name is None else desk.read(tasks.named, name).id
    found = desk.read(runs.newest, limit + 1, task_id=task_id, outcome=outcome, search=search)
    if wants_json():
        say_json([run_shape(run) for run in found[:limit]])
    else:
        _list(found[:limit])
    if len(found) > limit:
        warn(tr("There are older runs. --limit lists more."))


def _list(found: list[Run]) -> None:
    table(
        [
            tr("RUN"),
            tr("TASK"),
            tr("TIME"),
            tr("TRIGGER"),
            tr("OUTCOME"),
            tr("TOOK"),
            tr("COST"),
            tr("SUMMARY"),
        ],
        (
            [
                str(run.id),
                run.task,
                local_time(run.started_at or run.due_at),
                run.trigger,
                wording.outcome(run),
                wording.took(run),
                wording.spent(run),
                _summary(run),
            ]
            for run in found
        ),
        tr("There are no such runs."),
    )


def _summary(run: Run) -> str:
    notes = [
        first_line(run.subject, 60),
        tr("attempt {number}").format(number=run.attempt) if run.attempt > 1 else "",
        trn("{n} due time", "{n} due times", run.due_count) if run.due_count > 1 else "",
    ]
    return (f"({', '.join(filter(None, notes))}) " if any(notes) else "") + first_line(run.summary)


@click.command()
@name_argument
@json_option
def queue(name: str) -> None:
    """List a task's queue items, each with its newest run.

    `yoda-desk retry RUN` queues one again.
    """
    desk = Desk()
    record = desk.read(tasks.named, name)
    found = desk.read(runs.queue_items, record.id)
    if wants_json():
        return say_json([run_shape(run) for run in found])
    several = len(record.task.folders) > 1
    table(
        [tr("RUN"), tr("ATTEMPT"), tr("OUTCOME"), tr("FOLDER"), tr("KEY")],
        (
            [str(run.id), str(run.attempt), wording.outcome(run), run.workdir * several, run.key]
            for run in found
        ),
        tr("Its `each` script has listed nothing yet.")
        if record.task.each
        else tr("The task has no `each` script."),
    )
