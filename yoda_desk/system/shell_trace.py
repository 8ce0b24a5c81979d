"""Has bash write down how each command ended, which an exit code hides. See `resources/trace.bash`."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

_MAX_BYTES = 32 * 1024 * 1024
#: Our traps would make a script's own fire in more places, and the trace would count against its file limit.
_UNWATCHABLE = re.compile(r"\btrap\b.*\b(ERR|DEBUG|RETURN)\b|\bulimit\b.*-f")
#: Plain variables to dash, which bash keeps for itself.
_SETS_BASHS_OWN = re.compile(
    r"(?<![\w$-])(E?UID|GROUPS|SECONDS|RANDOM)=|\b(read|for) .*(?<![\w$])(E?UID|GROUPS)\b"
)
#: Zsh has no such traps, and Codex cannot be told to use another shell than the account's.
_ZSH_TO_BASH = '[[ -z $ZSH_EXECUTION_STRING ]] || exec {bash} -c "$ZSH_EXECUTION_STRING"\n'


class Trace:
    """Keeps its files in `folder`. An agent may write to the traces, and must never write to the script."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._traces = folder, folder / "traces"

    def _start(self, env: Mapping[str, str]) -> dict[str, str]:
        """The variables that switch it on."""
        self._traces.mkdir(exist_ok=True)
        script = self._folder / "trace.bash"
        script.write_bytes((files("yoda_desk.resources") / script.name).read_bytes())
        ours = {"BASH_ENV": script.as_posix(), "YODA_TRACE": self._traces.as_posix()}
        return ours | ({"YODA_BASH_ENV": env["BASH_ENV"]} if env.get("BASH_ENV") else {})

    def start_agent(self, env: Mapping[str, str], heeds_shell: bool) -> dict[str, str]:
        """For each `bash -c`. Commands run under bash, as in the sandbox, also where the user has zsh.

        An agent that heeds $SHELL keeps a real zsh for its MCP servers and hooks.
        """
        # A top-level bash whose input is a socket, as under Node, thinks it is remote, and skips the file.
        ours = self._start(env) | {"SHLVL": "1"}
        if Path(env.get("SHELL", "")).name == "zsh" and (bash := shutil.which("bash", path=env.get("PATH"))):
            ours["SHELL"] = bash
            if not heeds_shell:
                (self._folder / ".zshenv").write_text(_ZSH_TO_BASH.format(bash=shlex.quote(bash)), "utf-8")
                ours["ZDOTDIR"] = self._folder.as_posix()
        return ours

    def start_script(
        self, shell: list[str], text: str, env: Mapping[str, str]
    ) -> tuple[list[str], dict[str, str]] | None:
        """The shell to use instead, and its variables. None if this script cannot be traced."""
        program, *options = shell[1:] if Path(shell[0]).name == "env" and shell[1:] else shell
        path = env.get("PATH", os.defpath)
        named, bash = shutil.which(program, path=path), shutil.which("bash", path=path)
        if not (named and bash) or _UNWATCHABLE.search(text):
            return None
        shutil.rmtree(self._traces, ignore_errors=True)
        if Path(program).name == "bash":
            return shell, self._start(env) | {"YODA_TRACE_AS": "bash"}
        # Only bash has the traps, so it stands in for `sh`, and is told to behave as that does.
        manner = "dash" if Path(named).resolve().name == "dash" else "posix"
        if Path(program).name != "sh" or (manner == "dash" and _SETS_BASHS_OWN.search(text)):
            return None
        return [bash, *options], self._start(env) | {"YODA_TRACE_AS": manner}

    def read(self) -> dict[str, str]:
        """The trace of each shell so far, by a name of its own."""
        traces = {}
        with suppress(OSError), os.scandir(self._traces) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False):
                    with suppress(OSError), open(entry, "rb", opener=_without_waiting) as file:
                        traces[entry.name] = (file.read(_MAX_BYTES) or b"").decode(errors="replace")
        return traces

    def discard(self, name: str) -> None:
        with suppress(OSError):
            (self._traces / name).unlink()


def _without_waiting(path: str, flags: int) -> int:
    """A command may have put a pipe or a link in the file's place."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOFOLLOW", 0))
