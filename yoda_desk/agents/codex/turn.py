"""One run: a thread, new or resumed, and one turn in it."""

import asyncio
import re
from functools import partial
from pathlib import Path
from typing import Any

from yoda_desk.agents import hidden, skills
from yoda_desk.agents.base import Host, Job
from yoda_desk.agents.codex import items, own_guards, own_sandbox, profile
from yoda_desk.agents.codex.own_sandbox import OwnSandbox
from yoda_desk.agents.codex.rollout import Rollout
from yoda_desk.agents.codex.server import CODEX, Server
from yoda_desk.agents.codex.start_folder import make_start_folder
from yoda_desk.agents.faults import Failure
from yoda_desk.agents.link import Json
from yoda_desk.agents.meter import Meter
from yoda_desk.agents.paths import project_folders, shell_call
from yoda_desk.agents.sandbox import Sandbox
from yoda_desk.agents.tool_calls import REPORT_TOOL, ToolCalls, standing_orders, take_report
from yoda_desk.domain.language import tr, tr_later
from yoda_desk.domain.permissions import rules
from yoda_desk.domain.permissions.calls import Call, Offer
from yoda_desk.system.jsonrpc import RpcError

_SANDBOX_ADVICE = (
    " To read files, use plain cat, head, tail, ls, grep or rg: other programs need a rule. If a command"
    ' that you are allowed to run must write outside the sandbox, run it with "require_escalated".'
)
_BY_OWN_RULES = tr_later("Codex's own rules forbid it.")
_FORBIDDEN = re.compile(r"` rejected: ")


