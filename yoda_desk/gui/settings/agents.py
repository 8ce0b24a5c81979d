"""The agent CLIs on this computer."""

import asyncio
from collections.abc import Callable

from yoda_desk.domain.agents import AGENT_TITLES, AgentInfo
from yoda_desk.domain.tasks.task import MODEL_AGENTS, AgentName
from yoda_desk.gui.kit.session import Session


async def find_agents(
    session: Session, refresh: bool, on_progress: Callable[[list[AgentInfo]], object] = lambda found: None
) -> list[AgentInfo]:
    """`on_progress` is given those that have answered so far: one CLI can take many seconds."""
    found: list[AgentInfo] = []

    async def ask(name: AgentName) -> None:
        found.append(await session.call(session.desk.describe_agent, name, refresh))
        found.sort(key=lambda info: MODEL_AGENTS.index(info.name))
        on_progress(found)

    await asyncio.gather(*map(ask, MODEL_AGENTS))
    return found


def is_ready(info: AgentInfo) -> bool:
    return info.installed and not info.problem


def agent_line(info: AgentInfo) -> str:
    return f"{AGENT_TITLES[info.name]} {info.version or ''}".strip()
