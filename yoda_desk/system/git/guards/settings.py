"""What git would show a model that it must not see: credentials in its config, and hidden files."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from yoda_desk.domain.permissions.credentials import credentials_in_file
from yoda_desk.system.checkouts import checkout_around, users_git_folder
from yoda_desk.system.git.command import GUARD_VARIABLE, STAND_IN, Env, Git, GitError, config_quoted


async def with_credentials(folder: Path, env: Env) -> set[Path]:
    """The config files that hold one, as a remote's address may."""
    found = set()
    with suppress(GitError):  # there is no git, or it cannot read them either
        fields = await Git(folder, env)("config", "--list", "--show-origin", "-z")
        for origin, entry in zip(*[iter(fields.split("\0"))] * 2, strict=False):
            key, _, value = entry.partition("\n")
            section, _, name = key.rpartition(".")
            if origin.startswith("file:") and credentials_in_file("config", f"[{section}]\n{name} = {value}"):
                # Git names the repository's own file from the top of the checkout.
                found.add((checkout_around(folder) or folder) / origin.removeprefix("file:"))
    return found


async def show_as_binary(folder: Path, env: Env, patterns: Iterable[str]) -> None:
    """From now on, the run's `git diff`, `log -p` and `grep` leave out the text of these files."""
    lines = "".join(f"\n{config_quoted(one + below)} -diff" for one in patterns for below in ("", "/**"))
    if STAND_IN in env:
        _append(Path(env[STAND_IN]).with_name("common") / "info" / "attributes", lines)
    elif scope := env.get(env.get(GUARD_VARIABLE, "")):
        # Windows has no stand-in, so there they join a copy of the user's global attributes.
        if not (attributes := Path(scope).with_name("attributes")).exists():
            named = await Git(folder, env)("config", "--path", "core.attributesFile", ok=(0, 1))
            with suppress(OSError):
                attributes.write_bytes(Path(named or users_git_folder(env) / "attributes").read_bytes())
            setting = f"[core]\n\tattributesFile = {config_quoted(attributes.as_posix())}\n"
            _append(attributes.with_name("rules"), setting)
        _append(attributes, lines)


def _append(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("a", encoding="utf-8", errors="surrogateescape") as file:
        file.write(text)
