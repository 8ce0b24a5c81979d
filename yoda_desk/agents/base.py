"""The interface between the pipeline and an agent."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from yoda_desk.domain.duration import parse_duration
from yoda_desk.domain.permissions.calls import Call, Offer, Place
from yoda_desk.domain.runs.run import Fault
from yoda_desk.domain.tasks.task import Task


@dataclass(frozen=True, kw_only=True)
class Job:
    """One start of an agent."""

    #: `instructions` are the user's own words, and may invoke their skills.
    task: Task
    place: Place
    #: The whole environment of the agent's process.
    env: Mapping[str, str]
    #: For our own files, such as settings. The agent has no access, and it is deleted after the run.
    private: Path
    #: Our standing orders, for the system prompt where the agent has one. It holds no outside text.
    briefing: str = ""
    #: Outside text, marked as such: known findings and the run's input. Nothing in it may be expanded.
    data: str = ""
    #: The conversation to continue. If it is lost, the agent notes that and starts anew.
    resume: str | None = None
    #: The most that this run may cost.
    budget_usd: float | None = None
    #: 0 is no cap.
    max_tokens: int = 0
    #: The task's folder in the user's own checkout, where `place` is a worktree.
    workdir: str = ""
    #: Rules for the calls that would show what the model must not see. `hidden.py` fills it.
    hidden: list[str] = field(default_factory=list)

    @property
    def command_milliseconds(self) -> int:
        """How long an agent is to let one command run. JavaScript's timers hold no more than 31 bits."""
        return min(int(parse_duration(self.task.timeout) * 1000), 2**31 - 1)


@dataclass
class Result:
    """Filled in as the run goes, so that a cancelled run still tells what it knew."""

    #: Decoded JSON, not yet validated. None if no report came.
    report: object = None
    fault: Fault | None = None
    #: Of this run alone, also in a resumed conversation. None if unknown.
    cost_usd: float | None = None
    tokens: int | None = None
    session_id: str | None = None
    #: Absolute paths that the agent's edit tools wrote.
    written: set[str] = field(default_factory=set)
    #: Commands ran in the sandbox.
    sandboxed: bool = False
    #: Set where what commands left in the worktree is thrown away. True of a file that is to be kept.
    is_meant: Callable[[Path], bool] | None = None


@dataclass(frozen=True)
class Answer:
    allowed: bool
    #: For the model, when denied.
    message: str = ""
    #: The rules that a person just added, which hold for the rest of this run too.
    rules: tuple[str, ...] = ()


class Host(Protocol):
    """The pipeline, as an agent sees it. The call that delivers the report is never passed on."""

    result: Result

    @property
    def allow(self) -> Sequence[str]:
        """The task's allow rules, with those added during this run."""

    def message(self, text: str) -> None:
        """The agent said this: a whole message, not a fragment."""

    def output(self, stream: str, text: str) -> None:
        """A script printed this, on "stdout" or "stderr"."""

    def mask(self, text: str) -> str:
        """For text that is about to be cut. All else is masked on its way in."""

    def note(self, text: str) -> None:
        """A remark for the transcript, such as a retry."""

    def call_started(self, call_id: str, call: Call) -> None:
        """Comes before `ask`, `call_denied` and `call_ended` for that id."""

    def call_ended(self, call_id: str, ok: bool, output: str) -> None:
        """Ignored for a call that was denied."""

    def call_denied(self, call_id: str, offer: Offer, why: str, expected: bool = False) -> None:
        """It was denied without asking. Ignored if already denied. One that is `expected` makes no item."""

    async def ask(self, call_id: str, call: Call, offer: Offer) -> Answer:
        """Decide on a call that the mode and `allow` don't cover, or that `deny` touches.

        Records a denial itself. May wait minutes for a person; cancel it if the agent withdraws.
        """
