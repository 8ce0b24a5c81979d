"""The command line's entry: finding a command, and turning errors into messages and exit codes."""

import atexit
import gc
import io
import sys
from importlib import import_module

import click

from yoda_desk import __version__
from yoda_desk.cli.help_texts import translated
from yoda_desk.cli.options import json_option
from yoda_desk.cli.output import warn
from yoda_desk.domain.errors import InputError, YodaError
from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.tasks.keys import with_suggestion

#: Each command's module and function. A module is imported only when its command is used.
COMMANDS = {
    "agents": "app.agents:agents",
    "apply": "runs.changes:apply",
    "autostart": "app.autostart:autostart",
    "backup": "app.backup:backup",
    "cancel": "runs.run:cancel",
    "cloud": "cloud.cloud:cloud",
    "code": "runs.review:code",
    "comment": "runs.review:comment",
    "completion": "app.completion:completion",
    "continue": "runs.run:continue_run",
    "diff": "runs.changes:diff",
    "discard": "runs.changes:discard",
    "doctor": "app.doctor:doctor",
    "engine": "app.engine:engine",
    "import": "tasks.importing:import_",
    "inbox": "inbox.inbox:inbox",
    "log": "runs.log:log",
    "mcp": "app.mcp:mcp",
    "notes": "tasks.notes:notes",
    "pause-all": "app.engine:pause_all",
    "poll": "triggers.poll:poll",
    "pr": "runs.review:pull_request",
    "proposals": "tasks.proposals:proposals",
    "push": "runs.changes:push",
    "queue": "runs.history:queue",
    "replay": "runs.replay:replay",
    "reply": "runs.run:reply",
    "resume-all": "app.engine:resume_all",
    "retry": "runs.run:retry",
    "routine": "cloud.routine:routine",
    "run": "runs.run:run_now",
    "runs": "runs.history:list_runs",
    "secret": "app.secret:secret",
    "settings": "app.settings:settings",
    "status": "app.status:status",
    "task": "tasks.task:task",
    "token": "triggers.token:token",
    "undo": "runs.changes:undo",
    "when": "tasks.when:when",
}
FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing:
                return None
            problem = tr('There is no command "{name}".').format(name=cmd_name)
            ctx.fail(with_suggestion(problem, cmd_name, COMMANDS))
        module, _, function = COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(f"yoda_desk.cli.{module}"), function)
        return translated(command)


@click.group(
    cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, message="%(prog)s %(version)s")
@json_option
def commands() -> None:
    """Runs coding agents on a schedule, and shows only what needs a person.

    With no command, it opens the tray app. With --tray, it starts that without its window.
    """


def run(arguments: list[str]) -> int:
    # Collecting every class and function on the way out would be a seventh of a listing's time.
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:], "--help"]
    try:
        arguments = [argument.encode(errors="surrogateescape").decode() for argument in arguments]
        code = translated(commands).main(
            arguments, "yoda-desk", standalone_mode=False, windows_expand_args=False
        )
        return int(code or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        warn(error.format_message())
        return BAD_INPUT
    except click.UsageError as error:
        return _fail(_usage_problem(error), BAD_INPUT)
    except (click.Abort, KeyboardInterrupt):
        return INTERRUPTED
    except InputError as error:
        return _fail(str(error), BAD_INPUT)
    except UnicodeError as error:
        return _fail(
            tr("An argument or a path is not UTF-8 text, or the locale cannot hold it: {error}.").format(
                error=error
            ),
            BAD_INPUT,
        )
    except (YodaError, OSError) as error:
        return _fail(str(error), FAILED)


def _usage_problem(error: click.UsageError) -> str:
    problem = " ".join(error.format_message().split())
    if not problem.rstrip(")）").endswith((".", "?", "。", "？")):
        problem = tr("{problem}.").format(problem=problem)
    # click has no class for this error, so it is known by how click's own text starts in this language.
    extra = trn("Got unexpected extra argument ({args})", "Got unexpected extra arguments ({args})", 1)
    if problem.startswith(extra.partition("{")[0].rstrip(" (")):
        told = tr("{problem} Put quotes around text with spaces. See `{command} --help`.")
    else:
        told = tr("{problem} See `{command} --help`.")
    return told.format(problem=problem, command=error.ctx.command_path if error.ctx else "yoda-desk")


def _fail(message: str, code: int) -> int:
    warn(f"yoda-desk: {message}")
    return code
