"""Starts the CLI, and sends it the prompt only once it has shown that it is locked down."""

import asyncio
import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from yoda_desk.agents import hidden, skills
from yoda_desk.agents.base import Host, Job
from yoda_desk.agents.claude import faults, launch, own_setup, settings
from yoda_desk.agents.claude.approvals import Approvals
from yoda_desk.agents.claude.channel import Channel, Ended, Garbled, open_channel
from yoda_desk.agents.claude.conversation import Conversation
from yoda_desk.agents.claude.faults import CLAUDE
from yoda_desk.agents.claude.messages import Hello, Json, RuleList, SandboxState, ServerList
from yoda_desk.agents.claude.own_sandbox import OwnSandbox
from yoda_desk.agents.claude.settings import Limits
from yoda_desk.agents.claude.spending import Spending
from yoda_desk.agents.faults import Failure
from yoda_desk.agents.guards import Guard
from yoda_desk.agents.link import fault_of
from yoda_desk.agents.sandbox import Sandbox
from yoda_desk.domain.language import tr
from yoda_desk.domain.permissions import rule_syntax
from yoda_desk.domain.runs.run import Fault
from yoda_desk.domain.sandbox.policy import wants_sandbox
from yoda_desk.domain.tasks.task import Task
from yoda_desk.system.launch import write_program
from yoda_desk.system.sandbox import choice

_MOST_STARTS = 4
#: Built-in commands that are prompts for the model, though the CLI does not list them as skills.
_PROMPT_COMMANDS = ("init", "security-review")


async def run(job: Job, host: Host, sandbox: Sandbox | None = None) -> None:
    with _tidy(Path(job.place.cwd)):
        fault = await fault_of(_run(job, host, sandbox), CLAUDE, job.place.cwd, job.env)
    as_root = fault and "cannot be used with root" in fault.output
    host.result.fault = faults.as_root(fault.output) if fault and as_root else fault


async def _run(job: Job, host: Host, sandbox: Sandbox | None) -> None:
    found = settings.load(job.env, job.place)
    own = await own_setup.load(job.env, Path(job.workdir or job.place.cwd))
    if own.fault:
        raise Failure(own.fault)
    if found.risky_keys:
        host.note(
            tr("The project's settings are left out: they could run code ({risky_keys}).").format(
                risky_keys=", ".join(found.risky_keys)
            )
        )
    if sandbox:
        _prepare(sandbox, job, found)
    fence: Sandbox | OwnSandbox | None = sandbox
    if wants_sandbox(job.task) and choice.is_agents_own():
        fence = await asyncio.to_thread(OwnSandbox, job, host, found)
    limits, env = found.limits, {**job.env, **launch.own_env(job, found, fence)}
    for _ in range(_MOST_STARTS):
        await hidden.add(job, limits.of("deny"))
        arguments = launch.arguments(job, host.allow, found, limits, fence, own.settings)
        async with open_channel(arguments, job.place.cwd, env) as channel:
            try:
                hello = await channel.query("initialize", Hello, **_hooks(own.guards, job))
                needed = limits | await _check(channel, hello, job, found.config, fence)
            except Ended as ended:
                if not (job.resume and ended.end.startup_failure_reason == "resume_target_not_found"):
                    fault = faults.of_end(ended.end, None, None)
                    raise (Failure(fault) if fault else Garbled(ended.end.text)) from None
                host.note(tr("The earlier conversation is lost, so this run starts a new one."))
                job = replace(job, resume=None)
                continue
            if needed == limits:
                await _await_servers(channel, job.task.mcp_servers)
                if sandbox:
                    sandbox.runner.deny += limits.of("deny")
                approvals = Approvals(job, host, limits, hello, fence)
                spending = await Spending.of(job, host, channel, hello)
                return await Conversation(job, host, channel, approvals, sandbox, own.guards, spending).hold()
            limits = needed
    raise Failure(
        Fault("isolation", tr("Claude Code's settings kept changing as the run started. Run it again."))
    )


def _hooks(guards: Sequence[Guard], job: Job) -> Json:
    """Has the CLI call back before each use of a tool. Its own wait must outlast the guards'."""
    callback = {"hookCallbackIds": ["guards"], "timeout": int(sum(guard.seconds for guard in guards)) + 60}
    return {"hooks": {"PreToolUse": [callback]}} if guards or job.hidden else {}


def _prepare(sandbox: Sandbox, job: Job, found: settings.Settings) -> None:
    sandbox.unwrap = launch.unwrap
    sandbox.runner.readable += found.skill_folders
    sandbox.runner.deny += found.sandbox_denials
    # The CLI's own shell has this as a function, so the model counts on it.
    ripgrep = (
        f"""exec {shlex.quote(sandbox.runner.bash)} -c 'exec -a rg "$CLAUDE_CODE_EXECPATH" "$@"' rg "$@"\n"""
    )
    write_program(sandbox.runner.lent / "rg", ripgrep)
    if job.task.worktree or job.place.cwd == job.place.scratch:
        # The CLI obeys settings that appear here during a run. Once it exists, commands cannot write to it.
        for folder in (job.place.root, job.place.cwd):
            with suppress(FileExistsError):
                Path(folder, ".claude").mkdir()


