"""Wakeline must not raise the bill: a provider gets the same requests with it as without it.

Whole requests are compared, which covers deferred tools, cache markers and lifetimes, beta headers and cache
keys. A proxy plays the vendors, since agents behave differently towards their vendor's own host.
"""

from dataclasses import replace

import pytest

from support.agents.claude_code import ClaudeCode
from support.agents.codex import Codex
from support.agents.gemini_cli import GeminiCli
from support.agents.opencode import OpenCode
from support.agents.pi import Pi
from support.comparison import Comparison
from support.setups import with_key


@pytest.fixture
def compare(wakeline, provider, proxy):
    return Comparison(wakeline, provider)


@pytest.mark.parametrize("sign_in", ["key", "subscription", "base-url"])
def test_claude_code(sign_in, compare, home, provider):
    agent = ClaudeCode(home)
    agent.use_mcp_server()
    if sign_in == "subscription":
        agent.use_subscription(provider)
    elif sign_in == "key":
        with_key(agent)
    else:
        with_key(agent, "https://llm.acme.test")
        # The one change that is meant, and which it makes by itself for its vendor.
        home.env["CLAUDE_CODE_GATEWAY_HINT_HEADERS"] = "1"

    sent = compare.run(agent)

    for feature in ["ToolSearch", "defer_loading", "cache_control"]:
        assert feature in sent
    assert ('"scope": "global"' in sent) == (sign_in != "base-url")
    assert ('"ttl": "1h"' in sent) == (sign_in == "subscription")


@pytest.mark.parametrize(("sign_in", "transport"), [("key", "POST"), ("subscription", "WS")])
def test_codex(sign_in, transport, compare, home, provider):
    provider.accepts_sockets = transport == "WS"
    agent = Codex(home)
    agent.use_mcp_server()
    if sign_in == "subscription":
        agent.use_subscription(provider)
    else:
        with_key(agent)

    sent = compare.run(agent)

    for feature in [f'"method": "{transport}"', "Deferred tool namespaces", "prompt_cache_key"]:
        assert feature in sent


@pytest.mark.parametrize(
    ("kind", "model", "feature"),
    [
        (OpenCode, "anthropic/claude-sonnet-4-6", "cache_control"),
        (OpenCode, "openai/gpt-5.5", "prompt_cache_key"),
        (Pi, "anthropic/claude-sonnet-4-6", '"ttl": "1h"'),
        (Pi, "openai/gpt-5.5", "prompt_cache_retention"),
    ],
)
def test_an_agent_of_many_vendors(kind, model, feature, compare, home):
    home.env["PI_CACHE_RETENTION"] = "long"

    assert feature in compare.run(with_key(kind(home, model)))


@pytest.mark.parametrize(("kind", "model"), [(OpenCode, "openai/gpt-5.5"), (Pi, "openai-codex/gpt-5.5")])
def test_another_agent_with_a_chatgpt_account(kind, model, compare, home, provider):
    provider.accepts_sockets = True
    agent = kind(home, model)
    agent.use_chatgpt()

    sent = compare.run(agent)

    for feature in [Codex.subscription_address, "prompt_cache_key"]:
        assert feature in sent


@pytest.mark.parametrize("has_chosen_sign_in", [True, False])
def test_gemini_cli(has_chosen_sign_in, compare, home):
    """Its default model depends on whether a sign-in has been chosen."""
    agent = GeminiCli(home, has_chosen_sign_in=has_chosen_sign_in)

    assert "generativelanguage.googleapis.com" in compare.run(with_key(agent))


def test_claude_code_with_the_lines_that_serve_prints(compare, home):
    assert '"scope": "global"' in compare.run(with_key(ClaudeCode(home)), through_serve=True)


def test_codex_with_the_lines_that_serve_prints(compare, home):
    def without_what_an_own_provider_changes(request):
        headers = {name: value for name, value in request.headers.items() if name != "version"}
        items = [item for item in request.body["input"] if item["type"] != "configuration_update"]
        return replace(request, headers=headers, body=request.body | {"input": items})

    compare.allow = without_what_an_own_provider_changes
    agent = Codex(home)
    agent.use_mcp_server()

    assert "Deferred tool namespaces" in compare.run(with_key(agent), through_serve=True)
