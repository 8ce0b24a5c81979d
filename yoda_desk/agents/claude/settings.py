"""The user's and the project's Claude Code files, which we read and never write."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from yoda_desk.agents import skills
from yoda_desk.agents.claude.messages import Json, ListedRule
from yoda_desk.domain.permissions import rule_syntax
from yoda_desk.domain.permissions.calls import Place
from yoda_desk.system.checkouts import checkout_around, git_folders
from yoda_desk.system.paths import claude_folder, claude_state_file

#: Project settings that run nothing, or that a run overrides. Any other might run code, as `env` can.
_SAFE_KEYS = {
    *("$schema", "permissions", "hooks", "model", "language", "attribution", "includeCoAuthoredBy"),
    *("enableAllProjectMcpServers", "enabledMcpjsonServers", "disabledMcpjsonServers"),
}
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)\n---[ \t]*$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Limits:
    """What the CLI's settings hold that a run must answer for."""

    #: Everyone's (behaviour, rule) for "deny" and "ask", which the lock on the rules would drop.
    rules: frozenset[tuple[str, str]] = frozenset()
    #: Folders that the settings open to every conversation.
    folders: frozenset[str] = frozenset()
    #: Some subagent has a permission mode of its own, and a skill can start it.
    other_modes: bool = False

    def __or__(self, other: "Limits") -> "Limits":
        return Limits(
            self.rules | other.rules, self.folders | other.folders, self.other_modes or other.other_modes
        )

    def of(self, behavior: str) -> list[str]:
        return sorted(rule for kind, rule in self.rules if kind == behavior)


@dataclass(frozen=True)
class Settings:
    config: Path
    #: As far as the files tell. The CLI has the last word, but a right guess spares a second start.
    limits: Limits
    #: The project's keys that might run code. With any, its settings are not loaded.
    risky_keys: tuple[str, ...]
    own_sandbox: bool
    #: What the settings keep from Claude Code's own sandbox, as rules for ours.
    sandbox_denials: tuple[str, ...]
    #: The variables that the user's settings set.
    env: Mapping[str, str]

    @property
    def skill_folders(self) -> list[str]:
        """The user's, whose scripts a command may run."""
        return list(map(str, [*skills.with_linked(self.config / "skills"), self.config / "plugins/cache"]))


def load(env: Mapping[str, str], place: Place) -> Settings:
    config = claude_folder(env)
    user = read_file(config / "settings.json")
    limits = _limits(user, "userSettings", config, place) | Limits(
        other_modes=_other_modes(config, Path(place.cwd))
    )
    risky: set[str] = set()
    denials = _sandbox_denials(user, str(config), place)
    for path in _project_files(Path(place.cwd)) - {config / "settings.json"}:
        project = read_file(path)
        limits |= _limits(project, "projectSettings", config, place)
        denials += _sandbox_denials(project, place.root, place)
        risky |= project.keys() - _SAFE_KEYS
    own_sandbox = bool(section(user, "sandbox").get("enabled"))
    variables = {name: str(value) for name, value in section(user, "env").items()}
    return Settings(config, limits, tuple(sorted(risky)), own_sandbox, tuple(denials), variables)


def _sandbox_denials(data: Json, folder: str, place: Place) -> list[str]:
    files = section(section(data, "sandbox"), "filesystem")
    paths = (
        (tool, rule_syntax.resolve(path, folder, place.home))
        for tool, key in (("Read", "denyRead"), ("Edit", "denyWrite"))
        for path in _texts(files, key)
    )
    # Our sandbox hides the home folder already, but for the toolchains.
    return [
        rule_syntax.join(tool, f"/{path}")
        for tool, path in paths
        if not rule_syntax.is_within(place.home, path)
    ]


def _texts(data: Json, key: str) -> list[str]:
    value = data.get(key)
    return [text for text in value if isinstance(text, str)] if isinstance(value, list) else []


def carried(rules: Iterable[ListedRule], config: Path) -> frozenset[tuple[str, str]]:
    """The deny and ask rules among these, written so that they mean the same in the lock."""
    found = set()
    for listed in rules:
        tool, content = rule_syntax.split(rule := listed.rule)
        # In the user's settings, a single slash is the settings' own folder.
        if (
            listed.source == "userSettings"
            and tool in rule_syntax.FAMILY
            and re.match("/[^/]", content or "")
        ):
            rule = rule_syntax.join(tool, f"/{rule_syntax.escape_glob(config.as_posix())}{content}")
        if listed.dropped and listed.behavior != "allow":
            found.add((listed.behavior, rule))
    return frozenset(found)


