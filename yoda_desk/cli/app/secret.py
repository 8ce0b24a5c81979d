"""`secret`."""

import sys

import click

from yoda_desk.cli.options import json_option, text_from_stdin
from yoda_desk.cli.output import answer, say_json, table, wants_json
from yoda_desk.client.desk import Desk
from yoda_desk.domain.errors import InputError
from yoda_desk.domain.language import tr
from yoda_desk.domain.tasks.proposal import secrets_of
from yoda_desk.domain.tasks.validation import check_variable
from yoda_desk.store import state, tasks

_MAX_BYTES = 64 * 1024


@click.group()
def secret() -> None:
    """Keep secrets in the system keyring, for tasks to name."""


@secret.command("set", context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
@click.argument("name")
@json_option
@click.pass_context
def set_secret(ctx: click.Context, name: str) -> None:
    """Store one. The value comes from a hidden prompt, or from standard input."""
    if ctx.args or "=" in name:
        raise InputError(
            tr("Give only the name. A value in a command line stays in your history, and others can see it.")
        )
    check_variable(name)
    if sys.stdin and sys.stdin.isatty():
        value = click.prompt(tr("Value of {name}").format(name=name), hide_input=True, err=True)
    else:
        value = text_from_stdin(tr("The value"), _MAX_BYTES).removesuffix("\n").removesuffix("\r")
    if not value:
        raise InputError(tr("The value is empty."))
    Desk().set_secret(name, value)
    answer({"name": name, "set": True}, tr("{name} is stored in the keyring.").format(name=name))


@secret.command()
@click.argument("name")
@json_option
def rm(name: str) -> None:
    """Remove one."""
    Desk().remove_secret(name)
    answer({"name": name, "set": False}, tr("{name} is removed.").format(name=name))


@secret.command("list")
@json_option
def list_secrets() -> None:
    """List the names that are set or that tasks use, never the values."""
    stored, records = Desk().read(lambda db: (state.secret_names(db), tasks.every(db)))
    users: dict[str, list[str]] = {name: [] for name in stored}
    for task in (record.task for record in records):
        for name in secrets_of(task):
            users.setdefault(name, []).append(task.name)
    if wants_json():
        return say_json(
            [{"name": name, "set": name in stored, "tasks": users[name]} for name in sorted(users)]
        )
    rows = (
        [name, tr("yes") if name in stored else tr("no"), ", ".join(users[name])] for name in sorted(users)
    )
    table([tr("SECRET"), tr("SET"), tr("TASKS")], rows, tr("There are no secrets."))
