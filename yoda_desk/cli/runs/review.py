"""`code`, `comment` and `pr`: reading what a run saw, answering its changes, and proposing them."""

from pathlib import Path

import click

from yoda_desk.cli.options import json_option, on_terminal, run_argument, wait_option
from yoda_desk.cli.output import Styled, answer
from yoda_desk.cli.runs.run import finish
from yoda_desk.client import review
from yoda_desk.client.desk import Desk
from yoda_desk.domain.errors import InputError
from yoda_desk.domain.language import tr
from yoda_desk.domain.review import messages
from yoda_desk.domain.review.comments import Comment, parse_place
from yoda_desk.store import conversations, runs

_LINES_AROUND = 10


@click.command()
@run_argument
@click.argument("place", metavar="FILE:LINE")
@click.option("--editor", is_flag=True, help="Open your own copy of the file in your editor.")
@json_option
def code(run_id: int, place: str, editor: bool) -> None:
    """Show the lines around a place in a file, as the run saw them."""
    path, line = parse_place(place)
    source = review.source(Desk(), run_id, path)
    if editor:
        from yoda_desk.system.editor import open_editor

        return open_editor(Path(source.own_copy), line)
    texts = source.text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    if line > len(texts):
        raise InputError(tr("{path} has no line {line}.").format(path=source.path, line=line))
    near = {number: text for number, text in enumerate(texts, 1) if abs(number - line) <= _LINES_AROUND}
    answer(
        {"path": source.path, "commit": source.commit, "lines": near},
        *(
            Styled(f"{'>' if at == line else ' '}{at:>5}  {text}", bold=at == line)
            for at, text in near.items()
        ),
    )


@click.command()
@run_argument
@click.argument("words", metavar="FILE:LINE TEXT [FILE:LINE TEXT]...", nargs=-1, required=True)
@wait_option
@json_option
def comment(run_id: int, words: tuple[str, ...], no_wait: bool) -> int:
    """Comment on lines of a run's changes. They go to the agent as one reply."""
    if len(words) % 2:
        raise InputError(tr("Give each comment as FILE:LINE and then its text, in quotes."))
    comments = [
        Comment(*parse_place(place), text) for place, text in zip(words[::2], words[1::2], strict=True)
    ]
    desk = Desk()
    run = review.comment(desk, run_id, comments, attended=on_terminal() and not no_wait)
    return finish(desk, [run], no_wait)


@click.command("pr")
@run_argument
@click.option("--title", metavar="TEXT", help="By default, what the agent proposed.")
@click.option("--body", metavar="TEXT", help="By default, what the agent proposed.")
@click.option("--edit", is_flag=True, help="First edit both in your editor.")
@json_option
def pull_request(run_id: int, title: str | None, body: str | None, edit: bool) -> None:
    """Open a pull request with a run's changes as one commit of yours, and print its address."""
    desk = Desk()
    if edit:
        if not on_terminal():
            raise InputError(tr("--edit needs a terminal. Give --title and --body instead."))
        own = desk.read(lambda db: conversations.proposed_message(db, runs.get(db, run_id)))
        proposed = messages.message(title or own[0], own[1] if body is None else body)
        try:
            edited = click.edit(proposed, extension=".md", require_save=False) or ""
        except click.ClickException as error:
            raise InputError(error.message) from None
        title, _, body = edited.strip().partition("\n")
    url = review.open_pull_request(desk, run_id, title, body)
    answer({"run": run_id, "url": url}, url)
