"""From a workflow run that has ended to runs in the history, and items in the inbox."""

import asyncio
import re
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import asdict, replace

from yoda_desk.domain.cloud import notices as cloud_notices
from yoda_desk.domain.cloud.link import Link
from yoda_desk.domain.cloud.result import Attempt, Result
from yoda_desk.domain.errors import InputError, YodaError
from yoda_desk.domain.inbox import notices
from yoda_desk.domain.language import tr
from yoda_desk.domain.review import messages
from yoda_desk.domain.runs import grounds
from yoda_desk.domain.runs.run import SHARED_REASONS, Changes, Check, Evidence, Fault, Run
from yoda_desk.domain.tasks.task import Task, TaskRecord
from yoda_desk.domain.text import first_line
from yoda_desk.engine.cloud import accounting
from yoda_desk.engine.context import Context
from yoda_desk.engine.inbox import findings
from yoda_desk.engine.inbox import items as inbox
from yoda_desk.engine.inbox.filing import Ending, file_run
from yoda_desk.engine.run import repeats
from yoda_desk.engine.run.environment import remove_tree
from yoda_desk.engine.run.pipeline import keys_in
from yoda_desk.engine.scheduling import attempts
from yoda_desk.exchange import result_archive as archive
from yoda_desk.exchange.workflow_api import Workflow, WorkflowRun
from yoda_desk.store import cloud, items, runs, tasks
from yoda_desk.store.database import transaction
from yoda_desk.system.git import patches
from yoda_desk.system.git.command import Env

_UNSAFE_IN_NAME = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]|^\.+$')


def _without_result(conclusion: str, step: str) -> str:
    problem = {
        "cancelled": tr("Its workflow on GitHub was cancelled, or ran out of time, and left no result."),
        "timed_out": tr("Its workflow on GitHub ran out of time, and left no result."),
    }.get(conclusion, tr("Its workflow on GitHub failed, and left no result."))
    at_step = {
        "cancelled": tr(
            "Its workflow on GitHub was cancelled, or ran out of time at the step “{step}”, and left "
            "no result."
        ),
        "timed_out": tr("Its workflow on GitHub ran out of time at the step “{step}”, and left no result."),
    }.get(conclusion, tr("Its workflow on GitHub failed at the step “{step}”, and left no result."))
    return at_step.format(step=step) if step else problem


