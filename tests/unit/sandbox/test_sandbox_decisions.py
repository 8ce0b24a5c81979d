"""What the sandbox grants, which programs leave it, and which failures are its doing."""

import shlex

import pytest

from yoda_desk.domain.permissions.calls import Place
from yoda_desk.domain.sandbox import leaving
from yoda_desk.domain.sandbox.policy import Layout, environment, policy_of
from yoda_desk.domain.sandbox.stopping import Ending, guessed_ending, stop_of
from yoda_desk.domain.tasks.task import Task

PLACE = Place("/h/data/tree", "/h/data/tree", "/h/data/scratch", "/h")
LAYOUT = Layout(
    workspace=PLACE.root,
    scratch=PLACE.scratch,
    home="/h",
    readable=("/usr", "/h/.nvm", "/h/app/.git", "/h/data/tree/.venv/bin"),
    private=("/h/data", "/h/app"),
    protected=("/h/data/tree/.git",),
    denied=("/h/data/tree/.env", "/h/.nvm"),
)


def task(**keys):
    return Task(name="task", instructions="Check.", workdir="/h/app", **keys)


@pytest.mark.parametrize(
    ("path", "worktree", "access"),
    [
        ("/usr/bin/git", True, "read"),
        ("/srv/files", True, None),
        ("/h/diary", True, "blank"),
        ("/h/app/.env", True, "hidden"),
        ("/h/app/.git/config", True, "read"),
        ("/h/data/yoda.db", True, "hidden"),
        ("/h/data/scratch/log", False, "write"),
        ("/h/data/tree/a", True, "write"),
        ("/h/data/tree/a", False, "read"),
        ("/h/data/tree/.venv/bin/a", True, "write"),
        ("/h/data/tree/.git", True, "read"),
        ("/h/data/tree/.env", True, "hidden"),
        ("/h/.nvm/node", True, "hidden"),
    ],
)
def test_access(path, worktree, access):
    assert policy_of(task(worktree=worktree), LAYOUT).access(path) == access


def test_only_the_agents_own_secrets_stay_in_the_environment():
    env = dict.fromkeys(
        ("GH_TOKEN", "API_KEY", "SSH_AUTH_SOCK", "UV_CACHE_DIR", "LANG"), "a-long-enough-value"
    )
    assert env.keys() & environment(task(agent_secrets=("API_KEY",)), env, "/s").keys() == {"API_KEY", "LANG"}


@pytest.mark.parametrize(
    ("rule", "line", "changed", "leaves"),
    [
        ("gh pr list *", "gh pr list --json title", {}, True),
        ("gh pr list *", "timeout 30 gh pr list", {"NO_COLOR": "1"}, True),
        ("gh pr list *", "gh pr merge 1", {}, False),
        ("gh pr list *", "gh 'pr list' x", {}, False),
        ("gh pr list *", "gh pr list", {"LD_PRELOAD": "./a.so"}, False),
        ("gh pr list *", "gh pr list", {"PATH": "."}, False),
        ("git *", "git fetch origin", {}, True),
        ("git *", "git -C . log --output=/h/a", {}, False),
        ("git diff *", "git diff --no-index /dev/null /h/diary", {}, False),
    ],
)
def test_leaving(rule, line, changed, leaves):
    assert (leaving.leave([f"Bash({rule})"], shlex.split(line), changed, PLACE) is not None) == leaves


@pytest.mark.parametrize(
    ("command", "code", "output", "cut_off", "lacks"),
    [
        ("curl -s https://a.example | wc -l", 0, "0", True, "network"),
        ("python3 fetch.py | tail", 0, "Temporary failure in name resolution", True, "network"),
        ("pytest | tail", 0, "Connection refused\n1 failed, 8 passed in 2s", True, "network"),
        ("gh pr list", 4, "To get started, run:  gh auth login", False, "sign_in"),
        ("git commit -m a", 128, "fatal: Unable to create '/a.lock': Read-only file system", False, "write"),
        ("pytest -s", 0, "Connection refused, retrying\n9 passed in 2s", True, None),
        ("npm test | tail", 0, "handles ECONNREFUSED\n  12 passing (1s)", True, None),
        ("go test ./...", 0, "dial: connection refused\nok  \texample.com/a\t0.1s", True, None),
        ("pytest", 1, "assert 1 == 2\n1 failed", True, None),
        ("cat app.log; false", 1, "Connection refused", False, None),
        ("cat app.log", 0, "touch: a: Read-only file system", False, None),
    ],
)
def test_stops(command, code, output, cut_off, lacks):
    stop = stop_of(command, Ending(code, output, cut_off))
    assert (stop and stop.lacks) == lacks


@pytest.mark.parametrize(
    ("command", "ok", "output", "lacks"),
    [
        ("touch /a", False, "touch: /a: Operation not permitted", "write"),
        ("curl -s https://a.example", False, "", "network"),
        ("grep refused app.log", True, "Connection refused", None),
        ("npm test", False, "1 failing", None),
        ("node a.js", False, "Error: getaddrinfo ENOTFOUND a.example", "network"),
        ("python3 a.py", False, "OSError: Tunnel connection failed: 403", "network"),
        ("python3 a.py", False, "ModuleNotFoundError: No module named 'a'", None),
        ("pytest | tail", True, "FileNotFoundError: 'a.json'\n1 failed", None),
        ("ruff check", False, "src/tunnel.py:1:1: F401 unused import", None),
    ],
)
def test_stops_in_an_agents_own_sandbox(command, ok, output, lacks):
    stop = stop_of(command, guessed_ending(command, ok, output))
    assert (stop and stop.lacks) == lacks


@pytest.mark.parametrize(
    ("rule", "leaves"),
    [
        ("Bash(git push *)", True),
        ("Bash(git:*)", True),
        ("Bash(*)", True),
        ("Bash(cd web && git fetch)", True),
        ("Bash(git log *)", False),
        ("Bash(git diff:*)", False),
        ("Bash(gh pr list *)", False),
        ("WebFetch", False),
    ],
)
def test_only_a_rule_for_more_than_reading_lets_git_out(rule, leaves):
    assert leaving.lets_git_out([rule], PLACE) == leaves
