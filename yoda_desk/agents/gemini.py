"""Gemini CLI, over the Agent Client Protocol."""

import asyncio
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from yoda_desk.agents import acp
from yoda_desk.agents.acp import gemini_guards
from yoda_desk.agents.acp.dialect import Dialect, Launch, read_settings
from yoda_desk.agents.acp.gemini_settings import Settings
from yoda_desk.agents.acp.report_tool import SERVER_NAME
from yoda_desk.agents.base import Job
from yoda_desk.agents.faults import Cli
from yoda_desk.agents.guards import Guard
from yoda_desk.agents.link import Json, output_of
from yoda_desk.agents.paths import file_call, shell_call
from yoda_desk.agents.sandbox import Sandbox
from yoda_desk.domain.agents import Payer, host_of
from yoda_desk.domain.errors import YodaError
from yoda_desk.domain.language import tr
from yoda_desk.domain.permissions.calls import Call
from yoda_desk.domain.tasks.task import Task
from yoda_desk.system.launch import write_program
from yoda_desk.system.paths import gemini_folder

_FAILED = re.compile(
    r"\n(Exit Code|Signal): \w+(\n(Background PIDs|Process Group PGID): .*)*\Z|\ACommand was "
)
_SKILL_NAME = re.compile(r"""^name: *["']?([^"'\s]+)""", re.MULTILINE)
#: What Gemini CLI puts around a command.
_WRAPPED = re.compile(r"shopt -u .*?\n\(\n  trap .*?\n(.*)\n\)\n__code=\$\?\nexit \$__code", re.DOTALL)
_NO_SUCH_TOOL = re.compile(
    rb'"id":"([^"]*)","name":"([^"]*)","response":{"error":"Tool [^}]* not found in registry'
)
# Gemini CLI ends a command that is silent for five minutes, and only the user's own settings change that.
_SHELL = """case $2 in 'shopt -u '*) ;; *) exec {bash} "$@" ;; esac
(while sleep 240 >/dev/null 2>&1; do echo '[still running]'; done) &
{run}
code=$?
kill $!
exit $code
"""


