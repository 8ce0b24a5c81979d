"""`inbox show`."""

from collections.abc import Iterator

import click

from yoda_desk.cli import wording
from yoda_desk.cli.options import ID, json_option
from yoda_desk.cli.output import heading, indented, local_time, say, say_json, table, wants_json, word
from yoda_desk.cli.wording import command_line
from yoda_desk.client.desk import Desk
from yoda_desk.domain.inbox import fixes
from yoda_desk.domain.inbox.causes import Cure, advice_for, cures_for
from yoda_desk.domain.inbox.item import ActionRecord, Item, plain_detail
from yoda_desk.domain.language import tr
from yoda_desk.domain.runs.run import SHARED_REASONS, Run
from yoda_desk.domain.shapes import action_shape, actions_on, item_shape, run_shape
from yoda_desk.domain.text import first_line
from yoda_desk.store import items, runs, tasks, waiting
from yoda_desk.store.database import Database

_HISTORY = 10


def item_state(item: Item, *, as_read: bool = True) -> str:
    """With `as_read`, an open item is "read" or "unread"."""
    state = word(item.state)
    if item.state == "open" and as_read:
        state = tr("unread") if item.unread else tr("read")
    elif item.merged_into:
        state = tr("merged into {id}").format(id=item.merged_into)
    elif item.snoozed_until:
        state = tr("snoozed until {time}").format(time=local_time(item.snoozed_until))
    notes = (
        tr("back") * item.back,
        tr("recovered") * item.recovered,
        tr("answered") * (item.answered and item.unread),
    )
    return tr(", ").join([state, *filter(None, notes)])


def actions_of(db: Database, item_id: int) -> list[ActionRecord]:
    item = items.get(db, item_id)
    record = tasks.get(db, item.task_id)
    return actions_on(item, record.task if record else None, items.actions_of(db, item_id))


@click.command()
@click.argument("item_id", metavar="ID", type=ID)
@json_option
def show(item_id: int) -> None:
    """Show an item, its evidence and history, and what you can do."""
    desk = Desk()
    item, actions, history = desk.read(
        lambda db: (items.get(db, item_id), actions_of(db, item_id), runs.of_item(db, item_id, _HISTORY))
    )
    run = desk.read(waiting.run_of, item) or (history[0] if history else None)
    to_retry = desk.read(runs.stranded, item_id) if item.cause in SHARED_REASONS else history[:1]
    suspects, parts = desk.read(lambda db: (items.suspects(db, item), items.merged_into(db, item_id)))
    cures = [*_cures(item, run, to_retry), *_merges(item, suspects, parts), *_next_steps(item, run, actions)]
    if wants_json():
        more = {"actions": list(map(action_shape, actions)), "runs": list(map(run_shape, history))}
        return say_json(
            {**item_shape(item), **more, "merged": [part.id for part in parts], "commands": cures}
        )
    seen = tr("Seen once, {last_seen}").format(last_seen=local_time(item.last_seen))
    if item.times_seen > 1:
        seen = tr("Seen {count:,} times, from {first_seen} to {last_seen}").format(
            count=item.times_seen,
            first_seen=local_time(item.first_seen),
            last_seen=local_time(item.last_seen),
        )
    say(
        heading(item.title),
        ", ".join(
            [tr("Item {id}").format(id=item.id), word(item.kind), word(item.severity), item_state(item)]
        ),
        seen,
    )
    if item.task:
        say(
            " · ".join(
                filter(None, [item.task, item.workdir, item.subject, tr("key {key}").format(key=item.key)])
            )
        )
    # A failure's text is its run's fault, which the verdict below gives.
    if item.detail.strip() and not (run and item.kind == "failure"):
        say("", plain_detail(item).rstrip())
    if run:
        say("", *wording.verdict_lines(run, findings=False))
    if not item.recovered and (advice := advice_for(item.kind, item.cause)):
        say("", advice)
    folder = desk.home.attachments(run.id if run else 0)
    sections = {
        tr("It may be one of these, which went missing in the run that first reported it"): _named(suspects),
        tr("Merged into it"): _named(parts),
        tr("Your reason"): [item.because] if item.because else [],
        tr("Denied"): [f"{denial.tool}: {denial.call.subject}" for denial in item.denials],
        tr("Branches"): item.branches,
        tr("Attachments"): [str(folder / name) for name in (run.evidence.attachments if run else ())],
        tr("Actions"): [
            f"{action.name}: {word(action.state)}\n{indented(action.output)}" for action in actions
        ],
        tr("What you can do"): cures,
    }
    for title, entries in sections.items():
        if entries:
            say("", heading(title), *map(indented, entries))
    if len(history) > 1:
        say("", heading(tr("Latest runs")))
        table(
            [],
            (
                [f"  {one.id}", local_time(one.started_at or one.due_at), wording.outcome(one)]
                for one in history
            ),
        )


def _named(others: list[Item]) -> list[str]:
    return [f"{other.id}  {first_line(other.title)} ({first_line(other.key)})" for other in others]


def _merges(item: Item, suspects: list[Item], parts: list[Item]) -> Iterator[str]:
    if item.merged_into or parts:
        yield command_line("inbox merge", item.id, "--undo")
    if not item.merged_into:
        yield from (command_line("inbox merge", other.id, item.id) for other in suspects)


def _cures(item: Item, run: Run | None, to_retry: list[Run]) -> Iterator[str]:
    if run:
        yield from wording.run_cures(run, item.denials)
    if item.recovered:
        return
    if item.task:
        yield from (
            command_line("task deny", item.task, *one.offer.rules) for one in item.denials if one.rule
        )
    for cure in cures_for(item.kind, item.cause, has_task=bool(item.task), has_denials=bool(item.denials)):
        yield from _commands(cure, item, to_retry)


def _commands(cure: Cure, item: Item, to_retry: list[Run]) -> list[str]:
    match cure:
        case "retry":
            return [command_line("retry", run.id) for run in to_retry]
        case "edit":
            return [command_line("task set", item.task, "KEY=VALUE")]
        case "accept":
            return [command_line("inbox accept", item.id)]
        case "run_now":
            return [command_line("run", item.task)]
        case "resume":
            return [command_line("task resume", item.task)]
        case "resume_all":
            return ["yoda-desk resume-all"]
        case "poll":
            return [command_line("poll", item.task)]
        case "cloud":
            return ["yoda-desk cloud status"]
        case "settings":
            return ["yoda-desk settings"]
        case "secrets":
            return ["yoda-desk secret set NAME"]
        case "agents":
            return ["yoda-desk doctor"]
        case "restore":
            # The notice's subject is the last backup.
            return [command_line("backup restore", item.subject) if item.subject else "yoda-desk backup list"]


def _next_steps(item: Item, run: Run | None, actions: list[ActionRecord]) -> Iterator[str]:
    for action in actions:
        if action.state == "unknown":
            yield command_line("inbox act", item.id, action.name, "--happened")
        if action.state not in ("running", "done"):
            yield command_line("inbox act", item.id, action.name)
    if fixes.is_offered(item):
        yield command_line("inbox fix", item.id)
    if run and item.can_become_issue and not item.merged_into:
        yield command_line("inbox issue", item.id)
    if run and run.started_at:
        yield command_line("log", run.id)
    if run and run.evidence.session_id and item.task:
        yield command_line("reply", item.id, tr("Your reply"))
    if not item.merged_into:
        yield command_line("inbox done" if item.state == "open" else "inbox reopen", item.id)
