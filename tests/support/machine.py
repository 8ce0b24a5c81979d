"""A throwaway machine for a test: its own HOME, and nothing of the real user's environment."""

import json
import os
import subprocess
import time
from pathlib import Path

PROJECT = Path(__file__).parents[2]
AGENT_CLIS = PROJECT / "tests" / "agent_clis" / os.environ.get("YODA_TEST_AGENTS", "")
AGENT_BIN = AGENT_CLIS / "node_modules" / ".bin"
#: Few programs start on Windows without this.
_WINDOWS = {name: os.environ[name] for name in ["SYSTEMROOT"] if name in os.environ}


def scrubbed_env(home, *, agents=True):
    """The environment for anything that a test starts. With `agents`, the pinned CLIs come first on PATH."""
    Path(home).mkdir(parents=True, exist_ok=True)
    path = [os.environ["PATH"] if _WINDOWS else os.defpath]
    if agents:
        assert (AGENT_BIN / "claude").exists(), "The agent CLIs are missing: run the README's test command."
        path.insert(0, str(AGENT_BIN))
    return {
        "HOME": str(home),
        "PATH": os.pathsep.join(path),
        "LANG": "C.UTF-8",
        "SHELL": "/bin/sh",
    } | _WINDOWS


def keep_agents(env, *names):
    """Leaves only these CLIs on PATH. Doctor and the first start ask each one, which takes seconds."""
    (folder := Path(env["HOME"]).with_name("agents")).mkdir()
    for name in ("node", *names):
        (folder / name).symlink_to((AGENT_BIN / name).resolve())
    env["PATH"] = env["PATH"].replace(str(AGENT_BIN), str(folder))


def git(folder, *arguments):
    """Run git as a user with an identity and no other settings."""
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"} | _WINDOWS
    done = subprocess.run(["git", *identity, *arguments], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(folder, files, message="Change"):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", message)
    return git(folder, "rev-parse", "HEAD")


def make_repo(folder, files=None):
    """A repository with one commit on main, and no remote."""
    folder.mkdir(parents=True)
    git(folder, "init", "-qb", "main")
    commit(folder, files or {"README.md": "Hello\n", "check.sh": "echo checked\n"}, "Start")
    return folder


def make_clone(parent, files=None, name="app"):
    """The user's checkout, its bare origin, and a colleague's clone that can push to it."""
    colleague = make_repo(parent / f"{name}-colleague", files)
    origin = parent / f"{name}-origin.git"
    git(parent, "clone", "-q", "--bare", str(colleague), str(origin))
    git(colleague, "remote", "add", "origin", str(origin))
    git(parent, "clone", "-q", str(origin), name)
    return parent / name, origin, colleague


def wait_for(condition, seconds=30):
    """The first true value of `condition()`."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "The condition never became true."
        # Each look takes time from what is waited for, so a long wait looks less often.
        time.sleep(min(0.02 + waited / 20, 0.1))
    return value


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path