async def _check(
    channel: Channel, hello: Hello, job: Job, config: Path, sandbox: Sandbox | OwnSandbox | None
) -> Limits:
    """Refuses a CLI that is not as we asked for. Returns the limits that it found in its settings."""
    task, sandboxed = job.task, isinstance(sandbox, Sandbox)
    CLAUDE.check_version(hello.claude_code_version)
    if hello.current_permission_mode != launch.MODES[task.permission_mode]:
        problem = tr(
            'Claude Code does not allow the mode "{mode}" here: your organisation or your settings '
            "forbid it, or the model lacks it. Choose another permission mode."
        ).format(mode=task.permission_mode)
        raise Failure(Fault("policy", problem))
    state = (await channel.query("list_permission_rules", RuleList)).state
    if not (state.managed_only and state.parent_settings_included):
        problem = tr(
            "Claude Code {version} would not keep the run to this task's rules, as happens where an "
            "organisation manages its settings. Ask its administrator, or choose another agent."
        ).format(version=hello.claude_code_version)
        raise Failure(Fault("isolation", problem))
    if hello.sandbox_enabled is None:
        hello.sandbox_enabled = (await channel.query("get_sandbox_dialog", SandboxState)).enabled
    if sandboxed and hello.sandbox_enabled:
        problem = tr("Your organisation has Claude Code use a sandbox of its own. Set sandbox = false.")
        raise Failure(Fault("policy", problem))
    if isinstance(sandbox, OwnSandbox):
        sandbox.check(await channel.query("get_sandbox_dialog", SandboxState))
    if launch.allowed_hosts(task) is not None and not sandboxed:
        _check_sandbox(await channel.query("get_sandbox_dialog", SandboxState))
    _check_instructions(task, hello)
    own = os.path.realpath(job.place.root)
    folders = (folder.path for folder in state.workspace_directories)
    foreign = (folder for folder in folders if not rule_syntax.is_within(os.path.realpath(folder), own))
    return Limits(settings.carried(state.rules, config), frozenset(map(rule_syntax.posix, foreign)))


def _check_sandbox(sandbox: SandboxState) -> None:
    if sandbox.excluded_commands:
        problem = tr(
            "Claude Code's sandbox would not hold this task to its `network` setting: your settings "
            "exempt {commands}. Remove sandbox.excludedCommands, or `network`."
        ).format(commands=", ".join(sandbox.excluded_commands))
        raise Failure(Fault("isolation", problem))
    if not sandbox.enabled or sandbox.unsandboxed_fallback:
        problem = tr(
            "Claude Code's sandbox would not hold this task to its `network` setting: it is switched "
            "off, or optional. Remove `network`."
        )
        raise Failure(Fault("isolation", problem))


def _check_instructions(task: Task, hello: Hello) -> None:
    """A built-in command does no work, and some, such as /config, write the user's settings."""
    first = "".join(task.instructions.split()[:1])
    named = [one for one in hello.commands if first in (f"/{name}" for name in (one.name, *one.aliases))]
    prompts = [
        one for one in named if not one.builtin or one.menu_description or one.name in _PROMPT_COMMANDS
    ]
    if named and not prompts:
        raise Failure(faults.built_in(first[1:]))
    skills.require(task, (name for one in hello.commands for name in (one.name, *one.aliases)))


async def _await_servers(channel: Channel, names: Sequence[str]) -> None:
    """The CLI gives each server a deadline of its own, after which it counts as failed."""
    waiting = list(names)
    while waiting:
        servers = {one.name: one for one in (await channel.query("mcp_status", ServerList)).mcp_servers}
        for name in waiting:
            if not (server := servers.get(name)) or server.scope == "project":
                problem = tr(
                    'You have no MCP server "{name}" in Claude Code. Add it with `claude mcp add --scope '
                    "user`, or take it off the task."
                ).format(name=name)
                raise Failure(Fault("mcp_server", problem))
            if server.status not in ("connected", "pending"):
                raise Failure(CLAUDE.server_failed(name, server.error or server.status))
        if waiting := [name for name in waiting if servers[name].status == "pending"]:
            await asyncio.sleep(0.05)


@contextmanager
def _tidy(cwd: Path) -> Iterator[None]:
    """Removes the empty folders that the sandbox leaves."""
    new = [folder for folder in (cwd / ".claude" / ".cc-writes", cwd / ".claude") if not folder.exists()]
    try:
        yield
    finally:
        for folder in new:
            with suppress(OSError):
                folder.rmdir()
