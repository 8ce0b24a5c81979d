"""An input with its label, a note, and its problem."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from yoda_desk.domain.language import tr
from yoda_desk.gui.forms.inputs import Flag, Input
from yoda_desk.gui.kit.layout import STRETCH, add, column, row
from yoda_desk.gui.kit.theme import Tone
from yoda_desk.gui.kit.widgets import SMALL, Label, Message, hint
from yoda_desk.gui.kit.words import sentence, tooltip


class Field(QWidget):
    """`narrow` ones stand two abreast.

    One that starts folded away is given the function that makes its input. It stays empty until it is
    filled or gets a value other than `default`, since a form's widgets are most of the time it takes to open.
    """

    edited = Signal()

    def __init__(
        self, key: str, name: str, entry: Input | Callable[[], Input], note: str = "", *, narrow: bool = False
    ) -> None:
        super().__init__()
        self.key, self.name, self.narrow = key, name, narrow
        self.default: Any = None
        self._entry, self._first_note = entry, note
        if isinstance(entry, Input):
            self._lay_out(entry)

    @property
    def input(self) -> Input:
        return self.fill()

    def fill(self) -> Input:
        if not isinstance(self._entry, Input):
            self._entry = self._entry()
            self._lay_out(self._entry)
            self._entry.set_value(self.default)
        return self._entry

    def value(self) -> Any:
        return self._entry.value() if isinstance(self._entry, Input) else self.default

    def set_value(self, value: Any) -> None:
        if isinstance(self._entry, Input) or value != self.default:
            self.input.set_value(value)

    def _lay_out(self, entry: Input) -> None:
        self.label = Label(self.name, scale=SMALL, bold=True, wrap=True)
        self.label.setToolTip(tooltip(self.key))
        self.note = hint()
        self.problem = Message(tone="danger", scale=SMALL)
        entry.set_name(self.name)
        entry.edited.connect(self.edited)
        #: For what belongs under the note.
        self.below = column(spacing=4)
        box = column(self.label, on=self, spacing=4)
        if isinstance(entry, Flag):
            self.label.hide()
            add(box, row(entry, (self.note, 1)), self.problem, self.below, STRETCH)
        else:
            add(box, entry, self.problem, self.note, self.below, STRETCH)
        self.set_note(self._first_note)
        self.set_problem("")

    def set_note(self, text: str, tone: Tone = "muted") -> None:
        self.fill()
        self.note.show_text(text)
        self.note.set_tone(tone)

    def set_problem(self, problem: str) -> None:
        if not problem and not isinstance(self._entry, Input):
            return
        self.input.set_problem(problem)
        # The engine's messages are written to follow the key, as in "name: is required".
        self.problem.setText(sentence(f"{self.name}: {problem}" if problem and self.name else problem))
        self.problem.setVisible(bool(problem))


def login_field() -> Field:
    return Field("", tr("Start Yoda Desk at login"), Flag(), tr("So that tasks go on after a restart."))


def arranged(fields: list[Field]) -> QWidget:
    """Top to bottom, with narrow ones in pairs."""
    widget = QWidget()
    grid = QGridLayout(widget)
    grid.setContentsMargins(0, 0, 0, 0)
    grid.setHorizontalSpacing(16)
    grid.setVerticalSpacing(14)
    cell = 0
    for field in fields:
        width = 1 if field.narrow else 2
        cell += cell % width
        grid.addWidget(field, cell // 2, cell % 2, 1, width)
        cell += width
    for index in (0, 1):
        grid.setColumnStretch(index, 1)
    return widget
