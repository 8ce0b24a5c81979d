"""The templates are valid tasks that prove their check, and the repository health script tells the truth."""

import json
import os
import subprocess
import time
from zoneinfo import ZoneInfo

import pytest

from tests.support import command_corpus, turns
from tests.support.agent_desk import FROM_THE_TOP, agent_desk  # noqa: F401
from tests.support.desk import verdict
from tests.support.git_project import Project
from tests.support.machine import commit, git, make_repo, put, scrubbed_env
from tests.support.sandbox_probes import CountingServer
from yoda_desk.client.templates import REPOSITORY_HEALTH, templates
from yoda_desk.domain.runs.report import parse_report
from yoda_desk.domain.tasks.validation import parse_task


def run_health(folder, home, **env):
    command = ["sh", "-c", templates()[REPOSITORY_HEALTH]["instructions"]]
    return subprocess.run(
        command, cwd=folder, env=scrubbed_env(home, agents=False) | env, capture_output=True
    )


def health(folder, home):
    done = run_health(folder, home)
    assert (done.returncode, done.stderr) == (0, b"")
    report = parse_report(json.loads(done.stdout.decode()))
    return report, {finding.key: finding for finding in report.findings}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_each_template_needs_only_a_folder():
    assert len(templates()) >= 6
    for values in templates().values():
        task = parse_task(values | {"workdir": "/code"}, time.time(), ZoneInfo("UTC"))
        assert task.description
        assert task.permission_mode in ("read-only", "edit")


#: For each template with an agent, its check as a model might spell it.
_CHECKS = {
    "dependency-audit": "cd . && pip-audit -f json . 2>&1 | tail -5",
    "docs-drift": "git --no-pager log --stat -5 | head -50; grep -rn total README.md docs src",
    "flaky-tests": 'for i in 1 2; do python3 -m unittest discover -s tests 2>&1 | tee "$TMPDIR/$i"; done',
    "weekly-report": "git -C . log --since='7 days ago' --format='%h %s' | cat",
    "yesterdays-commits": 'for c in $(git rev-list -2 HEAD); do git --no-pager show -p "$c"; done',
}


@pytest.mark.parametrize(
    ("agent", "name"),
    [*zip(("codex", "claude", "claude", "codex", "claude"), _CHECKS, strict=True)],
    indirect=["agent"],
)
def test_a_template_is_silent_only_after_its_check(agent, name):
    repo = command_corpus.make_repository(agent.desk.folder / "corpus")
    with CountingServer() as database:
        tool = put(agent.rig.home / "bin/pip-audit", f"#!/bin/sh\ncurl -fsS {database.url}\n")
        tool.chmod(0o755)
        values = templates()[name] | {"workdir": str(repo), "schedule": "manual", "only_if_changed": False}
        values["instructions"] += FROM_THE_TOP
        task = agent.add(**values, env={"PATH": f"{tool.parent}:{agent.desk.env['PATH']}"})
        look = turns.shell("ls tests; cat README.md; grep -ri 'audit\\|test' pyproject.toml")
        assert verdict(agent.run(task, look, turns.report())) == "failed/checked_nothing"
        run = agent.run(task, look, turns.shell(_CHECKS[name]), turns.report())
    assert agent.ends(run) == ["ok", "ok"] and run.reason == values.get("surface", "clear")


def test_a_tidy_clone_is_clear(project, tmp_path):
    project.sh("git switch -qc yoda/audit-1; git commit -q --allow-empty -m ours; git switch -q main")
    report, _ = health(project.checkout / "sub", tmp_path / "home")
    assert (report.status, report.summary) == ("clear", "Checked the working tree and 1 branch.")
    assert {"uncommitted", "unpushed:main", "stale-branches"} <= set(report.resolved)


def test_each_kind_of_trouble_is_found_and_nothing_is_changed(project, tmp_path):
    old = {"GIT_COMMITTER_DATE": "2020-01-02T12:00:00Z"}
    project.sh("git switch -qc old; git commit -q --allow-empty -m old; git switch -q main", env=old)
    commit(project.checkout, {"a.txt": "new\n"}, "Not pushed")
    project.sh("echo more >> b.txt; echo new > new.txt; touch -t 202001010000 sub/c.txt")

    def everything():
        return {path: path.read_bytes() for path in project.checkout.rglob("*") if path.is_file()}

    before = everything()
    _, found = health(project.checkout, tmp_path / "home")
    assert everything() == before
    assert {key: finding.title for key, finding in found.items()} == {
        "uncommitted": "2 uncommitted changes",
        "unpushed:main": "1 unpushed commit on main",
        "stale-branches": "1 stale branch",
    }
    assert "Not pushed" in found["unpushed:main"].detail
    assert "2020-01-02 old (1 unpushed commit)" in found["stale-branches"].detail


def test_any_name_gives_valid_json_and_stays_text(project, tmp_path):
    branch = '修正"$(touch${IFS}pwned)`x`%s&'
    git(project.checkout, "switch", "-qc", branch)
    commit(project.checkout, {"a.txt": "new\n"}, 'Tab\t, "quote", back\\slash\\n, \x1b[31m, 中文')
    for name in (b"line\nbreak", b'"\\', "訂單.txt".encode()):
        (project.checkout / os.fsdecode(name)).write_text("x")
    _, found = health(project.checkout, tmp_path / "home")
    assert found[f"unpushed:{branch}"].title == f"1 unpushed commit on {branch}"
    assert '"quote", back\\slash\\n, ?[31m, 中文' in found[f"unpushed:{branch}"].detail
    assert found["uncommitted"].title == "3 uncommitted changes"
    assert "訂單.txt" in found["uncommitted"].detail

    (project.checkout / os.fsdecode(b"caf\xe9")).write_text("x")
    assert "caf?" in health(project.checkout, tmp_path / "home")[1]["uncommitted"].detail
    assert not (project.checkout / "pwned").exists()


def test_commits_with_no_remote_or_no_branch_are_found(tmp_path):
    repo = make_repo(tmp_path / "repo")
    git(repo, "switch", "-q", "--detach")
    commit(repo, {"x": "x"})
    assert set(health(repo, tmp_path / "home")[1]) == {"no-remote", "detached"}


def test_a_repository_with_no_commit_is_clear(tmp_path):
    git(tmp_path, "init", "-q", "new")
    assert health(tmp_path / "new", tmp_path / "home")[0].status == "clear"


@pytest.mark.parametrize(
    ("env", "cause"), [({}, b"is not a checkout of a git repository"), ({"STALE_DAYS": "x"}, b"STALE_DAYS")]
)
def test_it_fails_with_the_cause(tmp_path, env, cause):
    done = run_health(tmp_path, tmp_path / "home", **env)
    assert (done.returncode, done.stdout) == (1, b"")
    assert cause in done.stderr
