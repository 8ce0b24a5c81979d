"""`cloud`."""

from functools import partial

import click

from yoda_desk.cli.options import (
    TASK_NAME,
    json_option,
    name_argument,
    named_tasks,
    with_consent,
)
from yoda_desk.cli.output import answer, indented, local_time, say_json, table, wants_json, warn
from yoda_desk.client import cloud as commands
from yoda_desk.client.desk import Desk
from yoda_desk.domain.cloud.link import Link
from yoda_desk.domain.language import tr, tr_later
from yoda_desk.domain.shapes import iso_time
from yoda_desk.store import cloud as links
from yoda_desk.store import tasks

_PLACES = {
    "waiting": tr_later("here, until it is pushed"),
    "cloud": tr_later("on GitHub"),
    "leaving": tr_later("here; GitHub is stopping"),
    "off": tr_later("here"),
}


@click.group()
def cloud() -> None:
    """Run tasks on GitHub Actions, so that they go on while this computer is off."""


def _shape(link: Link) -> dict[str, object]:
    return {
        "task": link.name,
        "stage": link.stage,
        "repository": link.repository,
        "page": link.page,
        "files": link.files,
        "secrets": link.secrets,
        "checked_at": iso_time(link.checked_at),
        "result_at": iso_time(link.result_at),
        "problem": link.problem,
    }


def _show(found: list[Link]) -> None:
    if wants_json():
        return say_json([_shape(link) for link in found])
    rows = (
        [
            link.name,
            tr("nowhere: paused") if link.stage == "cloud" and link.switched_off else tr(_PLACES[link.stage]),
            link.repository,
            local_time(link.result_at),
            local_time(link.checked_at),
            link.problem or "",
        ]
        for link in found
    )
    table(
        [tr("TASK"), tr("WHERE"), tr("REPOSITORY"), tr("LAST RESULT"), tr("CHECKED"), tr("PROBLEM")],
        rows,
        tr("No task is on GitHub."),
    )


@cloud.command()
@name_argument
@click.option(
    "--source", metavar="URL|WHEEL", help="Where the workflow gets Yoda Desk: a git URL or a wheel."
)
@click.option("--repository", metavar="OWNER/NAME", help="By default, that of the folder's remote.")
@click.option(
    "--public", is_flag=True, help="Run even in a public repository, where anyone can read results."
)
@click.option(
    "--accept-env", is_flag=True, help="You have read the values of `env`, and they may be committed."
)
@json_option
def export(name: str, source: str | None, repository: str | None, public: bool, accept_env: bool) -> None:
    """Write the task's workflow into its repository, for you to commit and push."""
    desk = Desk()
    write = partial(commands.export, desk, desk.read(tasks.named, name).id, source, repository, public)
    link = with_consent(lambda yes: write(accept_env=yes), accept_env, tr("Write them into the workflow?"))
    lines = [
        tr("Commit and push this to the default branch of {repository}:").format(repository=link.repository)
    ]
    lines += map(indented, link.files)
    if link.secrets:
        lines.append(tr("It needs these repository secrets:"))
        lines += (f"  gh secret set {secret} --repo {link.home}" for secret in link.secrets)
    if link.stage == "waiting":
        lines.append(tr("The task goes on running here until GitHub has the workflow."))
    answer(_shape(link), *lines)


@cloud.command()
@json_option
def status() -> None:
    """List the tasks that are on GitHub. It asks nobody."""
    _show(Desk().read(links.in_use))


@cloud.command()
@click.argument("names", metavar="[NAME]...", type=TASK_NAME, nargs=-1)
@json_option
def pull(names: tuple[str, ...]) -> int:
    """Collect results now. The engine does so every 5 minutes."""
    desk = Desk()
    task_ids = [record.id for record in named_tasks(desk, names)]
    pulled = [
        commands.pull(desk, one) for one in task_ids or [link.task_id for link in desk.read(links.in_use)]
    ]
    _show(pulled)
    return int(any(link.problem for link in pulled))


@cloud.command()
@name_argument
@json_option
def stop(name: str) -> int:
    """Run the task here again, and disable its workflow."""
    desk = Desk()
    link = commands.stop(desk, desk.read(tasks.named, name).id)
    answer(
        _shape(link),
        tr("{name} runs here again. You can delete .github/workflows/{file}.").format(
            name=link.name, file=link.file
        ),
    )
    if link.problem:
        warn(
            "yoda-desk: "
            + tr("Its workflow may still run. {problem} Disable it at {page}").format(
                problem=link.problem, page=link.page
            )
        )
    return int(bool(link.problem))
