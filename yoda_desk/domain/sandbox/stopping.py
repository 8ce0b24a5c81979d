"""Tells a command that the sandbox stopped from one that merely failed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from yoda_desk.domain.permissions import shell
from yoda_desk.domain.permissions.git_readers import git_call
from yoda_desk.domain.permissions.programs import is_reader, layers
from yoda_desk.domain.permissions.words import Argv

_PACKAGES = ("audit", "install", "i", "ci", "add", "update", "outdated", "view", "info", "search", "download")
#: Programs that exist to use the network, with the subcommands that do. They may fail without a word.
_CLIENTS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("curl", "wget", "http", "nc", "ssh", "scp", "ping", "dig", "nslookup", "host"), ()),
    **dict.fromkeys(("gh", "glab", "aws", "az", "gcloud", "kubectl", "docker"), ()),
    **dict.fromkeys(("psql", "mysql", "redis-cli", "pip-audit", "govulncheck", "osv-scanner"), ()),
    **dict.fromkeys(("npm", "pnpm", "yarn", "pip", "pip3", "cargo", "bundle"), _PACKAGES),
    "git": ("fetch", "pull", "push", "clone", "ls-remote"),
}
_NO_CONNECTION = re.compile(
    r"network is unreachable|could(n't| not) (resolve|connect)|failure in name resolution|connection refused"
    r"|name or service not known|error connecting to|failed to (connect|lookup)|dns error|fetch failed"
    r"|\b(ENETUNREACH|EAI_AGAIN|ENOTFOUND|ECONNREFUSED)\b|403 forbidden|error 403|access to .* was blocked"
    r"|(connect|unsuccessful) tunnel|tunnel(ing socket| connection| error)",
    re.IGNORECASE,
)
#: These give up before they connect, since their sign-in or their socket is out of sight.
_NO_SIGN_IN = re.compile(
    r"(gh|glab|gcloud) auth login|GH_TOKEN|az login|Unable to locate credentials|docker\.sock"
)
_COMPLAINT = re.compile(r"^(?:\S*/)?([\w.-]+): .*: Read-only file system\.?$", re.MULTILINE)
_READ_ONLY = re.compile(r"Errno 30\]|EROFS:|\(os error 30\)|: read-only file system$", re.I | re.MULTILINE)
#: A suite that passes may well have tested how a refused connection is handled.
_PASSED = re.compile(r"\b[1-9]\d* pass(ed|ing)\b|^(OK|ok \s*\S+/\S+.*|\S+ pass [1-9]\d*)$", re.MULTILINE)
_FAILED = re.compile(r"\b[1-9]\d* (failed|failing|errors?)\b|^(FAIL|\S+ fail [1-9])", re.MULTILINE)
_LAST_LINES = 15


@dataclass(frozen=True)
class Ending:
    code: int
    #: The end of what it printed.
    output: str
    #: It tried a connection that the sandbox did not let through.
    cut_off: bool


@dataclass(frozen=True)
class Stop:
    lacks: Literal["network", "sign_in", "write"]
    #: The parts of the command that would have to leave the sandbox. Empty if that is not known.
    parts: tuple[str, ...] = ()


def guessed_ending(command: str, ok: bool, output: str) -> Ending:
    """For a sandbox that tells nothing of connections, so that only the output is left to go by."""
    lines = [_arguments(part) for part in shell.parse(command).parts]
    if lines and all(map(is_reader, lines)):
        return Ending(int(not ok), output, False)
    cut_off = bool(_NO_CONNECTION.search(output)) or (not ok and any(map(_is_client, lines)))
    # macOS has other words for a write that its sandbox refuses.
    return Ending(int(not ok), output.replace("Operation not permitted", "Read-only file system"), cut_off)


def stop_of(command: str, ending: Ending) -> Stop | None:
    """Words alone prove no cut, since a command may print a log. Nor does a try alone: tests make them."""
    output = ending.output
    if not (ending.code or ending.cut_off or _NO_SIGN_IN.search(output) or _COMPLAINT.search(output)):
        return None
    parts = {" ".join(word.source for word in part): _arguments(part) for part in shell.parse(command).parts}
    clients = tuple(text for text, arguments in parts.items() if _is_client(arguments))
    passed = not ending.code and _PASSED.search(output) and not _FAILED.search(output)
    suffered = (_NO_CONNECTION.search(output) and not passed) or (ending.code and not output.strip())
    if ending.cut_off and (clients or suffered):
        return Stop("network", clients)
    if clients and (ending.code or len(output) < 1000) and _NO_SIGN_IN.search(output):
        return Stop("sign_in", clients)
    complaining = {"git" if name in ("fatal", "error") else name for name in _COMPLAINT.findall(output)}
    writers = tuple(text for text, line in parts.items() if line[0] in complaining and not is_reader(line))
    last_words = "\n".join(output.splitlines()[-_LAST_LINES:])
    redirected = "bash" in complaining and ">" in command
    if writers or redirected or (ending.code and _READ_ONLY.search(last_words)):
        return Stop("write", writers)
    return None


def _arguments(part: Sequence[shell.Word]) -> Argv:
    *_, line = ("",), *layers(tuple(word.value for word in part))
    return line


def _is_client(line: Argv) -> bool:
    subcommands = _CLIENTS.get(line[0])
    return subcommands is not None and (not subcommands or git_call(line).command in subcommands)
