"""A reply to the agent about an item."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QPlainTextEdit, QWidget

from yoda_desk.domain.language import tr
from yoda_desk.domain.tasks.task import RISKY_MODES
from yoda_desk.gui.kit.dialogs import confirm_mode
from yoda_desk.gui.kit.layout import STRETCH, column, row
from yoda_desk.gui.kit.session import Session
from yoda_desk.gui.kit.widgets import Button, heading
from yoda_desk.gui.memory import Drafts
from yoda_desk.gui.runs.terminal import can_continue, continue_in_terminal
from yoda_desk.gui.tasks.words import mode_names
from yoda_desk.store.overview import AboutItem


class _Reply(QPlainTextEdit):
    #: True to keep it as a lesson too.
    send_wanted = Signal(bool)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if enter and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.send_wanted.emit(bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
        else:
            super().keyPressEvent(event)


class FollowUp(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._about: AboutItem | None = None
        #: By item.
        self._drafts = Drafts(session.desk.home, "replies")
        self.reply = _Reply()
        self.reply.setAccessibleName(tr("Reply to the agent"))
        self.reply.setPlaceholderText(tr("Reply to the agent, such as “fix it and run the tests”"))
        self.reply.setTabChangesFocus(True)
        self.reply.setFixedHeight(self.fontMetrics().lineSpacing() * 3 + 16)
        self.mode = QComboBox()
        self.mode.setAccessibleName(tr("Permissions for this reply"))
        self.mode.setToolTip(self.mode.accessibleName())
        for mode, name in mode_names().items():
            self.mode.addItem(name, mode)
        self.keep = QCheckBox(tr("Keep as a lesson"))
        self.keep.setToolTip(tr("Every later run of the task is given it too. Ctrl+Shift+Enter sends it so."))
        self._send = Button(tr("Send"), lambda: session.spawn(self._on_send()), tip="Ctrl+Enter")
        self._send.setEnabled(False)
        terminal = Button(tr("Continue in terminal"), self._on_terminal, "quiet", icon="terminal")
        buttons = row(terminal, STRETCH, self.keep, self.mode, self._send, spacing=6)
        column(heading(tr("Follow up")), self.reply, buttons, on=self, spacing=6)
        self.reply.send_wanted.connect(self._on_send_key)
        self.reply.textChanged.connect(self._on_typed)
        self.hide()

    def show_item(self, about: AboutItem) -> None:
        old, self._about = self._about, about
        self.setVisible(bool(about.task and about.run and can_continue(about.run)))
        self.mode.setVisible(not (about.run and about.run.evidence.fork))  # a fork is only ever read
        is_other = not old or old.item.id != about.item.id
        if is_other:
            self.reply.setPlainText(self._drafts.get(about.item.id, ""))
            self.keep.setChecked(False)
        if is_other or (old and old.reply_mode != about.reply_mode):
            self.mode.setCurrentIndex(self.mode.findData(about.reply_mode))

    def _on_send_key(self, keep: bool) -> None:
        self.keep.setChecked(keep or self.keep.isChecked())
        self._send.click()

    def _on_typed(self) -> None:
        if self._about:
            self._drafts.keep(self._about.item.id, self.reply.toPlainText() or None)
        self._send.setEnabled(bool(self.reply.toPlainText().strip()))

    async def _on_send(self) -> None:
        about, text, mode = self._about, self.reply.toPlainText(), self.mode.currentData()
        if not (about and about.task and self._send.isEnabled()):
            return
        self._send.setEnabled(False)
        keep = self.keep.isChecked()
        try:
            mode = None if mode == about.reply_mode else mode
            if mode in RISKY_MODES and not await confirm_mode(self, mode):
                return
            send = partial(self._session.desk.follow_up, attended=True, confirm=mode in RISKY_MODES)
            await self._session.call(send, about.item.id, text, mode, keep=keep)
            if self._about and self._about.item.id == about.item.id:
                self.reply.clear()
                self.keep.setChecked(False)
            self._drafts.keep(about.item.id, None)
            self._session.toast(tr("Sent. The answer will show on this item."))
        finally:
            self._on_typed()

    def _on_terminal(self) -> None:
        if self._about and self._about.run:
            self._session.spawn(continue_in_terminal(self, self._session, self._about.run))
