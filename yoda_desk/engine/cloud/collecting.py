"""Asking GitHub about exported tasks: collect their results, follow their pauses, and notice silence."""

import asyncio
import logging
import sqlite3
from functools import partial
from weakref import WeakValueDictionary

from msgspec.structs import replace

from yoda_desk.domain.cloud import notices as cloud_notices
from yoda_desk.domain.cloud.job import version_of
from yoda_desk.domain.cloud.link import GRACE, SHORT_GRACE, Link
from yoda_desk.domain.cloud.times import next_time, times_between
from yoda_desk.domain.duration import DAY, HOUR, MINUTE
from yoda_desk.domain.errors import YodaError
from yoda_desk.domain.inbox.item import Sighting
from yoda_desk.domain.language import tr
from yoda_desk.engine.background import Background
from yoda_desk.engine.cloud import accounting
from yoda_desk.engine.context import Context
from yoda_desk.engine.inbox import items as inbox
from yoda_desk.engine.run.environment import task_environment
from yoda_desk.exchange.github import GitHubError
from yoda_desk.exchange.github_access import find_token
from yoda_desk.exchange.workflow_api import Repository, Workflow
from yoda_desk.store import cloud, items, state, tasks
from yoda_desk.store.database import transaction
from yoda_desk.system.git.command import Env

log = logging.getLogger(__name__)

EVERY = 5 * MINUTE
_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


def lock_of(task_id: str) -> asyncio.Lock:
    """Held by whoever changes the task's link."""
    return _locks.setdefault(task_id, asyncio.Lock())


def collect_what_is_due(engine: Background) -> None:
    context = engine.context
    for link in cloud.in_use(context.db):
        if not 0 < link.not_before - context.now() < DAY:
            ask = partial(_in_turn, context, link.task_id)
            engine.every(_between_checks(context, link), f"cloud {link.task_id}", ask)


def _between_checks(context: Context, link: Link) -> float:
    """A pause or a new schedule is followed at once, and so is a due time that waits for GitHub's answer."""
    retimed = accounting.is_waiting_retimed(link, tasks.get(context.db, link.task_id))
    if (link.held, link.retimed) != (_is_held(context, link), retimed):
        return 0
    due_at = next_time(link.job, link.accounted_until) if link.stage == "waiting" else None
    return min(EVERY, context.now() - due_at) if due_at and due_at < context.now() else EVERY


def _is_held(context: Context, link: Link) -> bool:
    record = tasks.get(context.db, link.task_id)
    return not record or bool(record.hold) or state.all_paused(context.db)


async def _in_turn(context: Context, task_id: str) -> None:
    async with lock_of(task_id):
        if link := cloud.get(context.db, task_id):
            await collect(context, link)


async def collect(context: Context, link: Link) -> Link:
    """With the task's lock held. Whatever goes wrong is in the link's `problem`."""
    return link if link.stage == "off" else await _Check(context, link).perform()


