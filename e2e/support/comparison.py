"""What an agent sends to its provider, alone and through Wakeline."""

import difflib
import json
import re
from collections.abc import Callable, Sequence

from support.agents.agent import Agent
from support.mock.provider import Provider
from support.mock.wire import Request
from support.task import PROMPT, Task
from support.wakeline import Wakeline

IGNORED_HEADERS = {
    # These describe one connection.
    *("accept-encoding", "connection", "content-length", "sec-websocket-extensions", "sec-websocket-key"),
    # Codex sends this to its vendor only. The body holds the same id.
    "x-codex-installation-id",
}
# Claude Code decides these by its base URL, whatever else it is told.
VENDOR_ONLY_BETAS = ("mid-conversation-system-clear-at-", "cyber-verification-status-")
GATEWAY_ONLY_METADATA = r",\"cc_entrypoint\":\"sdk-cli\""
# A cache key must stay the same from one request to the next, so ids are numbered rather than hidden.
IDS = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![a-z])ses_\w+")
# What differs between any two runs: the mock's serial numbers, times, durations, checksums and process ids.
NOISE = re.compile(
    r"(mock|warm)\d{4}|(?<![0-9a-f-])\d{13}(?!\d)|\b\d{10}\.\d+|Bash=\d+|Wall time:? [\d.]+"
    r"|cch=\w+|cc_prev_req=\w+|PGID: \d+"
)


class Comparison:
    def __init__(self, wakeline: Wakeline, provider: Provider) -> None:
        self._wakeline, self._provider = wakeline, provider
        # Takes a known difference out of a request.
        self.allow: Callable[[Request], Request] = lambda request: request

    def run(self, agent: Agent, *, through_serve: bool = False) -> str:
        """Does the task both ways, and asserts that nothing differs. Gives the requests as text."""
        provider, command = self._provider, agent.headless(PROMPT)
        task = Task(agent, provider)
        if through_serve:
            with self._wakeline.serve() as server:
                wrapped = agent.home.run(server.pasted(agent.title, command))
        else:
            wrapped = self._wakeline.run(command)
        task.assert_answered(wrapped)
        task.assert_reported(self._wakeline)
        relayed = self._take_requests()

        task = Task(agent, provider)
        alone = agent.home.run(command)
        task.assert_answered(alone)
        direct = self._take_requests()

        lines = difflib.unified_diff(
            direct.splitlines(), relayed.splitlines(), "alone", "wrapped", lineterm=""
        )
        difference = "\n".join(line[:300] for line in lines)
        assert not difference, difference
        assert wrapped.stdout == alone.stdout
        return relayed

    def _take_requests(self) -> str:
        # A title is asked for at the same time as the first turn.
        served = sorted(self._provider.served, key=lambda reply: reply.step in self._provider.script)
        self._provider.served.clear()
        return masked([self.allow(reply.request) for reply in served])


def headers_of(request: Request) -> dict[str, list[str]]:
    return {
        name: [part for part in request.headers[name].split(",") if not part.startswith(VENDOR_ONLY_BETAS)]
        for name in sorted(request.headers.keys() - IGNORED_HEADERS)
    }


def masked(requests: Sequence[Request]) -> str:
    described = [
        {
            "method": request.method,
            "address": f"{request.address}?{request.query}",
            "headers": headers_of(request),
            # Codex writes this in no fixed order. Elsewhere the order matters to a cache.
            "body": request.body
            | {"client_metadata": sorted(request.body.get("client_metadata", {}).items())},
        }
        for request in requests
    ]
    # A line of text to a line, so that a difference is easy to read.
    text = json.dumps(described, indent=1).replace("\\n", "\n").replace(GATEWAY_ONLY_METADATA, "")
    numbers: dict[str, int] = {}
    return IDS.sub(lambda id: f"<id {numbers.setdefault(id[0], len(numbers))}>", NOISE.sub("<>", text))
