"""What the checker is shown of a run, and what its report means."""

from collections.abc import Iterable

from yoda_desk.domain.errors import YodaError
from yoda_desk.domain.language import tr
from yoda_desk.domain.runs.report import Report, parse_report
from yoda_desk.domain.runs.run import Dispute, Fault
from yoda_desk.domain.runs.transcript import Event
from yoda_desk.domain.text import name_key

#: About 50,000 tokens.
_MAX_CALLS_CHARACTERS = 200_000
_MAX_RESULT_CHARACTERS = 8_000
_MIN_RESULT_CHARACTERS = 200
_MAX_REASON_CHARACTERS = 2_000


def shortened(text: str, most: int) -> str:
    """The start says what it is, and the end how it came out."""
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\n[{len(text) - most} characters are left out]\n{text[-(most // 2) :]}"


def calls_text(events: Iterable[Event]) -> str:
    """Each call with its result. The more calls there are, the less is shown of each."""
    calls: dict[str, list[str]] = {}
    for event in events:
        if event.kind == "call" and event.call:
            asked = f"{event.call.tool}: {shortened(event.call.subject, _MAX_RESULT_CHARACTERS)}"
            calls[event.id] = [asked, "It never ended.", ""]
        elif event.kind in ("result", "denied") and event.id in calls:
            end = (
                "It was denied." if event.kind == "denied" else "It ended well." if event.ok else "It failed."
            )
            calls[event.id][1:] = end, shortened(event.text, _MAX_RESULT_CHARACTERS)
    share = max(_MIN_RESULT_CHARACTERS, _MAX_CALLS_CHARACTERS // (len(calls) or 1))
    entries = (
        f"## Call {number}\n{shortened(asked, share)}\n{end}\n{shortened(output, share)}"
        for number, (asked, end, output) in enumerate(calls.values(), 1)
    )
    return shortened("\n\n".join(entries), 2 * _MAX_CALLS_CHARACTERS) or "The agent made no call."


def answer_of(fault: Fault | None, reported: object) -> Report:
    """The checker's report. YodaError says why it gave no opinion."""
    if fault:
        raise YodaError(fault.message)
    if reported is None:
        raise YodaError(tr("It ended without a report."))
    report = parse_report(reported)
    if report.status == "could_not_check" and not report.findings:
        raise YodaError(report.summary.strip() or tr("It could not tell."))
    return report


def disputes_in(checkers: Report, agents: Report) -> tuple[Dispute, ...]:
    """One that names no finding is about the whole of the work."""
    keys = {name_key(found.key): found.key for found in agents.findings}
    disputes = [
        Dispute(keys.get(name_key(found.key), ""), f"{found.title}\n{found.detail}".strip())
        for found in checkers.findings
    ]
    if checkers.status == "findings" and not disputes:
        disputes = [Dispute("", checkers.summary)]
    return tuple(Dispute(one.key, shortened(one.reason, _MAX_REASON_CHARACTERS)) for one in disputes)
