"""A `Desk` on a real engine process, with a throwaway machine, a movable clock and a scripted model."""

import json
import shlex
import subprocess
import sys
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

from tests.support.claude_bench import CLEAR, tool
from tests.support.clocked_engine import FileClock
from tests.support.machine import make_repo, scrubbed_env, wait_for
from tests.support.models.scripted_anthropic import ScriptedAnthropic
from yoda_desk.client import connection
from yoda_desk.client.desk import Desk
from yoda_desk.store import items, runs, tasks, transcripts
from yoda_desk.system.paths import Home

ALL_STATES = ("open", "snoozed", "done", "muted")


def finding(key, severity="warning", **more):
    return {"key": key, "title": f"Found {key}", "severity": severity, "detail": "Why.", **more}


def report(*findings, **more):
    """A report with these findings, each a key or a whole finding."""
    listed = [finding(one) if isinstance(one, str) else one for one in findings]
    return {**CLEAR, "status": "findings" if listed else "clear", "findings": listed, **more}


def printing(*findings, **more):
    """A script that prints that report."""
    return f"cat <<'END'\n{json.dumps(report(*findings, **more))}\nEND"


def reporting(*findings, **more):
    """Claude's turn that gives that report."""
    return tool("StructuredOutput", **report(*findings, **more))


def verdict(run):
    return f"{run.outcome}/{run.reason}"


class TestDesk(Desk):
    __test__ = False
    #: Without it, a traceback in the engine's log fails the test.
    errors_expected = False
    #: A command that the engine is started through.
    launcher = ()

    def __init__(self, folder, model):
        super().__init__(Home(folder / "data"))
        self.folder, self.model, self.process = folder, model, None
        self.repo = make_repo(folder / "repo")
        self.env = scrubbed_env(folder / "home") | model.env | {"YODA_DESK_HOME": str(self.home.root)}
        self.clock = FileClock(folder / "clock.json")
        self.clock.write(wall=0, awake=0, zone="UTC")

    # The engine

    def start(self):
        self.launch()
        wait_for(lambda: self.process.poll() is not None or connection.engine_info(self.home))
        self.tick()

    def launch(self):
        """Its login shell has the scripted model's address, as a user's has their key."""
        variables = self.model.env | {"PATH": shlex.quote(self.env["PATH"])}
        exports = "".join(f"export {name}={value}\n" for name, value in variables.items())
        (profile := Path(self.env["HOME"], ".profile")).touch()
        if exports not in profile.read_text():
            profile.write_text(exports + profile.read_text())
        script = Path(__file__).with_name("clocked_engine.py")
        command = [*self.launcher, sys.executable, "-P", script, self.clock.path]
        self.process = subprocess.Popen(command, env=self.env, stdin=subprocess.DEVNULL)

    def stop(self):
        connection.stop_engine(self.home)
        if self.process:
            self.process.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def call(self, method, /, **params):
        """Never starts an engine, which would have the test's own environment."""
        return connection.call(self.home, method, params)

    def tick(self):
        self.call("engine.start")

    # Time

    def now(self):
        return self.clock.now()

    def advance(self, seconds, *, asleep=False):
        """Time passes, in one step. With `asleep`, or backwards, only the wall clock moves."""
        shift = self.clock.read()
        self.clock.write(
            wall=shift["wall"] + seconds, awake=shift["awake"] + (0 if asleep else max(seconds, 0))
        )
        if self.process and self.process.poll() is None:
            self.tick()

    def set_time(self, iso):
        self.advance(datetime.fromisoformat(iso).timestamp() - self.now())

    def come_due(self, record):
        """Go to the task's next time, and return the run that it causes, finished."""
        self.advance(self.record(record).next_run_at - self.now() + 0.01)
        self.settle()
        return self.runs(record)[-1]

    # Tasks and runs

    def add(self, instructions="true", name="task", **keys):
        """A script task in the repository, unless the keys say otherwise."""
        values = {"name": name, "instructions": instructions, "workdir": str(self.repo), "agent": "command"}
        return self.create_task(values | keys, confirm=True)

    def add_claude(self, *turns, name="task", **keys):
        """A task whose model takes these turns; `script` changes them."""
        self.script(name, *turns)
        keys = {"agent": "claude", "model": "sonnet", **keys}
        return self.add(keys.pop("instructions", f"[[script:{name}]] Check."), name, **keys)

    def script(self, name, *turns):
        self.model.scripts[name] = list(turns)

    def change(self, record, **changes):
        return self.update_tasks([record.id], changes, confirm=True)[0]

    def record(self, record):
        return self.read(tasks.with_id, record.id)

    def run(self, record, **options):
        """As a timer would, unless told otherwise. Returns the first folder's run, finished."""
        return self.finished(self.run_now(record.id, **{"attended": False, "unattended": True, **options})[0])

    def finished(self, run):
        return wait_for(lambda: (now := self.read(runs.get, run.id)).state == "finished" and now, 120)

    def settle(self):
        """Until no run or action is under way, and so none can start now."""

        def busy(db):
            return runs.running(db) or items.actions_in(db, "running")

        wait_for(lambda: not self.read(busy) and not self.tick() and not self.read(busy), 120)

    def runs(self, record=None):
        """Oldest first."""
        return self.read(runs.newest, -1, task_id=record and record.id)[::-1]

    def inbox(self, *states):
        return self.read(items.listed, states or ("open",))

    def transcript(self, run):
        return list(transcripts.events(self.home.run_folder(run.id)))

    def close(self):
        self.stop()
        log = self.home.log.read_text() if self.home.log.is_file() else ""
        assert self.errors_expected or "Traceback" not in log, log


@contextmanager
def open_desk(folder):
    """Its engine is not started yet."""
    with ScriptedAnthropic({}) as model, closing(TestDesk(folder, model)) as desk:
        yield desk
