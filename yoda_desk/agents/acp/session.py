"""One run over the Agent Client Protocol: a session, new or loaded, and one prompt in it."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from yoda_desk.agents import skills
from yoda_desk.agents.acp.dialect import Dialect, Launch
from yoda_desk.agents.acp.report_tool import SERVER_NAME, offer_report_tool
from yoda_desk.agents.base import Host
from yoda_desk.agents.faults import Failure
from yoda_desk.agents.link import Json, Link
from yoda_desk.agents.meter import Meter
from yoda_desk.agents.tool_calls import ToolCalls, standing_orders
from yoda_desk.domain.agents import AgentInfo, Model
from yoda_desk.domain.language import tr
from yoda_desk.domain.runs.run import Fault
from yoda_desk.system.jsonrpc import RpcError

_AUTH_REQUIRED = -32000
#: Failed model calls in a row that end a run. Until a tool has run, the engine can try again for free.
_TRIES_AT_FIRST, _TRIES_AT_WORK = 2, 5


class Client(Link):
    def __init__(self, dialect: Dialect) -> None:
        super().__init__(dialect.cli)
        self.dialect, self.job = dialect, dialect.job
        self.info = AgentInfo(name=dialect.cli.name, installed=True)

    @asynccontextmanager
    async def start(self) -> AsyncIterator[Launch]:
        job, launch = self.job, await self.dialect.launch()
        self.info = replace(self.info, mcp_servers=launch.servers)
        self.cli.check_servers(job.task.mcp_servers, launch.servers)
        async with self.connect(launch.command, job.place.cwd, {**job.env, **launch.env}):
            hello = await self.call("initialize", {"protocolVersion": 1, "clientCapabilities": {}})
            self.info = replace(self.info, version=hello["agentInfo"]["version"])
            self.cli.check_version(hello["agentInfo"]["version"])
            yield launch

    async def new_session(self, servers: list[Json]) -> Any:
        try:
            return await self.call("session/new", {"cwd": self.job.place.cwd, "mcpServers": servers})
        except RpcError as error:
            if error.code != _AUTH_REQUIRED:
                raise
            fault = self.cli.model_fault(error.message)  # a sign-in also fails for lack of a network
            raise Failure(fault if fault.passing else self.cli.signed_out(error.message)) from None

    async def survey(self) -> None:
        """Fill in `info`."""
        async with self.start():
            session = await self.new_session([])
        current, models = _models(session)
        pinned = tuple(model for model in models if not model.id.startswith("auto"))
        default = pinned[0].id if current.startswith("auto") else current
        self.info = replace(
            self.info, models=pinned, default_model=default, payer=self.dialect.payer(default)
        )


class Session(Client):
    def __init__(self, dialect: Dialect, host: Host) -> None:
        super().__init__(dialect)
        self._host, self._calls = host, ToolCalls(dialect.job, host, dialect.sandbox, dialect.denial)
        for folder in dialect.own_folders:
            for one in skills.with_linked(Path(self.job.place.home, folder)):
                self._calls.let_read(one)
        #: Until then, updates are a loaded session's history.
        self._prompted = False
        self._words: list[str] = []
        self._tools: dict[str, Json] = defaultdict(dict)
        self._described: dict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._decided: dict[str, bool] = {}
        self._failed_tries = 0
        self._meter, self._tokens = Meter(dialect.job, host), 0

    @property
    def busy(self) -> bool:
        return bool(self._calls.open)

    async def run(self) -> None:
        job, result = self.job, self._host.result
        async with offer_report_tool(job.private, result) as report_tool, self.start() as launch:
            if skills.needed(job.task):
                skills.require(job.task, await self.dialect.skills(launch))
            servers = [report_tool, *launch.replacements]
            session = await self._load(servers) or await self.new_session(servers)
            result.session_id = session["sessionId"]
            for name, value in self.dialect.options(_models(session)[1]).items():
                await self._set_option(name, value)
            if job.resume or job.task.mcp_servers:
                await self._prompt(self.dialect.idle_prompt)
            self._meter = Meter(job, self._host, *self.dialect.totals(session["sessionId"]))
            self.dialect.untold_tools(session["sessionId"])  # those of earlier runs
            self._prompted = True
            # There is no system prompt. Ours come first, since a leading "/" or "$" makes all a command.
            orders = standing_orders(job, self.dialect.report_tool)
            try:
                reply = await self._prompt(
                    f"{orders}\n\n", job.data, "\n\nThe instructions:\n", job.task.instructions
                )
            finally:
                self._flush_words()
                self._deny_untold()
                self._count()
            if self.dialect.counts_tokens:
                self._meter.count(reply.get("usage", {}).get("totalTokens") or 0)
            self._meter.check()
            if reply["stopReason"] != "end_turn":
                raise Failure(
                    self.cli.model_fault(
                        tr("It ended early, for the reason {reason}.").format(reason=reply["stopReason"])
                    )
                )

    async def _set_option(self, name: str, value: str) -> None:
        option = {"sessionId": self._host.result.session_id, "configId": name, "value": value}
        try:
            await self.call("session/set_config_option", option)
        except RpcError as error:
            problem = tr('{agent} has no {name} "{value}" for this model. Choose another.')
            message = problem.format(agent=self.cli.title, name=name, value=value)
            raise Failure(Fault("agent_error", message, error.message)) from None

    async def _load(self, servers: list[Json]) -> Json | None:
        if not self.job.resume:
            return None
        params = {"sessionId": self.job.resume, "cwd": self.job.place.cwd, "mcpServers": servers}
        try:
            return {**await self.call("session/load", params), "sessionId": self.job.resume}
        except RpcError as error:
            self._host.note(
                tr("The earlier conversation could not be continued, so a new one starts. {error}").format(
                    error=error
                )
            )
            return None

    async def _prompt(self, *texts: str) -> Any:
        blocks = [{"type": "text", "text": text} for text in texts if text]
        try:
            reply = await self.call(
                "session/prompt", {"sessionId": self._host.result.session_id, "prompt": blocks}
            )
        except RpcError as error:
            status = (
                401 if error.code == _AUTH_REQUIRED else error.code
            )  # Gemini CLI passes the HTTP status on
            raise Failure(self.cli.model_fault(error.message, status)) from None
        for line in self.dialect.filed_log():
            self.on_log(line)
        return reply

    def on_log(self, line: str) -> None:
        failed = self.dialect.server_failure.search(line)
        if failed and failed[1] in (*self.job.task.mcp_servers, SERVER_NAME):
            raise Failure(self.cli.server_failed(failed[1], line))
        self._watch_model(line)

    def _watch_model(self, text: str) -> None:
        """Left alone, the CLIs try again for minutes, and sleep through a usage limit."""
        if error := self.dialect.model_error.search(text):
            self._failed_tries += 1
            self._host.note(tr("The model did not answer: {error}").format(error=error[1]))
            fault = self.cli.model_fault(error[1], passing=True)
            if not fault.passing or self._failed_tries >= (
                _TRIES_AT_WORK if self._decided else _TRIES_AT_FIRST
            ):
                raise Failure(fault)

    def on_notification(self, method: str, params: Json) -> None:
        if method != "session/update":
            return
        update = params["update"]
        match update["sessionUpdate"]:
            case _ if not self._prompted:
                pass
            case "usage_update" if self.dialect.counts_tokens:
                self._tokens += update["used"]
                self._meter.count(self._tokens)
                self._meter.check()
            case "agent_message_chunk":
                self._words.append(update["content"].get("text", ""))
            case "agent_thought_chunk":
                self._watch_model(update["content"].get("text", ""))
            case "tool_call" | "tool_call_update":
                self._failed_tries = 0
                self._flush_words()
                self._deny_untold()
                self._tool_update(update)
                if update["sessionUpdate"] == "tool_call":
                    self._count()
                    self._meter.check()

    def _deny_untold(self) -> None:
        for name in self.dialect.untold_tools(self._host.result.session_id or ""):
            self._calls.deny_unknown(name)

    def _count(self) -> None:
        self._meter.count(*self.dialect.totals(self._host.result.session_id or ""))

    def _flush_words(self) -> None:
        text, self._words = "".join(self._words).strip(), []
        if text:
            self._host.message(text)

    def _tool_update(self, update: Json) -> None:
        use_id = update["toolCallId"]
        tool = self._tools[use_id]
        tool.setdefault("name", update.get("title", ""))  # later titles tell what it did
        if update.get("status") not in ("completed", "failed"):
            tool |= update
            if update.get("status") == "in_progress" or "rawInput" not in update:
                self._described[use_id].set()
            return
        tool |= {key: value for key, value in update.items() if key != "title"}
        self._tool_ended(use_id, tool)
        del self._tools[use_id]
        self._described.pop(use_id, None)

    def _tool_ended(self, use_id: str, tool: Json) -> None:
        parts = (part.get("content", {}).get("text", "") for part in tool.get("content") or ())
        output = "\n".join(parts)
        if name := self.dialect.unknown_tool(tool):
            self._calls.deny_unknown(name)
            return
        worked = self.dialect.worked(tool, output)
        calls = [] if use_id in self._calls.seen else self.dialect.calls(tool)
        self._calls.start(use_id, calls)
        if not worked and self.dialect.refusal.search(output):
            self._calls.deny(use_id, output)
            return
        self._calls.end(use_id, worked, output)
        if worked:
            self._calls.require_cover(calls, self.cli)

    async def on_request(self, method: str, params: Json) -> Any:
        if method == "fs/write_text_file":  # OpenCode shows its edits to an editor so, and writes them itself
            return {}
        if method != "session/request_permission":
            return await super().on_request(method, params)
        # Never "always": the agents take it more widely than it was meant.
        kind = "allow_once" if await self._decide(params["toolCall"]) else "reject_once"
        chosen = [option["optionId"] for option in params["options"] if option["kind"] == kind]
        return {"outcome": {"outcome": "selected", "optionId": chosen[0]}}

    async def _decide(self, request: Json) -> bool:
        use_id = request["toolCallId"]
        if use_id not in self._decided:
            # The request can overtake the update that holds the call's input.
            await self.until(self._described[use_id].wait())
            tool = self._tools[use_id]
            tool["request"] = request
            self._calls.start(use_id, self.dialect.calls(tool))
            self._decided[use_id] = await self._calls.decide(use_id)
            if self._decided[use_id]:
                self.dialect.approved(tool)
        return self._decided[use_id]


def _models(session: Json) -> tuple[str, list[Model]]:
    """The current one's id, and all that are on offer."""
    if listed := session.get("models"):
        offered = listed["availableModels"]
        models = [Model(one["modelId"], one["name"], one.get("description") or "") for one in offered]
        return listed["currentModelId"], models
    (option,) = (one for one in session["configOptions"] if one["category"] == "model")
    return option["currentValue"], [Model(one["value"], one["name"]) for one in option["options"]]
