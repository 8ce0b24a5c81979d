"""One task: where it stands, its history, rules, folders and queue."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QTabWidget, QWidget

from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.runs.run import Folder
from yoda_desk.domain.tasks.task import RuleKey, Task, TaskRecord
from yoda_desk.gui.cloud.panel import CloudPanel
from yoda_desk.gui.forms.listing import Listing
from yoda_desk.gui.kit.layout import STRETCH, column, holder, row, scrolling
from yoda_desk.gui.kit.session import Refresher, Session
from yoda_desk.gui.kit.text_views import CodeBox
from yoda_desk.gui.kit.widgets import (
    SMALL,
    Button,
    Card,
    Icon,
    Label,
    Line,
    Message,
    Pill,
    hint,
    shortcut,
    title,
)
from yoda_desk.gui.kit.words import dotted, when
from yoda_desk.gui.tasks import words
from yoda_desk.gui.tasks.commands import Commands
from yoda_desk.gui.tasks.figures import Figures
from yoda_desk.gui.tasks.notes import NotesPanel
from yoda_desk.gui.tasks.run_lists import History, QueueItems
from yoda_desk.gui.tasks.worth import WorthPanel
from yoda_desk.gui.triggers.token_panel import TokenPanel
from yoda_desk.store import health, tasks
from yoda_desk.store.database import Database
from yoda_desk.store.health import Health


def _read(db: Database, task_id: str, now: float) -> tuple[Health | None, list[Folder]]:
    if not (record := tasks.get(db, task_id)):
        return None, []
    [found] = health.of_tasks(db, now, [record])
    return found, [tasks.folder(db, task_id, path) for path in record.task.folders if path]


def _sandbox_warning(task: Task) -> str:
    from yoda_desk.system.sandbox import choice  # slow to load, and the page need not wait for it

    return choice.warning(task)


class TaskDetail(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._commands = session, Commands(session, self)
        self._task_id = ""
        self.record: TaskRecord | None = None
        self.title, self.risk, self.facts, self._about = (
            title(),
            Pill(tone="warning"),
            hint(),
            Line(tone="muted", scale=SMALL),
        )
        back = Button("", session.show_tasks, "quiet", icon="chevron-left", tip=tr("All tasks"))
        more = Button(tr("More"))
        menu = more.with_menu()
        menu.aboutToShow.connect(lambda: self.record and self._commands.fill_menu(menu, [self.record]))
        edit = Button(tr("Edit"), lambda: session.edit_task(self._task_id))
        self._run = Button(tr("Run now"), lambda: session.run_now(self._task_id), "primary")
        self._cure: Callable[[], object] = lambda: None
        self.trouble, self._cure_button = Message(), Button("", lambda: self._cure())
        self._notice = Card(row((self.trouble, 1), self._cure_button), tone="warning")
        self._notice.hide()
        self.no_sandbox = Message(tone="warning")
        self.no_sandbox.hide()

        self.history, self.queue = History(session), QueueItems(session)
        self.instructions = CodeBox(name=tr("Instructions"), lines=24, most=None)
        self.rules = Listing(
            tr("No rules yet. A command needs one only to run outside the sandbox."), self._rule_row
        )
        self.lessons = Listing(
            tr("No lessons yet. In the inbox, press Shift+M or Shift+E to give a reason."), self._lesson_row
        )
        self.folders = Listing(tr("It has no folder."), self._folder_row)
        self.cloud, self.http = CloudPanel(session), TokenPanel(session)
        self.worth = WorthPanel(session)
        self.tabs = QTabWidget()
        self.tabs.tabBar().setAccessibleName(tr("About the task"))
        self.tabs.addTab(self.history, tr("History"))
        for name, part in (
            (tr("Worth"), self.worth),
            (tr("Instructions"), self.instructions),
            (tr("Lessons"), self.lessons),
            (tr("Rules"), self.rules),
            (tr("Folders"), self.folders),
            (tr("Cloud"), self.cloud),
        ):
            self.tabs.addTab(scrolling(column(part, STRETCH, margins=(0, 12, 8, 0))), name)
        self.notes = NotesPanel(session)
        self.tabs.insertTab(self.tabs.count() - 3, self.notes, tr("Notes"))
        session.notes_wanted.connect(lambda: self.tabs.setCurrentWidget(self.notes))
        self.tabs.addTab(self.queue, tr("Queue"))
        self.tabs.addTab(self.http, tr("HTTP"))
        header = row(back, self.title, self.risk, STRETCH, more, edit, self._run)
        self.figures = Figures(session)
        about = column(self.facts, self._about, self.no_sandbox, spacing=2)
        body = column(about, self.figures, self._notice, (self.tabs, 1), margins=(10, 0, 0, 0), spacing=10)
        column(header, (body, 1), on=self, margins=(14, 16, 24, 8), spacing=4)
        self.setFocusProxy(self.tabs)
        shortcut(self, "Esc", session.show_tasks)
        self._refresher = Refresher(self, session, self._load)

    def open(self, task_id: str) -> None:
        if task_id != self._task_id:
            self._task_id, self.record = task_id, None
            self.title.setText("")
            self.tabs.setCurrentIndex(0)
            self.history.open(task_id)
            self.queue.open(task_id)
            self.worth.open(task_id)
            self.cloud.open(task_id)
            self.http.open(task_id)
        self._refresher.request()

    async def _load(self) -> None:
        task_id = self._task_id
        found, folders = await self._session.read(_read, task_id, self._session.now())
        if task_id != self._task_id:
            return
        if not found:
            if self.isVisible():
                self._session.show_tasks()
            return
        record = found.record
        task, before, self.record = record.task, self.record, record
        self.figures.show_health(found)
        self.title.setText(task.name)
        self.risk.show_text(words.risk(task))
        mode = words.mode_names()[task.permission_mode] if task.uses_model else ""
        self.facts.setText(dotted(words.who_and_where(task), task.model, mode))
        self._about.show_text(task.description)
        self._run.setEnabled(record.state != "draft")
        if not before or before.task.instructions != task.instructions:
            self.instructions.set_text(task.instructions)
        self.rules.show_entries([(key, rule) for key in _rule_kinds() for rule in getattr(task, key)])
        self.lessons.show_entries(task.lessons)
        self.tabs.setTabVisible(self._tab_of(self.lessons), task.uses_model)
        self.folders.show_entries(folders)
        self.notes.show_folders(folders)
        self.tabs.setTabVisible(self.tabs.indexOf(self.notes), bool(folders))
        self.tabs.setTabVisible(self.tabs.indexOf(self.queue), bool(task.each))
        self._show_notice(record, sum(folder.braked for folder in folders))
        warning = await self._session.call(_sandbox_warning, task)
        if task_id == self._task_id:
            self.no_sandbox.show_text(warning)

    def _show_notice(self, record: TaskRecord, braked: int) -> None:
        session, resume = self._session, partial(self._commands.resume, [record])
        text, cure = "", tr("Resume")
        self._cure = resume
        if record.damage:
            text, cure = record.damage, tr("Delete…")
            self._cure = lambda: session.spawn(self._commands.delete([record]))
        elif record.state == "draft":
            text, cure = (
                tr("This is a draft. Nothing of it runs until you approve it."),
                tr("Review and approve…"),
            )
            self._cure = lambda: session.spawn(self._commands.approve(record))
        elif record.state == "paused":
            text = tr("It is paused, so its due times are skipped.")
        elif record.state == "finished":
            text, cure = tr("It has finished. Give it a new schedule to go on."), tr("Edit")
            self._cure = partial(session.edit_task, record.id)
        elif record.state == "braked":
            text = tr("It kept failing, so it was paused. Mend the cause, then resume it or run it now.")
        elif braked:
            text = trn(
                "{n} of its folders kept failing, and is paused.",
                "{n} of its folders kept failing, and are paused.",
                braked,
            )
        self.trouble.setText(text)
        self._cure_button.setText(cure)
        self._notice.setVisible(bool(text))

    def _tab_of(self, part: QWidget) -> int:
        return next(
            at for at in range(self.tabs.count()) if (tab := self.tabs.widget(at)) and tab.isAncestorOf(part)
        )

    def _lesson_row(self, lesson: str) -> list[QWidget]:
        desk, task_id = self._session.desk, self._task_id

        def change(*added: str) -> None:
            if record := desk.read(tasks.get, task_id):
                others = [other for other in record.task.lessons if other != lesson]
                desk.update_tasks([task_id], {"lessons": [*others, *added]})

        remove = Button(
            tr("Remove"), partial(self._session.act, change, tr("Removed."), partial(change, lesson))
        )
        remove.setAccessibleDescription(lesson)
        return [Label(lesson, wrap=True), remove]

    def _rule_row(self, entry: tuple[RuleKey, str]) -> list[QWidget]:
        key, rule = entry
        kind = hint(_rule_kinds()[key])
        kind.setFixedWidth(110)
        revoke = Button(tr("Revoke"), lambda: self._revoke(key, rule))
        revoke.setAccessibleDescription(rule)
        return [kind, Line(rule, mono=True), revoke]

    def _revoke(self, key: RuleKey, rule: str) -> None:
        desk, task_id = self._session.desk, self._task_id

        def revoke() -> None:
            if record := desk.read(tasks.get, task_id):  # afresh, so that a rule added just now stays
                desk.update_tasks([task_id], {key: [one for one in getattr(record.task, key) if one != rule]})

        self._session.act(revoke, tr("Revoked."), partial(desk.add_rules, task_id, [rule], key))

    def _folder_row(self, folder: Folder) -> list[QWidget]:
        good = when(folder.last_good_at, self._session.now()) if folder.last_good_at else tr("none yet")
        facts = dotted(
            tr("Paused") if folder.braked else "",
            trn("{n} failure in a row", "{n} failures in a row", folder.failures) if folder.failures else "",
            tr("Last good run: {time}").format(time=good),
        )
        icon = Icon("pause", "danger") if folder.braked else Icon("folder")
        return [icon, holder(column(Line(folder.workdir), hint(facts), spacing=2))]


def _rule_kinds() -> dict[RuleKey, str]:
    return {"allow": tr("Always allowed"), "deny": tr("Always denied"), "must_run": tr("Must run")}
