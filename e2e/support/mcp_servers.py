"""Real MCP servers, each on a port of its own."""

import contextlib
import socket
import subprocess
import threading
from collections.abc import Iterator

import uvicorn
from mcp.server import MCPServer

from support.home import Home, program
from support.waiting import wait_for


@contextlib.contextmanager
def everything(home: Home) -> Iterator[str]:
    """The reference server from npm. It cannot pick a port itself and say which."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = home.path / "everything.log"
    with log.open("w") as file:
        command = [program("mcp-server-everything"), "streamableHttp"]
        process = subprocess.Popen(command, env=home.env | {"PORT": str(port)}, stdout=file, stderr=file)
    try:
        wait_for(lambda: "listening" in log.read_text(), log.read_text)
        yield f"http://127.0.0.1:{port}/mcp"
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def calculator() -> Iterator[str]:
    """A server of the Python SDK, which speaks both eras."""
    tools = MCPServer("calculator")

    @tools.tool()
    def divide(a: int, b: int) -> int:
        return a // b

    server = uvicorn.Server(uvicorn.Config(tools.streamable_http_app(), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            server.should_exit = True
            thread.join()
