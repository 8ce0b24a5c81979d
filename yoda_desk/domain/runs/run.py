"""A run, from its place in the queue to its verdict."""

from typing import Literal

from msgspec import Struct

from yoda_desk.domain.permissions.calls import Denial
from yoda_desk.domain.runs.commits import CommitRange
from yoda_desk.domain.runs.report import Finding, Report
from yoda_desk.domain.tasks.task import AgentName, Mode

Trigger = Literal["timer", "manual", "queue", "follow_up", "fix", "http", "github", "cloud", "replay"]
RunState = Literal["queued", "running", "finished"]
Outcome = Literal["skipped", "cancelled", "failed", "findings", "silent"]
SkipReason = Literal["overlap", "missed", "paused", "braked", "budget"]
#: In order of precedence.
FailureReason = Literal[
    "interrupted",
    "timeout",
    "workspace",
    "secret",
    "each",
    "github",
    "gate",
    "setup",
    "agent_missing",
    "signed_out",
    "no_credit",
    "isolation",
    "policy",
    "mcp_server",
    "skill",
    "usage_limit",
    "budget",
    "agent_error",
    "protected",
    "denied",
    "no_report",
    "could_not_check",
    "checked_nothing",
    "usual_check",
    "verify",
    "disputed",
    "checker",
    "no_changes",
    "stale_base",
    "pull_request",
]
#: The programs that the agent ran in each of a task's last good runs, the oldest first.
Usual = tuple[tuple[str, ...], ...]

#: Causes that lie with the agent and not with one task. Each is one item, however many tasks meet it.
SHARED_REASONS = ("agent_missing", "signed_out", "no_credit", "usage_limit")
MAX_INPUT_BYTES = 256 * 1024


class Fault(Struct, frozen=True):
    """Something that went wrong in a run."""

    reason: FailureReason
    #: Plain text: the cause, and the cure where one is known.
    message: str
    #: What a script or CLI printed about it.
    output: str = ""
    #: Likely to pass by itself: offline, a server error, a rate limit.
    passing: bool = False
    #: When a usage limit ends.
    resets_at: float | None = None
    #: The step that a timeout or an interruption cut short.
    step: str | None = None


class Base(Struct, frozen=True, kw_only=True):
    """The commit that a worktree started from."""

    name: str
    commit: str
    #: Commits of the user's checkout that the base lacks.
    local_commits: int = 0
    #: Why it could not be fetched. The base is then an old one.
    fetch_error: str | None = None
    #: That error was a lack of network, not a refusal.
    offline: bool = False


class Changes(Struct, frozen=True, kw_only=True):
    """What the agent changed."""

    #: The first thousand paths; `file_count` counts them all.
    files: tuple[str, ...]
    file_count: int
    added: int = 0
    removed: int = 0
    #: The diff is `before`..`after`, and `branch` points at `after`. None where nothing was committed.
    branch: str | None = None
    before: str | None = None
    after: str | None = None
    #: Where the worktree was put, whole, because its changes could not be committed.
    set_aside: str | None = None
    why_aside: str = ""
    #: Those that the run was to leave alone.
    protected: tuple[str, ...] = ()


class Check(Struct, frozen=True):
    """A line of the evidence checklist."""

    label: str
    ok: bool
    note: str = ""


class Dispute(Struct, frozen=True):
    #: The key of the finding that it is about, or "" for the whole of the work.
    key: str
    reason: str


class Opinion(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the checker said of a run. Its cost is part of the run's."""

    agent: AgentName
    model: str | None = None
    disputes: tuple[Dispute, ...] = ()
    #: Why it gave no opinion.
    problem: str | None = None
    cost_usd: float | None = None
    tokens: int | None = None

    def against(self) -> list[str]:
        """Its reasons against the work as a whole, such as the changes."""
        return [dispute.reason for dispute in self.disputes if not dispute.key]


class FellBack(Struct, frozen=True):
    """The task's own agent, and why its fallback took the run."""

    agent: AgentName
    fault: Fault


class Evidence(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What is known of how a run went."""

    checks: tuple[Check, ...] = ()
    #: The first is the one that the run failed for.
    faults: tuple[Fault, ...] = ()
    report: Report | None = None
    denials: tuple[Denial, ...] = ()
    #: Only in runs of 0.1.0: rules for the calls that a person approved.
    approved: tuple[str, ...] = ()
    #: What the agent ran that is more than a reader.
    programs: tuple[str, ...] = ()
    #: The programs and packages that its worktree lacked.
    missing: tuple[str, ...] = ()
    opinion: Opinion | None = None
    base: Base | None = None
    commits: CommitRange | None = None
    changes: Changes | None = None
    #: Names in the run's attachments folder.
    attachments: tuple[str, ...] = ()
    #: The steps that were passed, such as "workspace" and "gate".
    passed: tuple[str, ...] = ()
    #: Of a run that failed or was cancelled: it may have done part of its work.
    tool_ran: bool = False
    #: It ran on a pull request from a fork, and so without these checks.
    fork: bool = False
    left_out: tuple[str, ...] = ()
    #: The address of the pull request that has its changes.
    pull_request: str | None = None
    agent: AgentName | None = None
    fell_back: FellBack | None = None
    session_id: str | None = None


class Run(Struct, frozen=True, kw_only=True):
    id: int
    task_id: str
    #: The task's name.
    task: str
    workdir: str
    trigger: Trigger
    key: str
    attempt: int = 1
    #: Earlier attempts that count against `retries`. Passing faults don't.
    tries: int = 0
    #: The queue item, pull request or release that the run is about.
    subject: str = ""
    #: The run that listed this item, or that this one follows up.
    parent_id: int | None = None
    #: The item that a follow-up replies to, and the permission mode chosen for that reply.
    item_id: int | None = None
    mode: Mode | None = None
    #: A person asked for it, so no pause, brake or budget holds it back.
    by_hand: bool = False
    #: A person is there to answer.
    attended: bool = False
    state: RunState = "queued"
    outcome: Outcome | None = None
    reason: str | None = None
    summary: str = ""
    #: The due times that this record stands for: above 1 for a gap, 0 if no timer caused it.
    due_count: int = 0
    #: For a gap, the last of them.
    due_at: float
    first_due_at: float | None = None
    not_before: float = 0
    started_at: float | None = None
    finished_at: float | None = None
    agent_started: bool = False
    model: str | None = None
    cost_usd: float | None = None
    tokens: int | None = None
    evidence: Evidence = Evidence()

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.evidence.report.findings if self.evidence.report else ()

    @property
    def good(self) -> bool:
        return self.agent_started and self.outcome in ("findings", "silent")


class Folder(Struct, frozen=True, kw_only=True):
    """What a task remembers, from run to run, about one of its folders."""

    task_id: str
    workdir: str
    #: Failures in a row, and the reason of the newest.
    failures: int = 0
    last_failure: str | None = None
    braked: bool = False
    last_good_at: float | None = None
    last_good_base: str | None = None
    #: The commits of the last good runs, newest first, with spaces between. An edit of the task keeps them.
    good_commits: str = ""
    usual: Usual = ()
    #: What the last good run, or a person, left for the next run, and when.
    notes: str = ""
    notes_at: float | None = None
    #: The conversation that a thread continues.
    session_id: str | None = None
    #: Since when passing faults have kept it from running.
    waiting_since: float | None = None
    #: The due times skipped since one last ran: the first, how many, and whether the user was told.
    skipped_since: float | None = None
    skipped_count: int = 0
    told_overdue: bool = False
