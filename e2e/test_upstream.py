"""The gateway's way out: certificates and proxies."""

import base64

import openai
import pytest
import trustme

from support.gateway import Mode, gateway
from support.mock.listener import Tunnel, listen
from support.mock.provider import GREETING
from support.sdks import openai_client


def ask(wakeline, base_url, times=1, **variables):
    with (
        gateway(wakeline, base_url, Mode.API_KEY, **variables) as server,
        openai_client(server, Mode.API_KEY) as client,
    ):
        for _ in range(times):
            assert client.responses.create(model="gpt-5", input="Hello?").output_text == GREETING


def test_an_untrusted_certificate_is_a_502_that_names_the_provider(wakeline, provider, authority):
    with listen(provider, trustme.CA(), tls=True) as stranger, pytest.raises(openai.APIStatusError) as raised:
        ask(wakeline, stranger.url)

    assert raised.value.status_code == 502
    assert "`mock-openai`" in raised.value.message
    assert "certificate" in raised.value.message
    assert provider.received == []


def test_the_proxys_credentials_go_to_the_proxy_alone(wakeline, provider, proxy):
    ask(wakeline, "https://provider.test", HTTPS_PROXY=f"http://ada:p%40ss@{proxy.address}")

    assert proxy.tunnels == [Tunnel("provider.test:443", f"Basic {base64.b64encode(b'ada:p@ss').decode()}")]
    [request] = provider.received
    assert request.address == "provider.test/v1/responses"
    assert "proxy-authorization" not in request.headers


def test_requests_share_a_tunnel(wakeline, proxy):
    ask(wakeline, "https://provider.test", times=3)

    assert len(proxy.tunnels) == 1


@pytest.mark.parametrize(
    ("no_proxy", "is_proxied"), [("other.test,127.0.0.1", False), ("*", False), ("other.test", True)]
)
def test_no_proxy_is_honoured(no_proxy, is_proxied, wakeline, provider, authority, proxy):
    with listen(provider, authority, tls=True) as direct:
        ask(wakeline, direct.url, NO_PROXY=no_proxy)

    assert [tunnel.target for tunnel in proxy.tunnels] == ([direct.address] if is_proxied else [])
