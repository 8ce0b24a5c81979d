"""Start at login, for the engine of one data folder and its tray app. These calls block."""

import os
import subprocess
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from yoda_desk.domain.errors import YodaError
from yoda_desk.domain.language import tr
from yoda_desk.system.environment import own_path
from yoda_desk.system.launch import NO_WINDOW, own_command, start_detached
from yoda_desk.system.login import login_files
from yoda_desk.system.login.login_files import Program
from yoda_desk.system.paths import HOME_VARIABLE, Home, locked

_TOOL_TIMEOUT_SECONDS = 20


def is_enabled(home: Home) -> bool:
    engine, _ = _programs(home)
    if sys.platform == "win32":
        return _task_file(home, engine).exists() and _works("schtasks", "/Query", "/TN", engine.name)
    if sys.platform == "darwin":
        return _agent_file(engine).exists()
    return _unit_link(engine).exists() or _desktop_file(engine).exists()


def start(home: Home) -> bool:
    """Have the supervisor start the engine, unless it has already. False if there is none, or it refuses."""
    engine, _ = _programs(home)
    if not is_enabled(home):
        return False
    if sys.platform == "win32":
        return _works("schtasks", "/Run", "/TN", engine.name)
    if sys.platform == "darwin":
        return _start_agent(engine)
    if _unit_link(engine).exists():
        return _works("systemctl", "--user", "start", _unit_file(engine).name)
    start_detached(["/bin/sh", "-c", login_files.shell_script(engine, loop=True)], cwd=home.root)
    return True


def is_watching(home: Home) -> bool:
    """Whether a crash of the engine would be followed by a restart."""
    try:
        with locked(home.supervised):
            return False
    except TimeoutError:
        return True
    except FileNotFoundError:  # there is no data folder yet
        return False


def enable(home: Home) -> str:
    """Install it, or bring it up to date, and say what was installed."""
    engine, tray = _programs(home)
    with _explained(tr("Start at login could not be turned on: {error}")):
        if sys.platform == "win32":
            return _enable_windows(home, engine, tray)
        if sys.platform == "darwin":
            return _enable_macos(engine, tray)
        return _enable_linux(engine, tray)


def disable(home: Home) -> None:
    """Remove it. An engine that is running goes on."""
    with _explained(tr("Start at login could not be turned off: {error}")):
        for program in _programs(home):
            if sys.platform == "win32":
                if _works("schtasks", "/Query", "/TN", program.name):
                    _run("schtasks", "/Delete", "/TN", program.name, "/F")
                _task_file(home, program).unlink(missing_ok=True)
            elif sys.platform == "darwin":
                _agent_file(program).unlink(missing_ok=True)  # `launchctl bootout` would end it
            else:
                _desktop_file(program).unlink(missing_ok=True)
                _remove_unit(program)


def _programs(home: Home) -> tuple[Program, Program]:
    folder = f"{zlib.crc32(os.fsencode(home.root)):08x}"
    env = {HOME_VARIABLE: str(home.root), "PATH": own_path()}
    serve = own_command("engine", "serve", "--standby")
    return (
        Program(f"yoda-desk-engine-{folder}", "Yoda Desk engine", serve, env, restart=True),
        Program(f"yoda-desk-tray-{folder}", "Yoda Desk", own_command("--tray"), env, restart=False),
    )


def _enable_linux(engine: Program, tray: Program) -> str:
    also = ""
    if os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        _write(_desktop_file(tray), login_files.desktop_entry(tray))
        also = " " + tr("Installed {file} for the tray app.").format(file=_desktop_file(tray))
    if not _works("systemctl", "--user", "show-environment"):
        _remove_unit(engine)
        _write(_desktop_file(engine), login_files.desktop_entry(engine))
        return (
            tr("Installed {file}. It takes effect when the engine next starts.").format(
                file=_desktop_file(engine)
            )
            + also
        )
    unit = _unit_file(engine)
    _write(unit, login_files.systemd_unit(engine))
    try:
        _run("systemctl", "--user", "daemon-reload")
        _run("systemctl", "--user", "enable", "--now", unit.name)
    except YodaError:
        _remove_unit(engine)
        _desktop_file(tray).unlink(missing_ok=True)
        raise
    _desktop_file(engine).unlink(missing_ok=True)
    return (
        tr("Installed the systemd user unit {file}.").format(file=unit)
        + f"{also} "
        + tr("To keep the engine running after logout: loginctl enable-linger")
    )


def _remove_unit(program: Program) -> None:
    _unit_link(program).unlink(missing_ok=True)
    if _unit_file(program).exists():
        _unit_file(program).unlink()
        _works("systemctl", "--user", "daemon-reload")


def _enable_macos(engine: Program, tray: Program) -> str:
    for program in (engine, tray):
        _write(_agent_file(program), login_files.launchd_agent(program))
    _start_agent(engine)
    return tr("Installed the launchd agents {engine} and {tray}.").format(
        engine=_agent_file(engine), tray=_agent_file(tray)
    )


def _start_agent(program: Program) -> bool:
    # Over SSH there may be no such domain; the agent then loads at the next login.
    domain = f"gui/{Path.home().stat().st_uid}"
    return _works("launchctl", "bootstrap", domain, str(_agent_file(program))) or _works(
        "launchctl", "kickstart", f"{domain}/{program.name}"
    )


def _enable_windows(home: Home, engine: Program, tray: Program) -> str:
    user = f"{os.environ.get('USERDOMAIN', '.')}\\{os.getlogin()}"
    for program in (engine, tray):
        definition = _task_file(home, program)
        _write(definition, login_files.windows_task(program, user))
        _run("schtasks", "/Create", "/TN", program.name, "/XML", str(definition), "/F")
    _run("schtasks", "/Run", "/TN", engine.name)
    return tr("Installed the scheduled tasks {engine} and {tray}.").format(engine=engine.name, tray=tray.name)


def _config_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _unit_file(program: Program) -> Path:
    return _config_folder() / "systemd" / "user" / f"{program.name}.service"


def _unit_link(program: Program) -> Path:
    """What `systemctl enable` makes."""
    unit = _unit_file(program)
    return unit.parent / "default.target.wants" / unit.name


def _desktop_file(program: Program) -> Path:
    return _config_folder() / "autostart" / f"{program.name}.desktop"


def _agent_file(program: Program) -> Path:
    return Path.home() / "Library" / "LaunchAgents" / f"{program.name}.plist"


def _task_file(home: Home, program: Program) -> Path:
    return home.root / f"{program.name}.xml"


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".new")
    draft.write_bytes(content)
    draft.replace(path)


def _run(*command: str) -> None:
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_TOOL_TIMEOUT_SECONDS,
            creationflags=NO_WINDOW,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise YodaError(str(error)) from error
    if done.returncode:
        raise YodaError(
            tr("{command} said: {error}").format(
                command=command[0], error=(done.stderr or done.stdout).strip()
            )
        )


def _works(*command: str) -> bool:
    try:
        _run(*command)
    except YodaError:
        return False
    return True


@contextmanager
def _explained(problem: str) -> Iterator[None]:
    try:
        yield
    except (OSError, YodaError) as error:
        raise YodaError(problem.format(error=error)) from error
