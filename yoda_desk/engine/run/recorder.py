"""Hears what a run does, masks it, writes the transcript, and counts the evidence."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from msgspec.structs import replace

from yoda_desk.agents.base import Answer, Result
from yoda_desk.domain.language import tr, tr_later
from yoda_desk.domain.permissions import rules
from yoda_desk.domain.permissions.calls import Call, Choice, Denial, Offer, Place
from yoda_desk.domain.permissions.masking import Masker
from yoda_desk.domain.runs.attempts import Attempt, Outcome, attempts_of, is_trace_of
from yoda_desk.domain.runs.transcript import Event, EventKind
from yoda_desk.domain.runs.verdict import Facts
from yoda_desk.domain.tasks.task import Task
from yoda_desk.store import transcripts
from yoda_desk.system.clock import Clock
from yoda_desk.system.shell_trace import Trace

#: Asks a person. Gives the choice and its rules, or None if nobody is there.
Person = Callable[[Call, Offer], Awaitable[tuple[Choice, tuple[str, ...]] | None]]

_MAX_DENIALS = 100
_MAX_STORED_TEXT = 20_000
_NOBODY = tr_later("Denied: this run is unattended, and no rule of its task allows that call.")


class Recorder:
    """The `Host` of an agent."""

    def __init__(self, task: Task, facts: Facts, clock: Clock, person: Person) -> None:
        self.result, self.masker = Result(), Masker()
        self.allow, self._deny = list(task.allow), list(task.deny)
        self.place = Place("", "", "", "")
        self.writer: transcripts.Writer | None = None
        self.trace: Trace | None = None
        self.write_error: OSError | None = None
        #: The end of what the current step has printed.
        self.last_output = ""
        self._task, self._facts, self._clock, self._person = task, facts, clock, person
        #: Calls under way, each with the number of denials before it.
        self._calls: dict[str, tuple[Call, int]] = {}
        self._worked: set[Attempt] = set()
        self._traces: dict[str, str] | None = None
        self._denials_seen = 0
        self._unsent: dict[str, str] = {}
        self._flushing: asyncio.Handle | None = None

    def _write(
        self, kind: EventKind, text: str = "", id: str = "", call: Call | None = None, ok: bool = True
    ) -> None:
        """`text` is masked already."""
        if self.writer and not self.write_error:
            try:
                self.writer.write(Event(at=self._clock.now(), kind=kind, text=text, id=id, call=call, ok=ok))
            except OSError as error:
                self.write_error = error
            # Once for all that came together: a system call for each event would be most of a flood's cost.
            self._flushing = self._flushing or asyncio.get_running_loop().call_soon(self._flush)

    def _flush(self) -> None:
        self._flushing = None
        if self.writer and not self.write_error:
            try:
                self.writer.flush()
            except OSError as error:
                self.write_error = error

    def mask(self, text: str) -> str:
        return self.masker.text(text)

    def step(self, text: str) -> None:
        self._flush_output()
        self.last_output = ""
        self._write("step", self.mask(text))

    def close(self) -> None:
        self._flush_output()
        self._flush()
        if self.writer:
            with suppress(OSError):  # the write that failed is known already
                self.writer.close()
            self.writer = None

    def message(self, text: str) -> None:
        self._write("message", self.masker.text(text))

    def note(self, text: str) -> None:
        self._write("note", self.mask(text))

    def output(self, stream: str, text: str) -> None:
        safe, self._unsent[stream] = self.masker.split(self._unsent.get(stream, "") + text)
        if safe:
            self.last_output = (self.last_output + safe[-4000:])[-4000:]
            self._write("output", safe)

    def _flush_output(self) -> None:
        for text in filter(None, self._unsent.values()):
            self._write("output", self.mask(text))
        self._unsent.clear()

    def call_started(self, call_id: str, call: Call) -> None:
        self._calls[call_id] = call, self._denials_seen
        self._facts.calls_made += 1
        self._write("call", id=call_id, call=self._masked(call))

    def call_ended(self, call_id: str, ok: bool, output: str) -> None:
        if call_id not in self._calls:
            return
        (call, denials_before), facts = self._calls.pop(call_id), self._facts
        self._write("result", output := self.masker.text(output), id=call_id, ok=ok)
        if self._weigh(call, ok, output) and ok and facts.denials:
            for number in range(len(facts.denials) - (self._denials_seen - denials_before)):
                facts.denials[number] = replace(facts.denials[number], worked_around=True)

    def end_calls(self) -> None:
        """The agent has ended, so what is still running never worked."""
        while self._calls:
            call, _ = self._calls.pop(next(iter(self._calls)))
            self._weigh(call, None, "")

    def _weigh(self, call: Call, ok: bool | None, output: str) -> bool:
        """Whether any of it worked."""
        outcome = Outcome(ok, output[-_MAX_STORED_TEXT:], self._take_traces(call))
        any_worked = False
        for one in attempts_of(call, outcome, self._task.must_run or self.allow, self.place):
            # Between two failures, that a program worked once is enough. So a long run's list stays short.
            if one not in self._worked:
                self._facts.attempts.append(replace(one, name=self.mask(one.name)))
            if one.result == "worked":
                self._worked.add(one)
                any_worked = True
            else:
                self._worked.clear()
        return any_worked

    def _take_traces(self, call: Call) -> list[str]:
        """Calls may run side by side, so a trace that may be another's is left for that too."""
        if not self.trace or call.tool != "Bash":
            return []
        if self._traces is None:
            # Calls that we hear of together have all ended by now, so one look serves them all.
            self._traces = self.trace.read()
            asyncio.get_running_loop().call_soon(setattr, self, "_traces", None)
        taken = []
        for name, text in tuple(self._traces.items()):
            if is_trace_of(text, call):
                taken.append(text)
            if not any(
                other.tool == "Bash" and is_trace_of(text, other) for other, _ in self._calls.values()
            ):
                self.trace.discard(name)
                del self._traces[name]
        return taken

    def call_denied(self, call_id: str, offer: Offer, why: str, expected: bool = False) -> None:
        if call_id not in self._calls:
            return
        call, _ = self._calls.pop(call_id)
        self._write("denied", self.mask(why), id=call_id, ok=False)
        stored = {
            name: value[:_MAX_STORED_TEXT] if isinstance(value, str) else value
            for name, value in self._masked(call).input.items()
        }
        expected = expected or self._is_foreseen(call)
        denials = self._facts.denials
        offer = self._safe(offer)
        offers, parts = (*offer.rules, *offer.others), len(offer.rules)
        denials.append(Denial(tool=call.tool, input=stored, offers=offers, parts=parts, expected=expected))
        self._denials_seen += 1
        if len(denials) > _MAX_DENIALS:
            denials.remove(next((denial for denial in denials if denial.expected), denials[0]))

    def _is_foreseen(self, call: Call) -> bool:
        """`deny` explains it wholly: no other part of the call would have been denied too."""
        known = [*self._deny, *self.allow, *rules.mode_rules(self._task)]
        unasked = self._task.permission_mode == "full" or (self.result.sandboxed and call.tool == "Bash")
        everything = unasked or rules.allows(known, call, self.place)
        return everything and rules.touches(self._deny, call, self.place)

    async def ask(self, call_id: str, call: Call, offer: Offer) -> Answer:
        if rules.touches(self._deny, call, self.place):
            return self._refuse(call_id, Offer(), tr_later("Denied by a rule of this task."))
        decision = await self._person(self._masked(call), self._safe(offer))
        if decision is None:
            return self._refuse(call_id, offer, _NOBODY)
        choice, added = decision
        if choice in ("deny_once", "deny_always"):
            self._deny += added
            return self._refuse(call_id, offer, tr_later("The user denied this call."), expected=True)
        self.allow += added
        return Answer(True, rules=added)

    def _refuse(self, call_id: str, offer: Offer, why: str, expected: bool = False) -> Answer:
        """The agent is told in English."""
        self.call_denied(call_id, offer, tr(why), expected)
        return Answer(False, why)

    def _masked(self, call: Call) -> Call:
        return Call(call.tool, self.masker.data(call.input))

    def _safe(self, offer: Offer) -> Offer:
        """Without the choices that hold a secret, or are too long to keep."""
        safe = [
            choice
            for choice in offer.choices
            if all(self.mask(rule) == rule and len(rule) < _MAX_STORED_TEXT for rule in choice)
        ]
        return Offer(safe[0], tuple(other for (other,) in safe[1:])) if safe else Offer()
