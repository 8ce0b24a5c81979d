"""Whatever GitHub does or fails to do, it is in the history, and silence is in the inbox."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.claude_bench import tool
from tests.support.desk import report, reporting, verdict
from tests.support.machine import git, wait_for
from tests.support.remote.loopback_actions import exported, result, zipped
from tests.support.remote.loopback_github import error
from yoda_desk.client import cloud, past
from yoda_desk.domain.duration import DAY, HOUR, MINUTE
from yoda_desk.domain.errors import InputError
from yoda_desk.store import cloud as links
from yoda_desk.store import items, state


def troubles(desk):
    return {item.cause: item for item in desk.inbox() if item.kind != "finding" and not item.recovered}


def ledger(desk, task):
    return [(run.trigger, verdict(run), run.due_count) for run in desk.runs(task)]


def is_accounted_for(desk, task):
    """Whether each hour since the task was made is counted once."""
    return sum(run.due_count for run in desk.runs(task)) == desk.now() // HOUR - task.created_at // HOUR


def run_by_hand(desk, github, schedule="manual"):
    """A task that has gone to GitHub, by a first result there."""
    task, link = exported(desk, github, schedule=schedule)
    github.ran(result(link), event="workflow_dispatch")
    cloud.pull(desk, task.id)
    return task, link


def on_github(desk, github, schedule):
    """A task whose due times are GitHub's, at the moment when the first of them has come."""
    task, link = run_by_hand(desk, github, schedule)
    desk.advance(desk.record(task).next_due_at - desk.now() + 1)
    return task, link


def handed_over(desk, github):
    """An hourly task that runs on GitHub, which has done its first due time just now."""
    task, link = on_github(desk, github, "hourly")
    github.ran(result(link))
    cloud.pull(desk, task.id)
    return task, link


def test_a_task_runs_here_until_github_has_its_workflow_and_never_in_both_places(desk, github):
    github.state = None
    task, link = exported(desk, github, worktree=False)
    cloud.pull(desk, task.id)
    desk.advance(31 * MINUTE)
    cloud.pull(desk, task.id)
    desk.settle()
    assert (ledger(desk, task), troubles(desk)) == ([("timer", "silent/clear", 1)], {})
    desk.advance(3 * HOUR)
    assert cloud.pull(desk, task.id).stage == "waiting"
    desk.settle()
    assert "not on the repository's default branch" in troubles(desk)["cloud_silent"].detail

    github.state, before = "active", len(desk.runs(task))
    desk.stop()
    desk.advance(HOUR, asleep=True)
    desk.start()
    wait_for(lambda: desk.read(links.runs_there, task.id))
    desk.advance(MINUTE)  # a catch-up would start now, and GitHub's run is late
    desk.settle()
    github.ran(result(link))
    cloud.pull(desk, task.id)
    assert ledger(desk, task)[before:] == [("cloud", "silent/clear", 1)]
    assert troubles(desk) == {} and is_accounted_for(desk, task)


def unpushed(desk, github):
    github.state = None
    task, link = exported(desk, github, worktree=False)
    cloud.pull(desk, task.id)
    return task, link


def test_a_due_time_asks_github_at_once_whether_it_may_run_here(desk, github):
    task, _ = unpushed(desk, github)
    due_at = desk.record(task).next_due_at
    desk.advance(due_at - desk.now() - MINUTE)
    wait_for(lambda: desk.read(links.get, task.id).checked_at > due_at - 2 * MINUTE)
    desk.advance(MINUTE + 1)
    wait_for(lambda: desk.runs(task))


@pytest.mark.parametrize("fault", [error(503, "Unavailable"), error(404, "Not Found")])
def test_due_times_that_wait_for_github_are_told_and_then_accounted_for(desk, github, fault):
    task, _ = unpushed(desk, github)
    github.outage = fault
    for _ in range(2):
        desk.advance(DAY)
        cloud.pull(desk, task.id)
    assert "due times wait" in troubles(desk)["cloud_problem"].detail and not desk.runs(task)
    github.outage = None
    cloud.pull(desk, task.id)
    desk.settle()
    assert verdict(desk.runs(task)[-1]) == "silent/clear" and is_accounted_for(desk, task)


def test_a_task_that_is_given_another_schedule_before_the_push_runs_by_that(desk, github):
    task, _ = unpushed(desk, github)
    desk.change(task, schedule="every 150m")
    cloud.pull(desk, task.id)
    due_at = desk.record(task).next_due_at
    desk.advance(151 * MINUTE)
    cloud.pull(desk, task.id)
    desk.settle()
    assert [(run.due_at, verdict(run)) for run in desk.runs(task)] == [(due_at, "silent/clear")]


