"""The strip of recent runs, and the chart of spend."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from PySide6.QtCore import QDate, QEvent, QLocale, QRect, QRectF, Qt
from PySide6.QtGui import QHelpEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.text import cost
from yoda_desk.gui.kit import theme
from yoda_desk.gui.kit.layout import row
from yoda_desk.gui.kit.widgets import SMALL, Card, Label, Line
from yoda_desk.gui.kit.words import dotted, tooltip
from yoda_desk.store.health import RECENT_RUNS, Spending

SPEND_DAYS = 30
#: Colour, opacity and height. The heights differ, so that colour need not tell them apart.
_BARS = {
    "silent": ("accent", 0.5, 15),
    "findings": ("warning", 1, 18),
    "failed": ("danger", 1, 22),
    "skipped": ("disabled", 1, 6),
    "cancelled": ("disabled", 1, 6),
}
_STRIP_HEIGHT = 22


def outcome_names() -> dict[str, str]:
    return {
        "silent": tr("silent"),
        "findings": tr("findings"),
        "failed": tr("could not check"),
        "skipped": tr("skipped"),
        "cancelled": tr("cancelled"),
    }


def strip_in_words(outcomes: Sequence[str]) -> str:
    names = outcome_names()
    counts = (f"{names[outcome]}: {count}" for outcome, count in Counter(reversed(outcomes)).items())
    return ", ".join(counts) or tr("No runs yet")


def _paint_bar(painter: QPainter, bar: QRectF, token: str, opacity: float) -> None:
    color = theme.color(token)
    color.setAlphaF(opacity)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(color)
    painter.drawRoundedRect(bar, 2, 2)


def paint_strip(painter: QPainter, area: QRect, outcomes: Sequence[str]) -> None:
    step = max(min(area.width() // RECENT_RUNS, 9), 3)
    width = step - (2 if step > 7 else 1)
    floor = area.center().y() + _STRIP_HEIGHT // 2
    # The places that no run has taken yet show too, so that a young task's strip reads as one.
    looks = [_BARS[outcome] for outcome in outcomes] + [("line", 1, 2)] * (RECENT_RUNS - len(outcomes))
    for index, (token, opacity, height) in enumerate(looks):
        _paint_bar(painter, QRectF(area.left() + index * step, floor - height, width, height), token, opacity)


class Strip(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._outcomes: Sequence[str] = ()
        self.setFixedSize(RECENT_RUNS * 8, _STRIP_HEIGHT + 2)

    def set_outcomes(self, outcomes: Sequence[str]) -> None:
        self._outcomes = outcomes
        self.setAccessibleName(strip_in_words(outcomes))
        self.setToolTip(tooltip(strip_in_words(outcomes)))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint_strip(painter, self.rect(), self._outcomes)


class _Swatch(QWidget):
    def __init__(self, outcome: str) -> None:
        super().__init__()
        self._outcome = outcome
        self.setFixedSize(6, 16)

    def paintEvent(self, event: QPaintEvent) -> None:
        token, opacity, height = _BARS[self._outcome]
        with QPainter(self) as painter:
            _paint_bar(painter, QRectF(0, 15 - height * 2 // 3, 6, height * 2 // 3), token, opacity)


def legend(at_its_end: QWidget) -> QWidget:
    widget = QWidget()
    box = row(on=widget, spacing=5, margins=(8, 0, 0, 0))
    for outcome, name in list(outcome_names().items())[:4]:
        box.addWidget(_Swatch(outcome))
        box.addWidget(Label(name, "muted", scale=SMALL))
        box.addSpacing(10)
    box.addWidget(at_its_end, 1)
    return widget


def day_edges(now: float) -> list[float]:
    """The local midnights around the last days, today included."""
    today = datetime.fromtimestamp(now).astimezone().date()
    days = (today + timedelta(days=ahead) for ahead in range(1 - SPEND_DAYS, 2))
    return [datetime.combine(day, time()).timestamp() for day in days]


def day_name(edge: float, form: str = "") -> str:
    day: date = datetime.fromtimestamp(edge).astimezone().date()
    return QLocale().toString(QDate(day.year, day.month, day.day), form or tr("d MMM"))


class Bar(NamedTuple):
    amount: float
    #: Drawn on top of it, as a warning.
    wasted: float
    words: str


class Bars(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setFixedHeight(60)
        self.setAccessibleName(name)
        self._bars: list[Bar] = []

    def set_bars(self, bars: list[Bar]) -> None:
        self._bars = bars
        self.setAccessibleDescription(", ".join(bar.words for bar in bars if bar.amount or bar.wasted))
        self.update()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self._bars:
            index = min(event.x() * len(self._bars) // self.width(), len(self._bars) - 1)
            QToolTip.showText(event.globalPos(), tooltip(self._bars[index].words), self)
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        most = max((bar.amount + bar.wasted for bar in self._bars), default=0) or 1
        step, room = (self.width() + 3) / (len(self._bars) or 1), self.height() - 4
        with QPainter(self) as painter:
            for index, bar in enumerate(self._bars):
                parts = [
                    part for part in ((bar.amount, "accent", 0.6), (bar.wasted, "danger", 0.9)) if part[0]
                ]
                floor = self.height()
                for amount, token, opacity in parts or [(0, "line", 1)]:
                    height = max(round(amount / most * room), 2)
                    place = QRectF(round(index * step), floor - height, int(step) - 3, height)
                    _paint_bar(painter, place, token, opacity)
                    floor -= height + 1


class SpendChart(Card):
    """It shows tokens if no agent reported a cost."""

    def __init__(self) -> None:
        self.total, self._bars = Line(tone="muted", scale=SMALL), Bars(tr("Spend per day"))
        self.total.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._first_day, self._peak = Label(tone="muted", scale=0.85), Label(tone="muted", scale=0.85)
        axis = row(self._first_day, "stretch", self._peak, "stretch", Label(tr("Today"), "muted", scale=0.85))
        super().__init__(
            row(Label(tr("Spend per day"), bold=True), (self.total, 1)), self._bars, axis, spacing=5
        )
        self.is_empty = True
        self.hide()

    def show_spending(self, spending: Spending) -> None:
        in_dollars = any(day.cost_usd for day in spending.days)
        amounts = [(day.cost_usd if in_dollars else day.tokens) or 0 for day in spending.days]

        def words(amount: float) -> str:
            return cost(amount) if in_dollars else cost(None, int(amount)) or "0"

        days = zip(amounts, spending.edges, strict=False)
        self._bars.set_bars([Bar(amount, 0, f"{day_name(edge)}: {words(amount)}") for amount, edge in days])
        total = tr("{amount} in {count} days").format(amount=words(sum(amounts)), count=SPEND_DAYS)
        saved = trn("gates saved {n} agent start", "gates saved {n} agent starts", spending.starts_saved)
        self.total.setText(dotted(total, saved if spending.starts_saved else ""))
        self._first_day.setText(day_name(spending.edges[0]))
        self._peak.setText(tr("Highest day: {amount}").format(amount=words(max(amounts))))
        self.is_empty = not any(amounts)
