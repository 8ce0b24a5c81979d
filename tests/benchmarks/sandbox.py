"""The sandbox on each real agent CLI: what it denies of the corpus, and what it costs for a command."""

from functools import partial
from itertools import count

from tests.benchmarks.desks import running_agent
from tests.benchmarks.measuring import compare, in_turn, limit, milliseconds
from tests.support import command_corpus, turns
from tests.support.rigs import RIGS

#: Each request holds the whole conversation, so long ones are slow.
_COMMANDS_A_RUN = 60
_TIMED_COMMANDS = 30
#: With these keys, commands run in the agent's own sandbox at its lightest, which hides no file.
_LIGHTEST = {"sandbox": False, "network": False, "allow": ["Bash"]}


def _play(agent, task, commands):
    """How each command ended."""
    run = agent.run(task, *map(turns.shell, commands), turns.report())
    ends = agent.ends(run)
    assert len(ends) == len(commands), run.summary
    return ends


def denials():
    commands = [sample.command for sample in command_corpus.samples()]
    for name, own in (*((name, False) for name in RIGS), ("claude", True), ("codex", True)):
        with running_agent(name, as_on_macos=own) as agent:
            task = agent.add(workdir=str(command_corpus.make_repository(agent.desk.folder / "corpus")))
            batches = (commands[at : at + _COMMANDS_A_RUN] for at in range(0, len(commands), _COMMANDS_A_RUN))
            ends = [end for batch in batches for end in _play(agent, task, batch)]
        for command, end in zip(commands, ends, strict=True):
            if end != "ok":
                print(f"  {end}: {command!r}")
        where = f"{name}'s own" if own else name
        limit(f"Denied of {len(commands)} commands, {where}", 100 * ends.count("denied") / len(ends), "%", 1)


def cost():
    def play(agent, task, size):
        # Agents take a command that is repeated for a loop.
        assert set(_play(agent, task, [f"sh check.sh {next(numbers)}" for _ in range(size)])) == {"ok"}

    def per_command(agent, task):
        few, many = (milliseconds(play, agent, task, size) for size in (1, 1 + _TIMED_COMMANDS))
        return (many - few) / _TIMED_COMMANDS

    numbers = count()
    for name in ("claude", "codex"):
        with running_agent(name) as agent, running_agent(name, as_on_macos=True) as mac:
            if name == "claude":
                agent.rig.configure(sandbox={"enabled": True})  # or it would limit only the network
            tasks = (agent, agent.add(name="ours")), (mac, mac.add()), (agent, agent.add(**_LIGHTEST))
            ours, alike, lightest = in_turn(3, *(partial(per_command, *task) for task in tasks))
        compare(f"A command, {name}: its own, with our policy", ours, alike, "ms", at_most=1)
        compare(f"A command, {name}: its own, hiding no file", ours, lightest, "ms", at_most=1)
