"""Backups of the database."""

import asyncio
from pathlib import Path

from yoda_desk.domain.errors import InputError
from yoda_desk.domain.language import tr
from yoda_desk.engine import storage
from yoda_desk.engine.core import Engine
from yoda_desk.engine.service import command
from yoda_desk.store import backups


@command
async def make(engine: Engine) -> str:
    return str(await engine.upkeep.back_up("manual"))


@command
async def restore(engine: Engine, path: str) -> str:
    context = engine.context
    staged = await asyncio.to_thread(backups.stage, Path(path), context.home.database)
    await engine.finish_chores()
    if not engine.runner.idle:
        staged.unlink()
        raise InputError(tr("Runs are under way. Wait for them or cancel them, and restore then."))
    aside = storage.restore(context, staged, Path(path))
    engine.follow_language()
    return str(aside)
