"""One workflow in GitHub's REST API: its state, its runs and their results."""

import asyncio
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from yoda_desk.domain.cloud.result import Result
from yoda_desk.domain.errors import InputError
from yoda_desk.domain.language import tr
from yoda_desk.exchange import result_archive
from yoda_desk.exchange.github import GitHub, GitHubError, TooLarge
from yoda_desk.exchange.workflow_file import ARTIFACT

_Moment = Annotated[datetime, Meta(tz=True)]


class Expired(InputError):
    """GitHub has deleted the result."""


class Repository(Struct, frozen=True):
    id: int
    default_branch: str
    private: bool


class _Head(Struct, frozen=True):
    id: int


class WorkflowRun(Struct, frozen=True, kw_only=True):
    id: int
    run_attempt: int = 1
    event: str
    status: str | None
    conclusion: str | None = None
    head_branch: str | None
    head_repository: _Head | None = None
    created_at: _Moment
    updated_at: _Moment

    @property
    def key(self) -> str:
        return f"{self.id}.{self.run_attempt}"

    @property
    def created(self) -> float:
        return self.created_at.timestamp()

    @property
    def updated(self) -> float:
        return self.updated_at.timestamp()

    @property
    def by_hand(self) -> bool:
        return self.event != "schedule" or self.run_attempt > 1


class _State(Struct):
    state: str


class _Runs(Struct):
    workflow_runs: list[WorkflowRun]


class _Artifact(Struct):
    id: int
    name: str
    size_in_bytes: int
    expired: bool


class _Artifacts(Struct):
    artifacts: list[_Artifact]


class _Step(Struct):
    name: str
    conclusion: str | None = None


class _Job(Struct):
    steps: list[_Step] = []


class _Jobs(Struct):
    jobs: list[_Job]


class Workflow(GitHub):
    def __init__(self, api_url: str, repository: str, token: str, env: Mapping[str, str], file: str) -> None:
        super().__init__(api_url, repository, token, env)
        self._path = f"actions/workflows/{file}"

    async def about_repository(self) -> Repository:
        return await self.get("", Repository)

    async def state(self) -> str:
        """Such as "active" or "disabled_manually". One that was never pushed is "deleted" too."""
        try:
            return (await self.get(self._path, _State)).state
        except GitHubError as error:
            if error.status == 404:
                return "deleted"
            raise

    async def switch(self, on: bool) -> None:
        await self._request("PUT", self._url(f"{self._path}/{'enable' if on else 'disable'}"))

    async def own_runs(
        self, repository: Repository, enough: Callable[[list[WorkflowRun]], bool]
    ) -> list[WorkflowRun]:
        """Newest first, a page at a time until there are `enough`.

        Anyone can open a pull request that runs their own version of the file, from a branch of any name.
        """
        listed: list[WorkflowRun] = []
        try:
            async for page in self.pages(f"{self._path}/runs", _Runs, exclude_pull_requests="true"):
                listed += page.data.workflow_runs
                if not listed or enough(listed):
                    break
        except GitHubError as error:
            if listed or error.status != 404:
                raise
        own = {
            run.id: run
            for run in listed
            if run.event in ("schedule", "workflow_dispatch")
            and (run.head_branch, run.head_repository) == (repository.default_branch, _Head(repository.id))
        }
        return sorted(own.values(), key=lambda run: (run.created, run.id), reverse=True)

    async def attempt(self, run: WorkflowRun, number: int) -> WorkflowRun:
        """A listing has only the newest attempt of each run."""
        if number == run.run_attempt:
            return run
        earlier = await self.get(f"actions/runs/{run.id}/attempts/{number}", WorkflowRun)
        return replace(earlier, created_at=run.created_at)

    async def result_of(self, run: WorkflowRun) -> tuple[Result, dict[str, bytes]] | None:
        """None if it uploaded none. InputError says why the one that it did upload cannot be used."""
        name = ARTIFACT.format(attempt=run.run_attempt)
        listed = await self.get(f"actions/runs/{run.id}/artifacts", _Artifacts, name=name)
        if not (artifact := next((one for one in listed.artifacts if one.name == name), None)):
            return None
        gone, too_large = (
            Expired(tr("GitHub no longer keeps it.")),
            InputError(tr("It is over the limit of 50 MB.")),
        )
        if artifact.expired or artifact.size_in_bytes > result_archive.MAX_BYTES:
            raise gone if artifact.expired else too_large
        try:
            content = await self.download(f"actions/artifacts/{artifact.id}/zip", result_archive.MAX_BYTES)
        except TooLarge:
            raise too_large from None
        except GitHubError as error:
            if error.status == 410:
                raise gone from None
            raise
        return await asyncio.to_thread(result_archive.unpack, content)

    async def last_step(self, run: WorkflowRun) -> str | None:
        """The name of the step that went wrong, or "". None if no job was made."""
        jobs = (await self.get(f"actions/runs/{run.id}/jobs", _Jobs)).jobs
        bad = (step.name for job in jobs for step in job.steps if step.conclusion in ("failure", "cancelled"))
        return next(bad, "") if jobs else None
