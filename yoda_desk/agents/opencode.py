"""OpenCode, over the Agent Client Protocol."""

import errno
import os
import re
import secrets
import shlex
import shutil
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from yoda_desk.agents import acp, hidden
from yoda_desk.agents.acp import opencode_settings, opencode_usage
from yoda_desk.agents.acp.dialect import Dialect, Launch, parse_settings, read_settings
from yoda_desk.agents.acp.report_tool import SERVER_NAME
from yoda_desk.agents.base import Host, Job
from yoda_desk.agents.faults import Cli, Failure
from yoda_desk.agents.link import Json, output_of
from yoda_desk.agents.paths import file_call, project_folders, real_path, shell_call
from yoda_desk.agents.sandbox import Sandbox
from yoda_desk.domain.agents import AgentInfo, Model, Payer
from yoda_desk.domain.errors import YodaError
from yoda_desk.domain.language import tr
from yoda_desk.domain.permissions import rule_syntax
from yoda_desk.domain.permissions.calls import Call
from yoda_desk.domain.runs.run import Fault
from yoda_desk.system.launch import write_program

_AGENT = "yoda-desk"
#: A repository's settings can add plugins, tools and MCP servers, which all run its code.
_NO_PROJECT = {"OPENCODE_DISABLE_PROJECT_CONFIG": "1", "OPENCODE_PURE": "1"}
_SETTINGS = ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")
#: OpenCode fills these in wherever they stand, and shows the model its deny rules.
_PLACEHOLDER = re.compile(rb"\{(?=file:|env:(?!HOME\}))")
#: A subagent's requests never reach us, and nobody is there for questions.
_BARRED_TOOLS = ("task", "question", "plan_enter", "plan_exit")
#: Of a conversation, message or part. The time at its start gives the order, and its end is random.
_ID = re.compile(r'("(?:ses|msg|prt)_\w{20})\w{6}"')
_NOT_APPROVED = "Yoda Desk did not approve this command"
# OpenCode 1.19 asks only about the programs in a command, so `> file` would run unasked.
_GATE = """\
for approval in {approvals}/*; do
    [ -f "$approval" ] && [ "$(cat "$approval"; echo .)" = "$2." ] && rm "$approval" && exec {shell} "$@"
done
echo '{refusal}.' >&2
exit 126
"""
_CAN_GATE = sys.platform != "win32"


