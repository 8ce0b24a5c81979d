"""Gates, checks, brakes, retries and queues."""

import shutil

import pytest

from tests.support.claude_bench import bash, read
from tests.support.desk import ALL_STATES, printing, reporting, verdict
from tests.support.machine import commit, git, make_clone, make_repo, wait_for
from tests.support.models.scripted_anthropic import usage_limit
from yoda_desk.domain.duration import DAY, HOUR, MINUTE
from yoda_desk.store import runs

AS_TOLD = '. "$YODA_INPUT"'


def test_a_gate_decides_whether_the_agent_starts_and_is_its_input(desk):
    task = desk.add('cat "$YODA_INPUT"', gate=AS_TOLD, worktree=False)
    empty = desk.run(task, input_text="printf ' \\r\\n\\n'")
    assert (verdict(empty), empty.agent_started, desk.inbox()) == ("silent/nothing_to_do", False, [])
    assert desk.run(task, input_text="echo 'error $(id)'").findings[0].title == "error $(id)"


def test_a_broken_gate_fails_the_run_with_its_cause_and_starts_no_agent(desk):
    task = desk.add(gate=AS_TOLD, worktree=False, pause_after_failures=0, timeout="1h")
    broken = {
        "echo down >&2; exit 3": "down",
        "./missing": "not found",
        "./missing | sort": "failed with code 127",
        "yes": "64 MB",
    }
    for gate, told in broken.items():
        run = desk.run(task, input_text=gate)
        assert (verdict(run), run.agent_started) == ("failed/gate", False)
        assert told in desk.inbox()[0].detail
    assert "finds nothing" in desk.run(desk.change(task, gate="grep x /dev/null")).summary


def test_a_long_gate_output_is_cut_for_the_model_and_whole_in_the_file(desk):
    gate = "head -c 300000 /dev/zero | tr '\\0' x; echo END"
    task = desk.add_claude(reporting(), gate=gate, verify='tail -c 4 "$YODA_INPUT" | grep -q END')
    assert verdict(desk.run(task)) == "silent/clear"
    sent = str(desk.model.requests)
    assert "Cut at 256 KB" in sent and "xEND" not in sent


def test_only_a_new_commit_or_an_edited_task_starts_the_agent(desk):
    task = desk.add(only_if_changed=True)
    assert [desk.run(task).reason for _ in range(2)] == ["clear", "nothing_to_do"]
    commit(desk.repo, {"new": "text"})
    assert [desk.run(task).reason for _ in range(2)] == ["clear", "nothing_to_do"]
    desk.change(task, instructions="exit 1")
    assert [desk.run(task).reason for _ in range(2)] == ["agent_error", "agent_error"]


def test_checks_after_the_agent_overrule_its_all_clear(desk):
    verify = 'grep -q Checked "$YODA_REPORT" && echo "3 tests failed"; exit 1'
    task = desk.add_claude(read("{cwd}/README.md"), reporting(), verify=verify)
    assert verdict(desk.run(task)) == "failed/verify"
    assert "3 tests failed" in desk.inbox()[0].detail
    assert verdict(desk.run(desk.change(task, verify=None, expect_changes=True))) == "failed/no_changes"


def test_what_setup_makes_is_no_change_and_its_failure_starts_no_agent(desk):
    task = desk.add("test -e built", setup="touch built")
    assert verdict(desk.run(task)) == "silent/clear"
    run = desk.run(desk.change(task, setup="exit 4"))
    assert (verdict(run), run.agent_started) == ("failed/setup", False)


def test_the_brake_holds_failing_folders_only_until_resumed_or_a_run_now_goes_well(desk):
    folders = [desk.folder / f"folder {number}" for number in range(8)]
    for folder in folders:
        folder.mkdir()
    task = desk.add(
        "test ! -e bad", workdir=list(map(str, folders)), schedule="hourly", pause_after_failures=2
    )
    (folders[0] / "bad").touch(), (folders[1] / "bad").touch(), folders[2].rmdir()
    for _ in range(3):
        desk.come_due(task)
    assert [verdict(run) for run in desk.runs()[-8:]] == ["skipped/braked"] * 3 + ["silent/clear"] * 5
    assert sorted(item.cause for item in desk.inbox()) == ["agent_error"] * 2 + ["braked"] * 3 + ["workspace"]
    assert desk.record(task).state == "active"
    (folders[0] / "bad").unlink()
    desk.run_now(task.id, attended=False)
    desk.settle()
    assert set(desk.record(task).braked_folders) == {str(folders[1]), str(folders[2])}
    desk.resume_tasks([task.id])
    assert desk.record(task).braked_folders == ()


