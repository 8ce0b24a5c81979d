"""The sandbox's policy as settings for Claude Code's own."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from yoda_desk.agents import own_sandbox
from yoda_desk.agents.base import Host, Job
from yoda_desk.agents.claude.messages import Json, SandboxState
from yoda_desk.agents.claude.settings import Settings
from yoda_desk.agents.faults import Failure
from yoda_desk.domain.language import tr
from yoda_desk.domain.permissions.calls import Call
from yoda_desk.domain.runs.run import Fault
from yoda_desk.domain.sandbox.policy import network_outside, offline_variables
from yoda_desk.domain.sandbox.stopping import Stop

#: This sandbox reads whatever is not denied, so other people's files and other disks are named.
_PEOPLES_FILES = ("/Users", "/Volumes", "/home", "/media", "/mnt")
_SCRIPT = "CLAUDE_ENV_FILE"


class OwnSandbox(own_sandbox.OwnSandbox):
    def __init__(self, job: Job, host: Host, found: Settings) -> None:
        # The CLI's shell finds `rg` through this, and only a folder that exists can be opened to it.
        (found.config / "shell-snapshots").mkdir(parents=True, exist_ok=True)
        readable = [*found.skill_folders, str(found.config / "shell-snapshots")]
        super().__init__(job, host, readable, [*job.task.deny, *found.limits.of("deny")])
        #: What the user's settings let out. It needs a rule all the same.
        self._excluded: Sequence[str] = ()
        #: Outside there would be no limit to the network.
        self._has_exit = network_outside(job.task) is True
        # The CLI runs this file before each command, so that MCP servers keep the user's caches.
        script = job.private / "claude-commands.sh"
        theirs = Path(job.env.get(_SCRIPT) or found.env.get(_SCRIPT) or os.devnull)
        exports = shlex.join(f"{name}={folder}" for name, folder in self.caches.items())
        script.write_bytes(
            (theirs.read_bytes() if theirs.is_file() else b"") + f"\nexport {exports}".encode()
        )
        self.variables = offline_variables(job.task) | {_SCRIPT: str(script)}

    @property
    def settings(self) -> Json:
        network, writable = self._policy.network, self.paths("write")
        return {
            "enabled": True,
            "failIfUnavailable": True,
            "autoAllowBashIfSandboxed": False,
            "allowUnsandboxedCommands": self._has_exit,
            # For the whole network, the CLI asks about each host, and is told yes.
            "network": {} if network is True else {"allowedDomains": network, "strictAllowlist": True},
            "filesystem": {
                "denyRead": [*_PEOPLES_FILES, *self.paths("blank", "hidden")],
                "allowRead": self.paths("read", "write"),
                "allowWrite": writable,
                # By itself it lets a command write to the working folder and the repository's git data.
                "denyWrite": [
                    path
                    for path in self.paths("read")
                    if not any(Path(one).is_relative_to(path) for one in writable)
                ],
            },
            "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in self.withheld]},
        }

    def check(self, state: SandboxState) -> None:
        if not state.enabled:
            problem = tr("Claude Code's sandbox is switched off here. Set sandbox = false.")
            raise Failure(Fault("isolation", problem))
        self._excluded = state.excluded_commands

    def holds(self, call: Call) -> bool:
        """Whether the command can be kept inside."""
        programs = {"".join(one.replace(":*", " ").split()[:1]) for one in self._excluded}
        return not any("*" in name or re.search(re.escape(name), call.subject) for name in programs)

    def placed(self, call_id: str, call: Call) -> Json:
        """The call's input. The rules say where it runs, whatever the model asked for."""
        if leaves := self._has_exit and self.may_leave(call):
            self.leaves(call_id)
        return {**call.input, "dangerouslyDisableSandbox": leaves}

    def _outlasts_leaving(self, stop: Stop) -> bool:
        return not self._has_exit