class OpenCode(Dialect):
    cli = Cli("opencode", "opencode-ai", (1, 18, 33), "opencode auth login")
    report_tool = f"{SERVER_NAME}_report"
    refusal = re.compile(f"^The user has specified a rule which prevents|^{_NOT_APPROVED}")
    server_failure = re.compile(r'message="server unavailable" key="?([^"]+?)"? type=')
    model_error = re.compile(r'message="stream error" .* small=false .*error\.error="?(.*?)"?$')
    own_folders = (
        *(".config/opencode/skill", ".config/opencode/skills", ".claude/skills", ".agents/skills"),
        ".local/share/opencode/tool-output",
    )
    idle_prompt = "/yoda-desk-has-no-such-command"
    _totals: tuple[int, float | None] | None = None

    async def launch(self) -> Launch:
        job, folders = self.job, project_folders(self.job.place)
        if job.task.permission_mode != "full":
            _refuse_plugins(folders, job.place.root)
        printed = await _printed(["debug", "config", "--pure"], job.place.cwd, {**job.env, **_NO_PROJECT})
        user = msgspec.json.decode(printed, type=Json)
        config = parse_settings(job.env.get("OPENCODE_CONFIG_CONTENT", ""), "OPENCODE_CONFIG_CONTENT")
        for name in user.get("mcp", ()):
            config.setdefault("mcp", {}).setdefault(name, {})["enabled"] = name in job.task.mcp_servers
        skills = [folder / ".opencode" / name for folder in folders for name in ("skill", "skills")]
        permissions = _permissions(user, folders)
        await hidden.add(job, denials := _read_denials(permissions))
        if job.hidden:  # this tool could not leave those files out
            permissions["grep"] = "deny"
        if not (_CAN_GATE or job.task.permission_mode == "full" or "Bash" in job.task.allow):
            permissions["bash"] = "deny"
        config |= {
            # An agent's own rules come last, and the last that matches wins.
            "agent": {_AGENT: {"mode": "primary", "permission": _literal(permissions)}},
            "default_agent": _AGENT,
            # These two would have come with the repository's settings.
            "instructions": [*config.get("instructions", ()), *_instruction_files(folders)],
            "skills": {
                "paths": [*user.get("skills", {}).get("paths", ()), *map(str, filter(Path.is_dir, skills))]
            },
            # Otherwise a denial ends the turn, with no report.
            "experimental": {"continue_loop_on_deny": True},
            # Formatters and language servers run the repository's code.
            "formatter": False,
            "lsp": False,
            "snapshot": False,
            "share": "disabled",
        }
        if self.sandbox:
            config["shell"] = str(self.sandbox.stand_in("bash"))
            self.sandbox.runner.deny += denials
        elif self._gated:
            config["shell"] = self._write_gate()
        env = {**_NO_PROJECT, "OPENCODE_CONFIG_CONTENT": msgspec.json.encode(config).decode()}
        env["OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS"] = str(job.command_milliseconds)
        return Launch(
            ["opencode", "acp", "--pure", "--print-logs", "--log-level=WARN"], env, tuple(user.get("mcp", ()))
        )

    async def skills(self, launch: Launch) -> list[str]:
        printed = await _printed(
            ["debug", "skill", "--pure"], self.job.place.cwd, {**self.job.env, **launch.env}
        )
        return [skill["name"] for skill in msgspec.json.decode(printed)]

    def payer(self, model: str) -> Payer:
        return Payer("provider", model.partition("/")[0])

    def totals(self, session_id: str) -> tuple[int, float | None]:
        if found := opencode_usage.read(self.job.env, self.job.place.home, session_id):
            self._totals = found
        elif self._totals is None and (self.job.max_tokens or self.job.budget_usd):
            problem = tr("OpenCode's database cannot be read, so nothing would hold the run to its limits.")
            raise Failure(Fault("agent_error", problem))
        return self._totals or (0, None)

    def options(self, models: list[Model]) -> dict[str, str]:
        wanted, offered = self.job.task.model, [model.id for model in models]
        effort = {"effort": self.job.task.effort} if self.job.task.effort else {}
        if wanted is None:
            return {"mode": _AGENT, **effort}
        if wanted not in offered:
            # Models are named provider/model, and a provider is listed only while it has a key.
            provider, slash, _ = wanted.partition("/")
            if slash and not any(model.startswith(provider + slash) for model in offered):
                raise Failure(
                    self.cli.signed_out(
                        tr("It has no key for the provider {provider}.").format(provider=provider)
                    )
                )
            raise Failure(
                Fault(
                    "agent_error",
                    tr("OpenCode has no model {model}. Choose another model.").format(model=wanted),
                )
            )
        return {"mode": _AGENT, "model": wanted, **effort}

    @property
    def _gated(self) -> bool:
        return _CAN_GATE and self.job.task.permission_mode != "full" and not self.sandbox

    def _write_gate(self) -> str:
        """A shell that runs a command only once `approved` has put it in a file."""
        approvals = self.job.private / "approvals"
        approvals.mkdir(exist_ok=True)
        shell = Path(shutil.which("bash", path=self.job.env.get("PATH")) or "/bin/sh")
        names = {"approvals": shlex.quote(str(approvals)), "shell": shlex.quote(str(shell))}
        return str(write_program(self.job.private / shell.name, _GATE.format(**names, refusal=_NOT_APPROVED)))

    def approved(self, tool: Json) -> None:
        if self._gated and tool["name"] == "bash":
            approval = self.job.private / "approvals" / tool["toolCallId"].encode().hex()[-200:]
            approval.write_bytes(tool["rawInput"]["command"].encode())

    def calls(self, tool: Json) -> list[Call]:
        place, name, given = self.job.place, tool["name"], tool.get("rawInput") or {}
        if name in (self.report_tool, "todowrite", "skill") or _is_invalid(tool):
            return []
        match name, given:
            case "bash", {"command": str(command)}:
                return [shell_call(command, given.get("workdir"), place)]
            case "read" | "edit" | "write", {"filePath": str(path)}:
                return [file_call("Read" if name == "read" else "Edit", path, place)]
            case "apply_patch", _ if paths := tool.get("request", {}).get("locations"):
                return [file_call("Edit", location["path"], place) for location in paths]
            case "glob" | "grep", {"pattern": pattern}:
                return [
                    Call(
                        name.title(), {"pattern": pattern, "path": real_path(place, given.get("path") or "")}
                    )
                ]
            case "webfetch", _:
                return [Call("WebFetch", given)]
            case "websearch", _:
                return [Call("WebSearch", given)]
        for server in sorted(self.job.task.mcp_servers, key=len, reverse=True):
            if name.startswith(prefix := re.sub(r"[^\w-]", "_", server, flags=re.A) + "_"):
                return [Call(f"mcp__{server}__{name.removeprefix(prefix)}", given)]
        return [Call(name, given)]

    def unknown_tool(self, tool: Json) -> str | None:
        given = tool.get("rawInput") or {}
        return given["tool"] if _is_invalid(tool) and "unavailable tool" in given["error"] else None

    def worked(self, tool: Json, output: str) -> bool:
        return (
            super().worked(tool, output) and tool.get("rawOutput", {}).get("metadata", {}).get("exit", 0) == 0
        )


