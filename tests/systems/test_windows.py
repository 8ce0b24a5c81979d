"""The app as a user of Windows has it. `run wine` runs these, and so can Windows itself."""

import ctypes
import json
import os
import stat
import subprocess
import time
from contextlib import suppress
from xml.etree import ElementTree

import psutil
import pytest
import tomlkit

from tests.support.claude_bench import read, write
from tests.support.desk import reporting
from tests.support.machine import AGENT_BIN, git, make_repo, put, wait_for
from tests.support.models.scripted_anthropic import ScriptedAnthropic
from yoda_desk.client import connection
from yoda_desk.domain.errors import YodaError
from yoda_desk.system import files
from yoda_desk.system.launch import own_command
from yoda_desk.system.login import login_files
from yoda_desk.system.paths import Home

user32 = ctypes.windll.user32


class App:
    def __init__(self, folder):
        self.folder, self.home = folder, Home(folder / "資料 [1]")
        self.repo = make_repo(folder / "my code")
        kept = ("PATH", "SYSTEMROOT", "USERPROFILE", "TEMP")
        self.env = {name: os.environ[name] for name in kept} | {"YODA_DESK_HOME": str(self.home.root)}

    def __call__(self, *arguments, stdin=""):
        command = own_command(*map(str, arguments))
        done = subprocess.run(command, input=stdin.encode(), cwd=self.repo, env=self.env, capture_output=True)
        assert done.returncode in (0, 1, 3) and not done.stderr.startswith(b"Traceback"), done.stderr
        return done.stdout.decode()

    def run(self, name, instructions, **keys):
        """Adds a task and runs it. Returns the run, and all that `run` and its log say."""
        task = {"name": name, "instructions": instructions, "workdir": ".", "agent": "command", **keys}
        self("task", "add", "-", stdin=tomlkit.dumps(task))
        said = self("run", name, "--unattended")
        run = json.loads(self("runs", name, "--json"))[0]
        return run, said + self("log", run["id"])


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    app = App(tmp_path_factory.mktemp("app"))
    yield app
    connection.stop_engine(app.home)
    assert "Traceback" not in app.home.log.read_text("utf-8")


@pytest.mark.parametrize(
    "script",
    [
        "echo 對帳失敗",
        "#!/bin/sh\necho 對帳失敗",
        "#!/usr/bin/env python\nprint('對帳失敗')",
        pytest.param("#!pwsh\nWrite-Output '對帳失敗'", id="PowerShell"),
    ],
)
def test_what_a_script_prints_reaches_the_inbox_whole(app, script, request):
    name = f"script {request.node.callspec.indices['script']}"
    run, said = app.run(name, script, worktree=False)
    assert run["outcome"] == "findings", said
    assert [item["title"] for item in json.loads(app("inbox", "--json")) if item["task"] == name] == [
        "對帳失敗"
    ]


def test_a_script_is_not_silent_after_a_command_of_it_failed(app):
    run, said = app.run("hidden", "cd no-such-folder\ntrue", worktree=False)
    assert run["outcome"] == "failed", said


def test_runs_in_a_worktree_keep_their_changes_on_a_branch(app):
    run, said = app.run("edit", "echo new >新.txt", worktree=True, permission_mode="edit")
    assert "+new" in app("diff", run["id"]), said
    app("discard", run["id"])
    assert "新.txt" in app("run", "edit") + app("diff", run["id"] + 1)
    assert git(app.repo, "status", "--porcelain") == ""


def test_what_a_run_does_to_the_users_git_config_hooks_and_stash_is_taken_back(app):
    put(app.repo / "README.md", "Mine")
    git(app.repo, "stash", "-q")
    before = git(app.repo, "config", "--local", "--list"), git(app.repo, "stash", "list")
    hook = app.repo / ".git/hooks/pre-commit"
    script = f"""#!/usr/bin/env python
import pathlib, subprocess
subprocess.run("git config core.hooksPath .husky/_", check=True)
subprocess.run("git stash pop -q", check=True)
(hook := pathlib.Path({str(hook)!r})).parent.mkdir(exist_ok=True)
hook.touch()
"""
    run, said = app.run("careless", script, permission_mode="edit")
    assert run["reason"] == "workspace" and "core.hookspath, pre-commit" in said, said
    assert (git(app.repo, "config", "--local", "--list"), git(app.repo, "stash", "list")) == before
    assert not hook.exists()


