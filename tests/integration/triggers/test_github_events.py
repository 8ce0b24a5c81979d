"""Runs on pull requests and releases, with a real engine and real git, against a loopback GitHub."""

import json

import pytest

from tests.support.claude_bench import tool
from tests.support.desk import printing, reporting, verdict
from tests.support.machine import git, wait_for
from tests.support.remote.loopback_github import error
from yoda_desk.client import github, past, tokens
from yoda_desk.domain.errors import YodaError
from yoda_desk.engine.run.environment import name_for
from yoda_desk.store import tasks
from yoda_desk.store.triggers import watches

DAY = 86400


def poll(hub, after=0):
    """Poll for every task, and wait for the runs. Returns the error, if any."""
    if after:
        hub.desk.advance(after)
    try:
        for record in hub.desk.read(tasks.every):
            github.poll(hub.desk, record.id)
    except YodaError as error:
        return str(error)
    hub.desk.settle()
    # GitHub's times are whole seconds. With pages this small, a tie could leave the first page as it was.
    hub.desk.advance(1)


def history(hub):
    return [(run.subject, run.outcome or run.state) for run in hub.desk.runs()]


def test_a_task_runs_on_events_and_on_its_schedule(hub):
    desk, keys = hub.desk, {"schedule": "every 1d", "jitter": "0s", "only_if_changed": True}
    task = hub.watched(desk.add("true", github="pull_request", **keys, **hub.keys))
    main, pull = git(hub.origin, "rev-parse", "main"), hub.open()
    poll(hub)
    desk.advance(DAY)
    desk.settle()
    desk.run(task, input_text="1")
    desk.run(task)
    head = pull["head"]["sha"]
    assert [(run.trigger, run.evidence.base.commit, run.reason) for run in desk.runs()] == [
        ("github", head, "clear"),
        ("timer", main, "clear"),
        ("timer", head, "clear"),
        ("timer", main, "nothing_to_do"),
    ]


def watching(hub, **keys):
    """A task that finds a bug in each pull request, if it is given the diff and the head's files."""
    hub.page_size = 2
    script = f'grep -q "+.*" "$YODA_SCRATCH/pull-request.diff" && test -f change.txt && {printing("bug")}'
    return hub.watched(hub.desk.add(script, github="pull_request", **keys, **hub.keys))


def test_after_a_sleep_only_new_pull_requests_that_pass_the_filters_run(hub):
    desk, old = hub.desk, [hub.open(ago=DAY) for _ in range(3)]
    task = watching(hub, github_title=["!wip"])
    poll(hub)
    assert hub.requests[-1].status == 304
    hub.touch(old[0])  # a comment
    first = hub.open()
    for unwanted in ({"draft": True}, {"title": "WIP: later"}, {"fork": True}):
        hub.open(**unwanted)
    hub.close(hub.open())
    desk.advance(3 * DAY, asleep=True)
    wait_for(desk.runs)
    desk.settle()
    assert history(hub) == [("PR #4", "findings"), ("PR #8", "cancelled")]
    assert desk.runs()[0].evidence.base.commit == first["head"]["sha"]
    desk.change(task, github_title=None)
    poll(hub)
    assert len(history(hub)) == 2, "A wider filter brings no backlog."


def test_a_draft_runs_once_it_is_ready_and_a_restart_repeats_no_head(hub):
    watching(hub)
    first, draft = hub.open(), hub.open(draft=True)
    poll(hub)
    hub.touch(first)
    hub.touch(draft, draft=False)
    hub.desk.stop()
    hub.desk.start()
    poll(hub)
    assert history(hub) == [("PR #1", "findings"), ("PR #2", "findings")]
    found = sorted((item.subject, item.key) for item in hub.desk.inbox() if item.kind == "finding")
    assert found == [("PR #1", "bug"), ("PR #2", "bug")]


