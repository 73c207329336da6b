import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
import trustme

from support.agents import AGENTS
from support.agents.agent import Agent
from support.gateway import Mode
from support.home import Home
from support.mock.listener import Listener, listen
from support.mock.provider import Provider
from support.wakeline import Wakeline


def pytest_sessionstart() -> None:
    """Real agents must have no way to reach their vendors."""
    links = json.loads(subprocess.check_output(["ip", "-json", "link", "show", "up"]))
    if [link["ifname"] for link in links if link] != ["lo"] or "WAKELINE_BIN" not in os.environ:
        raise pytest.UsageError(
            "run these tests with `scripts/test e2e`, which cuts them off from the network"
        )


@pytest.fixture
def home(tmp_path: Path) -> Home:
    return Home(tmp_path / "home")


@pytest.fixture
def wakeline(home: Home) -> Wakeline:
    return Wakeline(home)


@pytest.fixture(params=AGENTS, ids=[agent.harness for agent in AGENTS])
def agent(request: pytest.FixtureRequest, home: Home) -> Agent:
    kind: type[Agent] = request.param
    return kind(home)


@pytest.fixture(params=list(Mode))
def mode(request: pytest.FixtureRequest) -> Mode:
    return Mode(request.param)


@pytest.fixture
def provider() -> Provider:
    return Provider()


@pytest.fixture
def upstream(provider: Provider) -> Iterator[Listener]:
    with listen(provider) as listener:
        yield listener


@pytest.fixture
def authority(home: Home) -> trustme.CA:
    """A certificate authority that the user's programs trust."""
    authority = trustme.CA()
    path = str(home.write("authority.pem", authority.cert_pem.bytes().decode()))
    home.env |= {"SSL_CERT_FILE": path, "NODE_EXTRA_CA_CERTS": path}
    return authority


@pytest.fixture
def proxy(home: Home, provider: Provider, authority: trustme.CA) -> Iterator[Listener]:
    """The user's HTTPS proxy. `provider` answers for every host behind it."""
    with listen(provider, authority) as listener:
        home.env["HTTPS_PROXY"] = listener.url
        yield listener
