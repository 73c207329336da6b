"""Ways in which users have their agents set up."""

from collections.abc import Callable

from support.agents.agent import Agent
from support.agents.claude_code import ClaudeCode
from support.agents.codex import Codex
from support.agents.gemini_cli import GeminiCli
from support.agents.opencode import OpenCode
from support.agents.pi import Pi
from support.gateway import OWN_KEY
from support.home import Home

# Given a base URL, an agent that sends OWN_KEY there.
SetUp = Callable[[Home, str], Agent]


def with_key(agent: Agent, url: str | None = None) -> Agent:
    if url:
        agent.use_base_url(url)
    agent.use_api_key(OWN_KEY)
    return agent


def claude_code_by_settings(home: Home, url: str) -> Agent:
    agent = ClaudeCode(home)
    agent.use_base_url_in_settings(url)
    return with_key(agent)


def codex_with_custom_provider(home: Home, url: str) -> Agent:
    agent = Codex(home)
    agent.use_custom_provider(url, OWN_KEY)
    return agent


def with_chat_provider(agent: OpenCode | Pi, url: str) -> Agent:
    agent.use_chat_provider(url)
    return with_key(agent)


# Each with how the paths of its model requests start.
WITH_BASE_URL: dict[str, tuple[SetUp, str]] = {
    "claude-code": (lambda home, url: with_key(ClaudeCode(home), url), "/v1/messages"),
    "claude-code-settings": (claude_code_by_settings, "/v1/messages"),
    "codex": (lambda home, url: with_key(Codex(home), url), "/v1/responses"),
    "codex-custom": (codex_with_custom_provider, "/v1/responses"),
    "opencode-chat": (
        lambda home, url: with_chat_provider(OpenCode(home, "acme/gpt-4.1"), url),
        "/v1/chat/completions",
    ),
    "pi-messages": (lambda home, url: with_key(Pi(home), url), "/v1/messages"),
    "pi-chat": (lambda home, url: with_chat_provider(Pi(home, "acme/gpt-4.1"), url), "/v1/chat/completions"),
    "pi-gemini": (lambda home, url: with_key(Pi(home, "google/gemini-2.5-pro"), url), "/v1beta/models/"),
    "gemini-cli": (lambda home, url: with_key(GeminiCli(home), url), "/v1beta/models/"),
}
