"""What a finished run puts in the inbox, and what it shows to be over."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from yoda_desk.domain.agents import AGENT_TITLES
from yoda_desk.domain.inbox.causes import FAILURES
from yoda_desk.domain.inbox.item import Item, Sighting
from yoda_desk.domain.inbox.matching import folded, reported_as
from yoda_desk.domain.language import tr, trn
from yoda_desk.domain.runs.kinds import kind_of
from yoda_desk.domain.runs.report import Finding, Severity, severity_rank
from yoda_desk.domain.runs.run import SHARED_REASONS, Changes, Fault, Run
from yoda_desk.domain.tasks.task import Task
from yoda_desk.domain.text import fenced, first_line, literal

#: Notices that are over once the task runs again.
_PASSING_NOTICES = ("overdue", "missed")


def fault_markdown(fault: Fault) -> str:
    return literal(fault.message) + (f"\n\n{fenced(fault.output)}" if fault.output else "")


def own_key(name: str) -> str:
    """For a finding of ours, which no reported key must overwrite."""
    return f"yoda:{name}"


def failure_of(run: Run) -> Sighting:
    fault = run.evidence.faults[0]
    agent = run.evidence.agent
    title = (
        FAILURES[fault.reason].title().format(task=run.task, agent=tr(AGENT_TITLES[agent]) if agent else "")
    )
    detail = fault_markdown(fault)
    failure = partial(
        Sighting, kind="failure", key=fault.reason, cause=fault.reason, comeback="at_once", run_id=run.id
    )
    # Half-done work on one subject is not repeated when the shared cause is over, so it needs its own item.
    if fault.reason in SHARED_REASONS and not (run.subject and run.evidence.tool_ran):
        return failure(subject=agent or "", title=title, detail=detail)
    if run.subject:
        title += f": {first_line(run.subject, 80)}"
    if kind_of(run).stands_for == "queue_item":
        detail += "\n\n" + tr(
            "This queue item now waits for you. It is not tried again until you run it again."
        )
    elif kind_of(run).stands_for == "event":
        detail += "\n\n" + tr("This event now waits for you. It is not tried again until you run it again.")
    denials = tuple(denial for denial in run.evidence.denials if not denial.expected)
    return failure(
        task_id=run.task_id,
        workdir=run.workdir,
        subject=run.subject,
        title=title,
        detail=detail,
        denials=denials,
    )


def _finding(run: Run, **fields: Any) -> Sighting:
    return Sighting(
        task_id=run.task_id, workdir=run.workdir, subject=run.subject, kind="finding", run_id=run.id, **fields
    )


def disputes(run: Run, key: str = "") -> list[str]:
    """The checker's reasons against that finding, or with no key, against the work as a whole."""
    if not (opinion := run.evidence.opinion):
        return []
    # The checker has the report's key, which the item may spell otherwise or have numbered.
    spellings = "", folded(key), folded(reported_as(key)[0])
    return [dispute.reason for dispute in opinion.disputes if folded(dispute.key) in spellings]


def _marked(title: str, detail: str, reasons: Sequence[str]) -> tuple[str, str]:
    if not reasons:
        return title, detail
    warning = tr("**The checker disputes this, so nothing was done about it without you.** It says:")
    told = "\n\n".join([warning, *map(literal, reasons), detail])
    return tr("Disputed: {title}").format(title=title), told


def reported(run: Run, task: Task, found: Finding) -> Sighting:
    title, detail = _marked(found.title, found.detail, disputes(run, found.key))
    return _finding(
        run,
        key=found.key,
        cause="reported",
        title=title,
        severity=found.severity,
        detail=detail,
        comeback="each_time" if task.agent == "reminder" else "after_absence",
    )


def changes_of(run: Run, mended: Sequence[Finding]) -> Sighting:
    """Whatever the run's outcome. It tells what they mend, which has no item of its own."""
    changes = run.evidence.changes
    assert changes
    title = trn("{task} changed {n} file", "{task} changed {n} files", changes.file_count).format(
        task=run.task
    )
    told = [f"### {literal(first_line(found.title))}\n{found.detail}" for found in mended]
    reasons = [*disputes(run), *(reason for found in mended for reason in disputes(run, found.key))]
    detail = "\n\n".join([_describe_changes(run, changes), *told])
    title, detail = _marked(title, detail, list(dict.fromkeys(reasons)))
    return _finding(
        run,
        key=own_key("changed_files"),
        cause="changed_files",
        title=title,
        detail=detail,
        severity=max((found.severity for found in mended), key=severity_rank, default="info"),
        branches=(changes.branch,) if changes.branch else (),
    )


