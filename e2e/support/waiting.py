"""Waiting on conditions."""

import time
from collections.abc import Callable
from typing import TypeVar

# Seconds. Only a failing test waits this long.
DEADLINE = 60

T = TypeVar("T")


def wait_for(probe: Callable[[], T | None], failure: Callable[[], str]) -> T:
    """The first true value that `probe` gives."""
    end = time.monotonic() + DEADLINE
    while not (value := probe()):
        if time.monotonic() > end:
            raise TimeoutError(failure())
        time.sleep(0.02)
    return value
