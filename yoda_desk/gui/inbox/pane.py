"""One inbox item: what it is, the evidence, and what can be done about it."""

from functools import partial
from unicodedata import east_asian_width

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from yoda_desk.domain.inbox.item import whole_detail
from yoda_desk.domain.language import tr
from yoda_desk.domain.runs.run import Run
from yoda_desk.domain.text import literal
from yoda_desk.gui.drafts.decision import Decision
from yoda_desk.gui.inbox import listing
from yoda_desk.gui.inbox.actions import Actions
from yoda_desk.gui.inbox.cures import Cures, case_of
from yoda_desk.gui.inbox.evidence import Evidence
from yoda_desk.gui.inbox.follow_up import FollowUp
from yoda_desk.gui.inbox.history import EarlierBranches, History
from yoda_desk.gui.inbox.relatives import Related, Relatives, related
from yoda_desk.gui.kit.layout import STRETCH, Part, column, row
from yoda_desk.gui.kit.section import Section
from yoda_desk.gui.kit.session import Refresher, Session
from yoda_desk.gui.kit.widgets import SMALL, Button, Card, Icon, Label, Line, Pill, hint
from yoda_desk.gui.kit.words import cut, dotted, folder_name, one_line, tooltip, when
from yoda_desk.gui.review.finding import IssueButton, LinkedText
from yoda_desk.gui.runs import wording
from yoda_desk.gui.runs.evidence import Attachments
from yoda_desk.gui.runs.tabs import CHANGES, OVERVIEW, RunTabs
from yoda_desk.gui.tasks.words import risk
from yoda_desk.store import overview
from yoda_desk.store.database import Database
from yoda_desk.store.overview import AboutItem

_LONGEST_TITLE = 100


class _UnderWay(Section[tuple[int, str]]):
    def build(self, data: tuple[int, str]) -> list[Part]:
        watch = Button(tr("Watch"), partial(self.session.show_run, data[0]), "quiet")
        card = Card(row(Icon("running", "accent"), (Line(data[1]), 1), watch))
        card.body.setContentsMargins(14, 4, 6, 4)
        return [card]


