"""One run, from its place in the queue to its verdict."""

from functools import partial

from PySide6.QtWidgets import QWidget

from yoda_desk.domain.inbox.triage import fault_markdown
from yoda_desk.domain.language import tr
from yoda_desk.domain.runs import replays
from yoda_desk.domain.runs.kinds import kind_of
from yoda_desk.domain.runs.report import severity_rank
from yoda_desk.domain.runs.run import Run
from yoda_desk.domain.text import cost, literal
from yoda_desk.gui.kit.layout import PAGE_MARGINS, Part, column, row
from yoda_desk.gui.kit.section import Section
from yoda_desk.gui.kit.session import Refresher, Session
from yoda_desk.gui.kit.widgets import (
    SMALL,
    Button,
    Card,
    Icon,
    Label,
    Line,
    heading,
    menu_item,
    one_shot,
    title,
)
from yoda_desk.gui.kit.words import dotted, folder_name, stopwatch, when
from yoda_desk.gui.review.finding import LinkedText
from yoda_desk.gui.runs import wording
from yoda_desk.gui.runs.approvals import Question
from yoda_desk.gui.runs.comparison import Comparison
from yoda_desk.gui.runs.evidence import Attachments, Checklist
from yoda_desk.gui.runs.tabs import OVERVIEW, TRANSCRIPT, RunTabs
from yoda_desk.gui.runs.terminal import can_continue, continue_in_terminal
from yoda_desk.store import overview, runs


class _Filed(Section[list[tuple[int, str]]]):
    def build(self, data: list[tuple[int, str]]) -> list[Part]:
        show = self.session.show_item
        lines = [
            row(Icon("inbox"), (Line(name), 1), Button(tr("View"), partial(show, item_id), "quiet"))
            for item_id, name in data
        ]
        return [heading(tr("In the inbox")), Card(*lines, spacing=0)] if lines else []


def report_text(run: Run, now: float) -> str:
    """Markdown."""
    if run.state != "finished":
        return (
            wording.waiting(run, now) if run.state == "queued" else tr("The report comes when the run ends.")
        )
    report = run.evidence.report
    parts = [fault_markdown(fault) for fault in run.evidence.faults]
    if report and not (parts and report.status == "could_not_check"):
        parts.append(report.summary)
    findings = [
        f"### {wording.severity_look(found.severity)[0]} · {literal(found.title)}\n{found.detail}"
        for found in sorted(run.findings, key=lambda found: -severity_rank(found.severity))
    ]
    return "\n\n".join([*(parts or [literal(run.summary)]), *findings])


class RunView(QWidget):
    def __init__(self, session: Session, *more_buttons: Button) -> None:
        super().__init__()
        self._session = session
        self.run_id: int | None = None
        self.run: Run | None = None
        self._title = title()
        self._verdict, self._facts = Label(scale=SMALL, bold=True), Line("", "muted", scale=SMALL)
        self._cancel = Button(tr("Cancel run"), self._on_cancel)
        more = Button("", kind="quiet", icon="more", tip=tr("More"))
        self._menu = more.with_menu()
        self._menu.aboutToShow.connect(self._fill_menu)
        self.question = Question(session)
        self.report = LinkedText(session, tr("Report"))
        self._filed = _Filed(session)
        self._checklist, self._attachments = Checklist(session), Attachments(session)
        self.comparison = Comparison(session)
        sections = (self.comparison, self.report, self._checklist, self._attachments, self._filed)
        self.tabs = RunTabs(session, tr("Report"), *sections)
        top = column(
            row((self._title, 1), self._cancel, more, *more_buttons, spacing=4),
            row(self._verdict, (self._facts, 1), spacing=4),
            spacing=2,
        )
        column(top, self.question, (self.tabs, 1), on=self, spacing=10, margins=PAGE_MARGINS)
        self._cancel.hide()
        self._refresher = Refresher(self, session, self._load)
        self._clock = one_shot(self, 1000, self._show_facts)
        session.status_changed.connect(self._show_question)

    def show_run(self, run_id: int) -> None:
        self.run_id = run_id
        self._show_question()
        self._refresher.request()

    def _show_question(self) -> None:
        self.question.show_data(
            next((ask for ask in self._session.approvals if ask.run_id == self.run_id), None)
        )

    async def _load(self) -> None:
        if (run_id := self.run_id) is None:
            return
        found = await self._session.read(overview.about_run, run_id)
        original = None
        if found and kind_of(found.run).is_replay and found.run.state == "finished":
            original = await self._session.read(runs.get, found.run.parent_id or 0)
        if run_id != self.run_id:
            return
        old, self.run = self.run, found.run if found else None
        self.tabs.setVisible(found is not None)
        if found is None:
            self._title.setText(tr("This run was deleted"))
            self._cancel.hide()
            return
        run = found.run
        self._title.setText(dotted(run.task, run.subject))
        self._cancel.setVisible(run.state != "finished")
        self._show_facts()
        self.report.show_text(report_text(run, self._session.now()), run.id if run.workdir else None)
        self._checklist.show_data(run.evidence.checks)
        self._attachments.show_data((run.id, run.evidence.attachments))
        self.comparison.show_data((original, run) if original else None)
        self._filed.show_data(found.items)
        self.tabs.show_run(run)
        if not old or (old.id, old.state) != (run.id, run.state):
            self.tabs.setCurrentIndex(TRANSCRIPT if run.state == "running" else OVERVIEW)

    def _show_facts(self) -> None:
        if not (run := self.run):
            return
        now, measures = self._session.now(), wording.measures(run)
        if run.state == "running":
            measures = dotted(
                stopwatch(now - wording.time_of(run)), run.model, cost(run.cost_usd, run.tokens)
            )
            if self.isVisible():
                self._clock.start()
        self._verdict.setText(wording.verdict(run))
        self._verdict.set_tone(wording.look(run)[2])
        started = when(wording.time_of(run), now)
        self._facts.setText("· " + dotted(started, measures, wording.origin(run), folder_name(run.workdir)))

    def _on_cancel(self) -> None:
        if self.run:
            self._session.act(partial(self._session.desk.cancel_run, self.run.id))

    def _fill_menu(self) -> None:
        menu, session = self._menu, self._session
        menu.clear()
        if not (run := self.run):
            return
        if run.state == "finished":
            menu_item(menu, tr("Run again"), lambda: session.spawn(self._run_again(run)))
        if not replays.why_not(run):
            menu_item(menu, tr("Replay with today's task"), partial(session.replay, self, run.id))
        if can_continue(run):
            menu_item(
                menu,
                tr("Continue in terminal"),
                lambda: session.spawn(continue_in_terminal(self, session, run)),
            )
        menu_item(menu, tr("Show task"), partial(session.show_task, run.task_id))
        menu_item(menu, tr("Edit task"), partial(session.edit_task, run.task_id))

    async def _run_again(self, run: Run) -> None:
        again = await self._session.call(self._session.desk.run_again, run.id, attended=True)
        self._session.watch_run(again.id)
