"""`run`, `retry`, `reply`, `continue` and `cancel`."""

import os
import sys
from typing import get_args

import click

from yoda_desk.cli.options import (
    ID,
    confirm_option,
    json_option,
    name_argument,
    on_terminal,
    run_argument,
    text_from_stdin,
    wait_option,
)
from yoda_desk.cli.output import answer, say_json, wants_json, warn
from yoda_desk.cli.runs.progress import see_through
from yoda_desk.cli.wording import outcome
from yoda_desk.client.desk import Desk
from yoda_desk.domain.errors import InputError
from yoda_desk.domain.language import tr
from yoda_desk.domain.runs.run import MAX_INPUT_BYTES, Run
from yoda_desk.domain.shapes import run_shape
from yoda_desk.domain.tasks.task import Mode
from yoda_desk.store import runs, tasks


def finish(desk: Desk, started: list[Run], no_wait: bool) -> int:
    if not no_wait:
        return see_through(desk, started)
    answer(
        [run_shape(run) for run in started],
        *(tr("Run {id}: {outcome}").format(id=run.id, outcome=outcome(run).text) for run in started),
    )
    return 0


@click.command("run")
@name_argument
@click.option("--input", "text", metavar="TEXT", help='Data for the run. "-" reads standard input.')
@click.option("--key", metavar="KEY", help="Run once for this key: a repeat returns the existing run.")
@click.option("--unattended", is_flag=True, help="Exactly as a timer's run that is due now.")
@wait_option
@json_option
def run_now(name: str, text: str | None, key: str | None, unattended: bool, no_wait: bool) -> int:
    """Run a task now, with live progress and approvals. Ctrl-C cancels.

    Exit code: 0 silent or skipped, 1 failed or cancelled, 3 findings.
    """
    desk = Desk()
    record = desk.read(tasks.named, name)
    if text == "-":
        text = text_from_stdin(tr("The input"), MAX_INPUT_BYTES)
    attended = on_terminal() and not (unattended or no_wait)
    started = desk.run_now(record.id, attended=attended, unattended=unattended, input_text=text, key=key)
    return finish(desk, started, no_wait)


@click.command()
@run_argument
@click.option(
    "--allow",
    "rules",
    metavar="RULE",
    multiple=True,
    help="First add this rule to the task, or to a reply alone.",
)
@wait_option
@json_option
def retry(run_id: int, rules: tuple[str, ...], no_wait: bool) -> int:
    """Run again with the same input, or queue a queue item again."""
    desk = Desk()
    run = desk.read(runs.get, run_id)
    if run.state != "finished":
        raise InputError(tr("Run {id} has not ended.").format(id=run_id))
    return finish(
        desk, [desk.run_again(run_id, attended=on_terminal() and not no_wait, allow=rules)], no_wait
    )


@click.command()
@click.argument("item_id", metavar="ID", type=ID)
@click.argument("text")
@click.option("--mode", type=click.Choice(get_args(Mode), case_sensitive=False), help="For this reply only.")
@click.option("--keep", is_flag=True, help="Also keep it as a lesson, for every later run.")
@confirm_option
@wait_option
@json_option
def reply(item_id: int, text: str, mode: Mode | None, keep: bool, confirm: bool, no_wait: bool) -> int:
    """Reply to an inbox item: the agent continues that conversation."""
    desk = Desk()
    if text == "-":
        text = text_from_stdin(tr("The reply"), MAX_INPUT_BYTES)
    run = desk.follow_up(
        item_id, text, mode, attended=on_terminal() and not no_wait, confirm=confirm, keep=keep
    )
    return finish(desk, [run], no_wait)


@click.command("continue")
@run_argument
@json_option
def continue_run(run_id: int) -> int:
    """Go on with a run's conversation in the agent's own interface.

    It gets a worktree that later runs leave alone. With --json, the command is printed and not started.
    """
    if not (on_terminal() or wants_json()):
        raise InputError(tr("The agent's interface needs a terminal. With --json, its command is printed."))
    terminal = Desk().terminal(run_id)
    if wants_json():
        say_json(terminal)
        return 0
    warn(tr("Continuing in {cwd}").format(cwd=terminal.cwd))
    env = {**os.environ, **terminal.env, "PWD": terminal.cwd}
    if sys.platform == "win32":  # its exec would return to the shell at once
        import subprocess
        from pathlib import Path

        from yoda_desk.system.processes import resolve

        return subprocess.call(resolve(terminal.command, Path(terminal.cwd), env), cwd=terminal.cwd, env=env)
    os.chdir(terminal.cwd)
    os.execvpe(terminal.command[0], terminal.command, env)


@click.command()
@run_argument
@json_option
def cancel(run_id: int) -> None:
    """End a run and its processes. What it changed is kept."""
    desk = Desk()
    desk.read(runs.get, run_id)
    desk.cancel_run(run_id)
    run = desk.read(runs.get, run_id)
    answer(run_shape(run), tr("Run {id}: {outcome}").format(id=run_id, outcome=outcome(run).text))
