"""The main window. Each page is imported and made when it is first shown."""

from collections.abc import Callable
from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from yoda_desk.domain.language import tr
from yoda_desk.gui import keys
from yoda_desk.gui.banners import Banners
from yoda_desk.gui.kit import theme
from yoda_desk.gui.kit.layout import column, holder, row
from yoda_desk.gui.kit.session import Session
from yoda_desk.gui.kit.widgets import Button, Divider, shortcut
from yoda_desk.gui.sidebar import PAGES, Sidebar

if TYPE_CHECKING:
    from yoda_desk.gui.toast import Toast

#: For each page: the sidebar's entry for it, and its class.
_PAGES = {
    "inbox": ("inbox", "inbox.page.InboxPage"),
    "welcome": ("inbox", "welcome.WelcomePage"),
    "tasks": ("tasks", "tasks.page.TasksPage"),
    "editor": ("tasks", "editor.page.EditorPage"),
    "activity": ("activity", "activity.page.ActivityPage"),
    "settings": ("settings", "settings.page.SettingsPage"),
}
_LIVE_WIDTH, _EDITOR_WIDTH = 400, 560


class Window(QWidget):
    closed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._pages: dict[str, Any] = {}
        self.page_name = ""
        #: The run beside the editor, once there has been one.
        self.live: Any = None
        theme.dress(self)
        self.setWindowTitle("Yoda Desk")
        self.setMinimumSize(860, 540)
        self.resize(1200, 760)
        self.sidebar, self.banners, self._stack = Sidebar(session), Banners(session), QStackedWidget()
        self._beside = holder(row(spacing=0))
        self._beside.setFixedWidth(_LIVE_WIDTH)
        self._beside.hide()
        pages = row((self._stack, 1), self._beside, spacing=0)
        self._column = column(self.banners, (pages, 1), spacing=0)
        row(self.sidebar, (self._column, 1), on=self, spacing=0)
        session.told.connect(self._tell)
        session.navigated.connect(self._navigate)
        session.status_changed.connect(self._on_status)
        self._refresh_banners()
        for number, page in enumerate(PAGES, 1):
            shortcut(self, f"Ctrl+{number}", partial(session.navigated.emit, page, None))
        shortcut(self, "Ctrl+N", partial(session.edit_task, None))
        shortcut(self, "Ctrl+W", self.close)
        shortcut(self, "Ctrl+Q", session.quit)
        for key in ("Z", "Ctrl+Z"):
            shortcut(self, key, self._undo)
        for key in ("?", "F1"):
            shortcut(self, key, lambda: session.spawn(keys.show_help(self)))

    @cached_property
    def toast(self) -> "Toast":
        from yoda_desk.gui.toast import Toast

        self._column.addWidget(toast := Toast(self._session))
        return toast

    def page(self, name: str) -> Any:
        if name not in self._pages:
            module, _, class_name = _PAGES[name][1].rpartition(".")
            page = getattr(import_module(f"yoda_desk.gui.{module}"), class_name)(self._session)
            self._pages[name] = page
            self._stack.addWidget(page)
            if name == "activity":
                page.list.picked.connect(self._refresh_banners)
        return self._pages[name]

    def setVisible(self, visible: bool) -> None:
        if visible and not self.page_name:
            self._show_page(self._home_page())
        super().setVisible(visible)

    def _home_page(self) -> str:
        status = self._session.status
        return "welcome" if self._session.loaded and not (status.has_tasks or status.has_items) else "inbox"

    def _navigate(self, name: str, target: Any) -> None:
        if name == "live":
            room = self._stack.width() - (0 if self._beside.isVisible() else _LIVE_WIDTH)
            name = (
                self._show_beside(target)
                if self.page_name == "editor" and room >= _EDITOR_WIDTH
                else "activity"
            )
        if name:
            self._show_page(self._home_page() if name == "inbox" and target is None else name)
        if name == "editor":
            self.page(name).open(*target)
        elif name == "tasks":
            self.page(name).show_task(target)
        elif name and target is not None:
            show = {"inbox": "show_item", "activity": "show_run"}[name]
            getattr(self.page(name), show)(target)
        self._refresh_banners()
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()

    def _show_page(self, name: str) -> None:
        self.page_name = name
        self._beside.hide()
        self._stack.setCurrentWidget(self.page(name))
        self.sidebar.show_page(_PAGES[name][0])
        self.page(name).setFocus()

    def _show_beside(self, run_id: int) -> str:
        if not self.live:
            from yoda_desk.gui.runs.view import RunView

            self.live = RunView(
                self._session, Button("", self._close_beside, "quiet", icon="close", tip=tr("Close"))
            )
            self._beside.layout().addWidget(Divider(upright=True))
            self._beside.layout().addWidget(self.live)
        self.live.show_run(run_id)
        self._beside.show()
        return ""

    def _close_beside(self) -> None:
        self._beside.hide()
        self._refresh_banners()

    def _on_status(self) -> None:
        if self.page_name in ("inbox", "welcome") and self.page_name != self._home_page():
            self._show_page(self._home_page())
        self._refresh_banners()

    def _refresh_banners(self) -> None:
        view = self.page("activity").view if self.page_name == "activity" else None
        view = view if self._beside.isHidden() else self.live
        self.banners.refresh(view.run_id if view else None)

    def _tell(self, text: str, is_error: bool, undo: Callable[[], object] | None) -> None:
        self.toast.tell(text, is_error, undo)

    def _undo(self) -> None:
        """Only where what it undoes can be seen."""
        if self.toast.isVisible() or self.page_name == "inbox":
            self.toast.undo()

    def focusNextPrevChild(self, forward: bool) -> bool:
        focus = self.focusWidget()
        if focus and not (focus.isVisible() and focus.isEnabled()) and self.page_name:
            # Not Tab: Qt also asks this when the widget with the focus goes away.
            self.page(self.page_name).setFocus()
            return self.focusWidget() is not focus
        keys.move_focus(self, forward)
        return True

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            # "Today" may have become "yesterday".
            self.sidebar.refresh()
            self._session.changed.emit()
        super().changeEvent(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.closed.emit()
