"""Finds the calls that Codex stopped without telling its client.

We hear nothing of a command that the user's own rules forbid or that Codex's sandbox stops at once, nor of a
call to a tool that the run does not have. Their only trace is in the thread's log, the "rollout".
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from yoda_desk.agents.link import Json

#: In the arguments of `exec_command`, and in the JavaScript through which newer models call it.
_COMMAND = re.compile(r"""\bcmd["']?\s*:\s*("(?:[^"\\]|\\.)*"|'[^']*'|`[^`]*`)""")
_NO_SUCH_TOOL = re.compile(
    r"\Aunsupported (?:custom tool )?call: |^TypeError: tools\.(\w+) is not a function", re.M
)


class Rollout:
    def __init__(self, path: str) -> None:
        self._path = Path(path)
        self._read_to = self._path.stat().st_size if self._path.exists() else 0
        self._commands: dict[str, list[str]] = {}
        self._tools: dict[str, str] = {}
        #: Tools that were called in vain, as `new_results` has found.
        self.unknown_tools: list[str] = []

    def new_results(self) -> Iterator[tuple[str, str]]:
        """Each command that has ended since the last look, with what the model was told of it."""
        for item in self._new_items():
            if "output" in item:
                output = item["output"]
                if not isinstance(output, str):
                    output = "\n".join(part.get("text", "") for part in output)
                tool = self._tools.pop(item.get("call_id", ""), "")
                if (lacking := _NO_SUCH_TOOL.search(output)) and (tool == "exec" or not lacking[1]):
                    self.unknown_tools.append(lacking[1] or tool)
                yield from ((command, output) for command in self._commands.pop(item.get("call_id", ""), ()))
            elif "name" in item and "call_id" in item:
                self._tools[item["call_id"]] = "__".join(filter(None, (item.get("namespace"), item["name"])))
            if item.get("name") in ("exec_command", "exec"):
                literals = _COMMAND.findall(item.get("arguments") or item["input"])
                self._commands[item["call_id"]] = [_unquoted(literal) for literal in literals]

    def _new_items(self) -> Iterator[Json]:
        if not self._path.exists():  # Codex makes it at the first turn
            return
        with self._path.open("rb") as file:
            file.seek(self._read_to)
            while (line := file.readline()).endswith(b"\n"):
                self._read_to += len(line)
                record = msgspec.json.decode(line)
                if record["type"] == "response_item":
                    yield record["payload"]


def _unquoted(literal: str) -> str:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(literal, type=str)
    return literal[1:-1]
