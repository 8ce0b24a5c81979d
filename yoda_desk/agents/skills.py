"""Where the user's skills are, and whether a run has those that its instructions invoke."""

import os
from collections.abc import Iterable
from pathlib import Path

from yoda_desk.agents.faults import Failure
from yoda_desk.domain.agents import AGENT_TITLES
from yoda_desk.domain.language import tr
from yoda_desk.domain.runs.run import Fault
from yoda_desk.domain.tasks.skills import invoked_skills
from yoda_desk.domain.tasks.task import Task


def needed(task: Task) -> list[str]:
    invoked = invoked_skills(task.instructions, os.path.exists)
    # An MCP server's prompts are listed only once it has started.
    return [name for name in invoked if not name.startswith("mcp__")]


def require(task: Task, known: Iterable[str]) -> None:
    """Fails the run before the model is asked."""
    # A plugin's skill, "plugin:name", answers to its own name too.
    names = {spelling for name in known for spelling in (name, name.rpartition(":")[2])}
    if unknown := [name for name in needed(task) if name not in names]:
        problem = tr('The instructions invoke the skill "{name}", which {agent} does not find here.')
        raise Failure(Fault("skill", problem.format(name=unknown[0], agent=AGENT_TITLES[task.agent])))


def with_linked(folder: Path) -> list[Path]:
    """A folder of the user's skills, and those in it that are links, as installers of skills make them."""
    return [folder, *(file.parent for file in folder.glob("*/SKILL.md") if file.parent.is_symlink())]
