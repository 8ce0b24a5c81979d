"""Small widgets. Whatever text they are given stays text."""

from collections.abc import Callable
from typing import Literal

from PySide6.QtCore import QEvent, QPoint, QRect, QSize, Qt, QTimer
from PySide6.QtGui import QAction, QKeySequence, QPainter, QPaintEvent, QShortcut
from PySide6.QtWidgets import QFrame, QLabel, QMenu, QPushButton, QSizePolicy, QWidget

from yoda_desk.domain.language import tr
from yoda_desk.domain.text import prose, visible
from yoda_desk.gui.kit import icons, theme
from yoda_desk.gui.kit.layout import STRETCH, Part, column, row
from yoda_desk.gui.kit.theme import Tone
from yoda_desk.gui.kit.words import cut, menu_text, one_line, tooltip

SMALL = 0.92
Kind = Literal["plain", "primary", "danger", "quiet"]
Handler = Callable[[], object]


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Set a property that style.qss selects on, such as "tone" or "invalid"."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        if widget.testAttribute(Qt.WidgetAttribute.WA_WState_Polished):
            widget.style().unpolish(widget)
            widget.style().polish(widget)


class Label(QLabel):
    def __init__(
        self,
        text: str = "",
        tone: Tone = "text",
        *,
        scale: float = 1,
        bold: bool = False,
        mono: bool = False,
        wrap: bool = False,
    ) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setFont(theme.font(scale, bold=bold, mono=mono))
        self.setProperty("tone", tone)
        if wrap:
            self.setWordWrap(True)
            self.setMinimumWidth(1)  # or one long word would widen the window
        self.setText(text)

    def setText(self, text: str) -> None:
        super().setText(visible(cut(text, 4000)))

    def show_text(self, text: str) -> None:
        """With none, it is hidden and takes no room."""
        self.setText(text)
        self.setVisible(bool(text))

    def set_tone(self, tone: Tone) -> None:
        restyle(self, "tone", tone)


class Message(Label):
    """For the engine's words. Never for a call or a rule, which must show exactly."""

    def __init__(self, text: str = "", tone: Tone = "text", *, scale: float = 1) -> None:
        super().__init__(text, tone, scale=scale, wrap=True)

    def setText(self, text: str) -> None:
        super().setText(prose(text))


class Line(Label):
    """One line that ends in "…" where it has no room. Its tooltip has the rest."""

    def setText(self, text: str) -> None:
        super().setText(one_line(text, 1000))
        self.setToolTip(tooltip(text))

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area, metrics = self.contentsRect(), self.fontMetrics()
        fits = metrics.horizontalAdvance(self.text()) <= area.width()
        shown = (
            self.text()
            if fits
            else metrics.elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width())
        )
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment(), shown)


class Pill(Label):
    def __init__(self, text: str = "", tone: Tone = "muted") -> None:
        super().__init__(text, tone, scale=0.85, bold=True)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)


def title(text: str = "") -> Line:
    return Line(text, scale=1.35, bold=True)


def heading(text: str) -> Label:
    return Label(text, "muted", scale=SMALL, bold=True)


def hint(text: str = "") -> Label:
    return Message(text, "muted", scale=SMALL)


class Icon(QWidget):
    def __init__(self, name: str, tone: str = "muted", size: int = 16) -> None:
        super().__init__()
        self.setFixedSize(size, size)
        self.set_icon(name, tone)

    def set_icon(self, name: str, tone: str) -> None:
        self._name, self._tone = name, tone
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            icons.paint(painter, self.rect(), self._name, self._tone)


