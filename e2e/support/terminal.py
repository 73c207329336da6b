"""A full-screen program in a pseudo-terminal."""

import contextlib
import os
import select
import signal
import subprocess
import termios
import time
from collections.abc import Iterator, Sequence

import pyte

from support.home import Home
from support.waiting import wait_for

ROWS, COLUMNS = 60, 120
END, ENTER = "\x1b[F", "\r"


class Screen(pyte.Screen):
    """Answers the program's questions, such as where the cursor is."""

    def __init__(self, keyboard: int) -> None:
        super().__init__(COLUMNS, ROWS)
        self.keyboard = keyboard

    def write_process_input(self, data: str) -> None:
        os.write(self.keyboard, data.encode())

    def report_device_status(self, mode: int, **private: bool) -> None:
        if not private:
            super().report_device_status(mode)

    def select_graphic_rendition(self, *attrs: int, **private: bool) -> None:
        """Colours are of no interest."""


class Terminal:
    def __init__(self, device: int, process: subprocess.Popen[bytes]) -> None:
        self._device, self._process = device, process
        self._screen = Screen(device)
        self._stream = pyte.ByteStream(self._screen)

    def text(self) -> str:
        while select.select([self._device], [], [], 0)[0]:
            self._stream.feed(os.read(self._device, 65536))
        return "\n".join(line.rstrip() for line in self._screen.display).strip()

    def wait_for(self, text: str) -> None:
        wait_for(lambda: text in self.text(), lambda: f"{text!r} is not on the screen:\n{self.text()}")

    def wait_until_gone(self, text: str) -> None:
        wait_for(lambda: text not in self.text(), lambda: f"{text!r} is still on the screen:\n{self.text()}")

    def enter(self, line: str) -> None:
        self.press(line)
        self.wait_for(line)
        # Agents take an Enter right after very fast typing for a line break.
        self.press(END + ENTER)

    def press(self, keys: str) -> None:
        os.write(self._device, keys.encode())

    def clear(self) -> None:
        self.text()
        self._screen.erase_in_display(2)

    def quit(self, command: str) -> int:
        """Gives the exit status. An agent that is still loading its suggestions ignores an Enter."""
        self.enter(command)
        pressed_at = time.monotonic()

        def has_ended() -> bool:
            nonlocal pressed_at
            if time.monotonic() > pressed_at + 5:
                self.press(ENTER)
                pressed_at = time.monotonic()
            return self._has_ended()

        wait_for(has_ended, self._still_running)
        return self._process.returncode

    def exit_status(self) -> int:
        wait_for(self._has_ended, self._still_running)
        return self._process.returncode

    def _has_ended(self) -> bool:
        self.text()
        return self._process.poll() is not None

    def _still_running(self) -> str:
        return f"the program is still running:\n{self.text()}"


@contextlib.contextmanager
def terminal(home: Home, command: Sequence[str]) -> Iterator[Terminal]:
    device, line = os.openpty()
    termios.tcsetwinsize(line, (ROWS, COLUMNS))
    process = subprocess.Popen(
        ["setsid", "--ctty", *command],
        cwd=home.project,
        env={**home.env, "TERM": "xterm-256color"},
        stdin=line,
        stdout=line,
        stderr=line,
    )
    try:
        yield Terminal(device, process)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        os.close(line)
        os.close(device)
