"""`inbox`."""

import time
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import get_args

import click

from yoda_desk.cli.inbox.issue import issue
from yoda_desk.cli.inbox.item_view import actions_of, item_state, show
from yoda_desk.cli.options import ID, TASK_NAME, json_option, on_terminal, wait_option
from yoda_desk.cli.output import answer, local_time, say, say_json, status_word, table, wants_json
from yoda_desk.cli.wording import action_lines
from yoda_desk.client.desk import Desk
from yoda_desk.domain.duration import parse_duration
from yoda_desk.domain.errors import InputError, YodaError
from yoda_desk.domain.inbox.item import FOLDED, MORNING, ItemState, Need
from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.shapes import action_shape, item_shape
from yoda_desk.domain.tasks.keys import with_suggestion
from yoda_desk.domain.tasks.task import ModelAgent
from yoda_desk.domain.text import name_key
from yoda_desk.store import items, tasks
from yoda_desk.store.database import Database

_FOLDED_IDS = 12

ids_argument = click.argument("ids", metavar="ID...", type=ID, nargs=-1, required=True)


@click.group(invoke_without_command=True, commands=[show, issue], subcommand_metavar="[COMMAND]")
@click.option("--all", "everything", is_flag=True, help="Also snoozed, done, muted and merged items.")
@click.option("--unfold", is_flag=True, help="List info and what has recovered one by one.")
@click.option("--search", default="", metavar="WORDS", help="Only items that have every word.")
@click.option("--task", "name", type=TASK_NAME, help="Only this task's items.")
@json_option
@click.pass_context
def inbox(ctx: click.Context, everything: bool, unfold: bool, search: str, name: str | None) -> None:
    """List the open items, or decide on them. Listing marks nothing read."""
    if ctx.invoked_subcommand:
        if everything or unfold or search or name:
            ctx.fail(
                tr("--all, --unfold, --search and --task are for listing, not for `{command}`.").format(
                    command=ctx.invoked_subcommand
                )
            )
        return None
    desk = Desk()
    task_id = None if name is None else desk.read(tasks.named, name).id
    found = desk.read(
        items.listed, get_args(ItemState) if everything else ["open"], task_id=task_id, search=search
    )
    if wants_json():
        return say_json([item_shape(item) for item in found])
    stuck = desk.read(_stuck_actions)
    folds = () if everything or unfold or search or name else FOLDED
    folded = {need: ids for need in folds if (ids := [item.id for item in found if item.need == need])}
    table(
        ["ID", tr("STATE"), tr("KIND"), tr("TASK"), tr("SEEN"), tr("LAST"), tr("TITLE")],
        (
            [
                str(item.id),
                item_state(item) + stuck.get(item.id, ""),
                status_word(item.severity if item.kind == "finding" else item.kind),
                item.task or "",
                f"{item.times_seen:,}×",
                local_time(item.last_seen),
                item.title,
            ]
            for item in found
            if item.need not in folded
        ),
        tr("No item matches.")
        if search or name
        else tr("Nothing needs you.")
        if found
        else tr("The inbox is empty."),
    )
    say(*(_fold_line(need, ids) for need, ids in folded.items()))


def _fold_line(need: Need, ids: list[int]) -> str:
    if need == Need.RECOVERED:
        line = trn("{n} item has recovered: {ids}", "{n} items have recovered: {ids}", len(ids))
    else:
        line = trn("{n} item for your information: {ids}", "{n} items for your information: {ids}", len(ids))
    return line.format(ids=" ".join(map(str, ids[:_FOLDED_IDS])) + " …" * (len(ids) > _FOLDED_IDS))


def _stuck_actions(db: Database) -> dict[int, str]:
    """A note for each item with an action that needs a person."""
    stuck = [*items.actions_in(db, "failed"), *items.actions_in(db, "unknown")]
    notes = {"failed": tr("action failed"), "unknown": tr("action unknown")}
    return {action.item_id: tr(", ") + notes[action.state] for action in stuck}


def _report(desk: Desk, ids: Sequence[int], *more: str, as_read: bool = False) -> None:
    found = desk.read(lambda db: [items.get(db, item_id) for item_id in dict.fromkeys(ids)])
    answer(
        [item_shape(item) for item in found],
        *(
            tr("{id} is {state}: {title}").format(
                id=item.id, state=item_state(item, as_read=as_read), title=item.title
            )
            for item in found
        ),
        *more,
    )


def _closer(name: str, state: ItemState, about: str) -> None:
    @inbox.command(name, help=about)
    @ids_argument
    @click.option("--because", metavar="TEXT", help="Your reason. It becomes a lesson for every later run.")
    @json_option
    def close(ids: tuple[int, ...], because: str | None) -> None:
        desk = Desk()
        marks = desk.move_items(ids, state, because=because)
        taught = [
            tr("{task} has a new lesson: {lesson}").format(
                task=desk.read(items.get, were.id).task, lesson=were.lesson
            )
            for were in marks
            if were.lesson
        ]
        if because and not taught:
            taught = [
                tr("The reason is kept on the item. Its task has that lesson already, or uses no model.")
            ]
        _report(desk, ids, *taught)


_closer("done", "done", "Close items. A finding stays away while runs keep reporting it.")
_closer("mute", "muted", "Keep items away, unless their severity rises.")


