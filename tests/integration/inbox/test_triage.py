"""One problem is one inbox item, however many runs see it."""

import shlex
import sys

import pytest

from tests.support.desk import finding, printing, reporting, verdict
from yoda_desk.domain.duration import DAY, HOUR
from yoda_desk.domain.errors import InputError
from yoda_desk.domain.inbox.item import Sighting, move, see
from yoda_desk.domain.permissions.calls import Denial
from yoda_desk.store import items, tasks

AS_TOLD = '. "$YODA_INPUT"'


def test_a_week_of_runs_is_four_unread_items_also_after_a_restart(desk):
    keys = {"schedule": "daily at 3am", "worktree": False, "pause_after_failures": 0}
    scripts = [printing("a"), printing("b"), printing("c"), "exit 9", *["true"] * 21]
    for number, script in enumerate(scripts):
        desk.add(script, f"task {number}", **keys)
    first = min(record.next_run_at for record in desk.read(tasks.every))
    desk.advance(first - desk.now() + HOUR - DAY, asleep=True)
    for _ in range(7):
        desk.advance(DAY)
        desk.settle()
    assert len([run for run in desk.runs() if run.started_at]) == 175
    desk.stop()
    desk.start()
    assert sorted((item.key, item.count) for item in desk.inbox()) == [
        ("a", 7),
        ("agent_error", 7),
        ("b", 7),
        ("c", 7),
    ]
    assert desk.read(items.unread) == {"failure": 1, "finding": 3}


DECISIONS = ["done", "muted", "snoozed"]


@pytest.fixture
def tell(desk):
    """`tell(script)` runs a task and gives the keys that are news. It has an item named for each decision."""
    task = desk.add(AS_TOLD, worktree=False, pause_after_failures=0)

    def tell(script):
        news = desk.read(items.latest_news)
        desk.run(task, input_text=script)
        return sorted(item.key for item in desk.read(items.news_after, news))

    assert tell(printing(*DECISIONS)) == DECISIONS
    for item in desk.inbox():
        desk.move_items([item.id], item.key, desk.now() + DAY)
    return tell


def test_a_decided_item_stays_away_while_it_is_reported_even_across_a_failed_run(desk, tell):
    assert tell(printing(*DECISIONS)) == [] == desk.inbox()
    assert tell("exit 1") == ["agent_error"]
    assert tell(printing(*DECISIONS)) == []


def test_a_done_item_is_back_after_a_night_without_it_and_a_snoozed_one_at_its_time(desk, tell):
    assert (tell(printing()), tell(printing(*DECISIONS))) == ([], ["done"])
    assert [(item.key, item.back) for item in desk.inbox()] == [("done", True)]
    desk.advance(DAY)
    assert sorted(item.key for item in desk.inbox()) == ["done", "snoozed"]


def test_a_higher_severity_brings_any_decided_item_back_once(tell):
    worse = printing(*(finding(key, "critical") for key in DECISIONS))
    assert (tell(worse), tell(worse)) == (DECISIONS, [])


def test_what_recovers_stays_until_it_is_read(desk):
    task = desk.add(AS_TOLD, worktree=False)
    desk.run(task, input_text=printing("a"))
    desk.run(task, input_text="exit 1")
    failure = desk.inbox()[0]
    with pytest.raises(InputError, match="cannot be muted"):
        desk.move_items([item.id for item in desk.inbox()[::-1]], "muted")
    desk.run(task, input_text=printing(resolved=["a"]))
    assert [(item.key, item.recovered) for item in desk.inbox()] == [("agent_error", True), ("a", True)]
    desk.mark_read([item.id for item in desk.inbox()])
    assert desk.inbox() == []
    desk.run(task, input_text="exit 1")
    assert [(item.id, item.back, item.recovered) for item in desk.inbox()] == [(failure.id, True, False)]


def test_an_empty_gate_recovers_only_the_steps_that_it_passed(desk):
    task = desk.add("exit 1", gate=AS_TOLD, worktree=False, pause_after_failures=0)
    reasons = [verdict(desk.run(task, input_text=gate)) for gate in ("echo work", "exit 2", "echo ' '")]
    assert reasons == ["failed/agent_error", "failed/gate", "silent/nothing_to_do"]
    assert {item.key: item.recovered for item in desk.inbox()} == {"agent_error": False, "gate": True}


def test_each_different_output_of_a_script_is_an_item_with_its_own_ticket(desk):
    action = {"name": "Ticket", "command": "true", "approval": "auto"}
    task = desk.add('cat "$YODA_INPUT"', worktree=False, actions=[action])
    for output in ("disk 91%\n", "fan stopped\n", "disk 91%\r\n\r\n"):
        desk.run(task, input_text=output)
    desk.settle()
    tickets = {
        (item.title, item.count, desk.read(items.actions_of, item.id)["Ticket"].state)
        for item in desk.inbox()
    }
    assert tickets == {("disk 91%", 2, "done"), ("fan stopped", 1, "done")}


