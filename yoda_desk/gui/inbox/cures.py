"""What to do about a failure or a notice, as buttons."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox

from yoda_desk.client import github
from yoda_desk.domain.errors import YodaError
from yoda_desk.domain.inbox.causes import Cure, advice_for, cures_for
from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.permissions.calls import Denial, Offer
from yoda_desk.domain.runs.kinds import kind_of
from yoda_desk.domain.runs.run import SHARED_REASONS
from yoda_desk.domain.tasks.project_setup import with_setup
from yoda_desk.gui.kit.dialogs import confirm
from yoda_desk.gui.kit.layout import STRETCH, Part, row
from yoda_desk.gui.kit.section import Section
from yoda_desk.gui.kit.text_views import CodeBox
from yoda_desk.gui.kit.widgets import Button, Card, Divider, Handler, Message, hint
from yoda_desk.gui.runs.approvals import RuleEdit
from yoda_desk.store import overview, runs, tasks


class Case(NamedTuple):
    item_id: int
    kind: str
    cause: str
    task_id: str
    subject: str
    run_id: int | None
    #: Those that the task's rules have not settled since.
    denials: tuple[Denial, ...]
    in_reply: bool
    #: What the run's worktree lacked.
    missing: tuple[str, ...]


def case_of(about: overview.AboutItem) -> Case | None:
    item, task = about.item, about.task
    settled = {*task.allow, *task.deny} if task else set()
    denials = tuple(
        denial for denial in item.denials if not any(map(settled.issuperset, denial.offer.choices))
    )
    run_id, in_reply = (about.run.id, kind_of(about.run).is_reply) if about.run else (None, False)
    missing = about.run.evidence.missing if about.run and item.kind != "notice" else ()
    case = Case(
        item.id, item.kind, item.cause, item.task_id, item.subject, run_id, denials, in_reply, missing
    )
    return None if item.recovered else case


class Cures(Section[Case]):
    #: The item needs nothing more.
    settled = Signal(int)

    def build(self, data: Case) -> list[Part]:
        return [*self._setup(data), *self._cures(data)]

    def _setup(self, case: Case) -> list[Part]:
        if not (case.missing and case.task_id):
            return []
        text = tr("Not installed in the worktree: {names}").format(names=", ".join(case.missing))
        button = Button(tr("Set up the project"), lambda: self.session.spawn(self._edit_setup(case)))
        return [Card(Message(text), row(button, STRETCH), tone="warning")]

    async def _edit_setup(self, case: Case) -> None:
        """The editor opens at the set-up, and fills an empty one from the lock files."""
        session = self.session
        task = (await session.read(tasks.with_id, case.task_id)).task
        folder = (await session.call(session.desk.check_task, {"workdir": task.workdir}, case.task_id)).folder
        proposal = folder.proposal if folder and not task.setup else None
        session.edit_task(
            case.task_id, with_setup(proposal, task.keep_files) if proposal else {"setup": task.setup}
        )

    def _cures(self, data: Case) -> list[Part]:
        if any(denial.offers for denial in data.denials):
            return [self._denials(data)]
        parts: list[Part] = [CodeBox(denial.call.whole, tr("The denied call")) for denial in data.denials]
        if parts:
            parts.append(
                hint(tr("No rule can allow this. Change the task's instructions or its permission mode."))
            )
        elif advice := advice_for(data.kind, data.cause):
            parts.append(Message(advice))
        offered = cures_for(
            data.kind, data.cause, has_task=bool(data.task_id), has_denials=bool(data.denials)
        )
        cures = [self._button(cure, data) for cure in offered]
        buttons = [
            Button(text, cure, "plain" if number else "primary") for number, (text, cure) in enumerate(cures)
        ]
        if buttons:
            parts.append(row(*buttons, STRETCH, spacing=6))
        return [Card(*parts)] if len(parts) > 1 else parts

    def _button(self, cure: Cure, case: Case) -> tuple[str, Handler]:
        session, desk = self.session, self.session.desk
        match cure:
            case "retry":
                return tr("Retry"), lambda: self.once(self._retry(case))
            case "edit":
                return tr("Edit task"), partial(session.edit_task, case.task_id)
            case "accept":
                accept = partial(desk.accept_item, case.item_id)
                done = tr("Later runs may go without that check.")
                return tr("That is fine now"), lambda: session.act(accept, done)
            case "run_now":
                return tr("Run now"), partial(session.run_now, case.task_id)
            case "resume":
                resume = partial(desk.resume_tasks, [case.task_id])
                return tr("Resume"), lambda: session.act(resume, tr("The task runs again"))
            case "resume_all":
                return tr("Resume all"), lambda: session.act(partial(desk.pause_all, False))
            case "poll":
                poll = partial(github.poll, desk, case.task_id)
                return tr("Retry"), lambda: session.act(poll, tr("GitHub answered"))
            case "cloud":
                return tr("Open task"), partial(session.show_task, case.task_id)
            case "settings" | "secrets" | "agents":
                return tr("Settings"), session.show_settings
            case "restore":
                return tr("Restore the last backup"), lambda: self.once(self._restore(case.subject))

    def _denials(self, case: Case) -> Card:
        card, offered = Card(), set[str]()
        choices: dict[RuleEdit, QCheckBox] = {}
        for number, denial in enumerate(reversed(case.denials)):
            if number:
                card.body.addWidget(Divider())
            asked = (
                tr("The agent asked to run") if denial.tool == "Bash" else tr("The agent asked for {tool}")
            )
            card.body.addWidget(hint(asked.format(tool=denial.tool)))
            card.body.addWidget(CodeBox(denial.call.whole, tr("The denied call"), lines=6, most=None))
            # Several spellings of one command come to the same rule, which is shown once.
            if new := tuple(rule for rule in denial.offer.rules if rule not in offered):
                offered.update(new)
                rule, box = RuleEdit(Offer(new, denial.offer.others)), QCheckBox(tr("Include this one"))
                box.setChecked(True)
                choices[rule] = box
                card.body.addWidget(rule)
                card.body.addWidget(box)
            elif denial.offers:
                card.body.addWidget(hint(tr("A rule above covers it.")))
        if len(choices) == 1:
            box.hide()

        def decide(key: Literal["allow", "deny"], again: bool = False) -> None:
            rules = [rule for edit, box in choices.items() if box.isChecked() for rule in edit.rules()]
            if not rules:
                self.session.toast(tr("Tick the calls that you mean"))
            elif again:
                self.once(self._retry(case, rules))
            else:
                self.once(self._add_rules(case, rules, key, all(map(QCheckBox.isChecked, choices.values()))))

        buttons = [Button(tr("Always deny"), partial(decide, "deny"))]
        if case.kind != "failure" or case.in_reply:
            buttons.insert(0, Button(tr("Always allow"), partial(decide, "allow")))
        if case.kind == "failure":
            text = tr("Allow for this reply, and run again") if case.in_reply else tr("Allow and run again")
            buttons.insert(0, Button(text, partial(decide, "allow", again=True)))
        buttons[0].set_kind("primary")
        card.body.addLayout(row(*buttons, STRETCH, spacing=6))
        return card

    async def _add_rules(
        self, case: Case, rules: list[str], key: Literal["allow", "deny"], every: bool
    ) -> None:
        await self.session.call(self.session.desk.add_rules, case.task_id, rules, key)
        if case.kind == "failure" and key == "allow":
            await self._retry(case)
        elif every and case.cause in ("denied", "worked_around"):
            self.settled.emit(case.item_id)
        else:
            self.session.toast(trn("Added {n} rule", "Added {n} rules", len(rules)))

    async def _retry(self, case: Case, allow: Sequence[str] = ()) -> None:
        session, shared = self.session, case.cause in SHARED_REASONS
        run_ids = (
            [run.id for run in await session.read(runs.stranded, case.item_id)] if shared else [case.run_id]
        )
        if not any(run_ids):
            raise YodaError(tr("There is no run left to try again."))
        for run_id in filter(None, run_ids):
            await session.call(session.desk.run_again, run_id, attended=not shared, allow=allow)
        session.toast(trn("Started {n} run", "Started {n} runs", len(run_ids)))

    async def _restore(self, backup: str) -> None:
        """The one that the notice names. A later one would have only what came after the damage."""
        desk = self.session.desk
        if not backup:
            raise YodaError(tr("There is no backup in {folder}.").format(folder=desk.home.backups))
        text = tr(
            "{name} takes the place of the present data, which is set aside. All tasks are then paused."
        )
        if await confirm(
            self.window(), tr("Restore the last backup?"), text.format(name=Path(backup).name), tr("Restore")
        ):
            await self.session.call(desk.restore, Path(backup))
            self.session.toast(tr("The backup is restored"))
