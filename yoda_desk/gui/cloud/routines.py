"""Claude cloud routines: add one, fire it, open its page."""

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from yoda_desk.client import cloud
from yoda_desk.domain.cloud.routine import Routine
from yoda_desk.domain.errors import YodaError
from yoda_desk.domain.language import tr
from yoda_desk.gui.forms.inputs import Text
from yoda_desk.gui.forms.listing import Listing
from yoda_desk.gui.kit.dialogs import Dialog, answered, confirm
from yoda_desk.gui.kit.layout import STRETCH, column, holder, row
from yoda_desk.gui.kit.session import Refresher, Session
from yoda_desk.gui.kit.widgets import Button, Line, Message, hint
from yoda_desk.gui.kit.words import sentence, when
from yoda_desk.store import routines


class Routines(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        #: What was typed for a run that could not be fired, by the routine's URL.
        self._unsent: dict[str, str] = session.unsent["routines"]
        self.name, self.url, self.token = (
            Text(tr("Name")),
            Text(tr("URL of its API trigger")),
            Text(tr("Token")),
        )
        self.name.set_name(tr("Name of the routine"))
        self.url.set_name(tr("URL of the routine"))
        self.token.set_name(tr("Token of the routine"))
        self.token.box.setEchoMode(QLineEdit.EchoMode.Password)
        session.keep_typed(routine_name=self.name.box, routine_url=self.url.box, routine_token=self.token.box)
        self._add = Button(tr("Add"), lambda: session.spawn(self._save()), "primary")
        self.token.box.returnPressed.connect(self._add.click)
        self.problem = Message(tone="danger")
        self.problem.hide()
        self.routines = Listing(
            tr("No routines yet. On claude.ai, give one an API trigger first."), self._row
        )
        about = tr(
            "Claude cloud routines run at Anthropic. Their results stay on claude.ai, not in this inbox."
        )
        fields = row((self.name, 2), (self.url, 3), (self.token, 2), self._add)
        column(hint(about), fields, self.problem, self.routines, STRETCH, on=self, spacing=12)
        Refresher(self, session, self._load)

    async def _load(self) -> None:
        self.routines.show_entries(await self._session.read(routines.every))

    def _row(self, routine: Routine) -> list[QWidget]:
        session, fired = self._session, tr("Not fired from here")
        if routine.fired_at:
            fired = tr("Last fired: {time}").format(time=when(routine.fired_at, session.now()))
        buttons = [
            Button(tr("Fire…"), lambda: session.spawn(self._fire(routine))),
            Button(tr("View"), lambda: QDesktopServices.openUrl(QUrl(routine.page))),
            Button(tr("Remove"), lambda: session.spawn(self._remove(routine))),
        ]
        if url := routine.session_url:
            buttons.insert(0, Button(tr("Last session"), lambda: QDesktopServices.openUrl(QUrl(url))))
        for button in buttons:
            button.setAccessibleDescription(routine.name)
        return [holder(column(Line(routine.name), hint(fired), spacing=2)), *buttons]

    async def _save(self) -> None:
        fields = self.name, self.url, self.token
        name, url, token = (field.box.text() for field in fields)
        self._add.setEnabled(False)
        try:
            added = await self._session.call(cloud.add_routine, self._session.desk, name, url, token)
        except YodaError as error:
            self.problem.show_text(sentence(str(error)))
        else:
            self.problem.hide()
            for field in fields:
                field.set_value(None)
            self._session.toast(tr("Added {name}.").format(name=added.name))
        finally:
            self._add.setEnabled(True)

    async def _fire(self, routine: Routine) -> None:
        box = QPlainTextEdit(self._unsent.get(routine.url, ""))
        box.setPlaceholderText(tr("Text for this run (optional)"))
        box.setAccessibleName(tr("Text for this run"))
        box.setTabChangesFocus(True)
        box.setMaximumHeight(110)
        about = hint(tr("Each time starts a new session, which counts toward your plan's usage."))
        dialog = Dialog(self, tr("Fire {name}?").format(name=routine.name), about, box, accept=tr("Fire"))
        if await answered(dialog):
            text = self._unsent[routine.url] = box.toPlainText()
            await self._session.call(cloud.fire_routine, self._session.desk, routine.name, text)
            self._unsent.pop(routine.url, None)
            self._session.toast(tr("Fired {name}.").format(name=routine.name))

    async def _remove(self, routine: Routine) -> None:
        text = tr("Its token is removed from the keyring. The routine itself goes on.")
        if await confirm(
            self, tr("Remove {name}?").format(name=routine.name), text, tr("Remove"), danger=True
        ):
            await self._session.call(cloud.remove_routine, self._session.desk, routine.name)