class Button(QPushButton):
    """One with only an icon needs `tip`, which is then its accessible name too."""

    def __init__(
        self,
        text: str,
        on_click: Handler | None = None,
        kind: Kind = "plain",
        *,
        icon: str = "",
        tip: str = "",
    ) -> None:
        super().__init__()
        self._icon = icon
        self.set_kind(kind)
        self.setAutoDefault(False)
        # A click leaves the focus where it is, so that the keys of a list go on working.
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.setToolTip(tooltip(tip))
        self.setText(text)
        if not text:
            self.setAccessibleName(tip)
        if on_click:
            self.clicked.connect(lambda: on_click())

    def setText(self, text: str) -> None:
        super().setText(menu_text(text))
        self._color_icon()

    def set_kind(self, kind: Kind) -> None:
        restyle(self, "kind", kind)
        self.setFont(theme.font(bold=kind == "primary"))

    def with_menu(self, *, arrow: bool = True) -> QMenu:
        """Not Qt's own button menu, which ignores the padding and opens in an event loop of its own."""
        self._menu = QMenu(self)
        self.clicked.connect(self.showMenu)
        self.setProperty("arrow", arrow and bool(self.text()))
        return self._menu

    def menu(self) -> QMenu:
        return self._menu

    def showMenu(self) -> None:
        self._menu.popup(self.mapToGlobal(QPoint(0, self.height() + 2)))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.property("arrow"):
            token = "on_accent" if self.property("kind") == "primary" else "muted"
            with QPainter(self) as painter:
                place = QRect(self.width() - 21, self.height() // 2 - 6, 13, 13)
                icons.paint(painter, place, "chevron-down", token if self.isEnabled() else "disabled")

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange:
            self._color_icon()
        super().changeEvent(event)

    def _color_icon(self) -> None:
        if self._icon:
            tokens = {"primary": "on_accent", "danger": "danger"}
            gap = 0.25 if self.text() else 0  # Qt has no setting for the room before the text
            self.setIconSize(QSize(round(16 * (1 + gap)), 16))
            self.setIcon(icons.icon(self._icon, tokens.get(self.property("kind"), "muted"), gap=gap))


class KeyButton(Button):
    """Shows the key that does the same."""

    def __init__(self, text: str, key: str, on_click: Handler | None = None, kind: Kind = "plain") -> None:
        super().__init__(text, on_click, kind)
        self._key = key
        self.setAccessibleDescription(tr("Key: {key}").format(key=key))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            painter.setFont(theme.font(0.85))
            painter.setPen(theme.color("on_accent" if self.property("kind") == "primary" else "muted"))
            painter.setOpacity(0.85)
            painter.drawText(
                QRect(self.width() - 26, 0, 18, self.height()), Qt.AlignmentFlag.AlignCenter, self._key
            )


def shortcut(owner: QWidget, keys: str, on_press: Handler) -> None:
    """Works while `owner` shows, wherever the focus is, unless the key types something there."""
    QShortcut(QKeySequence(keys), owner).activated.connect(lambda: on_press())


def one_shot(owner: QWidget, milliseconds: int, on_time: Handler) -> QTimer:
    """It waits to be started."""
    timer = QTimer(owner)
    timer.setSingleShot(True)
    timer.setInterval(milliseconds)
    timer.timeout.connect(on_time)
    return timer


def menu_item(menu: QMenu, text: str, on_click: Handler, key: str = "") -> QAction:
    """`key` is only shown."""
    action = menu.addAction(menu_text(text) + (f"\t{key}" if key else ""))
    action.triggered.connect(lambda: on_click())
    return action


class Divider(QFrame):
    def __init__(self, *, upright: bool = False) -> None:
        super().__init__()
        (self.setFixedWidth if upright else self.setFixedHeight)(1)


class Card(QFrame):
    """`tone` colours its border. `body` is its column."""

    def __init__(self, *parts: Part, tone: Tone = "text", spacing: int = 8) -> None:
        super().__init__()
        self.setProperty("tone", tone)
        self.body = column(*parts, on=self, spacing=spacing, margins=(14, 12, 14, 12))


class Banner(QFrame):
    """A strip across the top of the window. It starts hidden."""

    def __init__(self, text: str, *buttons: Button, tone: Tone = "warning", icon: str = "warning") -> None:
        super().__init__()
        self.setProperty("tone", tone)
        self.label = Label(text, wrap=True)
        row(Icon(icon, tone), (self.label, 1), *buttons, on=self, margins=(16, 6, 16, 6))
        self.hide()


class EmptyState(QWidget):
    """Says why there is nothing here, and what to do next."""

    def __init__(self, icon: str, headline: str = "", text: str = "", *buttons: Button) -> None:
        super().__init__()
        self.icon = Icon(icon, "disabled", 36)
        self.headline = Label(headline, scale=1.1, bold=True, wrap=True)
        self.text = Message(text, "muted")
        for label in (self.headline, self.text):
            label.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        middle = (row(STRETCH, self.icon, STRETCH), 4, self.headline, self.text, 6)
        column(STRETCH, *middle, row(STRETCH, *buttons, STRETCH), STRETCH, on=self, margins=28)
