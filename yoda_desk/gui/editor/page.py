"""Making and changing a task."""

from functools import partial
from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QBoxLayout, QWidget

from yoda_desk.client.desk import Values
from yoda_desk.domain.errors import InputError
from yoda_desk.domain.language import tr
from yoda_desk.domain.runs import replays
from yoda_desk.domain.runs.run import Run
from yoda_desk.domain.tasks.task import RISKY_MODES, TaskRecord, new_task_id
from yoda_desk.domain.tasks.validation import task_values
from yoda_desk.gui.drafts.decision import review_draft
from yoda_desk.gui.editor.form import DEFAULTS, TaskForm
from yoda_desk.gui.editor.merging import changed, merged
from yoda_desk.gui.kit.dialogs import confirm, confirm_mode
from yoda_desk.gui.kit.layout import STRETCH, column, holder, row, scrolling
from yoda_desk.gui.kit.session import Refresher, Session
from yoda_desk.gui.kit.widgets import Banner, Button, menu_item, shortcut, title
from yoda_desk.gui.kit.words import dotted, when
from yoda_desk.gui.login_banner import StartAtLogin
from yoda_desk.gui.memory import recall, remember
from yoda_desk.gui.runs.wording import time_of, verdict
from yoda_desk.gui.settings.agents import find_agents, is_ready
from yoda_desk.store import health, runs, tasks

_CHECK_DELAY_MS = 250
_WIDEST = 820
_RUNS_OFFERED = 14


