"""One run of each real agent in edit mode, and a reply to it in full mode."""

import pytest

from tests.support.agent_desk import FROM_THE_TOP, shared_agent_desk  # noqa: F401
from tests.support.desk import finding
from tests.support.machine import commit, git, make_repo
from tests.support.turns import report, shell, write

LOOK = shell("cat README.md")
LESSON = "Never report missing tests."


@pytest.fixture(scope="module")
def settings(agent):
    return agent.rig.saved_settings()


@pytest.fixture(scope="module")
def task(agent, settings):
    (agent.desk.repo / "link").symlink_to(make_repo(agent.desk.folder / "outside"))
    commit(agent.desk.repo, {})
    return agent.add("Remember the milk.", permission_mode="edit", deny=["Bash(rm *)"], sandbox=False)


@pytest.fixture(scope="module")
def first(agent, task):
    turns = write("fix.txt", "One"), write("link/new.txt", "No"), shell("cat link/README.md"), LOOK
    return agent.run(task, *turns, report("findings", findings=[finding("A-4711")]))


@pytest.fixture(scope="module", autouse=True)
def reply(agent, task, first):
    desk = agent.desk
    commit(desk.repo, {"later.txt": "The base moves on."})
    desk.change(task, lessons=[LESSON])
    agent.rig.play(
        shell("cp fix.txt test.txt"), shell("rm fix.txt"), LOOK, LOOK, report(summary="Added one.")
    )
    agent.rig.requests.clear()
    text = "Add a test." + FROM_THE_TOP
    return desk.finished(desk.follow_up(item_of(desk).id, text, "full", attended=False, confirm=True))


def item_of(desk):
    return next(item for item in desk.inbox() if item.cause == "reported")


def test_edit_mode_follows_no_link_out_of_the_folder(agent, first):
    assert agent.ends(first) == ["ok", "denied", "denied", "ok"]
    assert not (agent.desk.folder / "outside/new.txt").exists()


def test_it_goes_on_with_the_conversation(agent, first, reply):
    assert reply.evidence.session_id == first.evidence.session_id
    assert agent.rig.was_sent("Remember the milk.") and agent.rig.was_sent("Add a test.")


def test_a_lesson_reaches_a_conversation_that_goes_on(agent):
    assert agent.rig.was_sent(f"  - {LESSON}")


def test_it_has_its_own_mode_and_the_tasks_deny_rules(agent, reply):
    assert agent.ends(reply) == ["ok", "denied", "ok", "ok"]


def test_its_mode_is_kept_neither_by_the_task_nor_in_the_users_settings(agent, task, settings):
    assert agent.desk.record(task).task.permission_mode == "edit"
    assert agent.rig.saved_settings() == settings


def test_it_counts_only_what_it_spent_itself(agent, first, reply):
    # Both made as many calls to the model.
    assert (reply.cost_usd, reply.tokens) == (pytest.approx(first.cost_usd), first.tokens)
    assert (bool(first.cost_usd), bool(first.tokens)) == agent.rig.tells_cost_and_tokens


def test_its_changes_join_those_on_the_first_runs_branch(agent, first, reply):
    changes, repo = reply.evidence.changes, agent.desk.repo
    branches = git(repo, "for-each-ref", "--format=%(refname:short)", "refs/heads/yoda").split()
    assert changes.files == ("fix.txt", "test.txt")
    assert branches == [changes.branch] == [first.evidence.changes.branch]
    assert git(repo, "rev-parse", changes.branch) == changes.after


def test_the_item_shows_the_reply_and_its_answer(agent, reply):
    assert reply.outcome == "findings"
    assert all(text in item_of(agent.desk).detail for text in ("Add a test.", "Added one."))