def test_the_due_times_that_github_dropped_are_missed_and_a_slow_one_is_not(desk, github):
    github.page_size = 2
    task, link = handed_over(desk, github)
    desk.stop()
    desk.advance(5 * HOUR, asleep=True)
    github.ran(result(link, "one"), ago=4 * HOUR)
    github.ran(result(link, "one"), ago=HOUR)
    github.ran(result(link), ago=HOUR - 1, event="workflow_dispatch")
    slow = github.begin()
    desk.start()
    cloud.pull(desk, task.id)
    github.end(slow, result(link))
    cloud.pull(desk, task.id)
    assert ledger(desk, task)[2:] == [
        ("cloud", "findings/reported", 1),
        ("cloud", "skipped/missed", 2),
        ("cloud", "findings/reported", 1),
        ("cloud", "silent/clear", 0),
        ("cloud", "silent/clear", 1),
    ]
    assert troubles(desk) == {} and is_accounted_for(desk, task)


def test_a_pause_switches_the_workflow_off_and_its_due_times_are_no_alarm(desk, github):
    task, _ = handed_over(desk, github)
    desk.pause_tasks([task.id])
    wait_for(lambda: github.state == "disabled_manually")
    desk.advance(2 * HOUR)
    cloud.pull(desk, task.id)
    desk.resume_tasks([task.id])
    wait_for(lambda: github.state == "active")
    cloud.pull(desk, task.id)
    assert (ledger(desk, task)[-1], troubles(desk)) == (("cloud", "skipped/paused", 2), {})


def test_a_silent_day_is_an_item_that_comes_back_with_its_cause(desk, github):
    task, _ = handed_over(desk, github)
    desk.advance(25 * HOUR)
    cloud.pull(desk, task.id)
    assert ledger(desk, task)[-1] == ("cloud", "skipped/missed", 1)
    desk.move_items([troubles(desk)["cloud_silent"].id], "done")
    github.state = "disabled_inactivity"
    desk.advance(HOUR)
    cloud.pull(desk, task.id)
    assert "60 days" in troubles(desk)["cloud_silent"].detail


def test_a_task_comes_back_after_its_last_result_with_each_due_time_accounted_for(desk, github):
    task, link = handed_over(desk, github)
    desk.advance(26 * HOUR)
    cloud.pull(desk, task.id)
    last = github.begin()
    assert (cloud.stop(desk, task.id).stage, github.state) == ("leaving", "disabled_manually")
    github.end(last, result(link))
    assert (cloud.pull(desk, task.id).stage, troubles(desk)) == ("off", {})
    assert not desk.read(state.get, "cloud_in_use")
    run = desk.come_due(task)
    assert (run.trigger, verdict(run)) == ("timer", "silent/clear")
    assert is_accounted_for(desk, task)


def test_a_second_export_switches_the_workflow_on_and_deleting_the_task_off(desk, github):
    task, _ = handed_over(desk, github)
    cloud.stop(desk, task.id)
    cloud.export(desk, task.id, repository="acme/app")
    cloud.pull(desk, task.id)
    assert (cloud.pull(desk, task.id).stage, github.state) == ("cloud", "active")
    desk.delete_tasks([task.id])
    wait_for(lambda: not desk.read(links.every))
    assert github.state == "disabled_manually"


def test_a_strangers_run_is_not_read(desk, github):
    task, link = exported(desk, github)
    for stranger in ({"event": "pull_request"}, {"head_branch": "other"}, {"head_repository": {"id": 7}}):
        github.ran(result(link, "planted"), **stranger)
    cloud.pull(desk, task.id)
    assert desk.runs(task) == []


def test_a_run_without_a_usable_result_is_a_failure(desk, github):
    task, link = exported(desk, github)
    good = result(link)
    endings = {
        "failed at the step “Install Yoda Desk”": {
            "conclusion": "failure",
            "failed_step": "Install Yoda Desk",
        },
        "failed, and left no result": {"conclusion": "startup_failure"},
        "has no result": {},
        "no longer keeps it": {"upload": good, "expired": True},
        "over the limit of 50 MB": {"upload": good, "size_in_bytes": 10**9},
        "larger than the limit of 50 MB": {"upload": zipped({"result.json": good, "x": bytes(50_000_000)})},
        "not a whole zip file": {"upload": zipped({"result.json": good})[:-30]},
        "another version": {"upload": good | {"format": 2}},
        "does not bear out": {"upload": result(link, "hidden", outcome="silent", reason="clear")},
    }
    for count, (told, ending) in enumerate(endings.items(), 1):
        run = github.end(github.begin(), **ending)
        cloud.pull(desk, task.id)
        [item] = desk.inbox()
        assert told in item.detail and f"/actions/runs/{run['id']}" in item.detail
        assert (item.kind, item.count) == ("failure", count)
    assert desk.record(task).state == "active"


