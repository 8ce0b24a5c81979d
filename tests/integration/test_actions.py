"""Side effects happen once for each finding."""

import pytest

from tests.support.claude_bench import bash
from tests.support.desk import finding, printing, reporting
from tests.support.machine import commit, wait_for
from tests.support.remote.ticket_server import ticket_server
from yoda_desk.domain.errors import InputError
from yoda_desk.store import items


@pytest.fixture
def server():
    with ticket_server() as server:
        yield server


def states(desk):
    return {
        item.key: desk.read(items.actions_of, item.id)["Open ticket"].state
        for item in desk.inbox()
        if item.task
    }


def test_a_reworded_finding_opens_no_second_ticket_while_the_first_is_under_way(desk, server):
    task = desk.add('. "$YODA_INPUT"', actions=[server.action], worktree=False)
    server.answering.clear()
    for night in range(13):
        found = [finding(key, title=f"Wording {night} of {key}") for key in ("A-1042", "A-1077")]
        desk.run(task, input_text=printing(*found))
        if night == 3:
            server.answering.set()
    desk.settle()
    assert sorted(ticket["key"] for ticket in server.tickets) == ["A-1042", "A-1077"]
    assert len({ticket["once"] for ticket in server.tickets}) == 2
    assert [(item.count, item.title[:10]) for item in desk.inbox()] == [(13, "Wording 12")] * 2


def test_a_key_that_the_model_made_up_asks_although_it_knew_the_findings(desk, server):
    commit(desk.repo, {"undelivered.txt": "A-1042\n"})
    task = desk.add_claude(schedule="hourly", actions=[server.action], worktree=False)
    for keys in (["A-1042"], ["undelivered-order", "A-104"]):
        desk.script("task", bash("cat undelivered.txt"), reporting(*keys))
        desk.come_due(task)
    assert "<known_findings>" in str(desk.model.requests[-1])
    assert states(desk) == {"A-1042": "done", "undelivered-order": "offered", "A-104": "offered"}
    assert len(server.tickets) == 1


def test_an_action_cut_off_by_a_crash_is_not_repeated(desk, server):
    server.answering.clear()
    task = desk.add(printing("a"), actions=[server.action], worktree=False)
    desk.run(task)
    wait_for(lambda: server.tickets)
    desk.mark_read([desk.inbox()[0].id])
    desk.kill()
    server.answering.set()
    desk.start()
    desk.run(task)
    desk.settle()
    [item] = [item for item in desk.inbox() if item.task]
    assert (states(desk), item.unread, len(server.tickets)) == ({"a": "unknown"}, True, 1)
    desk.confirm_action(item.id, "Open ticket")
    with pytest.raises(InputError, match="done already"):
        desk.run_action(item.id, "Open ticket")


def test_a_failed_action_is_tried_again_only_by_hand(desk, server):
    server.status = 500
    task = desk.add(printing("a"), actions=[server.action], worktree=False)
    desk.run(task), desk.settle()
    server.status = 201
    desk.run(task), desk.settle()
    [item] = desk.inbox()
    assert "500" in desk.read(items.actions_of, item.id)["Open ticket"].output
    assert (states(desk), server.tickets) == ({"a": "failed"}, [])
    desk.run_action(item.id, "Open ticket"), desk.settle()
    assert (states(desk), len(server.tickets)) == ({"a": "done"}, 1)


def test_auto_asks_after_run_now_after_a_failure_and_past_ten(desk):
    action = {"name": "Open ticket", "command": "true", "approval": "auto"}
    task = desk.add(
        '. "$YODA_INPUT"', actions=[action], worktree=False, verify='! grep -q bad "$YODA_REPORT"'
    )
    desk.run(task, input_text=printing("by hand"), unattended=False)
    desk.run(task, input_text=printing("bad"))
    desk.run(task, input_text=printing(*"abcdefghijkl"))
    desk.settle()
    desk.move_items([item.id for item in desk.inbox() if item.kind == "failure"], "done")
    assert sorted(key for key, state in states(desk).items() if state == "offered") == [
        "bad",
        "by hand",
        "k",
        "l",
    ]


def test_pause_all_holds_auto_actions(desk, server):
    script = f'until [ -e "$HOME/go" ]; do sleep 0.02; done\n{printing("a", "b")}'
    desk.run_now(desk.add(script, actions=[server.action]).id, attended=False, unattended=True)
    desk.pause_all(True)
    (desk.folder / "home" / "go").touch()
    desk.settle()
    assert (states(desk), server.tickets) == ({"a": "waiting", "b": "waiting"}, [])
    desk.move_items([item.id for item in desk.inbox() if item.key == "b"], "done")
    desk.pause_all(False), desk.settle()
    assert len(server.tickets) == 1
