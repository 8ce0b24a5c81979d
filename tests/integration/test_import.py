import shutil
from pathlib import Path

import pytest

from tests.support.command_line import command_line  # noqa: F401

SAMPLES = Path(__file__).parents[1] / "samples" / "imports"


def own_crontab(cli, script):
    """In front of the machine's own, if it has one."""
    program = cli.folder / "cron" / "crontab"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    cli.env["PATH"] = f"{program.parent}:{cli.env['PATH']}"
    cli.log_in_with({})


@pytest.fixture
def project(cli):
    """A project with schedules of Claude Code's, on a machine with some in each usual place."""
    home, project = Path(cli.env["HOME"]), cli.folder / "project"
    shutil.copytree(SAMPLES / "codex", home / ".codex/automations")
    shutil.copytree(SAMPLES / "claude/morning-bugs", home / ".claude/scheduled-tasks/morning-bugs")
    shutil.copytree(SAMPLES / "claude", project / ".claude")
    (home / ".claude.json").write_text(f'{{"projects": {{"{project}": {{}}, "/gone": {{}}}}}}')
    own_crontab(cli, f'[ "$*" = -l ] && cat {SAMPLES}/crontab.txt')
    return project


def test_a_preview_adds_nothing(cli, project):
    preview = cli("import").out
    assert "every 2 weeks" in preview and "add --yes" in preview and "retired" not in preview
    assert cli.json("task", "list") == []


def test_the_usual_places_give_drafts_once_and_stay_as_they_were(cli, project):
    paths = [*Path(cli.env["HOME"]).rglob("*"), *project.rglob("*")]
    sources = {path: path.read_bytes() for path in paths if path.is_file()}
    cli.add("fortnightly", "true")
    added = {task["name"]: task for task in cli.json("import", "--yes")["added"]}
    expected = {
        "review yesterday's commits": {
            "agent": "codex",
            "permission_mode": "edit",
            "workdir": "/srv/app",
            "schedule": "0 9 * * 1-5",
        },
        "check links; report over 5% broken": {
            "agent": "claude",
            "model": "haiku",
            "workdir": "/srv/my blog",
            "schedule": "@daily",
            "instructions": "check links; report over 5% broken",
        },
        "Weekly report": {"schedule": "15 5 * * 1,4", "workdir": ["/srv/app", "/srv/api"], "worktree": True},
        "Fortnightly 2": {"schedule": "manual", "agent": "codex"},
        "Check the deploy": {"schedule": "7 9 * * *", "workdir": str(project)},
        "morning-bugs": {
            "instructions": "列出指派給我的 bug。\n\n---\n\nDo not ask questions.",
            "description": "Bugs: mine, each morning",
            "workdir": "",
        },
    }
    assert {name: {key: task[key] for key in expected[name]} for name, task in added.items()} == expected
    assert {task["state"] for task in added.values()} == {"draft"} and len(cli.json("inbox")) == 6
    assert cli.json("import", "--yes")["added"] == []
    assert {path: path.read_bytes() for path in sources} == sources


def test_a_draft_tells_what_was_lost_and_is_approved_once_it_has_a_folder(cli, project):
    cli("import", "--yes")
    waiting = {one["task"]: one for one in cli.json("proposals")}
    assert "schedule could not be carried over" in cli("proposals", "show", waiting["Fortnightly"]["id"]).out
    assert "has no folder" in cli.refused("proposals", "approve", waiting["morning-bugs"]["id"])
    cli("task", "set", "Weekly report", "workdir=.", "model=gpt")
    assert "paused: true" in cli("proposals", "approve", waiting["Weekly report"]["id"]).out
    assert cli.json("task", "show", "Weekly report")["state"] == "paused"


def test_on_a_terminal_it_asks_for_what_the_source_lacks(cli):
    with cli.terminal("import", SAMPLES / "claude/morning-bugs") as terminal:
        for question, typed in (
            ("drafts?", "y"),
            ("Which folder", "."),
            ("When does", "soon"),
            ("When does", "hourly"),
        ):
            terminal.expect(question)
            terminal.type(f"{typed}\n")
        assert terminal.exit_code() == 0
    [waiting] = cli.json("proposals")
    assert (waiting["draft"]["workdir"], waiting["draft"]["schedule"]) == (str(cli.repo), "hourly")
    assert not any("Give it one" in note for note in waiting["notes"])


def test_each_part_of_a_job_that_cannot_be_kept_is_named(cli):
    jobs = cli.folder / "jobs"
    jobs.write_text(
        "61 9 * * * cd /nowhere && claude -p go --allowedTools Read 'Bash(' --max-budget-usd lots\n"
    )
    assert "No such file" in cli.refused("import", "--yes", jobs, "missing.toml")
    result = cli.json("import", "--yes", jobs)
    [task], notes = result["added"], " ".join(result["found"][0]["notes"])
    assert (task["schedule"], task["allow"]) == ("manual", ["Read"])
    assert all(named in notes for named in ('"61"', "Bash(", "budget_per_run", "no folder /nowhere"))
    assert "/nowhere does not exist" in cli("task", "approve", "go", code=2).err
