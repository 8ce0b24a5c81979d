"""The one way out. Every push of a run's changes, by hand or unattended, passes these checks."""

import asyncio
from pathlib import Path

from yoda_desk.domain.errors import YodaError
from yoda_desk.domain.language import tr
from yoda_desk.domain.permissions.masking import Masker
from yoda_desk.domain.runs.run import Changes, Run
from yoda_desk.engine.context import Context
from yoda_desk.engine.run.environment import credentials_around, task_environment
from yoda_desk.store import pushes, runs, state, tasks
from yoda_desk.store.database import Database
from yoda_desk.system import credential_files
from yoda_desk.system.git import local_files
from yoda_desk.system.git.command import GitError
from yoda_desk.system.git.repository import Repository
from yoda_desk.system.git.sending import contents, push
from yoda_desk.system.git.sending import hook as hooks
from yoda_desk.system.secrets import get_secret

_HOOKS_KEY, _HOOKS_REMEMBERED = "users_hooks", 100


class WayOut:
    def __init__(self, context: Context, run: Run, repository: Repository, masker: Masker) -> None:
        self.context, self.run, self.repository, self.masker = context, run, repository, masker

    @classmethod
    async def after(cls, context: Context, run: Run) -> "WayOut":
        """For a run that is over. Its secrets are never stored, so they are gathered again."""
        db = context.db
        today = tasks.with_id(db, run.task_id).task
        repository = await Repository.at(Path(run.workdir), await task_environment(today.env))
        return cls(context, run, repository, await _secrets_of(context, run, repository))

    def check_text(self, text: str) -> None:
        if self.masker.text(text) != text:
            raise YodaError(tr("The text holds a secret of the run, so nothing was sent."))

    async def push(
        self, changes: Changes, remote: str, branch: str, commit: str, over: str | None = None
    ) -> None:
        """`commit` has `changes`. It overwrites the remote's branch only while that is at `over`."""
        git = self.repository.git
        leaving = await contents.inspect(git, commit, f"--remotes={remote}", self.masker)
        # What the run itself found counts too: a key may have been changed or deleted since.
        for name, source in (pushes.exposed(self.context.db) | leaving.exposed).items():
            if name in leaving.paths:
                raise YodaError(self.masker.text(_exposure(leaving.paths[name], source)))
        hook = await self._users_hook(changes)
        try:
            await push.push(
                self.repository, remote, branch, commit, over=over, hook=hook, large_files=leaving.large_files
            )
        except hooks.HookRefused as error:
            message = tr("Your pre-push hook refused, so nothing was pushed.\n{why}")
            raise YodaError(message.format(why=self.masker.text(str(error))).strip()) from None
        except GitError as error:
            message = tr("{branch} could not be pushed to {remote}.\n{why}")
            raise GitError(
                message.format(branch=branch, remote=remote, why=self.masker.text(str(error)))
            ) from None

    async def _users_hook(self, changes: Changes) -> hooks.Hook | None:
        """One that a run wrote is not run. Nor is it passed over, since it may have replaced a scanner."""
        if not (hook := await hooks.find(self.repository)):
            return None
        git, db = self.repository.git, self.context.db
        known = state.get(db, _HOOKS_KEY, [])
        # Tools such as lefthook write the same hook again at each install.
        if hook.digest in known:
            return hook
        if changes.before and changes.after and await hooks.is_from(git, hook, changes.before, changes.after):
            message = tr(
                "These changes wrote the pre-push hook {path}, so it was not run and nothing was pushed."
                " Take them out of your checkout, or use `git push`."
            )
            raise YodaError(message.format(path=hook.path))
        if writer := _run_at(db, git.folder, hook.written_at):
            message = tr(
                "The pre-push hook {path} was written during run {run}, so it was not run and nothing was"
                " pushed. Read it, and if it is yours, save it again."
            )
            raise YodaError(message.format(path=hook.path, run=writer))
        state.put(db, _HOOKS_KEY, [*known, hook.digest][-_HOOKS_REMEMBERED:])
        return hook


async def _secrets_of(context: Context, run: Run, repository: Repository) -> Masker:
    """Those of the task as it was for the run, and as it is today."""
    db, masker = context.db, Masker()
    both = [*filter(None, [runs.snapshot(db, run.id), tasks.with_id(db, run.task_id).task])]
    for task in both:
        masker.add(await credentials_around(task, run.workdir, await task_environment(task.env)))
    named = {name for task in both for name in (*task.secrets, *task.agent_secrets)}
    for name in named.intersection(state.secret_names(db)):
        masker.add({await get_secret(name): name})
    paths = await local_files.to_copy(repository, [one for task in both for one in task.copy_files])
    files = credential_files.copied(repository.git.folder, paths)
    masker.add(await asyncio.to_thread(credential_files.read, files))
    return masker


def _run_at(db: Database, checkout: Path, times: tuple[float, ...]) -> int | None:
    going = (run for time in set(times) for run in pushes.runs_going_at(db, time))
    return next(
        (run_id for run_id, workdir in going if Path(workdir).resolve().is_relative_to(checkout)), None
    )


def _exposure(path: str, source: str) -> str:
    if path:
        message = tr("{path} holds a secret of the run, from {source}, so nothing was pushed.")
    else:
        message = tr(
            "A commit message or file name holds a secret of the run, from {source}, so nothing was pushed."
        )
    return message.format(path=path, source=source)
