"""One run, from its claim to its verdict. Whatever happens on the way, it gets one."""

import asyncio
import logging
from itertools import chain
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from yoda_desk.domain.duration import parse_duration
from yoda_desk.domain.errors import YodaError
from yoda_desk.domain.language import tr
from yoda_desk.domain.permissions.calls import Call, Offer
from yoda_desk.domain.runs.kinds import kind_of
from yoda_desk.domain.runs.missing import missing_in
from yoda_desk.domain.runs.run import Evidence, Fault, Run
from yoda_desk.domain.runs.verdict import Facts, checklist, judge, programs_of
from yoda_desk.domain.tasks.task import Task
from yoda_desk.domain.text import has_word
from yoda_desk.engine.context import Context
from yoda_desk.engine.inbox.filing import Ending
from yoda_desk.engine.run.approvals import Approvals, Decision
from yoda_desk.engine.run.plan import plan_of
from yoda_desk.engine.run.recorder import Recorder
from yoda_desk.engine.run.steps import Steps
from yoda_desk.store import transcripts

log = logging.getLogger(__name__)

StopReason = Literal["cancelled", "timeout", "budget", "interrupted"]
_STEP_NAMES = {"agent_error": "agent", "secret": "keyring"}


def fault_of(error: BaseException) -> Fault:
    if isinstance(error, YodaError | OSError):
        return Fault("workspace", str(error))
    message = tr("Yoda Desk itself failed: {name}: {error}. The engine's log has more.").format(
        name=type(error).__name__, error=error
    )
    return Fault("agent_error", message)


