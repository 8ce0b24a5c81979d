"""A task's HTTP trigger: its token, and the address that all tasks share."""

import shlex

from PySide6.QtWidgets import QWidget

from yoda_desk.client import tokens
from yoda_desk.domain.errors import YodaError
from yoda_desk.domain.language import tr
from yoda_desk.domain.triggers.endpoint import Grant
from yoda_desk.gui.forms.field import Field
from yoda_desk.gui.forms.inputs import Text
from yoda_desk.gui.kit.dialogs import Dialog, answered, confirm
from yoda_desk.gui.kit.layout import STRETCH, column, row
from yoda_desk.gui.kit.session import Refresher, Session
from yoda_desk.gui.kit.text_views import CodeBox
from yoda_desk.gui.kit.widgets import Button, Label, Line, hint
from yoda_desk.gui.kit.words import when
from yoda_desk.store import tasks
from yoda_desk.store.triggers import tokens as stored


class TokenPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._task_id, self._has_token, self._address = session, "", False, ""
        self.standing, self.url = Label(wrap=True), Line(mono=True)
        self.make = Button("", lambda: session.spawn(self._make()))
        self.revoke = Button(tr("Revoke…"), lambda: session.spawn(self._revoke()))
        self.copy = Button(tr("Copy URL"), lambda: session.copy(self._url))
        self._url = ""
        self.address = Field("", tr("Listen on"), Text(mono=True))
        self.address.setMaximumWidth(420)
        self.address.input.finished.connect(lambda: session.spawn(self._move()))
        buttons = row(self.make, self.copy, self.revoke, STRETCH)
        column(self.standing, self.url, buttons, 8, self.address, STRETCH, on=self, margins=(0, 12, 8, 0))
        self._refresher = Refresher(self, session, self._load)

    def open(self, task_id: str) -> None:
        self._task_id = task_id
        self._refresher.request()

    async def _load(self) -> None:
        task_id = self._task_id
        record, endpoint, made = await self._session.read(
            lambda db: (tasks.get(db, task_id), stored.endpoint(db), stored.made_at(db).get(task_id))
        )
        if not record or task_id != self._task_id:
            return
        self._has_token = made is not None
        for widget in (self.url, self.copy, self.revoke, self.address):
            widget.setVisible(self._has_token)
        self.make.setText(tr("Replace token…") if made else tr("Create token"))
        self.make.setEnabled(record.state != "draft")
        if not (made and endpoint):
            self.standing.setText(tr("With a token, a script or an alert can start this task over HTTP."))
            return
        standing = tr("A POST to this address starts the task. Its token was made {time}.")
        self.standing.setText(standing.format(time=when(made, self._session.now())))
        self._url = endpoint.fire_url(record.task.name)
        self.url.setText(self._url)
        if str(endpoint) != self._address:
            self._address = str(endpoint)
            self.address.input.set_value(self._address)
        if endpoint.is_local:
            self.address.set_note(tr("For all tasks. Only this computer can reach it."))
        else:
            self.address.set_note(
                tr("For all tasks. Others can reach it, and it is not encrypted."), "warning"
            )

    async def _make(self) -> None:
        session, task_id = self._session, self._task_id
        if self._has_token and not await self._agrees(tr("Replace the token?"), tr("Replace")):
            return
        grant = await session.call(tokens.create, session.desk, task_id)
        example = CodeBox(name=tr("Example request"), lines=6, most=None)
        example.set_text(_example(grant))
        copy = Button(tr("Copy token"), lambda: session.copy(grant.token), "primary")
        buttons = row(
            copy,
            Button(tr("Copy example"), lambda: session.copy(_example(grant))),
            STRETCH,
        )
        note = hint(tr("It is not shown again. Whoever has it can start this task and read its verdicts."))
        dialog = Dialog(self, tr("Copy the token now"), note, example, buttons)
        dialog.setMinimumWidth(700)
        copy.setDefault(True)
        copy.setFocus()
        await answered(dialog)

    async def _revoke(self) -> None:
        session, task_id = self._session, self._task_id
        if await self._agrees(tr("Revoke the token?"), tr("Revoke")):
            session.act(lambda: tokens.revoke(session.desk, task_id), tr("Revoked."))

    async def _agrees(self, headline: str, accept: str) -> bool:
        return await confirm(
            self, headline, tr("Whatever uses it is refused from now on."), accept, danger=True
        )

    async def _move(self) -> None:
        self.address.set_problem("")
        if (typed := self.address.input.value() or "") != self._address:
            try:
                await self._session.call(tokens.listen, self._session.desk, typed)
            except YodaError as error:
                self.address.set_problem(str(error))


def _example(grant: Grant) -> str:
    return (
        f"curl {shlex.quote(grant.url)} \\\n"
        f"  -H 'Authorization: Bearer {grant.token}' \\\n"
        """  -d '{"text": "What happened"}'"""
    )