def test_a_second_attempt_is_read_and_nothing_in_its_result_leads_out_of_the_runs_folder(desk, github):
    task, link = exported(desk, github)
    run, good = github.end(github.begin(), conclusion="failure"), result(link)
    cloud.pull(desk, task.id)
    run["run_attempt"] = 2
    evidence = good["attempts"][0]["evidence"] | {
        "report": report("found"),
        "attachments": ["../../escaped"],
        "base": {"name": "main", "commit": git(github.clone, "rev-parse", "HEAD")},
        "changes": {"files": ["a"], "file_count": 1, "branch": "main", "set_aside": str(desk.folder)},
    }
    files = {"1-attachment-0": "x", "1-changes.patch": "no patch", "../outside": "x"}
    files["1-transcript"] = '{"at": 1e300, "kind": "note", "text": "Far off"}\n{"at": "no event"}\n'
    github.end(run, zipped({"result.json": result(link, "found", evidence=evidence), **files}))
    cloud.pull(desk, task.id)
    last = desk.runs(task)[-1]
    assert (last.evidence.changes.branch, last.evidence.changes.set_aside, troubles(desk)) == (None, None, {})
    assert [(event.text, event.at <= desk.now()) for event in desk.transcript(last)] == [("Far off", True)]
    kept = {path.name for path in desk.home.attachments(last.id).iterdir()}
    assert kept == {".._.._escaped", "changes.patch"} and not [*desk.folder.rglob("outside")]


def test_a_usage_limit_there_holds_no_agent_here(desk, github):
    task, link = exported(desk, github)
    fault = {"reason": "usage_limit", "message": "Limit.", "resets_at": desk.now() + DAY}
    evidence = {"faults": [fault], "agent": "claude"}
    github.ran(result(link, outcome="failed", reason="usage_limit", evidence=evidence))
    github.end(github.begin(), conclusion="cancelled")
    cloud.pull(desk, task.id)
    assert [verdict(run) for run in desk.runs(task)[-2:]] == ["failed/agent_error", "skipped/overlap"]
    assert troubles(desk)["agent_error"].task_id == task.id and not desk.read(state.agent_holds)


def test_an_outage_is_told_after_an_hour_and_a_rate_limit_is_waited_out(desk, github):
    task, link = exported(desk, github, schedule="manual")
    github.ran(result(link), event="workflow_dispatch")
    github.outage = error(503, "Unavailable")
    assert "503" in cloud.pull(desk, task.id).problem and troubles(desk) == {}
    desk.advance(HOUR + 1)
    cloud.pull(desk, task.id)
    assert "503" in troubles(desk)["cloud_problem"].detail
    github.outage = error(429, "Slow down", {"Retry-After": "1200"})
    cloud.pull(desk, task.id)
    github.outage, asked = None, len(github.requests)
    desk.advance(10 * MINUTE)
    desk.settle()
    assert len(github.requests) == asked
    desk.advance(11 * MINUTE)
    wait_for(lambda: not troubles(desk))
    assert cloud.pull(desk, task.id).stage == "cloud"


def test_an_edit_that_has_not_reached_github_is_told(desk, github):
    task, link = run_by_hand(desk, github)
    desk.change(task, description="Stays here")
    cloud.pull(desk, task.id)
    assert troubles(desk) == {}
    desk.change(task, instructions="false")
    cloud.pull(desk, task.id)
    assert "Export it again" in troubles(desk)["cloud_stale"].detail
    newer = cloud.export(desk, task.id)
    assert (newer.stage, newer.file, troubles(desk)) == ("cloud", link.file, {})
    desk.advance(2)
    github.ran(result(link), event="workflow_dispatch")
    cloud.pull(desk, task.id)
    assert "Commit and push" in troubles(desk)["cloud_stale"].detail


