"""A small job for an agent: read a file, fix it, and say so."""

import json

from support.agents.agent import Agent
from support.mock.provider import Provider
from support.mock.script import Step

PROMPT = "Fix the calculator"
ANSWER = "The calculator adds now."


class Task:
    def __init__(self, agent: Agent, provider: Provider) -> None:
        self._provider = provider
        self._file = agent.home.write("project/calc.py", "add = lambda a, b: a - b\n")
        provider.script = [
            Step("Reading it.", agent.shell("cat calc.py")),
            Step("Fixing it.", agent.shell("sed -i s/-/+/ calc.py")),
            Step(ANSWER),
        ]

    def assert_done(self) -> None:
        assert self._file.read_text() == "add = lambda a, b: a + b\n"
        [last] = [reply for reply in self._provider.served if reply.step.text == ANSWER]
        assert "a - b" in json.dumps(last.request.body), "what the tool read did not reach the model"
