"""Arguments and options that many commands share."""

import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from yoda_desk.cli.output import warn
from yoda_desk.client.desk import Desk
from yoda_desk.domain.errors import InputError, NeedsConsent, YodaError
from yoda_desk.domain.language import tr
from yoda_desk.domain.tasks.task import TaskRecord
from yoda_desk.domain.text import name_key
from yoda_desk.store import tasks

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_T = TypeVar("_T")
_LARGEST_ID = 2**63 - 1


class _Id(click.ParamType):  # type: ignore[type-arg]
    name = "id"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        digits = str(value).strip().removeprefix("#")
        if not (digits.isdecimal() and len(digits) < 20 and int(digits) <= _LARGEST_ID):
            self.fail(
                tr('"{text}" is not an id. `yoda-desk runs` and `inbox` list them.').format(
                    text=digits[:100]
                ),
                param,
                ctx,
            )
        return int(digits)


class _TaskName(click.types.StringParamType):
    name = "name"

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        try:
            names = [record.task.name for record in Desk().read(tasks.every)]
        except YodaError:
            return []
        return [CompletionItem(name) for name in names if name_key(name).startswith(name_key(incomplete))]


ID, TASK_NAME = _Id(), _TaskName()


def _remember_json(ctx: click.Context, _option: click.Parameter, given: bool) -> None:
    if given:
        ctx.meta["json"] = True


json_option = click.option(
    "--json", is_flag=True, expose_value=False, callback=_remember_json, help="Print JSON."
)
confirm_option = click.option("--confirm", is_flag=True, help="Confirm the permission mode auto or full.")
yes_option = click.option("-y", "--yes", is_flag=True, help="Don't ask.")
wait_option = click.option("--no-wait", is_flag=True, help="Queue it and return at once.")
run_argument = click.argument("run_id", metavar="RUN", type=ID)
name_argument = click.argument("name", type=TASK_NAME)
names_argument = click.argument("names", metavar="NAME...", type=TASK_NAME, nargs=-1, required=True)


def named_tasks(desk: Desk, names: Iterable[str]) -> list[TaskRecord]:
    """Each once. InputError if one does not exist."""
    records = [desk.read(tasks.named, name) for name in names]
    return list({record.id: record for record in records}.values())


def on_terminal() -> bool:
    """Whether a person can be asked."""
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))


def ask_first(question: str, yes: bool) -> None:
    """Asks only on a terminal, so that no script ever hangs."""
    if not yes and on_terminal() and not click.confirm(question, err=True):
        raise YodaError(tr("Nothing was changed."))


def with_consent(attempt: Callable[[bool], _T], given: bool, question: str) -> _T:
    """`attempt` is told whether the person consents. If it needs that, a terminal asks."""
    try:
        return attempt(given)
    except NeedsConsent as refusal:
        if not on_terminal():
            raise
        warn(refusal.reason)
        ask_first(question, yes=False)
        return attempt(True)


def read_stdin(limit: int) -> bytes:
    """At most one byte more than `limit`, which is enough to refuse it."""
    if not sys.stdin:
        raise InputError(tr("Standard input is closed."))
    return sys.stdin.buffer.read(limit + 1)


def text_from_stdin(what: str, limit: int) -> str:
    content = read_stdin(limit)
    if len(content) > limit:
        raise InputError(
            tr("{what} is larger than the limit of {limit} KB.").format(what=what, limit=limit // 1024)
        )
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(tr("{what} is not UTF-8 text.").format(what=what)) from None
