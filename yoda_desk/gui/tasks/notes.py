"""The notes that a task's next run is given, for each of its folders."""

from PySide6.QtWidgets import QWidget

from yoda_desk.client import past
from yoda_desk.domain.language import tr
from yoda_desk.domain.runs.run import Folder
from yoda_desk.gui.forms.inputs import Combo, Prose
from yoda_desk.gui.kit.layout import STRETCH, column, row, scrolling
from yoda_desk.gui.kit.session import Session
from yoda_desk.gui.kit.widgets import Button, hint
from yoda_desk.gui.kit.words import when
from yoda_desk.gui.memory import Drafts


class NotesPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._folders: list[Folder] = []
        #: What was typed and not saved, by task and folder. No refresh or change of page takes it away.
        self._typed = Drafts(session.desk.home, "notes")
        self._choice = Combo(tr("Folder"))
        self._choice.activated.connect(self._show)
        self.text = Prose(tr("No notes yet. A run can leave some, and so can you."), least=6, most=16)
        self.text.set_name(tr("Notes"))
        self.text.edited.connect(self._on_edited)
        self._save = Button(tr("Save notes"), lambda: self._store(self.text.value() or ""), "primary")
        self._clear = Button(tr("Clear"), lambda: self._store(""))
        self._written = hint()
        about = hint(tr("The next run is given these as data. They never count as a check."))
        buttons = row(self._save, self._clear, (self._written, 1), spacing=6)
        body = column(about, self._choice, self.text, buttons, STRETCH, margins=(0, 12, 8, 0))
        column(scrolling(body), on=self)

    def show_folders(self, folders: list[Folder]) -> None:
        paths = [folder.workdir for folder in folders]
        if paths != [folder.workdir for folder in self._folders]:
            self._choice.clear()
            self._choice.addItems(paths)
        self._choice.setVisible(len(paths) > 1)
        self._folders = folders
        self._show()

    def _folder(self) -> Folder:
        return self._folders[self._choice.currentIndex()]

    def _show(self) -> None:
        if not self._folders:
            return
        folder = self._folder()
        text = self._typed.get((folder.task_id, folder.workdir), folder.notes)
        if text != (self.text.value() or ""):
            self.text.set_value(text)
        self._save.setEnabled(text != folder.notes)
        self._clear.setEnabled(bool(folder.notes))
        written = folder.notes and folder.notes_at and when(folder.notes_at, self._session.now())
        self._written.setText(tr("Written {time}").format(time=written) if written else "")

    def _on_edited(self) -> None:
        folder = self._folder()
        text = self.text.value() or ""
        self._typed.keep((folder.task_id, folder.workdir), None if text == folder.notes else text)
        self._show()

    def _store(self, text: str) -> None:
        session, folder = self._session, self._folder()

        def put(notes: str) -> None:
            past.set_notes(session.desk, folder.task_id, [folder.workdir], notes)

        async def store() -> None:
            await session.call(put, text)
            self._typed.keep((folder.task_id, folder.workdir), None)
            session.changed.emit()
            session.toast(
                tr("The notes are saved.") if text else tr("The notes are cleared."),
                lambda: put(folder.notes),
            )

        session.spawn(store())
