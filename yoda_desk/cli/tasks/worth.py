"""`task worth`."""

import time
from collections.abc import Sequence
from itertools import pairwise

import click
from msgspec.structs import asdict

from yoda_desk.cli.options import TASK_NAME, json_option
from yoda_desk.cli.output import Styled, Text, local_time, say, say_json, table, wants_json
from yoda_desk.client.desk import Desk
from yoda_desk.domain.language import tr
from yoda_desk.domain.shapes import iso_time
from yoda_desk.domain.tasks.worth import PERIODS_SHOWN, Period, Worth, period_edges, total
from yoda_desk.domain.text import cost
from yoda_desk.store import tasks, totals

_LEVELS = "▁▂▃▄▅▆▇█"
_LONGEST_BAR = 16


@click.command()
@click.argument("name", type=TASK_NAME, required=False)
@click.option("--by", "period", type=click.Choice(list(PERIODS_SHOWN)), default="week", show_default=True)
@json_option
def worth(name: str | None, period: Period) -> None:
    """What each task cost, and what came of it. With NAME, week by week or month by month."""
    desk, edges = Desk(), period_edges(period, time.time())
    records = [desk.read(tasks.named, name)] if name is not None else desk.read(tasks.every)
    found = desk.read(totals.worth_by_period, edges, records[0].id if name is not None else None)
    by_name = {record.task.name: [one.get(record.id, Worth()) for one in found] for record in records}
    if wants_json():
        return say_json([_shape(task, period, edges, parts) for task, parts in by_name.items()])
    columns = tr("RUNS"), tr("SPEND"), tr("ON FAILED RUNS"), tr("FINDINGS"), tr("ACTED ON"), tr("DISMISSED")
    header = [*columns, tr("APPLIED"), tr("DISCARDED"), ""]
    if name is None:
        if by_name:
            say(tr("Since {day}").format(day=local_time(edges[0], "%Y-%m-%d")), "")
        rows = ([task, *_cells(total(parts)), _sparks(parts)] for task, parts in by_name.items())
        empty = tr("There are no tasks yet. `yoda-desk task templates` has some to start from.")
        return table([tr("TASK"), *header], rows, empty)
    [parts] = by_name.values()
    starts = (local_time(edge, "%Y-%m-%d" if period == "week" else "%Y-%m") for edge in edges)
    lines = [
        [start, *_cells(one), "█" * round(share * _LONGEST_BAR)]
        for one, share, start in zip(parts, _shares(parts), starts, strict=False)
    ]
    table(
        [tr("WEEK OF") if period == "week" else tr("MONTH"), *header],
        [*lines, [tr("In all"), *_cells(total(parts)), ""]],
    )


def _shape(task: str, period: Period, edges: Sequence[float], parts: Sequence[Worth]) -> dict[str, object]:
    periods = [
        {"start": iso_time(start), "end": iso_time(end), **asdict(one)}
        for (start, end), one in zip(pairwise(edges), parts, strict=True)
    ]
    return {"task": task, "by": period, "total": asdict(total(parts)), "periods": periods}


def _cells(one: Worth) -> list[Text]:
    failed = cost(one.failed_cost_usd, one.failed_tokens)
    counts = one.findings, one.acted_on, one.dismissed, one.applied, one.discarded
    runs = tr("{runs}, {failed} failed").format(runs=one.runs, failed=one.failed_runs)
    return [
        runs if one.failed_runs else str(one.runs),
        cost(one.cost_usd, one.tokens),
        Styled(failed, "red"),
        *map(str, counts),
    ]


def _shares(parts: Sequence[Worth]) -> list[float]:
    """Each period's spend, as a share of the highest."""
    in_dollars = any(one.cost_usd for one in parts)
    amounts = [(one.cost_usd if in_dollars else one.tokens) or 0 for one in parts]
    return [amount / (max(amounts) or 1) for amount in amounts]


def _sparks(parts: Sequence[Worth]) -> str:
    shares = _shares(parts)
    return "".join(_LEVELS[round(share * (len(_LEVELS) - 1))] for share in shares) if any(shares) else ""
