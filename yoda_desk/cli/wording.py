"""How tasks, runs and transcript events read as text."""

import shlex
from collections.abc import Iterator

from yoda_desk.cli.output import Styled, Text, indented, local_time, status_word, word
from yoda_desk.domain.duration import format_duration
from yoda_desk.domain.inbox.item import ActionRecord
from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.permissions.calls import Denial
from yoda_desk.domain.runs.run import Run
from yoda_desk.domain.runs.transcript import Event
from yoda_desk.domain.tasks.task import RISKY_MODES, TaskRecord
from yoda_desk.domain.text import cost, first_line

_BRIEF_LINES = 5


def command_line(words: str, *arguments: object) -> str:
    """A command that can be pasted into a shell."""
    texts = [str(argument) for argument in arguments]
    return f"yoda-desk {words} {shlex.join(['--', *texts] if texts[0].startswith('-') else texts)}"


def task_state(record: TaskRecord) -> Styled:
    notes: list[str] = ["damaged" if record.damage else record.state]
    if record.state == "active" and record.braked_folders:
        notes.append(trn("{n} folder braked", "{n} folders braked", len(record.braked_folders)))
    if record.task.permission_mode in RISKY_MODES:
        notes.append(tr("{mode} MODE").format(mode=record.task.permission_mode.upper()))
    return status_word(", ".join(notes))


def outcome(run: Run) -> Styled:
    return status_word("/".join(filter(None, [run.outcome, run.reason])) or run.state)


def took(run: Run) -> str:
    if run.started_at is None or run.finished_at is None:
        return ""
    return format_duration(max(run.finished_at - run.started_at, 0))


def spent(run: Run) -> str:
    return cost(run.cost_usd, run.tokens)


def verdict_lines(run: Run, *, findings: bool = True) -> Iterator[Text]:
    """How a run ended, with its evidence."""
    result, evidence = outcome(run), run.evidence
    attempt = tr("attempt {number}").format(number=run.attempt) if run.attempt > 1 else ""
    about = ", ".join(filter(None, [run.task, first_line(run.subject, 80), attempt, took(run), spent(run)]))
    yield Styled(
        tr("Run {id}: {outcome} ({about})").format(id=run.id, outcome=result.text, about=about),
        result.colour,
        bold=True,
    )
    if run.summary and not evidence.faults:
        yield indented(run.summary)
    for fault in evidence.faults:
        yield indented(fault.message)
        if fault.output.strip():
            yield indented(fault.output, 4)
    for check in evidence.checks:
        note = f": {check.note}" if check.note else ""
        yield Styled(f"  {'✓' if check.ok else '✗'} {check.label}{note}", None if check.ok else "red")
    for finding in run.findings if findings else ():
        yield Styled(
            indented(f"{word(finding.severity)}: {finding.title}"), status_word(finding.severity).colour
        )


def run_cures(run: Run, denials: tuple[Denial, ...]) -> Iterator[str]:
    """Commands that follow from a run's denials and changes."""
    if rules := dict.fromkeys(rule for one in denials if not one.expected for rule in one.offer.rules):
        yield command_line("retry", run.id, *(word for rule in rules for word in ("--allow", rule)))
    if missing := run.evidence.missing:
        why = tr("Not installed in the worktree: {names}").format(names=", ".join(missing))
        yield f"{command_line('task setup', run.task)}    # {why}"
    if run.evidence.changes and run.evidence.changes.branch:
        yield f"yoda-desk diff {run.id}    # " + tr("then pr, apply, push or discard {id}").format(id=run.id)


def action_lines(action: ActionRecord, key: str) -> Iterator[Text]:
    result = status_word(action.state)
    yield Styled(
        tr("{action} for {key} (item {id}): {state}").format(
            action=action.name, key=key, id=action.item_id, state=result.text
        ),
        result.colour,
    )
    if action.output.strip():
        yield indented(action.output)


def event_lines(event: Event, *, brief: bool, label: str = "") -> Styled:
    text, colour = event.text.rstrip(), None if event.ok else "red"
    if event.call and event.kind in ("call", "denied"):
        text = f"{event.call.tool}: {event.call.subject}" + (f"\n{text}" if text else "")
    if event.kind == "denied":
        text, colour = tr("Denied. {call}").format(call=text), "red"
    if brief and event.kind in ("call", "result", "output"):
        lines = text.split("\n", _BRIEF_LINES)
        text = "\n".join(line if len(line) <= 300 else f"{line[:300]}…" for line in lines[:_BRIEF_LINES])
        if rest := lines[_BRIEF_LINES:]:
            text += "\n… " + trn("{n} more line", "{n} more lines", rest[0].count("\n") + 1)
    mark = {"step": "*", "call": ">", "result": "<", "denied": "!", "output": "|", "note": "#"}.get(
        event.kind, " "
    )
    start = f"{local_time(event.at, '%H:%M:%S')} {label}{mark} "
    colour = colour or {"call": "cyan", "note": "yellow"}.get(event.kind)
    return Styled(start + text.replace("\n", "\n" + " " * len(start)), colour)