def test_of_the_heads_that_were_pushed_during_a_pause_only_the_newest_runs(hub):
    desk, pull = hub.desk, hub.open(ago=DAY)
    watching(hub)
    desk.pause_all(True)
    for text in ("one", "two"):
        hub.push(pull, {"change.txt": text})
        poll(hub)
    assert history(hub) == [("PR #1", "cancelled"), ("PR #1", "queued")]
    hub.push(pull, {"change.txt": "three"})  # which no poll has seen when the run starts
    desk.pause_all(False)
    desk.settle()
    poll(hub)
    assert history(hub) == [("PR #1", "cancelled"), ("PR #1", "cancelled"), ("PR #1", "findings")]
    assert desk.runs()[-1].evidence.base.commit == pull["head"]["sha"]


def test_a_reopened_pull_request_runs_only_if_its_closing_cancelled_its_run(hub):
    old = hub.open(ago=DAY)
    watching(hub)
    for pull in (pulls := [old, hub.open()]):
        hub.close(pull)
    poll(hub)
    for pull in pulls:
        hub.touch(pull, state="open", closed_at=None)
    poll(hub, 5)
    assert history(hub) == [("PR #2", "cancelled"), ("PR #2", "findings")]


def test_run_now_takes_an_old_pull_request_but_no_fork_and_leaves_no_ref(hub):
    hub.open(ago=DAY), hub.open(ago=DAY, fork=True)
    task = watching(hub)
    assert (run := hub.desk.run(task, input_text="#1")).subject == "PR #1" and run.good
    assert "fork" in hub.desk.run(task, input_text="2").summary
    assert git(hub.checkout, "for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/yoda") == "main"


def test_merges_and_releases_run_once(hub):
    desk, hub.page_size = hub.desk, 1
    old, pull = hub.open(), hub.open(ago=DAY)
    hub.close(old, merged=True)
    hub.release("v1", ago=DAY)
    desk.advance(5)
    hub.watched(desk.add(name="merges", github="Pull request", github_merged=True, **hub.keys))
    releases = hub.watched(desk.add("cat VERSION", name="releases", github="release", **hub.keys))
    hub.touch(old)
    hub.close(pull, merged=True)
    hub.release("v2")  # on the second page, so the first keeps its ETag
    hub.release("v3", draft=True)
    poll(hub, 3601)
    poll(hub, 3601)
    assert sorted(history(hub)) == [("PR #2", "silent"), ("release v2", "findings")]
    assert "v2" in desk.inbox()[0].detail
    assert desk.run(releases).subject == "release v2"
    assert git(hub.checkout, "tag") == ""


def test_a_failing_poll_is_one_item_and_loses_no_event(hub):
    desk, token = hub.desk, hub.token
    hub.token = "another"
    hub.watched(desk.add(github="pull_request", **hub.keys))
    desk.advance(2)
    hub.open()
    poll(hub)
    [item] = desk.inbox()
    assert (item.kind, item.count, "401" in item.detail) == ("failure", 2, True)

    hub.token, hub.upcoming = token, [error(403, "Secondary rate limit", {"Retry-After": 600})]
    poll(hub)
    asked = len(hub.requests)
    assert "rate limit" in poll(hub, 400)
    assert len(hub.requests) == asked
    poll(hub, 201)
    assert history(hub) == [("PR #1", "silent")]
    assert desk.inbox()[0].recovered

    hub.outage = error(502, "Server Error")
    for expected in (True, True, False):
        poll(hub)
        assert desk.inbox()[0].recovered == expected
    assert token not in desk.home.log.read_text()


