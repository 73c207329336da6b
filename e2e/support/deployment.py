"""`wakeline serve` with any settings, and its admin API."""

import contextlib
import json
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from support.gateway import WAKELINE_KEY
from support.mock.wire import Json
from support.waiting import DEADLINE, wait_for
from support.wakeline import Wakeline

ADMIN_TOKEN = "wl_e2e-admin-7b1e5d9c3f0a"


@dataclass(frozen=True)
class Deployment:
    url: str

    def recorded(self, what: str, count: int) -> list[Json]:
        """The items of an admin list, the earliest first, once there are `count` of them."""
        request = urllib.request.Request(
            f"{self.url}/api/v1/admin/observability/{what}",
            headers={"authorization": f"Bearer {ADMIN_TOKEN}"},
        )

        def items() -> list[Json]:
            with urllib.request.urlopen(request, timeout=DEADLINE) as response:
                return list(reversed(json.load(response)["items"]))

        wait_for(lambda: len(items()) >= count, lambda: f"{what} has only {items()}")
        return items()


@contextlib.contextmanager
def deploy(wakeline: Wakeline, **settings: Any) -> Iterator[Deployment]:
    ada = {"email": "ada@example.com", "platform_admin": True}
    wakeline.configure(
        database={"url": "sqlite://wakeline.db"},
        users=[ada | {"keys": [WAKELINE_KEY], "admin_tokens": [ADMIN_TOKEN]}],
        agent_analysis={"shadow_diagnostics_enabled": True},
        **settings,
    )
    with wakeline.serve(AWS_EC2_METADATA_DISABLED="true") as server:
        yield Deployment(server.url)
