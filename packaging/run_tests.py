#!/usr/bin/env python3
"""Installs what the tests need, if that is not done yet, and runs pytest with the arguments given.

With YODA_TEST_AGENTS=oldest, the agent CLIs are the oldest that the app accepts.
"""

import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import bootstrap

AGENT_CLIS = bootstrap.ROOT / "tests" / "agent_clis" / os.environ.get("YODA_TEST_AGENTS", "")
# Each puts its CLI's binary for this system in place.
INSTALL_SCRIPTS = ("@anthropic-ai/claude-code/install.cjs", "opencode-ai/postinstall.mjs")

# The programs that the tests start on Linux, and the Debian package that has each.
TEST_PROGRAMS = {
    "Xvfb": "xvfb",
    "bwrap": "bubblewrap",
    "curl": "curl",
    "dbus-run-session": "dbus",
    "desktop-file-validate": "desktop-file-utils",
    "dunst": "dunst",
    "fc-list": "fontconfig",
    "git-crypt": "git-crypt",
    "zsh": "zsh",
    "git-lfs": "git-lfs",
    "gnome-keyring-daemon": "gnome-keyring",
    "ip": "iproute2",
    "openbox": "openbox",
    "socat": "socat",
    "tmux": "tmux",
    "trayer": "trayer",
    "xauth": "xauth",
    "xdotool": "xdotool",
}


def missing_system_packages():
    path = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"])
    missing = [package for program, package in TEST_PROGRAMS.items() if not shutil.which(program, path=path)]
    if "fontconfig" in missing or not bootstrap.run("fc-list", "Noto Sans CJK TC"):
        missing.append("fonts-noto-cjk")
    return bootstrap.missing_qt_packages() + missing


def install_agent_clis(npm):
    stamp = AGENT_CLIS / "node_modules" / ".stamp"
    lock = AGENT_CLIS / "package-lock.json"
    # The oldest CLIs have no lock: a mirror may lack their builds for other systems, which `npm ci` wants.
    how, pins = (["ci"], lock) if lock.exists() else (["install", "--no-package-lock"], "package.json")
    with bootstrap.stamped(stamp, AGENT_CLIS / pins) as due:
        if not due:
            return
        bootstrap.say(f"Installing the agent CLIs into {AGENT_CLIS.relative_to(bootstrap.ROOT)}")
        # Whether npm runs install scripts depends on its version and settings, so it runs none, and we
        # run the two that matter. The others compile optional parts of Gemini CLI.
        bootstrap.run(npm, *how, "--ignore-scripts", "--include=optional", "--no-audit", cwd=AGENT_CLIS)
        node = bootstrap.run("node", "--print", "process.execPath").strip()  # past a version manager's shim
        programs = AGENT_CLIS / "node_modules" / ".bin"
        if os.name != "nt":  # a test's PATH has only this folder and the system's
            (programs / "node").unlink(missing_ok=True)
            (programs / "node").symlink_to(node)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:  # not the user's own sign-in
            env = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
            env |= dict.fromkeys(("HOME", "USERPROFILE", "TEMP"), home)
            for script in INSTALL_SCRIPTS:
                bootstrap.run(node, programs.parent / script, cwd=home, env=env)
            # The binaries are optional packages, which npm leaves out without a word if they fail.
            for name in ("claude", "codex", "gemini", "opencode"):
                bootstrap.run(shutil.which(name, path=programs), "--version", cwd=home, env=env)


def prepare():
    npm = shutil.which("npm")
    if not npm:
        raise bootstrap.SetupError("The tests need Node.js 20 or newer, with npm, for the agent CLIs.")
    bootstrap.make_venv()
    with ThreadPoolExecutor() as pool:
        steps = [
            pool.submit(install_agent_clis, npm),
            pool.submit(bootstrap.install_python_packages, "dev"),
        ]
        if sys.platform == "linux":
            bootstrap.install_system_packages(missing_system_packages())
        for step in steps:
            step.result()


if __name__ == "__main__":
    os.chdir(bootstrap.ROOT)
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # One more keeps the cores busy while a test waits, such as for an agent's next try.
    pytest = [bootstrap.PYTHON, "-m", "pytest", f"--numprocesses={cores + 1}", "--dist=worksteal"]
    bootstrap.hand_over(prepare, [*pytest, *sys.argv[1:]])
