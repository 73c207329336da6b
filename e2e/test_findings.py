"""Real agents against a simulated prompt cache."""

from decimal import Decimal

import pytest

from support.agents.claude_code import ClaudeCode
from support.agents.codex import Codex
from support.mock.cache import simulate
from support.mock.script import Step, ToolCall
from support.setups import with_key


def resumed(agent):
    if isinstance(agent, Codex):
        return [*agent.headless("resume"), "--last", "Go on"]
    return [*agent.headless("Go on"), "--continue"]


# Where they defer tools, both announce a new server at the end of the history, which loses nothing.
@pytest.mark.parametrize(
    ("kind", "model", "loses_cache"),
    [
        (ClaudeCode, "claude-opus-5-6", False),
        (ClaudeCode, "claude-sonnet-4-6", True),
        (Codex, "gpt-6.3-astra", False),
        (Codex, "gpt-5.2", True),
    ],
)
def test_only_the_simulators_misses_are_reported(
    kind, model, loses_cache, home, wakeline, provider, upstream
):
    agent = with_key(kind(home), upstream.url)
    if loses_cache:
        home.env["ENABLE_TOOL_SEARCH"] = "false"
    call = agent.shell("ls") if model != "gpt-5.2" else ToolCall("exec_command", {"cmd": "ls"})
    provider.script = [Step("Looking.", call), Step("Again.", call), Step("Done.")]

    with simulate(provider) as truths:
        wakeline.run([*agent.headless("Look around"), "--model", model]).check_returncode()
        agent.use_mcp_server()
        wakeline.run([*resumed(agent), "--model", model]).check_returncode()

    [listed] = wakeline.sessions()
    session = wakeline.session(listed["id"])
    first, *healthy, last = truths
    assert [truth["miss"] for truth in [first, *healthy]] == [None] * 3
    assert all(truth["usage"]["read"] > 2000 for truth in healthy)
    assert "mcp__everything" in str(provider.served[-1].request.body)
    assert bool(last["miss"]) == loses_cache
    found = [
        (miss["cause"], miss["subject"]["server"], miss["requests"], Decimal(miss["cost_usd"]).scaleb(9))
        for miss in session["report"]["findings"]
        if miss["kind"] == "cache_miss"
    ]
    requests = [session["requests"][-1]["id"]]
    assert found == ([("tools_changed", "everything", requests, last["miss"]["cost"])] if loses_cache else [])
