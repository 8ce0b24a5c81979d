"""How a run is put in a few words."""

from yoda_desk.domain.duration import format_duration
from yoda_desk.domain.language import tr, tr_later, trn
from yoda_desk.domain.runs.kinds import kind_of
from yoda_desk.domain.runs.run import Changes, Run
from yoda_desk.domain.text import cost, prose
from yoda_desk.gui.kit.rows import Row
from yoda_desk.gui.kit.theme import Tone
from yoda_desk.gui.kit.words import clock, day, dotted, sentence, when

#: For a run's outcome, or its state until it has one: the word, icon and tone.
_LOOKS: dict[str, tuple[str, str, Tone]] = {
    "queued": (tr_later("Queued"), "clock", "muted"),
    "running": (tr_later("Running"), "running", "accent"),
    "silent": (tr_later("Silent"), "check", "accent"),
    "findings": (tr_later("Findings"), "dot", "warning"),
    "failed": (tr_later("Could not check"), "close", "danger"),
    "skipped": (tr_later("Skipped"), "skipped", "muted"),
    "cancelled": (tr_later("Cancelled"), "stop", "muted"),
}
_SEVERITIES: dict[str, tuple[str, str, Tone]] = {
    "critical": (tr_later("Critical"), "critical", "danger"),
    "warning": (tr_later("Warning"), "dot", "warning"),
    "info": (tr_later("Info"), "ring", "info"),
}
_WHY_ARCHIVED = {
    "clear": tr_later("Checked and found nothing"),
    "queued": tr_later("Only listed its queue"),
    "nothing_to_do": tr_later("Nothing to do"),
}
_TRIGGERS = {
    "manual": tr_later("Run now"),
    "queue": tr_later("Queue item"),
    "follow_up": tr_later("Follow-up"),
    "fix": tr_later("Fix"),
    "http": tr_later("HTTP request"),
    "github": tr_later("GitHub event"),
    "cloud": tr_later("GitHub Actions"),
    "replay": tr_later("Replay"),
}


def look(run: Run) -> tuple[str, str, Tone]:
    word, icon, tone = _LOOKS[run.outcome or run.state]
    return tr(word), icon, tone


def severity_look(severity: str) -> tuple[str, str, Tone]:
    word, icon, tone = _SEVERITIES[severity]
    return tr(word), icon, tone


def verdict(run: Run) -> str:
    """For a silent run, why it was archived."""
    why = _WHY_ARCHIVED.get(run.reason or "") if run.outcome == "silent" else None
    return tr(why) if why else look(run)[0]


def time_of(run: Run) -> float:
    return run.started_at or run.due_at


def measures(run: Run) -> str:
    """How long it took, and what it cost."""
    took = (
        format_duration(max(run.finished_at - run.started_at, 0.1))
        if run.started_at and run.finished_at
        else ""
    )
    return dotted(took, run.model, cost(run.cost_usd, run.tokens))


def size_of(changes: Changes) -> str:
    lines = f"+{changes.added:,} −{changes.removed:,}" if changes.added or changes.removed else ""
    return dotted(trn("{n} file", "{n} files", changes.file_count), lines)


def origin(run: Run) -> str:
    return dotted(
        tr(_TRIGGERS.get(run.trigger, "")),
        tr("attempt {number}").format(number=run.attempt) if run.attempt > 1 else "",
        trn("{n} due time", "{n} due times", run.due_count) if run.due_count > 1 else "",
    )


def waiting(run: Run, now: float) -> str:
    if run.not_before > now:
        return tr("Starts {time}").format(time=when(run.not_before, now))
    return tr("Waits for its turn")


def run_row(run: Run, group: str | None, now: float) -> Row:
    """With None for a group, it goes under its day."""
    _, icon, tone = look(run)
    note = (
        waiting(run, now)
        if run.state == "queued"
        else dotted(verdict(run), prose(run.summary[:1000]) or origin(run))
    )
    title = dotted(run.task, run.subject, origin(run) if kind_of(run).is_replay else "")
    at = time_of(run)
    if group is None:
        return Row(("run", run.id), sentence(day(at, now)), icon, tone, title, note, clock(at))
    return Row(("run", run.id), group, icon, tone, title, note, when(at, now, short=True))
