"""Real agents at a hard limit."""

import threading

import openai
import pytest

from support.agents.claude_code import ClaudeCode
from support.agents.codex import Codex
from support.agents.pi import Pi
from support.deployment import deploy
from support.gateway import GATEWAYS_KEY, WAKELINE_KEY
from support.mock.script import Step
from support.setups import with_key
from support.tap import tap
from support.task import PROMPT
from support.waiting import wait_for

# Each with how many different requests it starts with: on a socket, Codex sends a warm-up first.
AGENTS = {
    "claude-code": (ClaudeCode, 1),
    "codex": (Codex, 1),
    "codex-socket": (Codex, 2),
    "pi": (Pi, 1),
}
WORD_JOINER = "\u2060"


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_stops_at_once_and_says_why(name, home, wakeline, provider, upstream):
    """Some agents would take the limit's amount for a status, and try again."""
    kind, requests = AGENTS[name]
    provider.accepts_sockets = name.endswith("socket")
    paths = {"anthropic": "", "openai": "/v1", "gemini": ""}
    settings = {
        "providers": [
            {"id": type, "type": type, "base_url": upstream.url + path, "api_key": GATEWAYS_KEY}
            for type, path in paths.items()
        ],
        "pricing": {
            "overrides": [{"model": "dear", "input_mtok": 0, "cache_read_mtok": 10000, "output_mtok": 0}]
        },
        "budgets": {"users": {"default": {"month": {"limit": 500}}}},
    }
    with deploy(wakeline, **settings) as server, tap(server.url) as front:
        with openai.OpenAI(base_url=f"{server.url}/v1", api_key=WAKELINE_KEY) as client:
            for _ in range(3):
                client.responses.create(model="dear", input="Hello?")
        server.recorded("alerts", 1)
        agent = kind(home)
        agent.use_base_url(front.url)
        agent.use_api_key(WAKELINE_KEY)
        done = home.run(agent.headless(PROMPT))

    shown = (done.stdout + done.stderr).replace(WORD_JOINER, "")
    assert "your account has reached the monthly limit of $500.00, having spent" in shown
    assert done.returncode != 0
    assert len(provider.served) == 3
    assert front.answers.count(b"Wakeline usage limit") == requests


def test_a_run_is_stopped_in_mid_session_and_the_webhook_is_told(home, wakeline, provider, upstream):
    agent = with_key(ClaudeCode(home), upstream.url)
    provider.fixed_answers["/hook"] = {}
    provider.script = [Step("Waiting.", agent.shell("until test -e told; do sleep 0.1; done")), Step("Done.")]
    wakeline.configure(
        users=[{"email": "ada@example.com", "platform_admin": True}],
        budgets={"webhook": {"url": f"{upstream.url}/hook"}, "session": {"spend": {"limit": 0.001}}},
    )

    def alerts():
        return [request.body for request in provider.received if request.path == "/hook"]

    def let_the_command_end():
        wait_for(alerts, lambda: "the webhook was not told")
        home.write("project/told", "")

    threading.Thread(target=let_the_command_end).start()
    done = wakeline.run(agent.headless(PROMPT))

    assert done.returncode != 0
    assert "this session has reached the session limit of $0.0010" in done.stdout
    [session] = wakeline.sessions()
    assert len(provider.served) == session["request_count"] == 1
    assert [(alert["session_id"], alert["used_usd"]) for alert in alerts()] == [
        (session["id"], session["cost_usd"])
    ]
