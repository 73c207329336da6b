"""OpenAI Chat Completions."""

import json

from support.mock.responses import usage_block
from support.mock.script import Prompt, Served, title
from support.mock.wire import Json, Response, halves, stream, whole


def read(body: Json) -> Prompt:
    return Prompt(sum(message["role"] == "tool" for message in body["messages"]), title(body, {}))


def write(served: Served) -> Response:
    body, call = served.request.body, served.step.call
    head = {"id": f"chatcmpl-{served.id}", "created": 1, "model": served.model}
    usage = usage_block(served.usage, "prompt", "completion")
    finish, calls = "stop", {}
    if call:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        entry = {"index": 0, "id": f"call_{served.id}", "type": "function", "function": function}
        finish, calls = "tool_calls", {"tool_calls": [entry]}

    if not body.get("stream"):
        message = {"role": "assistant", "content": served.step.text, **calls}
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return whole({**head, "object": "chat.completion", "choices": [choice], "usage": usage})

    head["object"] = "chat.completion.chunk"

    def chunk(delta: Json, reason: str | None = None) -> Json:
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

    chunks = [chunk({"role": "assistant"}), *(chunk({"content": half}) for half in halves(served.step.text))]
    chunks.append(chunk(calls, finish))
    if body.get("stream_options", {}).get("include_usage"):
        chunks = [*(each | {"usage": None} for each in chunks), {**head, "choices": [], "usage": usage}]
    return stream([*chunks, "[DONE]"])
