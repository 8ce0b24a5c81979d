"""Runs and the inbox, from the command line."""

import json
import os
import re
import signal
import time

import pytest

from tests.support.claude_bench import CLEAR, bash, tool
from tests.support.command_line import command_line as command_line
from tests.support.command_line import report
from tests.support.machine import git
from tests.support.models.scripted_anthropic import ScriptedAnthropic, usage_limit

RUN_FIELDS = """id task workdir trigger key attempt state outcome reason summary due_at started_at finished_at
    model cost_usd base_commit branch findings denied"""
ITEM_FIELDS = "id task kind key title severity state unread count first_seen last_seen"
ECHO = 'read -r what < "$YODA_INPUT"; [ "$what" != fail ] && echo "$what"'
TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}\+08:00"


def outcomes(runs):
    return [(run["outcome"], run["reason"]) for run in runs]


def test_a_run_has_the_documented_fields(cli):
    cli.add("check", ECHO)
    [run] = cli.json("run", "check", "--input", "-", stdin="每日 $(date)\n".encode(), code=3)
    assert set(RUN_FIELDS.split()) <= set(run)
    assert all(re.fullmatch(TIME, run[name]) for name in ("due_at", "started_at", "finished_at"))
    assert (run["cost_usd"], run["base_commit"]) == (None, git(cli.repo, "rev-parse", "HEAD"))
    assert list(run["findings"][0]) == ["key", "title", "severity", "detail"]
    assert "每日 $(date)" in run["findings"][0]["detail"]


def test_a_key_runs_once(cli):
    cli.add("check", "echo found", worktree=False)
    [first], [second] = (cli.json("run", "check", "--key", "k", code=3) for _ in range(2))
    assert (first["key"], second) == ("k", first)


def test_the_exit_code_tells_the_outcome_and_runs_lists_the_newest_first(cli):
    cli.add("check", ECHO, worktree=False)
    assert "failed/agent_error" in cli("run", "check", "--input", "fail", code=1).out
    assert "silent/clear" in cli("run", "check", "--input", " ").out
    assert [run["outcome"] for run in cli.json("runs", "check", "--limit", 1)] == ["silent"]


def test_a_skipped_run_counts_as_due_and_not_as_run(cli):
    cli.add("check", "true")
    cli("pause-all")
    assert outcomes(cli.json("run", "check", "--unattended")) == [("skipped", "paused")]
    counts = {"due_24h": 1, "ran_24h": 0, "failed_in_a_row": 0}
    assert cli.json("status")["tasks"] == [
        {"name": "check", "state": "active", "next_run_at": None, **counts}
    ]


def test_run_waits_for_queue_items_and_counts_each_keys_last_attempt(cli):
    script = f'cd {cli.folder}; [ "$YODA_KEY" = a ] || [ -e tried ] || {{ touch tried; exit 1; }}'
    cli.add("queue", script, each="echo a; echo b", retries=1, worktree=False)
    runs = cli.json("run", "queue")
    items = [(run["key"], run["attempt"], run["outcome"]) for run in runs[1:]]
    assert items == [("a", 1, "silent"), ("b", 1, "failed"), ("b", 2, "silent")]
    assert [(run["key"], run["attempt"]) for run in cli.json("queue", "queue")] == [("b", 2), ("a", 1)]
    assert [(run["key"], run["attempt"]) for run in cli.json("retry", runs[1]["id"])] == [("a", 2)]


def test_run_does_not_wait_for_items_that_the_brake_or_a_budget_holds(cli):
    cli.add("braked", "false", each="seq 3", pause_after_failures=1, worktree=False)
    assert "2 runs stay queued. The task is paused after" in cli("run", "braked", "--unattended", code=1).err
    cli.add("capped", "true", each="seq 3", max_runs_per_day=2, worktree=False)
    assert [run["state"] for run in cli.json("run", "capped")] == ["finished"] * 3 + ["queued"]


def test_ctrl_c_cancels_the_run_and_its_waiting_items(cli):
    cli.add("slow", "echo working >&2; sleep 600", each="seq 3", worktree=False)
    with cli.terminal("run", "slow") as terminal:
        terminal.expect("working")
        terminal.type("\x03")
        assert terminal.exit_code() == 1
    assert [run["outcome"] for run in cli.json("queue", "slow")] == ["cancelled"] * 3


