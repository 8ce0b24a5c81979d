"""Agents by name, and what each provides. Each is imported when it is first used."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace as replace_fields
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from msgspec.structs import replace

from yoda_desk.agents.base import Host, Job
from yoda_desk.agents.command import run_command, run_reminder
from yoda_desk.domain.agents import AGENT_TITLES, AgentInfo
from yoda_desk.domain.language import tr
from yoda_desk.domain.runs import outages
from yoda_desk.domain.runs.run import Fault
from yoda_desk.domain.sandbox.policy import wants_sandbox
from yoda_desk.domain.tasks.task import AgentName, Task

if TYPE_CHECKING:
    from yoda_desk.agents.sandbox import Sandbox


class Agent(Protocol):
    """The module of each agent with a model provides these functions."""

    async def run(self, job: Job, host: Host, sandbox: "Sandbox | None" = None) -> None:
        """Do the job. Failures go into `host.result.fault`; only bugs raise.

        With a sandbox, every shell command goes to it unasked. Without, each needs a rule, unless
        `choice` gives the agent its own.
        Cancellation (Cancel, or the timeout) ends the agent's processes within seconds.
        """

    async def describe(self, env: Mapping[str, str], cwd: Path) -> AgentInfo:
        """Ask the CLI about itself, with no model call. Problems go into the answer."""

    def refusals(self, task: Task) -> dict[str, str]:
        """For each key of the task that this agent cannot enforce, why. Such a task is not saved."""

    async def guards_off(self, env: Mapping[str, str], workdir: Path) -> list[str]:
        """A sentence for each kind of guard that the user's terminal has, and a run would lack."""

    async def hand_over(self, session_id: str, cwd: str, env: Mapping[str, str]) -> list[str]:
        """The command that opens the agent's own interface in `cwd`, on a copy of that conversation.

        The original stays free for later runs. Raises YodaError if it is known to be lost.
        """


def model_agent(name: AgentName) -> Agent:
    return cast(Agent, import_module(f"yoda_desk.agents.{name}"))


async def run_agent(job: Job, host: Host) -> None:
    if not job.task.uses_model:
        return await (run_command if job.task.agent == "command" else run_reminder)(job, host)
    from yoda_desk.agents import hidden

    job = await hidden.found_for(job)
    if wants_sandbox(job.task):
        await _run_in_sandbox(model_agent(job.task.agent), job, host)
    else:
        await model_agent(job.task.agent).run(job, host)
    # Any agent may be pointed at any provider, so this is told in one place for all.
    if (fault := host.result.fault) and outages.has_no_credit(fault.output):
        message = tr("The account that pays for {agent} has no credit left.")
        host.result.fault = Fault(
            "no_credit", message.format(agent=AGENT_TITLES[job.task.agent]), fault.output
        )


async def _run_in_sandbox(agent: Agent, job: Job, host: Host) -> None:
    """Or by the rules alone, where this machine has no sandbox."""
    from yoda_desk.agents.own_sandbox import Unfit
    from yoda_desk.agents.sandbox import Sandbox
    from yoda_desk.system.sandbox import choice

    problem = await asyncio.to_thread(choice.problem, job.task.agent)
    if not problem and choice.is_agents_own():
        try:
            return await agent.run(job, host)
        except Unfit as unfit:
            problem = unfit.problem
    if not problem:
        sandbox = Sandbox(job, host)
        async with sandbox.serving():
            return await agent.run(replace_fields(job, briefing=job.briefing + sandbox.orders), host, sandbox)
    without, facts = replace(job.task, sandbox=False), {"cause": problem.cause, "cure": problem.cure}
    if "network" in agent.refusals(without):
        message = tr("With this agent, the task's `network` needs the sandbox. {cause} {cure}")
        host.result.fault = Fault("isolation", message.format(**facts))
    else:
        host.note(tr("There is no sandbox, so commands need rules. {cause} {cure}").format(**facts))
        await agent.run(replace_fields(job, task=without), host)
    if (fault := host.result.fault) and "bwrap: " in fault.output:
        message = tr("This agent cannot work without bubblewrap. {cause} {cure}")
        host.result.fault = Fault("isolation", message.format(**facts), fault.output)
