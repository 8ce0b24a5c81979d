"""The settings of the whole app."""

from typing import Any

from yoda_desk.domain.settings import Settings, parse_settings
from yoda_desk.engine.core import Engine
from yoda_desk.engine.inbox import items as inbox
from yoda_desk.engine.service import command
from yoda_desk.store import items, state
from yoda_desk.store.database import transaction


@command
def update(engine: Engine, changes: dict[str, Any]) -> Settings:
    db = engine.context.db
    before, chosen = state.settings(db), state.get(db, "settings", {}) | changes
    settings = parse_settings(chosen)
    with transaction(db):
        state.put(db, "settings", {key: getattr(settings, key) for key in chosen if chosen[key] is not None})
        # A new destination hears what happens from now on.
        for name in set(settings.deliver_to) - set(before.deliver_to):
            state.put(db, f"delivered:{name}", items.latest_news(db))
        for name in set(before.deliver_to) - set(settings.deliver_to):
            inbox.end(engine.context, "delivery", subject=name)
    engine.follow_language()
    return settings
