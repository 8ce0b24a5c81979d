"""The health table: one row a task."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    Qt,
    Signal,
)
from PySide6.QtGui import QFont, QFontMetrics, QKeyEvent, QMouseEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.tasks.task import TaskRecord
from yoda_desk.domain.tasks.worth import Worth
from yoda_desk.domain.text import cost
from yoda_desk.gui.kit import icons, theme
from yoda_desk.gui.kit.rows import place_of
from yoda_desk.gui.kit.session import Session
from yoda_desk.gui.kit.theme import Tone
from yoda_desk.gui.kit.widgets import SMALL
from yoda_desk.gui.kit.words import dotted, one_line, tooltip
from yoda_desk.gui.tasks import words
from yoda_desk.gui.tasks.charts import SPEND_DAYS, paint_strip, strip_in_words
from yoda_desk.gui.tasks.figures import reliability
from yoda_desk.store.health import RECENT_RUNS, Health

Index = QModelIndex | QPersistentModelIndex
NAME, WHEN, STRIP, RAN, NEXT, SPEND = range(6)
#: The shares of the table's width.
_WIDTHS = (0.22, 0.15, 0.2, 0.12, 0.175, 0.135)
_TICK_WIDTH = 32
_Role, _Align, _Select = Qt.ItemDataRole, Qt.AlignmentFlag, QItemSelectionModel.SelectionFlag
_ARROWS: dict[int, Qt.Key] = {Qt.Key.Key_J: Qt.Key.Key_Down, Qt.Key.Key_K: Qt.Key.Key_Up}
_ROOT = QModelIndex()


class HealthModel(QAbstractTableModel):
    def __init__(self, session: Session, table: QTableView) -> None:
        super().__init__(table)
        self._session = session
        self.rows: Sequence[Health] = ()
        self.worth: dict[str, Worth] = {}

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(_WIDTHS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Vertical:
            return None
        if role == _Role.TextAlignmentRole:
            return (_Align.AlignRight if section == SPEND else _Align.AlignLeft) | _Align.AlignVCenter
        if role == _Role.DisplayRole:
            runs, days = trn("Last run", "Last {n} runs", RECENT_RUNS), trn("{n} day", "{n} days", SPEND_DAYS)
            return (tr("Task"), tr("When"), runs, tr("Ran, 24 h"), tr("Next"), days)[section]

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if role not in (_Role.DisplayRole, _Role.AccessibleTextRole, _Role.ToolTipRole):
            return None
        text, task = self.cell(index)[0], self.rows[index.row()].record.task
        if index.column() == NAME and role != _Role.DisplayRole:
            text = dotted(text, words.risk(task), words.who_and_where(task))
        if index.column() == SPEND and role != _Role.DisplayRole:
            text = dotted(text, self.use(index))
        return tooltip(text) if role == _Role.ToolTipRole else one_line(text)

    def use(self, index: Index) -> str:
        """How much of what the task brought was of use. Empty if it brought nothing."""
        worth = self.worth.get(self.rows[index.row()].record.id, Worth())
        brought, used = worth.findings + worth.applied + worth.discarded, worth.acted_on + worth.applied
        return tr("{used} of {count} acted on").format(used=used, count=brought) if brought else ""

    def cell(self, index: Index) -> tuple[str, Tone]:
        health, column = self.rows[index.row()], index.column()
        record = health.record
        if column == NAME:
            return record.task.name, "text"
        if column == WHEN:
            return words.how_often(record.task), "text"
        if column == STRIP:
            return strip_in_words([outcome for _, outcome in health.recent]), "muted"
        if column == RAN:
            return reliability(health)
        if column == SPEND:
            spend = self.worth.get(record.id, Worth())
            return cost(spend.cost_usd, spend.tokens), "muted" if spend.cost_usd is None else "text"
        return words.standing(health, self._session.now(), self._session.status.all_paused)


class _Painter(QStyledItemDelegate):
    def __init__(self, model: HealthModel, table: QTableView) -> None:
        super().__init__(table)
        self._model, self._table = model, table

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        whole, selected = place_of(option), self._table.selectionModel().isSelected(index)
        area, health = whole.adjusted(8, 0, -8, -1), self._model.rows[index.row()]
        painter.save()
        painter.setClipRect(whole)
        painter.fillRect(whole, theme.color("accent_soft" if selected else "page"))
        painter.fillRect(whole.adjusted(0, whole.height() - 1, 0, 0), theme.color("line"))
        if index.column() == NAME:
            current = self._table.hasFocus() and self._table.currentIndex().row() == index.row()
            _paint_tick(painter, QRect(area.left(), area.center().y() - 7, 15, 15), selected, current)
            _paint_name(painter, area.adjusted(_TICK_WIDTH - 8, 0, 6, 0), health.record)
        elif index.column() == STRIP and health.recent:
            paint_strip(painter, area, [outcome for _, outcome in health.recent])
        elif index.column() == SPEND and (use := self._model.use(index)):
            (text, tone), (upper, lower) = self._model.cell(index), _two_lines(area)
            _paint_text(painter, upper, text, tone, theme.font(), _Align.AlignRight)
            _paint_text(painter, lower if text else area, use, "muted", theme.font(SMALL), _Align.AlignRight)
        else:
            text, tone = self._model.cell(index)
            side = _Align.AlignRight if index.column() == SPEND else _Align.AlignLeft
            _paint_text(painter, area, text, tone, theme.font(bold=tone == "danger"), side, wrap=True)
        painter.restore()


def _paint_text(
    painter: QPainter,
    area: QRect,
    text: str,
    token: str,
    font: QFont,
    side: Qt.AlignmentFlag,
    wrap: bool = False,
) -> int:
    """With `wrap`, it may take two lines. Returns its width."""
    metrics, first, rest = QFontMetrics(font), "", one_line(text)
    if wrap and metrics.horizontalAdvance(rest) > area.width():
        fitting = metrics.elidedText(rest, Qt.TextElideMode.ElideRight, area.width())
        first = rest[: rest.rfind(" ", 0, len(fitting)) + 1]
        rest = rest[len(first) :]
    rest = metrics.elidedText(rest, Qt.TextElideMode.ElideRight, area.width())
    text = f"{first.rstrip(' ·')}\n{rest}" if first else rest
    painter.setFont(font)
    painter.setPen(theme.color(token))
    painter.drawText(area, side | _Align.AlignVCenter, text)
    return metrics.horizontalAdvance(text)


def _two_lines(area: QRect) -> list[QRect]:
    middle, line = area.center().y(), QFontMetrics(theme.font()).height() + 2
    return [QRect(area.left(), top, area.width(), line) for top in (middle - line + 2, middle)]


def _paint_name(painter: QPainter, area: QRect, record: TaskRecord) -> None:
    upper, lower = _two_lines(area)
    _paint_text(painter, upper, record.task.name, "text", theme.font(bold=True), _Align.AlignLeft)
    if risk := words.risk(record.task):
        width = _paint_text(painter, lower, risk, "warning", theme.font(SMALL, bold=True), _Align.AlignLeft)
        lower.adjust(width + 6, 0, 0, 0)
    _paint_text(
        painter, lower, words.who_and_where(record.task), "muted", theme.font(SMALL), _Align.AlignLeft
    )


def _paint_tick(painter: QPainter, square: QRect, selected: bool, current: bool) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(theme.color("accent" if selected or current else "edge"))
    painter.setBrush(theme.color("accent" if selected else "page"))
    painter.drawRoundedRect(square.toRectF().adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)
    if selected:
        icons.paint(painter, square.adjusted(1, 1, -1, -1), "check", "on_accent")


class HealthTable(QTableView):
    """A click opens a task. Its tick box, Ctrl, Shift, J, K and the arrow keys select."""

    opened = Signal(str)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.health = HealthModel(session, self)
        self.setModel(self.health)
        self.setItemDelegate(_Painter(self.health, self))
        self.setAccessibleName(tr("Tasks"))
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() * 2 + 18)
        header = self.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header.setSectionsClickable(False)
        header.setHighlightSections(False)
        header.setFont(theme.font(SMALL))
        header.setStyleSheet(f"QHeaderView::section:first {{ padding-left: {_TICK_WIDTH}px; }}")

    def selected(self) -> list[TaskRecord]:
        rows = sorted(index.row() for index in self.selectionModel().selectedRows())
        return [self.health.rows[row].record for row in rows]

    def show_rows(self, rows: Sequence[Health]) -> None:
        ids = [health.record.id for health in rows]
        if ids == [health.record.id for health in self.health.rows]:
            self.health.rows = rows
        else:
            chosen, selection = {record.id for record in self.selected()}, QItemSelection()
            self.health.beginResetModel()
            self.health.rows = rows
            self.health.endResetModel()
            for index in (self.health.index(row, 0) for row, task_id in enumerate(ids) if task_id in chosen):
                selection.select(index, index)
            self.selectionModel().select(selection, _Select.Select | _Select.Rows)
        header = self.horizontalHeader().sizeHint().height()
        self.setMaximumHeight(header + len(rows) * self.verticalHeader().defaultSectionSize())
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        widths = [int(self.viewport().width() * share) for share in _WIDTHS]
        widths[NAME] += self.viewport().width() - sum(widths)
        for column, width in enumerate(widths):
            self.setColumnWidth(column, width)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        if event.button() != Qt.MouseButton.LeftButton or event.modifiers() or not index.isValid():
            super().mousePressEvent(event)
        elif event.position().x() < _TICK_WIDTH:
            self.selectionModel().setCurrentIndex(index, _Select.Toggle | _Select.Rows)
        else:
            self._open(index)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """A slip of the mouse must not replace what was ticked."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.currentIndex().isValid():
            self._open(self.currentIndex())
        elif arrow := _ARROWS.get(event.key()):
            super().keyPressEvent(QKeyEvent(event.type(), arrow, event.modifiers()))
        elif event.key() == Qt.Key.Key_Escape:
            self.clearSelection()
        else:
            super().keyPressEvent(event)

    def _open(self, index: QModelIndex) -> None:
        self.opened.emit(self.health.rows[index.row()].record.id)
