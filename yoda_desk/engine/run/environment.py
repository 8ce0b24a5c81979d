"""The variables and temporary files that a run's processes are given."""

import asyncio
import os
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from yoda_desk.domain.permissions.credentials import credentials_in
from yoda_desk.domain.permissions.masking import Masker
from yoda_desk.domain.runs.run import Run
from yoda_desk.domain.schedules.instants import iso
from yoda_desk.domain.tasks.task import Task
from yoda_desk.engine.context import Context
from yoda_desk.engine.run import past
from yoda_desk.system import credential_files
from yoda_desk.system.checkouts import global_configs
from yoda_desk.system.environment import login_environment
from yoda_desk.system.files import delete
from yoda_desk.system.paths import HOME_VARIABLE
from yoda_desk.system.sweep import MARKER_VARIABLE
from yoda_desk.system.zone import zone_variables


def name_for(task_id: str, workdir: str) -> str:
    """Of what the runs of a task in one folder use in turn."""
    return f"{task_id}-{zlib.crc32(workdir.encode()):08x}"


async def task_environment(env: Mapping[str, str]) -> dict[str, str]:
    return await login_environment() | dict(env)


async def credentials_around(task: Task, workdir: str, env: Mapping[str, str]) -> dict[str, str]:
    """Those that a run has without asking: in its variables, its folder and its agent's settings."""
    files = global_configs(env) + (credential_files.of_folder(Path(workdir)) if workdir else [])
    files += credential_files.of_agents(env) if task.uses_model else []
    return await asyncio.to_thread(credential_files.read, files) | credentials_in(env)


class Surroundings:
    def __init__(self, context: Context, run: Run, task: Task, masker: Masker, name: str = "") -> None:
        self._context, self._run, self._task, self._masker = context, run, task, masker
        self._name = name or str(run.id)
        self.folder = context.home.temporary / self._name
        # Agents name it early in their prompts, so a path that changed would undo the prompt cache.
        usual = context.home.temporary / name_for(run.task_id, run.workdir)
        self.scratch = self.folder / "scratch" if name or os.path.lexists(usual) else usual
        #: The agent has no access to it.
        self.private = self.folder / "private"
        self.input = self.folder / "input"
        self.env: dict[str, str] = {}

    async def set_up(self) -> None:
        run, task, context = self._run, self._task, self._context
        zone, last_good = (
            context.zone_of(task),
            past.folder_of(context, run).last_good_at,
        )
        original = past.original_of(context, run)
        in_zone = zone_variables(zone) if task.timezone else {}
        self.env = await task_environment(in_zone | task.env) | {
            MARKER_VARIABLE: context.marker_prefix + self._name,
            HOME_VARIABLE: str(context.home.root),
            "YODA_TASK": task.name,
            "YODA_RUN_ID": str(run.id),
            "YODA_DUE_AT": iso(run.due_at, zone),
            "YODA_LAST_GOOD_AT": iso(last_good, zone) if last_good else "",
            "YODA_LAST_GOOD_COMMIT": "",
            "YODA_KEY": original.key if original else run.key,
            "YODA_REPLAY": str(original.id) if original else "",
            "YODA_INPUT": str(self.input),
            "YODA_SCRATCH": str(self.scratch),
        }
        self._masker.add(await credentials_around(task, run.workdir, self.env))
        for folder in (self.scratch, self.private):
            folder.mkdir(parents=True, exist_ok=True)

    def give_last_good_commit(self, commit: str | None) -> None:
        self.env["YODA_LAST_GOOD_COMMIT"] = commit or ""

    def give_input(self, text: str) -> None:
        self.input.write_text(text, encoding="utf-8", newline="")

    def give_notes(self, text: str) -> dict[str, str]:
        """For a script. Returns the variable that names their file."""
        (path := self.folder / "notes").write_text(text, encoding="utf-8", newline="")
        return {"YODA_NOTES": str(path)}

    async def secrets(self, names: Iterable[str]) -> dict[str, str]:
        """From the keyring. They are masked from now on."""
        found = {}
        for name in names:
            from yoda_desk.system.secrets import get_secret

            found[name] = await get_secret(name)
            self._masker.add({found[name]: name})
        return found

    async def mask_copied(self, root: Path, paths: Iterable[str]) -> None:
        if files := credential_files.copied(root, paths):
            self._masker.add(await asyncio.to_thread(credential_files.read, files))

    def remove(self) -> None:
        remove_tree(self.scratch)
        remove_tree(self.folder)


def remove_tree(folder: Path) -> None:
    with suppress(OSError):
        delete(folder)
