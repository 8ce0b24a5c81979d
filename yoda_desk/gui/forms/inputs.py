"""Inputs that each hold one plain value. None judges it: what was typed goes to the engine, which does."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import QTextOption, QWheelEvent
from PySide6.QtWidgets import (
    QButtonGroup,
    QCheckBox,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QSizePolicy,
    QWidget,
)

from yoda_desk.domain.duration import tidy
from yoda_desk.domain.tasks.keys import ungrouped
from yoda_desk.gui.kit import theme
from yoda_desk.gui.kit.layout import clear, column, row
from yoda_desk.gui.kit.widgets import Button, restyle
from yoda_desk.gui.kit.words import menu_text, one_line

_Wrap = QTextOption.WrapMode


class Input(QWidget):
    """Its signals tell only of what a person did, never of `set_value`."""

    edited = Signal()
    #: The person has left it, or has made a choice that needs no more typing.
    finished = Signal()

    def value(self) -> Any:
        raise NotImplementedError

    def set_value(self, value: Any) -> None:
        raise NotImplementedError

    def set_name(self, name: str) -> None:
        (self.focusProxy() or self).setAccessibleName(name)

    def set_problem(self, problem: str) -> None:
        target = self.focusProxy() or self
        target.setAccessibleDescription(problem)
        restyle(target, "invalid", bool(problem))

    def _hold(self, widget: QWidget) -> None:
        row(widget, on=self)
        self.setFocusProxy(widget)

    def _chosen(self) -> None:
        self.edited.emit()
        self.finished.emit()


class Text(Input):
    def __init__(self, placeholder: str = "", *, mono: bool = False) -> None:
        super().__init__()
        self.box = QLineEdit()
        self.box.setMaxLength(2**30)  # Qt's own limit would cut a paste without a word
        self.box.setPlaceholderText(placeholder)
        self.box.setFont(theme.font(mono=mono))
        self.box.textEdited.connect(self.edited)
        self.box.editingFinished.connect(self.finished)
        self._hold(self.box)

    def value(self) -> Any:
        return self.box.text() or None

    def set_value(self, value: Any) -> None:
        self.box.setText("" if value is None else str(value))
        self.box.setCursorPosition(0)


class Number(Text):
    def value(self) -> Any:
        for kind in (int, float):
            with suppress(ValueError):
                if math.isfinite(number := kind(ungrouped(tidy(self.box.text()[:100]).removeprefix("$")))):
                    return number
        return self.box.text().strip() or None

    def set_value(self, value: Any) -> None:
        value = int(value) if isinstance(value, float) and value.is_integer() else value
        super().set_value(f"{value:,}" if isinstance(value, int) and value >= 10**6 else value)


class _TextBox(QPlainTextEdit):
    """Wrapping at words takes Qt seconds once a word is as long as a pasted data URL."""

    def wrap_for(self, text: str) -> None:
        endless = max(map(len, text.split()), default=0) > 5000
        self.setWordWrapMode(_Wrap.WrapAnywhere if endless else _Wrap.WrapAtWordBoundaryOrAnywhere)

    def insertFromMimeData(self, source: QMimeData) -> None:
        self.wrap_for(f"{self.toPlainText()} {source.text()}")
        super().insertFromMimeData(source)


class Prose(Input):
    """Text of many lines. It grows with them, up to `most`."""

    def __init__(self, placeholder: str = "", *, mono: bool = False, least: int = 1, most: int = 10) -> None:
        super().__init__()
        self._least, self._most = least, most
        self.box = _TextBox()
        self.box.setTabChangesFocus(True)
        self.box.setPlaceholderText(placeholder)
        self.box.textChanged.connect(self.edited)
        self.box.document().documentLayout().documentSizeChanged.connect(self._fit)
        self._hold(self.box)
        self.set_mono(mono)

    def set_mono(self, mono: bool) -> None:
        self.box.setFont(theme.font(mono=mono))
        self._fit()

    def value(self) -> Any:
        # toPlainText() would turn no-break spaces into plain ones.
        return self.box.document().toRawText().replace("\u2029", "\n").replace("\u2028", "\n") or None

    def set_value(self, value: Any) -> None:
        self.blockSignals(True)
        self.box.clear()
        self.box.wrap_for(value or "")
        self.box.setPlainText(value or "")
        self.blockSignals(False)

    def _fit(self) -> None:
        # A plain document measures its height in lines.
        lines = min(max(int(self.box.document().size().height()), self._least), self._most)
        self.box.setFixedHeight(lines * (self.box.fontMetrics().lineSpacing() + 1) + 17)


class Lines(Prose):
    """A list, one entry a line."""

    def __init__(self, placeholder: str = "") -> None:
        super().__init__(placeholder, mono=True)

    def value(self) -> Any:
        return [line.strip() for line in (super().value() or "").split("\n") if line.strip()]

    def set_value(self, value: Any) -> None:
        super().set_value("\n".join(value or ()))


class Flag(Input):
    """Its name is its label."""

    def __init__(self) -> None:
        super().__init__()
        self.box = QCheckBox()
        self.box.clicked.connect(self._chosen)
        self._hold(self.box)

    def set_name(self, name: str) -> None:
        self.box.setText(menu_text(name))

    def value(self) -> Any:
        return self.box.isChecked()

    def set_value(self, value: Any) -> None:
        self.box.setChecked(bool(value))


class Combo(QComboBox):
    """Scrolling the page past it does not change it."""

    def __init__(self, name: str = "", options: Mapping[Any, str] | None = None) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        for value, text in (options or {}).items():
            self.addItem(one_line(text), value)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def let_shrink(self) -> None:
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(6)


class Choice(Input):
    def __init__(self, options: Mapping[Any, str]) -> None:
        super().__init__()
        self._values = list(options)
        self.box = Combo(options=options)
        self.box.let_shrink()
        self.box.activated.connect(self._chosen)
        self._hold(self.box)

    def value(self) -> Any:
        return self._values[self.box.currentIndex()]

    def set_value(self, value: Any) -> None:
        self.box.setCurrentIndex(self._values.index(value) if value in self._values else 0)


class Suggested(Input):
    """Text, with a list to pick it from."""

    def __init__(self, placeholder: str = "") -> None:
        super().__init__()
        self.box = Combo()
        self.box.let_shrink()
        self.box.setEditable(True)
        self.box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.box.setCompleter(None)  # type: ignore[arg-type]  # it would finish "opus" as "opus[1m]"
        if text := self.box.lineEdit():
            text.setPlaceholderText(placeholder)
        self.box.editTextChanged.connect(self.edited)
        self._hold(self.box)

    def offer(self, options: Iterable[str]) -> None:
        typed = self.value()
        self.box.blockSignals(True)
        self.box.clear()
        self.box.addItems(list(options))
        self.set_value(typed)

    def value(self) -> Any:
        return self.box.currentText().strip() or None

    def set_value(self, value: Any) -> None:
        self.box.blockSignals(True)
        self.box.setCurrentIndex(self.box.findText(value or ""))
        self.box.setEditText(value or "")
        self.box.blockSignals(False)


class Segments(Input):
    """A choice among a few, side by side."""

    def __init__(self, options: Mapping[Any, str]) -> None:
        super().__init__()
        self._values = list(options)
        self._group = QButtonGroup(self)
        self._group.idClicked.connect(self._chosen)
        box = row(on=self, spacing=0)
        for index, text in enumerate(options.values()):
            button = Button(text)
            button.setCheckable(True)
            button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            button.setObjectName({0: "first", len(options) - 1: "last"}.get(index, "middle"))
            self._group.addButton(button, index)
            box.addWidget(button, 1)

    def value(self) -> Any:
        return self._values[self._group.checkedId()]

    def set_value(self, value: Any) -> None:
        self._group.button(self._values.index(value) if value in self._values else 0).setChecked(True)


class Checks(Input):
    """Some of the names on offer. A chosen one stays, also when it is no longer on offer."""

    def __init__(self) -> None:
        super().__init__()
        self._chosen_names: list[str] = []
        self._offered: list[str] = []
        self._column = column(on=self, spacing=6)

    @property
    def is_empty(self) -> bool:
        return not self._column.count()

    def offer(self, names: Iterable[str]) -> None:
        if (offered := list(names)) != self._offered:
            self._offered = offered
            self.set_value(self._chosen_names)

    def value(self) -> Any:
        return list(self._chosen_names)

    def set_value(self, value: Any) -> None:
        self._chosen_names = list(value or ())
        clear(self._column)
        for name in dict.fromkeys([*self._offered, *self._chosen_names]):
            box = QCheckBox(menu_text(name, 50))
            box.setChecked(name in self._chosen_names)
            box.clicked.connect(lambda checked, name=name: self._toggle(name, checked))
            self._column.addWidget(box)

    def _toggle(self, name: str, checked: bool) -> None:
        self._chosen_names = [other for other in self._chosen_names if other != name] + [name] * checked
        self._chosen()