def _is_invalid(tool: Json) -> bool:
    """OpenCode hands a call that it cannot make to its tool "invalid", under the name that the model used."""
    given = tool.get("rawInput") or {}
    return given.keys() == {"tool", "error"} and tool["name"] in ("invalid", given["tool"])


async def _printed(arguments: list[str], cwd: str, env: Mapping[str, str]) -> str:
    """Through a file: OpenCode 1.19 exits without waiting for a full pipe, and loses all past 64 KB."""
    env = {"OPENCODE_CONFIG_CONTENT": "{}", **env}  # or it gives a user who has no settings a file of them
    if sys.platform == "win32":
        return await output_of(["opencode", *arguments], cwd, env)
    if not (program := shutil.which("opencode", path=env.get("PATH"))):
        raise FileNotFoundError(errno.ENOENT, tr("Program not found"), "opencode")
    with tempfile.NamedTemporaryFile() as file:
        await output_of(["/bin/sh", "-c", 'exec "$@" > "$0"', file.name, program, *arguments], cwd, env)
        return file.read().decode(errors="replace")


def _refuse_plugins(folders: list[Path], root: str) -> None:
    """OpenCode 1.19 runs them in spite of both flags: github.com/anomalyco/opencode/issues/49836."""
    for folder in folders:
        found = [path for name in ("plugin", "plugins") for path in folder.glob(f".opencode/{name}/*.[jt]s")]
        settings = {folder / name: read_settings(folder / name) for name in _SETTINGS}
        found += [path for path, values in settings.items() if values.get("plugin") or values.get("plugins")]
        if found:
            problem = tr(
                "The repository's {file} adds a plugin, which OpenCode would run whatever the task "
                "allows. Remove that, or use another agent."
            ).format(file=os.path.relpath(found[0], root))
            raise Failure(Fault("isolation", problem))


def _literal(settings: Json) -> msgspec.Raw:
    return msgspec.Raw(_PLACEHOLDER.sub(rb"\\u007b", msgspec.json.encode(settings)))


