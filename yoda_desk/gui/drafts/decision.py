"""A draft or a proposal, whole, with Approve and Reject."""

import os
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QTimer
from PySide6.QtGui import QSyntaxHighlighter
from PySide6.QtWidgets import QApplication, QWidget

from yoda_desk.client.proposals import approve, reject
from yoda_desk.domain.inbox.item import Item
from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.tasks.proposal import CAUSES, Note, Proposal, secrets_of, shown_lines
from yoda_desk.domain.tasks.task import Task
from yoda_desk.gui.kit import theme
from yoda_desk.gui.kit.dialogs import Dialog, answered, confirm, confirm_mode
from yoda_desk.gui.kit.layout import STRETCH, Part, column, row, scrolling
from yoda_desk.gui.kit.section import Section
from yoda_desk.gui.kit.session import Refresher, Session
from yoda_desk.gui.kit.text_views import CodeBox
from yoda_desk.gui.kit.widgets import Button, Card, Label, Message, heading
from yoda_desk.gui.kit.words import sentence
from yoda_desk.gui.tasks.words import mode_meaning, mode_names
from yoda_desk.store import proposals, totals

#: Up to this many, the box does not scroll by itself, so the buttons come after its last line.
_MOST_LINES = 300
#: Colouring more would hold the window up. The signs before the lines say the same.
_MOST_COLOURED = 3000


