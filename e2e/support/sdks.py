"""The official SDKs, set up as a gateway's users set them up."""

from typing import TypedDict

import anthropic
import openai

from support.gateway import OWN_KEY, WAKELINE_KEY, Mode
from support.waiting import DEADLINE
from support.wakeline import Server


class Options(TypedDict):
    api_key: str
    default_headers: dict[str, str]
    max_retries: int
    timeout: float


def options(mode: Mode, key: str) -> Options:
    headers = {"x-wakeline-session-id": "sdk-session"}
    if mode is Mode.PASS_THROUGH:
        key, headers["x-wakeline-key"] = OWN_KEY, key
    return {"api_key": key, "default_headers": headers, "max_retries": 0, "timeout": DEADLINE}


def anthropic_client(server: Server, mode: Mode, key: str = WAKELINE_KEY) -> anthropic.Anthropic:
    return anthropic.Anthropic(base_url=server.url, **options(mode, key))


def openai_client(server: Server, mode: Mode, key: str = WAKELINE_KEY) -> openai.OpenAI:
    return openai.OpenAI(base_url=f"{server.url}/v1", **options(mode, key))
