"""The steps of a run: after its preparation, the agent, its check and its repairs."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace as replace_fields
from pathlib import Path

import msgspec
from msgspec.structs import replace

from yoda_desk.agents.base import Job, Result
from yoda_desk.agents.registry import run_agent
from yoda_desk.domain.errors import InputError, YodaError
from yoda_desk.domain.language import tr
from yoda_desk.domain.runs.kinds import kind_of
from yoda_desk.domain.runs.report import parse_report
from yoda_desk.domain.runs.run import Evidence, Fault, FellBack
from yoda_desk.domain.runs.verdict import Facts
from yoda_desk.domain.tasks import fallback
from yoda_desk.domain.tasks.task import Task
from yoda_desk.engine.context import Context
from yoda_desk.engine.run import changes as kept_changes
from yoda_desk.engine.run import gate_output, past, repairs, repeats, workspace
from yoda_desk.engine.run.environment import remove_tree
from yoda_desk.engine.run.job import for_model
from yoda_desk.engine.run.plan import Plan
from yoda_desk.engine.run.preparation import Ended, Preparation
from yoda_desk.engine.run.protection import Protection
from yoda_desk.engine.run.recorder import Recorder
from yoda_desk.engine.shipping import exposures
from yoda_desk.store import runs
from yoda_desk.system.git import review
from yoda_desk.system.git.command import to_the_end
from yoda_desk.system.shell_trace import Trace


class Steps(Preparation):
    def __init__(self, context: Context, plan: Plan, facts: Facts, recorder: Recorder) -> None:
        super().__init__(context, plan, facts, recorder)
        self.attachments: list[str] = []
        self.budget: float | None = None
        self._agent_began_ns = 0
        self._last_job: Job | None = None
        self._protection: Protection | None = None
        self._kept = False

    async def take(self) -> None:
        with suppress(Ended):
            try:
                await self._look_around()
                if self.task.each and not self.run.subject:
                    return await self._list_queue()
                await self._prepare()
                await self._work()
            except YodaError as error:
                self.fail(Fault(self.current, str(error)))
            except OSError as error:
                self.fail(
                    Fault("workspace", tr("A file of the run could not be used: {error}").format(error=error))
                )

    async def _work(self) -> None:
        """The agent, and the checks of what it did."""
        if self.earlier:
            self.task = fallback.for_reply(self.task, self.earlier.evidence)
            self.facts.fell_back = self.earlier.evidence.fell_back
        try:
            await self._agent(await self._job())
        except Ended:
            theirs = fallback.task_of(self.task)
            if not theirs or self.facts.calls_made or self.facts.faults[-1].reason not in fallback.REASONS:
                raise
            await self._fall_back(theirs)
        await self._verify()
        for number in range(1, self.task.repairs + 1):
            if self._last_job and repairs.may_follow(self.task, self.facts):
                await self._repair(self._last_job, number)

    async def _repair(self, first: Job, number: int) -> None:
        """The check's failure stands until the check runs again."""
        facts, before, began_ns = self.facts, self._work_so_far(), time.time_ns()
        self.recorder.step(tr("Repair {number} of {most}").format(number=number, most=self.task.repairs))
        self.current = "workspace"
        if self.worktree:
            await self.worktree.reopen()
        # An adapter expects to be the first to write there.
        await asyncio.to_thread(remove_tree, first.private)
        first.private.mkdir()
        verify, session_id = self.recorder.mask(self.task.verify or ""), self.recorder.result.session_id
        facts.repairs = number
        await self._agent(repairs.job_after(first, session_id, verify, facts.faults[0]))
        touched = not self.worktree and await asyncio.to_thread(workspace.touched_since, self.cwd, began_ns)
        if self._work_so_far() == before and not touched:
            self.recorder.note(tr("The repair changed nothing, so no other is tried."))
            raise Ended
        del facts.faults[0]
        await self._verify()

    def _work_so_far(self) -> object:
        """The work of an agent that only reads is its findings."""
        report = self.facts.report if self.task.permission_mode == "read-only" else None
        return self.facts.changes, report and report.findings

    async def _fall_back(self, theirs: Task) -> None:
        """If the fallback cannot start work either, the run fails as it would have without one."""
        facts, recorder = self.facts, self.recorder
        ours, run, first, fault = self.task, self.run, recorder.result, facts.faults.pop()
        facts.fell_back = FellBack(ours.agent, Fault(fault.reason, recorder.mask(fault.message)))
        recorder.note(tr("{why} The fallback takes the run.").format(why=fault.message))
        self.task, recorder.result = theirs, Result()
        (private := self.around.private / "fallback").mkdir()
        try:
            await self._agent(replace_fields(await self._job(), private=private))
        except Ended:
            if facts.calls_made or recorder.result.tokens:
                raise
            both = tr("{why} The fallback could not take the run: {why_not}")
            message = both.format(why=fault.message, why_not=facts.faults.pop().message)
            self.task, self.run, recorder.result, facts.fell_back = ours, run, first, None
            self.fail(replace(fault, message=message))

    async def _agent(self, job: Job) -> None:
        facts, result = self.facts, self.recorder.result
        if not facts.agent_started:
            if self.worktree:
                self.current = "workspace"
                await self.worktree.mark(untouched=not self._scripts_ran)
            self._agent_began_ns = time.time_ns()
        protection = Protection(self.task, self.recorder.place, self.around.env)
        await protection.mark()
        self.current = "agent_error"
        self.recorder.step(tr("Running the agent") if self.task.uses_model else tr("Running the script"))
        # An event only says what to look at.
        to_judge = self.gate_output + ("" if self.plan.on_event else self.input)
        facts.has_input = bool(self.earlier or to_judge.strip())
        facts.agent_started, facts.agent_finished = True, False
        self.budget, self._kept = job.budget_usd, False
        self._last_job, self._protection = job, protection
        # What recovery needs to know after a crash, and what the day's limits count.
        so_far = Evidence(agent=self.task.agent, fell_back=facts.fell_back, base=facts.base, fork=facts.fork)
        self.run = replace(self.run, agent_started=True, model=job.task.model, evidence=so_far)
        await self.context.write(lambda: runs.save(self.context.db, self.run))
        result.report = None
        await run_agent(job, self.recorder)
        self.recorder.end_calls()
        if result.report is not None:
            try:
                facts.report = repairs.joined(
                    facts.report, parse_report(self.recorder.masker.data(result.report))
                )
            except InputError as error:
                facts.report_problem = str(error)
        if result.fault:
            self.fail(result.fault)
        facts.agent_finished = True
        await self.keep_changes()
        if any(fault.reason == "protected" for fault in facts.faults):
            raise Ended  # the check can no longer be trusted, so it is not run

    async def _job(self) -> Job:
        task, run = self.task, self.run
        env = self.around.env | ({} if task.uses_model else self._secrets) | self._agent_secrets | self.guard
        notes = "" if self.facts.fork else self.folder.notes
        past.keep_notes(self.context, run, notes)
        if not task.uses_model:
            env |= self.around.give_notes(notes)
        else:
            self.recorder.trace = Trace(self.around.folder)
            env |= self.recorder.trace.start_agent(env, heeds_shell=task.agent != "codex")
        job = Job(task=task, place=self.recorder.place, env=env, private=self.around.private)
        if not task.uses_model:
            return job
        tag = "github_event" if self.plan.on_event else "queue_item" if run.subject else "input"
        inputs = {
            "notes_from_earlier_runs": notes,
            "finding" if kind_of(run).is_fix else tag: self.input,
            "gate_output": gate_output.cut(self.gate_output, self.around.scratch),
        }
        return await for_model(
            self.context, run, job, earlier=self.earlier, inputs=inputs, remarks=self.remarks
        )

    async def keep_changes(self) -> None:
        """On every ending. It does its work once for each start of the agent."""
        if self.facts.agent_started and not self._kept:
            await to_the_end(self._keep_changes())

    async def _keep_changes(self) -> None:
        self._kept, self.current = True, "workspace"
        folder = self.context.home.attachments(self.run.id)
        if self.attachments:  # of the round before
            await asyncio.to_thread(remove_tree, folder)
        self.attachments = await kept_changes.keep(self.run, self.worktree, self.facts, self.recorder, folder)
        await exposures.note(
            self.context, self.run.workdir, self.facts.changes, self.recorder.masker, self.around.env
        )
        if self._protection:
            await self._protection.judge(self.facts, self.earlier.evidence.changes if self.earlier else None)

    async def _verify(self) -> None:
        if self.earlier and not self.facts.changes:
            self.task = replace(self.task, verify=None)  # a reply that only answers has nothing to check
        if self.task.verify and self.facts.report:
            (report := self.around.folder / "report.json").write_bytes(msgspec.json.encode(self.facts.report))
            secrets = await self._secrets_to_verify_with()
            with suppress(Ended):  # a repair may follow
                await self._script("verify", self.task.verify, secrets, YODA_REPORT=str(report))

    async def _secrets_to_verify_with(self) -> dict[str, str]:
        """`verify` runs what the agent wrote, and that must not get at them."""
        changed = bool(self.facts.changes)
        if self._secrets and self.task.uses_model and not changed:
            changed = await asyncio.to_thread(
                workspace.touched_since, self.recorder.place.root, self._agent_began_ns
            )
        if self._secrets and changed:
            self.recorder.note(tr("Files have changed, so `verify` runs without the secrets."))
        return {} if changed else self._secrets

    async def release(self) -> None:
        if self.worktree:
            await self.worktree.release()
            if self.facts.fork:
                await self.worktree.remove()
            earlier, changes = self.earlier and self.earlier.evidence.changes, self.facts.changes
            await kept_changes.discard_if_replay(self.run, changes, self.around.env)
            if earlier and changes:
                whole = await review.extend(Path(self.run.workdir), earlier, changes, self.around.env)
                self.facts.changes = replace(whole, protected=changes.protected)
            elif changes and kind_of(self.run).is_routine:
                place = self.run.task_id, self.run.workdir, self.run.subject
                self.facts.changes = await repeats.once(self.context.db, *place, changes, self.around.env)