def test_a_workflow_that_cannot_be_switched_off_is_told_and_still_collected(desk, github):
    task, link = run_by_hand(desk, github)
    github.may_write = False
    desk.pause_all(True)
    github.ran(result(link, "still collected"), event="workflow_dispatch")
    assert "could not be switched off" in cloud.pull(desk, task.id).problem
    assert {item.title for item in desk.inbox() if not item.recovered} == {
        "task may still be running on GitHub",
        "Found still collected",
    }
    github.token = "another"
    stopped = cloud.stop(desk, task.id)
    assert stopped.stage == "off" and "401" in stopped.problem and "cloud_problem" in troubles(desk)


def test_a_model_that_knew_none_of_our_findings_sets_off_no_action(desk, github):
    action = {"name": "Ticket", "command": "true", "approval": "auto"}
    env = github.env | {"ANTHROPIC_BASE_URL": desk.env["ANTHROPIC_BASE_URL"]}
    task, link = exported(desk, github, agent="claude", model="sonnet", env=env, actions=[action])
    keys = ("first", "unsure", "second")
    for count, blank in ((1, True), (2, True), (3, False)):
        told = result(link, *keys[:count]) | {"blank": blank}
        github.ran(zipped({"result.json": told, "1-gate": " ".join(keys)}))
    cloud.pull(desk, task.id)
    desk.settle()
    states = {item.key: desk.read(items.actions_of, item.id)["Ticket"].state for item in desk.inbox()}
    assert states == {"first": "done", "unsure": "offered", "second": "done"}


@pytest.mark.parametrize("hours", [5, 19])
def test_a_schedule_that_github_starts_hours_late_is_no_alarm(desk, github, hours):
    task, link = on_github(desk, github, "0 9 * * *")
    desk.advance(hours * HOUR)
    cloud.pull(desk, task.id)
    assert troubles(desk) == {}
    github.ran(result(link))
    cloud.pull(desk, task.id)
    assert ledger(desk, task)[1:] == [("cloud", "silent/clear", 1)]


@pytest.mark.parametrize(("late", "missed"), [(1, [2]), (2, [1]), (3, [])])
def test_a_late_run_takes_the_place_of_a_due_time_that_was_counted_as_missed(desk, github, late, missed):
    task, link = on_github(desk, github, "0 * * * *")
    desk.advance(3 * HOUR + MINUTE)
    for _ in range(1 + late):
        github.ran(result(link))
    cloud.pull(desk, task.id)
    found = [run for run in desk.runs(task) if run.due_count]
    assert [run.due_count for run in found if run.reason == "missed"] == missed
    assert len({run.due_at for run in found}) == len(found) and sum(run.due_count for run in found) == 4


@pytest.mark.parametrize(("all_jobs", "first"), [(False, "findings/reported"), (True, "failed/agent_error")])
def test_each_attempt_of_a_workflow_that_was_rerun_before_a_pull_arrives(desk, github, all_jobs, first):
    task, link = on_github(desk, github, "hourly")
    desk.stop()
    desk.advance(HOUR)
    github.end(github.rerun(github.ran(result(link, "one")), all_jobs), result(link))
    desk.start()
    cloud.pull(desk, task.id)
    assert ledger(desk, task)[1:] == [
        ("cloud", "skipped/missed", 1),
        ("cloud", first, 1),
        ("cloud", "silent/clear", 0),
    ]
    assert ("re-run" if all_jobs else "Why.") in desk.inbox()[0].detail


def test_an_attempt_that_the_last_release_passed_over_is_no_failure_now(desk, github):
    task, link = run_by_hand(desk, github)
    with closing(sqlite3.connect(desk.home.database)) as db, db:
        run = github.end(github.rerun(github.runs[0], all_jobs=True), result(link))
        db.execute("UPDATE runs SET key = substr(key, 1, length(key) - 1) || ?", [run["run_attempt"]])
    cloud.pull(desk, task.id)
    assert (len(desk.runs(task)), troubles(desk)) == (1, {})


def test_notes_that_the_next_result_would_overwrite_are_refused(desk, github):
    task, link = run_by_hand(desk, github)
    with pytest.raises(InputError, match="keep their own notes"):
        past.set_notes(desk, task.id, [link.workdir], "Skip vendor/.")


def test_a_finding_from_the_cloud_is_fixed_here(desk, github):
    task, link = exported(desk, github)
    github.ran(result(link, "one"))
    cloud.pull(desk, task.id)
    [item] = [item for item in desk.inbox() if item.cause == "reported"]
    desk.script("default", tool("Write", file_path="{cwd}/fix.txt", content="Mended"), reporting())
    run = desk.finished(desk.fix(item.id, "claude", attended=False))
    assert run.good and desk.read(items.get, item.id).branches == (run.evidence.changes.branch,)
