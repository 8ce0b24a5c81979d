"""The calls of a run whose agent has no rules of its own: which may go ahead, and how each ended."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path

from yoda_desk.agents import hidden
from yoda_desk.agents.base import Host, Job, Result
from yoda_desk.agents.faults import Cli, Failure, lacks_tool
from yoda_desk.agents.paths import mode_rules, real_path
from yoda_desk.agents.sandbox import Sandbox
from yoda_desk.domain.errors import InputError
from yoda_desk.domain.language import tr
from yoda_desk.domain.permissions import rules
from yoda_desk.domain.permissions.calls import Call, Offer
from yoda_desk.domain.permissions.rule_syntax import escape_glob
from yoda_desk.domain.runs.report import REPORT_SCHEMA, parse_report
from yoda_desk.domain.runs.run import Fault
from yoda_desk.domain.sandbox.policy import network_outside
from yoda_desk.domain.tasks.task import Task

REPORT_TOOL = {
    "name": "report",
    "description": "Deliver the report of this run. Call it once, as your last step.",
    "inputSchema": REPORT_SCHEMA,
}


class ToolCalls:
    """One use of a tool can be several calls, as a patch of two files is. It needs leave for them all."""

    def __init__(
        self, job: Job, host: Host, sandbox: Sandbox | None, guard: Callable[[Call], Awaitable[str | None]]
    ) -> None:
        """`guard` says why the user's own guards deny a call, if they do."""
        self._job, self._host, self._sandbox, self._guard = job, host, sandbox, guard
        self._granted = mode_rules(job.task, job.place)
        self._real = partial(real_path, job.place)
        #: The calls of each use that has not ended.
        self.open: dict[str, dict[str, Call]] = {}
        self.seen: set[str] = set()

    def let_read(self, folder: Path) -> None:
        self._granted.append(f"Read(/{escape_glob(self._real(str(folder)))}/**)")
        if self._sandbox:
            self._sandbox.runner.readable.append(str(folder))

    def covers(self, call: Call) -> bool:
        """Whether it may go ahead with nobody asked."""
        task, place = self._job.task, self._job.place
        if any(rules.touches(task.deny, call, place, real) for real in (str, self._real)):
            return False
        if self._passes_network(call):
            return False
        if self._sandbox and call.tool == "Bash":
            return True
        return task.permission_mode == "full" or rules.allows(
            [*self._granted, *self._host.allow], call, place, self._real
        )

    def _passes_network(self, call: Call) -> bool:
        """Whether it would reach further than the task's `network`."""
        network = network_outside(self._job.task)
        if network is True or call.tool not in ("WebFetch", "WebSearch"):
            return False
        return not rules.touches([f"WebFetch(domain:{host})" for host in network], call, self._job.place)

    def start(self, use_id: str, calls: Sequence[Call]) -> None:
        if use_id not in self.seen:
            self.seen.add(use_id)
            self.open[use_id] = {f"{use_id}:{number}": call for number, call in enumerate(calls)}
            for call_id, call in self.open[use_id].items():
                self._host.call_started(call_id, call)
                if self._sandbox:
                    self._sandbox.call_started(call_id, call)

    async def decide(self, use_id: str) -> bool:
        if any(map(self._passes_network, self.open[use_id].values())):
            self.deny(use_id, tr("The task's `network` setting does not allow this connection."))
            return False
        for call_id, call in self.open[use_id].items():
            if why := await self._guard(call):
                self.deny(use_id, why)
                return False
            if await hidden.denies(self._job, self._host, call_id, call) or not (
                self.covers(call) or (await self._host.ask(call_id, call, self.offer(call))).allowed
            ):
                self.end(use_id, False, tr("Not done: it was denied."))
                return False
        return True

    def end(self, use_id: str, ok: bool, output: str) -> None:
        for call_id, call in self.open.pop(use_id, {}).items():
            if ok and call.tool in ("Edit", "Write"):
                self._host.result.written.add(call.input["file_path"])
            self._host.call_ended(call_id, ok, output)
            if self._sandbox:
                self._sandbox.call_ended(call_id, ok)

    def require_cover(self, calls: Sequence[Call], cli: Cli) -> None:
        """For calls that the agent made without asking."""
        if unasked := [call for call in calls if not self.covers(call)]:
            problem = tr(
                "{agent} used {tool} without asking, so the run was stopped. Look for managed settings "
                "that allow it."
            ).format(agent=cli.title, tool=unasked[0].tool)
            raise Failure(Fault("isolation", problem, unasked[0].subject))

    def deny_unknown(self, name: str) -> None:
        """The model called a tool that the run does not have. A misspelt report is no work left undone."""
        if name.rpartition("_")[2] != REPORT_TOOL["name"] or name.startswith("mcp__"):
            use_id = f"unknown+{len(self.seen)}"
            self.start(use_id, [Call(name, {})])
            self.deny(use_id, lacks_tool(name))

    def deny(self, use_id: str, why: str, offer: Offer | None = None) -> None:
        """The agent or its sandbox stopped it. Without an offer, no rule would help."""
        for call_id in self.open.pop(use_id, {}):
            self._host.call_denied(call_id, offer or Offer(), why)
            if self._sandbox:
                self._sandbox.call_ended(call_id, False)

    def offer(self, call: Call) -> Offer:
        return rules.offer([*self._granted, *self._host.allow], call, self._job.place, self._real)


def take_report(result: Result, report: object) -> tuple[bool, str]:
    """Whether it is valid, and the answer for the model, which can then try again."""
    try:
        parse_report(report)
    except InputError as error:
        if result.report is None:
            result.report = report
        return False, f"{error} Correct it and call this tool again."
    result.report = report
    return True, "Received. You are done."


def standing_orders(job: Job, report_tool: str) -> str:
    return (
        f"{job.briefing}\n\nDeliver the report by calling the tool `{report_tool}`; text is no report. "
        "If the instructions name a skill as /name or $name, load that skill first and follow it."
        + (f" {hidden.WHY}" if job.hidden else "")
    )


def mode_refusals(task: Task) -> dict[str, str]:
    if task.permission_mode == "auto":
        return {"permission_mode": tr("auto needs Claude Code's classifier. Use edit, with rules in allow")}
    return {}
