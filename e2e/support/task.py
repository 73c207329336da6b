"""A small job for an agent: read a file, fix it, and say so."""

import json
from subprocess import CompletedProcess

from support.agents.agent import Agent
from support.figures import assert_recorded
from support.mock.provider import Provider
from support.mock.script import Step
from support.mock.wire import Json
from support.wakeline import Wakeline

PROMPT = "Fix the calculator"
ANSWER = "The calculator adds now."


class Task:
    def __init__(self, agent: Agent, provider: Provider) -> None:
        self._agent, self._provider = agent, provider
        self._file = agent.home.write("project/calc.py", "add = lambda a, b: a - b\n")
        provider.script = [
            Step("Reading it.", agent.shell("cat calc.py")),
            Step("Fixing it.", agent.shell("sed -i s/-/+/ calc.py")),
            Step(ANSWER),
        ]

    def assert_done(self) -> None:
        assert self._file.read_text() == "add = lambda a, b: a + b\n"
        sent = json.dumps([reply.request.body for reply in self._provider.served])
        assert "a - b" in sent, "what the tool read did not reach the model"

    def assert_answered(self, done: CompletedProcess[str]) -> None:
        assert done.returncode == 0
        assert done.stdout.endswith(f"{ANSWER}\n")
        self.assert_done()

    def assert_reported(self, wakeline: Wakeline) -> Json:
        """It is the only session, under the agent's name and the agent's own id for it. Gives its detail."""
        session = assert_recorded(wakeline, self._provider.served)
        assert session["harness"] == self._agent.harness
        assert [session["external_session_id"]] == self._agent.session_ids()
        turns = [request for request in session["requests"] if request["purpose"] == "turn"]
        assert [request["finish"] for request in turns] == ["tool_use", "tool_use", "stop"]
        tools = session["report"]["sections"]["reliability"]["tools"]
        assert [(tool["name"], tool["calls"]) for tool in tools] == [(self._agent.shell_tool, 2)]
        return session
