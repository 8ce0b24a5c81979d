"""The engine's loop: look at the clock, start what is ready, and sleep until there is more."""

import asyncio
import os
from contextlib import suppress

from yoda_desk.domain import language
from yoda_desk.domain.inbox import notices
from yoda_desk.domain.inbox.item import raise_again
from yoda_desk.domain.schedules.timing import ON_TIME
from yoda_desk.engine.background import RETRY_WRITE_SECONDS, Background
from yoda_desk.engine.context import Context
from yoda_desk.engine.inbox import items as inbox
from yoda_desk.engine.run.approvals import Approvals
from yoda_desk.engine.run.runner import Runner
from yoda_desk.engine.scheduling import scheduler
from yoda_desk.engine.upkeep import Upkeep
from yoda_desk.store import items, runs, state, tasks
from yoda_desk.system import desktop
from yoda_desk.system.locales import language_of


class Engine(Background):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.approvals = Approvals(context, self._approvals_changed)
        self.runner = Runner(self, self.approvals)
        self.upkeep = Upkeep(self)
        #: Set once recovery is over.
        self.ready = asyncio.Event()
        self._alarm: asyncio.TimerHandle | None = None
        self._announced = context.db.total_changes

    def _approvals_changed(self) -> None:
        self.announce()
        self.wake()

    async def run(self) -> None:
        self.follow_language()
        await self._recover()
        self.ready.set()
        self.wake()
        while not self.stopping:
            await self._wake.wait()
            if self._wake.is_set():  # or else a command has ticked meanwhile
                self.tick()
        await self.runner.stop_all()
        for task in self._work:
            task.cancel()
        await asyncio.gather(*self._work, return_exceptions=True)
        self.announce()

    def follow_language(self) -> None:
        """Whenever the setting may have changed, or a window has come with the system's choice."""
        variables = desktop.locale_variables(self.context.home)
        language.use(language_of(state.settings(self.context.db), variables))

    async def _recover(self) -> None:
        context, heartbeat = self.context, self.context.home.heartbeat
        last_alive = heartbeat.stat().st_mtime if heartbeat.exists() else None
        with suppress(OSError):
            heartbeat.write_text(str(os.getpid()))
        if last_alive:
            gap = notices.engine_gap(last_alive, context.now(), context.machine_zone)
            await self.store(lambda: inbox.file(context, gap))
        if last_alive or runs.running(context.db) or items.actions_in(context.db, "running"):
            from yoda_desk.engine.run.recovery import recover
            from yoda_desk.engine.run.workspace import remove_throwaways

            await recover(context)
            await remove_throwaways(context.home)

    def account_for_due_times(self) -> None:
        """Before a command, so that what was due is judged as things stood then."""
        try:
            scheduler.advance(self.context)
        except Exception as error:
            self.meet(error)

    def tick(self) -> None:
        """Do all that is due, and set the alarm for the next time."""
        if not self.stopping:
            self._wake.clear()
        try:
            delay = self._tick()
        except Exception as error:
            self.meet(error)
            delay = RETRY_WRITE_SECONDS
        if self.context.db.total_changes != self._announced:
            self._announced = self.context.db.total_changes
            self.announce()
        if self.successor and self.runner.idle:
            self.stop()
        if self._alarm:
            self._alarm.cancel()
        self._alarm = asyncio.get_running_loop().call_later(delay, self.wake)

    def _tick(self) -> float:
        context, db, now = self.context, self.context.db, self.context.now()
        with suppress(OSError):
            os.utime(context.home.heartbeat)
        self.approvals.expire(now)
        self.runner.check_limits()
        if self.stopping:
            return ON_TIME
        if self._disk_was_full:
            inbox.file(context, notices.disk_full(str(context.home.root)))
            self._disk_was_full = False
        scheduler.advance(context)
        for item in items.snoozed_past(db, now):
            items.save(db, raise_again(item))
        self.runner.start_ready()
        self.upkeep.do_what_is_due(now)
        times = [tasks.next_wake(db), runs.next_start(db, now), *state.agent_holds(db).values()]
        times += [pending.approval.expires_at for pending in self.approvals.pending.values()]
        delays = [at - context.now() for at in times if at is not None and at > now]
        if context.settles_in() > 0:
            delays.append(context.settles_in())
        delay = min(ON_TIME, self.runner.time_left(), *delays)
        # A long sleep of asyncio's overshoots. Waking a little early, and sleeping again, does not.
        return delay - 0.1 if 1 < delay < ON_TIME else max(delay, 0)
