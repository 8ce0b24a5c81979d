"""A second, fresh, read-only agent, which says whether a run's work supports its report."""

import asyncio
from pathlib import Path

import msgspec
from msgspec.structs import replace

from yoda_desk.agents.base import Job
from yoda_desk.agents.registry import run_agent
from yoda_desk.domain.errors import YodaError
from yoda_desk.domain.language import tr
from yoda_desk.domain.permissions.calls import Call, Offer
from yoda_desk.domain.runs.opinion import answer_of, calls_text, disputes_in, shortened
from yoda_desk.domain.runs.report import Report
from yoda_desk.domain.runs.run import Opinion
from yoda_desk.domain.runs.spending import Allowance
from yoda_desk.domain.runs.verdict import Facts
from yoda_desk.domain.tasks.task import Task, checker_task
from yoda_desk.engine.run import briefing
from yoda_desk.engine.run.recorder import Recorder
from yoda_desk.engine.run.steps import Steps
from yoda_desk.engine.tasks import models
from yoda_desk.store import state, transcripts
from yoda_desk.system.git import review

_MAX_PIECE_CHARACTERS = 60_000


async def consult(steps: Steps, checked: Report) -> None:
    """Sets `facts.opinion`, and adds the checker's cost to the run's, however it ends."""
    task, recorder = checker_task(replace(steps.task, model=steps.run.model)), steps.recorder
    opinion = Opinion(agent=task.agent, model=task.model, problem=tr("It was stopped."))
    # A recorder of its own keeps its calls out of the run's evidence.
    host = Recorder(task, Facts(), steps.context.clock, _nobody)
    host.place, host.masker = recorder.place, recorder.masker
    try:
        job = await _job(steps, task)
        opinion = replace(opinion, model=job.task.model)
        await run_agent(job, host)
        report = answer_of(host.result.fault, host.masker.data(host.result.report))
        recorder.note(tr("The checker says: {summary}").format(summary=report.summary))
        opinion = replace(opinion, problem=None, disputes=disputes_in(report, checked))
    except YodaError as error:
        opinion = replace(opinion, problem=recorder.mask(str(error)))
    finally:
        theirs, ours = host.result, recorder.result
        steps.facts.opinion = replace(opinion, cost_usd=theirs.cost_usd, tokens=theirs.tokens)
        if theirs.cost_usd is not None:
            ours.cost_usd = (ours.cost_usd or 0) + theirs.cost_usd
        if theirs.tokens is not None:
            ours.tokens = (ours.tokens or 0) + theirs.tokens


async def _nobody(call: Call, offer: Offer) -> None:
    return None


async def _job(steps: Steps, task: Task) -> Job:
    around, recorder = steps.around, steps.recorder
    left = steps.budget - (recorder.result.cost_usd or 0) if steps.budget else None
    if left is not None and left <= 0:
        raise YodaError(tr("Nothing was left of the run's budget."))
    if not task.model:
        task = replace(
            task, model=(await models.describe(task.agent, task.env, steps.run.workdir)).default_model
        )
    (private := around.private / "checker").mkdir()
    return Job(
        task=task,
        place=recorder.place,
        env=around.env | await around.secrets(task.agent_secrets) | steps.guard,
        private=private,
        briefing=briefing.for_checker(),
        data=recorder.mask(briefing.data([], await _what_was_done(steps))),
        budget_usd=left,
        max_tokens=Allowance.of(steps.task, state.settings(steps.context.db)).tokens,
        workdir=steps.run.workdir,
    )


async def _what_was_done(steps: Steps) -> dict[str, str]:
    facts, run, changes = steps.facts, steps.run, steps.facts.changes
    diff = "\n".join(changes.files) if changes else ""
    if changes and changes.after:
        diff = await review.diff(Path(run.workdir), changes, steps.around.env)
    # A pipe hides these from the results.
    failed = (f"{one.name}: {one.result}" for one in facts.attempts if one.result != "worked")
    pieces = {
        "task_instructions": "\n".join((steps.task.instructions, *steps.task.lessons)),
        "task_input": f"{steps.input}\n{steps.gate_output}",
        "programs_that_did_not_work": "\n".join(dict.fromkeys(failed)),
        "agent_changes": diff,
    }
    # Masked before they are cut, or half a secret could show.
    cut = {name: shortened(steps.recorder.mask(text), _MAX_PIECE_CHARACTERS) for name, text in pieces.items()}
    events = transcripts.events(steps.context.home.run_folder(run.id))
    return cut | {
        "agent_calls": await asyncio.to_thread(calls_text, events),
        "agent_report": shortened(msgspec.json.encode(facts.report).decode(), 4 * _MAX_PIECE_CHARACTERS),
    }
