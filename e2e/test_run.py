"""Real agents under `wakeline run`, on a first start."""

from decimal import Decimal

import pytest

from support.agents.claude_code import ClaudeCode
from support.agents.codex import Codex
from support.figures import assert_recorded, assert_summary
from support.gateway import OWN_KEY, assert_only_credential
from support.mock.script import Refusal
from support.task import ANSWER, PROMPT, Task


def claude_code_by_environment(home, url):
    agent = ClaudeCode(home)
    agent.use_base_url(url)
    agent.use_api_key(OWN_KEY)
    return agent


def claude_code_by_settings(home, url):
    agent = ClaudeCode(home)
    agent.use_base_url_in_settings(url)
    agent.use_api_key(OWN_KEY)
    return agent


def codex_with_custom_provider(home, url):
    agent = Codex(home)
    agent.use_custom_provider(url, OWN_KEY)
    return agent


def codex_with_built_in_provider(home, url):
    agent = Codex(home)
    agent.use_base_url(url)
    agent.use_api_key(OWN_KEY)
    return agent


@pytest.mark.parametrize(
    "set_up",
    [
        claude_code_by_environment,
        claude_code_by_settings,
        codex_with_custom_provider,
        codex_with_built_in_provider,
    ],
)
def test_the_agent_works_as_before_and_its_session_is_reported(set_up, home, wakeline, provider, upstream):
    agent = set_up(home, f"{upstream.url}/own/prefix")
    task = Task(agent, provider)
    settings = {path: path.read_bytes() for path in home.path.glob(".*/*") if path.is_file()}

    done = wakeline.run(agent.headless(PROMPT))

    assert (done.returncode, done.stdout) == (0, f"{ANSWER}\n")
    task.assert_done()
    assert {path: path.read_bytes() for path in settings} == settings
    assert_only_credential(provider, OWN_KEY)
    assert {reply.request.address for reply in provider.served} == {
        f"{upstream.address}/own/prefix{agent.path}"
    }

    assert "wrote a starter configuration" in done.stderr
    session = assert_recorded(wakeline, provider.served)
    assert_summary(done.stderr, session, provider.served)
    assert session["harness"] == agent.harness
    assert session["harness_version"] in provider.served[0].request.headers["user-agent"]
    assert session["external_session_id"] == provider.served[0].request.headers[agent.session_header]
    assert [request["finish"] for request in session["requests"]] == ["tool_use", "tool_use", "stop"]
    assert session["active_ms"] > 0
    assert Decimal(session["cost_usd"]) > 0
    assert (session["spend"]["metered"], session["spend"]["api_equivalent"]) == (session["cost_usd"], None)


def test_an_agent_that_fails_keeps_its_status_and_is_reported(agent, wakeline, provider, upstream):
    agent.use_base_url(upstream.url)
    agent.use_api_key(OWN_KEY)
    provider.script = [Refusal(400, "The mock declines.")]

    done = wakeline.run(agent.headless(PROMPT))

    assert done.returncode == 1
    assert "The mock declines." in done.stdout + done.stderr
    [session] = wakeline.sessions()
    assert f"Session {session['id']}" in done.stderr
    refused = [request for request in provider.received if request.path == agent.path]
    requests = wakeline.session(session["id"])["requests"]
    assert [(request["status"], request["outcome"]) for request in requests] == [(400, "failed")] * len(
        refused
    )


def test_a_usage_error_is_the_agents_own(agent, home, wakeline, upstream):
    agent.use_base_url(upstream.url)
    command = [agent.program, "--no-such-option"]

    alone, wrapped = home.run(command), wakeline.run(command)

    assert alone.returncode != 0
    assert (wrapped.returncode, wrapped.stdout) == (alone.returncode, alone.stdout)
    assert "--no-such-option" in wrapped.stderr
    assert wakeline.sessions() == []
