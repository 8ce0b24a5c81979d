"""What a person can do to tasks, with the questions that go with it."""

from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from yoda_desk.domain.agents import AGENT_TITLES
from yoda_desk.domain.errors import InputError, NeedsConsent
from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.tasks.task import MAX_TASK_FILE_BYTES, RISKY_MODES, Mode, TaskRecord
from yoda_desk.domain.text import name_key
from yoda_desk.domain.views import TaskFile
from yoda_desk.gui.drafts.decision import review_draft
from yoda_desk.gui.forms.inputs import Prose, Suggested
from yoda_desk.gui.kit.dialogs import Dialog, answered, choose_path, confirm, confirm_mode
from yoda_desk.gui.kit.session import Session
from yoda_desk.gui.kit.widgets import Message, hint, menu_item
from yoda_desk.gui.kit.words import cut
from yoda_desk.gui.tasks.words import mode_names
from yoda_desk.store import tasks, totals

Records = Sequence[TaskRecord]


def _ids(records: Records) -> list[str]:
    return [record.id for record in records]


class Commands:
    def __init__(self, session: Session, parent: QWidget) -> None:
        self._session, self._desk, self._parent = session, session.desk, parent

    def fill_menu(self, menu: QMenu, records: Records) -> None:
        def entry(
            where: QMenu, text: str, work: Callable[..., Coroutine[Any, Any, None]], *args: object
        ) -> None:
            menu_item(where, text, lambda: self._session.spawn(work(*args)))

        menu.clear()
        for child in menu.children():
            if isinstance(child, QMenu):  # `clear` leaves submenus
                child.deleteLater()
        if len(records) == 1:
            [record] = records
            if record.state == "draft":
                entry(menu, tr("Review and approve…"), self.approve, record)
            else:
                menu_item(menu, tr("Run now"), partial(self._session.run_now, record.id))
                entry(menu, tr("Run with input…"), self.run_with_input, record)
            menu_item(menu, tr("Edit"), partial(self._session.edit_task, record.id))
            if record.state != "draft":  # its copy would run without the review
                entry(menu, tr("Duplicate"), self.duplicate, record)
            entry(menu, tr("Export to a file…"), self.export, record)
            menu.addSeparator()
        if self.pausable(records):
            menu_item(menu, tr("Pause"), partial(self.pause, records))
        if self.resumable(records):
            menu_item(menu, tr("Resume"), partial(self.resume, records))
        if with_model := [record for record in records if record.task.uses_model]:
            entry(menu, tr("Change the model…"), self.change_model, with_model)
            modes = menu.addMenu(tr("Permissions"))
            for mode, name in mode_names().items():
                entry(modes, name, self.change_mode, with_model, mode)
        menu.addSeparator()
        entry(menu, tr("Delete…"), self.delete, records)

    @staticmethod
    def pausable(records: Records) -> list[str]:
        return [record.id for record in records if not record.hold]

    @staticmethod
    def resumable(records: Records) -> list[str]:
        return [one.id for one in records if one.hold == "paused" or (not one.hold and one.braked_folders)]

    def pause(self, records: Records) -> None:
        ids = self.pausable(records)
        self._session.act(partial(self._desk.pause_tasks, ids), trn("Paused.", "Paused {n} tasks.", len(ids)))

    def resume(self, records: Records) -> None:
        ids = self.resumable(records)
        self._session.act(
            partial(self._desk.resume_tasks, ids), trn("Resumed.", "Resumed {n} tasks.", len(ids))
        )

    async def run_with_input(self, record: TaskRecord, typed: str = "", problem: str = "") -> None:
        text = Prose(least=6)
        text.set_name(tr("Input"))
        text.set_value(typed)
        note = tr("The agent gets it as data, beside its instructions. Scripts find it in $YODA_INPUT.")
        below = Message(problem, "danger") if problem else hint(note)
        dialog = Dialog(self._parent, tr("Run with input"), text, below, accept=tr("Run now"))
        text.setFocus()
        if not await answered(dialog):
            return
        typed = text.value()
        try:
            started = await self._session.call(self._desk.run_now, record.id, attended=True, input_text=typed)
        except InputError as error:
            await self.run_with_input(record, typed, str(error))
        else:
            self._session.watch_run(started[0].id)

    async def duplicate(self, record: TaskRecord) -> None:
        from yoda_desk.domain.tasks.validation import task_values  # with the rules' grammar, which is slow

        taken = {name_key(other.task.name) for other in await self._session.read(tasks.every)}
        names = (f"{cut(record.task.name, 190)} {number}" for number in range(2, len(taken) + 3))
        name = next(name for name in names if name_key(name) not in taken)
        self._session.edit_task(None, task_values(record.task) | {"name": name, "agent": record.task.agent})

    async def export(self, record: TaskRecord) -> None:
        stem = "".join(letter if letter.isalnum() else "-" for letter in record.task.name.lower()[:60])
        start = str(Path.home() / f"{stem.strip('-') or 'task'}.toml")
        if path := await choose_path(self._parent, tr("Export the task"), start, save=True):
            self._session.act(
                lambda: Path(path).write_text(self._desk.export_task(record.id), "utf-8"),
                tr("Exported to {path}.").format(path=path),
            )

    async def add_files(self) -> None:
        kinds = f"{tr('Task files')} (*.toml);;{tr('All files')} (*)"
        dialog = QFileDialog(self._parent.window(), tr("Add tasks from files"), "", kinds)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
        if not await answered(dialog):
            return
        files = await self._session.call(_read_files, dialog.selectedFiles())
        granted = {"replace": False, "confirm": False}
        while True:
            try:
                added = await self._session.call(self._desk.add_task_files, files, **granted)
                break
            except NeedsConsent as refusal:
                if not await self._may_go_on(refusal):
                    return
                granted[refusal.flag] = True
        self._session.toast(trn("Added {n} task.", "Added {n} tasks.", len(added)))
        if len(added) == 1:
            self._session.show_task(added[0].id)

    async def _may_go_on(self, refusal: NeedsConsent) -> bool:
        headline, accept = tr("Add a task that runs without asking?"), tr("Allow")
        if refusal.flag == "replace":
            headline, accept = tr("Replace the task, and keep its history?"), tr("Replace")
        cause = f"{refusal.place}: {refusal.reason}"
        return await confirm(self._parent, headline, cause, accept, danger=True)

    async def approve(self, record: TaskRecord) -> None:
        await review_draft(self._session, self._parent, record.id)

    async def change_model(self, records: Records) -> None:
        agents = {record.task.agent for record in records}
        if len(agents) > 1:
            raise InputError(tr("Each agent has its own models. Select tasks of one agent."))
        agent, model = agents.pop(), Suggested()
        info = await self._session.call(self._desk.describe_agent, agent)
        model.set_name(tr("Model"))
        model.offer(one.id for one in info.models)
        model.set_value(records[0].task.model)
        headline = trn("Change the model of {n} task", "Change the model of {n} tasks", len(records))
        dialog = Dialog(self._parent, headline, hint(AGENT_TITLES[agent]), model, accept=tr("Change"))
        if await answered(dialog):
            self._update(records, {"model": model.value()})

    async def change_mode(self, records: Records, mode: Mode) -> None:
        if mode not in RISKY_MODES or await confirm_mode(self._parent, mode):
            self._update(records, {"permission_mode": mode}, confirmed=True)

    def _update(self, records: Records, changes: dict[str, object], confirmed: bool = False) -> None:
        done = trn("Changed {n} task.", "Changed {n} tasks.", len(records))
        self._session.act(partial(self._desk.update_tasks, _ids(records), changes, confirmed), done)

    async def delete(self, records: Records) -> None:
        counts = await self._session.read(lambda db: [totals.belongings(db, one.id) for one in records])
        runs, items = map(sum, zip(*counts, strict=True))
        headline = (
            tr("Delete “{task}”?").format(task=records[0].task.name)
            if len(records) == 1
            else trn("Delete {n} task?", "Delete {n} tasks?", len(records))
        )
        text = tr(
            "This deletes {runs} with transcripts, {items}, the rules and the worktrees, "
            "and cannot be undone. Your folders stay, and so do branches with changes."
        ).format(runs=trn("{n} run", "{n} runs", runs), items=trn("{n} inbox item", "{n} inbox items", items))
        if len(records) > 1:
            text = f"{cut(', '.join(record.task.name for record in records), 300)}\n\n{text}"
        if await confirm(self._parent, headline, text, tr("Delete"), danger=True):
            done = trn("Deleted.", "Deleted {n} tasks.", len(records))
            self._session.act(partial(self._desk.delete_tasks, _ids(records)), done)


def _read_files(paths: Sequence[str]) -> list[TaskFile]:
    files = []
    for path in paths:
        with Path(path).open("rb") as file:
            files.append(TaskFile(path, file.read(MAX_TASK_FILE_BYTES + 1)))  # enough to be refused
    return files
