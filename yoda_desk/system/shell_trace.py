"""Has bash write down how each command ended, which an exit code hides. See `resources/trace.bash`."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from yoda_desk.domain.runs.pipelines import with_launcher
from yoda_desk.system.launch import write_program

_MAX_BYTES = 32 * 1024 * 1024
#: Ours would make these fire in more places than the script's author meant.
_OWN_TRAPS = re.compile(r"\btrap\b.*\b(ERR|DEBUG|RETURN)\b")
#: Zsh has no such traps, and Codex cannot be told to use another shell than the account's.
_ZSH_TO_BASH = '[[ -z $ZSH_EXECUTION_STRING ]] || exec {bash} -c "$ZSH_EXECUTION_STRING"\n'


class Trace:
    """Keeps its files in `folder`. An agent may write to the traces, and must never write to the script."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._traces = folder, folder / "traces"
        #: What stands before the commands that go through `resources/call.bash`.
        self._launcher = ""

    def start(self, env: Mapping[str, str]) -> dict[str, str]:
        """The variables that switch it on for each `bash -c`."""
        self._traces.mkdir(exist_ok=True)
        ours = {"BASH_ENV": self._copy("trace.bash"), "YODA_TRACE": self._traces.as_posix()}
        # A top-level bash whose input is a socket, as under Node, thinks it is remote, and skips the file.
        ours["SHLVL"] = "1"
        return ours | ({"YODA_BASH_ENV": env["BASH_ENV"]} if env.get("BASH_ENV") else {})

    def start_agent(self, env: Mapping[str, str]) -> dict[str, str]:
        """Its commands run under bash, as they do in the sandbox, also where the user's shell is zsh."""
        ours = self.start(env)
        if Path(env.get("SHELL", "")).name == "zsh" and (bash := shutil.which("bash", path=env.get("PATH"))):
            (self._folder / ".zshenv").write_text(_ZSH_TO_BASH.format(bash=shlex.quote(bash)), "utf-8")
            ours |= {"SHELL": bash, "ZDOTDIR": self._folder.as_posix()}
        return ours

    def _copy(self, resource: str) -> str:
        (path := self._folder / resource).write_bytes((files("yoda_desk.resources") / resource).read_bytes())
        return path.as_posix()

    def start_script(
        self, shell: list[str], text: str, env: Mapping[str, str]
    ) -> tuple[list[str], str, dict[str, str]] | None:
        """The shell and the text to use instead, and the variables. None if this script cannot be traced."""
        program, *options = shell[1:] if Path(shell[0]).name == "env" and shell[1:] else shell
        path = env.get("PATH", os.defpath)
        is_bash, bash = Path(program).name == "bash", shutil.which("bash", path=path)
        sh = shutil.which("sh" if is_bash else program, path=path)
        if not (sh and bash and (is_bash or Path(program).name == "sh")) or _OWN_TRAPS.search(text):
            return None
        shutil.rmtree(self._traces, ignore_errors=True)
        # Only bash has the traps, so it stands in for `sh`, and is told to behave as that does.
        manner = "dash" if Path(sh).resolve().name == "dash" else "posix"
        ours = self.start(env) | {"YODA_TRACE_AS": "bash" if is_bash else manner}
        call = [Path(bash).as_posix(), (self._folder / "call.bash").as_posix()]
        self._launcher = shlex.join([*call, ours["BASH_ENV"], ours["YODA_TRACE"], manner]) + " "
        launching = with_launcher(text, self._launcher)
        if launching != text:
            self._copy("call.bash")
        if (launching != text or "curl" in text) and (curl := shutil.which("curl", path=path)):
            line = shlex.join(["sh", self._copy("curl.sh"), Path(curl).as_posix(), ours["YODA_TRACE"]])
            stand_in = write_program(self._folder / "stand-ins" / "curl", f'exec {line} "$@"\n')
            ours["PATH"] = f"{stand_in.parent}{os.pathsep}{path}"
        return shell if is_bash else [bash, *options], launching, ours

    def read(self) -> dict[str, str]:
        """The trace of each shell so far, by a name of its own."""
        traces = {}
        with suppress(OSError), os.scandir(self._traces) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False):
                    with suppress(OSError), open(entry, "rb", opener=_without_waiting) as file:
                        traces[entry.name] = (file.read(_MAX_BYTES) or b"").decode(errors="replace")
        return {name: text.replace(self._launcher, "") for name, text in traces.items()}

    def discard(self, name: str) -> None:
        with suppress(OSError):
            (self._traces / name).unlink()


def _without_waiting(path: str, flags: int) -> int:
    """A command may have put a pipe or a link in the file's place."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOFOLLOW", 0))
