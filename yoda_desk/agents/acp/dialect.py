"""What the protocol leaves to each agent."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import msgspec

from yoda_desk.agents.base import Job
from yoda_desk.agents.faults import Cli, Failure
from yoda_desk.agents.link import Json
from yoda_desk.agents.sandbox import Sandbox
from yoda_desk.domain.agents import Model, Payer
from yoda_desk.domain.language import tr
from yoda_desk.domain.permissions.calls import Call
from yoda_desk.domain.runs.run import Fault

_STRING = r'("(?:[^"\\]|\\.)*")'


@dataclass(frozen=True)
class Launch:
    command: list[str]
    #: Added to the job's environment.
    env: dict[str, str]
    #: The names of the user's MCP servers.
    servers: tuple[str, ...]
    #: Entries for `session/new` that take the place of the user's own.
    replacements: tuple[Json, ...] = ()


class Dialect(ABC):
    """Made for one run. A `tool` is the agent's updates on one tool call, merged."""

    cli: ClassVar[Cli]
    #: Our report tool, as the model sees it.
    report_tool: ClassVar[str]
    #: In the output of a call that the agent itself refused.
    refusal: ClassVar[re.Pattern[str]]
    #: In its log. The first group is the name of an MCP server that did not start.
    server_failure: ClassVar[re.Pattern[str]]
    #: In its log or its thoughts. The first group is an error after which it may call the model again.
    model_error: ClassVar[re.Pattern[str]]
    #: Under HOME: where it keeps skills, and output that it tells the model to read.
    own_folders: ClassVar[tuple[str, ...]]
    #: It tells the tokens of each model call, and a prompt's `usage` covers them all.
    counts_tokens: ClassVar[bool] = False
    #: A prompt that calls no model. It waits for MCP servers, and for a loaded session's history.
    idle_prompt: ClassVar[str]

    def __init__(self, job: Job, sandbox: Sandbox | None = None) -> None:
        self.job, self.sandbox = job, sandbox

    @abstractmethod
    async def launch(self) -> Launch:
        """How to start it so that it asks about every call, and with only the task's MCP servers."""

    @abstractmethod
    def calls(self, tool: Json) -> list[Call]:
        """Empty for what needs no leave and is no work on the task, such as a to-do list or the report."""

    @abstractmethod
    async def skills(self, launch: Launch) -> list[str]:
        """The names of those that the model could load."""

    @abstractmethod
    def payer(self, model: str) -> Payer | None: ...

    def totals(self, session_id: str) -> tuple[int, float | None]:
        """The conversation's tokens and cost so far, where the protocol does not tell them."""
        return 0, None

    async def denial(self, call: Call) -> str | None:
        """Why the user's own guards deny it."""
        return None

    def options(self, models: list[Model]) -> dict[str, str]:
        """Config options to set on a session that offers these models."""
        return {}

    def unknown_tool(self, tool: Json) -> str | None:
        """Its name, if this was a call to a tool that the run does not have."""
        return None

    def untold_tools(self, session_id: str) -> list[str]:
        """Such tools that were called since the last look, where the protocol does not tell of them."""
        return []

    def filed_log(self) -> list[str]:
        """The lines of its log so far, if they don't come on standard error."""
        return []

    def approved(self, tool: Json) -> None:
        """The call is about to run."""
        return

    def worked(self, tool: Json, output: str) -> bool:
        return bool(tool["status"] == "completed")


def read_settings(path: Path) -> Json:
    """Empty if there is no such file."""
    return parse_settings(path.read_text("utf-8-sig", errors="replace"), path) if path.is_file() else {}


def parse_settings(text: str, source: Path | str) -> Json:
    """JSON with comments and trailing commas, as the agents read it."""
    for extra in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[}\]])"):
        text = re.sub(f"{_STRING}|{extra}", r"\1", text, flags=re.S)
    try:
        return msgspec.json.decode(text.strip() or "{}", type=Json)
    except msgspec.DecodeError as error:
        raise unreadable(source, error) from None


def unreadable(source: Path | str, error: Exception) -> Failure:
    problem = tr("{source} cannot be read, so its deny rules cannot be kept. Correct it.").format(
        source=source
    )
    return Failure(Fault("isolation", problem, str(error)))
