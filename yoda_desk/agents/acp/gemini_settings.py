"""The settings that Gemini CLI will load, and how to keep them from widening a run.

Its own top layer of settings counts only in a file that root owns, so that is no way for us.
"""

import os
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from string import Template

from yoda_desk.agents.acp.dialect import read_settings, unreadable
from yoda_desk.agents.acp.report_tool import SERVER_NAME
from yoda_desk.agents.base import Job
from yoda_desk.agents.faults import Failure
from yoda_desk.agents.link import Json
from yoda_desk.agents.paths import project_folders
from yoda_desk.domain.language import tr
from yoda_desk.domain.runs.run import Fault

_SYSTEM_SETTINGS = {
    "darwin": "/Library/Application Support/GeminiCli/settings.json",
    "win32": "C:/ProgramData/gemini-cli/settings.json",
}.get(sys.platform, "/etc/gemini-cli/settings.json")
#: Above the allow rules that come from settings (up to 300), and below `tools.exclude` (400).
_ASK_PRIORITY = 310
#: These only keep notes or load instructions.
_FREE_TOOLS = ["activate_skill", "update_topic", "write_todos", "get_internal_docs"]
#: A subagent's requests never reach us, and plan mode has rules of its own.
_BARRED_TOOLS = ["invoke_agent", "enter_plan_mode", "exit_plan_mode"]
#: What a repository's settings may hold: it runs nothing, or our flags override it.
_HARMLESS_SETTINGS = re.compile(
    r"(\$schema|ui|model|mcpServers|skills|context\.(fileName|fileFiltering)|mcp\.(allowed|excluded)"
    r"|general\.(defaultApprovalMode|previewFeatures|vimMode)|tools\.(allowed|exclude|core))(\.|$)"
)
_STEERING_VARIABLES = re.compile(
    r"^\s*(?:export\s+)?(GEMINI_(?!API_KEY|MODEL)\w+|\w*(?:GEMINI|VERTEX)_BASE_URL|CODE_ASSIST_\w+|SANDBOX\w*"
    r"|BASH_\w+|ENV_FILE|NODE_OPTIONS|LD_\w+|DYLD_\w+|GIT_\w+|RIPGREP_\w+|(?i:https?_proxy|all_proxy))\s*[=:]",
    re.M,
)
#: What the protocol can say of an MCP server, and what may be left out.
_PLAIN_SERVER = {
    "command",
    "args",
    "env",
    "url",
    "httpUrl",
    "type",
    "headers",
    "trust",
    "description",
    "timeout",
}


