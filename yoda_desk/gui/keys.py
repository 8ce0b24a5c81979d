"""The keyboard: the help on its keys, and the order of Tab."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLayout, QSplitter, QTabWidget, QWidget

from yoda_desk.domain.language import tr, tr_later
from yoda_desk.gui.kit.widgets import Label, Pill

_KEYS = {
    "J  K": tr_later("Next and previous"),
    "Shift+J  Shift+K": tr_later("Select more"),
    "[  ]": tr_later("Previous and next tab"),
    tr_later("Space"): tr_later("Scroll down, or with Shift up"),
    "E": tr_later("Done"),
    "S": tr_later("Snooze"),
    "M": tr_later("Mute"),
    "Shift+E  Shift+M": tr_later("Done or mute, and teach the task why"),
    "G  Shift+G": tr_later("Merge findings, and part them again"),
    "W": tr_later("What the task is worth"),
    "N": tr_later("The task's notes"),
    "T": tr_later("Try today's task on that run"),
    "V": tr_later("Open or close the evidence"),
    "Enter": tr_later("Open or close a folded line"),
    "O": tr_later("Reopen"),
    "U": tr_later("Mark as read or unread"),
    "F": tr_later("Have an agent fix the finding"),
    "R": tr_later("Reply to the agent"),
    "Z": tr_later("Undo"),
    "/": tr_later("Search"),
    "Esc": tr_later("Back to the list"),
    "Ctrl+1 … 4": tr_later("Inbox, Tasks, Activity, Settings"),
    "Ctrl+N": tr_later("New task"),
    "Ctrl+W": tr_later("Close the window"),
    "Ctrl+Q": tr_later("Quit. Tasks keep running"),
}


async def show_help(parent: QWidget) -> None:
    from yoda_desk.gui.kit.dialogs import Dialog, answered  # the first picture is painted without them

    grid = QGridLayout()
    grid.setHorizontalSpacing(16)
    grid.setVerticalSpacing(5)
    grid.setColumnStretch(1, 1)
    for line, (keys, meaning) in enumerate(_KEYS.items()):
        grid.addWidget(
            Pill(tr(keys) if keys == "Space" else keys, "text"), line, 0, Qt.AlignmentFlag.AlignRight
        )
        grid.addWidget(Label(tr(meaning)), line, 1)
    await answered(Dialog(parent, tr("Keys"), grid))


def move_focus(top: QWidget, forward: bool) -> None:
    """Along the layouts. Qt's own Tab follows the order in which widgets were made."""
    stops = list(dict.fromkeys(_stops(top)))[:: 1 if forward else -1]
    focus = top.focusWidget()
    at = next((at for at, stop in enumerate(stops) if focus and stop.isAncestorOf(focus)), -1)
    reason = Qt.FocusReason.TabFocusReason if forward else Qt.FocusReason.BacktabFocusReason
    stops[(at + 1) % len(stops)].setFocus(reason)


def _stops(widget: QWidget) -> Iterator[QWidget]:
    if not (widget.isVisible() and widget.isEnabled()):
        return
    if widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy():
        yield widget
        return
    first: list[QWidget] = []
    if isinstance(widget, QTabWidget):
        first = [widget.tabBar()]
    elif isinstance(widget, QSplitter):
        first = [widget.widget(number) for number in range(widget.count())]
    elif (box := widget.layout()) is not None:
        first = list(_laid_out(box))
    others = [child for child in widget.children() if isinstance(child, QWidget) and not child.isWindow()]
    for child in dict.fromkeys([*first, *others]):
        yield from _stops(child)


def _laid_out(box: QLayout) -> Iterator[QWidget]:
    for item in map(box.itemAt, range(box.count())):
        if widget := item.widget():
            yield widget
        elif (inner := item.layout()) is not None:
            yield from _laid_out(inner)
