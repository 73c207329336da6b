"""Real agents under `wakeline run`, on a first start."""

import re
from decimal import Decimal

import pytest

from support.agents.claude_code import ClaudeCode
from support.agents.codex import Codex
from support.figures import assert_summary
from support.gateway import OWN_KEY, assert_only_credential
from support.mock.script import Refusal
from support.setups import WITH_BASE_URL, with_key
from support.task import PROMPT, Task


@pytest.mark.parametrize(("set_up", "path"), WITH_BASE_URL.values(), ids=WITH_BASE_URL)
def test_the_agent_works_as_before_and_its_session_is_reported(
    set_up, path, home, wakeline, provider, upstream
):
    agent = set_up(home, f"{upstream.url}/own/prefix")
    task = Task(agent, provider)
    settings = {file: file.read_bytes() for file in home.path.glob(".*/**/*") if file.is_file()}

    done = wakeline.run(agent.headless(PROMPT))

    task.assert_answered(done)
    assert {file: file.read_bytes() for file in settings} == settings
    assert list(home.path.glob("tmp/wakeline-*")) == []
    assert_only_credential(provider, OWN_KEY)
    for reply in provider.served:
        assert reply.request.address.startswith(f"{upstream.address}/own/prefix{path}")

    assert "wrote a starter configuration" in done.stderr
    session = task.assert_reported(wakeline)
    assert_summary(done.stderr, session, provider.served)
    assert re.search(r"^ *Tools +2 calls$", done.stderr, re.MULTILINE)
    if agent.harness != "pi":  # which does not say its version
        assert session["harness_version"] in provider.served[0].request.headers["user-agent"]
    assert session["active_ms"] > 0
    assert Decimal(session["cost_usd"]) > 0
    assert (session["spend"]["metered"], session["spend"]["api_equivalent"]) == (session["cost_usd"], None)


def test_codex_over_a_websocket_is_recorded_response_by_response(home, wakeline, provider, upstream):
    provider.accepts_sockets = True
    agent = with_key(Codex(home), upstream.url)
    task = Task(agent, provider)

    task.assert_answered(wakeline.run(agent.headless(PROMPT)))

    assert [reply.request.method for reply in provider.served] == ["WS"] * 3
    assert [request.method for request in provider.received].count("GET") == 1
    assert_only_credential(provider, OWN_KEY)
    task.assert_reported(wakeline)


@pytest.mark.parametrize(("own_choice", "request_class"), [(None, "main"), ("0", None)])
def test_claude_codes_hints_are_on_unless_declined(
    own_choice, request_class, home, wakeline, provider, upstream
):
    agent = with_key(ClaudeCode(home), upstream.url)
    if own_choice:
        home.env["CLAUDE_CODE_GATEWAY_HINT_HEADERS"] = own_choice

    wakeline.run(agent.headless(PROMPT)).check_returncode()

    [reply] = provider.served
    assert reply.request.headers.get("x-claude-code-request-class") == request_class


def test_an_agent_that_fails_keeps_its_status_and_is_reported(agent, wakeline, provider, upstream):
    with_key(agent, upstream.url)
    provider.script = [Refusal(400, "The mock declines.")]

    done = wakeline.run(agent.headless(PROMPT))

    assert done.returncode == 1
    assert "The mock declines." in done.stdout + done.stderr
    [session] = wakeline.sessions()
    assert f"Session {session['id']}" in done.stderr
    refused = sum(request.method == "POST" for request in provider.received) - len(provider.served)
    requests = wakeline.session(session["id"])["requests"]
    assert refused > 0
    assert [request["status"] for request in requests if request["outcome"] == "failed"] == [400] * refused


def test_a_usage_error_is_the_agents_own(agent, home, wakeline, upstream):
    with_key(agent, upstream.url)
    command = [agent.program, "--no-such-option"]

    alone, wrapped = home.run(command), wakeline.run(command)

    assert alone.returncode != 0
    assert (wrapped.returncode, wrapped.stdout) == (alone.returncode, alone.stdout)
    assert "unchanged" not in wrapped.stderr
    assert alone.stderr.strip().splitlines()[-1] in wrapped.stderr
    assert wakeline.sessions() == []
