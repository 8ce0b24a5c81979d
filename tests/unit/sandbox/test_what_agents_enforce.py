"""What an agent is held to, and the keys that a task is refused where its agent could not be."""

import pytest

from tests.support.host import RecordingHost, make_job
from yoda_desk.agents.registry import model_agent
from yoda_desk.agents.tool_calls import ToolCalls
from yoda_desk.domain.permissions.calls import Call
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


@pytest.mark.parametrize(
    ("network", "call", "covered"),
    [
        (None, Call("WebFetch", {"url": "https://example.com/a"}), True),
        (False, Call("WebFetch", {"url": "https://example.com/a"}), False),
        (("example.com",), Call("WebFetch", {"url": "https://example.com/a"}), True),
        (("example.com",), Call("WebFetch", {"url": "https://example.org/a"}), False),
        (("example.com",), Call("WebSearch", {"query": "example.com"}), False),
    ],
)
def test_a_rule_for_the_web_reaches_no_further_than_the_network_setting(tmp_path, network, call, covered):
    keys = {"instructions": "Check.", "allow": ("WebFetch", "WebSearch"), "network": network}
    job = make_job(tmp_path, tmp_path, {"HOME": str(tmp_path)}, **keys)
    assert ToolCalls(job, RecordingHost(job), None, None).covers(call) == covered