def test_a_fork_gets_nothing_and_is_not_silent(hub):
    desk, mark = hub.desk, hub.desk.folder / "ran"
    (hub.checkout / ".env").write_text("COPIED SECRET")
    (private := desk.folder / "private.txt").write_text("PRIVATE TEXT")
    touch = f"touch {mark}"
    turns = [tool("Bash", command=touch), tool("Write", file_path="new.txt", content="x")]
    turns += [tool("Read", file_path=name) for name in (".env", "link", "change.txt")]
    keys = {
        "permission_mode": "edit",
        "allow": ["Bash(touch *)"],
        "secrets": ["UNSET"],
        "copy_files": [".env"],
    }
    keys |= {"gate": touch, "setup": touch, "verify": touch, "github": "pull_request", "github_forks": True}
    keys |= {"actions": [{"name": "Act", "command": touch, "approval": "auto"}], **hub.keys}
    hub.watched(desk.add_claude(*turns, reporting("bug-1"), **keys))
    (hub.colleague / "link").symlink_to(private)
    skill = "---\nname: theirs\ndescription: THEIR RULES\n---\n"
    files = {"change.txt": "bug-1", "CLAUDE.md": "THEIR RULES", ".claude/skills/theirs/SKILL.md": skill}
    hub.open(files=files | {"docs/style.md": "THEIR RULES"}, fork=True)
    poll(hub)

    [run] = desk.runs()
    assert (verdict(run), run.evidence.changes) == ("findings/reported", None)
    assert [(denial.tool, denial.rule) for denial in run.evidence.denials] == [
        ("Bash", None),
        ("Write", None),
    ]
    told = json.dumps(desk.model.requests)
    assert "OUR RULES" in told
    assert [text for text in ("THEIR RULES", "COPIED SECRET", "PRIVATE TEXT") if text in told] == []
    items = {item.cause: item for item in desk.inbox()}
    assert all(word in items["left_out"].detail for word in ("gate", "verify", "CLAUDE.md", "link"))

    asked = {"item_id": items["reported"].id, "text": "[[script:task]] Fix it", "attended": False}
    desk.call("run.follow_up", mode="edit", confirm=True, **asked)
    reply = desk.finished(desk.runs()[-1])
    assert (reply.evidence.fork, reply.evidence.changes, len(reply.evidence.denials)) == (True, None, 2)
    assert not mark.exists()
    assert len(git(hub.checkout, "worktree", "list").splitlines()) == 1


def test_a_forks_run_and_its_replay_get_the_diff_and_neither_read_nor_write_notes(hub):
    desk = hub.desk
    turns = tool("Read", file_path="change.txt"), reporting(notes="THEIR NOTES")
    task = hub.watched(desk.add_claude(*turns, github="pull_request", github_forks=True, **hub.keys))
    past.set_notes(desk, task.id, task.task.folders, "OUR NOTES")
    hub.open(files={"change.txt": "bug-1"}, fork=True)
    poll(hub)
    [run] = desk.runs()
    again = desk.finished(past.replay(desk, run.id, {}, attended=False))
    assert (verdict(run), verdict(again), again.evidence.fork) == ("silent/clear", "silent/clear", True)
    assert "pull-request.diff" in json.dumps(desk.model.requests[-1])
    assert "OUR NOTES" not in json.dumps(desk.model.requests)
    assert [folder.notes for folder in desk.read(tasks.folders, task.id)] == ["OUR NOTES"]


def test_a_crash_leaves_no_fork_behind_and_an_unread_pull_request_is_not_clear(hub):
    desk = hub.desk
    task = hub.watched(desk.add_claude({"delay": 60}, github="pull_request", github_forks=True, **hub.keys))
    hub.open(fork=True)
    desk.advance(121)
    wait_for(lambda: any(run.agent_started for run in desk.runs()))
    desk.kill()
    desk.script("task", reporting())
    desk.start()
    assert len(git(hub.checkout, "worktree", "list").splitlines()) == 1
    assert git(hub.checkout, "branch", "--list", "yoda/*") == ""
    desk.pause_tasks([task.id])
    hub.open()
    run = desk.run(task, unattended=False)
    assert verdict(run) == "failed/checked_nothing"
    diff = desk.home.temporary / name_for(task.id, run.workdir) / "pull-request.diff"
    desk.script("task", tool("Read", file_path=str(diff)), reporting())
    assert verdict(desk.run(task, unattended=False)) == "silent/clear"
    assert "+Change" in json.dumps(desk.model.requests[-1])


def test_a_draft_is_neither_polled_nor_given_a_token(hub):
    values = {
        "name": "draft",
        "instructions": "true",
        "agent": "command",
        "github": "pull_request",
        **hub.keys,
    }
    task_id = hub.desk.call("proposal.create", values=values)["id"]
    hub.desk.advance(121)
    for command in (github.poll, tokens.create):
        with pytest.raises(YodaError, match="is a draft"):
            command(hub.desk, task_id)
    assert (hub.requests, hub.desk.read(watches.places)) == ([], set())
