"""What stays the same from run to run, so that a provider's prompt cache can serve it."""

from pathlib import Path

from tests.support.agent_desk import agent_desk, only  # noqa: F401
from tests.support.desk import verdict
from tests.support.machine import put
from tests.support.models.prompt_cache import as_read
from tests.support.turns import report, shell


@only("claude", "gemini")
def test_a_threads_run_begins_with_all_that_the_last_one_sent(agent):
    if agent.name == "gemini":  # it lists its skills in the order that their files happen to be found
        agent.rig.configure(skills={"enabled": False})
    task = agent.add(thread=True, lessons=["Be brief."])
    agent.run(task, shell("cat README.md"), report(notes="It says hello."))
    before = as_read([one for one in agent.rig.requests if one.get("tools")][-1])
    agent.desk.advance(60)
    assert verdict(agent.run(task, shell("cat README.md"), report())) == "silent/clear"
    assert as_read(agent.rig.requests[-1]).startswith(before.removesuffix("]]"))


def test_a_run_does_not_get_a_scratch_folder_that_could_not_be_emptied(desk):
    seen = desk.folder / "seen"
    task = desk.add(
        f'echo "$YODA_SCRATCH" >> {seen}; test -z "$(ls "$YODA_SCRATCH")" && : > "$YODA_SCRATCH/a"'
    )
    runs = [desk.run(task), desk.run(task)]
    first, second = seen.read_text().split()
    put(Path(first, "left"), "by an earlier run")
    runs.append(desk.run(task))
    assert first == second != seen.read_text().split()[2]
    assert {verdict(run) for run in runs} == {"silent/clear"}
