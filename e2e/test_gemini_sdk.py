"""The `google-genai` package through `wakeline serve`."""

import pytest
from google import genai
from google.genai.errors import ClientError
from google.genai.types import HttpOptions

from support.cloud import running_cloud
from support.deployment import deploy
from support.gateway import GATEWAYS_KEY, OWN_KEY, WAKELINE_KEY, Mode
from support.mock.wire import Json
from support.wakeline import Wakeline

MODEL = "gemini-3.5-flash"
START: Json = {"candidates": [{"content": {"parts": [{"text": "Hi"}]}}], "modelVersion": MODEL}
END: Json = START | {
    "candidates": [{"content": {"parts": [{"text": "."}]}, "finishReason": "STOP"}],
    "usageMetadata": {"promptTokenCount": 20, "candidatesTokenCount": 2, "thoughtsTokenCount": 5},
}


def test_content_streamed_and_not_and_a_token_count(mode: Mode, wakeline: Wakeline) -> None:
    held = {"api_key": GATEWAYS_KEY} if mode is Mode.API_KEY else {}
    key, headers = (WAKELINE_KEY, {}) if held else (OWN_KEY, {"x-wakeline-key": WAKELINE_KEY})
    with (
        running_cloud() as cloud,
        deploy(wakeline, providers=[{"id": "g", "type": "gemini", "base_url": cloud.url, **held}]) as server,
        genai.Client(api_key=key, http_options=HttpOptions(base_url=server.url, headers=headers)) as client,
    ):
        cloud.will_answer(END)
        cloud.will_stream(START, END)
        cloud.will_answer({"totalTokens": 9})
        assert client.models.generate_content(model=MODEL, contents="Hello?").text == "."
        chunks = client.models.generate_content_stream(model=MODEL, contents="Hello?")
        assert [chunk.text for chunk in chunks] == ["Hi", "."]
        assert client.models.count_tokens(model=MODEL, contents="Hello?").total_tokens == 9

    [session] = wakeline.sessions()
    assert (session["request_count"], session["usage"]["output"], session["cost_usd"]) == (2, 14, "0.000186")
    assert {sent.headers["x-goog-api-key"] for sent in cloud.received} == {mode.upstream_key}
    assert WAKELINE_KEY not in repr(cloud.received)


def test_a_wrong_key_is_unauthenticated(wakeline: Wakeline) -> None:
    with (
        deploy(wakeline, providers=[]) as server,
        genai.Client(api_key="wrong", http_options=HttpOptions(base_url=server.url)) as client,
        pytest.raises(ClientError) as raised,
    ):
        client.models.generate_content(model=MODEL, contents="Hello?")

    assert (raised.value.code, raised.value.status) == (401, "UNAUTHENTICATED")
