"""A diff, or a whole file. Only the lines in view are ever laid out, wrapped or coloured."""

from collections.abc import Iterable

from PySide6.QtCore import (
    QAbstractListModel,
    QEvent,
    QItemSelectionModel,
    QModelIndex,
    QPointF,
    QRect,
    Qt,
    Signal,
)
from PySide6.QtGui import (
    QFont,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextCharFormat,
    QTextLayout,
    QTextOption,
)
from PySide6.QtWidgets import (
    QApplication,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)
from shiboken6 import isValid

from yoda_desk.domain.language import tr
from yoda_desk.domain.review.patch import Diff, code_of, role_name
from yoda_desk.gui.kit import theme
from yoda_desk.gui.kit.rows import Index, place_of
from yoda_desk.gui.kit.session import Session
from yoda_desk.gui.kit.text_views import displayable, qt_length
from yoda_desk.gui.kit.widgets import one_shot
from yoda_desk.gui.review.colours import MARKS, Span, spans_of

#: The background and text of each kind of line.
_COLORS = {
    "file": ("hover", "text"),
    "note": ("card", "muted"),
    "+": ("accent_soft", "text"),
    "-": ("danger_soft", "text"),
    " ": ("page", "text"),
}
#: So many lines are coloured at a time, once scrolling has rested for that long.
_BATCH, _REST_MILLISECONDS = 200, 30
_LAYOUTS_KEPT, _COMMENT_SHOWN = 1000, 400
_PAD, _MARGIN = 2, 10
_Align = Qt.AlignmentFlag


class _Model(QAbstractListModel):
    diff = Diff()

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.diff.lines)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        return self.diff.lines[index.row()][2] if role == Qt.ItemDataRole.AccessibleTextRole else None


