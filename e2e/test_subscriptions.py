"""Agents that are signed in to a subscription and have no base URL. A proxy plays their vendors."""

from decimal import Decimal

import pytest

from support.agents.claude_code import ClaudeCode
from support.agents.codex import Codex
from support.figures import assert_recorded, assert_summary, dollars
from support.task import ANSWER, PROMPT, Task


@pytest.fixture(params=[ClaudeCode, Codex])
def agent(request, home):
    return request.param(home)


def assert_billed_as_subscription(agent, token, wakeline, provider):
    for reply in provider.served:
        assert (reply.request.address, reply.request.credentials) == (agent.subscription_address, {token})
        if isinstance(agent, Codex):
            assert reply.request.headers["content-encoding"] == "zstd"
    session = assert_recorded(wakeline, provider.served)
    assert Decimal(session["cost_usd"]) > 0
    assert (session["spend"]["metered"], session["spend"]["api_equivalent"]) == (None, session["cost_usd"])
    assert not [limit for request in session["requests"] for limit in request["data_limits"]]
    return session


def test_under_run(agent, wakeline, provider, proxy):
    token, task = agent.use_subscription(provider), Task(agent, provider)

    done = wakeline.run(agent.headless(PROMPT))

    assert (done.returncode, done.stdout) == (0, f"{ANSWER}\n")
    task.assert_done()
    session = assert_billed_as_subscription(agent, token, wakeline, provider)
    assert_summary(done.stderr, session, provider.served)
    assert f"{dollars(session['cost_usd'])} API-equivalent" in done.stderr


def test_with_the_lines_that_serve_prints_on_a_first_start(agent, home, wakeline, provider, proxy):
    token, task = agent.use_subscription(provider), Task(agent, provider)

    with wakeline.serve() as server:
        done = home.run(server.pasted(agent.title, agent.headless(PROMPT)))

    assert (done.returncode, done.stdout) == (0, f"{ANSWER}\n")
    task.assert_done()
    assert_billed_as_subscription(agent, token, wakeline, provider)
    assert (home.path / ".local/share/wakeline/gateway.key").read_text().strip() not in repr(
        provider.received
    )


def test_a_workspace_with_a_regional_host_keeps_its_traffic_there(home, wakeline, provider, proxy):
    """Codex learns this host from its account, and calls it when it is started alone."""
    agent = Codex(home)
    agent.use_subscription(provider, plan="enterprise", workspace_origin="https://eu.chatgpt.com")

    wakeline.run(agent.headless(PROMPT)).check_returncode()

    assert [reply.request.address for reply in provider.served] == [f"eu.{agent.subscription_address}"]
