"""A task is refused the keys that its agent could not hold it to."""

import pytest

from yoda_desk.agents.registry import model_agent
from yoda_desk.domain.tasks.task import Task

AGENTS = ["claude", "codex", "gemini", "opencode"]


@pytest.mark.posix
@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize(
    ("keys", "key", "kept_by"),
    [
        ({"permission_mode": "auto"}, "permission_mode", ["claude"]),
        ({"permission_mode": "auto", "network": ("example.com",)}, "network", ["claude"]),
        ({"permission_mode": "full", "network": False}, "network", ["claude"]),
        ({"permission_mode": "edit", "network": False, "sandbox": False}, "network", ["claude", "codex"]),
        ({"permission_mode": "edit", "network": False}, "network", AGENTS),
        ({"effort": "low"}, "effort", ["claude", "codex", "opencode"]),
        ({"effort": "minimal"}, "effort", ["codex", "opencode"]),
    ],
)
def test_an_agent_refuses_what_it_cannot_enforce(agent, keys, key, kept_by):
    refused = model_agent(agent).refusals(Task(name="task", instructions="Check.", agent=agent, **keys))
    assert (key not in refused) if agent in kept_by else (key in refused)
    assert refused.keys() <= keys.keys()
