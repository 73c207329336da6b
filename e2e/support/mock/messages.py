"""Anthropic Messages."""

import json
from collections.abc import Iterator

from support.mock.script import Prompt, Served, title
from support.mock.wire import Json, Response, halves, stream, whole


def read(body: Json) -> Prompt:
    contents = (message["content"] for message in body["messages"])
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    return Prompt(
        tool_results=sum(block["type"] == "tool_result" for block in blocks),
        aside=title(body, body.get("output_config", {}).get("format", {})),
    )


def write(served: Served) -> Response:
    usage, call = served.usage, served.step.call
    content: list[Json] = [{"type": "text", "text": served.step.text}]
    if call:
        content += [
            {"type": "tool_use", "id": f"toolu_{served.id}", "name": call.name, "input": call.arguments}
        ]
    message = {
        "id": f"msg_{served.id}",
        "type": "message",
        "role": "assistant",
        "model": served.model,
        "content": content,
        "stop_reason": "tool_use" if call else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": usage.fresh_input,
            "cache_read_input_tokens": usage.cache_read,
            "cache_creation_input_tokens": usage.cache_write,
            "cache_creation": {
                "ephemeral_5m_input_tokens": usage.cache_write,
                "ephemeral_1h_input_tokens": 0,
            },
            "output_tokens": usage.output,
            "output_tokens_details": {"thinking_tokens": usage.reasoning},
        },
    }
    return stream(events(message)) if served.request.body.get("stream") else whole(message)


def events(message: Json) -> Iterator[Json]:
    usage = dict(message["usage"])
    output = {name: usage.pop(name) for name in ("output_tokens", "output_tokens_details")}
    start: Json = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | start}
    yield {"type": "ping"}
    for index, block in enumerate(message["content"]):
        empty: Json
        if block["type"] == "text":
            empty, kind, field, text = {"text": ""}, "text_delta", "text", block["text"]
        else:
            empty, kind, field = {"input": {}}, "input_json_delta", "partial_json"
            text = json.dumps(block["input"])
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        for half in halves(text):
            yield {"type": "content_block_delta", "index": index, "delta": {"type": kind, field: half}}
        yield {"type": "content_block_stop", "index": index}
    end = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": end, "usage": output}
    yield {"type": "message_stop"}
