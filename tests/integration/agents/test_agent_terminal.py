"""Continuing in a terminal: each agent's own interface, on a real terminal."""

import shlex
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.agent_desk import agent_desk, only  # noqa: F401
from tests.support.desk import verdict
from tests.support.turns import report, shell, write
from yoda_desk.system.terminal import as_typed


@contextmanager
def terminal_window(command, env, socket):
    """Yields a function that runs a tmux command on it."""

    def tmux(*arguments):
        command = ["tmux", "-S", socket.name, *arguments]
        done = subprocess.run(command, cwd=socket.parent, env=env, capture_output=True, text=True)
        return done.stdout

    tmux("new-session", "-d", "-x", "200", "-y", "60", f"sh -c {shlex.quote(command)}; sleep 120")
    try:
        yield tmux
    finally:
        tmux("kill-server")


def ask_there(agent, terminal, question):
    """Once the earlier conversation shows. An interface drops keys while it starts, so they are repeated."""
    with terminal_window(as_typed(terminal), agent.desk.env, agent.desk.folder / "tmux") as tmux:
        deadline = time.monotonic() + 90
        while not agent.rig.was_sent(question):
            screen = tmux("capture-pane", "-p")
            assert time.monotonic() < deadline, screen
            if question in screen or "Trust and continue" in screen:
                tmux("send-keys", "Enter")
            elif "Looked at the fridge." in screen or "Done." in screen:
                tmux("send-keys", question)
            time.sleep(0.5)


def test_the_agents_own_interface_has_the_conversation_and_works_in_a_lasting_worktree(agent):
    desk, rig = agent.desk, agent.rig
    task = agent.add("Remember the milk.", permission_mode="edit", env=rig.past_first_start(desk.repo))
    turn = write("a.txt", "A")(rig) | {"text": "Looked at the fridge."}
    # OpenCode's conversation is copied through its output, which must not be cut where a pipe is full.
    orders = "An order.\n" * 15_000
    terminal = desk.terminal(agent.run(task, turn, report(), input_text=orders).id)
    assert Path(terminal.cwd, "a.txt").read_text() == "A\n"
    rig.play()
    rig.requests.clear()
    ask_there(agent, terminal, "Whereabouts")
    assert rig.was_sent("Remember the milk.") and rig.was_sent(terminal.cwd)


@only("claude")
def test_later_runs_and_deleting_the_task_leave_that_worktree_alone(agent):
    desk = agent.desk
    task = agent.add(permission_mode="edit")
    terminal = desk.terminal((first := agent.run(task, write("a.txt", "A"), report())).id)
    Path(terminal.cwd, "mine.txt").write_text("Not committed.")
    assert verdict(agent.run(task, shell("cat README.md"), report())) == "silent/clear"
    assert desk.terminal(first.id) == terminal
    desk.delete_tasks([task.id])
    assert {"a.txt", "mine.txt"} <= {path.name for path in Path(terminal.cwd).iterdir()}
