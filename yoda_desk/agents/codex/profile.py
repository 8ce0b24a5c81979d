"""A task's mode as Codex settings, and the signs that the sandbox stopped a command."""

import re
import secrets
import shlex
from collections.abc import Iterator, Mapping

from yoda_desk.agents.base import Job
from yoda_desk.agents.codex.own_sandbox import OwnSandbox
from yoda_desk.agents.faults import Failure
from yoda_desk.agents.link import Json
from yoda_desk.agents.sandbox import Sandbox
from yoda_desk.agents.variables import own_variables
from yoda_desk.domain.language import tr, tr_later
from yoda_desk.domain.permissions import rule_syntax
from yoda_desk.domain.permissions.calls import Place
from yoda_desk.domain.permissions.credentials import is_credential
from yoda_desk.domain.runs.run import Fault
from yoda_desk.domain.tasks.task import Task

STOPPED = tr_later(
    "Codex's sandbox stopped it: it limits writing by the task's mode, and the network by `network`."
)
_WRITE_STOPPED = re.compile(r"(: |\] )(read-only file system|operation not permitted)", re.I)
_NETWORK_STOPPED = re.compile(
    r"could(n't| not) (resolve host|connect to server)|failure in name resolution|network is unreachable"
    r"|error connecting to|\b(EAI_AGAIN|ENOTFOUND)\b|(connect|listen) EPERM",
    re.I,
)
# Codex has no setting for its shell, but it starts each command with the first bwrap on PATH. Its own
# helpers, which read and patch files, still get the real one. Its trial run before each command is
# skipped, since we have made the same.
_BWRAP = """is_command() {{
    while [ $# -gt 0 ] && [ "$1" != --apply-seccomp-then-exec ]; do shift; done
    case $4 in '' | --codex-run-as-*) return 1 ;; esac
}}
for last; do :; done
case $last in /bin/true | /usr/bin/true) is_command "$@" || exit 0 ;; esac
is_command "$@" || exec {bwrap} "$@"
exec {client} "$last"
"""


def handing_commands_to(sandbox: Sandbox, env: Mapping[str, str]) -> dict[str, str]:
    script = _BWRAP.format(bwrap=shlex.quote(sandbox.runner.bwrap), client=sandbox.client)
    return {**env, "PATH": f"{sandbox.stand_in('bwrap', script).parent}:{env.get('PATH', '')}"}


def approval_policy(own: OwnSandbox | None) -> str:
    """With "untrusted", Codex asks about every command and patch, so the rules decide as for any agent."""
    return "on-request" if own else "untrusted"


def variables_config(job: Job, settings: Json, first_on_path: str | None, more: Mapping[str, str]) -> Json:
    """The user's policy goes on filtering their own variables, but none of the run's or the task's."""
    own = settings.get("shell_environment_policy") or {}
    # A key in the task's `env` may be meant for Codex alone.
    given = {name: value for name, value in job.task.env.items() if not is_credential(name, value)}
    given |= {name: job.env[name] for name in job.task.agent_secrets if name in job.env}
    given |= own_variables(job, own.get("set") or {}) | dict(more)
    if first_on_path:
        given["PATH"] = f"{first_on_path}:{given['PATH']}"
    if job.task.permission_mode != "full":
        given["TMPDIR"] = job.place.scratch
    # Codex sets variables after it has excluded some, and before it keeps only the included ones.
    policy: Json = {"set": given}
    if own.get("include_only"):
        policy["include_only"] = [*own["include_only"], *given]
    if "include" in (own.get("filters") or {}).values():
        policy["filters"] = dict.fromkeys(map(str.upper, given), "include")
    return {"shell_environment_policy": policy}


def read_denials(settings: Json, place: Place) -> Iterator[str]:
    """As rules, what the user's own permission profile denies. Ours takes its place."""
    profiles, name = dict(settings.get("permissions") or {}), settings.get("default_permissions")
    while own := profiles.pop(name, None):
        for path, entry in (own.get("filesystem") or {}).items():
            start = (
                rule_syntax.escape_glob(rule_syntax.posix(place.root))
                if path in (":workspace_roots", ":project_roots")
                else path
            )
            for below, access in entry.items() if isinstance(entry, dict) else [(".", entry)]:
                denied = rule_syntax.resolve(below, rule_syntax.resolve(start, "/", place.home), place.home)
                # A profile may deny all, and then open the workspace.
                is_around = rule_syntax.is_within(rule_syntax.posix(place.root), denied)
                if access in ("deny", "none") and not (is_around or start.startswith(":")):
                    yield rule_syntax.join("Read", f"/{denied}")
        name = own.get("extends")


