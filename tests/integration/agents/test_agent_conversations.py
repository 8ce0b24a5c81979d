"""Threads, follow-ups and "Continue in terminal", through the real engine and the real CLIs."""

import shutil
from pathlib import Path

import pytest

from tests.support.agent_desk import FROM_THE_TOP, agent_desk, only, quick_agents  # noqa: F401
from tests.support.desk import finding, verdict
from tests.support.machine import commit, git, make_repo
from tests.support.turns import report, shell, write
from yoda_desk.domain.errors import InputError
from yoda_desk.store import tasks

LOOK = shell("cat README.md")
FOUND = report("findings", findings=[finding("A-4711")])
MINUTE, DAY = 60, 86400


def reply(agent, item, text, *turns, mode=None, attended=False):
    agent.rig.play(*turns)
    agent.rig.requests.clear()
    run = agent.desk.follow_up(item.id, text + FROM_THE_TOP, mode, attended=attended, confirm=mode == "full")
    return run if attended else agent.desk.finished(run)


def item_for(desk, cause):
    (item,) = (item for item in desk.inbox() if item.cause == cause)
    return item


@only("claude", "codex")
def test_a_thread_goes_on_at_its_own_pace_until_its_end(agent):
    desk, rig = agent.desk, agent.rig
    task = agent.add(thread=True, schedule="adaptive", until="the deploy is live")
    rig.play(LOOK, report(summary="The deploy is at step 4711.", next_run_in="3m"))
    first = desk.come_due(task)
    assert verdict(first) == "silent/clear"
    assert desk.record(task).next_run_at == pytest.approx(first.finished_at + 3 * MINUTE, abs=30)

    rig.play(LOOK, report(summary="It is live.", stop=True))
    rig.requests.clear()
    second = desk.come_due(task)
    assert verdict(second) == "findings/stopped" and not agent.texts(second, "note")
    assert second.evidence.session_id == first.evidence.session_id
    assert rig.was_sent("step 4711") and rig.was_sent("The last good run was")
    assert (second.cost_usd, second.tokens) == (pytest.approx(first.cost_usd), first.tokens)
    assert [item.cause for item in desk.inbox()] == ["stopped"]
    assert (desk.record(task).hold, desk.record(task).next_run_at) == ("finished", None)


@quick_agents
def test_a_lost_thread_starts_anew_and_says_so(agent):
    task = agent.add(thread=True)
    lost = agent.run(task, LOOK, report()).evidence.session_id
    shutil.rmtree(agent.rig.home / agent.rig.conversations)
    anew = agent.run(task, LOOK, report())
    assert verdict(anew) == "silent/clear" and anew.evidence.session_id != lost
    assert "new one" in agent.texts(anew, "note")[0]
    assert agent.desk.read(tasks.folder, task.id, anew.workdir).session_id == anew.evidence.session_id


def test_a_thread_expires_after_a_week(desk):
    task = desk.add_claude(thread=True, schedule="every 30d")
    desk.advance(7 * DAY + MINUTE)
    desk.settle()
    assert desk.record(task).hold == "finished" and item_for(desk, "expired")


@only("claude", "codex")
def test_replies_ask_like_run_now_and_build_on_each_other(agent):
    desk = agent.desk
    task = agent.add(sandbox=False)
    agent.run(task, LOOK, FOUND)
    item = item_for(desk, "reported")
    fixing = reply(
        agent,
        item,
        "Fix it.",
        write("a.txt", "A"),
        shell("sh check.sh"),
        report(),
        mode="edit",
        attended=True,
    )
    assert agent.answer(fixing, "allow_once").call.subject == "sh check.sh"
    branch = desk.finished(fixing).evidence.changes.branch

    # One that only answers, in the task's own mode, must not lose the branch for the next.
    asking = reply(agent, item, "Why?", write("b.txt", "B"), shell("cat a.txt"), report(summary="Because."))
    assert agent.ends(asking) == ["denied", "ok"] and asking.evidence.changes is None
    assert Path(desk.terminal(asking.id).cwd, "a.txt").exists()
    last = reply(agent, item, "More.", shell("cat a.txt"), write("c.txt", "C"), report(), mode="edit")
    assert agent.ends(last) == ["ok", "ok"]
    assert (last.evidence.changes.branch, last.evidence.changes.files) == (branch, ("a.txt", "c.txt"))
    assert [(one.id, one.branches) for one in desk.inbox() if one.branches] == [(item.id, (branch,))]
    desk.review(last.id, "apply")
    assert git(desk.repo, "status", "--short") == "?? a.txt\n?? c.txt"


