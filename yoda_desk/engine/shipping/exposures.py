"""Notes which of a run's files hold a secret, while the secret is known. It may be gone by the push."""

from pathlib import Path

from yoda_desk.domain.permissions.masking import Masker
from yoda_desk.domain.runs.run import Changes
from yoda_desk.engine.context import Context
from yoda_desk.store import pushes
from yoda_desk.system.git.command import Env
from yoda_desk.system.git.repository import Repository
from yoda_desk.system.git.sending import contents


async def note(context: Context, workdir: str, changes: Changes | None, masker: Masker, env: Env) -> None:
    if masker.sources and changes and changes.before and changes.after:
        git = (await Repository.at(Path(workdir), env)).git
        made = await contents.inspect(git, changes.after, changes.before, masker)
        if made.exposed:
            await context.write(lambda: pushes.add_exposed(context.db, made.exposed))
