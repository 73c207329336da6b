"""A user who has just been created."""

import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from support.mock.wire import Json
from support.waiting import DEADLINE


def program(name: str) -> str:
    path = shutil.which(name)
    assert path, f"{name} is not on the PATH; scripts/test installs it"
    return path


class Home:
    """A scratch home folder with one git project in it, and an environment that inherits only PATH."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.project = path / "project"
        self.project.mkdir(parents=True)
        (path / "tmp").mkdir()
        self.env = {
            "HOME": str(path),
            "TMPDIR": str(path / "tmp"),
            "PATH": os.environ["PATH"],
            "SHELL": program("bash"),
            "LANG": "C.UTF-8",
        }
        self.run(["git", "init", "--quiet"]).check_returncode()

    def write(self, name: str, text: str) -> Path:
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def first_records(self, pattern: str) -> list[Json]:
        """The first line of each JSON Lines file that matches."""
        return [json.loads(path.read_text().partition("\n")[0]) for path in self.path.glob(pattern)]

    def run(self, command: Sequence[str]) -> subprocess.CompletedProcess[str]:
        """Runs a command in the project. What it printed shows when the test fails."""
        done = subprocess.run(
            command,
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=DEADLINE,
        )
        print(f"$ {' '.join(command)}\n{done.stdout}{done.stderr}")
        return done
