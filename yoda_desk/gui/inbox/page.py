"""The inbox: its list and filters, and what counts as read."""

from functools import cached_property, partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QHideEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QListView, QMenu

from yoda_desk.domain.inbox.item import Item, Need
from yoda_desk.domain.language import tr
from yoda_desk.gui.inbox.digest import DigestCard
from yoda_desk.gui.inbox.folds import Fold
from yoda_desk.gui.inbox.listing import OPEN, VIEWS, Listing, Query, View, listing
from yoda_desk.gui.inbox.triage import Triage
from yoda_desk.gui.kit.browser import Browser
from yoda_desk.gui.kit.rows import PAGE
from yoda_desk.gui.kit.session import Refresher, Session
from yoda_desk.gui.kit.widgets import menu_item, shortcut
from yoda_desk.gui.kit.words import cut, dotted
from yoda_desk.store import items, overview

if TYPE_CHECKING:
    from yoda_desk.gui.inbox.pane import ItemPane
    from yoda_desk.gui.inbox.selection import SelectionSide
    from yoda_desk.gui.runs.view import RunView


class InboxPage(Browser):
    def __init__(self, session: Session) -> None:
        self.digest = DigestCard(session)
        super().__init__(tr("Inbox"), self.digest)
        self._session = session
        self._view, self._task_id = OPEN, ""
        self._task_names: dict[str, str] = {}
        self._listing = Listing([], {}, {})
        self._unfolded: frozenset[Need] = frozenset()
        #: The item that the pane shows and that counts as read once the user leaves it.
        self._looking_at: int | None = None
        #: An item to select once it is listed.
        self._wanted: int | None = None
        self._triage = Triage(self, session)
        self._refresher = Refresher(self, session, self._load)
        self.run_view: RunView | None = None
        self.list.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.list.customContextMenuRequested.connect(self._on_context_menu)
        self.list.picked.connect(self._on_picked)
        self.list.clicked.connect(self._toggle_fold)
        for key in ("Return", "Enter"):
            QShortcut(QKeySequence(key), self.list, self._toggle_fold, Qt.ShortcutContext.WidgetShortcut)
        self.task_menu = QMenu(tr("Task"), self)
        self.filter.setText(tr(OPEN.name))
        self.filter.with_menu().aboutToShow.connect(self._fill_filters)
        self.query_changed.connect(self._refresher.request)
        self._triage.changed.connect(self._on_decided)
        self._triage.undone.connect(self._select_when_listed)
        for key, by in (("Shift+J", 1), ("Shift+K", -1)):
            shortcut(self, key, partial(self.list.step, by, extend=True))

    @cached_property
    def side(self) -> "SelectionSide":
        """Made for the first selection, so that the list is painted without it."""
        from yoda_desk.gui.inbox.selection import SelectionSide

        side = SelectionSide(self, self._session, self._triage, self.selected, self._selected_fold)
        side.settled.connect(self._finish)
        side.reopened.connect(self._select_when_listed)
        side.read_toggled.connect(self._toggle_read)
        side.fold_pane.toggled.connect(self._toggle_fold)
        side.commands.merged.connect(self._on_merged)
        self.detail.addWidget(side)
        return side

    @property
    def pane(self) -> "ItemPane":
        return self.side.pane

    def show_item(self, item_id: int) -> None:
        async def find() -> None:
            item = await self._session.read(items.head, item_id)
            self.search.clear()
            self._choose(next(view for view in VIEWS if item.state in view.states), "")
            self._select_when_listed(item.id)

        self._session.spawn(find())

    def hideEvent(self, event: QHideEvent) -> None:
        if (item := self._listing.items.get(self._looking_at or 0)) and item.recovered:
            self._triage.note_seen(item)

    # The list

    def _query(self) -> Query:
        return Query(
            self._view, self._task_id or None, self.search.text().strip(), self.limit, self._unfolded
        )

    def list_now(self) -> None:
        """For the app's first picture, when there is no window yet that reading could hold up."""
        in_view = self._query()._replace(limit=self.list.most_in_view())
        self._listing = self._session.desk.read(listing, in_view, self._session.now())
        self._show_listing()

    async def _load(self) -> None:
        query, answers, wanted, now = self._query(), self._triage.answers, self._wanted, self._session.now()
        # An item that recovers while the user looks at it must not vanish into its fold.
        reveal = wanted or self._looking_at
        found, names = await self._session.read(
            lambda db: (listing(db, query, now, reveal), overview.task_names(db))
        )
        if (query, answers, wanted) != (self._query(), self._triage.answers, self._wanted):
            return self._refresher.request()
        self._listing, self._task_names = found, names
        self._unfolded = frozenset(fold.need for fold in found.folds.values() if fold.is_open)
        self._show_listing()
        # Showing the rows can scroll to their end, which has already raised `self.limit`.
        has_more = len(found.rows) >= query.limit or any(
            len(fold.items) < fold.total for fold in found.folds.values()
        )
        if wanted and not self.list.select(("item", wanted)) and has_more:
            self.limit += max(self.limit, 10 * PAGE)
            return self._refresher.request()
        if wanted in found.items and not found.items[wanted].recovered:
            self._triage.note_seen(found.items[wanted])
        self._wanted = None
        if self.list.rows and not self.list.selection():
            self.list.select(self.list.rows[0].key)
        if self.selected():
            self.side.refresh()

    def _show_listing(self) -> None:
        query = self._query()
        leaving = (
            set() if query.search and query.view is OPEN else {("item", one) for one in self._triage.leaving}
        )
        for fold in self._listing.folds.values():
            if sum(item.id in self._triage.leaving for item in fold.items) == fold.total:
                leaving.add(("fold", fold.need))
        if_none = (
            "check-circle" if query.view is OPEN else "archive",
            tr(query.view.headline),
            tr(query.view.advice),
        )
        if query.search or query.task_id:
            if_none = ("search", tr("Nothing matches"), tr("Try other words, or another filter."))
        self.show_rows([listed for listed in self._listing.rows if listed.key not in leaving], if_none)

    def _on_decided(self) -> None:
        if self._triage.leaving:
            self._listing = self._listing._replace(rows=list(self.list.rows))
            self._show_listing()
        self._refresher.request_soon()

    def _select_when_listed(self, item_id: int) -> None:
        self._wanted = item_id
        self._refresher.request()

    def _fill_filters(self) -> None:
        menu = self.filter.menu()
        menu.clear()
        for view in VIEWS:
            action = menu_item(menu, tr(view.name), partial(self._choose, view=view))
            action.setCheckable(True)
            action.setChecked(view is self._view)
        menu.addSeparator()
        menu.addMenu(self.task_menu)
        self.task_menu.clear()
        for task_id, name in {"": tr("All tasks"), **self._task_names}.items():
            menu_item(self.task_menu, name, partial(self._choose, task_id=task_id))

    def _choose(self, view: View | None = None, task_id: str | None = None) -> None:
        """What is left out stays as it is."""
        self._view, self._task_id = view or self._view, self._task_id if task_id is None else task_id
        self.filter.setText(cut(dotted(tr(self._view.name), self._task_names.get(self._task_id)), 26))
        self.start_over()

    # The selection

    def selected(self) -> list[Item]:
        """The line of a fold stands for its items."""
        known, folds, chosen = self._listing.items, self._listing.folds, {}
        for kind, number in self.list.selection():
            if kind == "item" and number in known:
                chosen[number] = known[number]
            elif kind == "fold" and number in folds:
                chosen |= {item.id: item for item in folds[number].items}
        return list(chosen.values())

    def _selected_fold(self) -> Fold | None:
        keys = self.list.selection()
        return self._listing.folds.get(keys[0][1]) if len(keys) == 1 and keys[0][0] == "fold" else None

    def _toggle_fold(self) -> None:
        if fold := self._selected_fold():
            self._unfolded ^= {fold.need}
            self._refresher.request()

    def _on_picked(self, by_user: bool) -> None:
        keys, chosen = self.list.selection(), self.selected()
        one = chosen[0] if len(keys) == 1 and chosen and not self._selected_fold() else None
        left, self._looking_at = self._listing.items.get(self._looking_at or 0), one.id if one else None
        if by_user and left and left is not one:
            self._triage.note_seen(left)
        # A recovered item closes once it is read, so that waits until the user moves on.
        if by_user and one and not one.recovered:
            self._triage.note_seen(one)
        if chosen:
            self.side.show_selection(one)
            self.detail.setCurrentWidget(self.side)
        elif keys and keys[0][0] == "run":
            if not self.run_view:
                from yoda_desk.gui.runs.view import RunView

                self.run_view = RunView(self._session)
                self.detail.addWidget(self.run_view)
            self.run_view.show_run(keys[0][1])
            self.detail.setCurrentWidget(self.run_view)
        else:
            self.detail.setCurrentWidget(self.blank)

    # Decisions

    def _on_merged(self, head: Item) -> None:
        if head.state in self._view.states:
            self._select_when_listed(head.id)

    def _finish(self, item_id: int) -> None:
        if item := self._listing.items.get(item_id):
            self._triage.move([item], "done")

    def _toggle_read(self) -> None:
        if chosen := self.selected():
            self._looking_at = None
            self._triage.mark_read(chosen, any(item.unread for item in chosen))

    def _on_context_menu(self, place: QPoint) -> None:
        if self.selected():
            self.side.menu.popup(self.list.viewport().mapToGlobal(place))
