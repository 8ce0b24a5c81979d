"""The selected items, under the buttons and keys that decide on them."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from yoda_desk.domain.inbox import fixes
from yoda_desk.domain.inbox.item import Item
from yoda_desk.domain.language import tr, trn
from yoda_desk.gui.inbox.commands import Commands
from yoda_desk.gui.inbox.folds import Fold, FoldPane
from yoda_desk.gui.inbox.triage import Triage, refusal
from yoda_desk.gui.kit.layout import PAGE_MARGINS, STRETCH, column, holder, row
from yoda_desk.gui.kit.session import Session
from yoda_desk.gui.kit.widgets import Button, EmptyState, Handler, KeyButton, shortcut

if TYPE_CHECKING:
    from yoda_desk.gui.inbox.pane import ItemPane


class SelectionSide(QWidget):
    #: With an item's id: it has been dealt with; it has been reopened.
    settled, reopened = Signal(int), Signal(int)
    read_toggled = Signal()

    def __init__(
        self,
        page: QWidget,
        session: Session,
        triage: Triage,
        selected: Callable[[], list[Item]],
        selected_fold: Callable[[], Fold | None],
    ) -> None:
        super().__init__()
        self._session, self._triage = session, triage
        self._selected, self._selected_fold = selected, selected_fold
        self.commands = commands = Commands(page, session, triage, selected, selected_fold)
        self._done = KeyButton(tr("Done"), "E", partial(commands.move, "done"), "primary")
        self._reopen = KeyButton(tr("Reopen"), "O", partial(commands.move, "open"))
        self._snooze = KeyButton(tr("Snooze"), "S")
        self._mute = KeyButton(tr("Mute"), "M", partial(commands.move, "muted"))
        self._fix = KeyButton(tr("Fix"), "F", commands.fix)
        snooze_menu = self._snooze.with_menu(arrow=False)
        snooze_menu.aboutToShow.connect(lambda: commands.fill_snooze(snooze_menu))
        more = Button("", kind="quiet", icon="more", tip=tr("More"))
        self.menu = more.with_menu()
        self.menu.aboutToShow.connect(lambda: commands.fill_menu(self.menu, self.read_toggled.emit))
        self._many = EmptyState("inbox", "", tr("Done, Snooze and Mute apply to all of them."))
        self.fold_pane = FoldPane(session)
        self._fold_side = holder(column(self.fold_pane))
        self._body = QStackedWidget()
        self._body.addWidget(self._many)
        self._body.addWidget(self._fold_side)
        buttons = row(self._done, self._reopen, self._snooze, self._mute, self._fix, STRETCH, more, spacing=6)
        column(buttons, self._body, on=self, spacing=16, margins=PAGE_MARGINS)
        keys: dict[str, Handler] = {
            "E": partial(commands.move, "done"),
            "M": partial(commands.move, "muted"),
            "Shift+E": partial(commands.ask_why, "done"),
            "Shift+M": partial(commands.ask_why, "muted"),
            "G": commands.merge_selected,
            "Shift+G": commands.unmerge,
            "W": commands.show_worth,
            "N": commands.show_notes,
            "T": commands.replay,
            "V": lambda: self.pane.evidence.header.click(),
            "O": partial(commands.move, "open"),
            "S": self._on_snooze_key,
            "U": self.read_toggled.emit,
            "R": self._reply,
            "F": commands.fix,
        }
        for key, handler in keys.items():
            shortcut(page, key, handler)

    @cached_property
    def pane(self) -> "ItemPane":
        """Made for the first item that is selected by itself."""
        from yoda_desk.gui.inbox.pane import ItemPane

        pane = ItemPane(self._session)
        pane.relatives.merge_wanted.connect(lambda head, other: self.commands.merge(head, [other]))
        pane.relatives.unmerge_wanted.connect(lambda part: self._triage.unmerge([part]))
        pane.cures.settled.connect(self.settled)
        pane.tabs.kept.connect(self._on_branch_kept)
        pane.reopened.connect(self.reopened)
        self._body.addWidget(pane)
        return pane

    def show_selection(self, one: Item | None) -> None:
        """`one` is the item, if just that is selected."""
        if one:
            self.pane.show_item(one.id)
        self._many.headline.setText(trn("{n} item selected", "{n} items selected", len(self._selected())))
        self._body.setCurrentWidget(
            self.pane if one else self._fold_side if self._selected_fold() else self._many
        )
        self.refresh()

    def refresh(self) -> None:
        chosen, fold = self._selected(), self._selected_fold()
        self.fold_pane.show_data(fold)
        states = {item.state for item in chosen}
        self._done.setVisible(
            any(item.state in ("open", "snoozed") and not refusal(item, "done") for item in chosen)
        )
        # On a failure, the cure is the thing to press.
        cure_first = any(item.kind == "failure" and not item.recovered for item in chosen)
        self._done.set_kind("plain" if cure_first else "primary")
        self._fix.setVisible(len(chosen) == 1 and fixes.is_offered(chosen[0]) and not fold)
        self._reopen.setVisible(bool(states - {"open", "merged"}))
        self._mute.setVisible(any(item.state != "muted" and not refusal(item, "muted") for item in chosen))

    def _on_branch_kept(self) -> None:
        if (about := self.pane.about) and (about.item.cause == "changed_files" or about.item.branches):
            self.settled.emit(about.item.id)

    def _reply(self) -> None:
        if self.pane.isVisible() and not self.pane.follow_up.isHidden():
            self.pane.tabs.setCurrentWidget(self.pane.tabs.overview)
            self.pane.tabs.overview.ensureWidgetVisible(self.pane.follow_up)
            self.pane.follow_up.reply.setFocus()

    def _on_snooze_key(self) -> None:
        if self._selected():
            self._snooze.showMenu()
            self._snooze.menu().setActiveAction(self._snooze.menu().actions()[0])
