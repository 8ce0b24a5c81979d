"""What one run leaves for the next."""

import json

import pytest

from tests.support.agent_desk import agent_desk, only  # noqa: F401
from tests.support.command_line import command_line  # noqa: F401
from tests.support.desk import printing, verdict
from tests.support.machine import make_repo, put, wait_for
from tests.support.turns import report, shell
from yoda_desk.client import past
from yoda_desk.domain.runs.report import parse_report
from yoda_desk.store import tasks


def notes_of(desk, task):
    return desk.read(tasks.folder, task.id, str(desk.repo)).notes


def system_prompt(request):
    names = ("system", "instructions")
    messages = request.get("input") or request.get("messages") or ()
    own = [one.get("content") for one in messages if one.get("role") in ("system", "developer")]
    return json.dumps([*map(request.get, names), *own]).split("\\n")


@only("claude", "codex", "opencode")  # test_prompt_cache.py has Gemini CLI's
def test_the_next_run_is_given_them_outside_the_system_prompt_and_they_are_no_grounds(agent):
    task, requests = agent.add(), agent.rig.requests
    agent.run(task, shell("cat README.md"), report(notes="Stopped at page 41."))
    first, seen = next(one for one in requests if one.get("tools")), len(requests)
    agent.desk.advance(3600)
    assert verdict(agent.run(task, report(notes="Wrong."))) == "failed/checked_nothing"
    second = next(one for one in agent.rig.requests[seen:] if one.get("tools"))
    assert "Stopped at page 41." in json.dumps(second)
    assert "This run was due" not in json.dumps(system_prompt(second))
    assert system_prompt(first) == system_prompt(second)
    assert notes_of(agent.desk, task) == "Stopped at page 41."


@pytest.mark.parametrize("letter", ["a", "對", "😀"])
def test_long_ones_are_cut_once_and_marked(letter):
    data = {"status": "clear", "summary": "", "findings": []}
    kept = parse_report(data | {"notes": letter * 9000}).notes
    assert 8100 < len(kept.encode()) <= 8192 and kept.endswith(f"{letter}\n[Cut at 8 KB.]")
    assert parse_report(data | {"notes": kept}).notes == kept


def test_a_script_reads_them_and_a_report_without_any_keeps_them(desk):
    task = desk.add(printing(notes="cursor=7"))
    desk.run(task)
    run = desk.run(desk.change(task, instructions='cat "$YODA_NOTES"'))
    assert ("cursor=7" in run.findings[0].title, notes_of(desk, task)) == (True, "cursor=7")


def test_what_a_person_writes_during_a_run_stays(desk):
    go = desk.folder / "go"
    task = desk.add(f"while [ ! -e {go} ]; do sleep 0.05; done\n{printing(notes='theirs')}")
    [run] = desk.run_now(task.id, attended=False)
    wait_for(lambda: desk.runs()[0].agent_started)
    past.set_notes(desk, task.id, [str(desk.repo)], "mine")
    go.touch()
    assert (verdict(desk.finished(run)), notes_of(desk, task)) == ("silent/clear", "mine")


def test_the_command_line_shows_sets_and_clears_them_for_each_folder(cli):
    one, two = (str(make_repo(cli.folder / name)) for name in ("one", "two"))
    cli.add("task", "true", workdir=[one, two])
    assert "--folder" in cli.refused("notes", "task", "--set", "x")
    assert "8 KB" in cli.refused("notes", "task", "--folder", two, "--set", "x" * 9000)
    cli("notes", "task", "--folder", two, "--set", "-", stdin="\ufeffa\r\n對\r\n".encode())
    assert [folder["notes"] for folder in cli.json("notes", "task")] == ["", "a\n對"]
    assert cli("notes", "task", "--clear").out.count("There are no notes.") == 2


def test_an_import_brings_the_end_of_codexs_memory_to_the_folder_that_is_chosen_later(cli):
    put(cli.folder / "old/automation.toml", 'name = "old"\nprompt = "Check."\nmodel = "gpt"')
    put(cli.folder / "old/memory.md", "\ufeff" + "Earlier.\r\n" * 2000 + "The newest.\r\n")
    assert "only the last 8 KB" in cli("import", cli.folder / "old/automation.toml", "--yes").out
    cli("task", "set", "old", f"workdir={make_repo(cli.folder / 'code')}")
    [folder] = cli.json("notes", "old")
    assert folder["notes"].startswith("[Cut at 8 KB.]") and folder["notes"].endswith("Earlier.\nThe newest.")
