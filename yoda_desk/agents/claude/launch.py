"""The command line and environment that keep a run to its task's permissions."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import astuple

from yoda_desk.agents.base import Job
from yoda_desk.agents.claude.messages import Json
from yoda_desk.agents.claude.own_sandbox import OwnSandbox
from yoda_desk.agents.claude.settings import Limits, Settings, copy_skills
from yoda_desk.agents.paths import mode_rules
from yoda_desk.agents.sandbox import Sandbox
from yoda_desk.agents.variables import own_variables
from yoda_desk.domain.permissions import rule_syntax, rules
from yoda_desk.domain.permissions.calls import Place
from yoda_desk.domain.runs.report import REPORT_SCHEMA
from yoda_desk.domain.tasks.task import Mode, Task

#: Edits are granted by a rule, since "acceptEdits" also writes to the user's additional folders.
MODES: dict[Mode, str] = {
    "read-only": "default",
    "edit": "default",
    "auto": "auto",
    "full": "bypassPermissions",
}
#: Several of the tools that are left out act without asking, or outlive the run.
_TOOLS = ("Bash", "Read", "Edit", "Write", "NotebookEdit", "Glob", "Grep", "Skill", "WebFetch")
_FIXED_ENV = {
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_DISABLE_CRON": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    # Rules are read against the folder, so each command starts there.
    "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1",
    "DISABLE_AUTOUPDATER": "1",
}
#: The queue waits out a passing fault without holding a slot. The CLI would take three minutes.
_RETRY_ENV = {"CLAUDE_CODE_MAX_RETRIES": "3", "CLAUDE_CODE_RETRY_WATCHDOG": "0"}
_TIMEOUTS = ("BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_TIMEOUT_MS")
#: The end of the script that the CLI puts around a command.
_WRAPPED = re.compile(r" && eval ('.*'|\S+?)(?: < /dev/null)? && pwd -P >\| .*\Z", re.DOTALL)
#: The CLI first tries to save a snapshot of the user's shell. In the sandbox its three tries can only fail.
_SHELL = """for last; do :; done
case $last in *' && pwd -P >| '*) ;; *' && env' | *'>> "$SNAPSHOT_FILE"'*) exit 1 ;; esac
exec {client} "$last" </dev/null
"""


def unwrap(script: str) -> str:
    with suppress(ValueError):
        if found := _WRAPPED.search(script):
            (command,) = shlex.split(found[1])
            return command
    return script


def allowed_hosts(task: Task) -> tuple[str, ...] | None:
    """None where the task does not limit the network."""
    return None if task.network is None or task.network is True else task.network or ()


def own_env(job: Job, settings: Settings, sandbox: Sandbox | OwnSandbox | None) -> dict[str, str]:
    timeouts = dict.fromkeys(_TIMEOUTS, str(job.command_milliseconds))
    env = {
        name: job.task.env.get(name, value) for name, value in (_RETRY_ENV | timeouts).items()
    } | _FIXED_ENV
    if job.task.effort:
        env["CLAUDE_CODE_EFFORT_LEVEL"] = job.task.effort  # the user's own variable would beat `--effort`
    if isinstance(sandbox, Sandbox):
        shell = sandbox.stand_in("bash", _SHELL.format(client=sandbox.client))
        env |= {"CLAUDE_CODE_SHELL": str(shell), "CLAUDE_CODE_SHELL_PREFIX": ""}
    elif sandbox:
        env |= sandbox.variables
    if settings.risky_keys:
        env["CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD"] = "1"
    return env


def fence(task: Task, limits: Limits) -> list[str]:
    """Rules that send calls to us for judging, where the CLI by itself would allow too much."""
    asks = [] if allowed_hosts(task) is None else ["WebFetch"]
    folders = [f"/{rule_syntax.escape_glob(folder.rstrip('/'))}/**" for folder in sorted(limits.folders)]
    if task.permission_mode == "auto":
        asks += [rule_syntax.join("Edit", folder) for folder in folders]
    elif task.permission_mode != "full" and limits.other_modes:
        asks += [tool for tool in (*_TOOLS, "WebSearch") if tool != "Skill"]
        asks += [f"mcp__{name}" for name in task.mcp_servers]
    elif task.permission_mode != "full" and folders:
        # A rule about reading does not make the CLI ask about `cat`.
        asks += ["Bash", *(rule_syntax.join("Read", folder) for folder in folders)]
    return asks


def arguments(
    job: Job,
    allow: Sequence[str],
    settings: Settings,
    limits: Limits,
    sandbox: Sandbox | OwnSandbox | None,
    own: Json,
) -> list[str]:
    """`own` is the user's provider, from the project's settings."""
    task = job.task
    briefing, flags = job.private / "claude-briefing.md", job.private / "claude-settings.json"
    briefing.write_text(job.briefing, encoding="utf-8")
    ours = _flag_settings(job, settings, sandbox)
    flags.write_text(json.dumps(own | ours | {"env": own["env"] | ours["env"]}), encoding="utf-8")
    tools = (*_TOOLS, "WebSearch") if allowed_hosts(task) is None else _TOOLS
    found = [
        f"--permission-mode={MODES[task.permission_mode]}",
        "--permission-prompt-tool=stdio",
        f"--tools={','.join(tools)}",
        *("--settings", str(flags)),
        *("--managed-settings", json.dumps(_lock(job, allow, limits, sandbox))),
        *("--json-schema", json.dumps(REPORT_SCHEMA)),
        *("--append-system-prompt-file", str(briefing)),
        # Otherwise a resumed conversation keeps its first briefing.
        "--system-prompt-snapshot=off",
    ]
    if task.model:
        found.append(f"--model={task.model}")
    if job.resume:
        found.append(f"--resume={job.resume}")
    if not task.mcp_servers:
        found.append("--strict-mcp-config")
    if settings.risky_keys:
        copy_skills(job.place, plugin := job.private / "claude-plugin")
        found += ["--setting-sources=user", "--plugin-dir", str(plugin)]
        found += ["--add-dir", *dict.fromkeys([job.place.root, job.place.cwd])]
    return found


def for_cli(rule: str, place: Place) -> tuple[str, str | None]:
    """The tool and content of a task's rule, with its path made absolute."""
    tool, content = rule_syntax.split(rules.fill(rule, place))
    if tool in rule_syntax.FAMILY and content:
        return rule_syntax.FAMILY[tool], "/" + rule_syntax.absolute_pattern(content, place)
    return tool, content


