"""The real engine with one real agent CLI: the fixture `agent`, once for each of the four."""

from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.desk import open_desk
from tests.support.machine import wait_for
from tests.support.rigs import RIGS

#: In a prompt, it makes the scripted Claude start again at its first turn, as the other models do unasked.
FROM_THE_TOP = " [[script:default]]"


def only(*names):
    """Marks a test that is for these agents."""
    return pytest.mark.parametrize("agent", names, indirect=True)


#: For what the engine does alike for every agent. The other two take ten times as long to start.
quick_agents = only("claude", "codex")
#: Gemini CLI stands for OpenCode too, where all that matters is the protocol that they share.
each_protocol = only("claude", "codex", "gemini")


class AgentDesk:
    def __init__(self, desk, rig):
        self.desk, self.rig, self.name = desk, rig, rig.name

    def add(self, instructions="Check it." + FROM_THE_TOP, name="task", **keys):
        env = self.rig.env | keys.pop("env", {})
        return self.desk.add(instructions, name, **self.rig.keys | {"env": env} | keys)

    def run(self, task, *turns, **options):
        """As a timer would, with a model that takes these turns."""
        self.rig.play(*turns)
        return self.desk.run(task, **options)

    def answer(self, run, choice, *rules):
        """Waits for the run's next request, answers it, and returns it."""
        desk = self.desk
        wait_for(lambda: desk.approvals() or desk.runs()[-1].state == "finished", 120)
        assert desk.approvals(), desk.finished(run).summary
        (approval,) = desk.approvals()
        desk.answer(approval.id, choice, rules)
        return approval

    def story(self, run):
        """Each call's tool and subject, and how it ended."""
        events = self.desk.transcript(run)
        ends = {
            event.id: "denied" if event.kind == "denied" else "ok" if event.ok else "failed"
            for event in events
            if event.kind in ("denied", "result")
        }
        return [(one.call.tool, one.call.subject, ends.get(one.id)) for one in events if one.kind == "call"]

    def ends(self, run):
        return [end for _, _, end in self.story(run)]

    def texts(self, run, kind):
        return [event.text for event in self.desk.transcript(run) if event.kind == kind]


@contextmanager
def _started(name, desk):
    with RIGS[name](Path(desk.env["HOME"])) as rig:
        desk.model.env = {}  # each task's `env` leads to the rig's model instead
        desk.start()
        yield AgentDesk(desk, rig)
        desk.stop()


@pytest.fixture(name="agent", params=list(RIGS))
def agent_desk(request, stopped_desk):
    with _started(request.param, stopped_desk) as agent:
        yield agent


@pytest.fixture(name="agent", params=list(RIGS), scope="module")
def shared_agent_desk(request, tmp_path_factory):
    """For a module whose tests all look at the same runs, and change nothing."""
    with open_desk(tmp_path_factory.mktemp("shared")) as desk, _started(request.param, desk) as agent:
        yield agent
