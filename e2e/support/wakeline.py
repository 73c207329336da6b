"""Wakeline's commands."""

import contextlib
import json
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from support.home import Home
from support.mock.wire import Json
from support.waiting import DEADLINE, wait_for


@dataclass(frozen=True)
class Server:
    greeting: str

    @property
    def url(self) -> str:
        return self._find(r"listening on (\S+)")

    @property
    def sign_in_link(self) -> str:
        return self._find(r"Sign in .*\n +(\S+)")

    def pasted(self, agent_title: str, agent_command: Sequence[str]) -> list[str]:
        """A shell that runs the lines printed for an agent, with the command's arguments after the last."""
        lines = self._find(rf"\n{agent_title}:\n((?:  .*\n)+)").rstrip()
        return ["bash", "-e", "-c", f'{lines} "$@"', *agent_command]

    def _find(self, pattern: str) -> str:
        found = re.search(pattern, self.greeting)
        assert found, f"{pattern} is not in:\n{self.greeting}"
        return found[1]


class Wakeline:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.binary = os.environ["WAKELINE_BIN"]

    def wrap(self, agent_command: Sequence[str]) -> list[str]:
        return [self.binary, "run", "--", *agent_command]

    def run(self, agent_command: Sequence[str]) -> subprocess.CompletedProcess[str]:
        return self.home.run(self.wrap(agent_command))

    def output(self, *arguments: str) -> str:
        done = self.home.run([self.binary, *arguments])
        done.check_returncode()
        return done.stdout

    def sessions(self) -> list[Json]:
        page = json.loads(self.output("sessions", "--json"))
        assert page["total"] == len(page["items"])
        return list(page["items"])

    def session(self, session_id: str) -> Json:
        return dict(json.loads(self.output("sessions", session_id, "--json")))

    def configure(self, **settings: Any) -> None:
        """Makes every later command use these settings instead of the starter configuration."""
        self.home.env["WAKELINE_CONFIG"] = str(self.home.write("gateway.yaml", json.dumps(settings)))

    @contextlib.contextmanager
    def serve(self, **variables: str) -> Iterator[Server]:
        """Only the server gets `variables`. Once it has stopped, all that it relayed is on record."""
        stdout = self.home.path / "serve.out"
        with stdout.open("w") as file:
            process = subprocess.Popen(
                [self.binary, "serve", "--bind", "127.0.0.1:0"],
                cwd=self.home.path,
                env=self.home.env | variables,
                stdout=file,
            )

        def greeting() -> str:
            assert process.poll() is None, "`wakeline serve` has exited"
            return stdout.read_text()

        try:
            yield Server(wait_for(greeting, lambda: "`wakeline serve` printed nothing"))
            process.terminate()
            assert process.wait(DEADLINE) == 0
        finally:
            process.kill()
            process.wait()
