"""Usage from the simulated prompt cache in crates/wakeline-simulator."""

import contextlib
import json
import os
import subprocess
from collections.abc import Iterator

from support.mock.provider import Provider
from support.mock.script import Usage
from support.mock.wire import Json, Request

OUTPUT_TOKENS = 100


@contextlib.contextmanager
def simulate(provider: Provider) -> Iterator[list[Json]]:
    """Gives the truth about each request that `provider` serves. No time passes, so nothing expires."""
    truths: list[Json] = []
    command = [os.environ["WAKELINE_SIMULATOR"]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as simulator:

        def meter(request: Request) -> Usage:
            assert simulator.stdin
            assert simulator.stdout
            question = {
                "protocol": request.path.rpartition("/")[2],
                "body": request.body,
                "account": "",
                "thread": request.headers.get("x-claude-code-agent-id", request.headers.get("thread-id", "")),
                "at": 0,
                "output": OUTPUT_TOKENS,
            }
            print(json.dumps(question), file=simulator.stdin, flush=True)
            truths.append(json.loads(simulator.stdout.readline()))
            usage = truths[-1]["usage"]
            written = usage["written_short"] + usage["written_long"]
            return Usage(usage["fresh"], usage["read"], written, usage["output"], reasoning=0)

        provider.meter = meter
        yield truths