def test_log_follows_a_run_to_its_end(cli):
    cli.add("slow", "echo working >&2; sleep 600", worktree=False)
    [run] = cli.json("run", "slow", "--no-wait")
    with cli.start("log", run["id"], "--follow") as follower:
        assert any("working" in line for line in follower.stdout)
        assert cli.json("cancel", run["id"])["outcome"] == "cancelled"
        assert "cancelled" in follower.stdout.read()
    assert any("working" in event["text"] for event in cli.json("log", run["id"]))


def test_run_says_when_the_engine_dies(cli):
    cli.add("slow", "echo working >&2; sleep 600", worktree=False)
    with cli.start("run", "slow", "--json") as waiter:
        assert any("working" in line for line in waiter.stderr)
        os.kill(cli.json("status")["engine"]["pid"], signal.SIGKILL)
        out, err = waiter.communicate()
    assert (waiter.returncode, json.loads(out)[0]["state"]) == (1, "running")
    assert "The engine stopped" in err


def test_escapes_never_act_and_a_piped_diff_is_exact(cli):
    cli.add("loud", r"printf 'List<String> \033]0;owned\007 \302\233 end\r\n' | tee new.txt")
    for arguments in (["run", "loud"], ["log", 1], ["runs"], ["inbox"], ["inbox", "show", 1], ["diff", 1]):
        with cli.terminal(*arguments) as terminal:
            assert terminal.exit_code() == (3 if arguments[0] == "run" else 0)
        assert rb"List<String> \x1b]0;owned\x07 \x9b end" in terminal.screen
        assert b"\x1b]" not in terminal.screen
    assert "\x9b" not in cli("inbox", "--json").out
    assert "+List<String> \x1b]0;owned\x07 \x9b end\r\n" in cli("diff", 1).out


def test_changes_are_discarded_restored_and_applied(cli):
    cli.add("loud", r"printf 'List<String> \033]\r\n' > new.txt")
    cli("run", "loud", code=3)
    cli("discard", 1)
    assert git(cli.repo, "branch", "--list", "yoda/*") == ""
    cli("undo", 1)
    cli("apply", 1)
    assert (cli.repo / "new.txt").read_bytes() == b"List<String> \x1b]\r\n"


@pytest.fixture
def found(cli):
    """The items "a" and "b". Their action works only for the first."""
    command = 'echo "ticket for $YODA_FINDING_KEY"; [ $YODA_FINDING_KEY = a ]'
    cli.add("finder", report("a", "b"), actions=[{"name": "Open ticket", "command": command}], worktree=False)
    cli("run", "finder", code=3)
    return sorted(cli.json("inbox"), key=lambda item: item["key"])


def test_an_item_has_the_documented_fields_and_counts_as_unread(cli, found):
    assert set(ITEM_FIELDS.split()) <= set(found[0]) and re.fullmatch(TIME, found[0]["first_seen"])
    assert cli.json("status")["unread"] == 2


def test_an_items_action_is_shown_and_run_and_its_failure_is_listed(cli, found):
    first, second = (item["id"] for item in found)
    assert f"yoda-desk inbox act {first} 'Open ticket'" in cli("inbox", "show", first).out
    assert "ticket for a" in cli("inbox", "act", first, "open ticket").out
    assert cli.json("inbox", "act", second, "Open ticket", code=1)["state"] == "failed"
    lines = [line for line in cli("inbox").out.splitlines() if "Found" in line]
    assert ["action failed" in line for line in lines] == [True, False]


def test_a_snooze_ends_in_the_future_and_in_the_morning_unless_a_time_is_named(cli, found):
    snooze = "inbox", "snooze", found[0]["id"], "--until"
    assert "future" in cli.refused(*snooze, "2020-01-01")
    assert cli.json(*snooze, "tomorrow at 9am")[0]["snoozed_until"].endswith("T09:00:00.000+08:00")
    assert " 08:00: " in cli(*snooze, "Tomorrow").out
    assert [item["key"] for item in cli.json("inbox")] == ["b"]


def test_an_item_is_muted_found_again_reopened_and_read(cli, found):
    first, second = (item["id"] for item in found)
    assert "no inbox item 99" in cli.refused("inbox", "done", first, 99)
    cli("inbox", "mute", second)
    assert [item["id"] for item in cli.json("inbox")] == [first]
    assert [item["state"] for item in cli.json("inbox", "--all", "--search", "found b")] == ["muted"]
    assert cli("inbox", "reopen", second).out.startswith(f"{second} is open: ")
    assert cli("inbox", "read", second).out.startswith(f"{second} is read: ")


