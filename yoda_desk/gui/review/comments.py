"""Comments on the lines of a diff, gathered until they go to the agent as one reply."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from yoda_desk.client import review
from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.review.comments import Comment
from yoda_desk.gui.kit.layout import column, holder, row
from yoda_desk.gui.kit.session import Session
from yoda_desk.gui.kit.widgets import SMALL, Button, Line
from yoda_desk.gui.memory import Drafts
from yoda_desk.gui.review.diff import DiffView

#: A file, the number of a line, and whether that line was removed.
_Key = tuple[str, int, bool]


class Comments(QWidget):
    def __init__(self, session: Session, view: DiffView) -> None:
        super().__init__()
        self._session, self._view = session, view
        self._run_id: int | None = None
        self._draft = self._draft_of(None)
        self._editing: _Key | None = None
        self._places: dict[_Key, int | None] = {}
        self.box = QPlainTextEdit()
        self.box.setAccessibleName(tr("Comment"))
        self.box.setPlaceholderText(tr("What should the agent change here?"))
        self.box.setTabChangesFocus(True)
        self.box.setFixedHeight(self.fontMetrics().lineSpacing() * 3 + 16)
        self._where, self._hint = Line(scale=SMALL, bold=True), Line("", "muted", scale=SMALL)
        self._editor = holder(column(self._where, self.box, spacing=4))
        self._remove = Button(tr("Remove"), self._on_remove, "quiet")
        self._add = Button(tr("Add comment"), self._close, tip="Ctrl+Enter")
        self._send = Button("", self._on_send, "primary")
        buttons = row((self._hint, 1), self._remove, self._add, self._send, spacing=6)
        column(self._editor, buttons, on=self, spacing=6)
        keys = QShortcut(QKeySequence("Ctrl+Return"), self.box)
        keys.setContext(Qt.ShortcutContext.WidgetShortcut)
        keys.activated.connect(self._close)
        self.box.textChanged.connect(self._on_typed)
        view.comment_wanted.connect(self._open)
        self.hide()

    def _draft_of(self, run_id: int | None) -> Drafts:
        return Drafts(self._session.desk.home, f"comments-{run_id}")

    def show_run(self, run_id: int | None) -> None:
        """Whenever the view has another diff. None is for changes that take no comments."""
        self._run_id, self._editing, self._places = run_id, None, {}
        self.setVisible(run_id is not None)
        self._draft = self._draft_of(run_id)
        self._show()

    def _open(self, place: int) -> None:
        lines = self._view.diff.lines
        if self._run_id is None or lines[place][0] in ("file", "note"):
            return
        while not lines[place][1]:  # a further piece of a long line
            place -= 1
        key = self._editing = self._view.diff.file_at(place).path, lines[place][1], lines[place][0] == "-"
        self._places[key] = place
        self._where.setText(tr("Comment on {path}:{line}").format(path=key[0], line=key[1]))
        self.box.setPlainText(self._draft.get(key, ""))
        self.box.moveCursor(self.box.textCursor().MoveOperation.End)
        self._show()
        self.box.setFocus()

    def _on_typed(self) -> None:
        if self._editing and self._run_id is not None:
            self._draft.keep(self._editing, self.box.toPlainText().strip() or None)
            self._show_count()

    def _on_remove(self) -> None:
        self.box.clear()
        self._close()

    def _close(self) -> None:
        self._editing = None
        self._view.setFocus()
        self._show()

    def _show(self) -> None:
        for widget in (self._editor, self._remove, self._add):
            widget.setVisible(bool(self._editing))
        self._hint.setText("" if self._editing else tr("Double-click a line, or press C, to comment on it."))
        self._show_count()
        for key in self._draft.keys() - self._places.keys():
            self._places[key] = self._view.diff.place_of(*key)
        shown = {self._places[key]: text for key, text in self._draft.items() if key != self._editing}
        self._view.show_comments({place: text for place, text in shown.items() if place is not None})

    def _show_count(self) -> None:
        self._send.setText(trn("Send {n} comment", "Send {n} comments", len(self._draft)))
        self._send.setVisible(bool(self._draft))

    def _on_send(self) -> None:
        async def send(run_id: int, draft: Drafts) -> None:
            comments = [Comment(path, line, text, removed) for (path, line, removed), text in draft.items()]
            try:
                await self._session.call(review.comment, self._session.desk, run_id, comments, attended=True)
                draft.forget_all()
                self._draft = self._draft_of(self._run_id)  # it may have been read again meanwhile
                self._session.toast(tr("Sent. The agent's new changes will show on the item."))
            finally:
                self.setEnabled(True)
                self._show()

        if self._run_id is not None:
            self._close()
            self.setEnabled(False)
            self._session.spawn(send(self._run_id, self._draft))