@dataclass
class Arrival:
    """A workflow run on its way in."""

    context: Context
    link: Link
    run: WorkflowRun
    #: None where the pipeline gave none.
    result: Result | None = None
    attempts: list[Attempt] = field(default_factory=list)
    grounded: set[str] = field(default_factory=set)

    @property
    def _staging(self) -> Path:
        return self.context.home.temporary / f"cloud-{self.link.task_id}"

    async def fetch(self, workflow: Workflow, env: Env, was_rerun: bool) -> None:
        await self.tidy()
        try:
            found = await workflow.result_of(self.run)
        except InputError as error:
            return self._fail(
                tr("The result of its run on GitHub cannot be used. {error}").format(error=error)
            )
        if not found and was_rerun:
            return self._fail(tr("Its workflow was re-run on GitHub, which deleted any earlier result."))
        if not found:
            return self._explain(await workflow.last_step(self.run))
        result, files = found
        if result.problem:
            return self._fail(tr("It could not start on GitHub. {problem}").format(problem=result.problem))
        self.result = result
        for number, attempt in enumerate(result.attempts, 1):
            self.attempts.append(await self._unpack(number, attempt, files, env))
        if report := self.attempts[-1].evidence.report:
            gates = (
                files.get(archive.member(n, archive.GATE), b"") for n in range(1, len(self.attempts) + 1)
            )
            keys, inputs = (
                {one.key for one in report.findings},
                [gate.decode(errors="replace") for gate in gates],
            )
            self.grounded = await asyncio.to_thread(keys_in, keys, inputs, self._staging / str(len(inputs)))

    def _explain(self, step: str | None) -> None:
        conclusion = self.run.conclusion or ""
        if step is None and conclusion == "cancelled":
            summary = tr("GitHub cancelled it while it waited for an earlier run.")
            self.attempts = [Attempt(outcome="skipped", reason="overlap", summary=summary, finished_at=0)]
        elif conclusion == "success":
            self._fail(
                tr("Its workflow on GitHub has no result. It was deleted, or the workflow was changed.")
            )
        else:
            self._fail(_without_result(conclusion, first_line(step or "", 100)))

    def _fail(self, message: str) -> None:
        fault = Fault("agent_error", f"{message}\n{self.link.home}/actions/runs/{self.run.id}")
        failed = Attempt(
            outcome="failed",
            reason=fault.reason,
            summary=first_line(message, 400),
            started_at=self.run.created,
            finished_at=self.run.updated,
            evidence=Evidence(faults=(fault,)),
        )
        self.attempts = [failed]

    async def _unpack(self, number: int, attempt: Attempt, files: dict[str, bytes], env: Env) -> Attempt:
        evidence, patch = attempt.evidence, files.get(archive.member(number, archive.PATCH))
        attached: dict[str, bytes] = {}
        for index, name in enumerate(evidence.attachments):
            if (content := files.get(archive.member(number, archive.ATTACHMENT, index))) is not None:
                safe = _UNSAFE_IN_NAME.sub("_", name[-50:]) or "_"
                attached[f"{index}-{safe}" if safe in (*attached, archive.PATCH) else safe] = content
        checks = [Check(tr("Ran on GitHub Actions"), True, f"{self.link.home}/actions/runs/{self.run.id}")]
        theirs = evidence.changes
        # Its branch, commits and folders are the runner's, and must not be taken for ours.
        changes = theirs and Changes(files=theirs.files[:1000], file_count=min(theirs.file_count, 10**9))
        if changes and patch and evidence.base:
            try:
                words = messages.proposed(evidence.report, self.link.name, evidence.agent)
                changes = await self._branch(patch, evidence.base.commit, messages.message(*words), env)
            except YodaError as error:
                attached[archive.PATCH] = patch
                checks.append(
                    Check(
                        tr("The changes are only in {patch}").format(patch=archive.PATCH),
                        False,
                        first_line(str(error)),
                    )
                )
        for check in evidence.checks:
            renamed = theirs and changes and check.note == theirs.branch
            checks.append(replace(check, note=changes.branch or "") if renamed and changes else check)
        contents = {f"attachments/{name}": content for name, content in attached.items()}
        transcript = files.get(archive.member(number, archive.TRANSCRIPT), b"")
        contents["transcript.jsonl"] = await asyncio.to_thread(
            archive.checked_transcript, transcript, self.run.created, self.run.updated
        )
        await asyncio.to_thread(_write, self._staging / str(number), contents)
        evidence = replace(evidence, changes=changes, attachments=tuple(attached), checks=tuple(checks))
        return replace(attempt, evidence=evidence)

    async def _branch(self, patch: bytes, commit: str, message: str, env: Env) -> Changes:
        link, run = self.link, self.run
        record = tasks.get(self.context.db, link.task_id)
        base, ending = record.task.base if record else None, f"-github-{run.id}"
        changes = await patches.as_branch(
            Path(link.workdir), patch, commit, base, link.name, ending, message, run.created, env
        )
        return await repeats.once(self.context.db, link.task_id, link.workdir, "", changes, env)

    def store(self) -> Link:
        """All of it or none. Returns the link as it then stands."""
        context, link, result = self.context, self.link, self.result
        with transaction(context.db):
            if record := tasks.get(context.db, link.task_id):
                due_at = None
                if not self.run.by_hand:
                    link, due_at = accounting.claim(context, link, self.run.created)
                self._store_runs(record, due_at)
                inbox.end(context, cloud_notices.SILENT, task_id=link.task_id)
            if result:
                behind = result.digest != link.job.digest and self.run.created > link.exported_at
                link = replace(link, result_at=min(self.run.updated, context.now()), behind=behind)
            cloud.save(context.db, link)
        return link

    async def tidy(self) -> None:
        await asyncio.to_thread(remove_tree, self._staging)

    def _store_runs(self, record: TaskRecord, due_at: float | None) -> None:
        context, task = self.context, record.task
        tasks.save_folder(context.db, tasks.folder(context.db, record.id, self.link.workdir))
        first = attempts.first(record, self.link.workdir, "cloud", self.run.key, due_at or self.run.created)
        for number, attempt in enumerate(self.attempts, 1):
            due_count = int(bool(due_at) and number == 1)
            run = attempts.append(context, replace(first, due_count=due_count, by_hand=self.run.by_hand))
            if attempt.started_at:
                runs.claim(context.db, run, task, attempt.started_at)
            run = _as_ours(replace(run, state="finished", **asdict(self._within_its_time(attempt))))
            runs.save(context.db, run := self._held_to_usual(run))
            if (staged := self._staging / str(number)).exists():
                context.home.runs.mkdir(exist_ok=True)
                remove_tree(context.home.run_folder(run.id))
                staged.rename(context.home.run_folder(run.id))
            if number < len(self.attempts):  # a failure that was tried again is no item
                findings.file(context, run, task)
            elif run.outcome != "skipped":
                self._file(run, task)
            elif run.reason == "budget":
                inbox.file_once(context, notices.over_budget(run, run.summary))
        if memory := self.result and self.result.memory:
            if memory.folder.braked:
                inbox.file_once(context, cloud_notices.braked(self.link))
            else:
                inbox.end(context, cloud_notices.BRAKED, task_id=record.id)

    def _held_to_usual(self, run: Run) -> Run:
        usual = tasks.folder(self.context.db, run.task_id, run.workdir).usual
        if run.reason != "clear" or not (fault := grounds.against_unusual(usual, run.evidence.programs)):
            return run
        checks = (*run.evidence.checks, Check(tr("The usual check is missing"), False, fault.message))
        evidence = replace(run.evidence, faults=(fault,), checks=checks)
        return replace(run, outcome="failed", reason=fault.reason, summary=fault.message, evidence=evidence)

    def _within_its_time(self, attempt: Attempt) -> Attempt:
        """By GitHub's own record, so that no result can move `YODA_LAST_GOOD_AT` past what was checked."""
        earliest, latest = self.run.created, self.run.updated
        started_at = attempt.started_at and min(max(attempt.started_at, earliest), latest)
        return replace(
            attempt, started_at=started_at, finished_at=min(max(attempt.finished_at, earliest), latest)
        )

    def _file(self, run: Run, task: Task) -> None:
        context = self.context
        # A run that knew none of our findings may have given one a new key, which must not act a second time.
        unsure = (
            self.result
            and self.result.blank
            and items.known_findings(context.db, run.task_id, run.workdir, "")
        )
        # Retries and the brake were the runner's to apply, and its agent says nothing of the one here.
        as_run = replace(task, retries=0, surface=task.surface or "news")
        unnamed = replace(run, evidence=replace(run.evidence, agent=None, tool_ran=True))
        grounded = () if unsure else self.grounded
        file_run(context, Ending(unnamed, as_run, by_stop=True, grounded=grounded))
        runs.save(context.db, run)
        inbox.end(context, "budget", task_id=run.task_id)


def _as_ours(run: Run) -> Run:
    """A runner that is signed out, or at a limit, is this task's failure and holds up no other."""
    if run.reason not in SHARED_REASONS:
        return run
    fault, *others = run.evidence.faults
    cure = tr("Check the agent's API key in the repository's secrets.")
    problem = tr("On GitHub: {problem}").format(problem=fault.message)
    ours = Fault("agent_error", f"{problem}\n{cure}", fault.output)
    evidence = replace(run.evidence, faults=(ours, *others))
    return replace(run, reason=ours.reason, summary=first_line(ours.message, 400), evidence=evidence)


def _write(folder: Path, contents: dict[str, bytes]) -> None:
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
