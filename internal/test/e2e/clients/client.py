"""The official Python client over HTTP. The arguments are a URL and a token."""

import asyncio
import sys

import httpx
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client


async def main(url: str, token: str) -> None:
    async with (
        httpx.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http,
        streamable_http_client(url, http_client=http) as (read, write, _),
        ClientSession(read, write) as session,
    ):
        await session.initialize()
        assert "edit_file" in [tool.name for tool in (await session.list_tools()).tools]
        await session.call_tool("write_file", {"path": "f", "content": "é\n"})
        ticks: list[float] = []

        async def on_progress(progress: float, _total: float | None, _message: str | None) -> None:
            ticks.append(progress)

        result = await session.call_tool("run_command", {"command": "sleep 2; cat f"}, progress_callback=on_progress)
        assert result.content[0].text == "exit_code=0\né\n", result
        assert ticks
        assert (await session.call_tool("read_file", {"path": "missing"})).isError


asyncio.run(main(*sys.argv[1:]))