def _flag_settings(job: Job, settings: Settings, sandbox: Sandbox | OwnSandbox | None) -> Json:
    return {
        "disableAllHooks": True,
        # The user's own `env` setting would win over the process's environment.
        "env": own_variables(job, settings.env) | own_env(job, settings, sandbox),
        # Otherwise a repository's .mcp.json replaces the user's server of the same name.
        "disabledMcpjsonServers": job.task.mcp_servers,
        "sandbox": _sandbox(job.task, settings.own_sandbox, sandbox),
    }


def _sandbox(task: Task, own_sandbox: bool, given: Sandbox | OwnSandbox | None) -> Json:
    if given:
        # One sandbox cannot run inside the other.
        return given.settings if isinstance(given, OwnSandbox) else {"enabled": False}
    sandbox: Json = {"autoAllowBashIfSandboxed": False}
    if (hosts := allowed_hosts(task)) is not None:
        sandbox |= {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}
        sandbox["network"] = {"allowedDomains": hosts, "strictAllowlist": True}
        if not own_sandbox:
            # Only the network is to be limited. The file sandbox fills the folder with placeholders.
            sandbox["filesystem"] = {"disabled": True}
    return sandbox


def _lock(job: Job, allow: Sequence[str], limits: Limits, sandbox: Sandbox | OwnSandbox | None) -> Json:
    def written(some: Sequence[str]) -> list[str]:
        # The CLI checks a path both as it is written and as its links resolve.
        places = (job.place, Place(*map(os.path.realpath, astuple(job.place))))
        return sorted({rule_syntax.join(*for_cli(rule, place)) for rule in some for place in places})

    task, hosts, sandboxed = job.task, allowed_hosts(job.task), isinstance(sandbox, Sandbox)
    # We say of each command whether it stays in the CLI's own sandbox.
    placed = ["Bash"] if isinstance(sandbox, OwnSandbox) else []
    # The sandbox would take a WebFetch rule for one more host.
    allow = [rule for rule in allow if hosts is None or not rule.startswith("WebFetch")]
    # The CLI would take any option of a git command for covered, such as one that writes a file.
    allow = [*allow, "Bash"] if sandboxed else [rule for rule in allow if not rule.startswith("Bash(git ")]
    lock: Json = {
        "allowManagedPermissionRulesOnly": True,
        "permissions": {
            "allow": written([*mode_rules(task, job.place), *allow]),
            "deny": [*limits.of("deny"), *written(task.deny)],
            "ask": [*limits.of("ask"), *fence(task, limits), *placed],
        },
        "allowManagedMcpServersOnly": True,
        "allowedMcpServers": [{"serverName": name} for name in task.mcp_servers],
    }
    if hosts is not None and not sandboxed:
        lock["sandbox"] = {"network": {"allowedDomains": hosts, "allowManagedDomainsOnly": True}}
    return lock
