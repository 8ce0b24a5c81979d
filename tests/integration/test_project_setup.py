"""A worktree in which the project runs."""

import subprocess
import sys

from tests.support.command_line import command_line as command_line
from tests.support.machine import commit


def test_the_command_line_proposes_and_stores_a_setup(cli):
    cli.add("tests", "true")
    assert "no lock file" in cli.refused("task", "setup", "tests")
    commit(cli.repo, {"uv.lock": "", "web/package-lock.json": "{}"})
    assert "--apply" in cli("task", "setup", "tests").out
    assert "uv sync" not in cli("task", "export", "tests").out
    assert cli.json("task", "setup", "tests", "--apply")["keep_files"] == [".venv"]
    assert "(cd ./web && npm ci)" in cli("task", "export", "tests").out


def test_command_not_found_leads_to_the_setup(cli):
    cli.add("tests", "no-such-runner -q")
    cli.json("run", "tests", code=1)
    shown = cli("inbox", "show", 1).out
    assert "yoda-desk task setup tests    # Not installed in the worktree: no-such-runner" in shown


def make_environment(cli):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", cli.repo / ".env"], check=True)


def test_a_task_that_would_copy_a_virtual_environment_is_refused(cli):
    commit(cli.repo, {".gitignore": ".env\n"})
    make_environment(cli)
    cli.add("tests", "true")
    assert ".env is a virtual environment" in cli.refused("task", "set", "tests", "copy_files=.env")


def test_a_run_refuses_a_virtual_environment_that_came_later(cli):
    commit(cli.repo, {".gitignore": ".env\n"})
    cli.add("tests", "true", copy_files=[".env"])
    make_environment(cli)
    [run] = cli.json("run", "tests", code=1)
    assert (run["reason"], ".env is a virtual environment" in run["summary"]) == ("workspace", True)


def test_a_virtual_environment_in_worktreeinclude_is_left_out(cli):
    commit(cli.repo, {".gitignore": ".env*\n", ".worktreeinclude": ".env*\n"})
    make_environment(cli)
    (cli.repo / ".env.local").touch()
    cli.add("tests", "test -e .env.local && test ! -e .env")
    assert cli.json("run", "tests")[0]["outcome"] == "silent"
