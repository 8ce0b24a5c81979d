"""The sandbox's policy as a permission profile for Codex's own.

Codex does not say whether a command that it asks about would run inside. So here it asks only about those
that the model wants outside, or that it finds dangerous, and each of them is taken to leave.
"""

from collections.abc import Iterable
from pathlib import Path

from yoda_desk.agents import own_sandbox
from yoda_desk.agents.base import Host, Job
from yoda_desk.agents.codex import own_guards
from yoda_desk.agents.link import Json
from yoda_desk.domain.language import tr
from yoda_desk.domain.permissions import rule_syntax
from yoda_desk.domain.permissions.credentials import is_credential
from yoda_desk.domain.sandbox.policy import Policy, network_outside, offline_variables
from yoda_desk.domain.sandbox.stopping import Stop

#: For the model.
ORDERS = (
    " Any shell command may run in your sandbox: pipes, loops and test suites too. Run the allowed calls, and"
    ' nothing else, with "require_escalated". Keep temporary files in $TMPDIR.'
)


class OwnSandbox(own_sandbox.OwnSandbox):
    def __init__(self, job: Job, host: Host) -> None:
        families = {rule_syntax.FAMILY.get(tool, tool) for tool, _ in map(rule_syntax.split, job.task.deny)}
        if families & {"Bash", "Edit"} or own_guards.load(job.env):
            raise own_sandbox.Unfit(
                tr("Codex's own sandbox would skip your guards, and `deny` rules for commands and edits."),
                tr("Allow the commands that the task needs, and set sandbox = false."),
            )
        # Codex starts a copy of itself in the sandbox, which can read all that is on PATH.
        super().__init__(job, host, (), [*job.task.deny, *job.hidden])
        # What no other entry shows needs none, and each one keeps the network from a command that leaves.
        shown = Policy(dict.fromkeys(self.paths("read", "write"), "read"), ())
        self._denied = [path for path in self.paths("hidden") if shown.access(path)]
        if network_outside(job.task) is not True:
            self._denied.append(f"{job.place.scratch}-closed")

    def config(self, name: str, skills: Iterable[Path]) -> Json:
        """`name` is that of the profile."""
        access = dict.fromkeys([*self.paths("read"), *map(str, skills)], "read")
        access |= dict.fromkeys(self.paths("write"), "write") | dict.fromkeys(self._denied, "deny")
        hosts = self._policy.network
        # With the network off and no proxy, a test suite cannot even wake its own event loop.
        network = {} if hosts is True else {"domains": dict.fromkeys(hosts, "allow")}
        return {
            "features.network_proxy": hosts is not True,
            f"permissions.{name}": {
                # With the ".", Codex takes no bracket in a path for a pattern.
                "filesystem": {":minimal": "read", **{path: {".": how} for path, how in access.items()}},
                "network": {"enabled": True, "allow_local_binding": False, **network},
            },
        }

    @property
    def variables(self) -> dict[str, str]:
        """Codex gives the same ones to commands inside and outside."""
        job = self._job
        emptied = {name: "" for name in self.withheld if is_credential(name, job.env[name])}
        return offline_variables(job.task) | emptied | self.caches

    def _outlasts_leaving(self, stop: Stop) -> bool:
        # A sandbox that denies some path is never left altogether: it opens the other files, and no more.
        return bool(self._denied) and stop.lacks == "network"
