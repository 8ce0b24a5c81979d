"""A task on GitHub Actions: what its workflow is given, and what is known of it here."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from yoda_desk.domain.duration import HOUR

#: Of the job and of the result. A workflow may have been written by another version than the one it installs.
FORMAT = 1
#: GitHub has started scheduled runs up to 19 hours late. After this long, a due time counts as missed.
GRACE = 24 * HOUR
#: The wait where no such delay is likely: a workflow that is not active, or a run that GitHub has created.
SHORT_GRACE = 3 * HOUR

Stage = Literal[
    "waiting",  # exported; a due time runs here once GitHub has said that it lacks the workflow
    "cloud",
    "leaving",  # it runs here again; the workflow is still to be switched off, or its last run to end
    "off",
]


class Job(Struct, frozen=True, kw_only=True):
    """All that the workflow knows of the task."""

    format: int
    #: The keys of a task file, without a folder. The schedule is "manual" or a cron line that GitHub takes.
    task: dict[str, Any]
    #: The task's folder within the repository.
    folder: str = ""
    #: None for the default branch.
    branch: str | None = None
    expires_at: float | None = None
    #: The user accepts that anyone can read the results.
    public: bool = False

    @property
    def digest(self) -> str:
        return digest_of(self)


def digest_of(value: object) -> str:
    from hashlib import blake2b

    return blake2b(msgspec.json.encode(value, order="sorted"), digest_size=12).hexdigest()


class Link(Struct, frozen=True, kw_only=True):
    """An exported task, and where it stands."""

    task_id: str
    #: The task's name, folder and digest at the export.
    name: str
    workdir: str
    version: str
    job: Job
    #: Such as "https://api.github.com", "octo/app" and "yoda-desk-audit-0a1b2c3d4e.yml".
    api_url: str
    repository: str
    file: str
    #: What is to be committed, from the top of the repository: the workflow, and perhaps a wheel.
    files: tuple[str, ...] = ()
    #: Where Yoda Desk is installed from, as the user gave it.
    source: str | None = None
    #: The names of the repository secrets that it needs.
    secrets: tuple[str, ...] = ()
    minutes: int
    exported_at: float
    stage: Stage = "waiting"
    #: Each due time up to here has a run or a skip. While leaving, those up to `left_at` are still GitHub's.
    accounted_until: float = 0
    left_at: float = 0
    #: Every workflow run that was created before this has been collected.
    collected_until: float = 0
    checked_at: float | None = None
    result_at: float | None = None
    #: Whether the task was to stand still, when GitHub was last asked.
    held: bool = False
    #: Whether it had been given another schedule while waiting, when GitHub was last asked.
    retimed: bool = False
    #: It was we who disabled the workflow, so we may enable it again.
    switched_off: bool = False
    #: Why the last check failed, and since when checks have been failing.
    problem: str | None = None
    failing_since: float | None = None
    #: When a rate limit ends.
    not_before: float = 0
    #: The newest result came from an earlier export than this.
    behind: bool = False

    @property
    def home(self) -> str:
        """The repository's page."""
        return f"{self.api_url.removesuffix('/api/v3').replace('://api.', '://')}/{self.repository}"

    @property
    def page(self) -> str:
        return f"{self.home}/actions/workflows/{self.file}"
