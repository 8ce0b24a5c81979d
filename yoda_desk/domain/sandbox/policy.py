"""What a command in the sandbox may read, write and reach. It is the same for every agent."""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from yoda_desk.domain.permissions.credentials import is_credential
from yoda_desk.domain.permissions.rule_syntax import is_within
from yoda_desk.domain.tasks.task import Task

Access = Literal[
    "read",
    "write",
    "blank",  # an empty folder that forgets what is written to it
    "hidden",
]
#: True is the whole network. Otherwise these hosts, which may be none.
Network = Literal[True] | tuple[str, ...]

#: These lead to services of the user's session, which the sandbox does not reach.
_SESSION = (
    *("SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"),
    *("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY"),
)
#: These may name a folder that cannot be written. Without them, a tool uses the blank home folder.
_CACHES = ("XDG_CACHE_HOME", "UV_CACHE_DIR", "PIP_CACHE_DIR", "npm_config_cache", "NPM_CONFIG_CACHE")
#: A tool that looks for its own updates would seem to have been cut off, and a retry cannot help.
_OFFLINE = {
    "npm_config_update_notifier": "false",
    "npm_config_fetch_retries": "0",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_RETRIES": "0",
}


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Where things are on this machine. Every path is absolute, exists, and leads through no link."""

    workspace: str
    scratch: str
    home: str
    #: The system, the toolchains, the repository's git data, and what the task names.
    readable: tuple[str, ...] = ()
    #: What the task's `Edit` rules name.
    writable: tuple[str, ...] = ()
    #: Credentials and our own data, which may lie inside something readable.
    private: tuple[str, ...] = ()
    #: Settings in the workspace that git or an agent would obey outside, and what `Edit` denials name.
    protected: tuple[str, ...] = ()
    #: What `Read` denials name.
    denied: tuple[str, ...] = ()


@dataclass(frozen=True)
class Policy:
    #: The longest path that covers a file decides. What none covers does not exist.
    paths: Mapping[str, Access]
    network: Network

    def access(self, path: str) -> Access | None:
        covering = [folder for folder in self.paths if is_within(path, folder)]
        return self.paths[max(covering, key=len)] if covering else None


def wants_sandbox(task: Task) -> bool:
    return task.sandbox and task.uses_model and task.permission_mode in ("read-only", "edit")


def policy_of(task: Task, layout: Layout) -> Policy:
    """`task.worktree` says whether the workspace is ours, and not the user's own folder."""
    paths: dict[str, Access] = {layout.home: "blank"}
    paths |= dict.fromkeys(layout.private, "hidden")
    paths |= dict.fromkeys(layout.readable, "read")
    paths[layout.workspace] = "write" if task.worktree else "read"
    paths |= dict.fromkeys((*layout.writable, layout.scratch), "write")
    # A toolchain or a grant inside the worktree must not make a part of it read-only.
    for path in layout.readable:
        if task.worktree and path != layout.workspace and is_within(path, layout.workspace):
            paths[path] = "write"
    granted = Policy(dict(paths), ())
    paths |= {path: "read" for path in layout.protected if granted.access(path) == "write"}
    needed = (layout.workspace, layout.scratch)
    for denied in layout.denied:
        paths = {path: how for path, how in paths.items() if path in needed or not is_within(path, denied)}
    paths |= {path: "hidden" for path in layout.denied if path not in needed}
    return Policy(paths, network_inside(task))


def network_inside(task: Task) -> Network:
    return task.network or ()


def network_outside(task: Task) -> Network:
    """For a call that a rule allows. Only a `network` that is set limits it."""
    return True if task.network is None else network_inside(task)


def reaches(network: Network, host: str) -> bool:
    return network is True or any(fnmatchcase(host.lower().rstrip("."), pattern) for pattern in network)


def environment(task: Task, env: Mapping[str, str], scratch: str) -> dict[str, str]:
    """The variables of a command in the sandbox."""
    kept = {
        name: value
        for name, value in env.items()
        if name in task.agent_secrets or not (name in (*_SESSION, *_CACHES) or is_credential(name, value))
    }
    # What the sandbox stopped is recognised by the system's messages, so they stay in English.
    fixed = {"TMPDIR": scratch, "LANGUAGE": "en"}
    # /tmp lasts for the run, so Go compiles its library once.
    return offline_variables(task) | kept | fixed | {"GOCACHE": "/tmp/go-build"}


def offline_variables(task: Task) -> dict[str, str]:
    return {} if task.network is True else _OFFLINE