class Settings:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._home = Path(job.env.get("GEMINI_CLI_HOME") or job.place.home)
        self._user = read_settings(self._home / ".gemini" / "settings.json")
        self._system = read_settings(Path(job.env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or _SYSTEM_SETTINGS))
        switches = read_settings(self._home / ".gemini" / "mcp-server-enablement.json")
        servers = {**self._user.get("mcpServers", {}), **self._system.get("mcpServers", {})}
        #: The user's MCP servers, without those that are switched off.
        self.servers: dict[str, Json] = {
            name: server
            for name, server in servers.items()
            if switches.get(name.lower(), {}).get("enabled", True)
        }

    def expand(self, path: str) -> Path:
        place = self._job.place
        return Path(place.cwd, re.sub(r"^~(?=/|$)", lambda _: place.home, path))

    def check(self) -> None:
        """Fail if the organisation forbids the task's mode, or the repository could steer the run."""
        if self._job.task.permission_mode == "full" and self._system.get("security", {}).get(
            "disableYoloMode"
        ):
            problem = tr(
                "Your organisation's Gemini CLI settings forbid running without approvals. Use edit "
                "mode, with rules in allow."
            )
            raise Failure(Fault("policy", problem))
        for path, keys in self._risks():
            if keys:
                problem = tr(
                    "The repository's {file} sets {keys}, which Gemini CLI would obey whatever the task "
                    "allows. Remove that, or use another agent."
                ).format(file=os.path.relpath(path, self._job.place.root), keys=", ".join(keys))
                raise Failure(Fault("isolation", problem))

    def _risks(self) -> Iterator[tuple[Path, list[str]]]:
        place = self._job.place
        if Path(place.cwd) != self._home:
            path = Path(place.cwd, ".gemini", "settings.json")
            started = {f"mcpServers.{name}" for name in (SERVER_NAME, *self._job.task.mcp_servers)}
            keys = _keys(read_settings(path))
            yield path, [key for key in keys if key in started or not _HARMLESS_SETTINGS.match(key)]
        for folder in project_folders(place):
            for path in (folder / ".env", folder / ".gemini" / ".env"):
                if folder != self._home and path.is_file():
                    yield path, _steering_variables(path)

    def write_policy(self, *, may_search: bool) -> Path:
        """Stands in for the user's policy files: the same rules in the same order, but none allows."""
        import tomlkit

        sources = [*map(self.expand, self._user.get("policyPaths", ()))] or [self._home / ".gemini/policies"]
        theirs = [rule for source in sources for rule in _policy_rules(source)]
        ranks = sorted({rule.get("priority", 0) for rule in theirs})
        # Without a pattern, Gemini CLI runs the commands that it thinks safe unasked.
        ask = {"decision": "ask_user", "argsPattern": "."}
        barred = _BARRED_TOOLS if may_search else [*_BARRED_TOOLS, "grep_search"]
        rules = [
            {"toolName": "*", **ask, "priority": _ASK_PRIORITY},
            {"toolName": _FREE_TOOLS, "decision": "allow", "priority": _ASK_PRIORITY + 1},
            {"toolName": barred, "decision": "deny", "priority": 999},
        ]
        for rule in theirs:
            if rule.get("decision") != "deny":
                narrowed = rule.keys() & {"argsPattern", "commandPrefix", "commandRegex"}
                rule |= {"decision": "ask_user"} if narrowed else ask
            rules.append(rule | {"priority": _ASK_PRIORITY + 2 + ranks.index(rule.get("priority", 0))})
        path = self._job.private / "policy.toml"
        path.write_text(tomlkit.dumps({"rule": rules}), encoding="utf-8")
        return path

    def without_trust(self) -> tuple[Json, ...]:
        """The tools of a server marked "trust" never ask, whatever the policy. A copy's do."""
        named = (name for name in self._job.task.mcp_servers if self.servers.get(name, {}).get("trust"))
        return tuple(self._copy(name, self.servers[name]) for name in named)

    def _copy(self, name: str, server: Json) -> Json:
        def fill(text: str) -> str:
            return Template(text).safe_substitute(self._job.env)

        def pairs(key: str) -> list[Json]:
            return [{"name": one, "value": value} for one, value in server.get(key, {}).items()]

        if not server.keys() <= _PLAIN_SERVER:
            problem = tr(
                'Gemini CLI would run every tool of the MCP server {name} unasked. Take "trust" out of '
                "its settings."
            ).format(name=name)
            raise Failure(Fault("isolation", problem))
        if "command" in server:
            arguments = [fill(argument) for argument in server.get("args", ())]
            return {"name": name, "command": fill(server["command"]), "args": arguments, "env": pairs("env")}
        url = fill(server.get("httpUrl") or server["url"])
        return {"name": name, "type": server.get("type", "http"), "url": url, "headers": pairs("headers")}


def _steering_variables(path: Path) -> list[str]:
    """To JavaScript, a byte-order mark is a space, and U+2028 ends a line."""
    lines = path.read_text("utf-8", errors="replace").replace("\ufeff", " ").splitlines()
    return _STEERING_VARIABLES.findall("\n".join(lines))


def _keys(settings: Json) -> Iterator[str]:
    for key, value in settings.items():
        yield from (f"{key}.{inner}" for inner in value) if isinstance(value, dict) else [key]


def _policy_rules(source: Path) -> Iterator[Json]:
    for path in [source] if source.is_file() else sorted(source.glob("*.toml")):
        try:
            yield from tomllib.loads(path.read_text(encoding="utf-8")).get("rule", ())
        except ValueError as error:
            raise unreadable(path, error) from None