class Pipeline:
    def __init__(self, context: Context, approvals: Approvals, run: Run, task: Task) -> None:
        plan = plan_of(context, run, replace(task, allow=(*task.allow, *approvals.granted(run))))
        self._context, self._approvals, self._attended = context, approvals, run.attended and not plan.fork
        self._facts = Facts(fork=plan.fork, left_out=list(plan.left_out), is_reply=kind_of(run).is_reply)
        self._recorder = Recorder(plan.task, self._facts, context.clock, self._ask_person)
        self._steps = Steps(context, plan, self._facts, self._recorder)
        self._facts.is_replay = plan.original is not None
        self._facts.usual = self._steps.folder.usual
        self._work: asyncio.Task[None] | None = None
        self._stopped: StopReason | None = None
        self._grounded: set[str] = set()
        #: On the awake clock, so that a sleep does not count.
        self.deadline = context.clock.awake() + parse_duration(plan.task.timeout)

    def check_limits(self) -> None:
        if self._context.clock.awake() >= self.deadline:
            self.stop("timeout")
        elif self._over_budget():
            self.stop("budget")

    def _over_budget(self) -> bool:
        """Not every agent that reports its cost also holds itself to a limit."""
        return bool(self._steps.budget and (self._recorder.result.cost_usd or 0) > self._steps.budget)

    def stop(self, why: StopReason) -> None:
        if self._stopped or (self._work and self._work.done()):
            return
        self._stopped, self.deadline = why, float("inf")
        if why == "cancelled":
            self._facts.cancelled = True
        elif why == "timeout":
            step = _STEP_NAMES.get(self._steps.current, self._steps.current)
            message = tr("The run reached its timeout of {timeout}, at the step “{step}”.").format(
                timeout=self._steps.task.timeout, step=step
            )
            self._facts.faults.append(
                Fault("timeout", message, self._recorder.last_output.strip(), step=self._steps.current)
            )
        elif why == "interrupted":
            self._facts.faults.append(
                Fault("interrupted", tr("The engine was stopped during the run."), step=self._steps.current)
            )
        if self._work:
            self._work.cancel()

    async def _ask_person(self, call: Call, offer: Offer) -> Decision | None:
        if not self._attended:
            return None
        decision = await self._approvals.ask(self._steps.run, self._recorder.place, call, offer)
        if decision is None and self._attended:
            self._attended = False
            self._recorder.note(tr("Nobody answered for 5 minutes, so the run goes on unattended."))
        return decision

    async def perform(self) -> None:
        steps, folder = self._steps, self._context.home.run_folder(self._steps.run.id)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._recorder.writer = transcripts.Writer(folder)
        except OSError as error:
            self._recorder.write_error = error
        if not (self._stopped or self._recorder.write_error):
            self._work = asyncio.create_task(self._take_steps())
            await asyncio.wait([self._work])
            if not self._work.cancelled() and (bug := self._work.exception()):
                self._note_error(bug)
        self.deadline = float("inf")
        for ending in (steps.keep_changes, steps.release, steps.undo_git, self._ground_keys):
            try:
                await ending()
            except Exception as error:
                self._note_error(error)
        self._recorder.close()
        await asyncio.to_thread(steps.around.remove)

    async def _take_steps(self) -> None:
        steps, facts = self._steps, self._facts
        await steps.take()
        if steps.task.checker and facts.report and self._is_worth_checking():
            from yoda_desk.engine.run.checker import consult

            steps.current = "checker"
            self._recorder.step(tr("Asking the checker"))
            await consult(steps, facts.report)
        await steps.undo_git()  # before a push, which uses the remotes and the hooks
        disputed = facts.opinion and facts.opinion.against()
        sound = not (self._over_budget() or self._recorder.write_error)
        if (
            steps.task.pull_request
            and facts.changes
            and sound
            and not disputed
            and judge(steps.task, facts).outcome == "findings"
        ):
            from yoda_desk.engine.triggers.publishing import publish

            steps.current = "pull_request"
            self._recorder.step(tr("Opening the pull request"))
            opened = await publish(self._context, steps.run, facts, steps.around.env, self._recorder)
            if isinstance(opened, Fault):
                facts.faults.append(opened)
            else:
                facts.pull_request = opened

    def _is_worth_checking(self) -> bool:
        """A run that has failed shows as such already, and a person reads the answer to their reply."""
        facts = self._facts
        if not facts.agent_finished or self._over_budget() or (facts.is_reply and not facts.changes):
            return False
        return judge(self._steps.task, facts).outcome in ("silent", "findings")

    def _note_error(self, error: BaseException) -> None:
        log.error("Run %s met an error", self._steps.run.id, exc_info=error)
        self._facts.faults.append(fault_of(error))

    async def _ground_keys(self) -> None:
        steps, report = self._steps, self._facts.report
        if (
            report
            and steps.task.uses_model
            and any(action.approval == "auto" for action in steps.task.actions)
        ):
            keys, folder = (
                {found.key for found in report.findings},
                self._context.home.run_folder(steps.run.id),
            )
            self._grounded = await asyncio.to_thread(keys_in, keys, [steps.input, steps.gate_output], folder)

    def salvage(self) -> Run:
        """The run with what its agent reported and changed, for when `ending` fails."""
        facts, run = self._facts, self._steps.run
        kept = replace(run.evidence, report=facts.report, changes=facts.changes)
        return replace(run, evidence=replace(kept, attachments=tuple(self._steps.attachments)))

    def ending(self) -> Ending:
        """Store it at once: it rests on the queue as it is now."""
        steps, facts, recorder = self._steps, self._facts, self._recorder
        task, result = steps.task, recorder.result
        if error := recorder.write_error:
            facts.faults.append(
                Fault(
                    "workspace",
                    tr("The transcript could not be written: {error}.").format(error=error.strerror),
                )
            )
        if self._over_budget():
            facts.faults.append(
                Fault(
                    "budget", tr("The run went over its budget of ${budget:.2f}.").format(budget=steps.budget)
                )
            )
        facts.faults = list({fault.reason: fault for fault in reversed(facts.faults)}.values())
        taken = [] if facts.faults or facts.cancelled else steps.take_items()
        verdict = judge(task, facts)
        tool_ran = facts.calls_made > 0 or (facts.agent_started and not task.uses_model)
        evidence = Evidence(
            checks=checklist(task, facts),
            faults=verdict.faults,
            report=facts.report,
            # No rule would help on a fork, and a stranger must not get to suggest one.
            denials=tuple(replace(one, offers=()) if facts.fork else one for one in facts.denials),
            programs=programs_of(facts),
            missing=missing_in(facts.attempts, verdict.faults) if task.worktree and not facts.fork else (),
            opinion=facts.opinion,
            base=facts.base,
            commits=facts.commits,
            changes=facts.changes,
            attachments=tuple(steps.attachments),
            passed=tuple(facts.passed),
            tool_ran=tool_ran and verdict.outcome in ("failed", "cancelled"),
            fork=facts.fork,
            left_out=tuple(facts.left_out),
            pull_request=facts.pull_request,
            agent=task.agent,
            fell_back=facts.fell_back,
            session_id=result.session_id,
        )
        faults = recorder.masker.data(msgspec.to_builtins(evidence.faults))
        run = replace(
            steps.run,
            state="finished",
            outcome=verdict.outcome,
            reason=verdict.reason,
            summary=recorder.mask(verdict.summary),
            finished_at=self._context.now(),
            cost_usd=result.cost_usd,
            tokens=result.tokens,
            evidence=replace(evidence, faults=msgspec.convert(faults, tuple[Fault, ...])),
        )
        return Ending(run, task, self._stopped == "interrupted", taken, self._grounded)


def keys_in(keys: set[str], inputs: list[str], run_folder: Path) -> set[str]:
    """Those that stand as whole words in the inputs, or in what a tool gave back."""
    results = (event.text for event in transcripts.events(run_folder) if event.kind == "result")
    missing = set(keys)
    for text in chain(inputs, results):
        if not (missing := {key for key in missing if not has_word(text, key)}):
            break
    return keys - missing
