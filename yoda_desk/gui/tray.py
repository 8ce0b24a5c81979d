"""The tray icon and its menu. Where the desktop has no tray, Qt shows nothing, and nothing else changes."""

import sys
from functools import partial

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QMenu, QSystemTrayIcon

from yoda_desk.domain.inbox.item import Item
from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.tasks.task import TaskRecord
from yoda_desk.gui.kit import icons, theme
from yoda_desk.gui.kit.dialogs import confirm
from yoda_desk.gui.kit.session import Refresher, Session
from yoda_desk.gui.kit.widgets import menu_item
from yoda_desk.gui.kit.words import cut, dotted, menu_text, one_line, when
from yoda_desk.gui.tasks.words import risk
from yoda_desk.store import items, tasks

_TOP_ITEMS = 5
_SIZE = 64


def _picture(badge: str, token: str, faded: bool) -> QIcon:
    """`badge` is a count, or the name of an icon. The tray's own colours are unknown, so ours are fixed."""
    picture = QPixmap(_SIZE, _SIZE)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setOpacity(0.5 if faded else 1)
        painter.drawPixmap(0, 0, icons.pixmap("app", "#ffffff", _SIZE))
        painter.setOpacity(1)
        area, color = QRect(20, 20, 42, 42), theme.TOKENS[token][0]
        painter.setPen(QPen(QColor(color), 3))  # a white badge would be lost on a light tray
        # A failure has a square badge, so that colour need not tell it.
        rounding = 6 if token == "danger" else 21
        if badge:
            painter.setBrush(QColor(color if token == "danger" else "#ffffff"))
            painter.drawRoundedRect(area, rounding, rounding)
        ink = "#ffffff" if token == "danger" else color
        if badge[:1].isdigit():
            font = theme.font(bold=True)
            font.setPixelSize({1: 38, 2: 30}.get(len(badge), 21))
            painter.setFont(font)
            painter.setPen(QColor(ink))
            painter.drawText(area, Qt.AlignmentFlag.AlignCenter, badge)
        elif badge:
            painter.drawPixmap(area.adjusted(4, 4, -4, -4), icons.pixmap(badge, ink, _SIZE))
    return QIcon(picture)


class Tray(QSystemTrayIcon):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        #: Loaded ahead: a menu that the desktop draws cannot wait for them.
        self._items: list[Item] = []
        self._tasks: list[TaskRecord] = []
        #: The badge, its colour, and whether the icon is faded.
        self.look: tuple[str, str, bool] | None = None
        self._menu = QMenu()
        theme.dress(self._menu)
        self.destroyed.connect(self._menu.deleteLater)
        self._menu.aboutToShow.connect(self._fill_menu)
        self._run_menu = QMenu(tr("Run now"), self._menu)
        self._fill_menu()
        self.setContextMenu(self._menu)
        self.activated.connect(self._on_activated)
        session.status_changed.connect(self._show_status)
        Refresher(self, session, self._load).request()
        self._show_status()
        self.show()

    async def _load(self) -> None:
        if self._session.engine in ("up", "stopped"):
            self._items, self._tasks = await self._session.read(
                lambda db: (items.top_unread(db, _TOP_ITEMS), tasks.every(db))
            )

    def _on_activated(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        # On macOS a click opens the menu.
        if reason == QSystemTrayIcon.ActivationReason.Trigger and sys.platform != "darwin":
            self._session.raise_window()

    def _show_status(self) -> None:
        session, status = self._session, self._session.status
        unread = sum(status.unread.values())
        count = "99+" if unread > 99 else str(unread)
        if session.engine == "down":
            badge, token = "close", "danger"
        elif session.approvals:
            badge, token = "help", "warning"
        elif unread:
            badge, token = count, "danger" if status.unread.get("failure") else "text"
        elif status.running:
            badge, token = "play", "accent"
        else:
            badge, token = "pause" if status.all_paused else "", "text"
        look = badge, token, status.all_paused or session.engine == "stopped"
        if look != self.look:
            self.look = look
            self.setIcon(_picture(*look))
        # Each desktop has its own idea of markup in a tooltip, so this one holds no outside text.
        waiting = trn("{n} unread", "{n} unread", unread) if unread else ""
        failed = (
            trn("{n} failure", "{n} failures", status.unread["failure"]) if "failure" in status.unread else ""
        )
        self.setToolTip(dotted("Yoda Desk", self._doing(), waiting, failed))

    def _doing(self) -> str:
        session, status = self._session, self._session.status
        if session.engine != "up":
            return {"starting": tr("Starting"), "stopped": tr("Stopped")}.get(
                session.engine, tr("Not running")
            )
        if session.approvals:
            return tr("Waiting for your answer")
        if status.running:
            return trn("{n} running", "{n} running", status.running)
        return tr("All paused") if status.all_paused else ""

    def _fill_menu(self) -> None:
        session, status, menu = self._session, self._session.status, self._menu
        menu.clear()
        menu_item(menu, tr("Open Yoda Desk"), session.raise_window)
        doing = self._doing()
        if not doing and status.next_run:
            name, at = status.next_run
            doing = tr("Next: {task}, {time}").format(task=one_line(name, 30), time=when(at, session.now()))
        if doing:
            menu.addAction(menu_text(doing)).setEnabled(False)
        menu.addSeparator()
        for item in self._items:
            kind = tr("Failed: {title}") if item.kind == "failure" else "{title}"
            menu_item(menu, kind.format(title=one_line(item.title, 60)), partial(session.show_item, item.id))
        if (more := sum(status.unread.values()) - len(self._items)) > 0:
            menu_item(menu, trn("{n} more in the inbox", "{n} more in the inbox", more), session.show_inbox)
        menu.addSeparator()
        self._run_menu.clear()
        for record in self._tasks:
            if record.state != "draft":
                name = dotted(cut(record.task.name, 50), risk(record.task))
                menu_item(self._run_menu, name, partial(session.run_now, record.id))
        menu.addMenu(self._run_menu).setEnabled(not self._run_menu.isEmpty())
        if session.engine in ("stopped", "down"):
            menu_item(menu, tr("Start the engine"), session.start_engine)
        else:
            toggle = partial(session.desk.pause_all, not status.all_paused)
            menu_item(
                menu, tr("Resume all") if status.all_paused else tr("Pause all"), partial(session.act, toggle)
            )
        menu.addSeparator()
        menu_item(menu, tr("Quit, and keep tasks running"), session.quit)
        menu_item(menu, tr("Quit, and stop all tasks"), lambda: session.spawn(self._stop_and_quit()))

    async def _stop_and_quit(self) -> None:
        if running := self._session.status.running if self._session.engine == "up" else 0:
            headline = trn("{n} run is under way", "{n} runs are under way", running)
            text = trn("Quitting now cuts it off.", "Quitting now cuts them off.", running)
            if not await confirm(None, headline, text, tr("Stop and quit"), danger=True):
                return
        await self._session.stop_and_quit()
