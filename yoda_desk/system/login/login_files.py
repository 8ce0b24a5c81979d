"""The files that tell each system to start a program at login. Each has its own way to mangle a path."""

import plistlib
import re
import shlex
from html import escape  # also for XML, whose own module would load urllib, http and email
from typing import NamedTuple

from yoda_desk.system.launch import windowless_command
from yoda_desk.system.windows import supervisor

RESTART_SECONDS = 5


class Program(NamedTuple):
    name: str
    title: str
    command: list[str]
    env: dict[str, str]
    #: Start it again after any exit but 0.
    restart: bool


def shell_script(program: Program, *, loop: bool) -> str:
    exports = shlex.join(f"{name}={value}" for name, value in program.env.items())
    command = shlex.join(program.command)
    # 126 and 127: the program has been removed.
    looped = f"until {command}; do case $? in 126|127) exit 1;; esac; sleep {RESTART_SECONDS}; done"
    return f"export {exports}; " + (looped if loop else f"exec {command}")


def systemd_unit(program: Program) -> bytes:
    # Through a shell, as systemd refuses a program whose own path holds a quote or a backslash.
    script = shell_script(program, loop=False)
    quoted = script.translate(str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%", "$": "$$"}))
    return f"""[Unit]
Description={program.title}
StartLimitIntervalSec=0

[Service]
ExecStart=/bin/sh -c "{quoted}"
Restart=on-failure
RestartSec={RESTART_SECONDS}
RestartPreventExitStatus=126 127
# One run that uses up the memory must not take the engine with it.
OOMPolicy=continue

[Install]
WantedBy=default.target
""".encode(errors="surrogateescape")


def desktop_entry(program: Program) -> bytes:
    # Escaped twice: as an argument of Exec, and then as a string value.
    argument = re.sub(r'["`$\\]', r"\\\g<0>", shell_script(program, loop=program.restart))
    quoted = argument.translate(str.maketrans({"\\": "\\\\", "\n": "\\n", "\t": "\\t", "%": "%%"}))
    return f"""[Desktop Entry]
Type=Application
Name={program.title}
Exec=/bin/sh -c "{quoted}"
Terminal=false
""".encode(errors="surrogateescape")


def launchd_agent(program: Program) -> bytes:
    return plistlib.dumps(
        {
            "Label": program.name,
            "ProgramArguments": program.command,
            "EnvironmentVariables": program.env,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False} if program.restart else False,
            # The default throttles CPU and disk for the job and for every run under it.
            "ProcessType": "Interactive",
        }
    )


def windows_task(program: Program, user: str) -> bytes:
    word = supervisor.encode(program.command, program.env, RESTART_SECONDS if program.restart else None)
    command, *arguments = windowless_command("--supervise", word)
    return f"""<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>{program.title}</Description></RegistrationInfo>
  <Triggers><LogonTrigger><UserId>{escape(user)}</UserId></LogonTrigger></Triggers>
  <Principals>
    <Principal id="User"><UserId>{escape(user)}</UserId><LogonType>InteractiveToken</LogonType></Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="User">
    <Exec>
      <Command>"{escape(command)}"</Command>
      <Arguments>{" ".join(arguments)}</Arguments>
    </Exec>
  </Actions>
</Task>
""".encode("utf-16")