class EditorPage(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._login = StartAtLogin.of(session)
        #: None while the task is new. It will then get `_new_id`.
        self.task_id: str | None = None
        self._new_id = new_task_id()
        #: The stored task, as the form gives it back. What differs from it is unsaved.
        self._base: dict[str, Any] = {}
        self._stored: dict[str, Any] = {}
        self._opening = 0
        #: The folder that the agent was last asked in, and the model that this put in the form.
        self._asked_in, self._usual_model = "", ""
        self._save_failed = self._saving = self._offer_login = False

        self.form = TaskForm(session)
        self.form.edited.connect(self._on_edited)
        self._title = title()
        self._templates = Button(tr("Templates"))
        self._templates.with_menu().aboutToShow.connect(self._offer_templates)
        self._try = Button(tr("Try on an earlier run"))
        self.earlier_runs = self._try.with_menu()
        self._replayable: list[Run] = []
        self._save = Button(tr("Save"), lambda: session.spawn(self._on_save(run=False)))
        self._run = Button("", lambda: session.spawn(self._on_save(run=True)), "primary")
        back = Button("", self._leave, "quiet", icon="chevron-left", tip=tr("Back. What you typed is kept."))
        discard = Button(tr("Discard"), lambda: session.spawn(self._discard()))
        self.restored = Banner(tr("These are your unsaved changes."), discard, tone="info", icon="info")
        header = row(
            back,
            (self._title, 1),
            self._templates,
            self._try,
            self._save,
            self._run,
            margins=(14, 16, 24, 10),
        )
        self._scroll = scrolling(_centred(column(self.form, STRETCH, margins=(24, 4, 14, 16))))
        # The bar always takes its room, so that the form stays in line with the buttons above it.
        self._scroll.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        column(self.restored, _centred(header, 10), self._scroll, on=self, spacing=0)
        shortcut(self, "Ctrl+S", self._save.click)
        shortcut(self, "Ctrl+Return", self._run.click)

        self._run_finder = Refresher(self, session, self._find_runs)
        self._follower = Refresher(self, session, self._follow_stored)
        self._delay = QTimer(self)
        self._delay.setSingleShot(True)
        self._delay.setInterval(_CHECK_DELAY_MS)
        self._delay.timeout.connect(lambda: session.spawn(self._check()))
        self._load(None, {})
        self.setEnabled(False)

    def open(self, task_id: str | None, values: Values | None = None) -> None:
        """`values` are put over the task, or start a new one."""
        self._opening += 1
        self.setEnabled(False)
        self._session.spawn(self._open(task_id, dict(values or {}), self._opening))

    def hideEvent(self, event: QHideEvent) -> None:
        self._delay.stop()

    # Opening, and keeping what is unsaved

    async def _open(self, task_id: str | None, values: dict[str, Any], opening: int) -> None:
        session = self._session
        records = await session.read(tasks.every)
        record = next((record for record in records if record.id == task_id), None)
        if task_id and not record:
            session.show_tasks()
            raise InputError(tr("That task has been deleted."))
        draft = await recall(session.desk.home, _draft_name(task_id))
        had_draft = bool(draft)
        if draft and values and not task_id:
            draft, values = (None, values) if await self._may_replace(draft) else (draft, {})
        offer_login = not await session.read(health.any_scheduled) and not await self._login.is_on()
        if opening != self._opening:
            return
        self._offer_login = offer_login
        self._load(record, _usual_agent(records))
        if draft:
            self.form.put(changed(self._base, merged(draft["base"], draft["typed"], self._base)))
        self.form.put(values)
        if had_draft:
            self._keep_draft()
        self.restored.setVisible(bool(draft))
        self.setEnabled(True)
        self._scroll.verticalScrollBar().setValue(0)
        # Whoever gives values for a stored task has come to change those.
        first = self.form.reveal(next(iter(values))) if task_id and values else self.form.fields["name"]
        first.input.setFocus()
        QTimer.singleShot(0, self, lambda: self._scroll.ensureWidgetVisible(first))
        session.spawn(self._describe_agent())
        await self._check()

    async def _may_replace(self, draft: dict[str, Any]) -> bool:
        if all(
            draft["typed"].get(key) in (None, *self._template_texts(key)) for key in ("name", "instructions")
        ):
            return True
        text = tr("You have started a new task and not saved it. What you typed there will be lost.")
        return await confirm(
            self.window(), tr("Replace your unsaved task?"), text, tr("Replace"), danger=True
        )

    @staticmethod
    def _template_texts(key: str) -> list[str]:
        return [values[key] for values in _templates()]

    def _load(self, record: TaskRecord | None, if_new: Values) -> None:
        self._new_id = new_task_id()
        self._save_failed = False
        self.form.load(task_values(record.task) if record else if_new)
        self.form.login.input.set_value(True)
        self._take(record)

    def _take(self, record: TaskRecord | None) -> None:
        """The form now shows this, as it is stored."""
        self.task_id = record.id if record else None
        self._stored = task_values(record.task) if record else {}
        self._base = self.form.values()
        self._title.setText(record.task.name if record else tr("New task"))
        self._templates.setVisible(not record)
        self._try.setVisible(bool(record and self._replayable and self._replayable[0].task_id == record.id))
        self._run_finder.request()
        self._run.setText(
            tr("Save and review…") if record and record.hold == "draft" else tr("Save and run now")
        )
        self.restored.hide()

    def _offer_templates(self) -> None:
        self._templates.menu().clear()
        for values in _templates():
            menu_item(self._templates.menu(), values["name"], partial(self._use_template, values))

    def _use_template(self, template: Values) -> None:
        typed = self.form.values()
        kept = {"workdir": typed["workdir"]}
        if typed["model"] and "agent" not in template:
            kept |= {"agent": typed["agent"], "model": typed["model"]}
        self.open(None, {**template, **kept})

    def _on_edited(self, key: str) -> None:
        self._keep_draft()
        self._delay.start()
        if key == "agent":
            self._session.spawn(self._describe_agent())

    def _keep_draft(self) -> None:
        typed = self.form.values()
        draft = {"base": self._base, "typed": typed} if typed != self._base else None
        remember(self._session.desk.home, _draft_name(self.task_id), draft)

    async def _discard(self) -> None:
        text = tr("What you typed since the last save will be lost.")
        if await confirm(self, tr("Discard your changes?"), text, tr("Discard"), danger=True):
            remember(self._session.desk.home, _draft_name(self.task_id), None)
            self.open(self.task_id)

    def _leave(self) -> None:
        if self.task_id:
            self._session.show_task(self.task_id)
        else:
            self._session.show_tasks()

    # What the engine says

    async def _follow_stored(self) -> None:
        if not self._saving:
            await self._merge_stored()

    async def _merge_stored(self) -> None:
        task_id, seen = self.task_id, self._stored
        record = await self._session.read(tasks.get, task_id) if task_id else None
        if not record or self._stored is not seen:
            return
        self._stored = task_values(record.task)
        if news := changed(DEFAULTS | seen, DEFAULTS | self._stored):
            typed = self.form.values()
            stored = self._base | {
                key: None if value in ("", [], {}) else value for key, value in news.items()
            }
            self.form.put(changed(typed, merged(self._base, typed, stored)))
            self._base = stored
            self._keep_draft()

    async def _describe_agent(self) -> None:
        self.form.show_agent(None)
        agent, self._asked_in = self.form.values()["agent"], _first_folder(self.form.values())
        if agent in ("command", "reminder") or self._stopped():
            return
        info = await self._session.call(self._session.desk.describe_agent, agent, False, self._asked_in)
        if not is_ready(info) and self._agent_is_open():
            info = next(filter(is_ready, await find_agents(self._session, refresh=False)), info)
            if self._agent_is_open():
                self._suggest(agent=info.name)
        values = self.form.values()
        if values["agent"] != info.name:
            return
        self.form.show_agent(info)
        if values["model"] and (self.task_id or values["model"] != self._usual_model):
            return
        self._usual_model = info.default_model or ""
        if info.name != self._base["agent"]:
            self.form.put({"model": info.default_model})
        elif not self.task_id:
            self._suggest(model=info.default_model)

    def _agent_is_open(self) -> bool:
        """Whether it is a new task whose agent nobody has chosen."""
        values = self.form.values()
        return not self.task_id and not values["model"] and values["agent"] == self._base["agent"]

    def _suggest(self, **values: str | None) -> None:
        """What nobody typed is no unsaved change."""
        self.form.put(values)
        self._base |= values

    def _stopped(self) -> bool:
        """Asking would start an engine that was stopped on purpose."""
        return self._session.engine == "stopped"

    async def _check(self) -> None:
        values = self.form.values()
        by_itself = values["schedule"] != "manual" or bool(values["github"])
        self.form.login.setVisible(self._offer_login and by_itself)
        if self._stopped():
            return
        preview = await self._session.call(
            self._session.desk.check_task, values, self.task_id or self._new_id
        )
        if changed(values, self.form.values()).keys() - {"model"}:
            self._delay.start()
            return
        self.form.show_preview(preview)
        if preview.folder and preview.folder.exists and _first_folder(values) != self._asked_in:
            self._session.spawn(self._describe_agent())
        # Nobody is told off for a field that they have not reached yet.
        shown = {key: text for key, text in preview.problems.items() if self._save_failed or values.get(key)}
        self.form.show_problems(shown)

    # Trying what is unsaved

    async def _find_runs(self) -> None:
        task_id, session = self.task_id, self._session
        found = await session.read(runs.replayable, task_id, _RUNS_OFFERED) if task_id else []
        found = [run for run in found if not replays.why_not(run)]
        if task_id != self.task_id:
            return
        self._try.setVisible(bool(found))
        if found != self._replayable:
            self._replayable = found
            self.earlier_runs.clear()
            for run in found:
                name = dotted(when(time_of(run), session.now()), verdict(run), run.subject, run.summary)
                menu_item(self.earlier_runs, name, partial(self._try_on, run.id))

    def _try_on(self, run_id: int) -> None:
        self._session.replay(self, run_id, self._changes())

    def _is_risky(self) -> bool:
        mode = self.form.values()["permission_mode"]
        return mode in RISKY_MODES and mode != self._base["permission_mode"]

    def _changes(self) -> dict[str, Any]:
        values = self.form.values()
        changes = changed(self._base, values)
        # Left out, these would be chosen anew, whatever the form shows.
        for cause, key in (("workdir", "worktree"), ("agent", "model")):
            if cause in changes:
                changes[key] = values[key]
        return changes

    # Saving

    async def _on_save(self, run: bool) -> None:
        if self._saving:
            return
        self._saving = True
        self._delay.stop()
        try:
            record = await self._store()
        except InputError as error:
            self._save_failed = True
            at_fault = self.form.show_problems(error.fields)
            if not at_fault or len(at_fault) < len(error.fields):
                raise
            at_fault[0].input.setFocus()
            QTimer.singleShot(0, self, lambda: self._scroll.ensureWidgetVisible(at_fault[0]))
            return
        finally:
            self._saving = False
        if not record:
            return
        if run and record.hold == "draft":
            self._session.show_task(record.id)
            await review_draft(self._session, self, record.id)
        elif run:
            self._session.run_now(record.id)
        else:
            self._session.show_task(record.id)
        if self._offer_login and record.task.starts_by_itself:
            self._offer_login = False
            self.form.login.hide()
            if self.form.login.input.value():
                await self._login.turn(True)

    async def _store(self) -> TaskRecord | None:
        """None if the person thought better of it."""
        session, task_id, opening = self._session, self.task_id, self._opening
        risky = self._is_risky()
        if risky and not await confirm_mode(self, self.form.values()["permission_mode"]):
            return None
        await self._merge_stored()
        if opening != self._opening:
            return None
        values = self.form.values()
        if task_id:
            [record] = await session.call(session.desk.update_tasks, [task_id], self._changes(), risky)
        else:
            record = await session.call(session.desk.create_task, values, self._new_id, risky)
        remember(session.desk.home, _draft_name(task_id), None)
        if opening == self._opening:
            typed_since = changed(values, self.form.values())
            self.form.put(changed(values, DEFAULTS | task_values(record.task)))
            self._save_failed = False
            self.form.show_problems({})
            self._take(record)
            self.form.put(typed_since)
            self._keep_draft()
        return record


def _templates() -> list[dict[str, Any]]:
    from yoda_desk.client.templates import templates  # opening a task needs no TOML reader

    return list(templates().values())


def _centred(box: QBoxLayout, wider: int = 0) -> QBoxLayout:
    content = holder(box)
    content.setMaximumWidth(_WIDEST + wider)
    return row(STRETCH, (content, 10_000), STRETCH, spacing=0)


def _first_folder(values: dict[str, Any]) -> str:
    folders = values["workdir"] or ""
    return str(folders if isinstance(folders, str) else folders[0]).strip()


def _draft_name(task_id: str | None) -> str:
    return f"draft-{task_id or 'new'}"


def _usual_agent(records: list[TaskRecord]) -> Values:
    """A new task starts with the agent of the last one. Nobody has chosen that of a draft."""
    chosen = (one for one in records if one.task.uses_model and one.hold != "draft")
    newest = max(chosen, key=lambda one: one.created_at, default=None)
    return {"agent": newest.task.agent} if newest else {}