@inbox.command()
@ids_argument
@json_option
def reopen(ids: tuple[int, ...]) -> None:
    """Put items back in the inbox."""
    desk = Desk()
    desk.move_items(ids, "open")
    _report(desk, ids)


@inbox.command()
@click.argument("item_id", metavar="ID", type=ID)
@json_option
def accept(item_id: int) -> None:
    """That is fine now: stop expecting the usual check that a run left out."""
    desk = Desk()
    desk.accept_item(item_id)
    _report(desk, [item_id], tr("Later runs may go without that check."))


@inbox.command()
@click.argument("item_id", metavar="ID", type=ID)
@click.argument("others", metavar="OTHER...", type=ID, nargs=-1)
@click.option("--undo", is_flag=True, help="Part them again: all of ID's, or only the OTHER ones.")
@json_option
def merge(item_id: int, others: tuple[int, ...], undo: bool) -> None:
    """Make findings one item for good, with one ticket. What you decided about ID holds for all."""
    desk = Desk()
    if undo:
        if stranger := next(
            (one for one in others if desk.read(items.get, one).merged_into != item_id), None
        ):
            refusal = tr("Item {id} is not merged into item {head}.")
            raise InputError(refusal.format(id=stranger, head=item_id))
        others = tuple(desk.unmerge_items(others or [item_id]))
    else:
        desk.merge_items(item_id, others)
    _report(desk, [item_id, *others])


@inbox.command()
@ids_argument
@click.option("--for", "length", metavar="LENGTH", help='Such as "3h". By default, a day.')
@click.option("--until", metavar="TIME", help='Such as "tomorrow", "today at 5pm" or "2027-02-01 09:00".')
@json_option
def snooze(ids: tuple[int, ...], length: str | None, until: str | None) -> None:
    """Hide items for a time."""
    if length is not None and until is not None:
        raise InputError(tr("Give --for or --until, not both."))
    now = time.time()
    end = now + parse_duration("1d" if length is None else length) if until is None else _instant(until, now)
    if end <= now:
        raise InputError(tr("A snooze must end in the future."))
    desk = Desk()
    desk.move_items(ids, "snoozed", end)
    _report(desk, ids)


def _instant(text: str, now: float) -> float:
    from yoda_desk.domain.schedules.schedule import normalize_schedule, parse_instant, parse_schedule
    from yoda_desk.system.zone import machine_zone

    zone = machine_zone()
    if text.strip()[:4].isdecimal():
        return parse_instant(text, zone)
    if name_key(text) == "tomorrow":
        text = f"tomorrow at {MORNING:%H:%M}"
    with suppress(InputError):  # its advice is about schedules
        if at := parse_schedule(normalize_schedule(text, zone, now)).at:
            return at
    raise InputError(
        tr(
            '"{text}" is not one time in the future; write it like "in 3h", "tomorrow at 9am" or '
            '"2027-02-01 09:00".'
        ).format(text=text[:100])
    )


@inbox.command()
@ids_argument
@click.option("--undo", is_flag=True, help="Mark them unread.")
@json_option
def read(ids: tuple[int, ...], undo: bool) -> None:
    """Mark items read. One that has recovered then closes."""
    desk = Desk()
    desk.mark_read(ids, not undo)
    _report(desk, ids, as_read=True)


@inbox.command()
@click.argument("item_id", metavar="ID", type=ID)
@click.option(
    "--agent",
    type=click.Choice(get_args(ModelAgent), case_sensitive=False),
    help="For a script's finding. By default, the agent that most of your tasks use.",
)
@wait_option
@json_option
def fix(item_id: int, agent: ModelAgent | None, no_wait: bool) -> int:
    """Have an agent mend a finding, on a branch from today's base and under the task's verify.

    Exit code: 3 if there is a fix to review, 1 if the run failed.
    """
    from yoda_desk.cli.runs.run import finish

    desk = Desk()
    return finish(desk, [desk.fix(item_id, agent, attended=on_terminal() and not no_wait)], no_wait)


@inbox.command()
@click.argument("item_id", metavar="ID", type=ID)
@click.argument("name")
@click.option(
    "--happened", is_flag=True, help="Run nothing: say that an action whose end is unknown did happen."
)
@json_option
def act(item_id: int, name: str, happened: bool) -> int:
    """Run one of the task's actions on an item, and wait for its result."""
    from yoda_desk.cli.runs.watch import ticks

    desk = Desk()
    names = {name_key(action.name): action.name for action in desk.read(actions_of, item_id)}
    if (chosen := names.get(name_key(name))) is None:
        problem = tr('Item {id} has no action "{name}".').format(id=item_id, name=name)
        raise InputError(with_suggestion(problem, name, names.values()))
    (desk.confirm_action if happened else desk.run_action)(item_id, chosen)
    with closing(ticks(desk.home)) as waiting:
        for _ in filter(None, waiting):
            action = desk.read(items.actions_of, item_id)[chosen]
            if action.state not in ("waiting", "running"):
                answer(action_shape(action), *action_lines(action, desk.read(items.get, item_id).key))
                return 0 if action.state == "done" else 1
    raise YodaError(
        tr(
            "The engine stopped, so it is not known whether {action} happened. It will not repeat by itself."
        ).format(action=chosen)
    )
