"""Codex, through one `codex app-server` process a run."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from yoda_desk.agents.base import Host, Job
from yoda_desk.agents.codex import own_guards
from yoda_desk.agents.codex.own_sandbox import OwnSandbox
from yoda_desk.agents.codex.server import CODEX, Server
from yoda_desk.agents.codex.turn import Turn
from yoda_desk.agents.faults import with_problem
from yoda_desk.agents.link import fault_of
from yoda_desk.agents.sandbox import Sandbox
from yoda_desk.agents.tool_calls import mode_refusals
from yoda_desk.domain.agents import AgentInfo
from yoda_desk.domain.language import tr
from yoda_desk.domain.sandbox.policy import wants_sandbox
from yoda_desk.domain.tasks.task import Task
from yoda_desk.system.sandbox import choice


async def run(job: Job, host: Host, sandbox: Sandbox | None = None) -> None:
    in_its_own = wants_sandbox(job.task) and choice.is_agents_own()
    own = await asyncio.to_thread(OwnSandbox, job, host) if in_its_own else None
    host.result.fault = await fault_of(Turn(job, host, sandbox, own).run(), CODEX, job.place.cwd, job.env)


async def describe(env: Mapping[str, str], cwd: Path) -> AgentInfo:
    server = Server()
    fault = await fault_of(server.survey(str(cwd), env), CODEX, str(cwd), env)
    return with_problem(server.info, fault)


guards_off = own_guards.guards_off


def refusals(task: Task) -> dict[str, str]:
    refused = mode_refusals(task)
    if isinstance(task.network, tuple) and not wants_sandbox(task):
        refused["network"] = tr("with Codex, a list of hosts needs the sandbox of read-only and edit")
    elif task.network is False and task.permission_mode == "full":
        refused["network"] = tr("in full mode Codex has no sandbox to turn the network off")
    return refused


async def hand_over(session_id: str, cwd: str, env: Mapping[str, str]) -> list[str]:
    # Otherwise it offers the run's own worktree, and fails for lack of the run's permission profile.
    own = ("--cd=.", "--sandbox=workspace-write", "--ask-for-approval=on-request")
    return ["codex", "fork", session_id, "--no-daemon", *own]
