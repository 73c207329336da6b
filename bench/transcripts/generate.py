"""Writes a home folder of made-up transcripts, the same for the same size."""

import argparse
import json
import random
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

Record = dict[str, Any]
# Each copy of a session puts its own number and day in their place.
SALT, DAY = "5a175a17", "2001-01-01"
# More requests than this come faster, to end on the day that they began.
LONGEST = 600
FOLDER = "/home/dev/project"
WORDS = ["account", "branch", "channel", "commit", "cursor", "decode", "entry", "field", "filter", "ledger"]
COMMANDS = ["cargo test -q", "git diff --stat", "rg -n filter src | head -40", "npm run lint && npm test"]


@dataclass
class Step:
    """One request, with the call that it makes and that call's result."""

    id: str
    at: str
    fresh: int
    cached: int
    output: int
    text: str
    path: str
    command: str | None
    result: str


def source(dice: random.Random, size: int) -> str:
    shapes = ["pub fn {}_{}(at: u32) -> Option<u8> {{", 'warn!("no {} in {}");', "let {} = {}.next()?;"]
    lines = (dice.choice(shapes).format(*dice.choices(WORDS, k=2)) for _ in range(size // 38 + 1))
    return "".join(f"{number}\t    {line}\n" for number, line in enumerate(lines, 1))


def steps(dice: random.Random, session: str, requests: int | None) -> Iterator[Step]:
    """Unless told, a median of 25 requests, and of 1.5 KB a result. Both have long tails."""
    at, context = datetime.fromisoformat(DAY) + timedelta(hours=dice.uniform(6, 16)), 14_000
    count = requests or min(int(dice.lognormvariate(3.2, 1.0)) + 2, LONGEST)
    for number in range(count):
        at += timedelta(seconds=dice.uniform(3, 40) * min(1, LONGEST / count))
        result = source(dice, min(int(dice.lognormvariate(7.3, 1.4)), 50_000))
        fresh = len(result) // 4 + 200
        yield Step(
            id=f"{SALT}{session[-8:]}{number:04}",
            at=at.isoformat(timespec="milliseconds") + "Z",
            fresh=fresh,
            cached=context,
            output=dice.randrange(60, 900),
            text=" ".join(dice.choices(WORDS, k=dice.randrange(8, 90))),
            path=f"{FOLDER}/src/{dice.choice(WORDS)}_{dice.choice(WORDS)}.rs",
            command=dice.choice(COMMANDS) if dice.random() < 0.45 else None,
            result=result,
        )
        context = context + fresh if context < 170_000 else 20_000


def claude_code(session: str, run: list[Step]) -> Iterator[Record]:
    def line(kind: str, step: Step, number: int, **more: object) -> Record:
        place = {"cwd": FOLDER, "sessionId": session, "version": "2.1.358", "gitBranch": "main"}
        ids = {"parentUuid": f"{step.id}-0000-4000-8000-{number - 1}", "isSidechain": False}
        own = {"type": kind, "uuid": f"{step.id}-0000-4000-8000-{number}", "timestamp": step.at}
        return ids | more | own | {"userType": "external", "entrypoint": "cli"} | place

    yield line("user", run[0], 9, message={"role": "user", "content": run[0].text})
    for step in run:
        usage = {
            "input_tokens": 3,
            "cache_creation_input_tokens": step.fresh,
            "cache_read_input_tokens": step.cached,
            "output_tokens": step.output,
            "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
            "service_tier": "standard",
            "cache_creation": {"ephemeral_1h_input_tokens": step.fresh, "ephemeral_5m_input_tokens": 0},
        }
        name, given = (
            ("Bash", {"command": step.command}) if step.command else ("Read", {"file_path": step.path})
        )
        blocks: list[Record] = [
            {"type": "thinking", "thinking": "", "signature": "c2ln" * step.output},
            {"type": "text", "text": step.text},
            {"type": "tool_use", "id": f"toolu_{step.id}", "name": name, "input": given},
        ]
        for number, block in enumerate(blocks, 1):
            head = {
                "id": f"msg_{step.id}",
                "type": "message",
                "role": "assistant",
                "model": "claude-sonnet-4-5",
            }
            message = head | {"content": [block], "stop_reason": "tool_use", "usage": usage}
            yield line("assistant", step, number, message=message, requestId=f"req_{step.id}")
        result = {"tool_use_id": f"toolu_{step.id}", "type": "tool_result", "content": step.result}
        yield line(
            "user",
            step,
            4,
            message={"role": "user", "content": [result]},
            toolUseResult={"stdout": step.result},
        )


def codex(session: str, run: list[Step]) -> Iterator[Record]:
    def line(kind: str, step: Step, /, **payload: object) -> Record:
        return {"timestamp": step.at, "type": kind, "payload": payload}

    git, instructions = (
        {"repository_url": "https://git.example.com/acme/calc.git"},
        {"text": "ledger " * 2600},
    )
    yield line(
        "session_meta",
        run[0],
        id=session,
        cwd=FOLDER,
        cli_version="0.177.4",
        base_instructions=instructions,
        git=git,
    )
    yield line("turn_context", run[0], cwd=FOLDER, model="gpt-5.5")
    yield line(
        "response_item",
        run[0],
        type="message",
        role="user",
        content=[{"type": "input_text", "text": run[0].text}],
    )
    total: dict[str, int] = {}
    for step in run:
        usage = {
            "input_tokens": step.fresh + step.cached,
            "cached_input_tokens": step.cached,
            "output_tokens": step.output,
        }
        usage |= {"reasoning_output_tokens": 40, "total_tokens": step.fresh + step.cached + step.output}
        total = {name: total.get(name, 0) + count for name, count in usage.items()}
        call, arguments = f"call_{step.id}", json.dumps({"cmd": step.command or f"sed -n 1,200p {step.path}"})
        ran = {
            "type": "CommandExecution",
            "id": call,
            "status": "completed",
            "aggregated_output": step.result,
            "exit_code": 0,
        }
        output = f"Wall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n{step.result}"
        yield line(
            "response_item", step, type="reasoning", summary=[], encrypted_content="b3Bh" * step.output
        )
        yield line(
            "event_msg",
            step,
            type="item_completed",
            item={"type": "AgentMessage", "content": [{"text": step.text}]},
        )
        yield line(
            "response_item",
            step,
            type="message",
            role="assistant",
            content=[{"type": "output_text", "text": step.text}],
        )
        yield line(
            "response_item",
            step,
            type="function_call",
            name="exec_command",
            arguments=arguments,
            call_id=call,
        )
        yield line(
            "token_usage_record",
            step,
            thread_id=session,
            response_id=f"resp_{step.id}",
            model="gpt-5.5",
            usage=usage,
        )
        yield line("event_msg", step, type="item_completed", item=ran)
        yield line("response_item", step, type="function_call_output", call_id=call, output=output)
        yield line(
            "event_msg",
            step,
            type="token_count",
            info={"total_token_usage": total, "last_token_usage": usage},
        )


def pi(session: str, run: list[Step]) -> Iterator[Record]:
    yield {"type": "session", "version": 3, "id": session, "timestamp": run[0].at, "cwd": FOLDER}
    for step in run:
        name, given = ("bash", {"command": step.command}) if step.command else ("read", {"path": step.path})
        call = {"type": "toolCall", "id": step.id, "name": name, "arguments": given}
        usage = {"input": 3, "output": step.output, "cacheRead": step.cached, "cacheWrite": step.fresh}
        served = {
            "api": "anthropic-messages",
            "provider": "anthropic",
            "model": "claude-sonnet-4-5",
            "usage": usage,
        }
        messages: list[Record] = [
            {
                "role": "assistant",
                "content": [{"type": "text", "text": step.text}, call],
                **served,
                "stopReason": "toolUse",
                "responseId": f"msg_{step.id}",
            },
            {
                "role": "toolResult",
                "toolCallId": step.id,
                "content": [{"type": "text", "text": step.result}],
                "isError": False,
            },
        ]
        for number, message in enumerate(messages):
            yield {
                "type": "message",
                "id": f"{step.id}{number}",
                "parentId": None,
                "timestamp": step.at,
                "message": message,
            }


def gemini_cli(session: str, run: list[Step]) -> Iterator[Record]:
    yield {"sessionId": session, "projectHash": "0" * 64, "startTime": run[0].at, "kind": "main"}
    for step in run:
        size = step.fresh + step.cached
        tokens = {
            "input": size,
            "output": step.output,
            "cached": step.cached,
            "thoughts": 0,
            "tool": 0,
            "total": size + step.output,
        }
        message = {
            "id": step.id,
            "timestamp": step.at,
            "type": "gemini",
            "content": step.text,
            "tokens": tokens,
            "model": "gemini-2.5-pro",
        }
        name, given = (
            ("run_shell_command", {"command": step.command})
            if step.command
            else ("read_file", {"file_path": step.path})
        )
        result = [{"functionResponse": {"id": step.id, "name": name, "response": {"output": step.result}}}]
        yield message
        yield {"$set": {"lastUpdated": step.at}}
        yield message | {
            "toolCalls": [{"id": step.id, "name": name, "args": given, "status": "success", "result": result}]
        }
        yield {"id": f"{step.id}-result", "timestamp": step.at, "type": "user", "content": result}


# Each agent's share of the bytes, its writer, and where it keeps a session.
AGENTS: list[tuple[float, Callable[[str, list[Step]], Iterator[Record]], str]] = [
    (0.50, claude_code, ".claude/projects/-home-dev-project/{}.jsonl"),
    (0.40, codex, f".codex/sessions/2027/01/01/rollout-{DAY}T00-00-00-{{}}.jsonl"),
    (0.05, pi, f".pi/agent/sessions/--home-dev-project--/{DAY}T00-00-00-000Z_{{}}.jsonl"),
    (0.05, gemini_cli, f".gemini/tmp/project/chats/session-{DAY}T00-00-{{}}.jsonl"),
]


@dataclass
class Written:
    files: int = 0
    requests: int = 0
    output_tokens: int = 0


def generate(home: Path, megabytes: int, requests: int | None) -> Written:
    """The sessions are spread over the last year."""
    dice, written, today = random.Random(1), Written(), datetime.now(UTC).date()
    for share, write, place in AGENTS:
        originals = []
        for _ in range(1 if (requests or 0) > LONGEST else int(share * 200)):
            session = f"{SALT}-0000-4000-8000-{dice.getrandbits(48):012x}"
            run = list(steps(dice, session, requests))
            text = "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in write(session, run))
            originals.append((place.format(session).encode(), text.encode(), run))
        left = budget = share * megabytes * 1e6
        while left > 0:
            name, content, run = originals[written.files % len(originals)]
            salt, day = f"{written.files:08x}", str(today - timedelta(days=1 + int(364 * left / budget)))
            name, content = (
                part.replace(SALT.encode(), salt.encode()).replace(DAY.encode(), day.encode())
                for part in (name, content)
            )
            path = home / name.decode()
            path.parent.mkdir(parents=True, exist_ok=True)
            left -= path.write_bytes(content)
            written.files += 1
            written.requests += len(run)
            written.output_tokens += sum(step.output for step in run)
    return written


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("megabytes", type=int, help="each agent has at least one session")
    parser.add_argument("requests", type=int, nargs="?", help="in every session")
    print(json.dumps(asdict(generate(**vars(parser.parse_args())))))