def thread_config(job: Job, settings: Json, *, web_search: bool) -> Json:
    """Overrides for this thread alone."""
    task = job.task
    servers = settings.get("mcp_servers") or {}
    config: Json = {
        "mcp_servers": {
            name: _always_asking(server, job.place.cwd) if name in task.mcp_servers else {"enabled": False}
            for name, server in servers.items()
        },
        # The run has the login's variables already. A profile that sets PATH would drop our guard of git.
        "allow_login_shell": False,
        "features.shell_snapshot": False,
    }
    if not web_search:  # it happens at OpenAI, and never asks
        config["web_search"] = "disabled"
    if task.permission_mode == "full":
        return config | {"default_permissions": ":danger-full-access"}
    config["features.view_image"] = False  # it opens any image on the disk, and never asks
    if (settings.get("windows") or {}).get("sandbox") == "unelevated":  # it can deny no path
        problem = tr(
            "Codex's unelevated sandbox cannot hold a run to its mode."
            ' Set sandbox = "elevated" under [windows] in its config.toml, and start Codex once by hand.'
        )
        raise Failure(Fault("isolation", problem))
    # Unguessable, because another profile of the same name would be merged into ours.
    name = f"yoda-{secrets.token_hex(8)}"
    profile = {
        "extends": ":workspace" if task.permission_mode == "edit" else ":read-only",
        "filesystem": {
            # Codex takes an approved command out of its sandbox altogether, unless that denies some path.
            # With the ".", it takes no bracket in a path for a pattern.
            # The path is in the system prompt, which a cache serves only while it stays the same.
            f"{job.place.scratch}-closed": {".": "deny"},
            job.place.scratch: {".": "write"},
            ":slash_tmp": "read",
            ":tmpdir": "read",
        },
        "network": {"enabled": task.network is True},
    }
    return config | {"default_permissions": name, f"permissions.{name}": profile}


def check_requirements(task: Task, asking: str, requirements: Json | None) -> None:
    """Fail if the user's organisation forbids what the task needs."""
    # To Codex even read-only is "workspace-write", because of the scratch folder.
    mode = "danger-full-access" if task.permission_mode == "full" else "workspace-write"
    needs = {"allowedSandboxModes": mode, "allowedApprovalPolicies": asking}
    for key, needed in needs.items():
        allowed = (requirements or {}).get(key)
        if allowed is not None and needed not in allowed:
            raise Failure(forbidden(task, tr("{key} lacks {needed}").format(key=key, needed=needed)))


def forbidden(task: Task, output: str) -> Fault:
    problem = tr(
        "Your organisation's Codex settings do not allow a run in {mode} mode. Choose another "
        "mode or agent, or ask an administrator."
    ).format(mode=task.permission_mode)
    return Fault("policy", problem, output)


def check_thread(thread: Json, config: Json, asking: str) -> None:
    """Codex falls back to other settings without a word, so see that ours took."""
    found = (thread["activePermissionProfile"] or {}).get("id"), thread["approvalPolicy"]
    if found != (config["default_permissions"], asking):
        problem = tr(
            "Codex did not accept this task's sandbox, so the run was not started."
            " Look for managed settings that fix its permissions."
        )
        raise Failure(Fault("isolation", problem, tr("It chose {found}.").format(found=found)))


def stopped_by_sandbox(task: Task, output: str) -> str | None:
    """Why, if the output shows that. Codex reports no more than that the command failed."""
    if task.permission_mode == "full":
        return None
    if _WRITE_STOPPED.search(output):
        return tr(STOPPED)
    if task.network is not True and _NETWORK_STOPPED.search(output):
        return tr("Codex's sandbox has no network. Set network = true for this task.")
    return None


def _always_asking(server: Json, cwd: str) -> Json:
    return {
        **({"cwd": server.get("cwd") or cwd} if server.get("command") else {}),
        "enabled": True,
        "required": True,
        "default_tools_approval_mode": "prompt",
        "tools": {tool: {"approval_mode": "prompt"} for tool in server.get("tools") or ()},
    }
