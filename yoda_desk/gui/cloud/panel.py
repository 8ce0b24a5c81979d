"""A task's Cloud tab: moving it to GitHub Actions, how it stands there, and the way back."""

from collections.abc import Coroutine
from functools import partial
from typing import Any

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QCheckBox, QWidget

from yoda_desk.client import cloud as commands
from yoda_desk.domain.cloud.link import Link
from yoda_desk.domain.errors import NeedsConsent, YodaError
from yoda_desk.domain.language import tr
from yoda_desk.gui.forms.inputs import Text
from yoda_desk.gui.kit.dialogs import Dialog, answered, confirm
from yoda_desk.gui.kit.layout import STRETCH, column, holder, row
from yoda_desk.gui.kit.session import Refresher, Session
from yoda_desk.gui.kit.text_views import CodeBox
from yoda_desk.gui.kit.widgets import Button, Label, Message, hint
from yoda_desk.gui.kit.words import dotted, sentence, when
from yoda_desk.store import cloud, tasks
from yoda_desk.store.database import Database


def _read(db: Database, task_id: str) -> tuple[Link | None, bool]:
    """The link, and whether the task was edited after its export."""
    link, record = cloud.get(db, task_id), tasks.get(db, task_id)
    if not (link and record):
        return link, False
    from yoda_desk.domain.cloud.job import version_of  # slow to load, and most tasks have no link

    return link, version_of(record.task) != link.version


def _standing(link: Link | None) -> tuple[str, str]:
    if not link or link.stage == "off":
        about = tr(
            "On GitHub Actions, it goes on while this computer is off. Export writes a workflow into the "
            "task's repository, for you to commit. Its results come to this inbox."
        )
        return tr("It runs on this computer"), about
    if link.stage == "waiting":
        return tr("Waiting for the workflow to reach GitHub"), tr("Until then, it goes on running here.")
    if link.stage == "leaving":
        return tr("It runs on this computer again"), tr("Its workflow on GitHub is being stopped.")
    if link.switched_off:
        return tr("It is paused on GitHub Actions"), tr("Its workflow is disabled until you resume.")
    return tr("It runs on GitHub Actions"), tr("Run now, and its actions, still run on this computer.")


class CloudPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._task_id = session, ""
        self._link: Link | None = None
        self._refusal = ""
        self._headline, self._about, self._facts = Label(bold=True, wrap=True), hint(), hint()
        self.problem = Message(tone="danger")
        self._steps = CodeBox(name=tr("What to do next"), lines=8)
        self._next = holder(column(Label(tr("Next, in the task's folder:")), self._steps, spacing=4))

        self.source = Text(tr("Install Yoda Desk from: git URL or wheel"))
        self.source.set_name(tr("Where the workflow installs Yoda Desk from"))
        self.repository = Text(tr("Repository: OWNER/NAME"))
        self.repository.set_name(tr("The repository on GitHub"))
        self._public = QCheckBox(tr("Run even in a public repository, where anyone can read the results"))
        self._export = Button(tr("Export"), lambda: self._once(self._write()), "primary")
        fields = row((self.source, 3), (self.repository, 2), self._export)
        defaults = hint(tr("Left empty, they are this installation's own source and the folder's remote."))
        self._form = holder(column(fields, defaults, self._public, spacing=6))

        check = Button(tr("Check now"), lambda: self._once(self._pull()))
        page = Button(
            tr("Open on GitHub"), lambda: self._link and QDesktopServices.openUrl(QUrl(self._link.page))
        )
        self._back = Button(tr("Run here again"), lambda: self._once(self._stop()))
        self._buttons = holder(row(check, page, self._back, STRETCH, spacing=6))
        top = column(self._headline, self._about, self._facts, spacing=2)
        column(top, self._buttons, self._form, self.problem, self._next, on=self, spacing=10)
        self.setMaximumWidth(720)
        self._show(None, False)
        self._refresher = Refresher(self, session, self._load)

    def open(self, task_id: str) -> None:
        self._task_id, self._refusal = task_id, ""
        for field in (self.source, self.repository):
            field.set_value(None)
        self._public.setChecked(False)
        self._show(None, False)
        if self.isVisible():
            self._refresher.request()

    async def _load(self) -> None:
        task_id = self._task_id
        found = await self._session.read(_read, task_id)
        if task_id == self._task_id:
            self._show(*found)

    def _show(self, link: Link | None, edited: bool) -> None:
        if link and not self._link:
            self._public.setChecked(link.job.public)
        self._link = link
        headline, about = _standing(link)
        self._headline.setText(headline)
        self._about.setText(about)
        there = bool(link and link.stage in ("waiting", "cloud"))
        problem = self._refusal or (link.problem if link and link.stage != "off" else "") or ""
        if there and edited and not problem:
            problem = tr(
                "The task was edited after its export, and GitHub runs the old one. Export it again."
            )
        self.problem.show_text(problem)
        self._export.setText(tr("Export again") if there else tr("Export"))
        self._export.set_kind("plain" if there and not edited else "primary")
        self._back.setVisible(there)
        for widget in (self._buttons, self._facts):
            widget.setVisible(bool(link and link.stage != "off"))
        self._next.setVisible(
            bool(link and there and (link.behind or (link.result_at or 0) < link.exported_at))
        )
        if link:
            self._describe(link)

    def _describe(self, link: Link) -> None:
        now = self._session.now()
        result = link.result_at and tr("Last result: {time}").format(time=when(link.result_at, now))
        checked = link.checked_at and tr("Checked: {time}").format(time=when(link.checked_at, now))
        self._facts.setText(dotted(link.repository, result or "", checked or ""))
        steps = [f"gh secret set {name} --repo {link.home}" for name in link.secrets]
        paths = " ".join(f":/{name}" for name in link.files)
        steps += [f"git add {paths}", f'git commit -m "Run a task on GitHub Actions" {paths}']
        text = "\n".join([*steps, f"git push   # {tr('it must reach the default branch')}"])
        if text != self._steps.toPlainText():
            self._steps.set_text(text)

    def _once(self, work: Coroutine[Any, Any, None]) -> None:
        """A second click does nothing until the first is answered."""

        async def guarded() -> None:
            task_id, refusal = self._task_id, ""
            try:
                await work
            except YodaError as error:
                refusal = sentence(str(error))
            finally:
                self.setEnabled(True)
            if task_id == self._task_id:
                self._refusal = refusal
            self._refresher.request()

        self._refusal = ""
        self.setEnabled(False)
        self._session.spawn(guarded())

    async def _write(self) -> None:
        session = self._session
        options = self.source.value(), self.repository.value(), self._public.isChecked()
        write = partial(commands.export, session.desk, self._task_id, *options)
        try:
            done = await session.call(write)
        except NeedsConsent as refusal:
            why, _, values = refusal.reason.partition("\n")
            parts = Message(why), CodeBox(values, tr("Variables"), most=None)
            if not await answered(
                Dialog(self, tr("Write these into the workflow?"), *parts, accept=tr("Write"))
            ):
                return
            done = await session.call(write, accept_env=True)
        session.toast(tr("Wrote {file}.").format(file=done.files[0]))

    async def _pull(self) -> None:
        if not (await self._session.call(commands.pull, self._session.desk, self._task_id)).problem:
            self._session.toast(tr("All results are in."))

    async def _stop(self) -> None:
        text = tr("Its workflow on GitHub is disabled, and its due times run on this computer.")
        if await confirm(self.window(), tr("Run it here again?"), text, tr("Run here")):
            link = await self._session.call(commands.stop, self._session.desk, self._task_id)
            if link.problem:
                raise YodaError(tr("Its workflow may still run. {problem}").format(problem=link.problem))