class _Check:
    def __init__(self, context: Context, link: Link) -> None:
        self._context, self._link = context, link

    def _save(self, **changes: object) -> None:
        self._link = cloud.save(self._context.db, replace(self._link, **changes))

    async def perform(self) -> Link:
        context = self._context
        record = tasks.get(context.db, self._link.task_id)
        with transaction(context.db):
            self._link = accounting.follow_edit(context, self._link, record)
            if not record or record.hold == "finished":
                self._link = accounting.leave(context, self._link)
            self._save(held=_is_held(context, self._link))
        self._tell_if_stale()
        try:
            await self._ask(await task_environment(record.task.env if record else {}))
        except sqlite3.DatabaseError:
            raise
        except Exception as error:  # even a bug of ours must not make the task go quiet
            if not isinstance(error, YodaError | OSError):
                log.exception("The results of task %s cannot be collected", self._link.task_id)
            self._note(error)
        return self._link

    async def _ask(self, env: Env) -> None:
        context, link = self._context, self._link
        token = await find_token(link.api_url, env, state.secret_names(context.db))
        workflow = Workflow(link.api_url, link.repository, token, env, link.file)
        asked_at, was_off, refusal = context.now(), link.switched_off, None
        repository, standing = await workflow.about_repository(), await workflow.state()
        try:
            standing = await self._switch(workflow, standing)
        except GitHubError as error:
            if error.passing:
                raise
            refusal = error  # a token that may only read still gets the results
        if link.stage == "waiting" and standing == "active" and not was_off:
            self._save(stage="cloud")
            self._end(cloud_notices.SILENT)
        under_way = await self._collect(workflow, repository, env)
        with transaction(context.db):
            if not under_way:
                self._account(asked_at, standing, was_off)
            self._save(checked_at=asked_at)
            self._tell_if_stale()
            if not refusal:
                self._save(problem=None, failing_since=None)
                self._end(cloud_notices.PROBLEM)
                if self._link.stage == "leaving" and not under_way:
                    self._finish()
        if refusal:
            raise YodaError(
                tr("The workflow could not be switched on. {error}").format(error=refusal)
                if was_off
                else tr("The workflow could not be switched off. {error}").format(error=refusal)
            )

    async def _switch(self, workflow: Workflow, standing: str) -> str:
        """Returns the workflow's state afterwards. One that somebody else disabled stays so."""
        link = self._link
        if link.held or link.stage == "leaving":
            if standing != "active":
                return standing
            self._save(switched_off=True)  # first, so that it is ours to undo even after a crash
            try:
                await workflow.switch(on=False)
            except GitHubError as error:
                self._save(switched_off=error.passing)
                raise
            return "disabled_manually"
        if link.switched_off and standing == "disabled_manually":
            await workflow.switch(on=True)
            standing = "active"
        self._save(switched_off=link.switched_off and standing == "deleted")
        return standing

    async def _collect(self, workflow: Workflow, repository: Repository, env: Env) -> bool:
        """Oldest first. True if it came to a run that is still under way."""
        context, link = self._context, self._link
        found = await workflow.own_runs(repository, lambda listed: listed[-1].created < link.collected_until)
        every = ((run, number) for run in reversed(found) for number in range(1, run.run_attempt + 1))
        for newest, number in every:
            # Release 0.1.0 collected only the newest attempt, and the earlier ones are no news now.
            keys = (replace(newest, run_attempt=one).key for one in range(number, newest.run_attempt + 1))
            if any(cloud.is_collected(context.db, link.task_id, key) for key in keys):
                continue
            run = await workflow.attempt(newest, number)
            if run.status != "completed":
                # One that GitHub never starts must not hold up the others, nor hide that results are missing.
                if run.run_attempt == 1 and context.now() - run.created < link.minutes * MINUTE + SHORT_GRACE:
                    return True
            elif tasks.get(context.db, link.task_id):
                from yoda_desk.engine.cloud.arrival import Arrival

                until = max(
                    self._link.collected_until, run.created
                )  # a re-run is as old as its first attempt
                arrival = Arrival(context, replace(self._link, collected_until=until), run)
                await arrival.fetch(workflow, env, was_rerun=run is not newest)
                self._link = arrival.store()
                await arrival.tidy()
        return False

    def _account(self, now: float, standing: str, was_off: bool) -> None:
        """For the due times that have no run, and will get none."""
        context, link = self._context, self._link
        if link.stage == "waiting":
            self._link = accounting.run_here(context, link, now, EVERY)
            _, due_at = times_between(link.job, link.exported_at, now - SHORT_GRACE)
            if due_at and not was_off:
                self._tell(cloud_notices.silent(link, standing, due_at, context.machine_zone))
            return
        if was_off or (link.held and standing != "active"):
            self._link = accounting.skip_until(context, link, now, accounting.DISABLED)
            return
        overdue = now - (GRACE if standing == "active" else SHORT_GRACE)
        _, missed = times_between(link.job, max(link.accounted_until, link.collected_until), overdue)
        why = accounting.DROPPED if standing == "active" else ("missed", cloud_notices.why_no_run(standing))
        self._link = accounting.skip_until(context, link, overdue, why)
        if link.stage == "leaving":
            return
        if missed or standing != "active":
            self._tell(cloud_notices.silent(link, standing, missed, context.machine_zone), again=bool(missed))

    def _finish(self) -> None:
        self._link = accounting.skip_until(self._context, self._link, self._context.now(), accounting.UNHEARD)
        self._save(stage="off")
        self._end(cloud_notices.SILENT, cloud_notices.STALE, cloud_notices.BRAKED)

    def _note(self, error: Exception) -> None:
        context, now = self._context, self._context.now()
        passing, wait = (error.passing, error.wait) if isinstance(error, GitHubError) else (False, 0)
        since = self._link.failing_since or now
        with transaction(context.db):
            self._save(problem=str(error) or repr(error), failing_since=since, not_before=now + wait)
            if self._link.stage == "leaving" and not passing:
                self._finish()
            # A laptop is often offline for a while, and always just after it wakes.
            if not passing or (now - since >= HOUR and now - context.awake_since >= EVERY):
                self._tell(cloud_notices.problem(self._link))

    def _tell_if_stale(self) -> None:
        link, record = self._link, tasks.get(self._context.db, self._link.task_id)
        edited = bool(record and not record.damage and version_of(record.task) != link.version)
        if link.stage in ("waiting", "cloud") and (edited or link.behind):
            self._tell(cloud_notices.stale(link, edited))
        else:
            self._end(cloud_notices.STALE)

    def _tell(self, sighting: Sighting, again: bool = False) -> None:
        """One that was marked done, and still holds a day later, is back."""
        context = self._context
        if not tasks.get(context.db, sighting.task_id):
            sighting = replace(sighting, task_id="", subject=sighting.task_id)
        known = items.find(context.db, sighting)
        if again or not known or known.recovered or context.now() - known.last_seen >= DAY:
            inbox.file(context, sighting)

    def _end(self, *causes: str) -> None:
        inbox.end(self._context, *causes, task_id=self._link.task_id)
        inbox.end(self._context, *causes, subject=self._link.task_id)