class ItemPane(QWidget):
    #: This item is open again, as its discarded branch is back.
    reopened = Signal(int)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._item_id: int | None = None
        self.about: AboutItem | None = None
        #: By run, the items of the changes that were shown.
        self._changes_items: dict[int, int] = {}
        self.title = Label(scale=1.35, bold=True, wrap=True)
        self.title.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.title.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._word, self._facts = Label(scale=SMALL, bold=True), Line("", "muted", scale=SMALL)
        self._risk = Pill(tone="danger")
        self._risk.hide()
        self.detail = LinkedText(session, tr("Details"))
        self._issue = IssueButton(session)
        self.cures, self.follow_up = Cures(session), FollowUp(session)
        self._under_way, self._actions = _UnderWay(session), Actions(session)
        self.evidence, self._attachments = Evidence(session), Attachments(session)
        self.relatives, self._reason = Relatives(session), hint()
        self._branches, self.history = EarlierBranches(session), History(session)
        self.decision = Decision(session)
        sections = (
            self.decision,
            self._under_way,
            self._reason,
            self.detail,
            self.relatives,
            self.cures,
            self._actions,
            self._issue,
            self._attachments,
            self._branches,
        )
        self.tabs = RunTabs(session, "", *sections, self.evidence, self.follow_up)
        self.tabs.addTab(self.history, tr("History"))
        self.tabs.restored.connect(self._on_restored)
        facts = row(self._word, self._facts, self._risk, STRETCH, spacing=4)
        column(self.title, facts, 6, (self.tabs, 1), on=self, spacing=4)
        self._refresher = Refresher(self, session, self._load)

    def show_item(self, item_id: int) -> None:
        if item_id != self._item_id:
            self._item_id = item_id
            self._refresher.request()

    def _on_restored(self, run_id: int) -> None:
        if item_id := self._changes_items.get(run_id):
            self.reopened.emit(item_id)

    async def _load(self) -> None:
        if (item_id := self._item_id) is not None:
            about, others = await self._session.read(_read, item_id)
            if about and item_id == self._item_id:
                self.relatives.show_data(others)
                if about != self.about:
                    self._show(about)

    def _show(self, about: AboutItem) -> None:
        is_other = not self.about or self.about.item.id != about.item.id
        waited = self.about.item.branches if self.about else ()
        self.about, item, run, now = about, about.item, about.run, self._session.now()
        word, _, tone = listing.look(item)
        shown = one_line(item.title, _LONGEST_TITLE // (2 if _is_mostly_wide(item.title) else 1))
        self.title.setText(shown)
        self.title.setToolTip(tooltip(item.title))
        self._word.setText(word)
        self._word.set_tone(tone)
        self._facts.setText(f"· {_facts(about, now)}")
        self._risk.show_text(risk(about.task) if about.task else "")
        case = case_of(about)
        # The card of a denial says all that its item's text does.
        detail = "" if case and case.cause == "denied" and case.denials else whole_detail(item)
        if shown != one_line(item.title, len(item.title) * 6):
            detail = f"{literal(item.title)}\n\n{detail}"
        if self.decision.show_item(item):  # its card says all that the text does
            detail, case = "", None
        self.detail.show_text(detail, run.id if run and run.workdir else None, item.title)
        self.detail.setVisible(not self.detail.document().isEmpty())
        self._issue.show_item(item if item.can_become_issue and run else None)
        self.cures.show_data(case)
        self._actions.show_data(about.actions)
        branch = run.evidence.changes.branch if run and run.evidence.changes else None
        self._branches.show_data((item.id, tuple(other for other in item.branches if other != branch)))
        self.evidence.show_checks(item.id, run.evidence.checks if run else ())
        self._reason.setText(tr("Your reason: {reason}").format(reason=item.because))
        self._reason.setVisible(bool(item.because))
        self._attachments.show_data((run.id, run.evidence.attachments) if run else None)
        self._under_way.show_data(_progress(about.under_way, now) if about.under_way else None)
        self.follow_up.show_item(about)
        self.history.show_item(item)
        self.tabs.setTabText(
            OVERVIEW, {"finding": tr("Finding"), "failure": tr("Cause"), "notice": tr("Notice")}[item.kind]
        )
        if is_other:
            self.tabs.setCurrentIndex(OVERVIEW)
            self.tabs.overview.verticalScrollBar().setValue(0)
        self.tabs.show_run(run)
        if run and branch and (item.cause == "changed_files" or branch in (*waited, *item.branches)):
            self._changes_items[run.id] = item.id
            if is_other or (branch in waited) != (branch in item.branches):
                # Once the newest branch is decided, the earlier ones are what is left to do.
                only_earlier = item.branches and branch not in item.branches
                # A fix that failed must not look like one that is ready.
                has_failed = run.item_id and not run.good
                self.tabs.setCurrentIndex(OVERVIEW if only_earlier or has_failed else CHANGES)


def _read(db: Database, item_id: int) -> tuple[AboutItem | None, Related | None]:
    about = overview.about_item(db, item_id)
    return about, related(db, about.item) if about else None


def _is_mostly_wide(text: str) -> bool:
    start = text[: _LONGEST_TITLE // 2]
    return sum(east_asian_width(character) == "W" for character in start) * 2 > len(start)


def _progress(run: Run, now: float) -> tuple[int, str]:
    state = tr("Running now") if run.state == "running" else wording.waiting(run, now)
    return run.id, dotted(state, wording.origin(run))


def _facts(about: AboutItem, now: float) -> str:
    item, task, brake = about.item, about.task, ""
    if item.kind == "failure" and task and 0 < about.failures < task.pause_after_failures:
        brake = tr("{count} of {most} failures before the task pauses").format(
            count=about.failures, most=task.pause_after_failures
        )
    return dotted(
        listing.state_of(item, now),
        cut(item.task or "", 40) if item.kind == "finding" else "",
        folder_name(item.workdir) if task and len(task.folders) > 1 else "",
        when(item.last_seen, now),
        listing.repeats(item),
        brake or (_measures(about.run, now) if about.run else ""),
    )


def _measures(run: Run, now: float) -> str:
    """A fix or a reply is not the run that saw the item, so it is named, with its own time."""
    own = (wording.origin(run), when(wording.time_of(run), now)) if run.item_id else ()
    return dotted(*own, wording.measures(run))