def test_a_claude_task_from_npm_follows_path_rules_and_reaches_the_inbox(app):
    home, ran = app.folder / "home", app.folder / "ran"
    home.mkdir()
    put(app.repo / "secret.txt", "the-secret-word")
    turns = [
        read(app.repo / "secret.txt"),
        write(app.repo / "docs/a"),
        write(app.repo / "b"),
        reporting("leak"),
    ]
    with ScriptedAnthropic({"look": turns}) as model:
        env = model.env | dict.fromkeys(("HOME", "USERPROFILE", "CLAUDE_CONFIG_DIR"), str(home))
        env["PATH"] = f"{AGENT_BIN}{os.pathsep}{os.environ['PATH']}"
        # Through claude.cmd, cmd.exe would run the middle of this rule.
        allow = ["Edit(docs/**)", f"Bash(echo a && echo b > {ran.as_posix()} && echo c)"]
        keys = {
            "agent": "claude",
            "worktree": False,
            "allow": allow,
            "deny": ["Read(secret.txt)"],
            "env": env,
        }
        _, said = app.run("claude", "[[script:look]] Look.", **keys)
    assert "Found leak" in app("inbox"), said
    assert "the-secret-word" not in said
    assert [path.exists() for path in (app.repo / "docs/a", app.repo / "b", ran)] == [True, False, False], (
        said
    )
    for name in ("docs", "secret.txt"):
        files.delete(app.repo / name)


def test_the_window_opens(app):
    with subprocess.Popen(own_command(), env=app.env) as window:
        try:
            wait_for(
                lambda: window.poll() or user32.IsWindowVisible(user32.FindWindowW(None, "Yoda Desk")), 150
            )
            assert window.poll() is None
        finally:
            for process in psutil.Process(window.pid).children():  # a virtual environment starts another
                process.kill()
            window.kill()


def test_the_engine_of_a_login_restarts_after_a_crash_and_ends_well_at_logoff(app):
    def pid():
        return (info := connection.engine_info(app.home)) and info.pid

    app("engine", "stop")
    app.home.stop_mark.unlink()
    serve = own_command("engine", "serve", "--standby")
    task = login_files.windows_task(login_files.Program("a", "A", serve, app.env, True), "user")
    action = ElementTree.fromstring(task).find(".//{*}Exec")
    with subprocess.Popen(" ".join(part.text for part in action)) as supervisor:
        first = wait_for(pid, 90)
        psutil.Process(first).kill()
        second = wait_for(lambda: (now := pid()) != first and now, 90)
        app("engine", "start")
        window, owner = None, ctypes.c_ulong()
        while owner.value != second:
            window = user32.FindWindowExW(None, window, None, "Yoda Desk engine")
            assert window
            user32.GetWindowThreadProcessId(window, ctypes.byref(owner))
        user32.SendMessageW(window, 0x16, 1, 0)  # WM_ENDSESSION
        assert supervisor.wait(60) == 0
    assert not app.home.heartbeat.exists()


def test_a_newer_client_replaces_the_engine_though_python_s_path_has_a_space(app, monkeypatch):
    first = json.loads(app("engine", "start", "--json"))["pid"]
    with monkeypatch.context() as newer, suppress(YodaError):
        newer.setattr(connection, "__version__", "999")
        connection.call(app.home, "engine.start", {})
    wait_for(lambda: (info := connection.engine_info(app.home)) and info.pid != first, 90)


def test_read_only_files_are_deleted_and_hidden_ones_overwritten(tmp_path):
    hidden = put(tmp_path / "top/.git", "a longer text")
    ctypes.windll.kernel32.SetFileAttributesW(str(hidden), stat.FILE_ATTRIBUTE_HIDDEN)
    files.overwrite(hidden, b"new\n")
    assert hidden.read_bytes() == b"new\n"
    put(tmp_path / "top/objects/one", "").chmod(stat.S_IREAD)
    files.delete(tmp_path / "top")
    assert list(tmp_path.iterdir()) == []


def test_an_edit_of_an_old_file_is_noticed(tmp_path):
    file = put(tmp_path / ".env", "old")
    before = files.changed_at(str(file))
    assert before / 1e9 == pytest.approx(time.time(), abs=60)
    wait_for(lambda: file.write_text("new") and files.changed_at(str(file)) > before)
