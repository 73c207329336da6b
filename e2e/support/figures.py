"""Compares what Wakeline stored and printed with what the provider served."""

import re
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal

from support.mock.script import Served, Usage, total
from support.mock.wire import Json
from support.wakeline import Wakeline

BUCKETS = {
    "fresh_input": "Fresh input",
    "cache_read": "Cache read",
    "cache_write": "Cache write",
    "output": "Output",
}


def dollars(amount: str) -> str:
    exact = Decimal(amount)
    return f"${exact.quantize(Decimal('0.01' if exact >= 1 else '0.0001'), ROUND_HALF_UP)}"


def cache_share(usage: Usage) -> str:
    all_input = usage.fresh_input + usage.cache_read + usage.cache_write
    return f"{100 * usage.cache_read // all_input}%"


def assert_recorded(wakeline: Wakeline, served: Sequence[Served]) -> Json:
    """There is one session, and it holds what was served, request by request. Gives its detail."""
    assert served
    [listed] = wakeline.sessions()
    assert listed["request_count"] == len(served)
    assert listed["usage"] == total(served).as_json()
    session = wakeline.session(listed["id"])
    # Requests that run at once may reach the provider in either order. Its counts rise with each one.
    requests = sorted(session["requests"], key=lambda request: request["usage"]["output"])
    assert [(request["model"], request["usage"], request["outcome"]) for request in requests] == [
        (reply.model, reply.usage.as_json(), "succeeded") for reply in served
    ]
    return session


def assert_summary(text: str, session: Json, served: Sequence[Served]) -> None:
    usage = total(served)
    counts = usage.as_json()
    lines = [
        f"Session {session['id']}",
        rf"Requests +{len(served)} \({len(served)} succeeded\)",
        rf"Cost +{re.escape(dollars(session['cost_usd']))}( API-equivalent)?",
        r"Active time +[\d.]+ m?s of [\d.]+ m?s elapsed",
        rf"Cache +{cache_share(usage)} of input read from cache.*",
        *(rf"{label} +{counts[name]:,} +\$[\d.]+" for name, label in BUCKETS.items() if counts[name]),
        f"of it reasoning +{usage.reasoning:,}",
    ]
    for line in lines:
        assert re.search(rf"^ *{line}$", text, re.MULTILINE), f"no line is like {line}:\n{text}"
