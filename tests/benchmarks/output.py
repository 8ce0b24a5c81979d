"""200 MB from an agent and from a script, beside a loop that only parses the same lines."""

import json
import os
import random
import re
import shlex
import subprocess
import sys
import time
import uuid
from itertools import count, repeat
from pathlib import Path

from tests.benchmarks.desks import running_desk
from tests.benchmarks.measuring import compare, in_turn, limit, milliseconds, rss_megabytes
from tests.benchmarks.whole_runs import run_to_verdict
from tests.support.claude_bench import bash
from tests.support.desk import reporting
from tests.support.machine import AGENT_BIN

_BYTES = 200_000_000
_WORDS = (
    "the",
    "order",
    "was",
    "sent",
    "delivery",
    "recorded",
    "通知",
    "def",
    "self.value",
    '"quoted"',
    "\n",
)


def _samples(desk):
    """The lines with which the real CLI tells of a remark, a call and its result."""
    desk.script("sample", {"text": "TEXT", **bash("cat README.md")})
    command = ["claude", "-p", "[[script:sample]] Go.", "--output-format=stream-json", "--verbose"]
    done = subprocess.run(
        command, env=desk.env, cwd=desk.repo, stdin=subprocess.DEVNULL, capture_output=True, check=True
    )
    events = map(json.loads, done.stdout.splitlines())
    return [event for event in events if event["type"] in ("assistant", "user")][:3]


def _write_flood(path, commands, remark, call, result):
    chance = random.Random(1)
    texts = [" ".join(chance.choices(_WORDS, k=chance.randrange(10, 200))) for _ in range(1000)]
    lines = 0
    with path.open("wb") as file:
        while file.tell() < _BYTES:
            call_id = f"toolu_{uuid.UUID(int=chance.getrandbits(128)).hex}"
            remark["message"]["content"][0]["text"] = chance.choice(texts)
            call["message"]["content"][0] |= {"id": call_id, "input": {"command": next(commands)}}
            result["message"]["content"][0] |= {"tool_use_id": call_id, "content": chance.choice(texts)}
            for event in (remark, call, result):
                file.write(json.dumps(event, ensure_ascii=False, separators=(",", ":")).encode() + b"\n")
            lines += 3
    print(f"{lines:,} lines, of {_BYTES / lines:.0f} bytes on average")


def _parse(path):
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        for line in cat.stdout:
            json.loads(line)


def _peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def _measure(desk, name, task, path, empty):
    """The time of a run without the flood, such as the CLI's start, is taken off."""

    def run_with(source):
        link.unlink(missing_ok=True)
        link.symlink_to(source)
        start = time.perf_counter()
        run = run_to_verdict(desk, task)
        took = (time.perf_counter() - start) * 1000
        for part in desk.home.run_folder(run.id).iterdir():
            part.unlink()
        return took

    link = desk.folder / "flood"
    desk.stop()
    desk.start()
    run_with(empty)
    before = rss_megabytes(desk.process.pid)
    bare, flooded, plain = in_turn(
        5, lambda: run_with(empty), lambda: run_with(path), lambda: milliseconds(_parse, path)
    )
    speeds = (_BYTES / 1000 / took for took in (flooded - bare, plain))
    compare(f"200 MB from {name}", *speeds, "MB/s", at_least=1)
    limit(f"200 MB from {name}: more memory", _peak_megabytes(desk.process.pid) - before, "MB", 20)


def flood():
    with running_desk() as desk:
        path, empty, link = (desk.folder / name for name in ("lines", "empty", "flood"))
        _write_flood(path, repeat("cat README.md"), *(samples := _samples(desk)))
        empty.touch()
        command = [sys.executable, Path(__file__).with_name("flooding_claude.py"), link, AGENT_BIN / "claude"]
        (wrapper := desk.folder / "bin" / "claude").parent.mkdir()
        wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
        wrapper.chmod(0o755)
        desk.env["PATH"] = f"{wrapper.parent}{os.pathsep}{desk.env['PATH']}"
        script = f"""cat {link}; echo '{json.dumps(reporting()["input"])}'"""
        _measure(desk, "a script", desk.add(script, "script", worktree=False), path, empty)
        task = desk.add_claude(bash("cat README.md"), reporting(), worktree=False)
        _measure(desk, "Claude", task, path, empty)
        _write_flood(path, (f"cat src/file{number}.py" for number in count()), *samples)
        _measure(desk, "Claude, no call twice", task, path, empty)
