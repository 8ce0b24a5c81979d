"""The settings' other tabs: secrets, agents, the checkup and backups."""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from yoda_desk.client import input_method
from yoda_desk.domain.errors import YodaError
from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.views import Diagnosis
from yoda_desk.gui.forms.inputs import Text
from yoda_desk.gui.forms.listing import Listing
from yoda_desk.gui.kit.dialogs import confirm
from yoda_desk.gui.kit.layout import STRETCH, column, row
from yoda_desk.gui.kit.session import Refresher, Session
from yoda_desk.gui.kit.widgets import Button, Divider, Icon, Label, Line, Message, hint
from yoda_desk.gui.kit.words import dotted, sentence, when
from yoda_desk.gui.settings.agents import agent_line, find_agents, is_ready
from yoda_desk.store import backups, state
from yoda_desk.system.notifications import Notifications


class Secrets(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.name, self.secret = Text("GITHUB_TOKEN", mono=True), Text(tr("Value"))
        self.name.set_name(tr("Name of the secret"))
        self.secret.set_name(tr("Value of the secret"))
        self.secret.box.setEchoMode(QLineEdit.EchoMode.Password)
        session.keep_typed(secret_name=self.name.box, secret_value=self.secret.box)
        self._save = Button(tr("Save"), lambda: session.spawn(self._set()), "primary")
        self.secret.box.returnPressed.connect(self._save.click)
        self.problem = Message(tone="danger")
        self.problem.hide()
        self.names = Listing(tr("No secrets yet. Type a name and a value above."), self._row)
        about = hint(tr("Secrets are kept in the system's keyring. A task gets only those that it names."))
        column(
            about,
            row((self.name, 2), (self.secret, 3), self._save),
            self.problem,
            self.names,
            STRETCH,
            on=self,
            spacing=12,
        )
        Refresher(self, session, self._load)

    async def _load(self) -> None:
        self.names.show_entries(await self._session.read(state.secret_names))

    def _row(self, name: str) -> list[QWidget]:
        return [Line(name, mono=True), Button(tr("Remove"), lambda: self._session.spawn(self._remove(name)))]

    async def _set(self) -> None:
        name = self.name.box.text().strip()
        self._save.setEnabled(False)
        try:
            await self._session.call(self._session.desk.set_secret, name, self.secret.box.text())
        except YodaError as error:
            self.problem.show_text(sentence(str(error)))
        else:
            self.problem.hide()
            self.name.set_value(None)
            self.secret.set_value(None)
            self._session.toast(tr("Saved {name}.").format(name=name))
        finally:
            self._save.setEnabled(True)

    async def _remove(self, name: str) -> None:
        text = tr("Tasks that name it will fail until you save it again.")
        if await confirm(self, tr("Remove {name}?").format(name=name), text, tr("Remove"), danger=True):
            await self._session.call(self._session.desk.remove_secret, name)


class Checkup(QWidget):
    """What `doctor` finds. It asks whenever it is opened."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._notifications = Notifications()
        self.verdict = Label(wrap=True)
        self._again = Button(tr("Check again"), lambda: session.spawn(self._check(refresh=True)))
        self.results = Listing("", self._row)
        column(row((self.verdict, 1), self._again), Divider(), self.results, STRETCH, on=self, spacing=10)

    def showEvent(self, event: QShowEvent) -> None:
        if self._again.isEnabled() and not event.spontaneous():
            self._session.spawn(self._check(refresh=False))

    async def _ask(self, refresh: bool) -> tuple[list[Diagnosis], str]:
        found = await self._session.call(self._session.desk.doctor)
        found += await self._session.call(input_method.diagnoses)
        if refresh and self._session.status.settings.notifications:  # not for only opening the tab
            found.append(await self._notifications.trial())
        faults = sum(not one.ok for one in found)
        verdict = (
            trn("{n} thing needs you.", "{n} things need you.", faults) if faults else tr("All is well.")
        )
        return sorted(found, key=lambda one: one.ok), verdict

    async def _check(self, refresh: bool) -> None:
        self._again.setEnabled(False)
        self.verdict.setText(tr("Checking…"))
        verdict = tr("The check failed.")
        try:
            found, verdict = await self._ask(refresh)
            self.results.show_entries(found)
        finally:
            self.verdict.setText(verdict)
            self._again.setEnabled(True)

    @staticmethod
    def _row(found: Diagnosis) -> list[QWidget]:
        mark = Icon("check", "accent") if found.ok else Icon("warning", "warning")
        mark.setAccessibleName(tr("Fine") if found.ok else tr("Needs you"))
        text = QWidget()
        lines = column(
            Label(sentence(found.name), bold=True, wrap=True), hint(found.found), on=text, spacing=2
        )
        if found.cure:
            cure = Message(found.cure)
            cure.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            lines.addWidget(cure)
        return [mark, text]


class Agents(Checkup):
    async def _ask(self, refresh: bool) -> tuple[list[Diagnosis], str]:
        found = await find_agents(self._session, refresh)
        lines = []
        for info in found:
            models = trn("{n} model", "{n} models", len(info.models)) if info.models else ""
            servers = tr("MCP servers: {names}").format(names=", ".join(info.mcp_servers))
            facts = dotted(
                tr("Installed"),
                tr("signed in") if info.signed_in else "",
                models,
                servers if info.mcp_servers else "",
            )
            facts += f"\n{info.payer.sentence}" if info.payer else ""
            lines.append(
                Diagnosis(
                    agent_line(info),
                    is_ready(info),
                    facts if info.installed else tr("Not installed"),
                    info.problem or "",
                )
            )
        if ready := sum(line.ok for line in lines):
            return lines, trn("{n} agent is ready.", "{n} agents are ready.", ready)
        return lines, tr("No agent is ready. Scripts and reminders run without one.")


class Backups(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        about = tr("Tasks, history and the inbox are backed up daily, to {folder}.")
        make = Button(tr("Back up now"), lambda: session.spawn(self._make()))
        self.files = Listing(tr("No backups yet. Press Back up now."), self._row)
        column(
            row((hint(about.format(folder=session.desk.home.backups)), 1), make),
            Divider(),
            self.files,
            STRETCH,
            on=self,
            spacing=12,
        )
        self._refresher = Refresher(self, session, self._load)

    async def _load(self) -> None:
        self.files.show_entries(
            await self._session.call(backups.newest_first, self._session.desk.home.backups)
        )

    def _row(self, backup: Path) -> list[QWidget]:
        stamp, _, label = backup.stem.partition("-")
        try:
            made = datetime.strptime(stamp, "%Y%m%dT%H%M%SZ").replace(tzinfo=UTC).timestamp()
            why = {"daily": tr("daily"), "edited": tr("edited"), "manual": tr("manual")}.get(label, label)
            name = dotted(sentence(when(made, self._session.now())), why)
        except ValueError:
            name = backup.name
        restore = partial(self._restore, backup, name)
        return [Line(name), Button(tr("Restore…"), lambda: self._session.spawn(restore()))]

    async def _make(self) -> None:
        await self._session.call(self._session.desk.back_up)
        self._session.toast(tr("Backed up."))
        self._refresher.request()

    async def _restore(self, backup: Path, name: str) -> None:
        text = tr(
            "Tasks, history, settings and the inbox go back to: {backup}. What you have now is set aside, "
            "and all tasks are paused until you resume them."
        )
        if await confirm(
            self, tr("Restore this backup?"), text.format(backup=name), tr("Restore"), danger=True
        ):
            aside = await self._session.call(self._session.desk.restore, backup)
            self._session.toast(tr("Restored. What you had is in {path}.").format(path=aside))
