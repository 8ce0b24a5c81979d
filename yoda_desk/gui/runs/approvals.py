"""A call that waits for the user's answer, and the rule that would allow it for good."""

from collections.abc import Sequence
from functools import partial
from itertools import chain, repeat

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from yoda_desk.domain.errors import YodaError
from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.permissions.calls import Approval, Choice, Offer
from yoda_desk.gui.kit import theme
from yoda_desk.gui.kit.layout import STRETCH, Part, column, row
from yoda_desk.gui.kit.section import Section
from yoda_desk.gui.kit.session import Session
from yoda_desk.gui.kit.text_views import CodeBox
from yoda_desk.gui.kit.widgets import SMALL, Button, Card, Label, Line, hint, menu_item
from yoda_desk.gui.kit.words import cut, one_line, stopwatch

#: One question takes the place of the last, so a double click must not answer both.
_GUARD_MILLISECONDS = 400


class RuleEdit(QWidget):
    """The default rules on offer, to be edited or swapped for another."""

    changed = Signal()

    def __init__(self, offer: Offer) -> None:
        super().__init__()
        self.fields = [QLineEdit() for _ in offer.rules]
        for field in self.fields:
            field.setMaxLength(2**31 - 1)  # a rule that is cut short would be another rule
            field.setFont(theme.font(mono=True))
            field.setAccessibleName(tr("Rule"))
            field.textChanged.connect(self.changed)
        line = row((self.fields[0], 1))
        if offer.others:
            others = Button(tr("Other rules"))
            menu = others.with_menu()
            for choice in offer.choices:
                menu_item(menu, cut(one_line("  +  ".join(choice)), 100), partial(self._choose, choice))
            line.addWidget(others)
        label = trn("Rule, for this task only", "Rules, for this task only", len(self.fields))
        column(hint(label), line, *self.fields[1:], on=self, spacing=4)
        self._choose(offer.rules)

    def _choose(self, rules: Sequence[str]) -> None:
        for field, rule in zip(self.fields, chain(rules, repeat("")), strict=False):
            field.setText(rule)
            field.setCursorPosition(0)
            field.setVisible(bool(rule))

    def rules(self) -> list[str]:
        return [rule for field in self.fields if (rule := field.text().strip())]


class ApprovalCard(Card):
    def __init__(self, session: Session, approval: Approval) -> None:
        super().__init__(tone="warning")
        self._session, self.approval = session, approval
        call = approval.call
        question = (
            tr("Allow this command?") if call.tool == "Bash" else tr("Allow {tool}?").format(tool=call.tool)
        )
        self._left = Label("", "muted", scale=SMALL)
        self._problem = Label("", "danger", scale=SMALL, wrap=True)
        self._problem.hide()
        self._rule = RuleEdit(approval.offer) if approval.offer.rules else None
        self.body.addLayout(row((Line(question, bold=True), 1), self._left))
        self.body.addWidget(CodeBox(call.whole, tr("The exact call"), lines=6, most=None))
        deny = Button(tr("Deny"), None if self._rule else partial(self._answer, "deny_once"))
        self._buttons = [Button(tr("Allow once"), partial(self._answer, "allow_once")), deny]
        if self._rule:
            self.body.addWidget(self._rule)
            self._rule.changed.connect(self._problem.hide)
            always = Button(tr("Always allow"), partial(self._answer, "allow_always"))
            self._buttons.insert(1 if approval.in_reply else 0, always)
            if approval.in_reply:
                self._buttons.insert(
                    0, Button(tr("Allow for this reply"), partial(self._answer, "allow_run"))
                )
            self._buttons[0].set_kind("primary")
            menu = deny.with_menu()
            menu_item(menu, tr("Deny once"), partial(self._answer, "deny_once"))
            menu_item(menu, tr("Always deny"), partial(self._answer, "deny_always"))
        self.body.addWidget(self._problem)
        self.body.addLayout(row(*self._buttons, STRETCH, spacing=6))
        self._enable(False)
        QTimer.singleShot(_GUARD_MILLISECONDS, self, lambda: self._enable(True))
        clock = QTimer(self)
        clock.timeout.connect(self._tick)
        clock.start(1000)
        self._tick()

    def _enable(self, enabled: bool) -> None:
        for button in self._buttons:
            button.setEnabled(enabled)

    def _tick(self) -> None:
        left = stopwatch(self.approval.expires_at - self._session.now())
        self._left.setText(tr("{time} left").format(time=left))

    def _answer(self, choice: Choice) -> None:
        rules = self._rule.rules() if self._rule else []
        if not rules and not choice.endswith("once"):
            self._problem.show_text(tr("Type a rule, or answer for this once."))
            return
        self._enable(False)
        self._session.spawn(self._send(choice, rules))

    async def _send(self, choice: Choice, rules: list[str]) -> None:
        try:
            await self._session.call(self._session.desk.answer, self.approval.id, choice, rules)
        except YodaError as error:
            if self.approval not in self._session.approvals:  # this card has gone
                raise
            self._problem.show_text(str(error))
            self._enable(True)


class Question(Section[Approval]):
    def build(self, data: Approval) -> list[Part]:
        note = tr(
            "At night nobody can answer, so what you don't allow here is denied and shown in the inbox."
        )
        return [ApprovalCard(self.session, data), hint(note)]