class _Marks(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        if tone := {"  - ": "danger", "  + ": "accent"}.get(text[:4]):
            self.setFormat(0, self.currentBlock().length(), theme.color(tone))
        elif not text.startswith(" "):
            self.setFormat(0, text.find(":") + 1, theme.color("muted"))


def missing_folders(task: Task) -> list[str]:
    """It blocks."""
    return [folder for folder in task.folders if folder and not os.path.isdir(folder)]  # noqa: PTH112


def note_labels(notes: Sequence[Note], missing: Sequence[str]) -> list[Part]:
    """Those that need a person stand out: what they must give, and folders that are `missing`."""
    return [
        Message(note.text, "warning" if note.asks or any(one in note.text for one in missing) else "muted")
        for note in notes
    ]


class _Case(NamedTuple):
    proposal: Proposal
    missing: list[str]

    @property
    def obstacle(self) -> str:
        cure = tr("Choose a folder that exists, or make {folders}. Then approve it.")
        return self.proposal.obstacle or (
            cure.format(folders=", ".join(self.missing)) if self.missing else ""
        )


async def _case_of(session: Session, proposal: Proposal) -> _Case:
    return _Case(
        proposal, await session.call(missing_folders, proposal.task) if proposal.kind == "draft" else []
    )


def _described(case: _Case) -> list[Part]:
    proposal = case.proposal
    task, origin = proposal.task, tr("From {origin}.").format(origin=tr(proposal.origin))
    meanwhile = {
        "draft": tr("Nothing of it runs until you approve it."),
        "change": tr("The task goes on as it is until you approve."),
        "delete": tr("This would delete the task with its runs, inbox items and worktrees."),
    }
    parts: list[Part] = [Label(f"{origin} {meanwhile[proposal.kind]}", wrap=True)]
    is_draft = proposal.kind == "draft"
    if mode := proposal.risky_mode or (task.permission_mode if is_draft and task.uses_model else None):
        text = f"{mode_names()[mode]}: {mode_meaning(mode)}"
        parts.append(Label(text, "danger" if proposal.risky_mode else "text", wrap=True))
    scripts = (task.agent == "command", task.gate, task.each, task.setup, task.verify, task.actions)
    if is_draft and any(scripts):
        parts.append(Label(tr("It has scripts, which run with all your rights."), "warning", wrap=True))
    if secrets := ", ".join(secrets_of(task)):
        parts.append(Label(tr("Secrets: {names}").format(names=secrets), "warning", wrap=True))
    if lines := shown_lines(proposal):
        name = tr("The whole task") if is_draft else tr("What would change")
        parts.append(marked_box(lines, name))
    if proposal.open_notes:
        parts += [heading(tr("From the import")), *note_labels(proposal.open_notes, case.missing)]
    if case.obstacle and not any(note.asks == "workdir" for note in proposal.open_notes):
        parts.append(Label(case.obstacle, "warning", wrap=True))
    return parts


async def _approve(session: Session, parent: QWidget, proposal: Proposal) -> None:
    if proposal.risky_mode and not await confirm_mode(parent, proposal.risky_mode):
        return
    if proposal.kind == "delete":
        runs, _ = await session.read(totals.belongings, proposal.task_id)
        text = trn(
            "Its {n} run goes too. This cannot be undone.",
            "Its {n} runs go too. This cannot be undone.",
            runs,
        )
        if not await confirm(parent, proposal.title, text, tr("Delete"), danger=True):
            return
    await session.call(approve, session.desk, proposal, bool(proposal.risky_mode))
    session.toast(tr("Approved"))


async def review_draft(session: Session, parent: QWidget, task_id: str) -> None:
    """The same in a dialog, for the Tasks page."""
    draft = await session.read(proposals.of_draft, task_id)
    case = await _case_of(session, draft)
    body = scrolling(column(*_described(case), STRETCH))
    accept = tr("Edit") if case.obstacle else tr("Approve")
    dialog = Dialog(parent, draft.title, (body, 1), accept=accept, danger=not case.obstacle)
    dialog.resize(680, 520)
    if not await answered(dialog):
        return
    if case.obstacle:
        session.edit_task(task_id)
    else:
        await _approve(session, parent, draft)


class Decision(Section[_Case]):
    """For the pane of an inbox item. It is hidden for any other item."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._item_id: int | None = None
        self._refresher = Refresher(self, session, self._load)

    def show_item(self, item: Item) -> bool:
        """Whether it stands for something undecided. This section then says all that its text does."""
        item_id = item.id if item.kind == "notice" and item.cause in CAUSES and not item.recovered else None
        if item_id != self._item_id:
            self._item_id = item_id
            self.show_data(None)
        if item_id:
            self._refresher.request()
        return bool(item_id)

    async def _load(self) -> None:
        if item_id := self._item_id:
            proposal = await self.session.read(proposals.of_item, item_id)
            case = await _case_of(self.session, proposal) if proposal else None
            if item_id == self._item_id:
                self.show_data(case)

    def build(self, data: _Case) -> list[Part]:
        proposal, buttons = data.proposal, []
        self._problem = Message(tone="danger")
        self._problem.hide()
        if not data.obstacle:
            work = partial(_approve, self.session, self.window(), proposal)
            buttons.append(button := Button(tr("Approve"), lambda: self.once(work()), "primary"))
            # The next item comes up under the pointer, and a double click must not approve it unread.
            button.setEnabled(False)
            QTimer.singleShot(QApplication.doubleClickInterval(), button, lambda: button.setEnabled(True))
        if proposal.kind == "draft":
            edit = partial(self.session.edit_task, proposal.task_id)
            buttons.append(Button(tr("Edit"), edit, "primary" if data.obstacle else "plain"))
        buttons.append(Button(tr("Reject"), lambda: self.once(self._reject(proposal))))
        return [Card(*_described(data), self._problem, row(*buttons, STRETCH, spacing=6))]

    def show_error(self, text: str) -> None:
        self._problem.show_text(sentence(text))

    async def _reject(self, proposal: Proposal) -> None:
        headline = tr("Reject “{task}”?").format(task=proposal.task.name)
        if proposal.kind != "draft" or await confirm(
            self.window(), headline, tr("The draft is deleted."), tr("Reject"), danger=True
        ):
            await self.session.call(reject, self.session.desk, [proposal.id])
            self.session.toast(tr("Rejected"))


def marked_box(lines: list[str], name: str) -> CodeBox:
    """With what is taken away and added in colour."""
    box = CodeBox("\n".join(lines), name, lines=_MOST_LINES, most=None)
    if len(lines) <= _MOST_COLOURED:
        _Marks(box.document())
    return box