def _permissions(user: Json, folders: list[Path]) -> Json:
    """Ask about everything, and keep the denials of the user and the repository."""
    rules: Json = {"*": {"*": "ask"}}
    for tool, patterns in _rule_table(user).items():
        rules[tool] = {pattern: "deny" if action == "deny" else "ask" for pattern, action in patterns.items()}
    project = [read_settings(folder / name) for folder in folders for name in _SETTINGS]
    agents = [settings.get("agent", {}).get("build", {}) for settings in (user, *project)]
    for settings in (*project, *agents):
        for tool, patterns in _rule_table(settings).items():
            for pattern in (pattern for pattern, action in patterns.items() if action == "deny"):
                rules.setdefault(tool, {}).pop(pattern, None)
                rules[tool][pattern] = "deny"
    # The tool's own request follows this one, and names all the paths.
    outside = {"*": "allow"} | {
        pattern: "deny" if action == "deny" else "allow"
        for pattern, action in rules.get("external_directory", {}).items()
    }
    last = {"external_directory": outside, OpenCode.report_tool: "allow"} | dict.fromkeys(
        _BARRED_TOOLS, "deny"
    )
    return {tool: patterns for tool, patterns in rules.items() if tool not in last} | last


def _read_denials(permissions: Json) -> list[str]:
    """As our rules. In OpenCode's patterns, a star also stands for folders."""
    denied = (one for one, action in permissions.get("read", {}).items() if action == "deny" and one != "*")
    starts = {"/": "/", "~": ""}
    return [
        rule_syntax.join("Read", starts.get(one[:1], "**/") + re.sub(r"\*+/", "**/", one)) for one in denied
    ]


def _rule_table(settings: Json) -> dict[str, dict[str, str]]:
    """Tool, pattern, action. OpenCode lets either of the first two levels be left out."""
    table = settings.get("permission") or {}
    table = {"*": table} if isinstance(table, str) else table
    return {tool: {"*": rule} if isinstance(rule, str) else rule for tool, rule in table.items()}


def _instruction_files(folders: list[Path]) -> list[str]:
    for name in ("AGENTS.md", "CLAUDE.md"):
        if found := [str(folder / name) for folder in folders if (folder / name).is_file()]:
            return found
    return []


refusals = acp.refusals


async def run(job: Job, host: Host, sandbox: Sandbox | None = None) -> None:
    with opencode_settings.kept(job.env):
        await acp.run(OpenCode, job, host, sandbox)


async def describe(env: Mapping[str, str], cwd: Path) -> AgentInfo:
    with opencode_settings.kept(env):
        return await acp.describe(OpenCode, env, cwd)


async def guards_off(env: Mapping[str, str], workdir: Path) -> list[str]:
    """Its guards are plugins, and nothing could keep one of those from allowing a call."""
    has_plugins = any(any(folder.glob("plugin*/*.[jt]s")) for folder in opencode_settings.folders(env))
    with suppress(Failure):  # a run says so
        settings = map(read_settings, opencode_settings.files(env))
        has_plugins |= any(one.get("plugin") or one.get("plugins") for one in settings)
    told = tr("Your OpenCode plugins are off in its runs, and so is any guard among them. Use `deny` rules.")
    return [told] if has_plugins else []


async def hand_over(session_id: str, cwd: str, env: Mapping[str, str]) -> list[str]:
    """A conversation keeps working in its first folder, and so does a fork. Only an import moves it."""
    env, mark = {**env, **_NO_PROJECT}, secrets.token_hex(3)
    try:
        with opencode_settings.kept(env), tempfile.TemporaryDirectory() as folder:
            exported = await _printed(["export", session_id], cwd, env)
            copy = _ID.sub(lambda found: f'{found[1]}{mark}"', exported)
            (path := Path(folder, "conversation.json")).write_text(copy, encoding="utf-8")
            await _printed(["import", str(path)], cwd, env)
    except OSError as error:
        raise YodaError(
            tr("OpenCode could not copy that conversation. {error}").format(error=error)
        ) from None
    return ["opencode", "--session", session_id[: -len(mark)] + mark]
