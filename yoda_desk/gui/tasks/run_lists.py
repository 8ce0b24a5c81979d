"""A task's history, and its queue items."""

from collections.abc import Mapping
from heapq import merge
from math import inf
from typing import Any

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QWidget

from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.runs.run import Run
from yoda_desk.domain.tasks.proposal import Version
from yoda_desk.gui.forms.inputs import Choice
from yoda_desk.gui.kit.dialogs import confirm
from yoda_desk.gui.kit.layout import STRETCH, column, row
from yoda_desk.gui.kit.rows import PAGE, Row, RowList
from yoda_desk.gui.kit.session import Refresher, Session
from yoda_desk.gui.kit.widgets import Button, EmptyState
from yoda_desk.gui.kit.words import dotted, folder_name, sentence
from yoda_desk.gui.runs import wording
from yoda_desk.gui.tasks import edits
from yoda_desk.gui.tasks.charts import outcome_names
from yoda_desk.store import runs, tasks


class _RunList(QWidget):
    def __init__(self, session: Session, name: str, filters: Mapping[Any, str], empty: EmptyState) -> None:
        super().__init__()
        self._session, self._empty = session, empty
        self._task_id, self._limit = "", PAGE
        self.filter = Choice(filters)
        self.filter.set_name(tr("Filter"))
        self.filter.setFixedWidth(170)
        self.filter.edited.connect(self._start_over)
        self.list = RowList(name)
        self.list.near_end.connect(self._show_more)
        self.list.activated.connect(self._open)
        self._bar = row(self.filter, STRETCH)
        column(self._bar, (self.list, 1), (empty, 1), on=self, margins=(0, 10, 0, 0))
        empty.hide()
        self._refresher = Refresher(self, session, self._load)

    def open(self, task_id: str) -> None:
        self._task_id = task_id
        self.list.set_rows([])
        self.filter.set_value(None)
        self._start_over()

    def _start_over(self) -> None:
        self._limit = PAGE
        if self.isVisible():
            self._refresher.request()

    def _show_more(self) -> None:
        if len(self.list.rows) >= self._limit:
            self._limit += PAGE
            self._refresher.request()

    def _open(self, index: QModelIndex) -> None:
        self._session.show_run(self.list.rows[index.row()].key[1])

    async def _load(self) -> None:
        task_id = self._task_id
        rows = await self._read(task_id, self.filter.value(), self._limit)
        if task_id == self._task_id:
            self.list.set_rows(rows)
            self.list.setVisible(bool(rows))
            self._empty.setVisible(not rows)

    async def _read(self, task_id: str, outcome: str | None, limit: int) -> list[Row]:
        raise NotImplementedError


class History(_RunList):
    def __init__(self, session: Session) -> None:
        filters: dict[Any, str] = {
            None: tr("All runs"),
            **{key: sentence(name) for key, name in outcome_names().items()},
        }
        advice = tr("Press Run now to try the task, and to answer what its agent asks for.")
        super().__init__(
            session, tr("History"), filters, EmptyState("activity", tr("No such runs yet"), advice)
        )
        self.list.clicked.connect(self._open)
        self._edits: list[Version] = []
        self._showing_edit = False

    def _open(self, index: QModelIndex) -> None:
        kind, number = self.list.rows[index.row()].key
        if kind != "edit":
            super()._open(index)
        elif not self._showing_edit:  # a double click comes as a click too
            self._showing_edit = True
            self._session.spawn(self._show_edit(number))

    async def _show_edit(self, number: int) -> None:
        try:
            later = [one.number for one in self._edits].index(number)
            await edits.show_edit(self._session, self, self._task_id, self._edits[later], later)
        finally:
            self._showing_edit = False

    async def _read(self, task_id: str, outcome: str | None, limit: int) -> list[Row]:
        found, record, versions = await self._session.read(
            lambda db: (
                runs.newest(db, limit, task_id=task_id, outcome=outcome),
                tasks.get(db, task_id),
                [] if outcome else tasks.edit_history(db, task_id, limit),
            )
        )
        several = len({*(record.task.folders if record else ()), *(run.workdir for run in found)}) > 1
        since = wording.time_of(found[-1]) if len(found) == limit else 0
        self._edits = [one for one in versions if one.changes and one.saved_at >= since]
        timed = merge(
            (
                (
                    run.started_at or run.finished_at or inf,
                    self._row(run, folder_name(run.workdir) if several else ""),
                )
                for run in found
            ),
            ((one.saved_at, edits.edit_row(one, self._session.now())) for one in self._edits),
            key=lambda entry: entry[0],
            reverse=True,
        )
        return [line for _, line in timed]

    def _row(self, run: Run, folder: str) -> Row:
        now = self._session.now()
        said = wording.waiting(run, now) if run.state == "queued" else run.summary
        return wording.run_row(run, "", now)._replace(
            title=dotted(wording.verdict(run), run.subject, said),
            note=dotted(folder, wording.origin(run) or tr("On schedule"), wording.measures(run)),
        )


class QueueItems(_RunList):
    def __init__(self, session: Session) -> None:
        filters = {
            None: tr("All items"),
            "failed": tr("Failed"),
            "waiting": tr("Waiting"),
            "done": tr("Done"),
        }
        advice = tr("Each line that the queue's script prints shows here, once the task has run.")
        super().__init__(session, tr("Queue"), filters, EmptyState("tasks", tr("No such items yet"), advice))
        self.list.setSelectionMode(RowList.SelectionMode.ExtendedSelection)
        self._runs: dict[int, Run] = {}
        self._again = Button(tr("Requeue"), lambda: session.spawn(self._requeue()))
        self._show = Button(tr("Open its run"), lambda: self._open(self.list.currentIndex()))
        for button in (self._show, self._again):
            self._bar.addWidget(button)
        self.list.picked.connect(self._show_buttons)
        self._show_buttons()

    async def _read(self, task_id: str, outcome: str | None, limit: int) -> list[Row]:
        found = await self._session.read(runs.queue_items, task_id, outcome, limit)
        self._runs = {run.id: run for run in found}
        now = self._session.now()
        return [wording.run_row(run, "", now)._replace(title=run.key) for run in self._runs.values()]

    def _finished(self) -> list[Run]:
        chosen = (self._runs.get(run_id) for _, run_id in self.list.selection())
        return [run for run in chosen if run and run.state == "finished"]

    def _show_buttons(self) -> None:
        self._show.setEnabled(len(self.list.selection()) == 1)
        self._again.setEnabled(bool(self._finished()))

    async def _load(self) -> None:
        await super()._load()
        self._show_buttons()

    async def _requeue(self) -> None:
        chosen = self._finished()
        if done := sum(run.good for run in chosen):
            text = trn(
                "{n} item is done already, and would be done twice.",
                "{n} items are done already, and would be done twice.",
                done,
            )
            if not await confirm(self, tr("Requeue what is done?"), text, tr("Requeue")):
                return
        for run in chosen:
            await self._session.call(self._session.desk.run_again, run.id, attended=False)
        self._session.toast(trn("Requeued {n} item.", "Requeued {n} items.", len(chosen)))
