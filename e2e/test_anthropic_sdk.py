"""The `anthropic` package through `wakeline serve`."""

from decimal import Decimal

import anthropic
import pytest

from support.figures import assert_recorded
from support.gateway import assert_only_credential, gateway
from support.mock.provider import COUNTED_TOKENS, GREETING, LISTED_MODEL
from support.mock.script import total
from support.sdks import anthropic_client

QUESTION = {"model": "claude-sonnet-4-6", "messages": [{"role": "user", "content": "Hello?"}]}


def test_messages_streamed_and_not(mode, wakeline, provider, upstream):
    with gateway(wakeline, upstream.url, mode) as server, anthropic_client(server, mode) as client:
        whole = client.messages.create(**QUESTION, max_tokens=1000)
        with client.messages.stream(**QUESTION, max_tokens=1000) as stream:
            streamed = stream.get_final_message()

    for message, served in zip([whole, streamed], provider.served, strict=True):
        assert (message.content[0].text, message.usage.output_tokens) == (GREETING, served.usage.output)
    assert_only_credential(provider, mode.upstream_key)
    session, usage = assert_recorded(wakeline, provider.served), total(provider.served)
    # The model's list prices, in cents per million tokens.
    cents = 300 * usage.fresh_input + 30 * usage.cache_read + 375 * usage.cache_write + 1500 * usage.output
    assert Decimal(session["cost_usd"]) == Decimal(cents) / 100 / 1_000_000


def test_token_counts_and_models_add_no_usage(mode, wakeline, provider, upstream):
    with gateway(wakeline, upstream.url, mode) as server, anthropic_client(server, mode) as client:
        assert client.messages.count_tokens(**QUESTION).input_tokens == COUNTED_TOKENS
        assert [model.id for model in client.models.list(limit=5)] == [LISTED_MODEL]
        client.messages.create(**QUESTION, max_tokens=1000)

    assert [(request.path, request.query) for request in provider.received[:2]] == [
        ("/v1/messages/count_tokens", ""),
        ("/v1/models", "limit=5"),
    ]
    assert_only_credential(provider, mode.upstream_key)
    assert_recorded(wakeline, provider.served)


def test_a_wrong_key_is_an_authentication_error(mode, wakeline, provider, upstream):
    with (
        gateway(wakeline, upstream.url, mode) as server,
        anthropic_client(server, mode, key="wl_wrong") as client,
        pytest.raises(anthropic.AuthenticationError) as raised,
    ):
        client.messages.create(**QUESTION, max_tokens=1000)

    assert raised.value.body["error"]["type"] == "authentication_error"
    assert provider.received == []
