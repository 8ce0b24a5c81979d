"""A list of two-line rows under group headings, which keeps its place when its rows are replaced."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import (
    QAbstractListModel,
    QEvent,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QRect,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QFont, QFontMetrics, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QListView, QStyledItemDelegate, QStyleOptionViewItem

from yoda_desk.domain.language import tr
from yoda_desk.gui.kit import icons, theme
from yoda_desk.gui.kit.widgets import SMALL
from yoda_desk.gui.kit.words import dotted, one_line, tooltip

Index = QModelIndex | QPersistentModelIndex
#: "item" or "run", and its id.
Key = tuple[str, int]
PAGE = 100
_Flag = QItemSelectionModel.SelectionFlag


def place_of(option: Any) -> QRect:
    """Of a QStyleOptionViewItem, whose fields the stubs of PySide6 6.8 leave out.

    Ask the view for a row's state. `option.state` makes PySide6 build QStyle, which would slow the start.
    """
    return QRect(option.rect)


class Row(NamedTuple):
    key: Key
    group: str
    icon: str
    tone: str
    title: str
    note: str
    time: str = ""
    unread: bool = False


class _Model(QAbstractListModel):
    rows: Sequence[Row] = ()

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.rows)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(f"{self.rows[index.row()].title}\n{self.rows[index.row()].note}")
        if role == Qt.ItemDataRole.AccessibleTextRole:
            row = self.rows[index.row()]
            return one_line(
                dotted(tr("Unread") if row.unread else "", row.title, row.note, row.time, row.group)
            )
        return None

    def heading(self, number: int) -> str:
        """The first row of a group carries its heading, so that every row can be selected."""
        group = self.rows[number].group
        return "" if number and self.rows[number - 1].group == group else group


class _Painter(QStyledItemDelegate):
    def __init__(self, view: "RowList", model: _Model) -> None:
        super().__init__(view)
        self._view, self._model = view, model
        self._line = QFontMetrics(theme.font()).height() + 3
        self._body, self._heading = 2 * self._line + 16, self._line + 14
        self._plain, self._bold = theme.font(), theme.font(bold=True)
        self._small, self._small_bold = theme.font(SMALL), theme.font(SMALL, bold=True)

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(100, self._body + (self._heading if self._model.heading(index.row()) else 0))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row, line = self._model.rows[index.row()], self._line
        area, view = place_of(option), self._view
        hovered = view.pointer is not None and area.contains(view.pointer)
        painter.save()
        if heading := self._model.heading(index.row()):
            place = QRect(area.left() + 16, area.top() + 10, area.width() - 32, line)
            _write(painter, place, heading, self._small_bold, "muted")
            area.setTop(area.top() + self._heading)
        selected = view.selectionModel().isSelected(index)
        if selected or hovered:
            painter.fillRect(area, theme.color("accent_soft" if selected else "card"))
        if view.hasFocus() and view.currentIndex() == index:
            painter.fillRect(QRect(area.left(), area.top(), 2, area.height()), theme.color("accent"))
        icons.paint(painter, QRect(area.left() + 15, area.top() + line // 2, 16, 16), row.icon, row.tone)
        text = QRect(area.left() + 40, area.top() + 8, area.width() - 54, line)
        _write(painter, text, row.title, self._bold if row.unread else self._plain, "text")
        text.translate(0, line)
        small = self._small
        time_width = QFontMetrics(small).horizontalAdvance(row.time) + 2
        _write(painter, text.adjusted(text.width() - time_width, 0, 0, 0), row.time, small, "muted")
        _write(painter, text.adjusted(0, 0, -time_width - 8, 0), row.note, small, "muted")
        painter.restore()


def _write(painter: QPainter, place: QRect, text: str, font: QFont, token: str) -> None:
    painter.setFont(font)
    painter.setPen(theme.color(token))
    shown = painter.fontMetrics().elidedText(one_line(text, 200), Qt.TextElideMode.ElideRight, place.width())
    painter.drawText(place, Qt.AlignmentFlag.AlignVCenter, shown)


class RowList(QListView):
    #: The selection has changed. True if the user did it.
    picked = Signal(bool)
    near_end = Signal()
    #: Space or Shift+Space: 1 for the next page of what is selected, or -1.
    page_wanted = Signal(int)

    def __init__(self, name: str) -> None:
        super().__init__()
        self._model = _Model(self)
        self._quiet = False
        #: Where the mouse is, while it is over the rows.
        self.pointer: QPoint | None = None
        self.setAccessibleName(name)
        self.setModel(self._model)
        self.setItemDelegate(_Painter(self, self._model))
        self.setMouseTracking(True)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalScrollBar().setSingleStep(20)
        self.verticalScrollBar().valueChanged.connect(self._on_scrolled)
        self.selectionModel().selectionChanged.connect(self._on_selected)

    @property
    def rows(self) -> Sequence[Row]:
        return self._model.rows

    def most_in_view(self) -> int:
        """No row is lower than its two lines."""
        return self.height() // (2 * self.fontMetrics().height()) + 1

    def selection(self) -> list[Key]:
        spans = self.selectionModel().selection()
        numbers = {
            n for at in range(spans.count()) for n in range(spans.at(at).top(), spans.at(at).bottom() + 1)
        }
        return [self.rows[number].key for number in sorted(numbers)]

    def set_rows(self, rows: Sequence[Row]) -> None:
        """If all that was selected has gone, the row that followed it is selected."""
        old = [row.key for row in self.rows]
        if old == [row.key for row in rows] and [row.group for row in self.rows] == [
            row.group for row in rows
        ]:
            self._model.rows = rows
            self.viewport().update()
            return
        chosen, at = self.selection(), max(self.currentIndex().row(), 0)
        places = {row.key: number for number, row in enumerate(rows)}
        current = next((places[key] for key in (*old[at:], *old[:at][::-1]) if key in places), 0)
        scrolled = self.verticalScrollBar().value()
        self._quiet = True
        self._model.beginResetModel()
        self._model.rows = rows
        self._model.endResetModel()
        self.doItemsLayout()
        kept = [places[key] for key in chosen if key in places]
        if rows and chosen:
            self._select(kept or [current], current)
        self.verticalScrollBar().setValue(scrolled)
        self._quiet = False
        if self.selection() != chosen:
            if not kept:
                self.scrollTo(self.currentIndex())
            self.picked.emit(False)

    def select(self, key: Key) -> bool:
        """False if it is not listed."""
        number = next((number for number, row in enumerate(self.rows) if row.key == key), None)
        if number is not None:
            self._quiet = True
            self._select([number], number)
            self._quiet = False
            self.picked.emit(False)
        return number is not None

    def step(self, by: int, *, extend: bool = False) -> None:
        if self.rows:
            at = self.currentIndex().row() + by if self.selection() else 0
            index = self._model.index(min(max(at, 0), len(self.rows) - 1))
            self.selectionModel().setCurrentIndex(index, _Flag.Select if extend else _Flag.ClearAndSelect)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QMouseEvent):
            self.pointer = event.position().toPoint()
        elif event.type() == QEvent.Type.Leave:
            self.pointer = None
        return super().viewportEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self.page_wanted.emit(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Letters are commands here."""

    def _select(self, numbers: Sequence[int], current: int) -> None:
        spans = QItemSelection()
        for number in numbers:
            spans.select(self._model.index(number), self._model.index(number))
        self.selectionModel().setCurrentIndex(self._model.index(current), _Flag.NoUpdate)
        self.selectionModel().select(spans, _Flag.ClearAndSelect)

    def _on_selected(self) -> None:
        if not self._quiet:
            self.picked.emit(True)

    def _on_scrolled(self, value: int) -> None:
        if not self._quiet and value > self.verticalScrollBar().maximum() - self.height():
            self.near_end.emit()
