"""What one task cost and what came of it, by week or by month."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QGridLayout, QWidget

from yoda_desk.domain.language import tr
from yoda_desk.domain.tasks.worth import PERIODS_SHOWN, Period, Worth, period_edges, total
from yoda_desk.domain.text import cost
from yoda_desk.gui.kit.dialogs import Dialog, answered
from yoda_desk.gui.kit.layout import STRETCH, Part, column, row, scrolling
from yoda_desk.gui.kit.section import Section
from yoda_desk.gui.kit.session import Refresher, Session
from yoda_desk.gui.kit.widgets import SMALL, Card, Label, Line, hint
from yoda_desk.gui.kit.words import dotted
from yoda_desk.gui.tasks.charts import Bar, Bars, day_name
from yoda_desk.store import totals


class _Periods(NamedTuple):
    period: Period
    starts: Sequence[float]
    parts: Sequence[Worth]

    @property
    def names(self) -> list[str]:
        return [
            day_name(start, tr("d MMM") if self.period == "week" else tr("MMM yyyy")) for start in self.starts
        ]


class _Measure(NamedTuple):
    """What was of use and what was not, as amounts and in words."""

    good: float
    bad: float
    headline: str
    remark: str


def _spend(one: Worth, in_dollars: bool) -> _Measure:
    whole, failed = (one.cost_usd, one.failed_cost_usd) if in_dollars else (one.tokens, one.failed_tokens)
    if not whole:
        return _Measure(0, 0, tr("Nothing"), tr("No agent reported a cost"))
    wasted = cost(one.failed_cost_usd, one.failed_tokens)
    remark = tr("{amount} on failed runs").format(amount=wasted) if failed else tr("Nothing on failed runs")
    return _Measure(whole - (failed or 0), failed or 0, cost(one.cost_usd, one.tokens), remark)


def _findings(one: Worth) -> _Measure:
    words = (
        tr("{count} acted on").format(count=one.acted_on),
        tr("{count} dismissed").format(count=one.dismissed),
    )
    return _Measure(one.acted_on, one.dismissed, *words)


def _changes(one: Worth) -> _Measure:
    words = (
        tr("{count} applied").format(count=one.applied),
        tr("{count} discarded").format(count=one.discarded),
    )
    return _Measure(one.applied, one.discarded, *words)


def _chart(name: str, measure: Callable[[Worth], _Measure], data: _Periods) -> Card:
    whole, bars = measure(total(data.parts)), Bars(name)
    told = zip(data.names, map(measure, data.parts), strict=True)
    bars.set_bars([Bar(one.good, one.bad, dotted(period, one.headline, one.remark)) for period, one in told])
    first, last = (Label(period, "muted", scale=0.85) for period in (data.names[0], data.names[-1]))
    return Card(
        Label(name, "muted", scale=SMALL),
        Line(whole.headline, scale=1.15, bold=True),
        Line(whole.remark, "danger" if whole.bad else "muted", scale=SMALL),
        4,
        bars,
        row(first, STRETCH, last),
        spacing=3,
    )


def _table(data: _Periods) -> QGridLayout:
    """The newest period first, and none in which nothing happened."""
    runs = tr("Runs"), tr("Failed"), tr("Spend"), tr("On failures")
    results = tr("Findings"), tr("Acted on"), tr("Dismissed"), tr("Applied"), tr("Discarded")
    unit = tr("Week of") if data.period == "week" else tr("Month")
    lines: list[Sequence[str]] = [(unit, *runs, *results)]
    for name, one in reversed([*zip(data.names, data.parts, strict=True)]):
        if one != Worth():
            spend = cost(one.cost_usd, one.tokens), cost(one.failed_cost_usd, one.failed_tokens)
            counts = one.findings, one.acted_on, one.dismissed, one.applied, one.discarded
            lines.append((name, f"{one.runs:,}", f"{one.failed_runs:,}", *spend, *map(str, counts)))
    grid = QGridLayout()
    grid.setContentsMargins(14, 6, 14, 0)
    grid.setVerticalSpacing(8)
    grid.setHorizontalSpacing(12)
    for y, line in enumerate(lines):
        for x, text in enumerate(line):
            label = Label(text, "text" if y and text != "0" else "muted", scale=1 if y else SMALL)
            grid.addWidget(label, y, x, Qt.AlignmentFlag.AlignRight if x else Qt.AlignmentFlag.AlignLeft)
    return grid


class _Figures(Section[_Periods]):
    def build(self, data: _Periods) -> list[Part]:
        if total(data.parts) == Worth():
            return [hint(tr("It has not run in this time."))]
        spend = partial(_spend, in_dollars=any(one.cost_usd for one in data.parts))
        charts = (
            _chart(tr("Spend"), spend, data),
            _chart(tr("Findings"), _findings, data),
            _chart(tr("Changes"), _changes, data),
        )
        return [row(*((chart, 1) for chart in charts), spacing=10), _table(data)]


class WorthPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._task_id = session, ""
        self.period, self._figures = QComboBox(), _Figures(session)
        self.period.setAccessibleName(tr("Period"))
        self.period.addItem(tr("Last {count} weeks").format(count=PERIODS_SHOWN["week"]), "week")
        self.period.addItem(tr("Last {count} months").format(count=PERIODS_SHOWN["month"]), "month")
        meaning = tr("Acted on: done, resolved or given a ticket. Dismissed: muted, or closed as noise.")
        column(row(self.period, 4, (hint(meaning), 1)), self._figures, on=self, spacing=10)
        self._refresher = Refresher(self, session, self._load)
        self.period.currentIndexChanged.connect(lambda: self._refresher.request())

    def open(self, task_id: str) -> None:
        self._task_id = task_id
        self._figures.show_data(None)
        self._refresher.request_soon()

    async def _load(self) -> None:
        task_id, period = self._task_id, self.period.currentData()
        edges = period_edges(period, self._session.now())
        found = await self._session.read(totals.worth_by_period, edges, task_id)
        if task_id == self._task_id:
            parts = [one.get(task_id, Worth()) for one in found]
            self._figures.show_data(_Periods(period, edges[:-1], parts))


async def show_worth(parent: QWidget, session: Session, task_id: str, name: str) -> None:
    """Over the page that asks, so that the user keeps their place."""
    panel = WorthPanel(session)
    panel.open(task_id)
    dialog = Dialog(
        parent, tr("What {task} is worth").format(task=name), (scrolling(column(panel, STRETCH)), 1)
    )
    dialog.resize(820, 520)
    panel.period.setFocus()
    await answered(dialog)
