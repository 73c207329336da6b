"""`wakeline serve` in front of a mock provider, in either credential mode."""

import contextlib
import enum
from collections.abc import Iterator

from support.mock.provider import Provider
from support.wakeline import Server, Wakeline

WAKELINE_KEY = "wl_e2e-3c9d1f7a5b2e48d6a0c4e8f1b7d3"
OWN_KEY = "sk-the-clients-own-key"
GATEWAYS_KEY = "sk-the-key-that-the-gateway-holds"


class Mode(enum.StrEnum):
    PASS_THROUGH = "pass-through"
    API_KEY = "api-key"

    @property
    def upstream_key(self) -> str:
        """The only credential that the provider may see."""
        return OWN_KEY if self is Mode.PASS_THROUGH else GATEWAYS_KEY


@contextlib.contextmanager
def gateway(wakeline: Wakeline, base_url: str | None, mode: Mode, **variables: str) -> Iterator[Server]:
    """With no `base_url`, each provider is at its vendor's."""
    held = {"api_key": "file.provider.key"} if mode is Mode.API_KEY else {}
    wakeline.home.write("provider.key", GATEWAYS_KEY)
    wakeline.home.write("ada.key", WAKELINE_KEY)
    wakeline.configure(
        database={"url": "sqlite://wakeline.db"},
        providers=[
            {"id": "mock-anthropic", "type": "anthropic", "base_url": base_url, **held},
            {"id": "mock-openai", "type": "openai", "base_url": base_url and f"{base_url}/v1", **held},
            {"id": "mock-gemini", "type": "gemini", "base_url": base_url, **held},
        ],
        users=[{"email": "ada@example.com", "platform_admin": True, "keys": ["file.ada.key"]}],
        teams=[{"id": "platform", "groups": ["acme/platform"]}],
        agent_analysis={"shadow_diagnostics_enabled": True},
    )
    with wakeline.serve(**variables) as server:
        yield server


def assert_only_credential(provider: Provider, credential: str) -> None:
    """Every request had this credential, and nothing of Wakeline's."""
    assert provider.received
    for request in provider.received:
        assert request.credentials == {credential}
        assert not [name for name in request.headers if name.startswith("x-wakeline-")]
        assert WAKELINE_KEY not in repr(request)
        assert "wl_run_" not in repr(request)
