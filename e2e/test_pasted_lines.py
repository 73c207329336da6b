"""The lines that `wakeline serve` prints for each agent."""

import pytest

from support.agents.claude_code import ClaudeCode
from support.agents.codex import Codex
from support.agents.gemini_cli import GeminiCli
from support.figures import assert_recorded
from support.gateway import OWN_KEY, WAKELINE_KEY, Mode, assert_only_credential, gateway
from support.task import PROMPT, Task


@pytest.mark.parametrize("kind", [ClaudeCode, Codex, GeminiCli])
def test_they_work_when_pasted_into_a_shell(kind, mode, home, wakeline, provider, upstream):
    agent = kind(home)
    if mode is Mode.PASS_THROUGH:
        agent.use_api_key(OWN_KEY)
    task = Task(agent, provider)

    with gateway(wakeline, upstream.url, mode) as server:
        done = home.run(server.pasted(agent.title, agent.headless(PROMPT)))

    task.assert_answered(done)
    assert WAKELINE_KEY not in server.greeting
    assert_only_credential(provider, mode.upstream_key)
    session = assert_recorded(wakeline, provider.served)
    assert (session["harness"], session["owner"]) == (agent.harness, "ada@example.com")


def test_gemini_cli_needs_no_earlier_sign_in(home, wakeline, provider, upstream):
    agent = GeminiCli(home, has_chosen_sign_in=False)

    with gateway(wakeline, upstream.url, Mode.API_KEY) as server:
        home.run(server.pasted(agent.title, agent.headless(PROMPT))).check_returncode()

    assert_recorded(wakeline, provider.served)


def test_claude_code_keeps_the_wakeline_key_out_of_its_own_calls_to_anthropic(
    mode, home, wakeline, provider, proxy
):
    agent = ClaudeCode(home)
    del home.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"]
    if mode is Mode.PASS_THROUGH:
        agent.use_api_key(OWN_KEY)

    with gateway(wakeline, "https://api.anthropic.com", mode) as server:
        home.run(server.pasted(agent.title, agent.headless(PROMPT))).check_returncode()

    assert [request for request in provider.received if request.address.startswith("api.anthropic.com/api/")]
    assert WAKELINE_KEY not in repr(provider.received)
