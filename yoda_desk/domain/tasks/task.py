"""A task: what the user asked for (`Task`), and where it stands (`TaskRecord`)."""

import os
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

AgentName = Literal["claude", "codex", "gemini", "opencode", "command", "reminder"]
Effort = Literal["minimal", "low", "medium", "high", "xhigh", "max"]
ModelAgent = Literal["claude", "codex", "gemini", "opencode"]
Mode = Literal["read-only", "edit", "auto", "full"]
GitHubEvent = Literal["pull_request", "release"]
RuleKey = Literal["allow", "deny", "must_run"]
Hold = Literal["paused", "draft", "finished"]
TaskState = Literal["active", "paused", "braked", "draft", "finished"]

MODEL_AGENTS: tuple[AgentName, ...] = ("claude", "codex", "gemini", "opencode")
RISKY_MODES = ("auto", "full")
RULE_KEYS: tuple[RuleKey, ...] = get_args(RuleKey)
FOLDER_KEYS = ("workdir", "also_read")
GITHUB_PATTERNS = tuple(f"github_{name}" for name in ("author", "title", "body", "base", "head", "labels"))
GITHUB_FILTERS = (*GITHUB_PATTERNS, "github_draft", "github_merged", "github_forks")
MAX_TASK_FILE_BYTES = 1024 * 1024


class Action(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A side effect that the engine performs once per finding."""

    name: str
    command: str
    approval: Literal["ask", "auto"] = "ask"
    secrets: tuple[str, ...] = ()


class Task(Struct, frozen=True, kw_only=True):
    """The keys of a task file. `validation.parse_task` is the way to make one from outside data."""

    name: str
    instructions: str
    workdir: str | tuple[str, ...] = ""
    description: str = ""
    lessons: tuple[str, ...] = ()
    agent: AgentName = "claude"
    model: str | None = None
    effort: Effort | None = None
    fallback: str | None = None
    worktree: bool | None = None
    base: str | None = None
    copy_files: tuple[str, ...] = ()
    keep_files: tuple[str, ...] = ()

    permission_mode: Mode = "read-only"
    sandbox: bool = True
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    also_read: tuple[str, ...] = ()
    mcp_servers: tuple[str, ...] = ()
    network: bool | tuple[str, ...] | None = None
    env: dict[str, str] = {}
    secrets: tuple[str, ...] = ()
    agent_secrets: tuple[str, ...] = ()

    schedule: str = "manual"
    timezone: str | None = None
    jitter: str = "2m"
    catch_up: str = "7d"
    expires: str | None = None
    until: str | None = None
    paused: bool = False

    github: GitHubEvent | None = None
    github_author: tuple[str, ...] = ()
    github_title: tuple[str, ...] = ()
    github_body: tuple[str, ...] = ()
    github_base: tuple[str, ...] = ()
    github_head: tuple[str, ...] = ()
    github_labels: tuple[str, ...] = ()
    github_draft: bool = False
    github_merged: bool = False
    github_forks: bool = False

    only_if_changed: bool = False
    gate: str | None = None
    each: str | None = None
    each_limit: int = 5
    setup: str | None = None
    verify: str | None = None
    repairs: int = 0
    protect: tuple[str, ...] = ()
    must_run: tuple[str, ...] = ()
    checker: ModelAgent | None = None
    checker_model: str | None = None
    expect_changes: bool = False
    pull_request: bool = False
    surface: Literal["news", "always"] | None = None
    thread: bool = False

    timeout: str = "30m"
    retries: int = 0
    pause_after_failures: int = 3
    budget_per_run: float = 5.0
    budget_per_day: float = 20.0
    tokens_per_run: int = 30_000_000
    tokens_per_day: int = 100_000_000
    max_runs_per_day: int = 0

    actions: tuple[Action, ...] = ()

    @property
    def folders(self) -> tuple[str, ...]:
        """One run is made in each. A reminder's only folder is ""."""
        return (self.workdir,) if isinstance(self.workdir, str) else self.workdir

    @property
    def starts_by_itself(self) -> bool:
        return self.schedule != "manual" or bool(self.github)

    @property
    def uses_model(self) -> bool:
        return self.agent not in ("command", "reminder")


class TaskRecord(Struct, frozen=True, kw_only=True):
    """A stored task. Times here, as everywhere inside the app, are seconds since the epoch."""

    id: str
    task: Task
    created_at: float
    hold: Hold | None = None
    #: The schedule's next time. Every earlier one has a run or a skip.
    next_due_at: float | None = None
    #: That time plus the task's jitter.
    next_run_at: float | None = None
    #: The zone that those were worked out in.
    zone: str = "UTC"
    braked_folders: tuple[str, ...] = ()
    #: Why the stored task cannot be read. `task` then holds only its name.
    damage: str | None = None

    @property
    def state(self) -> TaskState:
        if self.hold:
            return self.hold
        return "braked" if set(self.task.folders) <= set(self.braked_folders) else "active"


def is_edited(was: Task | None, now: Task) -> bool:
    """Since a run took `was` as its snapshot. A pause is no edit, nor is the model that a first run pins."""
    return was is not None and replace(was, paused=now.paused, model=was.model or now.model) != now


def checker_task(task: Task) -> Task:
    """It may read what the task's agent may, and nothing that widens that agent reaches it."""
    agent = task.checker or task.agent
    return Task(
        name=task.name,
        instructions="Say whether the work supports the report.",
        workdir=task.workdir,
        agent=agent,
        model=task.checker_model or (task.model if agent == task.agent else None),
        worktree=task.worktree,
        sandbox=task.sandbox,
        deny=task.deny,
        also_read=task.also_read,
        env=task.env,
        agent_secrets=task.agent_secrets,
        timeout=task.timeout,
    )


def new_task_id() -> str:
    return os.urandom(5).hex()
