"""The sandbox's policy in an agent's own sandbox, for macOS, where ours does not run.

There a command is inside or outside as a whole. It leaves only if it would have been allowed with no sandbox.
"""

import time
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from yoda_desk.agents.base import Host, Job
from yoda_desk.agents.paths import mode_rules
from yoda_desk.agents.sandbox import is_meant
from yoda_desk.domain.language import tr
from yoda_desk.domain.permissions import rules
from yoda_desk.domain.permissions.calls import Call, Offer
from yoda_desk.domain.sandbox import leaving
from yoda_desk.domain.sandbox.policy import Access, environment, policy_of
from yoda_desk.domain.sandbox.stopping import Stop, guessed_ending, stop_of
from yoda_desk.system import credential_files
from yoda_desk.system.git.command import STAND_IN
from yoda_desk.system.sandbox.bubblewrap import Problem
from yoda_desk.system.sandbox.layout import find_layout, git_settings
from yoda_desk.system.sandbox.runner import Outings

_CACHES = ("XDG_CACHE_HOME", "UV_CACHE_DIR", "PIP_CACHE_DIR", "npm_config_cache", "GOCACHE")


class Unfit(Exception):
    """The agent's sandbox cannot hold this run. It is raised before the agent starts."""

    def __init__(self, cause: str, cure: str) -> None:
        self.problem = Problem(cause, cure)


class OwnSandbox:
    def __init__(self, job: Job, host: Host, readable: Iterable[str], deny: Sequence[str]) -> None:
        """It blocks."""
        if credential_files.read(_git_configs(job)):
            # Git stops if it may not read its config, and only our own sandbox can show it another.
            raise Unfit(
                tr("Git's config holds a credential, which the agent's own sandbox cannot hide."),
                tr("Move it to a credential helper."),
            )
        self._job, self._host, self._outings = job, host, Outings()
        self._left_at: dict[str, int] = {}
        self._policy = policy_of(job.task, find_layout(job.task, job.place, job.env, readable, deny)[0])
        host.result.sandboxed = True
        if job.task.permission_mode == "read-only":
            host.result.is_meant = partial(is_meant, job, host, self._outings)

    def paths(self, *wanted: Access) -> list[str]:
        return sorted(path for path, access in self._policy.paths.items() if access in wanted)

    @property
    def withheld(self) -> list[str]:
        """The variables that commands must not see."""
        kept = environment(self._job.task, self._job.env, self._job.place.scratch)
        return [name for name in self._job.env if name not in kept]

    @property
    def caches(self) -> dict[str, str]:
        """Variables for commands. macOS refuses a write to the home folder, and uv or Go would then stop."""
        return {name: f"{self._job.place.scratch}/.cache/{name}" for name in _CACHES}

    def may_leave(self, call: Call) -> bool:
        place = self._job.place
        return leaving.has_ruled_part(self._host.allow, call.subject, place) and rules.allows(
            self._rules, call, place
        )

    def leaves(self, call_id: str) -> None:
        self._left_at[call_id] = time.time_ns()

    def stopped(self, call_id: str, call: Call, ok: bool, output: str) -> Offer | None:
        """What would let a command through that has ended, if the sandbox stopped it."""
        if began := self._left_at.pop(call_id, None):
            self._outings.spans.append((began, time.time_ns()))
        stop = stop_of(call.subject, guessed_ending(call.subject, ok, output))
        if stop and self._outlasts_leaving(stop):
            return Offer()
        if not stop or began:
            return None
        # If it had its rules, then the model did not ask for it to leave.
        return Offer() if self.may_leave(call) else rules.offer(self._rules, call, self._job.place)

    def _outlasts_leaving(self, stop: Stop) -> bool:
        """Whether no rule could have spared a command this."""
        raise NotImplementedError

    @property
    def _rules(self) -> list[str]:
        return [*mode_rules(self._job.task, self._job.place), *self._host.allow]


def _git_configs(job: Job) -> list[Path]:
    """Those that a command can read: the repository's, and the copy of the user's that guards it."""
    copy = [Path(job.env[STAND_IN]).with_name("global")] if STAND_IN in job.env else []
    return [*filter(None, [git_settings(job.place)]), *copy]
