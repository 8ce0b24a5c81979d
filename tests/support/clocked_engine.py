"""The real engine, on a clock that a test can move: `python clocked_engine.py CLOCK_FILE`."""

import json
import os
import sys
from pathlib import Path
from zoneinfo import ZoneInfo

from yoda_desk.engine.main import serve
from yoda_desk.system import installation
from yoda_desk.system.clock import Clock


class FileClock(Clock):
    """The machine's clocks, shifted by what the file says."""

    def __init__(self, path):
        self.path = path

    def read(self):
        return json.loads(self.path.read_bytes())

    def now(self):
        return super().now() + self.read()["wall"]

    def awake(self):
        return super().awake() + self.read()["awake"]

    def zone(self):
        return ZoneInfo(self.read()["zone"])

    def write(self, **values):
        new = self.path.with_suffix(".new")
        new.write_text(json.dumps((self.read() if self.path.exists() else {}) | values))
        new.replace(self.path)


if __name__ == "__main__":
    # A restart for a file that was saved during the test would lose this clock.
    installation.fingerprint = int
    if "YODA_TEST_AS_MACOS" in os.environ:
        from yoda_desk.system.sandbox import choice, layout

        choice.is_agents_own = lambda: True
        layout._SYSTEM_SECRETS = ()  # nobody works as root on a Mac
    sys.exit(serve(detached=True, clock=FileClock(Path(sys.argv[1]))))
