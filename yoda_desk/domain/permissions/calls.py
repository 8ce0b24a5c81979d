"""Tool calls, in Claude Code's vocabulary whichever agent makes them."""

from collections.abc import Iterable
from typing import Any, Literal

import msgspec
from msgspec import Struct

#: `allow_run` grants rules to this run alone, and is the usual answer in a reply.
Choice = Literal["allow_once", "allow_run", "allow_always", "deny_once", "deny_always"]


class Call(Struct, frozen=True):
    """Bash {command}, Read, Edit and Write {file_path}, WebFetch {url}, mcp__SERVER__TOOL {...} and so on."""

    tool: str
    input: dict[str, Any]

    @property
    def subject(self) -> str:
        """What the call is about, whole: its command, path, address or arguments."""
        if not self.tool.startswith("mcp__"):
            for name in ("command", "file_path", "notebook_path", "url", "query", "pattern", "skill", "path"):
                if isinstance(value := self.input.get(name), str):
                    return value
        return msgspec.json.encode(self.input).decode()

    @property
    def whole(self) -> str:
        """For a person who decides on it: its subject, and then every other argument."""
        subject = self.subject
        if subject not in self.input.values():
            return msgspec.json.format(subject)
        others = [
            f"{name}: {value if isinstance(value, str) else msgspec.json.encode(value).decode()}"
            for name, value in self.input.items()
            # A command's description is the agent's own claim about it, and does nothing.
            if value != subject and (self.tool, name) != ("Bash", "description")
        ]
        return "\n\n".join([subject, "\n".join(others)]).rstrip("\n")


class Place(Struct, frozen=True):
    """Where a run happens. Rules are read against it, so that they hold in the next worktree too."""

    cwd: str
    #: The top of the worktree, or `cwd` without one. Rules call it "{workspace}".
    root: str
    #: Rules call it "{scratch}".
    scratch: str
    home: str


class Offer(Struct, frozen=True):
    """The rules that would allow a call. It is empty where none would help."""

    #: The default: one for each part of the call that needs one.
    rules: tuple[str, ...] = ()
    #: Each of these allows the call by itself. The narrowest comes first.
    others: tuple[str, ...] = ()

    @classmethod
    def of(cls, rules: Iterable[str], others: Iterable[str]) -> "Offer":
        rules = tuple(rules)
        return cls(rules, tuple(other for other in others if other not in rules))

    @property
    def choices(self) -> list[tuple[str, ...]]:
        return [self.rules, *((other,) for other in self.others)] if self.rules else []


class Denial(Struct, frozen=True, kw_only=True):
    tool: str
    input: dict[str, Any]
    #: The rules of its `offer`. The first `parts` of them are the default.
    offers: tuple[str, ...] = ()
    parts: int = 1
    #: The task's `deny` covers it, or a person just made it.
    expected: bool = False
    #: A later call worked.
    worked_around: bool = False

    @property
    def call(self) -> Call:
        return Call(self.tool, self.input)

    @property
    def offer(self) -> Offer:
        return Offer(self.offers[: self.parts], self.offers[self.parts :])

    @property
    def rule(self) -> str | None:
        return self.offers[0] if self.offers else None


class Approval(Struct, frozen=True, kw_only=True):
    """A call that waits for a person's `Choice`."""

    id: str
    run_id: int
    task: str
    call: Call
    offer: Offer
    expires_at: float
    in_reply: bool = False