def test_a_new_finding_past_the_limit_gets_an_item_and_the_old_ones_stay_done(desk):
    task = desk.add(AS_TOLD, worktree=False)
    many = [f"k{number}" for number in range(250)]
    desk.run(task, input_text=printing(*many))
    assert len(desk.inbox()) == 201
    desk.move_items([item.id for item in desk.inbox()], "done")
    desk.run(task, input_text=printing(*many, "new"))
    assert [item.key for item in desk.inbox()] == ["new"]


def big_report(size):
    """A script that prints a report of that many megabytes, in one line, with a finding in each."""
    findings = f"[dict(key=str(n), title='T', severity='info', detail='x' * 10**6) for n in range({size})]"
    program = f"import json; print(json.dumps(dict(status='findings', summary='', findings={findings})))"
    return f"echo Starting; {shlex.join([sys.executable, '-c', program])}"


def test_a_large_report_is_read_whole_and_one_past_the_limit_is_refused(desk):
    task = desk.add(AS_TOLD, worktree=False)
    desk.run(task, input_text=big_report(6))
    assert sorted(item.key for item in desk.inbox()) == list("012345")
    run = desk.run(task, input_text=big_report(68))
    assert (verdict(run), "limit of 64 MB" in run.summary) == ("failed/no_report", True)


def test_a_new_denial_brings_back_an_item_that_is_done():
    def sighting(*commands):
        denials = tuple(Denial(tool="Bash", input={"command": one}) for one in commands)
        return Sighting(kind="finding", key="k", cause="worked_around", title="", denials=denials)

    done = move(see(None, sighting("make"), 0), "done")
    assert [see(done, sighting(*told), 1).state for told in (["make"], ["make", "curl"])] == ["done", "open"]


def test_each_briefing_under_one_key_is_one_item_with_its_own_text(desk):
    task = desk.add(AS_TOLD, worktree=False, surface="always")
    days = ("Monday", "Tuesday", "Wednesday")
    for day in days:
        desk.run(task, input_text=printing(finding("briefing", "info", title=day, detail=f"News of {day}.")))
    shown = [(item.title, [day for day in days if day in item.detail]) for item in desk.inbox()]
    assert shown == [(day, [day]) for day in reversed(days)]


def test_changed_files_are_enough_for_a_report_that_says_findings(desk):
    run = desk.run(desk.add("touch new\n" + printing(status="findings")))
    assert verdict(run) == "findings/changed_files"


def test_one_key_on_two_queue_items_is_two_items(desk):
    desk.run(desk.add(printing("typo"), each="echo a; echo b", worktree=False))
    desk.settle()
    assert sorted((item.subject, item.key) for item in desk.inbox()) == [("a", "typo"), ("b", "typo")]


def test_a_decision_can_be_undone(desk):
    desk.run(desk.add(printing("a"), worktree=False))
    [before] = desk.inbox()
    desk.restore_items(desk.move_items([before.id], "muted"))
    assert desk.inbox() == [before]


def test_each_run_of_a_report_is_an_item_with_its_attachments(desk):
    script = f'echo figures > "$YODA_SCRATCH/week.txt"\n{printing(files=["week.txt", str(desk.clock.path)])}'
    task = desk.add(script, surface="always")
    first, _ = desk.run(task), desk.run(task)
    assert (verdict(first), len(desk.inbox())) == ("findings/always", 2)
    assert first.evidence.attachments == ("week.txt",)
    assert (desk.home.attachments(first.id) / "week.txt").read_text() == "figures\n"


def test_every_report_of_a_script_counts_and_no_key_collides_with_ours(desk):
    desk.run(desk.add("\n".join(["touch new", printing("changed_files"), "echo next", printing()])))
    assert sorted(item.title for item in desk.inbox()) == ["Found changed_files", "task changed 1 file"]


def test_an_attachment_that_is_too_large_spoils_no_other(desk):
    script = f'cd "$YODA_SCRATCH"; truncate -s 101M big; touch small\n{printing("a", files=["big", "small"])}'
    assert desk.run(desk.add(script, worktree=False)).evidence.attachments == ("small",)


def test_a_new_problem_under_a_muted_key_is_news_and_its_ticket_asks(desk):
    action = {"name": "Ticket", "command": "true", "approval": "auto"}
    task = desk.add_claude(gate="echo cart.py", actions=[action])
    for title in ("Rounding error in the total", "The total rounds wrongly", "SQL injection in the search"):
        desk.move_items([item.id for item in desk.inbox()], "muted")
        desk.script("task", reporting(finding("cart.py", title=title, detail="")))
        desk.run(task)
        desk.settle()
    [old], [new] = desk.inbox("muted"), desk.inbox()
    assert (old.count, new.title, new.maybe) == (2, "SQL injection in the search", (old.id,))
    assert desk.read(items.actions_of, new.id)["Ticket"].state == "offered"
