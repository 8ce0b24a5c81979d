"""The installed command's engine on a throwaway machine, and data of a chosen size for it."""

import hashlib
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

from tests.support.agent_desk import AgentDesk
from tests.support.desk import TestDesk, finding, printing
from tests.support.history import add_past_runs
from tests.support.machine import wait_for
from tests.support.models.scripted_anthropic import ScriptedAnthropic
from tests.support.rigs import RIGS
from yoda_desk.domain.duration import HOUR
from yoda_desk.domain.runs.run import Run
from yoda_desk.domain.tasks.task import TaskRecord
from yoda_desk.store import backups
from yoda_desk.store.database import MIGRATIONS

YODA_DESK = str(Path(sys.executable).with_name("yoda-desk"))
_KEPT = Path.home() / ".cache" / "yoda-desk-benchmarks"
#: Well before its tasks come due.
_KEPT_SECONDS = 6 * HOUR
_SUMMARY = "Compared the lock file with the advisories, ran the tests, and found nothing new."
_DETAIL = (
    "Order `A-1042` was sent, and **no delivery** was recorded.\n\n"
    "- Sent at 09:14, [as the log says](https://example.com/log)\n- 通知沒有送達\n\n"
    "```\n550 mailbox unavailable\n```\n\nAsk the customer for another address, and send it again."
)


class Size(NamedTuple):
    tasks: int
    runs: int
    findings: int
    diff_lines: int
    queue_items: int
    transcript_bytes: int


SMALL = Size(tasks=3, runs=100, findings=20, diff_lines=50, queue_items=100, transcript_bytes=20_000)
USUAL = Size(
    tasks=25, runs=100_000, findings=200, diff_lines=5_000, queue_items=1_000, transcript_bytes=20_000_000
)
TENFOLD = Size(*(10 * number for number in USUAL))


class Data(NamedTuple):
    size: Size
    tasks: list[TaskRecord]
    #: The run with the most findings, and the one with the diff and the transcript.
    report: Run
    changed: Run
    #: Paused, with its items waiting.
    queue: TaskRecord


class _Desk(TestDesk):
    def launch(self):
        exports = "".join(f"export {name}={value}\n" for name, value in self.model.env.items())
        Path(self.env["HOME"], ".profile").write_text(exports)
        command = [YODA_DESK, "engine", "serve", "--detached"]
        self.process = subprocess.Popen(command, env=self.env, stdin=subprocess.DEVNULL)


@contextmanager
def _desk_in(folder):
    with ScriptedAnthropic({}) as model, closing(_Desk(folder, model)) as desk:
        yield desk


@contextmanager
def running_desk():
    with tempfile.TemporaryDirectory(prefix="yoda-") as folder, _desk_in(Path(folder)) as desk:
        desk.start()
        yield desk


@contextmanager
def filled_desk(size):
    """Yields it and its `Data`. They are made once, and copied back to the same path for each row."""
    recipe = b"".join(path.read_bytes() for path in (Path(__file__), *sorted(MIGRATIONS.glob("*.sql"))))
    version, folder = hashlib.sha256(recipe).hexdigest()[:12], _KEPT / str(size.runs) / "desk"
    kept, about = folder.with_name("kept"), folder.with_name(f"{version}.pickle")
    is_fresh = about.exists() and about.stat().st_mtime > time.time() - _KEPT_SECONDS
    shutil.rmtree(folder if is_fresh else folder.parent, ignore_errors=True)
    with _desk_in(folder) as desk:
        if is_fresh:
            shutil.rmtree(folder)
            shutil.copytree(kept, folder, symlinks=True)
        else:
            desk.start()
            data = _fill(desk, size)
            desk.stop()
            shutil.copytree(folder, kept, symlinks=True)
            about.write_bytes(pickle.dumps(data))
        os.sync()  # or what is timed would wait for the disk to take all this
        desk.start()
        yield desk, pickle.loads(about.read_bytes())
    shutil.rmtree(folder)


@contextmanager
def running_agent(name, *, as_on_macos=False):
    kind = TestDesk if as_on_macos else _Desk  # only the tests' engine can be told that it is on a Mac
    with (
        tempfile.TemporaryDirectory(prefix="yoda-") as folder,
        closing(kind(Path(folder), SimpleNamespace(env={}))) as desk,
        RIGS[name](Path(desk.env["HOME"])) as rig,
    ):
        desk.launcher = ("env", "YODA_TEST_AS_MACOS=1") if as_on_macos else ()
        desk.start()
        yield AgentDesk(desk, rig)


def run_command(desk, *arguments, code=0):
    done = subprocess.run([YODA_DESK, *map(str, arguments)], env=desk.env, capture_output=True)
    assert done.returncode == code, done.stderr


def add_tasks(desk, count):
    """Daily ones, none of which comes due while we measure."""
    later = datetime.now().astimezone() + timedelta(hours=12)
    schedules = (f"daily at {later.hour}:{number % 60:02}" for number in range(count))
    added = [desk.add(name=f"task {number}", schedule=one) for number, one in enumerate(schedules)]
    wait_for(lambda: backups.last_daily(desk.home.backups))
    return added


def _fill(desk, size):
    """The history is that of tasks which each ran hourly. The engine is started anew on it."""
    tasks = add_tasks(desk, size.tasks)
    quiet = desk.run(tasks[0])
    desk.stop()
    task_ids = [task.id for task in tasks]
    add_past_runs(desk, quiet, size.runs, task_ids=task_ids, apart=HOUR / size.tasks, summary=_SUMMARY)
    desk.start()
    for first in range(0, size.findings, 200):
        keys = range(first, min(first + 200, size.findings))
        script = printing(
            *(finding(f"order-{key}", detail=_DETAIL.replace("1042", str(key))) for key in keys)
        )
        report = desk.run(desk.add(script, f"audit {first}", worktree=False))
    log = f"yes 'a line of a log' | head -c {size.transcript_bytes} >&2"
    changed = desk.run(desk.add(f"{log}; seq -f 'line %g of the report' {size.diff_lines} > lines", "writer"))
    keys = {"each": f"seq {size.queue_items}", "each_limit": size.queue_items, "worktree": False}
    desk.run(queue := desk.add(name="queue", **keys))
    desk.pause_tasks([queue.id])
    desk.settle()
    return Data(size, tasks, report, changed, queue)
