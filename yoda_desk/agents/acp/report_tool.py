"""The report tool, as an MCP server that the agent starts. It leaves the report in a file of the run.

It has a process of its own, because the SDK would more than double the engine's memory, for good.
"""

import asyncio
import gc
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from yoda_desk import __version__
from yoda_desk.agents.base import Result
from yoda_desk.agents.link import Json
from yoda_desk.agents.tool_calls import REPORT_TOOL, take_report
from yoda_desk.system.launch import own_command

SERVER_NAME = "yoda"


@asynccontextmanager
async def offer_report_tool(private: Path, result: Result) -> AsyncIterator[Json]:
    """Yields the server's entry for `session/new`. However the block ends, `result` then has the report."""
    path = private / "report.json"
    program, *arguments = own_command("--report-tool", str(path), in_foreign_env=True)
    try:
        yield {"name": SERVER_NAME, "command": program, "args": arguments, "env": []}
    finally:
        with suppress(FileNotFoundError, ValueError):  # it never came, or was cut off
            result.report = json.loads(path.read_bytes())
            path.unlink()


async def _serve(path: Path) -> None:
    # The SDK builds hundreds of classes. Looking through them for garbage would be a third of all our work.
    gc.disable()
    from mcp import types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server

    gc.freeze()
    gc.enable()
    result = Result()

    async def list_tools(_context: Any, _params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[types.Tool.model_validate(REPORT_TOOL)])

    async def call_tool(_context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        ok, text = take_report(result, params.arguments)
        path.write_text(json.dumps(result.report), encoding="ascii")
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=not ok)

    server = Server(SERVER_NAME, version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def main(path: str) -> None:
    asyncio.run(_serve(Path(path)))
