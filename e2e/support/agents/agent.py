"""What the tests need of an agent."""

from abc import ABC, abstractmethod
from typing import ClassVar

from support.home import Home
from support.mock.script import ToolCall

MCP_SERVER = "mcp-server-everything"


class Agent(ABC):
    program: ClassVar[str]
    # Its name in Wakeline's records, and in Wakeline's messages.
    harness: ClassVar[str]
    title: ClassVar[str]
    shell_tool: ClassVar[str]
    # What its screen shows once it takes input, and what ends it.
    ready_text: ClassVar[str]
    quit_command: ClassVar[str]

    def __init__(self, home: Home) -> None:
        self.home = home

    @abstractmethod
    def use_base_url(self, url: str) -> None:
        """`url` has no `/v1`."""

    @abstractmethod
    def use_api_key(self, key: str) -> None: ...

    @abstractmethod
    def headless(self, prompt: str) -> list[str]:
        """The command that does one task, and prints the answer last."""

    @abstractmethod
    def interactive(self) -> list[str]: ...

    @abstractmethod
    def shell(self, command: str) -> ToolCall:
        """How its model runs a shell command."""

    @abstractmethod
    def session_ids(self) -> list[str]:
        """Of the sessions that it has saved."""
