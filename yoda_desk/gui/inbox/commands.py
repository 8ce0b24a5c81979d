"""What a person can do to the selected items, with the questions and menus that go with it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from yoda_desk.domain.inbox.item import Item, ItemState, whole_detail
from yoda_desk.domain.language import tr
from yoda_desk.gui.inbox import snooze
from yoda_desk.gui.inbox.folds import Fold
from yoda_desk.gui.inbox.relatives import candidates
from yoda_desk.gui.inbox.triage import Triage, named, refusal
from yoda_desk.gui.keys import show_help
from yoda_desk.gui.kit.session import Session
from yoda_desk.gui.kit.widgets import Handler, menu_item
from yoda_desk.gui.kit.words import when
from yoda_desk.store import items, tasks


class Commands(QObject):
    #: Others were merged into this item.
    merged = Signal(object)

    def __init__(
        self,
        parent: QWidget,
        session: Session,
        triage: Triage,
        selected: Callable[[], list[Item]],
        selected_fold: Callable[[], Fold | None],
    ) -> None:
        super().__init__(parent)
        self._parent, self._session, self._triage = parent, session, triage
        self._selected, self._selected_fold = selected, selected_fold

    def move(self, state: ItemState, until: float | None = None, chosen: list[Item] | None = None) -> None:
        self._triage.move(self._selected() if chosen is None else chosen, state, until)

    def ask_why(self, state: ItemState) -> None:
        async def ask(chosen: list[Item]) -> None:
            from yoda_desk.gui.inbox.reasons import ask_reason

            records = await self._session.read(lambda db: [tasks.get(db, item.task_id) for item in chosen])
            teaches = any(record and record.task.uses_model for record in records)
            if (because := await ask_reason(self._parent, state, named(chosen), teaches)) is not None:
                self._triage.move(chosen, state, because=because or None)

        if allowed := [item for item in self._selected() if not refusal(item, state)]:
            self._session.spawn(ask(allowed))
        else:
            self.move(state)  # it says why not

    def merge_selected(self) -> None:
        chosen = sorted(self._selected(), key=lambda item: item.id)
        if self._selected_fold():
            return
        if len(chosen) > 1:
            self.merge(chosen[0], chosen[1:])
        elif chosen:
            self._session.spawn(self._merge_into_chosen(chosen[0]))

    async def _merge_into_chosen(self, item: Item) -> None:
        from yoda_desk.gui.inbox.reasons import ask_which

        if not (others := await self._session.read(candidates, item)):
            self._session.toast(tr("There is no other finding that this one could be merged with."))
        elif head := await ask_which(self._parent, item, others, self._session.now()):
            self.merge(head, [item])

    def merge(self, head: Item, others: list[Item]) -> None:
        self._triage.merge(head, others)
        self.merged.emit(head)

    def unmerge(self) -> None:
        async def part(item: Item) -> None:
            if parts := [item] if item.merged_into else await self._session.read(items.merged_into, item.id):
                self._triage.unmerge(parts)
            else:
                self._session.toast(tr("Nothing is merged into this item."))

        if len(chosen := self._selected()) == 1:
            self._session.spawn(part(chosen[0]))

    def fix(self) -> None:
        async def start(item: Item) -> None:
            await self._session.call(partial(self._session.desk.fix, attended=True), item.id)
            self._session.toast(tr("The agent is on it. The fix will show on this item."))

        if len(chosen := self._selected()) == 1 and not self._selected_fold():
            self._session.spawn(start(chosen[0]))

    def show_notes(self) -> None:
        if item := next((item for item in self._selected() if item.task), None):
            self._session.show_notes(item.task_id)

    def replay(self) -> None:
        if run_id := next((item.run_id for item in self._selected() if item.run_id), None):
            self._session.replay(self._parent, run_id)

    def show_worth(self) -> None:
        from yoda_desk.gui.tasks.worth import show_worth

        if item := next((item for item in self._selected() if item.task), None):
            self._session.spawn(show_worth(self._parent, self._session, item.task_id, item.task or ""))

    def fill_snooze(self, menu: QMenu) -> None:
        now, chosen = self._session.now(), self._selected()
        menu.clear()
        for name, until in snooze.choices(now).items():
            menu_item(menu, name, partial(self.move, "snoozed", until, chosen), when(until, now))
        menu_item(
            menu, tr("Choose a time…"), lambda: self._session.spawn(self._snooze_to_chosen_time(chosen))
        )

    async def _snooze_to_chosen_time(self, chosen: list[Item]) -> None:
        if until := await snooze.ask(self._parent, self._session.now()):
            self.move("snoozed", until, chosen)

    def fill_menu(self, menu: QMenu, toggle_read: Handler) -> None:
        session, chosen = self._session, self._selected()
        menu.clear()
        unread = any(item.unread for item in chosen)
        menu_item(menu, tr("Mark as read") if unread else tr("Mark as unread"), toggle_read, "U")
        menu_item(menu, tr("Done, with a reason…"), partial(self.ask_why, "done"), "Shift+E")
        menu_item(menu, tr("Mute, with a reason…"), partial(self.ask_why, "muted"), "Shift+M")
        if all(item.cause == "reported" for item in chosen) and not self._selected_fold():
            menu_item(menu, tr("Merge") if len(chosen) > 1 else tr("Merge with…"), self.merge_selected, "G")
        text = "\n\n".join(f"## {item.title}\n\n{whole_detail(item)}" for item in chosen)
        menu_item(menu, tr("Copy as Markdown"), partial(QApplication.clipboard().setText, text))
        if len(chosen) == 1 and chosen[0].run_id:
            menu_item(menu, tr("Show run"), partial(session.show_run, chosen[0].run_id))
        if len(chosen) == 1 and chosen[0].task_id:
            menu_item(menu, tr("Show task"), partial(session.show_task, chosen[0].task_id))
            menu_item(menu, tr("Edit task"), partial(session.edit_task, chosen[0].task_id))
            menu_item(menu, tr("What the task is worth"), self.show_worth, "W")
            menu_item(menu, tr("The task's notes"), self.show_notes, "N")
            if chosen[0].run_id:
                menu_item(menu, tr("Replay its run with today's task"), self.replay, "T")
        menu.addSeparator()
        menu_item(menu, tr("All keys"), lambda: session.spawn(show_help(self._parent)), "?")
