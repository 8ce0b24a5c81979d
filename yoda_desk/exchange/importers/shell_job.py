"""A shell command that calls an agent, as a task."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from yoda_desk.domain.errors import InputError
from yoda_desk.domain.language import tr, tr_later
from yoda_desk.domain.permissions.programs import SHELLS
from yoda_desk.domain.tasks.proposal import Note
from yoda_desk.exchange.importers.agent_call import AGENTS, is_unattended, read_call
from yoda_desk.exchange.importers.permissions import what_it_needs
from yoda_desk.exchange.importers.shell_line import Command, commands_of, value_of
from yoda_desk.exchange.importers.source import Source, name_from, no_folder, read_text

SETTING = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)\s*=\s*(.*)")
_AGENT = re.compile(rf"\b({'|'.join(AGENTS)})\b", re.IGNORECASE)
#: Cron's own, and those that a run gets from the user's login.
_UNNEEDED = ("MAILTO", "MAILFROM", "PATH", "SHELL", "HOME", "LOGNAME", "USER", "CRON_TZ")
_MOVES = ("cd", "pushd", "popd")
_KEYWORDS = ("if", "then", "elif", "else", "while", "until", "do", "!", "builtin", "command")
_UNKNOWN_FOLDER = tr_later("its folder is known only when it runs")


def names_agent(line: str, variables: dict[str, str]) -> bool:
    """Also as in `$AI -p "…"`, below AI=/usr/bin/claude."""
    values = [variables.get(name, "") for name in re.findall(r"\$\{?(\w+)", line)]
    return any(map(_AGENT.search, [line, *values]))


def no_agent() -> InputError:
    return InputError(
        tr(
            "it does not call claude, codex, gemini or opencode itself. "
            'To run it here all the same, make a task with agent = "command"'
        )
    )


def _never_read(name: str) -> str:
    """A file that goes into a variable is most often a secret."""
    raise InputError(tr("it reads {name}").format(name=name))


class ShellJob:
    def __init__(self, source: Source, variables: dict[str, str], folder: str) -> None:
        self._source, self._variables, self._folder = source, dict(variables), folder
        self._notes: list[Note] = []
        #: By name only: an argument or a value may be a secret.
        self._dropped = [
            tr("the variable {name}").format(name=name) for name in variables if name not in _UNNEEDED
        ]

    def read(self, text: str, piped: str = "") -> tuple[dict[str, Any], list[Note], list[object]]:
        """The task's values, the notes, and what tells this job from any other."""
        commands = [inner for command in commands_of(text) for inner in self._unwrapped(command)]
        calls = [(index, at) for index, one in enumerate(commands) if (at := self._agent_at(one)) is not None]
        if not calls:
            raise no_agent()
        if len(calls) > 1:
            raise InputError(tr("it has {count} calls of an agent; a task is one").format(count=len(calls)))
        [(index, at)] = calls
        own, before = commands[index], commands[:index]
        feeder = before.pop() if own.joint == "|" and before else None
        for command in before:
            self._precede(command, command.affects(own))
        self._drop_wrappers(own.words[:at])
        self._dropped += [
            tr("the command {name}").format(name=self._program(one.words[0])) for one in commands[index + 1 :]
        ]
        program, *arguments = (part for word in own.words[at:] for part in self._split(word))
        call = read_call(self._program(program), [self._value(word) for word in arguments])
        given = [call.prompt, self._input(own, feeder, is_prompt=not call.prompt) or piped]
        if not (prompt := "\n\n".join(filter(None, given))).strip():
            raise InputError(tr("it has no prompt"))
        folder = self._path(call.folder)
        values = {"name": name_from(prompt), "instructions": prompt, "workdir": folder} | call.values
        if folder == "/":  # where launchd starts a job that names none
            values["workdir"] = None
            self._notes.append(no_folder())
        if folders := call.values.get("also_read"):
            values["also_read"] = [*map(self._path, folders)]
            self._notes.append(Note(tr("Its further folders can be read, but not changed.")))
        needed, notes = what_it_needs(values, self._source)
        if dropped := [*self._dropped, *call.dropped]:
            notes.append(
                Note(tr("Not carried over: {names}.").format(names=tr(", ").join(dict.fromkeys(dropped))))
            )
        # The prompt as typed, so that a file that it is read from may change.
        typed = [self._folder, own.words[at + 1 :], own.input_file, feeder and feeder.words, piped]
        return values | needed, [*self._notes, *notes], [*typed]

    def _value(self, word: str) -> str:
        return value_of(word, self._variables, self._read_file)

    def _split(self, word: str) -> list[str]:
        """A variable without quotes stands for each of the words in it."""
        bare = re.fullmatch(r"\$(\w+)|\$\{(\w+)\}", word)
        value = self._variables.get(bare[1] or bare[2]) if bare else None
        return [word] if value is None else [*map(shlex.quote, value.split())]

    def _path(self, path: str) -> str:
        return Path(os.path.normpath(Path(self._folder, path))).as_posix()

    def _read_file(self, name: str) -> str:
        path = self._path(name)
        try:
            text = read_text(Path(path))
        except InputError as error:
            raise InputError(tr("it reads {path}: {error}").format(path=path, error=error)) from None
        self._notes.append(
            Note(
                tr("The text of {path} is copied. Later changes to that file do not count.").format(path=path)
            )
        )
        return text

    def _program(self, word: str) -> str:
        """Its bare name, whatever folder it is in."""
        if setting := SETTING.match(word):
            return setting[1][:40]  # never the value, which may be a secret
        name = [*self._split(word), ""][0].strip("\"'").rpartition("/")[2]
        if name.startswith("$"):
            name = self._variables.get(name.strip("${}"), name).rpartition("/")[2]
        return name.partition("=")[0].split(" ")[0][:40]

    def _unwrapped(self, command: Command) -> list[Command]:
        """The commands inside `bash -lc '…'`."""
        *start, script = command.words
        has_agent = names_agent(script, self._variables)
        if len(start) > 1 and re.fullmatch("-[a-z]*c", start[-1]) and has_agent:
            shells = [at for at, word in enumerate(start) if self._program(word) in SHELLS]
            if shells and command.joint != "|" and not command.input_file:
                self._drop_wrappers(start[: shells[-1]])
                return [
                    replace(inner, subshells=(*command.subshells, *inner.subshells))
                    for inner in commands_of(self._value(script))
                ]
        return [command]

    def _agent_at(self, command: Command) -> int | None:
        for at, word in enumerate(command.words):
            if is_unattended(self._program(word), command.words[at + 1 :], command.joint == "|"):
                if self._program(command.words[0]) in ("ssh", "docker", "podman", "kubectl", "sudo", "echo"):
                    raise InputError(
                        tr("the call is an argument of {program}").format(
                            program=self._program(command.words[0])
                        )
                    )
                return at
        return None

    def _precede(self, command: Command, lasts: bool) -> None:
        name, words = self._program(command.words[0]), command.words
        if lasts and (name in _MOVES or (name in _KEYWORDS and any(word in _MOVES for word in words))):
            if name not in ("cd", "pushd") or command.joint == "||" or words[-1] == "-":
                raise InputError(tr(_UNKNOWN_FOLDER))
            self._folder = self._path(self._value(words[-1])) if words[1:] else self._variables["HOME"]
        elif lasts and all(settings := [SETTING.fullmatch(word) for word in words[name == "export" :]]):
            self._drop_wrappers(words[name == "export" :])
            for setting in filter(None, settings):
                self._assign(setting[1], setting[2])
        else:
            self._dropped.append(tr("the command {name}").format(name=name))

    def _assign(self, name: str, word: str) -> None:
        try:
            self._variables[name] = value_of(word, self._variables, _never_read)
        except InputError:
            if name == "HOME":
                raise
            self._variables.pop(name, None)  # a word that needs it is refused in its turn

    def _drop_wrappers(self, words: Sequence[str]) -> None:
        """What stands before a program: variables, and such as `timeout 10m`."""
        if "env" in map(self._program, words) and any(word.startswith(("-C", "--chdir")) for word in words):
            raise InputError(tr(_UNKNOWN_FOLDER))
        names = [found[1] for word in words if (found := SETTING.fullmatch(word))]
        self._dropped += [
            tr("the variable {name}").format(name=name) for name in names if name not in _UNNEEDED
        ]
        programs = [self._program(word) for word in words if not SETTING.fullmatch(word)]
        self._dropped += [
            tr("the command {name}").format(name=name) for name in programs if name not in ("env", "exec")
        ][:1]

    def _input(self, own: Command, feeder: Command | None, is_prompt: bool) -> str:
        """Beside a prompt, a file is data that changes, so a copy of it would not do."""
        if own.input_file and own.input_file != "/dev/null":
            feeder = Command(words=["cat", own.input_file])
        if not feeder:
            return ""
        name, arguments = self._program(feeder.words[0]), feeder.words[1:]
        if feeder.joint != "|" and arguments and not arguments[0].startswith("-"):
            if name == "echo":
                return " ".join(map(self._value, arguments))
            if name == "cat" and is_prompt and len(arguments) == 1:
                return self._read_file(self._value(arguments[0])).rstrip("\n")
        raise InputError(
            tr("its input comes from {name}. Make it by hand, with that command as its gate").format(
                name=name
            )
        )
