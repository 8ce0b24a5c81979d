"""Starting, repeating, answering and cancelling runs."""

from pathlib import Path

from msgspec.structs import replace

from yoda_desk.domain.errors import InputError
from yoda_desk.domain.language import tr
from yoda_desk.domain.runs.kinds import kind_of
from yoda_desk.domain.runs.run import MAX_INPUT_BYTES, Run
from yoda_desk.domain.tasks import fallback
from yoda_desk.domain.tasks.queue_items import MAX_KEY_LENGTH
from yoda_desk.domain.tasks.task import Mode
from yoda_desk.domain.views import Terminal
from yoda_desk.engine.core import Engine
from yoda_desk.engine.scheduling import attempts, scheduler
from yoda_desk.engine.service import command
from yoda_desk.store import conversations, items, runs
from yoda_desk.store.database import transaction


@command
def now(
    engine: Engine, task_id: str, attended: bool, as_timer: bool, input_text: str | None, key: str | None
) -> list[Run]:
    context, record = engine.context, attempts.runnable(engine.context, task_id)
    _check_size(input_text or "")
    if key is not None and not (key.strip() and key.isprintable() and len(key) <= MAX_KEY_LENGTH):
        raise InputError(
            tr("A key must be one line of text, of at most {max_key_length:,} characters.").format(
                max_key_length=MAX_KEY_LENGTH
            )
        )
    key, started = key or attempts.fresh_key(), []
    with transaction(context.db):
        for workdir in record.task.folders:
            run = scheduler.timer_run(record, workdir, key, context.now())
            if not as_timer:
                run = replace(run, trigger="manual", due_count=0, by_hand=True, attended=attended)
                started.append(attempts.add(context, run, input_text))
            else:
                known = runs.with_key(context.db, task_id, workdir, "timer", key)
                started.append(known or scheduler.fire(context, record, run, input_text))
    return started


def _check_size(text: str) -> None:
    if len(text.encode()) > MAX_INPUT_BYTES:
        raise InputError(tr("The input is longer than the limit of 256 KB."))


@command
def again(engine: Engine, run_id: int, attended: bool, allow: list[str]) -> Run:
    """`allow` joins the task's rules, or holds for a reply alone."""
    from yoda_desk.domain.permissions.rules import check_rule
    from yoda_desk.engine.tasks.editing import add_rules

    db = engine.context.db
    run = runs.get(db, run_id)
    if run.workdir not in attempts.runnable(engine.context, run.task_id).task.folders:
        raise InputError(tr("The task no longer has the folder {workdir}.").format(workdir=run.workdir))
    if kind_of(run).is_reply:
        engine.approvals.grant(run, [check_rule(rule.strip()) for rule in allow])
    elif allow:
        add_rules(engine.context, run.task_id, allow, "allow")
    last = attempts.again(engine.context, run, tries=0)
    if last.state == "queued":
        runs.save(db, last := replace(last, by_hand=True, attended=attended, not_before=0))
    return last


@command
async def cancel(engine: Engine, run_id: int) -> None:
    context = engine.context
    run = runs.get(context.db, run_id)
    listed = runs.queued_by(context.db, run_id)
    if run.state == "finished" and not listed:
        raise InputError(tr("Run {run_id} has finished already.").format(run_id=run_id))
    with transaction(context.db):
        attempts.cancel(context, [run, *listed] if run.state == "queued" else listed)
    await engine.runner.stop([run_id], "cancelled")


@command
def follow_up(
    engine: Engine, item_id: int, text: str, mode: Mode | None, attended: bool, confirm: bool
) -> Run:
    from yoda_desk.agents.registry import model_agent
    from yoda_desk.engine.tasks.editing import require_confirmation

    context = engine.context
    item = items.get(context.db, item_id)
    if not item.task_id or not (earlier := conversations.newest(context.db, item_id)):
        raise InputError(
            tr("Item {item_id} comes from no conversation with an agent, so it takes no reply.").format(
                item_id=item_id
            )
        )
    task = conversations.task_in(context.db, earlier, attempts.runnable(context, item.task_id).task)
    task = fallback.for_reply(task, earlier.evidence)
    if earlier.evidence.agent != task.agent:
        raise InputError(tr("The task has changed its agent since, so that conversation cannot go on."))
    if not text.strip():
        raise InputError(tr("The reply is empty."))
    _check_size(text)
    require_confirmation(mode, task.permission_mode, confirm)
    if refused := model_agent(task.agent).refusals(
        replace(task, permission_mode=mode or task.permission_mode)
    ):
        raise InputError.in_fields(refused)
    run = Run(
        id=0,
        task_id=item.task_id,
        task=task.name,
        workdir=earlier.workdir,
        trigger="follow_up",
        key=attempts.fresh_key(),
        subject=earlier.subject,
        parent_id=earlier.id,
        item_id=item_id,
        mode=mode,
        by_hand=True,
        attended=attended,
        due_at=context.now(),
    )
    return attempts.add(context, run, text)


@command
async def terminal(engine: Engine, run_id: int) -> Terminal:
    from yoda_desk.agents.registry import model_agent
    from yoda_desk.engine.run.environment import task_environment
    from yoda_desk.system.git import review

    context = engine.context
    run, task = runs.get(context.db, run_id), runs.snapshot(context.db, run_id)
    was, cwd = conversations.with_earlier_changes(context.db, run).evidence, Path(run.workdir)
    if not (task and was.agent and was.session_id):
        raise InputError(tr("Run {run_id} has no conversation to continue.").format(run_id=run_id))
    env = await task_environment(task.env)
    if was.base:
        commit = await review.tip(cwd, was.changes, env) or was.base.commit
        name = (was.changes and was.changes.branch) or f"{task.name}-{run.id}"
        cwd = await review.take_over(cwd, commit, context.home.worktrees / f"yours-{run.id}", name, env)
    return Terminal(await model_agent(was.agent).hand_over(was.session_id, str(cwd), env), str(cwd), task.env)
