"""Starting this app again, and the small programs that it writes."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import subprocess

#: The flag of `subprocess` that gives a program a hidden console, where it would open a window for one.
NO_WINDOW = 0x08000000 if sys.platform == "win32" else 0


def is_frozen() -> bool:
    """Whether we run from a PyInstaller bundle."""
    return getattr(sys, "frozen", False)


def own_command(*arguments: str, in_foreign_env: bool = False) -> list[str]:
    """`in_foreign_env` is for a start among a task's variables, whose PYTHONPATH is not meant for us."""
    # -P: a yoda_desk folder in the working directory must not be imported in our place.
    return [
        sys.executable,
        *([] if is_frozen() else ["-EP" if in_foreign_env else "-P", "-m", "yoda_desk"]),
        *arguments,
    ]


def windowless_command(*arguments: str) -> list[str]:
    """On Windows, `own_command` through the twin that has no console: pythonw.exe, or yoda-deskw.exe."""
    program, *rest = own_command(*arguments)
    return [str(Path(program).with_stem("yoda-deskw" if is_frozen() else "pythonw")), *rest]


def start_detached(command: list[str], **options: Any) -> "subprocess.Popen[bytes]":
    """It outlives us and our terminal."""
    import subprocess
    import threading

    if sys.platform == "win32":
        options["creationflags"] = NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    # With this, a bundle sets itself up anew, and does not take itself for a part of us.
    options["env"] = {**os.environ, **options.get("env", {}), "PYINSTALLER_RESET_ENVIRONMENT": "1"}
    streams: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = subprocess.Popen(command, start_new_session=True, **streams | options)
    threading.Thread(target=process.wait, name="reaper", daemon=True).start()
    return process


def write_program(path: Path, script: str) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}", encoding="utf-8", newline="\n")
    path.chmod(0o700)
    return path