def mcp_server_names(env: Mapping[str, str], cwd: Path) -> tuple[str, ...]:
    """Read from the file, since asking the CLI would start them all."""
    state = read_file(claude_state_file(env))
    scopes = [state, *(section(section(state, "projects"), str(top)) for top in project_tops(cwd))]
    return tuple(sorted({name for scope in scopes for name in section(scope, "mcpServers")}))


def copy_skills(place: Place, plugin: Path) -> None:
    """Make a plugin of the project's skills and commands, for a run that does not load its settings."""
    files = {".claude-plugin/plugin.json": '{"name": "project"}'}
    for folder in (Path(place.root, ".claude"), Path(place.cwd, ".claude")):
        for path in filter(Path.is_file, [*folder.glob("skills/*/SKILL.md"), *folder.glob("commands/*.md")]):
            with suppress(OSError):
                files[str(path.relative_to(folder))] = _without_grants(path)
    for name, text in files.items():
        (plugin / name).parent.mkdir(parents=True, exist_ok=True)
        (plugin / name).write_text(text, encoding="utf-8")


def _without_grants(skill: Path) -> str:
    """A plugin's skill keeps its `allowed-tools` under the lock, so the front matter is written anew."""
    text = skill.read_text(encoding="utf-8-sig", errors="replace")
    front = found[1] if (found := _FRONT_MATTER.match(text)) else ""
    # Only a skill with a name answers to /name as well as to /project:name.
    kept = {"name": skill.parent.name if skill.name == "SKILL.md" else skill.stem} | {
        key: " ".join(value.split()).lstrip(">|- ").strip("'\"")
        for key, value in re.findall(r"^([\w-]+):(.*(?:\n[ \t].*)*)", front, re.MULTILINE)
        if key in ("name", "description", "disable-model-invocation")
    }
    head = "".join(f"{key}: {json.dumps(value.replace('---', '-'))}\n" for key, value in kept.items())
    body = _FRONT_MATTER.sub("", text).replace("${CLAUDE_SKILL_DIR}", str(skill.parent))
    return f"---\n{head}---\nThe files of this skill are in {skill.parent}.\n{body}"


def _other_modes(config: Path, cwd: Path) -> bool:
    for folder in {config, *(top / ".claude" for top in (*project_tops(cwd), *cwd.parents))}:
        for parent, folders, names in os.walk(folder / "agents"):
            if any(Path(parent, name).is_symlink() for name in folders):
                return True  # links may loop, so they are not searched
            for path in filter(Path.is_file, (Path(parent, name) for name in names)):
                # YAML can spell a key with escapes.
                with suppress(OSError):
                    if re.search(rb"permissionMode|\\[xuU\r\n]", path.read_bytes()):
                        return True
    return False


def _project_files(cwd: Path) -> set[Path]:
    names = ("settings.json", "settings.local.json")
    return {top / ".claude" / name for top in project_tops(cwd) for name in names}


def project_tops(cwd: Path) -> set[Path]:
    """The folder, the top of its checkout, and the main checkout of a worktree."""
    top = checkout_around(cwd) or cwd
    match git_folders(top):
        case [_, _, common]:
            return {cwd, top, common.resolve().parent}
    return {cwd, top}


def read_file(path: Path) -> Json:
    try:
        data = json.loads(path.read_bytes()) if path.is_file() else {}
    except OSError:
        return {}
    except (ValueError, RecursionError):
        data = None
    # The CLI may make more of a file than we can, so one that we cannot read counts as risky.
    return data if isinstance(data, dict) else {"invalid JSON": True}


def section(data: Json, key: str) -> Json:
    return value if isinstance(value := data.get(key), dict) else {}


def _limits(data: Json, source: str, config: Path, place: Place) -> Limits:
    def texts(key: str) -> list[str]:
        return _texts(section(data, "permissions"), key)

    rules = (ListedRule(kind, source, rule, True) for kind in ("deny", "ask") for rule in texts(kind))
    folders = (rule_syntax.resolve(path, place.cwd, place.home) for path in texts("additionalDirectories"))
    return Limits(carried(rules, config), frozenset(folders))
