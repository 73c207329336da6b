"""`wakeline demo`, for tests of pages that need a company's worth of data."""

import contextlib
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass

from support.waiting import DEADLINE
from support.wakeline import Wakeline

PEOPLE = {"admin": "ada@example.com", "leader": "priya@example.com", "member": "marco@example.com"}


@dataclass(frozen=True)
class Demo:
    wakeline: Wakeline
    greeting: str

    def after(self, label: str) -> str:
        """The value that the greeting gives for `label`."""
        found = re.search(rf"{label}:? (\S+)", self.greeting)
        assert found, f"{label} is not in:\n{self.greeting}"
        return found[1]

    @property
    def url(self) -> str:
        return self.after("listening on")

    def link(self, role: str) -> str:
        arguments = ["open", "--config", self.after("Configuration"), "--owner", PEOPLE[role]]
        return self.wakeline.output(*arguments).strip()


@contextlib.contextmanager
def demo(wakeline: Wakeline, *arguments: str) -> Iterator[Demo]:
    command = [wakeline.binary, "demo", "--bind", "127.0.0.1:0", *arguments]
    with subprocess.Popen(command, env=wakeline.home.env, stdout=subprocess.PIPE, text=True) as process:
        try:
            greeting = ""
            while "Ctrl-C" not in greeting:
                line = process.stdout.readline() if process.stdout else ""
                assert line, f"the demo stopped after:\n{greeting}"
                greeting += line
            yield Demo(wakeline, greeting)
        finally:
            process.terminate()
            process.wait(DEADLINE)
