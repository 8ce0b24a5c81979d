"""Inputs for lists whose entries are added and removed one by one."""

from collections.abc import Callable, Mapping
from itertools import zip_longest
from typing import Any

from yoda_desk.gui.forms.inputs import Input
from yoda_desk.gui.kit.layout import STRETCH, clear, column, holder, row
from yoda_desk.gui.kit.widgets import Button


class Group(Input):
    """A table of named inputs. The caller lays them out."""

    def __init__(self, inputs: Mapping[str, tuple[str, Input]]) -> None:
        super().__init__()
        self.inputs = {key: part for key, (_, part) in inputs.items()}
        for name, part in inputs.values():
            part.set_name(name)
            part.edited.connect(self.edited)

    def setFocus(self, *reason: Any) -> None:
        next(iter(self.inputs.values())).setFocus()

    def value(self) -> Any:
        return {key: part.value() or "" for key, part in self.inputs.items()}

    def set_value(self, value: Any) -> None:
        for key, part in self.inputs.items():
            part.set_value((value or {}).get(key))


class Rows(Input):
    """With `keep_one`, there is always a row to type in."""

    def __init__(
        self, make: Callable[[], Input], add: str, remove: str, *, keep_one: bool = False, spacing: int = 6
    ) -> None:
        super().__init__()
        self._make, self._remove_tip, self._keep_one = make, remove, keep_one
        self._name = ""
        self._rows: dict[Input, Button] = {}
        self._column = column(spacing=spacing)
        self.add_button = Button(add, self._add_empty, "quiet", icon="plus")
        self.add_button.setObjectName("add")
        column(self._column, row(self.add_button, STRETCH), on=self, spacing=4)

    @property
    def entries(self) -> list[Input]:
        return list(self._rows)

    def setFocus(self, *reason: Any) -> None:
        (self.entries[0] if self._rows else self.add_button).setFocus()

    def set_name(self, name: str) -> None:
        self._name = name
        self.setAccessibleName(name)

    def set_problem(self, problem: str) -> None:
        self.setAccessibleDescription(problem)
        if len(self._rows) == 1 and self.entries[0].focusProxy():
            self.entries[0].set_problem(problem)

    def value(self) -> Any:
        return [value for entry in self._rows if (value := entry.value())]

    def set_value(self, value: Any) -> None:
        values = value or [None] * self._keep_one
        if len(values) != len(self._rows):
            clear(self._column)
            self._rows = {}
        for entry, one in zip_longest(self.entries, values):
            (entry or self._add()).set_value(one)

    def _add(self) -> Input:
        entry = self._make()
        entry.set_name(self._name)
        entry.edited.connect(self.edited)
        remove = Button("", lambda: self._remove(entry), "quiet", icon="close", tip=self._remove_tip)
        remove.setObjectName("remove")
        line = holder(row((entry, 1), remove, spacing=2))
        self._column.addWidget(line)
        line.show()
        self._rows[entry] = remove
        self._show_removers()
        return entry

    def _add_empty(self) -> None:
        entry = self._add()
        entry.set_value(None)
        entry.setFocus()

    def _remove(self, entry: Input) -> None:
        self.add_button.setFocus()
        if line := self._rows.pop(entry).parentWidget():
            line.hide()
            line.deleteLater()
        self._show_removers()
        self.edited.emit()

    def _show_removers(self) -> None:
        for remove in self._rows.values():
            remove.setVisible(len(self._rows) > self._keep_one)