def own_findings(run: Run, task: Task) -> list[Sighting]:
    """What the engine saw for itself in a good run."""
    sightings = []

    def add(cause: str, title: str, detail: str, severity: Severity = "info", **more: Any) -> None:
        sightings.append(
            _finding(
                run, key=own_key(cause), cause=cause, title=title, detail=detail, severity=severity, **more
            )
        )

    if run.outcome != "findings":
        return sightings
    if (reasons := disputes(run)) and not run.evidence.changes:
        # Its findings may all be known and muted, and what the agent missed must show all the same.
        title = tr("The checker disputes the report of {task}").format(task=run.task)
        detail = "\n\n".join(map(literal, reasons))
        add("disputed", title, detail, severity="warning", comeback="at_once")
    if denials := tuple(denial for denial in run.evidence.denials if not denial.expected):
        detail = tr("The agent was denied, and found another way.")
        detail += "" if run.evidence.fork else " " + tr("Allow these calls, or deny them for good.")
        add(
            "worked_around",
            tr("{task} worked around a denial").format(task=run.task),
            detail,
            denials=denials,
        )
    if left_out := literal(", ".join(run.evidence.left_out)):
        detail = tr("{summary}\n\nThe pull request is from a fork, so the run left out: {left_out}.").format(
            summary=run.summary, left_out=left_out
        )
        add(
            "left_out",
            tr("{task} checked {subject} only in part").format(task=run.task, subject=run.subject),
            detail,
            comeback="at_once",
        )
    if stops(run, task):
        detail = tr("{summary}\n\nThe task has stopped. Its end condition was: {until}").format(
            summary=run.summary, until=literal(task.until or "")
        )
        add("stopped", tr("{task} is finished").format(task=run.task), detail, comeback="at_once")
    return sightings


def report_of(run: Run, repeats: Sequence[Finding]) -> Sighting:
    """The item of a run that must always show. It has what the run said under keys that had items."""
    return _finding(
        run,
        key=own_key(f"run-{run.id}"),
        cause="always",
        title=repeats[0].title if len(repeats) == 1 else first_line(run.summary) or run.task,
        severity="info",
        detail="\n\n".join([run.summary, *(f"### {literal(one.title)}\n{one.detail}" for one in repeats)]),
    )


def answer_of(run: Run) -> str:
    """What a fix or a reply has to say on the item that it was asked on."""
    report, faults = run.evidence.report, run.evidence.faults
    parts = [report.summary if report else "", *map(literal, disputes(run))]
    if disputes(run):
        parts.insert(1, tr("**The checker disputes this.** It says:"))
    if run.outcome == "cancelled":
        parts.append(tr("**The run was cancelled.** What it had changed by then is kept."))
    elif faults:
        parts.append(tr("**The run failed.** {why}").format(why=fault_markdown(faults[0])))
    return "\n\n".join(filter(None, parts))


def stops(run: Run, task: Task) -> bool:
    report = run.evidence.report
    return bool(run.good and task.until and report and report.stop and not disputes(run))


def _describe_changes(run: Run, changes: Changes) -> str:
    parts = [run.evidence.report.summary] if run.evidence.report else []
    if run.evidence.pull_request:
        parts.append(
            tr("Pull request: {pull_request}").format(pull_request=literal(run.evidence.pull_request))
        )
    if changes.set_aside:
        parts.append(
            tr("These could not be committed. The worktree is kept, whole, in:\n{path}").format(
                path=fenced(changes.set_aside)
            )
        )
    if run.evidence.attachments:
        parts.append(tr("Attached: {files}").format(files=literal(", ".join(run.evidence.attachments))))
    more = changes.file_count - len(changes.files[:50])
    return "\n\n".join(
        [
            *parts,
            fenced(
                "\n".join(changes.files[:50])
                + ("\n" + tr("… and {count:,} more").format(count=more) if more else "")
            ),
        ]
    )


def failed_step(run: Run) -> str | None:
    """What a later run has to pass, to show that this failure is over."""
    return next((fault.step or fault.reason for fault in run.evidence.faults), None)


def clears(run: Run, reason: str | None) -> bool:
    """Whether the run shows that a failure at the step `reason` is over."""
    if run.good or run.outcome != "silent":
        return run.good
    listed_only = "each" in run.evidence.passed and not run.subject
    return listed_only or reason in run.evidence.passed


def recovers(run: Run, item: Item) -> bool:
    """Whether the run shows that a notice about its own task, folder and subject is over."""
    return item.cause in _PASSING_NOTICES and run.outcome in ("silent", "findings")
