"""A failed check goes back to the agent."""

from tests.support.agent_desk import agent_desk, only, quick_agents  # noqa: F401
from tests.support.desk import finding, verdict
from tests.support.machine import commit, git, wait_for
from tests.support.turns import report, shell, silence

CHECK = """# [[script:repair]]
touch junk.log
grep -q right app.txt || { echo "expected right, got $(cat app.txt)"; exit 1; }"""


def add(agent, **keys):
    commit(agent.desk.repo, {"app.txt": "wrong\n"})
    return agent.add(**{"permission_mode": "edit", "allow": ["Bash"], "verify": CHECK, "repairs": 2} | keys)


def writing(word):
    return shell(f"echo {word} > app.txt; cat app.txt"), report()


def start(agent, task, first, repair):
    """The scripted Claude takes `repair` at the mark in the check. The other models take `first` again."""
    agent.rig.play(*first)
    if agent.name == "claude":
        agent.rig.api.scripts["repair"] = [turn(agent.rig) for turn in repair]
    return agent.desk.run_now(task.id, attended=False, unattended=True)[0]


def run_with(agent, task, first, repair):
    return agent.desk.finished(start(agent, task, first, repair))


def checks_run(agent, run):
    return agent.texts(run, "step").count("Running verify")


@quick_agents
def test_a_failed_check_is_repaired_in_the_same_conversation_on_one_branch(agent):
    first, second = "echo nearly > app.txt; touch kept.txt gone.txt", "echo right > app.txt; rm gone.txt"
    both = shell(f"if [ -e gone.txt ]; then {second}; else {first}; fi")
    run = run_with(agent, add(agent), [both, report("findings", "-", [finding("a")])], [both, report()])
    assert (verdict(run), [found.key for found in run.findings]) == ("findings/reported", ["a"])
    assert run.evidence.changes.files == ("app.txt", "kept.txt")
    assert git(agent.desk.repo, "branch", "--list", "yoda/*").split() == [run.evidence.changes.branch]
    told = [str(request) for request in agent.rig.requests if "expected right, got nearly" in str(request)]
    assert any("Check it." in request for request in told)


@only("claude")
def test_repairs_stop_when_one_changes_nothing(agent):
    run = run_with(agent, add(agent, repairs=5), writing("a"), writing("b"))
    assert (verdict(run), checks_run(agent, run)) == ("failed/verify", 2)
    assert run.evidence.changes.files == ("app.txt",) and "got b" in run.evidence.faults[0].output


@only("claude")
def test_repairs_stop_at_their_number_also_without_a_worktree(agent):
    run = run_with(agent, add(agent, repairs=1, worktree=False), writing("a"), writing("b"))
    assert (verdict(run), checks_run(agent, run)) == ("failed/verify", 2)
    assert agent.texts(run, "step").count("Running the agent") == 2


@only("claude")
def test_a_repair_has_only_what_is_left_of_the_timeout_and_keeps_its_changes(agent):
    desk = agent.desk
    run = start(agent, add(agent, timeout="10m"), writing("a"), [shell("echo b > app.txt"), silence()])
    desk.advance(9 * 60)
    wait_for(lambda: agent.ends(run) == ["ok", "ok"], 120)
    desk.advance(2 * 60)
    run = desk.finished(run)
    assert [fault.reason for fault in run.evidence.faults] == ["timeout", "verify"]
    assert git(desk.repo, "show", f"{run.evidence.changes.branch}:app.txt") == "b"


@only("claude")
def test_repairs_share_the_runs_limits(agent):
    # A scripted turn is 1,100 tokens, so either round alone would fit.
    run = run_with(agent, add(agent, tokens_per_run=3000), writing("a"), writing("right"))
    assert verdict(run) == "failed/budget" and "Repair 1 of 2" in agent.texts(run, "step")