class Turn(Server):
    _rollout: Rollout | None = None

    def __init__(self, job: Job, host: Host, sandbox: Sandbox | None, own: OwnSandbox | None) -> None:
        super().__init__()
        self._job, self._host, self._sandbox, self._own = job, host, sandbox, own
        self._asking = profile.approval_policy(own)
        self._skills: list[Path] = []
        self._env = profile.handing_commands_to(sandbox, job.env) if sandbox else job.env
        self._calls = ToolCalls(job, host, sandbox, partial(own_guards.denial, own_guards.load(job.env), job))
        self._ended: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._meter = Meter(job, host)
        #: None until the turn has started.
        self._tokens: int | None = None
        self._limits: Json = {}
        self._commands: set[str] = set()
        self._approved: set[str] = set()
        #: MCP calls that have yet to ask.
        self._unasked: dict[str, Json] = {}
        #: A command that Codex's sandbox stopped: its id, calls, why and cure. See `_settle_stopped`.
        self._stopped: tuple[str, list[Call], str, Offer] | None = None

    @property
    def busy(self) -> bool:
        return any(not self._stopped or use_id != self._stopped[0] for use_id in self._calls.open)

    async def run(self) -> None:
        job = self._job
        async with self.start(job.place.cwd, self._env):
            await self.check_sign_in()
            required = (await self.call("configRequirements/read"))["requirements"]
            profile.check_requirements(job.task, self._asking, required)
            CODEX.check_servers(job.task.mcp_servers, self.info.mcp_servers)
            await self._offer_skills()
            await self._keep_denials(list(profile.read_denials(self.settings, job.place)))
            advice = own_sandbox.ORDERS if self._own else "" if self._sandbox else _SANDBOX_ADVICE
            orders = standing_orders(job, "report") + advice
            thread = await self._open_thread(orders)
            self._host.result.session_id = thread["id"]
            self._rollout = Rollout(thread["path"])
            # Skills are not expanded in this, and it reaches the model as a tool's output.
            context = items.context_entries("data", "untrusted", job.data)
            if thread["id"] == job.resume:  # a thread keeps its first developer instructions
                context |= items.context_entries("briefing", "application", orders)
            prompt = [{"type": "text", "text": job.task.instructions}]
            try:
                start = {"threadId": thread["id"], "cwd": job.place.cwd, "input": prompt}
                await self.call(
                    "turn/start", start | {"additionalContext": context, "effort": job.task.effort}
                )
                turn = await self.until(self._ended)
            finally:
                self._settle_stopped([])
            self._find_hidden_denials()
            if turn["status"] != "completed":
                error = turn["error"] or {
                    "message": tr("The turn was {status}.").format(status=turn["status"])
                }
                raise Failure(items.turn_fault(error, self._limits))

    async def _keep_denials(self, denials: list[str]) -> None:
        await hidden.add(self._job, denials)
        if self._sandbox:
            self._sandbox.runner.deny += denials
        elif self._own and denials:
            self._own = await asyncio.to_thread(OwnSandbox, self._job, self._host)

    async def _offer_skills(self) -> None:
        """The model opens a skill with a command, and the user's are outside the workspace."""
        for entry in (await self.call("skills/list", {"cwds": [self._job.place.cwd]}))["data"]:
            for skill in entry["skills"]:
                # A repository's skill may be a link to anywhere.
                if skill["scope"] != "repo":
                    self._skills.append(Path(skill["path"]).parent)
                    self._calls.let_read(self._skills[-1])
        # These would have come with the repository's settings.
        theirs = (folder / ".codex" / "skills" for folder in project_folders(self._job.place))
        await self.call("skills/extraRoots/set", {"extraRoots": [str(one) for one in theirs if one.is_dir()]})
        if skills.needed(self._job.task):
            listed = await self.call("skills/list", {"cwds": [self._job.place.cwd], "forceReload": True})
            found = (skill for entry in listed["data"] for skill in entry["skills"])
            skills.require(self._job.task, (skill["name"] for skill in found if skill["enabled"]))

    async def _open_thread(self, orders: str) -> Json:
        job, own = self._job, self._own
        web_search = self._calls.covers(Call("WebSearch", {}))
        config = profile.thread_config(job, self.settings, web_search=web_search)
        our_bwrap = self._env["PATH"].partition(":")[0] if self._sandbox else None
        config |= profile.variables_config(job, self.settings, our_bwrap, own.variables if own else {})
        if own:
            config |= own.config(config["default_permissions"], self._skills)
        there = await self.call("config/read", {"cwd": job.place.cwd, "includeLayers": True})
        start_folder = make_start_folder(job.private, there["layers"])
        # Were it not trusted already, Codex would mark it so in the user's settings.
        config |= {"projects": {start_folder: {"trust_level": "trusted"}}}
        # No "sandbox": it would replace our profile.
        params = {
            "cwd": start_folder,
            "model": job.task.model,
            "approvalPolicy": self._asking,
            "approvalsReviewer": "user",
            "config": config,
        }
        try:
            reply = await self._resume(params) or await self.call(
                "thread/start",
                params
                | {"developerInstructions": orders, "dynamicTools": [{"type": "function", **REPORT_TOOL}]},
            )
        except RpcError as error:
            if failed := re.search(r"required MCP servers failed to initialize: ([^:]+)", error.message):
                raise Failure(CODEX.server_failed(failed[1], error.message)) from None
            if "requirements" in error.message:
                raise Failure(profile.forbidden(job.task, error.message)) from None
            raise
        profile.check_thread(reply, config, self._asking)
        thread: Json = reply["thread"]
        return thread

    async def _resume(self, params: Json) -> Any:
        if not self._job.resume:
            return None
        thread = {"threadId": self._job.resume, "excludeTurns": True}
        try:
            return await self.call("thread/resume", params | thread)
        except RpcError as error:
            self._host.note(
                tr("The earlier conversation could not be continued, so a new one starts. {error}").format(
                    error=error
                )
            )
            return None

    def on_notification(self, method: str, params: Json) -> None:
        result = self._host.result
        match method:
            case "item/started":
                self._item_started(params["item"])
            case "item/completed":
                self._item_completed(params["item"])
            case "turn/started" if self._tokens is None:
                self._tokens = 0
            case "thread/tokenUsage/updated" if self._tokens is not None:
                # "total" is the whole thread's, and a resumed thread repeats its last usage first.
                self._tokens += params["tokenUsage"]["last"]["totalTokens"]
                self._meter.count(self._tokens)
                self._meter.check()
            case "account/rateLimits/updated":
                self._limits = params["rateLimits"]
            case "error" if params["willRetry"]:
                self._host.note(
                    tr("Codex is trying again: {message}").format(message=params["error"]["message"])
                )
            case "turn/completed" if params["threadId"] == result.session_id and not self._ended.done():
                self._ended.set_result(params["turn"])

    async def on_request(self, method: str, params: Json) -> Any:
        match method:
            case "item/commandExecution/requestApproval" | "item/fileChange/requestApproval":
                # Never a lasting answer: Codex would write it to the user's global rules.
                return {"decision": "accept" if await self._decide(params) else "decline"}
            case "mcpServer/elicitation/request":
                return await self._decide_mcp(params)
            case "item/tool/call" if params["tool"] == REPORT_TOOL["name"]:
                ok, text = take_report(self._host.result, params["arguments"])
                return {"success": ok, "contentItems": [{"type": "inputText", "text": text}]}
        return await super().on_request(method, params)

    async def _decide(self, request: Json) -> bool:
        use_id = request.get("approvalId") or request["itemId"]
        own_item = use_id in self._calls.open
        if not own_item:  # such as more input for a command that is running
            use_id = f"{use_id}+{len(self._calls.seen)}"
            command = items.bare_command(request["command"], self._job.place)
            self._calls.start(use_id, [shell_call(command, request.get("cwd"), self._job.place)])
        allowed = await self._calls.decide(use_id)
        if allowed:
            self._approved.add(use_id)
            if self._own:
                self._own.leaves(use_id)
        if not own_item:
            self._calls.end(use_id, allowed, "")
        return allowed

    async def _decide_mcp(self, request: Json) -> Json:
        """The request has no item id. What a server itself asks, nobody is here to answer."""
        about = request.get("_meta") or {}
        if about.get("codex_approval_kind") == "mcp_tool_call":
            alike = [
                item
                for item in self._unasked.values()
                if item["server"] == request["serverName"]
                and (item["arguments"] or {}) == (about.get("tool_params") or {})
            ]
            named = [item for item in alike if f'"{item["tool"]}"' in request["message"]]
            if len(alike) == 1 or named:
                use_id = self._unasked.pop((named or alike)[0]["id"])["id"]
                if await self._calls.decide(use_id):
                    return {"action": "accept", "content": {}}
        return {"action": "decline"}

    def _item_started(self, item: Json) -> None:
        if item["type"] == "commandExecution":
            self._commands.add(items.bare_command(item["command"], self._job.place))
        if calls := items.calls_of(item, self._job.place):
            self._settle_stopped(calls)
            self._find_hidden_denials()
            self._calls.start(item["id"], calls)
            if item["type"] == "mcpToolCall":
                self._unasked[item["id"]] = item

    def _item_completed(self, item: Json) -> None:
        use_id = item["id"]
        self._unasked.pop(use_id, None)
        if item["type"] == "agentMessage" and item["text"].strip():
            self._host.message(item["text"])
        if use_id not in self._calls.open:
            return
        if item.get("status") == "declined":
            self._calls.deny(use_id, tr(_BY_OWN_RULES))
            return
        calls, is_command = items.calls_of(item, self._job.place), item["type"] == "commandExecution"
        ok, output = item.get("status", "completed") == "completed", items.output_of_item(item)
        unasked = (is_command or item["type"] == "fileChange") and use_id not in self._approved
        offer = why = None
        if self._own and is_command:
            offer = self._own.stopped(use_id, calls[0], ok, output)
        elif self._own and unasked and self._job.task.permission_mode == "read-only":
            # Its sandbox lets a patch go wherever a command can write. In this mode that is thrown away.
            offer = next((self._calls.offer(call) for call in calls if not self._calls.covers(call)), None)
        elif unasked and not self._own:
            self._calls.require_cover(calls, CODEX)
        if is_command and not (self._sandbox or self._own):
            why = self._why_stopped(item)
        if why or offer is not None:
            self._settle_stopped([])
            self._stopped = (use_id, calls, why or tr(profile.STOPPED), offer or Offer())
        else:
            self._calls.end(use_id, ok, output)

    def _why_stopped(self, item: Json) -> str | None:
        task, place = self._job.task, self._job.place
        if item["exitCode"] is None and task.permission_mode != "full":  # it ended before it had output
            return tr(profile.STOPPED)
        if (
            rules.allows(rules.mode_rules(task), items.calls_of(item, place)[0], place)
            and not item["exitCode"]
        ):
            return None  # it only read, perhaps a text that tells of such errors
        return profile.stopped_by_sandbox(task, items.output_of_item(item))

    def _settle_stopped(self, next_calls: list[Call]) -> None:
        """It was no denial if the model now asks to run the same command outside the sandbox."""
        if self._stopped:
            (use_id, calls, why, offer), self._stopped = self._stopped, None
            if calls == next_calls:
                self._calls.end(use_id, False, why)
            else:
                self._calls.deny(use_id, why, offer)

    def _find_hidden_denials(self) -> None:
        if not self._rollout:
            return
        for command, output in self._rollout.new_results():
            if command in self._commands:
                continue
            use_id, call = f"hidden+{len(self._calls.seen)}", Call("Bash", {"command": command})
            offer = self._own.stopped(use_id, call, False, output) if self._own else None
            if (is_forbidden := _FORBIDDEN.search(output)) or offer is not None:
                self._calls.start(use_id, [call])
                self._calls.deny(use_id, tr(_BY_OWN_RULES if is_forbidden else profile.STOPPED), offer)
        while self._rollout.unknown_tools:
            self._calls.deny_unknown(self._rollout.unknown_tools.pop(0))
