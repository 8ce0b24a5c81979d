"""Checks what tasks need of this machine, as the engine sees it."""

import asyncio
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from itertools import chain, starmap
from pathlib import Path

from yoda_desk.domain.agents import AGENT_TITLES
from yoda_desk.domain.errors import YodaError
from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.sandbox.policy import wants_sandbox
from yoda_desk.domain.tasks import fallback
from yoda_desk.domain.tasks.proposal import secrets_of
from yoda_desk.domain.tasks.task import AgentName, Task
from yoda_desk.domain.text import first_line
from yoda_desk.domain.views import Diagnosis
from yoda_desk.engine.core import Engine
from yoda_desk.engine.run.environment import task_environment
from yoda_desk.engine.tasks import models
from yoda_desk.store import state, tasks, triggers
from yoda_desk.system import files, secrets
from yoda_desk.system.git.command import Git
from yoda_desk.system.git.repository import Repository
from yoda_desk.system.login import autostart
from yoda_desk.system.paths import Home
from yoda_desk.system.sandbox import choice
from yoda_desk.system.scripts import run_script

#: The first with GIT_CONFIG_COUNT, on which the push guard rests.
_OLDEST_GIT = (2, 31)
_LEAST_FREE_BYTES = 500e6
_REMOTE_SECONDS = 30


async def examine(engine: Engine) -> list[Diagnosis]:
    context = engine.context
    records, settings = tasks.every(context.db), state.settings(context.db)
    live = [
        record.task for record in records if not record.damage and record.hold not in ("draft", "finished")
    ]
    agents = [_agent(name, live) for name in AGENT_TITLES if name not in ("command", "reminder")]
    found = await asyncio.gather(_git(context.home.root), *agents, _keyring(live, settings.deliver_to))
    found.append(await asyncio.to_thread(_sandbox, live))
    found.append(await _shell(context.home))
    found += await asyncio.to_thread(list, _folders(live))
    fetching = {one: task for task in live if task.worktree is not False for one in task.folders if one}
    found += chain(*await asyncio.gather(*starmap(_remote, fetching.items())))
    found += [
        await _github(task, state.secret_names(context.db))
        for task in live
        if task.github or task.pull_request
    ]
    cure = tr("Save it again, or restore a backup.")
    found += [
        Diagnosis(tr("Task {name}").format(name=one.task.name), False, one.damage, cure)
        for one in records
        if one.damage
    ]
    free = shutil.disk_usage(context.home.root).free
    found.append(
        Diagnosis.of(
            tr("Disk"),
            free > _LEAST_FREE_BYTES,
            tr("{free:.1f} GB free").format(free=free / 1000000000.0),
            tr("Free some space."),
        )
    )
    needed = any(task.starts_by_itself for task in live) or triggers.uses_http(context.db)
    found.append(await asyncio.to_thread(_start_at_login, context.home, needed))
    if settings.ping_url:
        problem = engine.upkeep.ping_problem
        found.append(
            Diagnosis.of(
                tr("Ping"), not problem, problem or tr("answered"), tr("Check the setting ping_url.")
            )
        )
    return found


async def _git(folder: Path) -> Diagnosis:
    cure = tr("Install git {version} or newer.").format(version=".".join(map(str, _OLDEST_GIT)))
    try:
        said = await Git(folder, await task_environment({}))("version")
    except YodaError as error:
        return Diagnosis("git", False, str(error), cure)
    return Diagnosis.of("git", tuple(map(int, re.findall(r"\d+", said)[:2])) >= _OLDEST_GIT, said, cure)


async def _agent(name: AgentName, live: list[Task]) -> Diagnosis:
    """An agent that no task uses is no fault, whatever its state."""
    users = [task for task in live if name in (task.agent, (fallback.task_of(task) or task).agent)]
    folders = {frozenset(task.env.items()): task.folders[0] for task in users} or {frozenset(): ""}
    answers = [await models.describe(name, dict(env), at, refresh=True) for env, at in folders.items()]
    info = next((answer for answer in answers if answer.problem), answers[0])
    found = (info.version or tr("installed")) if info.installed else tr("not installed")
    if info.signed_in is False:
        found = tr("{version}, signed out").format(version=found)
    found += "; " + (trn("{n} task", "{n} tasks", len(users)) if users else tr("no task uses it"))
    if payers := dict.fromkeys(answer.payer.sentence for answer in answers if answer.payer):
        found += f". {' '.join(payers)}"
    return Diagnosis.of(AGENT_TITLES[name], not (users and info.problem), found, info.problem or "")


