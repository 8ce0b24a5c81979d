"""Trying a task on what an earlier run was given, and comparing the two."""

from typing import Literal, NamedTuple

from msgspec.structs import replace

from yoda_desk.domain.language import tr
from yoda_desk.domain.runs.kinds import kind_of
from yoda_desk.domain.runs.report import Finding, severity_rank
from yoda_desk.domain.runs.run import Base, Run
from yoda_desk.domain.tasks.task import RISKY_MODES, Task
from yoda_desk.domain.text import first_line, name_key

#: Rules for these tools only let a run look.
_LOOKING = ("Read", "Glob", "Grep", "WebFetch", "WebSearch", "Skill")


def why_not(run: Run) -> str:
    """Empty if the run can be replayed."""
    if run.state != "finished":
        why = tr("Run {run} has not ended.")
    elif not kind_of(run).is_routine:
        why = tr("Run {run} was not the task's usual work. Replay the run that it followed.")
    elif not run.agent_started or not run.workdir:
        why = tr("Run {run} started no agent, so there is nothing to replay.")
    else:
        return ""
    return why.format(run=run.id)


def base_of(original: Run) -> Base | None:
    """A run that had no worktree was at its checkout's commit."""
    if base := original.evidence.base:
        return Base(name=base.name, commit=base.commit)
    return Base(name="HEAD", commit=commits.until) if (commits := original.evidence.commits) else None


def for_replay(task: Task, original: Run) -> Task:
    """Without all that decides whether to run, and all that would outlast the replay."""
    has_commit = base_of(original) is not None
    return replace(
        task,
        worktree=has_commit,
        # With no commit to go back to, it works in the user's own folder.
        permission_mode=task.permission_mode if has_commit else "read-only",
        expect_changes=task.expect_changes and has_commit,
        setup=task.setup if has_commit else None,
        gate=None,
        each=None,
        only_if_changed=False,
        thread=False,
        pull_request=False,
        actions=(),
        surface="news",
    )


def outside_effects(task: Task) -> list[str]:
    """The keys and rules by which a replay's task could change something beyond its worktree."""
    keys = {
        "instructions": not task.uses_model,
        "setup": task.setup,
        "verify": task.verify,
        "permission_mode": task.uses_model and task.permission_mode in RISKY_MODES,
        "network": task.network,
    }
    rules = [rule for rule in task.allow if task.uses_model and rule.partition("(")[0] not in _LOOKING]
    return [
        f"{key} = {first_line(str(getattr(task, key)), 80)}" for key, acts in keys.items() if acts
    ] + rules


class Pair(NamedTuple):
    """What the original and the replay said under one key."""

    old: Finding | None
    new: Finding | None

    @property
    def change(self) -> Literal["new", "gone", "same"]:
        return "same" if self.old and self.new else "new" if self.new else "gone"


def compare(original: Run, replay: Run) -> list[Pair]:
    """What differs comes first, and then what is most severe."""
    pairs, waiting = [], dict[str, list[Finding]]()
    for found in reversed(original.findings):
        waiting.setdefault(name_key(found.key), []).append(found)
    for found in replay.findings:
        same = waiting.get(name_key(found.key))
        pairs.append(Pair(same.pop() if same else None, found))
    pairs += [Pair(found, None) for same in waiting.values() for found in same]
    return sorted(
        pairs,
        key=lambda pair: (pair.change == "same", -max(severity_rank(one.severity) for one in pair if one)),
    )
