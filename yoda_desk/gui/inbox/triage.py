"""The user's decisions on items. Each shows at once, and reaches the engine in the order that it was made."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from threading import Event

from PySide6.QtCore import QObject, Signal

from yoda_desk.domain.errors import YodaError
from yoda_desk.domain.inbox import merging
from yoda_desk.domain.inbox.item import Item, ItemState
from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.views import Marks
from yoda_desk.gui.inbox.listing import awaits_decision
from yoda_desk.gui.kit.session import Session
from yoda_desk.gui.kit.words import one_line, when


def refusal(item: Item, state: ItemState) -> str:
    """Why it cannot be moved there. Empty if it can."""
    if item.merged_into:
        return tr("It is merged into another item. Decide on that one.")
    if state in ("done", "muted") and awaits_decision(item):
        return tr("Approve or reject it, or snooze it until later.")
    if state == "muted" and item.kind == "failure":
        return tr("A failure cannot be muted. Pause its task instead.")
    return ""


def named(items: Sequence[Item]) -> str:
    return one_line(items[0].title, 50) if len(items) == 1 else trn("{n} item", "{n} items", len(items))


class Triage(QObject):
    #: A decision was made, or the engine has answered one.
    changed = Signal()
    #: From any thread: a decision on this item was undone.
    undone = Signal(int)

    def __init__(self, parent: QObject, session: Session) -> None:
        super().__init__(parent)
        self._session = session
        #: Items that have been moved, as far as the user can tell, and not yet in the store.
        self.leaving: set[int] = set()
        #: Rises with each answer. What was read before it did is out of date.
        self.answers = 0

    def move(
        self, items: Sequence[Item], state: ItemState, until: float | None = None, because: str | None = None
    ) -> None:
        refusals = [refusal(item, state) for item in items]
        if any(refusals):
            self._session.toast(next(filter(None, refusals)))
        allowed = [item for item, refused in zip(items, refusals, strict=True) if not refused]
        if items := [item for item in allowed if item.state != state or until or because]:
            self.leaving.update(item.id for item in items if item.state != state)
            self._move(items, state, until, because)

    def _move(
        self, items: Sequence[Item], state: ItemState, until: float | None, because: str | None
    ) -> None:
        desk, ids = self._session.desk, [item.id for item in items]
        said = {
            "done": tr("Done: {what}"),
            "muted": tr("Muted: {what}"),
            "open": tr("Reopened: {what}"),
            "snoozed": tr("Snoozed until {time}: {what}"),
        }[state].format(what=named(items), time=when(until or 0, self._session.now()))
        self._decide(ids, said, partial(desk.move_items, ids, state, until, because), desk.restore_items)

    def merge(self, head: Item, others: Sequence[Item]) -> None:
        if why := next(filter(None, (merging.refusal(head, other) for other in others)), ""):
            return self._session.toast(why)
        desk, ids = self._session.desk, [other.id for other in others]

        def take_back(marks: list[Marks]) -> None:
            desk.unmerge_items([were.id for were in marks])
            desk.restore_items(marks)

        self.leaving.update(ids)
        said = tr("Merged into: {what}").format(what=named([head]))
        self._decide(ids, said, partial(desk.merge_items, head.id, ids), take_back)

    def unmerge(self, parts: Sequence[Item]) -> None:
        """`parts` are merged into one and the same item."""
        desk, ids, head_id = self._session.desk, [part.id for part in parts], parts[0].merged_into or 0

        def part() -> list[Marks]:
            desk.unmerge_items(ids)
            return []

        said = tr("Unmerged: {what}").format(what=named(parts))
        self._decide([head_id], said, part, lambda _: desk.merge_items(head_id, ids))

    def _decide(
        self,
        ids: list[int],
        said: str,
        command: Callable[[], list[Marks]],
        take_back: Callable[[list[Marks]], object],
    ) -> None:
        """The undo is on offer at once: a Z that beats the engine's answer must not undo an earlier one."""
        session = self._session
        answered = Event()
        marks: list[Marks] = []

        async def send() -> None:
            try:
                async with self._session.turn("triage"):
                    marks.extend(await session.call(command))
            finally:
                answered.set()
                self.leaving.difference_update(ids)
                self.answers += 1
                self.changed.emit()

        def undo() -> None:
            answered.wait()
            take_back(marks)
            self.undone.emit(ids[0])

        session.toast(said, undo)
        session.spawn(send())
        self.changed.emit()

    def mark_read(self, items: Sequence[Item], read: bool = True) -> None:
        self._session.spawn(self._mark([item.id for item in items], read))

    def note_seen(self, item: Item) -> None:
        """Only looking must neither start an engine that was stopped, nor bring up an error."""

        async def quietly() -> None:
            with suppress(YodaError):
                await self._mark([item.id], read=True)

        if item.unread and self._session.engine in ("up", "starting") and item.id not in self.leaving:
            self._session.spawn(quietly())

    async def _mark(self, ids: list[int], read: bool) -> None:
        async with self._session.turn("triage"):
            await self._session.call(self._session.desk.mark_read, ids, read)
