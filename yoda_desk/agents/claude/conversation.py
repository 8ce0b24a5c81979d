"""From the prompt to the result: passes what the CLI does on to the host."""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

from yoda_desk.agents import guards, hidden
from yoda_desk.agents.base import Host, Job
from yoda_desk.agents.claude import faults
from yoda_desk.agents.claude.approvals import Approvals
from yoda_desk.agents.claude.channel import Channel, Garbled, read
from yoda_desk.agents.claude.messages import (
    Block,
    End,
    Json,
    Limit,
    Outcome,
    Question,
    Refusal,
    Retry,
    Turn,
    UsageSoFar,
)
from yoda_desk.agents.claude.spending import Spending
from yoda_desk.agents.faults import Failure, lacks_tool
from yoda_desk.agents.sandbox import Sandbox
from yoda_desk.domain.language import tr
from yoda_desk.domain.permissions.calls import Call, Offer
from yoda_desk.domain.permissions.rule_syntax import FAMILY

_NO_SUCH_TOOL = re.compile(r"(<tool_use_error>)?Error: No such tool available")
_REPORT_TOOL = "StructuredOutput"
_INTERRUPT_SECONDS = 3
_LONG_WAIT_MS = 10_000


class Conversation:
    def __init__(
        self,
        job: Job,
        host: Host,
        channel: Channel,
        approvals: Approvals,
        sandbox: Sandbox | None,
        own_guards: Sequence[guards.Guard],
        spending: Spending,
    ) -> None:
        self._job, self._host, self._channel, self._approvals = job, host, channel, approvals
        self._sandbox, self._guards, self._spending = sandbox, own_guards, spending
        #: None once a call has returned: its input may be a whole file.
        self._calls: dict[str, Call | None] = {}
        self._questions: dict[str, asyncio.Task[None]] = {}
        self._api_error: str | None = None
        self._limit: Limit | None = None

    async def hold(self) -> None:
        end = await self._turn(self._job.data, self._job.task.instructions)
        if end.local_command == "custom" and not end.is_error:
            # A skill that runs in a subagent ends the turn without the model that has the report tool.
            end = await self._turn("", "Give your report on that work.")
        for refusal in end.permission_denials:
            self._refused(refusal)
        self._host.result.report = end.structured_output
        await self._channel.finish()
        for question in self._questions.values():
            with suppress(asyncio.CancelledError, asyncio.InvalidStateError):
                question.result()  # raises the bug, if there was one
        if fault := faults.of_end(end, self._api_error, self._limit):
            raise Failure(fault)
        self._spending.meter.check()

    async def _turn(self, data: str, instructions: str) -> End:
        # Only the last block has its /skill and @file expanded, so outside text goes first.
        content = [{"type": "text", "text": text} for text in (data, instructions) if text.strip()]
        message = {"role": "user", "content": content}
        self._channel.send({"type": "user", "message": message, "client_composed": not instructions.strip()})
        try:
            while not isinstance(event := await self._channel.next(), End):
                if isinstance(event, dict):
                    self._take(event)
                elif event.type == "assistant":
                    self._said(event)
                else:
                    self._heard(event)
        except (asyncio.CancelledError, Failure):
            self._withdraw()
            await self._interrupt()
            raise
        finally:
            self._withdraw()
        self._spending.count(event.model_usage)
        return event

    def _take(self, event: Json) -> None:
        match event:
            case {
                "type": "control_request",
                "request": {"subtype": "can_use_tool"} as asked,
                "request_id": key,
            }:
                self._questions[key] = asyncio.create_task(
                    self._answer(key, partial(self._decide, read(asked, Question)))
                )
            case {"request": {"subtype": "hook_callback", "input": dict(about)}, "request_id": key}:
                self._questions[key] = asyncio.create_task(self._answer(key, partial(self._guard, about)))
            case {"type": "control_response", "response": {"request_id": "get_usage"} as answer}:
                if "response" in answer:
                    self._spending.count(read(answer["response"], UsageSoFar).session.model_usage)
                    self._spending.meter.check()
                self._spending.answered()
            case {"type": "control_request"}:
                raise Garbled(
                    tr("It asked for something unknown: {request}").format(
                        request=str(event.get("request"))[:300]
                    )
                )
            case {"type": "control_cancel_request", "request_id": str(key)} if key in self._questions:
                self._questions[key].cancel()
            case {"type": "rate_limit_event", "rate_limit_info": limit}:
                self._limit = read(limit, Limit)
            case {"subtype": "init", "session_id": str(session_id)}:
                self._host.result.session_id = session_id
            case {"subtype": "permission_denied"}:
                self._refused(read(event, Refusal))
            case {"subtype": "api_retry"}:
                self._retrying(read(event, Retry))
            case {"subtype": "informational", "level": "warning", "content": str(text)}:
                self._host.note(text)

    def _said(self, turn: Turn) -> None:
        self._api_error = turn.error
        for block in turn.blocks:
            if block.type == "tool_use" and block.name != _REPORT_TOOL:
                self._started(block.id, Call(block.name, block.input))
            elif block.type == "text" and block.text.strip():
                (self._host.note if turn.error else self._host.message)(block.text)

    def _heard(self, turn: Turn) -> None:
        outcomes = {outcome.id: outcome for outcome in turn.tool_result_meta}
        for block in turn.blocks:
            if call := self._calls.get(block.tool_use_id):
                self._returned(call, block, outcomes.get(block.tool_use_id) or Outcome(""))
        self._spending.ask()

    def _started(self, call_id: str, call: Call) -> None:
        if call_id not in self._calls:
            self._calls[call_id] = call
            self._host.call_started(call_id, call)
            if self._sandbox:
                self._sandbox.call_started(call_id, call)

    def _returned(self, call: Call, block: Block, outcome: Outcome) -> None:
        call_id, output = block.tool_use_id, block.output
        offer = self._approvals.stopped(call_id, call, not block.is_error, output)
        if outcome.permission_decision.get("decision") == "reject":
            self._refused(Refusal(call_id, output))
        elif block.is_error and _NO_SUCH_TOOL.match(output):
            self._host.call_denied(call_id, Offer(), lacks_tool(call.tool))
        elif offer is not None or outcome.remedy.get("kind") == "sandbox_violation":
            why = tr("The sandbox stopped this command.") + f"\n{output[-2000:]}"
            self._host.call_denied(call_id, offer or Offer(), why)
        elif FAMILY.get(call.tool) == "Edit" and not block.is_error:
            path = os.path.join(self._job.place.cwd, call.subject)  # noqa: PTH118
            self._host.result.written.add(os.path.normpath(path))
        self._host.call_ended(call_id, not block.is_error, output)
        self._calls[call_id] = None
        if self._sandbox:
            self._sandbox.call_ended(call_id, not block.is_error)

    def _refused(self, refusal: Refusal) -> None:
        if call := self._calls.get(refusal.tool_use_id):
            # No rule beats a deny rule, but one does spare a call the classifier.
            offer = self._approvals.offer(call) if refusal.decision_reason_type == "classifier" else Offer()
            self._host.call_denied(
                refusal.tool_use_id, offer, refusal.message or tr("Claude Code denied this call.")
            )

    def _retrying(self, retry: Retry) -> None:
        what = f"HTTP {retry.error_status}" if retry.error_status else tr("no answer")
        self._host.note(
            tr("Claude's API failed ({cause}); retry {attempt}.").format(cause=what, attempt=retry.attempt)
        )
        # The first retry may renew an expired login. A long wait is the queue's job, until work has begun.
        signed_out = retry.error == "authentication_failed" and retry.attempt > 1
        patient = self._calls or "CLAUDE_CODE_MAX_RETRIES" in self._job.task.env
        if signed_out or (retry.retry_delay_ms > _LONG_WAIT_MS and not patient):
            raise Failure(faults.of_api_error(retry.error, retry.error_status, what))

    async def _decide(self, question: Question) -> Json:
        if question.tool_name == "SandboxNetworkAccess":
            return self._approvals.answer_for_host(question.input)
        call = Call(question.tool_name, question.input)
        self._started(question.tool_use_id, call)
        return await self._approvals.answer(question.tool_use_id, call)

    async def _guard(self, about: Json) -> Json:
        """An empty answer leaves the call to the rules."""
        call_id, call = about["tool_use_id"], Call(about["tool_name"], about["tool_input"])
        if call.tool == _REPORT_TOOL:
            return {}
        self._started(call_id, call)
        if why := await guards.denial(self._guards, self._job, about):
            self._host.call_denied(call_id, Offer(), why)
        elif await hidden.denies(self._job, self._host, call_id, call):
            why = hidden.WHY
        else:
            return {}
        denial = {"permissionDecision": "deny", "permissionDecisionReason": why}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial}}

    async def _answer(self, key: str, decide: Callable[[], Awaitable[Json]]) -> None:
        try:
            answer = await decide()
        except Exception:
            self._channel.tell("interrupt")  # or the CLI would wait for ever
            raise
        self._channel.reply(key, answer)

    def _withdraw(self) -> None:
        for question in self._questions.values():
            question.cancel()

    async def _interrupt(self) -> None:
        """Unlike a signal, this makes the CLI tell what the run has cost."""
        self._channel.tell("interrupt")
        with suppress(TimeoutError, Garbled):
            async with asyncio.timeout(_INTERRUPT_SECONDS):
                while not isinstance(event := await self._channel.next(), End):
                    pass
                self._spending.count(event.model_usage)
                await self._channel.finish()
