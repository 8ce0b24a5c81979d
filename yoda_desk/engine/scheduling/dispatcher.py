"""Claims the queued runs that may start, in a fair order, and records why others never will."""

import dataclasses
from collections.abc import Callable, Collection

from msgspec.structs import replace

from yoda_desk.domain.inbox import notices
from yoda_desk.domain.runs.admission import Answer, admit, is_exempt, may_collide
from yoda_desk.domain.runs.kinds import kind_of
from yoda_desk.domain.runs.run import Run
from yoda_desk.domain.schedules.schedule import parse_schedule
from yoda_desk.domain.tasks.task import Task, TaskRecord
from yoda_desk.engine.context import Context
from yoda_desk.engine.inbox import items as inbox
from yoda_desk.engine.scheduling import attempts, skips
from yoda_desk.store import runs, situations, state, tasks
from yoda_desk.store.database import transaction

Claim = tuple[Run, Task]


class Dispatcher:
    def __init__(
        self,
        context: Context,
        checkout_of: Callable[[str], str | None] = lambda workdir: workdir,
        may_claim: Callable[[], bool] = lambda: True,
    ) -> None:
        """`checkout_of` answers None while it does not know yet. `may_claim` is asked before each claim."""
        self._context, self._checkout_of, self._may_claim = context, checkout_of, may_claim
        #: For each task, the last run that it started.
        self._turns: dict[str, int] = {}
        self._started = 0

    def claim_ready(self, barred: Collection[str] = ()) -> list[Claim]:
        """Skip what may not run, and claim what can start now."""
        db, claimed = self._context.db, list[Claim]()
        running = runs.running(db)
        free = state.settings(db).runs_at_once - len(running)
        # Hundreds may wait for a slot, and need no look until one is free. Only a reminder takes none.
        if (free <= 0 and not runs.any_reminder_waits(db)) or not (waiting := self._first_in_line(barred)):
            return []
        under_way = [(run, runs.snapshot(db, run.id)) for run in running]
        with transaction(db):
            while waiting:
                run, record = waiting.pop(0)
                has_room = free > len(claimed) or record.task.agent == "reminder"
                if not has_room or any(
                    self._is_in_way(run, record.task, *one) for one in (*under_way, *claimed)
                ):
                    continue
                action = self._decide(run, record)
                if action == "start":
                    if not self._may_claim():
                        break
                    task = runs.snapshot(db, run.id) or record.task
                    claimed.append((self._claim(run, task), task))
                    waiting.sort(key=self._place_in_line)
                elif action != "wait":
                    # The one behind it in its folder is now first in line.
                    waiting = self._first_in_line(barred)
        return claimed

    def _first_in_line(self, barred: Collection[str]) -> list[tuple[Run, TaskRecord]]:
        db = self._context.db
        ready = [run for run in runs.ready(db, self._context.now()) if run.task_id not in barred]
        records = {task_id: tasks.with_id(db, task_id) for task_id in {run.task_id for run in ready}}
        return sorted(((run, records[run.task_id]) for run in ready), key=self._place_in_line)

    def _place_in_line(self, waiting: tuple[Run, TaskRecord]) -> tuple[bool, bool, int, int]:
        run, record = waiting
        finished = not record.damage and record.hold == "finished"
        one_off = finished and parse_schedule(record.task.schedule).kind == "once"
        return not run.by_hand, not one_off, self._turns.get(run.task_id, 0), run.id

    def _is_in_way(self, run: Run, task: Task, other: Run, its_task: Task | None) -> bool:
        if (run.task_id, run.workdir) == (other.task_id, other.workdir):
            return True
        if not (its_task and may_collide((run, task), (other, its_task))):
            return False
        checkouts = {self._checkout_of(run.workdir), self._checkout_of(other.workdir)}
        # A plain folder is often the home folder, which unrelated scripts share.
        return "" not in checkouts and (None in checkouts or len(checkouts) == 1)

    def _decide(self, run: Run, record: TaskRecord) -> str:
        """Ask admission, and record any answer but a start."""
        context = self._context
        stored = situations.of(context.db, record, run.workdir, context.now(), context.machine_zone)
        settled = context.settles_in() <= 0
        answer = admit(run, dataclasses.replace(stored, awake_since=context.awake_since, settled=settled))
        self._tell_of_budgets(run, record.task, answer)
        if answer.action == "cancel":
            attempts.cancel(context, [run], answer.why)
        elif answer.action == "skip":
            assert answer.reason
            skips.tell(context, record, skips.skip(context, record, run, (answer.reason, answer.why)))
        return answer.action

    def _tell_of_budgets(self, run: Run, task: Task, answer: Answer) -> None:
        context = self._context
        if answer.budget_of == "task":
            inbox.file_once(context, notices.over_budget(run, answer.why))
        elif answer.budget_of == "all":
            inbox.end(context, "budget", task_id=run.task_id)
            inbox.file_once(context, notices.app_over_budget(answer.why))
        elif answer.action == "start" and not is_exempt(run):
            inbox.end(context, "budget", task_id=run.task_id)
            if task.uses_model:
                inbox.end(context, "budget")

    def _claim(self, run: Run, task: Task) -> Run:
        db = self._context.db
        self._started += 1
        self._turns[run.task_id] = self._started
        folder = tasks.folder(db, run.task_id, run.workdir)
        if kind_of(run).stands_for == "due_time":
            folder = replace(folder, skipped_since=None, skipped_count=0, told_overdue=False)
        tasks.save_folder(db, folder)
        return runs.claim(db, run, task, self._context.now())
