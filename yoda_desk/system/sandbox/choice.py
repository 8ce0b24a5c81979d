"""Which sandbox an agent gets on this machine: ours, its own, or none."""

import sys

from yoda_desk.domain.agents import AGENT_TITLES
from yoda_desk.domain.language import tr
from yoda_desk.domain.sandbox.policy import wants_sandbox
from yoda_desk.domain.tasks.task import AgentName, Task
from yoda_desk.system.sandbox import bubblewrap
from yoda_desk.system.sandbox.bubblewrap import Problem


def is_agents_own() -> bool:
    """macOS has no bubblewrap, so there the policy is handed to the agent."""
    return sys.platform == "darwin"


def problem(agent: AgentName) -> Problem | None:
    """Why the agent has no sandbox here, if it has none. It blocks."""
    # OpenCode has none. Gemini CLI's cannot be given a folder to read only, and shows all of HOME for ~/bin.
    if is_agents_own() and agent in ("claude", "codex"):
        return None
    if is_agents_own() or sys.platform != "linux":
        cause = tr("{agent} gets no sandbox on this system.").format(agent=AGENT_TITLES[agent])
        return Problem(cause, tr("Allow the commands that the task needs, and set sandbox = false."))
    return bubblewrap.problem()


def warning(task: Task) -> str:
    """For a task that wants a sandbox and gets none. It blocks."""
    if not (found := wants_sandbox(task) and problem(task.agent)):
        return ""
    text = tr("There is no sandbox, so commands need rules. {cause} {cure}")
    return text.format(cause=found.cause, cure=found.cure)
