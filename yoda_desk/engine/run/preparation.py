"""The steps of a run before its agent: the workspace, secrets, queue, gate and set-up."""

import sys
from pathlib import Path
from typing import NoReturn, TypeVar

from msgspec.structs import replace

from yoda_desk.domain.errors import InputError
from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.permissions.calls import Place
from yoda_desk.domain.runs import commits
from yoda_desk.domain.runs.kinds import kind_of
from yoda_desk.domain.runs.run import Base, FailureReason, Fault
from yoda_desk.domain.runs.verdict import Facts
from yoda_desk.domain.tasks.queue_items import parse_items
from yoda_desk.engine.context import Context
from yoda_desk.engine.run import gate_output, past, workspace
from yoda_desk.engine.run.environment import Surroundings
from yoda_desk.engine.run.plan import Plan
from yoda_desk.engine.run.recorder import Recorder
from yoda_desk.engine.scheduling import listing
from yoda_desk.store.triggers import watches
from yoda_desk.system.git import ranges, review
from yoda_desk.system.git.command import Git
from yoda_desk.system.git.guards import guards, undoing
from yoda_desk.system.git.worktree import Worktree
from yoda_desk.system.scripts import run_script

_T = TypeVar("_T")
#: Windows has no stand-in for git.
_WATCHES_WHOLE_RUN = sys.platform == "win32"


class Ended(Exception):
    """The run goes no further. Its facts say why."""


