"""What the tests need of an agent."""

from abc import ABC, abstractmethod
from typing import ClassVar

from support.home import Home
from support.mock.provider import Provider
from support.mock.script import ToolCall


class Agent(ABC):
    program: ClassVar[str]
    # Its name in Wakeline's records, and in Wakeline's messages.
    harness: ClassVar[str]
    title: ClassVar[str]
    session_header: ClassVar[str]
    # Where model requests go: after a base URL, and with a subscription and no base URL.
    path: ClassVar[str]
    subscription_address: ClassVar[str]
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
    def use_subscription(self, vendor: Provider) -> str:
        """Signs in to an account that `vendor` knows. Gives the token."""

    @abstractmethod
    def headless(self, prompt: str) -> list[str]:
        """The command that does one task, and prints only the last answer."""

    @abstractmethod
    def interactive(self) -> list[str]: ...

    @abstractmethod
    def shell(self, command: str) -> ToolCall:
        """How its model runs a shell command."""
