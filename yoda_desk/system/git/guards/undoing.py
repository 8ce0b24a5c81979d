"""Takes back what a run did to the user's config, hooks and stash, where git's stand-in cannot prevent it.

The user may be at work meanwhile, so git keeps a trace of the run's commands, and only what those name is
taken back. Runs of one repository share the record of how it was, or a later one would take an earlier
one's change for the user's.
"""

import filecmp
import json
import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from yoda_desk.domain.permissions.git_readers import GitCall, git_call, is_for_reading
from yoda_desk.system.checkouts import global_configs
from yoda_desk.system.files import delete
from yoda_desk.system.git.command import Env, Git, in_thread
from yoda_desk.system.git.repository import Repository, lock_of
from yoda_desk.system.git.scan import reflog

TRACE = "GIT_TRACE2_EVENT"
#: These write the settings of what they name, as in `git remote add NAME`.
_CONFIGURING = ("config", "remote", "branch", "checkout", "switch", "push")
_TAKING = ("pop", "drop", "clear", "branch")


class _Before(msgspec.Struct):
    common_dir: str
    #: For each file, the values of each key.
    configs: dict[str, dict[str, list[str]]]
    #: "commit title", the oldest first.
    stashes: list[str]


class Undone(NamedTuple):
    settings: list[str]
    hooks: list[str]
    stashes: list[str]


async def watch(cwd: Path, temporary: Path, env: Env) -> dict[str, str]:
    """The variables to add to a run's environment."""
    repository = await Repository.at(cwd, env)
    git, common_dir = repository.git, repository.common_dir
    folder = temporary / f"git-{zlib.crc32(os.fsencode(common_dir)):08x}"
    async with repository.lock:
        if not (folder / "before").exists():
            files = map(str, (common_dir / "config", *global_configs(env)))
            configs = {file: await _config(git, file) for file in files}
            before = _Before(str(common_dir), configs, await _stashes(git))
            (folder / "hooks").mkdir(parents=True, exist_ok=True)
            for hook in filter(Path.is_file, common_dir.glob("hooks/*")):
                await in_thread(shutil.copy2, hook, folder / "hooks")
            # Git's text may hold any bytes, which this encoder lets through.
            (folder / "before").write_text(json.dumps(msgspec.structs.asdict(before)), encoding="ascii")
        (trace := folder / f"{secrets.token_hex(4)}.trace").touch()
    return {TRACE: trace.as_posix()}


def left_by_a_crash(temporary: Path) -> list[Path]:
    return list(temporary.glob("git-*/*.trace"))


async def undo(trace: Path, env: Env, aside: Path) -> Undone:
    """Nothing tells who wrote a hook, so those that are replaced go to `aside`."""
    folder = trace.parent
    before = _Before(**json.loads((folder / "before").read_bytes()))
    git = Git(common_dir := Path(before.common_dir), env, GIT_DIR=before.common_dir)
    calls = await in_thread(lambda: list(_writing_calls(trace)))
    async with lock_of(common_dir):
        undone = Undone(
            await _put_settings_back(git, before, calls),
            await in_thread(_put_hooks_back, folder / "hooks", common_dir / "hooks", aside),
            await _put_stashes_back(git, before, calls),
        )
        trace.unlink()
        if not any(folder.glob("*.trace")):
            await in_thread(delete, folder)
    return undone


async def _put_settings_back(git: Git, before: _Before, calls: list[GitCall]) -> list[str]:
    named = {word.lower() for call in calls if call.command in _CONFIGURING for word in call.arguments}
    undone = []
    for file, then in before.configs.items() if named else ():
        now = await _config(git, file)
        for key in sorted(key for key in now | then if now.get(key) != then.get(key)):
            subsection = key.partition(".")[2].rpartition(".")[0]
            if named & {key.lower(), subsection.lower() or key}:
                await git("config", "-f", file, "--unset-all", "--", key, ok=(0, 5))
                for value in then.get(key, ()):
                    await git("config", "-f", file, "--add", "--", key, value)
                # The rest of a key may be an address with a token.
                undone.append(key if ":" not in key else key.partition(".")[0])
    return undone


def _put_hooks_back(then: Path, now: Path, aside: Path) -> list[str]:
    names = {path.name for folder in (then, now) for path in folder.glob("*") if path.is_file()}
    changed = sorted(names - set(filecmp.cmpfiles(then, now, names, shallow=False)[0]))
    for name in changed:
        if (now / name).exists():
            aside.mkdir(parents=True, exist_ok=True)
            shutil.move(now / name, aside / name)
        if (then / name).exists():
            now.mkdir(exist_ok=True)
            shutil.copy2(then / name, now)
    return changed


async def _put_stashes_back(git: Git, before: _Before, calls: list[GitCall]) -> list[str]:
    verbs = ["".join(call.arguments[:1]) for call in calls if call.command == "stash"]
    verbs = [verb for verb in verbs if verb not in ("list", "show")]
    # With no entry of its own yet, the run got the user's newest, which is still there.
    applied = before.stashes[-1:] if verbs[:1] == ["apply"] else []
    if not (applied or set(verbs) & set(_TAKING)):
        return []
    now = await _stashes(git)
    taken = [entry.partition(" ") for entry in before.stashes if entry not in now]
    for commit, _, title in taken:
        await git("update-ref", "--create-reflog", "-m", title, "refs/stash", commit)
    return [title for _, _, title in taken] or [entry.partition(" ")[2] for entry in applied]


def _writing_calls(trace: Path) -> Iterator[GitCall]:
    with trace.open(encoding="utf-8", errors="surrogateescape") as lines:
        for line in lines:
            with suppress(ValueError):  # the run was stopped in the middle of a line
                if line.startswith('{"event":"start"'):
                    call = git_call(tuple(json.loads(line)["argv"]))
                    yield from [] if is_for_reading(call) else [call]


async def _config(git: Git, file: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for entry in await git.fields("config", "-f", file, "-z", "--list") if Path(file).is_file() else ():
        key, has_value, value = entry.partition("\n")
        found.setdefault(key, []).append(value if has_value else "true")
    return found


async def _stashes(git: Git) -> list[str]:
    return [f"{commit} {title}" for commit, title in reversed(await reflog(git, "refs/stash"))]
