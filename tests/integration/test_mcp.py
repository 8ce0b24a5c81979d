"""The MCP server, called by the real Claude Code CLI."""

import json
import shlex
import subprocess

import pytest

from tests.support.claude_bench import read, tool
from tests.support.command_line import COMMAND
from tests.support.desk import finding, open_desk, printing, reporting
from yoda_desk.mcp import tools
from yoda_desk.store import proposals, tasks


def yoda(name, /, **arguments):
    return {**tool(f"mcp__yoda-desk__{name}"), "input": arguments}


def shell(desk, *command):
    done = subprocess.run(
        command, cwd=desk.repo, env=desk.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def chat(desk, *turns):
    """What each call gave the model: its JSON, or the text of its error."""
    desk.script("chat", *turns)
    options = ["--output-format", "stream-json", "--verbose", "--allowedTools", "mcp__yoda-desk"]
    messages = map(json.loads, shell(desk, "claude", "-p", "[[script:chat]] Go.", *options).splitlines())
    results = [block for one in messages if one["type"] == "user" for block in one["message"]["content"]]
    return [
        one["content"] if one.get("is_error") else json.loads(one["content"][0]["text"]) for one in results
    ]


@pytest.fixture(scope="module")
def chatted(tmp_path_factory):
    """A desk with a task and its finding, that task as it was, and the answers to one chat's calls."""
    with open_desk(tmp_path_factory.mktemp("chat")) as desk:
        desk.start()
        desk.run(live := desk.add(printing("A-1"), "audit", schedule="hourly", env={"TOKEN": "s3cret"}))
        [item], live = desk.inbox(), desk.record(live)
        setup = json.loads(shell(desk, *COMMAND, "mcp", "--setup", "--json"))
        shell(desk, *shlex.split(setup["Claude Code"]))
        calls = {
            "draft": yoda("create_task", name="連結", instructions="$HOME", workdir=".", schedule="hourly"),
            "reminder": yoda(
                "create_task", name="tea", instructions="Tea", agent="reminder", schedule="in 30m"
            ),
            "wrong key": yoda("create_task", name="typo", instructions="x", workdir=".", shedule="hourly"),
            "change": yoda(
                "update_task", task="Audit", timeout="5m", env={"REGION": "eu"}, reset=["schedule"]
            ),
            "pause": yoda("pause_task", name="audit"),
            "deletion": yoda("delete_task", name="audit"),
            "wrong name": yoda("delete_task", name="audti"),
            "tasks": yoda("list_tasks"),
            "task": yoda("get_task", name="audit"),
            "inbox": yoda("read_inbox", search="A-1"),
            "item": yoda("get_inbox_item", id=item.id),
        }
        yield desk, live, dict(zip(calls, chat(desk, *calls.values()), strict=True))


def test_a_new_task_is_a_draft_in_the_chats_folder_unless_it_is_a_reminder(chatted):
    desk, _, answers = chatted
    assert (answers["draft"]["state"], answers["draft"]["workdir"]) == ("draft", str(desk.repo))
    assert answers["reminder"]["state"] == "active"


def test_a_mistake_is_named(chatted):
    *_, answers = chatted
    assert "shedule" in answers["wrong key"] and 'did you mean "audit"' in answers["wrong name"]


def test_a_chat_only_proposes(chatted):
    desk, live, answers = chatted
    assert answers["change"]["changed_keys"] == ["env", "schedule", "timeout"]
    waiting = ["Add “連結”?", "Change “audit”?", "Pause “audit”?", "Delete “audit”?"]
    assert (answers["tasks"]["waits_for_approval"], desk.record(live)) == (waiting, live)


def test_a_chat_sees_the_names_of_variables_and_not_their_values(chatted):
    *_, answers = chatted
    assert answers["task"]["env_names"] == ["TOKEN"] and "s3cret" not in json.dumps(answers)


def test_what_a_chat_reads_stays_unread(chatted):
    desk, _, answers = chatted
    assert [one["title"] for one in answers["inbox"]["items"]] == ["Found A-1"]
    assert answers["item"]["detail"] == "Why."
    assert [item.unread for item in desk.inbox()] == [True] * 5


def test_a_proposed_variable_joins_the_others(chatted):
    desk, *_ = chatted
    change = desk.read(proposals.waiting)[1]
    shown = shell(desk, *COMMAND, "proposals", "show", str(change.id))
    assert '  + REGION = "eu"' in shown and "  - hourly" in shown
    assert change.changes["env"].new == {"TOKEN": "s3cret", "REGION": "eu"}


def test_from_inside_a_run_it_only_reads(desk):
    client = desk.folder / "client.py"
    client.write_text(f"""
import asyncio, os
from mcp import Client, StdioServerParameters

async def main():
    # As most hosts do, it passes on only the variables that it was set up with.
    env = {{"YODA_DESK_HOME": os.environ["YODA_DESK_HOME"]}}
    server = StdioServerParameters(command={COMMAND[0]!r}, args={[*COMMAND[1:], "mcp"]!r}, env=env)
    reminder = {{"name": "tea", "instructions": "Tea", "agent": "reminder"}}
    calls = {{"create_task": reminder, "pause_task": {{"name": "task"}}, "list_tasks": {{}}}}
    async with Client(server) as client:
        for name, arguments in calls.items():
            print((await client.call_tool(name, arguments)).content[0].text)

asyncio.run(main())
""")
    said = desk.run(desk.add(f"{COMMAND[0]} {client}")).findings[0].detail
    assert said.count("A run cannot change tasks") == 2 and '"name":"task"' in said
    assert len(desk.read(tasks.every)) == 1 and not desk.read(proposals.waiting)


def test_a_paused_task_has_no_next_run(desk):
    desk.add(schedule="hourly", paused=True)
    assert [task["next_run_at"] for task in tools.list_tasks(desk)["tasks"]] == [None]


def test_an_item_has_its_reply_and_its_latest_report(desk):
    turns = read("{cwd}/README.md"), reporting("a")
    desk.run(task := desk.add_claude(*turns))
    [item] = desk.inbox()
    desk.script("reply", reporting(summary="Understood."))
    desk.finished(desk.follow_up(item.id, "[[script:reply]]", None, attended=False, confirm=False))
    desk.script("task", turns[0], reporting(finding("a", detail="Unchanged.")))
    desk.run(task)
    assert all(
        text in tools.get_inbox_item(desk, item.id)["detail"] for text in ("Understood.", "Unchanged.")
    )