class Gemini(Dialect):
    cli = Cli("gemini", "@google/gemini-cli", (0, 72), "gemini")
    report_tool = f"mcp_{SERVER_NAME}_report"
    refusal = re.compile(r"denied by policy|Path not in workspace")
    server_failure = re.compile(r"\[MCP (?:error|info(?=.*requires authentication))\].*? server '([^']+)'")
    model_error = re.compile(r"^\[Retry \d+/\d+\] (.*)\. Retrying in", re.S)
    own_folders = (".gemini/skills", ".agents/skills")
    counts_tokens = True
    idle_prompt = "/help"

    def __init__(self, job: Job, sandbox: Sandbox | None = None) -> None:
        super().__init__(job, sandbox)
        self._read_to: dict[Path, int] = {}
        self._told: set[bytes] = set()

    async def launch(self) -> Launch:
        job, task, settings = self.job, self.job.task, Settings(self.job)
        settings.check()
        readable = [job.place.root, job.place.scratch, *map(settings.expand, task.also_read)]
        command = [
            # Without trust it starts no MCP server, not even ours, and reads no GEMINI.md.
            *("gemini", "--acp", "--skip-trust", "--approval-mode=default"),
            "--debug",  # only then does a command's result tell how it exited
            f"--policy={settings.write_policy(may_search=not job.hidden)}",
            *(f"--allowed-mcp-server-names={name}" for name in (SERVER_NAME, *task.mcp_servers)),
            *(f"--include-directories={folder}" for folder in readable if folder != job.place.cwd),
            *([f"--model={task.model}"] if task.model else []),
        ]
        self._log.write_bytes(b"")
        env = {
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "NO_BROWSER": "true",
            "GEMINI_DEBUG_LOG_FILE": str(self._log),
        }
        return Launch(command, env | self._own_shell(), tuple(settings.servers), settings.without_trust())

    def _own_shell(self) -> dict[str, str]:
        """Gemini CLI runs commands with the first bash on PATH. Hooks and MCP servers get the real one."""
        path = self.job.env.get("PATH", os.defpath)
        if self.sandbox:
            self.sandbox.unwrap = lambda text: found[1] if (found := _WRAPPED.fullmatch(text)) else text
            script = _SHELL.format(
                bash=shlex.quote(self.sandbox.runner.bash), run=f'{self.sandbox.client} "$2"'
            )
            shell = self.sandbox.stand_in("bash", script)
        elif sys.platform != "win32" and (bash := shutil.which("bash", path=path)):
            script = _SHELL.format(bash=shlex.quote(bash), run=f'{shlex.quote(bash)} "$@"')
            shell = write_program(self.job.private / "gemini" / "bash", script)
        else:
            return {}
        return {"PATH": f"{shell.parent}{os.pathsep}{path}"}

    async def skills(self, launch: Launch) -> list[str]:
        """With trust, the listing would start every MCP server. Without, it lacks the repository's skills."""
        cwd = self.job.place.cwd
        env = {**self.job.env, "GEMINI_CLI_NO_RELAUNCH": "true", "GEMINI_CLI_TRUST_WORKSPACE": "false"}
        listed = await output_of(["gemini", "skills", "list", "--all"], cwd, env | {"NO_COLOR": "1"})
        names = re.findall(r"^(\S+) \[Enabled\]", listed, re.MULTILINE)
        return names + await asyncio.to_thread(self._project_skills)

    def _project_skills(self) -> list[str]:
        folders = (Path(self.job.place.cwd, folder) for folder in self.own_folders)
        files = (path for folder in folders for path in folder.glob("*/SKILL.md") if path.is_file())
        names = (_SKILL_NAME.search(path.read_text("utf-8-sig", "replace")) for path in files)
        return [name[1] for name in names if name]

    async def denial(self, call: Call) -> str | None:
        return await gemini_guards.denial(self._guards, self.job, call)

    @cached_property
    def _guards(self) -> list[Guard]:
        return gemini_guards.load(self.job.env)

    def payer(self, model: str) -> Payer | None:
        env = self.job.env
        folder = gemini_folder(env)
        chosen = (
            read_settings(folder / "settings.json").get("security", {}).get("auth", {}).get("selectedType")
        )
        replaces = (folder / "oauth_creds.json").exists()
        if chosen == "oauth-personal":
            return Payer("subscription", "Google")
        if chosen == "vertex-ai":
            return Payer("provider", "Google Vertex AI", replaces)
        if host := host_of(env.get("GOOGLE_GEMINI_BASE_URL")):
            return Payer("provider", host, replaces)
        return Payer("api_key", "GEMINI_API_KEY", replaces) if chosen == "gemini-api-key" else None

    @property
    def _log(self) -> Path:
        return self.job.private / "gemini.log"

    def untold_tools(self, session_id: str) -> list[str]:
        """Only its record of the chat has them, and that may hold a message more than once."""
        found: dict[bytes, bytes] = {}
        for path in gemini_folder(self.job.env).glob(f"tmp/*/chats/session-*-{session_id[:8]}.jsonl"):
            with suppress(OSError), path.open("rb") as file:
                file.seek(self._read_to.get(path, 0))
                while (line := file.readline()).endswith(b"\n"):
                    self._read_to[path] = file.tell()
                    found |= dict(_NO_SUCH_TOOL.findall(line))
        new = [name.decode() for call_id, name in found.items() if call_id not in self._told]
        self._told |= found.keys()
        return new

    def filed_log(self) -> list[str]:
        return self._log.read_text("utf-8", errors="replace").splitlines()

    def calls(self, tool: Json) -> list[Call]:
        """Gemini CLI sends no tool names and no arguments: only a kind, a title and paths."""
        place, title = self.job.place, tool.get("title")
        paths = [location["path"] for location in tool.get("locations") or ()]
        texts = [part["content"]["text"] for part in tool.get("content") or () if part["type"] == "content"]
        if title is None:  # refused before it was announced
            if tool["toolCallId"].startswith(self.report_tool):
                return []
            name = {"execute": "Bash", "edit": "Edit", "read": "Read"}.get(tool["kind"], "Tool")
            return [Call(name, {"error": "\n".join(texts)})]
        if mcp := tool.get("request", {}).get("_meta", {}).get("gemini-cli", {}).get("mcp"):
            name = f"mcp__{mcp['server_name']}__{mcp['tool_name']}"
            return [] if mcp["server_name"] == SERVER_NAME else [Call(name, {"arguments": "\n".join(texts)})]
        match tool["kind"]:
            case "execute":
                folder = re.match(r"\[in (.*?)\]( \(| \[background\]|$)", "".join(texts), re.S)
                return [shell_call(title, folder[1] if folder else None, place)]
            case "edit" | "read" if paths:
                return [file_call(tool["kind"].title(), path, place) for path in paths]
            case "search" if title.startswith("Searching the web for: "):
                return [Call("WebSearch", {"query": title.partition(": ")[2].strip('"')})]
            case "search":  # Gemini CLI keeps these to the folders that it was given
                return [Call("Grep", {"pattern": title})]
            case "fetch":
                # A long prompt is cut short, and could hold any address after that.
                urls = [] if title.endswith('..."') else re.findall(r"\w+://\S+", title.removesuffix('"'))
                return [Call("WebFetch", {"url": url}) for url in urls] or [
                    Call("WebFetch", {"prompt": title})
                ]
        return [Call("Tool", {"query": title})] if "request" in tool else []

    def worked(self, tool: Json, output: str) -> bool:
        return super().worked(tool, output) and not (tool["kind"] == "execute" and _FAILED.search(output))


run = partial(acp.run, Gemini)
describe = partial(acp.describe, Gemini)
guards_off = gemini_guards.guards_off


def refusals(task: Task) -> dict[str, str]:
    return acp.refusals(task) | ({"effort": tr("Gemini CLI has no such setting")} if task.effort else {})


async def hand_over(session_id: str, cwd: str, env: Mapping[str, str]) -> list[str]:
    """`--resume` finds only the conversations of the current folder."""
    files = list(gemini_folder(env).glob(f"tmp/*/chats/session-*-{session_id[:8]}.json*"))
    if not files:
        raise YodaError(tr("Gemini CLI no longer has that conversation."))
    return ["gemini", "--session-file", str(max(files, key=lambda path: path.stat().st_size))]