class _Painter(QStyledItemDelegate):
    """It knows how each line looks, and so how tall it is."""

    def __init__(self, view: QTableView, model: _Model) -> None:
        super().__init__(view)
        self._model, self._view = model, view
        self._code, self._words, self._bold = view.font(), theme.font(), theme.font(bold=True)
        self._digit = view.fontMetrics().horizontalAdvance("0")
        self.line_height = view.fontMetrics().height() + 1
        self._ascent = view.fontMetrics().ascent()
        self._gutter = self._digit * 8 + 4
        self.spans: dict[int, list[Span]] = {}
        self.comments: dict[int, str] = {}
        self._layouts: dict[int, tuple[QTextLayout, QTextLayout | None]] = {}
        self.forget()

    def forget(self) -> None:
        """After a change of the lines, their colours or the width."""
        self._layouts.clear()
        self._colors = {token: theme.color(token) for token in theme.TOKENS}

    def height(self, place: int) -> int:
        code, comment = self._laid_out(place)
        below = comment.lineCount() * self.line_height + 2 * _MARGIN if comment else 0
        return code.lineCount() * self.line_height + 2 * _PAD + below

    def _laid_out(self, place: int) -> tuple[QTextLayout, QTextLayout | None]:
        if place not in self._layouts:
            if len(self._layouts) > _LAYOUTS_KEPT:
                self._layouts.clear()
            line, room = self._model.diff.lines[place], self._view.viewport().width() - self._gutter - _MARGIN
            text = line[2] if line[0] in ("file", "note") else code_of(line)
            font = self._bold if line[0] == "file" else self._code
            code, comment = self._layout(text, font, room, self.spans.get(place, ())), None
            if place in self.comments:
                said = displayable(" ".join(self.comments[place].split()), _COMMENT_SHOWN).replace("\n", " ")
                comment = self._layout(said, self._words, room - 2 * _MARGIN, ())
            self._layouts[place] = code, comment
        return self._layouts[place]

    def _layout(self, text: str, font: QFont, room: int, spans: Iterable[Span]) -> QTextLayout:
        layout, option = QTextLayout(text, font), QTextOption()
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        option.setTabStopDistance(self._digit * 4)
        option.setTextDirection(Qt.LayoutDirection.LeftToRight)
        layout.setTextOption(option)
        layout.setCacheEnabled(True)
        if spans:
            layout.setFormats([self._format(text, *span) for span in spans])
        indent = (
            min((len(text) - len(text.lstrip()) + 2) * self._digit, room // 3) if font is self._code else 0
        )
        layout.beginLayout()
        while (line := layout.createLine()).isValid():
            # The rest of a wrapped line stands further in, and a taller script keeps to the baseline.
            left = indent if (number := line.lineNumber()) else 0
            line.setLineWidth(max(room - left, self._digit * 10))
            line.setPosition(QPointF(left, number * self.line_height + self._ascent - line.ascent()))
        layout.endLayout()
        return layout

    def _format(self, text: str, start: int, end: int, token: str) -> QTextLayout.FormatRange:
        span, look = QTextLayout.FormatRange(), QTextCharFormat()
        (look.setBackground if token in MARKS.values() else look.setForeground)(self._colors[token])
        for name, value in (("start", qt_length(text[:start])), ("length", qt_length(text[start:end]))):
            setattr(span, name, value)  # the stubs of PySide6 6.8 leave the fields out
        setattr(span, "format", look)  # noqa: B010
        return span

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        place, colors, area = index.row(), self._colors, place_of(option)
        kind, number, _ = self._model.diff.lines[place]
        (background, ink), (code, comment) = _COLORS[kind], self._laid_out(place)
        painter.fillRect(area, colors[background])
        left, top = area.left(), area.top() + _PAD
        if self._view.selectionModel().isSelected(index):
            # The gutter keeps its colour, which says whether the line was added or removed.
            painter.fillRect(area.adjusted(self._gutter - 4, 0, 0, 0), colors["info_soft"])
            painter.fillRect(QRect(left, area.top(), 2, area.height()), colors["info"])
        if number:
            painter.setFont(self._code)
            painter.setPen(colors["muted"])
            gutter = QRect(left, top, self._gutter - self._digit, self.line_height)
            painter.drawText(gutter, _Align.AlignRight, f"{number} {kind}".replace(" ", "\xa0"))
        if kind == "file" and (role := role_name(self._model.diff.file_at(place).path)):
            painter.setFont(self._bold)
            painter.setPen(colors["warning"])
            painter.drawText(QRect(left, top, area.width() - _MARGIN, area.height()), _Align.AlignRight, role)
        painter.setPen(colors[ink])
        code.draw(painter, QPointF(left + (_MARGIN if kind == "file" else self._gutter), top))
        if comment:
            box = area.adjusted(self._gutter, code.lineCount() * self.line_height + 3 * _PAD, -_MARGIN, -4)
            painter.fillRect(box, colors["page"])
            painter.setPen(colors["info"])
            painter.drawRect(box.adjusted(0, 0, -1, -1))
            painter.setPen(colors["text"])
            comment.draw(painter, QPointF(box.left() + _MARGIN, box.top() + 7))


class DiffView(QTableView):
    #: The place of the line that a person wants to comment on.
    comment_wanted = Signal(int)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._model = session, _Model(self)
        self.setAccessibleName(tr("Changes"))
        self.setFont(theme.font(mono=True))
        self._painter = _Painter(self, self._model)
        #: The batches that have their colours, or are about to.
        self._coloured: set[int] = set()
        self._rest = one_shot(self, _REST_MILLISECONDS, self._on_rest)
        self.setModel(self._model)
        self.setItemDelegate(self._painter)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.ContiguousSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # A bar that came and went would change the width, and so how many lines there are to scroll.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.horizontalHeader().hide()
        self.horizontalHeader().setStretchLastSection(True)
        rows = self.verticalHeader()
        rows.hide()
        rows.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        rows.setMinimumSectionSize(1)
        rows.setDefaultSectionSize(self._painter.line_height + 2 * _PAD)
        self.verticalScrollBar().valueChanged.connect(self._fit_view)
        self.doubleClicked.connect(lambda index: self.comment_wanted.emit(index.row()))

    @property
    def diff(self) -> Diff:
        return self._model.diff

    def show_diff(self, diff: Diff) -> None:
        self._model.beginResetModel()
        self._model.diff, self._coloured = diff, set()
        self._painter.spans, self._painter.comments = {}, {}
        self._model.endResetModel()
        self._lay_out_again()

    def show_comments(self, comments: dict[int, str]) -> None:
        """Each goes under the line at its place."""
        self._painter.comments = comments
        self._lay_out_again()

    def go_to(self, place: int, lines_above: int = 0) -> None:
        only = QItemSelectionModel.SelectionFlag.ClearAndSelect
        self.selectionModel().setCurrentIndex(self._model.index(place), only)
        self.verticalScrollBar().setValue(place - lines_above)

    def _lay_out_again(self) -> None:
        self._painter.forget()
        # The last lines too: their heights decide how far the view scrolls.
        self._fit(reversed(range(len(self.diff.lines))))
        self._fit_view()
        self.viewport().update()

    def _fit_view(self) -> None:
        self._fit(range(self.verticalScrollBar().value(), len(self.diff.lines)))

    def _fit(self, places: Iterable[int]) -> None:
        room = self.viewport().height()
        for place in places:
            if (height := self._painter.height(place)) != self.rowHeight(place):
                self.setRowHeight(place, height)
            if (room := room - height) < 0:
                break

    def _lacking(self) -> list[int]:
        """The batches in view or next to it that have no colours yet."""
        top = self.verticalScrollBar().value()
        near = (top, top + _BATCH // 2, top + _BATCH, top - _BATCH // 2)
        batches = (place // _BATCH for place in near if 0 <= place < len(self.diff.lines))
        return [batch for batch in batches if batch not in self._coloured]

    def _on_rest(self) -> None:
        if lacking := self._lacking():
            self._coloured.add(lacking[0])
            self._session.spawn(self._colour(self.diff, lacking[0] * _BATCH))

    async def _colour(self, diff: Diff, start: int) -> None:
        spans = await self._session.call(spans_of, diff, range(start, start + _BATCH))
        if isValid(self) and diff is self.diff:  # its dialog may have closed meanwhile
            self._painter.spans |= spans
            self._painter.forget()
            self.viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._lacking():
            self._rest.start()

    def resizeEvent(self, event: QResizeEvent) -> None:
        current = self.visualRect(self.currentIndex())
        super().resizeEvent(event)
        self._lay_out_again()
        # The box for a comment must not cover the line that it is about.
        if current.isValid() and event.size().height() < current.bottom() <= event.oldSize().height():
            self.scrollTo(self.currentIndex())

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange:
            self._painter.forget()
        super().changeEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        spans = self.selectionModel().selection()
        if event.matches(QKeySequence.StandardKey.Copy) and spans.count():
            lines = self.diff.lines[spans.at(0).top() : spans.at(0).bottom() + 1]
            # The pieces of a long line are one line again.
            text = "".join(
                text if kind in "+- " and not number else f"\n{text}" for kind, number, text in lines
            )
            QApplication.clipboard().setText(text.removeprefix("\n"))
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_C) and spans.count():
            self.comment_wanted.emit(self.currentIndex().row())
        else:
            super().keyPressEvent(event)
