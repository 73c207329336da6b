"""Gemini's generateContent."""

from support.mock.script import ROUTE, Prompt, Served, title
from support.mock.wire import Json, Response, halves, stream, whole


def read(body: Json) -> Prompt:
    parts = [part for content in body["contents"] for part in content["parts"]]
    wanted = body.get("generationConfig", {}).get("responseJsonSchema", {}).get("properties", {})
    return Prompt(
        tool_results=sum("functionResponse" in part for part in parts),
        aside=ROUTE if "complexity_score" in wanted else title(body, {}),
        counts_cache_writes=False,
    )


def write(served: Served) -> Response:
    usage, call = served.usage, served.step.call
    prompt = usage.fresh_input + usage.cache_read
    counts = {
        "promptTokenCount": prompt,
        "cachedContentTokenCount": usage.cache_read,
        "candidatesTokenCount": usage.output - usage.reasoning,
        "thoughtsTokenCount": usage.reasoning,
        "totalTokenCount": prompt + usage.output,
    }
    calls = [{"functionCall": {"name": call.name, "args": call.arguments}}] if call else []

    def chunk(parts: list[Json], counted: Json, **end: str) -> Json:
        return {
            "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, **end}],
            "usageMetadata": counted,
            "modelVersion": served.model,
            "responseId": served.id,
        }

    if served.request.path.endswith(":generateContent"):
        return whole(chunk([{"text": served.step.text}, *calls], counts, finishReason="STOP"))
    first, second = halves(served.step.text)
    return stream(
        [
            chunk([{"text": first}], {"promptTokenCount": prompt, "totalTokenCount": prompt}),
            chunk([{"text": second}, *calls], counts, finishReason="STOP"),
        ]
    )
