"""The official MCP SDK as a client of the proxy, with real servers behind it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, CreateMessageResult, TextContent

from support.deployment import Deployment, deploy
from support.gateway import WAKELINE_KEY
from support.mcp_servers import calculator, everything
from support.waiting import DEADLINE
from support.wakeline import Wakeline


@contextlib.asynccontextmanager
async def connect(server: Deployment, **options: Any) -> AsyncIterator[Client]:
    async with (
        asyncio.timeout(DEADLINE),
        httpx2.AsyncClient(headers={"authorization": f"Bearer {WAKELINE_KEY}"}, timeout=DEADLINE) as http,
        Client(streamable_http_client(f"{server.url}/mcp/tools", http_client=http), **options) as client,
    ):
        yield client


def text(result: CallToolResult) -> str:
    return "".join(part.text for part in result.content if isinstance(part, TextContent))


def outcomes(server: Deployment, count: int) -> list[tuple[str, str]]:
    return [(call["tool"], call["outcome"]) for call in server.recorded("mcp-calls", count)]


@pytest.mark.parametrize(("era", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_both_eras(wakeline: Wakeline, era: str, version: str) -> None:
    async def converse(server: Deployment) -> None:
        async with connect(server, mode=era) as client:
            assert client.protocol_version == version
            assert [tool.name for tool in (await client.list_tools()).tools] == ["divide"]
            assert text(await client.call_tool("divide", {"a": 6, "b": 3})) == "2"
            assert (await client.call_tool("divide", {"a": 6, "b": 0})).is_error

    with calculator() as url, deploy(wakeline, mcp_servers=[{"id": "tools", "url": url}]) as server:
        asyncio.run(converse(server))
        assert outcomes(server, 2) == [("divide", "succeeded"), ("divide", "failed")]


def test_the_reference_server_reports_progress_and_asks_the_client(wakeline: Wakeline) -> None:
    steps: list[float] = []

    async def note(progress: float, total: float | None, message: str | None) -> None:
        steps.append(progress)

    async def sample(*_: object) -> CreateMessageResult:
        return CreateMessageResult(role="assistant", model="m", content=TextContent(text="Sampled."))

    async def converse(server: Deployment) -> None:
        async with connect(server, sampling_callback=sample) as client:
            assert text(await client.call_tool("echo", {"message": "é" * 20_000})).endswith("é" * 20_000)
            assert (await client.call_tool("get-sum", {"a": "one"})).is_error
            work = {"duration": 0.1, "steps": 2}
            await client.call_tool("trigger-long-running-operation", work, progress_callback=note)
            # The server waits for the client's answer in mid-stream, so a proxy that buffers would hang.
            assert "Sampled." in text(await client.call_tool("trigger-sampling-request", {"prompt": "Hi?"}))
            assert (await client.list_resources()).resources

    with (
        everything(wakeline.home) as url,
        deploy(wakeline, mcp_servers=[{"id": "tools", "url": url}]) as server,
    ):
        asyncio.run(converse(server))
        assert outcomes(server, 4) == [
            ("echo", "succeeded"),
            ("get-sum", "failed"),
            ("trigger-long-running-operation", "succeeded"),
            ("trigger-sampling-request", "succeeded"),
        ]
        assert server.recorded("mcp-calls", 4)[2]["latency_ms"] >= 90
    assert steps == [1, 2]
