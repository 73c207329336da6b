"""OpenAI Responses."""

import json
from collections.abc import Iterator

from support.mock.script import Prompt, Served, ToolCall, Usage, title
from support.mock.wire import Json, Response, halves, stream, whole


def read(body: Json) -> Prompt:
    items = body["input"] if isinstance(body["input"], list) else []
    return Prompt(
        tool_results=sum(item.get("type", "").endswith("_call_output") for item in items),
        aside=title(body, body.get("text", {}).get("format", {})),
    )


def usage_block(usage: Usage, sent: str = "input", made: str = "output") -> Json:
    """OpenAI's input count includes what the cache read and wrote."""
    all_input = usage.fresh_input + usage.cache_read + usage.cache_write
    return {
        f"{sent}_tokens": all_input,
        f"{sent}_tokens_details": {
            "cached_tokens": usage.cache_read,
            "cache_write_tokens": usage.cache_write,
        },
        f"{made}_tokens": usage.output,
        f"{made}_tokens_details": {"reasoning_tokens": usage.reasoning},
        "total_tokens": all_input + usage.output,
    }


def write(served: Served) -> Response:
    content = [{"type": "output_text", "text": served.step.text, "annotations": []}]
    items: list[Json] = [
        {"type": "message", "id": f"msg_{served.id}", "role": "assistant", "content": content}
    ]
    if served.step.call:
        items.append(call_item(served.step.call, served.id))
    response = {
        "id": f"resp_{served.id}",
        "object": "response",
        "created_at": 1,
        "model": served.model,
        "status": "completed",
        "output": items,
        "usage": usage_block(served.usage),
    }
    if not served.request.body.get("stream"):
        return whole(response)
    return stream(event | {"sequence_number": number} for number, event in enumerate(events(response)))


def write_compaction(served: Served) -> Response:
    item = {"type": "compaction", "id": f"cmp_{served.id}", "encrypted_content": "b3BhcXVl"}
    head = {"id": f"resp_{served.id}", "object": "response.compaction", "created_at": 1}
    return whole({**head, "output": [item], "usage": usage_block(served.usage)})


def write_warm_up(serial: str) -> Response:
    """The answer to `generate: false`, which costs nothing."""
    kinds = ["response.created", "response.completed"]
    return stream({"type": kind, "response": {"id": f"resp_{serial}"}} for kind in kinds)


def call_item(call: ToolCall, serial: str) -> Json:
    item = {"id": f"fc_{serial}", "call_id": f"call_{serial}", "name": call.name}
    if isinstance(call.arguments, str):
        return item | {"type": "custom_tool_call", "input": call.arguments}
    return item | {"type": "function_call", "status": "completed", "arguments": json.dumps(call.arguments)}


def events(response: Json) -> Iterator[Json]:
    start: Json = {"status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": response | start}
    for index, item in enumerate(response["output"]):
        blanks: Json = {"content": [], "arguments": ""}
        empty = {name: blanks.get(name, value) for name, value in item.items()}
        yield {"type": "response.output_item.added", "output_index": index, "item": empty}
        for position, part in enumerate(item.get("content", [])):
            place = {"output_index": index, "item_id": item["id"], "content_index": position}
            yield {"type": "response.content_part.added", **place, "part": part | {"text": ""}}
            for half in halves(part["text"]):
                yield {"type": "response.output_text.delta", **place, "delta": half}
        if "arguments" in item:
            place = {"output_index": index, "item_id": item["id"]}
            yield {"type": "response.function_call_arguments.delta", **place, "delta": item["arguments"]}
            yield {"type": "response.function_call_arguments.done", **place, "arguments": item["arguments"]}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": response}