@only("claude")
def test_a_reply_keeps_the_users_commits_and_leaves_their_checkout_alone(agent):
    desk = agent.desk
    first = agent.run(agent.add(permission_mode="edit"), write("a.txt", "A"), report())
    git(desk.repo, "switch", "-q", branch := first.evidence.changes.branch)
    theirs = commit(desk.repo, {"mine.txt": "Mine"})
    second = reply(agent, item_for(desk, "changed_files"), "More.", write("b.txt", "B"), report())
    assert second.evidence.changes.files == ("a.txt", "b.txt", "mine.txt")
    assert second.evidence.changes.branch != branch
    assert git(desk.repo, "rev-parse", "HEAD") == theirs and not git(desk.repo, "status", "--short")


@only("claude")
def test_a_reply_that_cannot_work_is_refused(agent):
    desk = agent.desk
    task = agent.add()
    agent.run(task, LOOK, FOUND)
    script = desk.run(desk.add("echo news", name="script"))
    mine, scripts = sorted(desk.inbox(), key=lambda item: item.id)

    def refusal(item, text="Go on.", mode=None):
        with pytest.raises(InputError) as raised:
            desk.follow_up(item.id, text, mode, attended=False, confirm=False)
        return str(raised.value)

    assert "empty" in refusal(mine, " \n") and "256 KB" in refusal(mine, "x" * 300_000)
    assert "confirm" in refusal(mine, mode="full") and "no conversation" in refusal(scripts)
    desk.change(task, agent="codex", model="any")
    assert "changed its agent" in refusal(mine) and len(desk.runs()) == 2
    with pytest.raises(InputError, match="no conversation"):
        desk.terminal(script.id)


@only("claude")
def test_each_folder_has_its_own_thread_and_a_missing_one_fails_alone(agent, tmp_path):
    desk = agent.desk
    folders = [make_repo(tmp_path / name) for name in ("a", "b", "gone")]
    task = agent.add(workdir=list(map(str, folders)), thread=True)
    shutil.rmtree(folders[2])
    agent.rig.play(LOOK, FOUND)
    first, second = ([*map(desk.finished, desk.run_now(task.id, attended=False))] for _ in range(2))
    assert list(map(verdict, second)) == ["findings/reported"] * 2 + ["failed/workspace"]
    talks = [[run.evidence.session_id for run in runs[:2]] for runs in (first, second)]
    assert talks[0] == talks[1] and len(set(talks[0])) == 2
    assert sorted((item.workdir, item.count) for item in desk.inbox()) == [(str(one), 2) for one in folders]


@only("claude")
def test_an_approval_in_a_reply_holds_for_that_reply_alone(agent):
    desk, task = agent.desk, agent.add(sandbox=False)
    agent.run(task, LOOK, FOUND)
    item = item_for(desk, "reported")
    turns = [shell("sh check.sh; dash check.sh"), shell("dash check.sh -v | tail -1"), report()]
    asked = reply(agent, item, "Check.", *turns, attended=True)
    assert agent.answer(asked, "allow_run").in_reply
    assert agent.ends(desk.finished(asked)) == ["ok", "ok"]

    denied = reply(agent, item, "Again.", *turns)
    assert agent.ends(denied) == ["denied", "denied"]
    agent.rig.play(*turns)
    again = desk.run_again(denied.id, attended=False, allow=denied.evidence.denials[0].offer.rules)
    assert agent.ends(desk.finished(again)) == ["ok", "ok"]
    assert desk.record(task).task.allow == ()