class Preparation:
    """Each step adds to `facts`, and raises `Ended` if the run is to go no further."""

    def __init__(self, context: Context, plan: Plan, facts: Facts, recorder: Recorder) -> None:
        self.context, self.plan, self.facts, self.recorder = context, plan, facts, recorder
        run = self.run = plan.run
        self.task, self.earlier, self.input = plan.task, plan.earlier, plan.input
        self.around = Surroundings(context, run, plan.task, recorder.masker)
        self.folder = past.folder_of(context, run)
        self.gate_output = ""
        #: For the agent's briefing.
        self.remarks: list[str] = []
        #: What a timeout, or an error of the system, is laid to.
        self.current: FailureReason = "workspace"
        self.worktree: Worktree | None = None
        self.cwd = run.workdir or str(self.around.scratch)
        self.listed: dict[str, str] | None = None
        self._secrets: dict[str, str] = {}
        self._agent_secrets: dict[str, str] = {}
        self.guard: dict[str, str] = {}
        self._is_guarded = False
        self._scripts_ran = False

    async def _look_around(self) -> None:
        await self.around.set_up()
        self.around.give_input(self.input)
        workdir = self.run.workdir
        in_worktree = bool(workdir) and await workspace.wants_worktree(self.task, workdir, self.around.env)
        self.task = replace(self.task, worktree=in_worktree)

    async def _prepare(self) -> None:
        """All that comes before the agent, and is done once."""
        task, run = self.task, self.run
        await self._workspace()
        await self._find_new_commits()
        await self._get_secrets()
        if kind_of(run).stands_for == "queue_item" and task.each and run.attempt > 1 and not run.by_hand:
            await self._check_still_listed()
        await self._gate()
        if task.setup:
            await self._watch_git()  # some packages' install scripts write in .git themselves
            await self._script("setup", task.setup, self._secrets)
            if not _WATCHES_WHOLE_RUN:
                await self.undo_git()

    async def _watch_git(self) -> None:
        if self._is_guarded and undoing.TRACE not in self.guard:
            self.guard |= await undoing.watch(Path(self.cwd), self.context.home.temporary, self.around.env)

    async def undo_git(self) -> None:
        if not (trace := self.guard.pop(undoing.TRACE, None)):
            return
        aside = self.context.home.run_folder(self.run.id) / "hooks"
        undone = await undoing.undo(Path(trace), self.around.env, aside)
        if names := ", ".join(undone.settings + undone.hooks):
            told = tr("Your git settings and hooks were put back: {names}. Replaced hooks are in {folder}.")
            self.recorder.note(told.format(names=names, folder=aside))
        if undone.stashes:
            # A failure, so that the user's unfinished work is never shipped as the run's.
            told = tr(
                "The run took work from your stash, which has it back. The run's changes may hold it too."
            )
            self.facts.faults.append(Fault("workspace", told, "\n".join(undone.stashes)))

    def fail(self, fault: Fault) -> NoReturn:
        self.facts.faults.append(fault)
        raise Ended

    def _unless_fault(self, answer: _T | Fault) -> _T:
        return self.fail(answer) if isinstance(answer, Fault) else answer

    def idle(self, summary: str) -> NoReturn:
        self.facts.idle = "nothing_to_do", summary
        raise Ended

    def drop(self, why: str) -> NoReturn:
        self.facts.cancelled, self.facts.why_cancelled = True, why
        raise Ended

    async def _script(self, step: FailureReason, text: str, secrets: dict[str, str], **more: str) -> str:
        self.current = step
        self.recorder.step(tr("Running {step}").format(step=step))
        in_workdir = step == "each"
        self._scripts_ran |= not in_workdir
        ran = await run_script(
            step,
            text,
            cwd=self.run.workdir if in_workdir else self.cwd,
            env=self.around.env | secrets | more | ({} if in_workdir else self.guard),
            private=self.around.private,
            listener=self.recorder.output,
            silence_counts=step in ("each", "gate"),
        )
        if ran.problem:
            self.fail(Fault(step, ran.problem, ran.last_words(self.recorder.mask)))
        if not in_workdir:
            self.facts.passed.append(step)
        return ran.stdout

    async def _get_secrets(self) -> None:
        self.current = "secret"
        self._secrets = await self.around.secrets(self.task.secrets)
        self._agent_secrets = await self.around.secrets(self.task.agent_secrets)
        self.facts.passed.append("secret")

    async def _items(self) -> dict[str, str]:
        output = await self._script("each", self.task.each or "", self._secrets)
        try:
            if self.recorder.mask(output) != output:
                raise InputError(
                    tr("An item holds a secret, or the value of a password variable, and items are stored.")
                )
            return parse_items(output)
        except InputError as error:
            self.fail(Fault("each", str(error), self.recorder.last_output.strip()))

    async def _list_queue(self) -> None:
        await self._get_secrets()
        git = Git(Path(self.run.workdir), self.around.env)
        self.around.give_last_good_commit(await ranges.newest_present(git, self.folder.good_commits))
        self.listed = await self._items()
        self.facts.passed.append("each")

    def take_items(self) -> list[tuple[str, str]]:
        """Decided last, with nothing awaited before it is stored."""
        if self.listed is None:
            return []
        taken = listing.next_in_turn(self.context, self.run, self.listed, self.task.each_limit)
        listed = len(self.listed)
        if taken:
            self.facts.idle = (
                "queued",
                trn(
                    "Listed {n} item, and queued {queued:,}.",
                    "Listed {n} items, and queued {queued:,}.",
                    listed,
                ).format(queued=len(taken)),
            )
        else:
            self.facts.idle = (
                "nothing_to_do",
                trn(
                    "Listed {n} item, and none is left to do.",
                    "Listed {n} items, and none is left to do.",
                    listed,
                ),
            )
        return taken

    async def _check_still_listed(self) -> None:
        if self.run.key not in await self._items():
            self.idle(tr("The item is no longer listed."))

    async def _workspace(self) -> None:
        task, run, env = self.task, self.run, self.around.env
        if task.worktree:
            self.worktree = workspace.worktree_of(
                self.context.home, run.task_id, run.workdir, env, self.facts.fork
            )
            start = await self._starting_point(self.worktree)
            self.recorder.step(tr("Preparing the worktree"))
            copied = None if self.facts.fork else task.copy_files
            await self.worktree.prepare(start, task.name, run.id, copied, task.keep_files)
            await self.around.mask_copied(self.worktree.root, self.worktree.copied)
            self.cwd = str(self.worktree.cwd)
            if empty := ", ".join(self.worktree.empty_submodules):
                self.remarks.append(f"These submodules could not be fetched, and are empty: {empty}")
                self.recorder.note(tr("These submodules could not be fetched: {paths}").format(paths=empty))
        is_full = task.permission_mode == "full" and not self.plan.original
        if run.workdir and (self.worktree or not is_full):
            self.guard = await guards(Path(self.cwd), self.around.folder / "guard", env, may_push=is_full)
            self._is_guarded = bool(self.guard or self.worktree)
            if _WATCHES_WHOLE_RUN:
                await self._watch_git()
        root = str(self.worktree.root) if self.worktree else self.cwd
        home = env.get("HOME") or str(Path.home())
        self.recorder.place = Place(self.cwd, root, str(self.around.scratch), home)
        self.facts.passed.append("workspace")

    async def _starting_point(self, worktree: Worktree) -> str:
        if self.earlier and (was := self.earlier.evidence).base:
            self.facts.base = replace(was.base, fetch_error=None, offline=False)
            return await review.tip(Path(self.run.workdir), was.changes, self.around.env) or was.base.commit
        # An event names its own commits, and its replay needs their diff too.
        if self.plan.start and not (self.plan.original and self.plan.on_event):
            self.facts.base = self.plan.start
            return self.plan.start.commit
        if self.plan.on_event:
            return await self._head_of_event()
        self.recorder.step(tr("Fetching the base"))
        base = self.facts.base = await worktree.fetch_base(self.task.base)
        if base.offline and not self.run.by_hand:
            raise Ended  # rather than pay for a run on old code, wait for the network
        if not base.fetch_error:
            self.facts.passed.append("stale_base")
        if self.task.only_if_changed and base.commit == self.folder.last_good_base and self.run.attempt == 1:
            self.idle(tr("{name} has not changed since the last good run.").format(name=base.name))
        return base.commit

    async def _head_of_event(self) -> str:
        from yoda_desk.domain.triggers import events
        from yoda_desk.engine.triggers import event_run

        context, run, task, env = self.context, self.run, self.task, self.around.env
        if run.subject:
            event = events.from_input(self.input)
            if not self.plan.original and (
                why := await event_run.why_dropped(context, run, task, env, event)
            ):
                self.drop(why)
        else:
            self.current = "github"
            self.recorder.step(tr("Asking GitHub"))
            chosen = self._unless_fault(await event_run.choose(context, run, task, env, self.input.strip()))
            self.facts.passed.append("github")
            event = chosen or self.idle(tr("Nothing on GitHub matches the task's filters."))
            if event.fork:
                self.fail(
                    Fault(
                        "policy", tr("A fork's pull request runs only as an event. Retry that run instead.")
                    )
                )
            self.current, self.input = "workspace", events.as_input(event)
            self.run = replace(run, subject=event.subject)
            await context.write(lambda: watches.give_event(context.db, run.id, event.subject, self.input))
            self.around.give_input(self.input)
        if event.fork and not (self.plan.fork and task.github_forks and task.uses_model):
            self.fail(
                Fault("policy", tr("The pull request is from a fork, and the task does not take those."))
            )
        self.recorder.step(tr("Fetching {subject}").format(subject=event.subject))
        head = self._unless_fault(await event_run.fetch_head(event, run.workdir, env, self.around.scratch))
        self.remarks += head.remarks
        self.facts.left_out += head.left_out
        self.facts.passed.append("stale_base")
        self.facts.base = Base(name=event.subject, commit=head.commit)
        return head.commit

    async def _find_new_commits(self) -> None:
        facts, git = self.facts, Git(Path(self.cwd), self.around.env)
        if same := self.earlier or self.plan.original:
            facts.commits = same.evidence.commits
        elif self.run.workdir and not self.plan.on_event:
            head = facts.base.commit if facts.base else await ranges.head_of(git)
            facts.commits = await ranges.new_commits(git, self.folder.good_commits, head) if head else None
            last = self.plan.before_edit and self.plan.before_edit.evidence.commits
            if last and last.until == head:
                facts.commits = last
        if facts.commits:
            self.around.give_last_good_commit(facts.commits.since)
            self.remarks.append(commits.for_agent(facts.commits))

    async def _gate(self) -> None:
        # A replay has no gate of its own, only what its original's printed.
        printed = gate_output.of(self.context, self.plan.original) if self.plan.original else ""
        if self.task.gate:
            earlier = gate_output.of_earlier_attempt(self.context, self.run)
            printed = earlier or await self._script("gate", self.task.gate, self._secrets)
            printed = printed if printed.strip() else self._in_place_of_silence()
        elif not printed:
            return
        self.gate_output = self.recorder.mask(printed)
        gate_output.save(self.context, self.run, self.gate_output)
        self.around.give_input(self.gate_output if self.task.uses_model else printed)

    def _in_place_of_silence(self) -> str:
        """An edit is tried all the same. But a script's gate may be all that keeps it from acting twice."""
        if not (self.task.uses_model and (last := self.plan.before_edit)):
            self.idle(tr("The gate printed nothing."))
        if printed := gate_output.of(self.context, last):
            note = tr("The gate printed nothing, so the edit is tried on what it printed for run {run}.")
            self.recorder.note(note.format(run=last.id))
        else:
            self.recorder.note(tr("The gate printed nothing, so the edit is tried without its output."))
        return printed