def test_a_reminder_is_shown_as_it_was_typed(cli):
    text = r"See [the list] in C:\notes & *.txt"
    cli("task", "add", "-", stdin=f"name = 'note'\nagent = 'reminder'\ninstructions = '{text}'".encode())
    cli("run", "note", code=3)
    [note] = cli.json("inbox", "--task", "note")
    assert f"\n\n{text}\n\n" in cli("inbox", "show", note["id"]).out


def test_run_waits_for_the_auto_actions_that_it_set_off_and_for_no_others(cli):
    gate = cli.folder / "go"
    script = f"until [ -e {gate} ]; do sleep 0.02; done; "
    script += 'echo "ticket $YODA_FINDING_KEY"; [ $YODA_FINDING_KEY = a ]'
    cli.add("finder", report("a", "b"), actions=[{"name": "Open", "command": script, "approval": "auto"}])
    with cli.start("run", "finder", "--unattended", "--json") as waiter:
        assert any("Open for a (item 1): running" in line for line in waiter.stderr)
        assert cli.json("run", "finder", "--unattended", code=3)[0]["actions"] == []
        assert waiter.poll() is None
        gate.touch()
        out, err = waiter.communicate()
    [run] = json.loads(out)
    assert [(one["key"], one["state"]) for one in run["actions"]] == [("a", "done"), ("b", "failed")]
    assert waiter.returncode == 3 and "ticket a" in err


def test_run_does_not_wait_for_actions_that_pause_all_holds(cli):
    gate = cli.folder / "go"
    script = f"echo working >&2; until [ -e {gate} ]; do sleep 0.02; done; echo found"
    cli.add(
        "finder",
        f"{script} >&2\n{report('a')}",
        actions=[{"name": "Open", "command": "true", "approval": "auto"}],
    )
    with cli.start("run", "finder", "--unattended") as waiter:
        assert any("working" in line for line in waiter.stderr)
        cli("pause-all")
        gate.touch()
        assert "1 action will go on after `yoda-desk resume-all`" in waiter.communicate()[1]


@pytest.fixture
def audit(cli):
    """A task whose model runs a check that no rule allows."""
    with ScriptedAnthropic({"default": [bash("sh check.sh"), tool("StructuredOutput", **CLEAR)]}) as api:
        cli.log_in_with(api.env)
        yield cli.add("audit", "Check.", agent="claude", model="sonnet", sandbox=False)


def test_a_denial_shows_the_command_that_runs_it_again_with_its_rule(cli, audit):
    [run] = cli.json("run", "audit", code=1)
    denied = [(one["tool"], one["input"]["command"], one["rule"]) for one in run["denied"]]
    assert (run["reason"], denied) == ("denied", [("Bash", "sh check.sh", "Bash(sh check.sh *)")])
    [item] = cli.json("inbox")
    assert "yoda-desk retry 1 --allow 'Bash(sh check.sh *)'" in cli("inbox", "show", item["id"]).out
    assert outcomes(cli.json("retry", 1, "--allow", "Bash(sh check.sh *)")) == [("silent", "clear")]


def test_a_terminal_asks_and_the_edited_rule_holds_afterwards(cli, audit):
    with cli.terminal("run", "audit") as terminal:
        # One that does not fit; then Up, to edit the first.
        for rule in ("Bash(ls)", "\x1b[A\x7f\x7f\x7f*)"):
            terminal.expect("Always deny: ")
            terminal.type("a\n")
            terminal.expect("Rule: ")
            terminal.type(f"{rule}\n")
        assert terminal.exit_code() == 0
    assert cli.json("task", "show", "audit")["allow"] == ["Bash(sh check.sh*)"]


def test_run_does_not_wait_for_a_usage_limit_to_reset(cli):
    with ScriptedAnthropic({"default": [usage_limit(time.time() + 7200)]}) as api:
        cli.log_in_with(api.env | {"CLAUDE_CODE_OAUTH_TOKEN": "dummy", "ANTHROPIC_API_KEY": ""})
        cli.add("audit", "Check.", agent="claude", model="sonnet")
        done = cli("run", "audit", code=1)
    assert "failed/usage_limit" in done.out
    assert "Run 2 stays queued. The next attempt is on" in done.err
