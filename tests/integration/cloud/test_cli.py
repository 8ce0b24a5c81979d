"""`cloud` and `routine`, as typed."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.machine import git, put
from tests.support.remote.loopback_actions import SOURCE, exported, result, zipped
from tests.support.remote.loopback_github import Reply
from tests.support.remote.loopback_routines import ROUTINE, TOKEN, LoopbackRoutines, refusal
from tests.support.secret_service import secret_service
from yoda_desk.client import cloud
from yoda_desk.domain.errors import InputError, NeedsConsent, YodaError
from yoda_desk.store import cloud as links


@pytest.fixture
def typed(stopped_desk):
    def typed(*arguments, code=0, stdin=""):
        command = [sys.executable, "-P", "-m", "yoda_desk", *arguments]
        options = {"cwd": stopped_desk.folder, "env": stopped_desk.env, "capture_output": True, "text": True}
        done = subprocess.run(command, input=stdin, **options)
        assert done.returncode == code and "Traceback" not in done.stderr, done.stdout + done.stderr
        return done.stdout + done.stderr

    return typed


def test_what_cannot_be_exported_is_refused_and_nothing_is_written(desk, github, typed):
    desk.add(workdir=str(github.clone), env=github.env)
    assert "PyPI" in typed("cloud", "export", "task", "--source", "yoda-desk", "--repository", "a/b", code=2)
    for told, keys in {
        "each": {"each": "ls"},
        "base": {"base": "main"},
        "remote": {"workdir": str(desk.repo)},
    }.items():
        other = desk.add(name=told, **{"workdir": str(github.clone), "env": github.env, **keys})
        with pytest.raises(InputError, match=told):
            cloud.export(desk, other.id, SOURCE)
    assert git(github.clone, "status", "--porcelain") == "" and not desk.read(links.every)


def test_an_export_asks_about_the_variables_and_then_writes_the_workflow_and_the_wheel(desk, github, typed):
    task = desk.add(name="夜間 Audit", workdir=str(github.clone), env=github.env, secrets=["npm_token"])
    git(github.clone, "remote", "set-url", "origin", "git@github.com:acme/app.git")
    (wheel := desk.folder / "yoda_desk-0.1.0-py3-none-any.whl").write_bytes(zipped({"a": "b"}))
    asked = typed("cloud", "export", "夜間 audit", "--source", wheel.name, code=2)
    assert all(f"{name}={value}" in asked for name, value in github.env.items())
    assert git(github.clone, "status", "--porcelain") == ""
    said = typed("cloud", "export", "夜間 audit", "--source", wheel.name, "--accept-env")
    [link] = desk.read(links.every)
    assert "gh secret set NPM_TOKEN" in said and all(name in said for name in link.files)
    workflow, copy = (Path(github.clone, name) for name in link.files)
    assert (workflow.name, copy.read_bytes()) == (f"yoda-desk-audit-{task.id}.yml", wheel.read_bytes())
    steps = yaml.safe_load(workflow.read_text())["jobs"]["run"]["steps"]
    assert steps[2]["env"] == {"YODA_SOURCE": f"./{link.files[1]}"}


def test_a_workflow_that_the_user_has_replaced_is_left_as_it_is(desk, github):
    task, link = exported(desk, github)
    (workflow := github.clone / link.files[0]).write_text("name: Mine\n")
    with pytest.raises(InputError, match="left as it is"):
        cloud.export(desk, task.id)
    assert workflow.read_text() == "name: Mine\n"


def test_a_task_is_collected_and_brought_back(desk, github, typed):
    _, link = exported(desk, github, name="夜間 Audit", schedule="manual")
    github.ran(result(link, "late"), event="workflow_dispatch")
    assert "on GitHub" in typed("cloud", "pull") and desk.inbox()[0].key == "late"
    [listed] = json.loads(typed("cloud", "status", "--json"))
    assert (listed["task"], listed["stage"]) == ("夜間 Audit", "cloud")
    assert "GitHub Actions" in typed("task", "show", "夜間 Audit")
    assert "runs here again" in typed("cloud", "stop", "夜間 Audit") and github.state == "disabled_manually"
    assert "is not on GitHub" in typed("cloud", "pull", "夜間 Audit", code=2)


def test_an_engine_with_no_task_on_github_loads_nothing_for_it(stopped_desk, capfd):
    stopped_desk.env["PYTHONVERBOSE"] = "1"
    stopped_desk.start()
    stopped_desk.come_due(stopped_desk.add(schedule="hourly", worktree=False))
    stopped_desk.stop()
    loaded = re.findall(r"^import '(yoda_desk[\w.]*)'", capfd.readouterr().err, re.MULTILINE)
    assert "yoda_desk.engine.scheduling.scheduler" in loaded
    assert [name for name in loaded if re.search("cloud|workflow|routine", name)] == []


@pytest.fixture
def routines(stopped_desk):
    """The service, for a desk that has a keyring, and a browser that writes down what it opens."""
    desk = stopped_desk
    (browser := put(desk.folder / "browser", f'#!/bin/sh\necho "$1" >> {desk.folder}/opened\n')).chmod(0o755)
    with secret_service(desk.env) as bus, LoopbackRoutines() as service:
        desk.env |= bus | {"BROWSER": str(browser)}
        desk.start()
        yield service
        desk.stop()


def test_a_routine_is_added_fired_opened_and_removed(stopped_desk, routines, typed):
    text, session = '警報 "$HOME"\n', "https://claude.ai/code/session_1"
    typed("routine", "add", "Triage", routines.fire_url, stdin=f"\ufeff{TOKEN}\r\n")
    assert typed("routine", "fire", "triage", "--text", "-", stdin=text) == f"{session}\n"
    typed("routine", "open", "Triage")
    [listed] = json.loads(typed("routine", "list", "--json"))
    opened = (stopped_desk.folder / "opened").read_text().strip()
    assert (routines.sessions, listed["session_url"]) == ([text], session)
    assert opened == listed["page"] == f"https://claude.ai/code/routines/{ROUTINE}"
    typed("routine", "rm", "Triage")
    with pytest.raises(InputError, match="no routine named"):
        cloud.fire_routine(stopped_desk, "Triage")


def test_a_routines_token_can_be_replaced_and_is_not_in_the_data_folder(stopped_desk, routines):
    desk = stopped_desk
    cloud.add_routine(desk, "Old name", routines.fire_url, "wrong")
    with pytest.raises(YodaError, match="new token"):
        cloud.fire_routine(desk, "old name")
    cloud.add_routine(desk, "Triage", routines.fire_url, TOKEN)
    cloud.fire_routine(desk, "Triage")
    with pytest.raises(InputError, match="Another routine"):
        cloud.add_routine(desk, "TRIAGE", routines.fire_url.replace(ROUTINE, "trig_2"), TOKEN)
    assert not any(
        TOKEN.encode() in path.read_bytes() for path in desk.home.root.rglob("*") if path.is_file()
    )


def test_a_firing_that_goes_wrong_says_why_and_is_never_repeated(stopped_desk, routines):
    cloud.add_routine(stopped_desk, "Triage", routines.fire_url, TOKEN)
    refusals = {
        "Try again in 3 min": refusal(429, "rate_limit_error", "Daily limit", {"Retry-After": "150"}),
        "resume it": refusal(400, "invalid_request_error", "The routine is paused"),
        "may have started": Reply(b"<html>", 502),
        "names no session": Reply({"claude_code_session_url": "file:///etc/passwd"}),
        "answered 307": Reply(b"", 307, {"Location": routines.fire_url}),
    }
    for told, reply in refusals.items():
        routines.upcoming.append(reply)
        with pytest.raises(YodaError, match=told):
            cloud.fire_routine(stopped_desk, "Triage")
    with pytest.raises(InputError, match="65,536"):
        cloud.fire_routine(stopped_desk, "Triage", "x" * 65_537)
    assert routines.sessions == []


def test_only_a_value_that_is_new_to_the_workflow_is_asked_about(desk, github):
    task, _ = exported(desk, github, env=github.env | {"REGION": "eu", "STAGE": "test"})
    desk.change(task, env=task.task.env | {"REGION": "us"})
    with pytest.raises(NeedsConsent) as asked:
        cloud.export(desk, task.id)
    assert asked.value.reason.split("\n")[1:] == ["  REGION=us"]


@pytest.mark.parametrize(
    "variable",
    [
        "DATABASE_URL=postgres://app:pw@db/app",
        "ALERTS=https://hooks.slack.com/services/T0/B0/abc123",
        "DB_PASSWORD=x1",
    ],
)
def test_a_credential_is_not_exported_even_if_the_values_are_accepted(desk, github, variable):
    name, value = variable.split("=")
    with pytest.raises(InputError, match=f"{name} looks like a secret"):
        exported(desk, github, env=github.env | {name: value})


def test_an_endpoint_of_the_profile_is_never_dropped(desk, github):
    keys = {"agent": "claude", "model": "sonnet"}
    with pytest.raises(InputError, match=r"through 127\.0\.0\.1.*ANTHROPIC_BASE_URL"):
        exported(desk, github, **keys)
    named = {"ANTHROPIC_BASE_URL": desk.env["ANTHROPIC_BASE_URL"]}
    _, link = exported(desk, github, name="named", env=github.env | named, **keys)
    assert named.items() <= link.job.task["env"].items()
