"""The `openai` package through `wakeline serve`."""

import openai
import pytest

from support.figures import assert_recorded
from support.gateway import assert_only_credential, gateway
from support.mock.provider import COUNTED_TOKENS, GREETING, LISTED_MODEL
from support.sdks import openai_client

MESSAGES = [{"role": "user", "content": "Hello?"}]
CHAT = {"model": "gpt-5", "messages": MESSAGES}
RESPONSE = {"model": "gpt-5", "input": MESSAGES}


def text_of(chunks):
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks)


def test_chat_streamed_and_not(mode, wakeline, provider, upstream):
    with gateway(wakeline, upstream.url, mode) as server, openai_client(server, mode) as client:
        create = client.chat.completions.create
        whole = create(**CHAT)
        *counted, count = create(**CHAT, stream=True, stream_options={"include_usage": True})
        uncounted = list(create(**CHAT, stream=True))

    assert whole.choices[0].message.content == text_of(counted) == text_of(uncounted) == GREETING
    assert whole.usage.completion_tokens == provider.served[0].usage.output
    assert count.usage.completion_tokens == provider.served[1].usage.output
    assert [chunk.usage for chunk in uncounted] == [None] * len(counted), (
        "it got usage that it did not ask for"
    )
    assert_only_credential(provider, mode.upstream_key)
    assert_recorded(wakeline, provider.served)


def test_responses_streamed_and_not_and_compacted(mode, wakeline, provider, upstream):
    with gateway(wakeline, upstream.url, mode) as server, openai_client(server, mode) as client:
        whole = client.responses.create(**RESPONSE)
        with client.responses.stream(**RESPONSE) as stream:
            streamed = stream.get_final_response()
        compacted = client.responses.compact(**RESPONSE)

    assert whole.output_text == streamed.output_text == GREETING
    assert [item.type for item in compacted.output] == ["compaction"]
    for response, served in zip([whole, streamed, compacted], provider.served, strict=True):
        assert response.usage.output_tokens == served.usage.output
    assert_only_credential(provider, mode.upstream_key)
    session = assert_recorded(wakeline, provider.served)
    assert [request["purpose"] for request in session["requests"]] == ["turn", "turn", "compaction"]


def test_token_counts_and_models_add_no_usage(mode, wakeline, provider, upstream):
    with gateway(wakeline, upstream.url, mode) as server, openai_client(server, mode) as client:
        assert client.responses.input_tokens.count(**RESPONSE).input_tokens == COUNTED_TOKENS
        assert [model.id for model in client.models.list()] == [LISTED_MODEL]
        client.responses.create(**RESPONSE)

    assert [request.path for request in provider.received[:2]] == ["/v1/responses/input_tokens", "/v1/models"]
    assert_only_credential(provider, mode.upstream_key)
    assert_recorded(wakeline, provider.served)


def test_a_wrong_key_is_an_authentication_error(mode, wakeline, provider, upstream):
    with (
        gateway(wakeline, upstream.url, mode) as server,
        openai_client(server, mode, key="wl_wrong") as client,
        pytest.raises(openai.AuthenticationError) as raised,
    ):
        client.responses.create(**RESPONSE)

    assert raised.value.code == "invalid_api_key"
    assert provider.received == []