def test_a_tasks_budget_and_the_common_one_skip_timers_with_one_notice(desk):
    desk.set_time("2030-01-01T01:00Z")
    costly = {**reporting(), "usage": {"output_tokens": 20_000}}
    task = desk.add_claude(read("{cwd}/README.md"), costly, budget_per_day=0.1, worktree=False)
    assert [desk.run(task).reason for _ in range(3)] == ["clear", "budget", "budget"]
    assert [(item.kind, item.count) for item in desk.inbox()] == [("notice", 1)]
    desk.change(task, budget_per_day=0), desk.update_settings({"budget_per_day": 0.1})
    assert "All tasks together" in desk.run(task).summary


def test_a_limit_on_runs_ends_with_the_day(desk):
    desk.set_time("2030-01-01T01:00Z")
    task = desk.add(max_runs_per_day=1, worktree=False)
    assert [verdict(desk.run(task)) for _ in range(2)] == ["silent/clear", "skipped/budget"]
    desk.advance(DAY)
    assert verdict(desk.run(task)) == "silent/clear"


def test_a_usage_limit_holds_that_agent_until_its_reset(desk):
    reset = int(desk.now() + 3 * HOUR)
    keys = {"env": {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy"}, "pause_after_failures": 1}
    weekly = desk.add_claude(usage_limit(reset), **keys)
    other = desk.add_claude(read("{cwd}/README.md"), reporting(), name="other", **keys)
    assert verdict(desk.run(weekly)) == "failed/usage_limit"
    desk.run_now(other.id, attended=False, unattended=True)
    assert verdict(desk.run(desk.add(name="script"))) == "silent/clear"
    desk.script("task", read("{cwd}/README.md"), reporting())
    desk.advance(2 * HOUR)
    assert [run.state for run in (desk.runs(weekly)[-1], *desk.runs(other))] == ["queued", "queued"]
    desk.advance(HOUR + 1)
    desk.settle()
    assert [run.reason for run in (*desk.runs(weekly), *desk.runs(other))] == [
        "usage_limit",
        "clear",
        "clear",
    ]
    assert [(item.kind, item.count, item.recovered) for item in desk.inbox()] == [("notice", 1, True)]


def test_a_ten_hour_flight_brakes_nothing_and_the_report_runs_on_landing(desk):
    app, origin, _ = make_clone(desk.folder)
    # Git hands the connection to this command, which fails as ssh does with no network.
    offline = "echo 'ssh: Could not resolve hostname example.invalid: Try again' >&2; exit 255;"
    git(app, "remote", "set-url", "origin", "ssh://example.invalid/app")
    keys = {"workdir": str(app), "env": {"GIT_SSH_COMMAND": offline}, "pause_after_failures": 1}
    weekly = desk.add(name="weekly", schedule="every 7d", **keys)
    desk.advance(weekly.next_run_at - desk.now() - MINUTE)
    hourly = desk.add(name="hourly", schedule="every 1h", **keys)
    for _ in range(40):
        desk.advance(15 * MINUTE + 1)
        desk.settle()
    assert not any(run.agent_started for run in desk.runs())
    assert [(item.cause, item.unread) for item in desk.inbox()] == [("waiting", True)]
    git(app, "remote", "set-url", "origin", str(origin))
    desk.advance(31 * MINUTE)
    desk.settle()
    assert [sum(run.good for run in desk.runs(task)) for task in (weekly, hourly)] == [1, 1]
    assert [desk.record(task).state for task in (weekly, hourly)] == ["active", "active"]
    assert desk.inbox()[0].recovered


def test_a_server_error_is_tried_again_only_before_any_tool_ran(desk):
    error = {"status": 503, "error": "api_error"}
    task = desk.add_claude(error, worktree=False, env={"CLAUDE_CODE_MAX_RETRIES": "0"})
    first = desk.run(task)
    assert desk.runs()[1].not_before - first.finished_at == pytest.approx(MINUTE, abs=1)
    assert desk.inbox() == []
    desk.script("task", bash("ls"), error)
    desk.advance(MINUTE)
    desk.settle()
    assert [verdict(run) for run in desk.runs()] == ["failed/agent_error"] * 2
    assert [item.kind for item in desk.inbox()] == ["failure"]


def test_retries_reuse_the_gates_output_and_count_once(desk):
    gate = 'test -e "$HOME/listed" || { touch "$HOME/listed"; echo once; }'
    task = desk.add('cat "$YODA_INPUT" >> "$HOME/seen"; exit 1', gate=gate, retries=2, pause_after_failures=2)
    desk.run(task)
    desk.settle()
    assert (desk.folder / "home" / "seen").read_text() == "once\n" * 3
    assert ([item.count for item in desk.inbox()], desk.record(task).state) == ([1], "active")


def test_a_queue_survives_a_bad_item_and_a_crash(desk):
    script = """echo "$YODA_KEY" >> "$HOME/started"
        if [ "$YODA_KEY" = 3 ] && [ ! -e "$HOME/stuck" ]; then touch "$HOME/stuck"; sleep 300; fi"""
    keys = {"each": "seq 5", "verify": '[ "$YODA_KEY" != 2 ]', "retries": 2, "worktree": False}
    task = desk.add(script, **keys)
    assert verdict(desk.run(task)) == "silent/queued"
    wait_for((desk.folder / "home" / "stuck").exists)
    desk.kill()
    desk.start()
    desk.settle()
    assert verdict(desk.run(task)) == "silent/nothing_to_do"
    tried = {key: [run.reason for run in desk.runs() if run.subject == key] for key in "12345"}
    assert tried == {key: ["clear"] for key in "145"} | {"2": ["verify"] * 3, "3": ["interrupted", "clear"]}
    assert [(item.subject, item.cause) for item in desk.inbox() if item.task] == [("2", "verify")]
    assert desk.read(runs.unfinished) == []

    desk.change(task, verify=None)
    last = [run for run in desk.runs() if run.subject == "2"][-1]
    assert verdict(desk.finished(desk.run_again(last.id, attended=False))) == "silent/clear"
    assert all(item.recovered for item in desk.inbox(*ALL_STATES) if item.task)


def test_a_queue_takes_its_limit_each_time_and_a_broken_list_fails(desk):
    task = desk.add(
        'cat "$YODA_INPUT" >> "$HOME/done"; echo >> "$HOME/done"', each=AS_TOLD, each_limit=2, worktree=False
    )
    listing = """printf 'a\\r\\n\\r\\n{"key": 7, "x": 1}\\r\\na\\nb'"""
    for _ in range(2):
        desk.run(task, input_text=listing)
        desk.settle()
    assert (desk.folder / "home" / "done").read_text().splitlines() == ["a", '{"key": 7, "x": 1}', "b"]
    for broken, told in {"""echo c; echo '{"id": 1}'""": "Line 2", "seq 10001": "10,000"}.items():
        run = desk.run(task, input_text=broken)
        assert verdict(run) == "failed/each" and told in run.summary
    assert len([run for run in desk.runs() if run.subject]) == 3


def test_a_script_can_end_its_task_and_pick_its_next_time(desk):
    task = desk.add(AS_TOLD, schedule="adaptive", until="it is live", worktree=False)
    desk.run(task, input_text=printing(next_run_in="5h"))
    assert desk.record(task).next_due_at - desk.now() == pytest.approx(HOUR, abs=MINUTE)
    assert verdict(desk.run(task, input_text=printing(stop=True))) == "findings/stopped"
    assert (desk.record(task).state, desk.record(task).next_run_at, len(desk.inbox())) == (
        "finished",
        None,
        1,
    )


def test_a_moved_folder_is_an_item_with_its_cure(desk):
    task = desk.add(workdir=str(make_repo(desk.folder / "moving")))
    shutil.move(desk.folder / "moving", desk.folder / "moved")
    assert verdict(desk.run(task)) == "failed/workspace"
    assert "edit the task" in desk.inbox()[0].detail
    assert verdict(desk.run(desk.change(task, workdir=str(desk.folder / "moved")))) == "silent/clear"
    assert all(item.recovered for item in desk.inbox())


def test_a_stop_ends_the_rest_of_the_queue(desk):
    desk.run(desk.add(printing(stop=True), each="seq 3", until="it is done", worktree=False))
    desk.settle()
    assert [run.outcome for run in desk.runs()] == ["silent", "findings", "cancelled", "cancelled"]


def test_an_edit_during_a_run_is_not_taken_as_checked(desk):
    task = desk.add('until [ -e "$HOME/go" ]; do sleep 0.02; done', only_if_changed=True)
    desk.run_now(task.id, attended=False)
    desk.change(task, instructions="echo new check")
    (desk.folder / "home" / "go").touch()
    desk.settle()
    assert desk.run(task).reason == "reported"


def test_masking_never_changes_what_a_script_works_on(desk):
    keys = {"env": {"DB_PASSWORD": "postgres-main"}, "worktree": False}
    task = desk.add('grep -q postgres-main "$YODA_INPUT"', gate="echo postgres-main/users", **keys)
    assert verdict(desk.run(task)) == "silent/clear"
    run = desk.run(desk.change(task, gate=None, each="echo postgres-main/users"))
    assert verdict(run) == "failed/each" and "holds a secret" in run.summary
