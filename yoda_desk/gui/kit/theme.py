"""Colours and fonts, light and dark. Widgets name a token, never a colour."""

from functools import cache
from importlib import import_module
from pathlib import Path
from string import Template
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication, QWidget

# importlib.resources would add its own imports to the start.
RESOURCES = Path(import_module("yoda_desk.resources").__path__[0])
Tone = Literal["text", "muted", "accent", "danger", "warning", "info"]

#: Each token in light and in dark. Every tone has a contrast of 4.5 on every surface.
TOKENS = {
    "page": ("#ffffff", "#1b1d1c"),
    "sidebar": ("#f4f4f2", "#151716"),
    "card": ("#f8f8f6", "#212422"),
    "hover": ("#efefec", "#282b29"),
    "line": ("#e3e3df", "#303432"),
    "edge": ("#d0d1cc", "#414643"),
    "text": ("#1c1f1d", "#e8eae8"),
    "muted": ("#646a66", "#9ba29d"),
    "disabled": ("#a3a7a3", "#636965"),
    "accent": ("#22744a", "#5fc28a"),
    "accent_hover": ("#1b5f3c", "#78d09e"),
    "on_accent": ("#ffffff", "#0e1f15"),
    "accent_soft": ("#e6f1ea", "#21332a"),
    "accent_mark": ("#c5e5d0", "#274c38"),
    "danger": ("#bb3329", "#f28178"),
    "danger_soft": ("#fcecea", "#3a2422"),
    "danger_mark": ("#f9d0cb", "#5a2d29"),
    "warning": ("#965a06", "#e8ab52"),
    "warning_soft": ("#fcf3e1", "#362d1c"),
    "info": ("#2160ad", "#7db2f2"),
    "info_soft": ("#e9f1fb", "#1f2b3a"),
    "keyword": ("#7a3aa8", "#cfa6f2"),
}
_ROLES = {
    "page": ("Window", "Base", "Button"),
    "card": ("AlternateBase", "ToolTipBase"),
    "text": ("WindowText", "Text", "ButtonText", "ToolTipText"),
    "muted": ("PlaceholderText",),
    "accent": ("Highlight", "Link", "LinkVisited", "Accent"),
    "on_accent": ("HighlightedText",),
    "line": ("Mid", "Midlight", "Light"),
    "edge": ("Dark", "Shadow"),
}
#: As a property of the application, this is the style sheet. On a widget, it marks one that wears it.
_SHEET = "sheet"


@cache
def is_dark() -> bool:
    """One paint asks this a thousand times."""
    return QApplication.palette().window().color().lightness() < 128


def color(token: str) -> QColor:
    """Ask when painting, so that a change of theme needs no further work."""
    return QColor(TOKENS[token][is_dark()])


def font(scale: float = 1, *, bold: bool = False, mono: bool = False) -> QFont:
    chosen = QApplication.font()
    size = chosen.pointSizeF() * scale
    if mono:
        chosen, size = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont), size * 0.92
    chosen.setPointSizeF(size)
    chosen.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return chosen


def apply(choice: str) -> None:
    """`choice` is "light", "dark" or "system"."""
    app = _app()
    system_is_dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark
    dark = system_is_dark if choice == "system" else choice == "dark"
    if not app.property(_SHEET):
        app.setFont(_base_font())
    elif dark == is_dark():
        return
    values = {token: pair[dark] for token, pair in TOKENS.items()}
    palette = QPalette()
    for token, roles in _ROLES.items():
        for role in roles:
            palette.setColor(QPalette.ColorRole[role], QColor(values[token]))
    for role in _ROLES["text"]:
        palette.setColor(QPalette.ColorGroup.Disabled, QPalette.ColorRole[role], QColor(values["disabled"]))
    app.setPalette(palette)
    is_dark.cache_clear()
    sheet = Template((RESOURCES / "style.qss").read_text("utf-8"))
    icons = (RESOURCES / "icons").as_posix()
    app.setProperty(_SHEET, sheet.substitute(values, icons=icons, theme="dark" if dark else "light"))
    for top in app.topLevelWidgets():
        if top.property(_SHEET):
            dress(top)


def dress(top: QWidget) -> None:
    """Every widget that has no parent needs this, and passes the style on to all that is in it.

    With the style sheet on the application, Qt would style a widget anew each time that it or a parent is put
    into a layout. This way, a page is styled once, as it joins the window.
    """
    top.setProperty(_SHEET, True)
    top.setStyleSheet(_app().property(_SHEET))


def _app() -> QApplication:
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    return app


def _base_font() -> QFont:
    base = QApplication.font()
    if base.family() in ("Sans Serif", "DejaVu Sans"):  # what Qt takes where the desktop names no font
        base.setFamilies(["Inter", "Noto Sans", base.family()])
    base.setPointSizeF(max(base.pointSizeF(), 10))
    return base
