"""Where everything is kept: our own data with its locks, and the settings of the agents."""

import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

HOME_VARIABLE = "YODA_DESK_HOME"


class Home:
    """The data folder. One engine serves each."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.database = root / "yoda.db"
        self.backups = root / "backups"
        self.worktrees = root / "worktrees"
        self.runs = root / "runs"
        #: Scratch folders and other files that last as long as their run.
        self.temporary = root / "tmp"
        self.log = root / "engine.log"
        self.lock = root / "engine.lock"
        #: Held by the engine that the supervisor has started, also while it stands by for another.
        self.supervised = root / "engine.supervised"
        self.socket = root / "engine.sock"
        #: Holds the engine's pid, and is touched while it works. One that is left over tells of a crash.
        self.heartbeat = root / "engine.alive"
        #: With this file, the next start sets the database aside.
        self.damage_mark = root / "yoda.damaged"
        #: Exists after a deliberate stop, which no watchdog may undo.
        self.stop_mark = root / "engine.stopped"

    @classmethod
    def find(cls) -> "Home":
        if chosen := os.environ.get(HOME_VARIABLE):
            return cls(Path(chosen).expanduser().resolve())
        import platformdirs

        return cls(platformdirs.user_data_path("yoda-desk", appauthor=False).resolve())

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)

    def run_folder(self, run_id: int) -> Path:
        return self.runs / str(run_id)

    def attachments(self, run_id: int) -> Path:
        return self.run_folder(run_id) / "attachments"


def user_home(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def claude_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or user_home(env) / ".claude")


def claude_state_file(env: Mapping[str, str]) -> Path:
    """It lies beside the usual folder, but inside one that the variable names."""
    return Path(env.get("CLAUDE_CONFIG_DIR") or user_home(env), ".claude.json")


def codex_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("CODEX_HOME") or user_home(env) / ".codex")


def gemini_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("GEMINI_CLI_HOME") or user_home(env), ".gemini")


def opencode_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("XDG_CONFIG_HOME") or user_home(env) / ".config", "opencode")


@contextmanager
def locked(path: Path, patience: float = 0, pause: float = 0.05) -> Iterator[None]:
    """Holds a lock that ends with the process. TimeoutError if another holds it for `patience` seconds."""
    if sys.platform == "win32":
        import filelock

        with filelock.FileLock(path).acquire(patience, pause):
            yield
    else:
        # Here it is one system call, for which that library would add a megabyte to the idle engine.
        import fcntl

        deadline = time.monotonic() + patience
        with path.open("ab", buffering=0) as file:
            while True:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() >= deadline:
                        raise TimeoutError(path) from None
                    time.sleep(pause)
            yield