def _sandbox(live: list[Task]) -> Diagnosis:
    """A missing one is a fault only where a task wants it."""
    wanting = {task.agent for task in live if wants_sandbox(task)}
    agents: list[AgentName] = sorted(wanting) or ["claude"]
    problems = filter(None, map(choice.problem, agents))
    if problem := next(problems, None):
        found = tr("none, so commands need rules. {cause}").format(cause=problem.cause)
        return Diagnosis(tr("Sandbox"), not wanting, found, problem.cure)
    return Diagnosis(tr("Sandbox"), True, tr("The agent's own") if choice.is_agents_own() else "bubblewrap")


async def _keyring(live: list[Task], destinations: tuple[str, ...]) -> Diagnosis:
    names = {*destinations, *(name for task in live for name in secrets_of(task))}
    try:
        for name in sorted(names):
            await secrets.get_secret(name)
    except YodaError as error:
        return Diagnosis(
            tr("Keyring"), False, tr("the secret {name} cannot be read").format(name=name), str(error)
        )
    return Diagnosis(
        tr("Keyring"),
        True,
        trn("{n} secret read", "{n} secrets read", len(names)) if names else tr("no task needs it"),
    )


async def _github(task: Task, saved_secrets: list[str]) -> Diagnosis:
    from yoda_desk.exchange.github_access import connect

    name, reached = tr("GitHub for {name}").format(name=task.name), []
    try:
        for folder in task.folders:
            github = await connect(Path(folder), await task_environment(task.env), saved_secrets)
            await github.get("", dict[str, object])
            reached.append(github.repository)
    except YodaError as error:
        return Diagnosis(name, False, tr("not reached"), str(error))
    return Diagnosis(name, True, ", ".join(reached))


def _folders(live: list[Task]) -> Iterator[Diagnosis]:
    users = {folder: task.name for task in live for folder in (*task.folders, *task.also_read) if folder}
    faults = [fault for folder, user in users.items() if (fault := _folder_fault(folder, user))]
    yield from faults
    if not faults:
        yield Diagnosis(tr("Folders"), True, trn("{n} found", "{n} found", len(users)))


def _folder_fault(folder: str, user: str) -> Diagnosis | None:
    """macOS shows a folder that it does not let us read, so this reads it."""
    try:
        with os.scandir(folder) as entries:
            next(entries, None)
    except PermissionError:
        found = tr("{folder} cannot be read by the engine").format(folder=folder)
        return Diagnosis(tr("Folder"), False, found, files.how_to_get_access())
    except OSError:
        cure = tr('Connect its disk, or give the task "{task}" its new place.').format(task=user)
        return Diagnosis(tr("Folder"), False, tr("{folder} does not exist").format(folder=folder), cure)
    return None


async def _shell(home: Home) -> Diagnosis:
    """A script as a run starts it, with text that shows a wrong encoding."""
    env, text = await task_environment({}), "通知 é"
    with tempfile.TemporaryDirectory(dir=home.root, ignore_cleanup_errors=True) as folder:
        ran = await run_script("doctor", f"echo '{text}'", cwd=folder, env=env, private=Path(folder))
    if ran.stdout.strip() == text:
        return Diagnosis(tr("Shell"), True, tr("ran a script"))
    cure = tr("Put `sh` on the PATH of your login. On Windows, install Git for Windows, which has it.")
    return Diagnosis(tr("Shell"), False, ran.problem or f"sh {ran.stdout}", cure)


async def _remote(folder: str, task: Task) -> list[Diagnosis]:
    """With a run's variables, since a remote that answers a terminal may want a key that a run lacks."""
    try:
        repository = await Repository.at(Path(folder), await task_environment(task.env))
        remotes = await repository.remotes()
        remote = remotes and await repository.followed_remote(remotes)
    except YodaError:
        return []  # the folder's own line tells, if it matters
    if not remote:
        return []
    name = tr("Remote of {folder}").format(folder=folder)
    cure = tr("Make `git fetch` work there without a question: a run cannot type a password or passphrase.")
    try:
        await asyncio.wait_for(repository.git.remote("ls-remote", "--", remote, "HEAD"), _REMOTE_SECONDS)
    except (YodaError, TimeoutError) as error:
        return [Diagnosis(name, False, first_line(str(error)) or tr("no answer"), cure)]
    return [Diagnosis(name, True, tr("{remote} answered").format(remote=remote))]


def _start_at_login(home: Home, needed: bool) -> Diagnosis:
    on = autostart.is_enabled(home)
    if on and not autostart.is_watching(home):
        cure = tr("Run `yoda-desk autostart on`, then `yoda-desk engine stop` and `yoda-desk engine start`.")
        return Diagnosis(tr("Start at login"), False, tr("on, but nothing would restart this engine"), cure)
    cure = tr("Run `yoda-desk autostart on`, or nothing runs after the next restart.")
    return Diagnosis.of(tr("Start at login"), on or not needed, tr("on") if on else tr("off"), cure)
