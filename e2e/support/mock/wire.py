"""Requests and responses, apart from any connection."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: str
    headers: dict[str, str]  # by lower-case name
    body: Json

    @property
    def address(self) -> str:
        return self.headers["host"] + self.path

    @property
    def credentials(self) -> set[str]:
        values = (self.headers.get(name) for name in ("authorization", "x-api-key", "x-goog-api-key"))
        return {value.removeprefix("Bearer ") for value in values if value}


@dataclass(frozen=True)
class Response:
    status: int
    content_type: str
    chunks: list[str]

    def messages(self) -> list[str]:
        """What it is on a WebSocket."""
        if self.status != 200:
            return [json.dumps(json.loads(self.chunks[0]) | {"status": self.status})]
        return [chunk.partition("data: ")[2].strip() for chunk in self.chunks]


def whole(body: Json, status: int = 200) -> Response:
    return Response(status, "application/json", [json.dumps(body)])


def error(status: int, message: str) -> Response:
    """In a shape that every vendor's clients read."""
    return whole({"type": "error", "error": {"type": "invalid_request_error", "message": message}}, status)


def stream(events: Iterable[Json | str]) -> Response:
    """Server-sent events. One that has a `type` is named by it."""

    def frame(event: Json | str) -> str:
        if isinstance(event, str):
            return f"data: {event}\n\n"
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event)}\n\n"

    return Response(200, "text/event-stream", [frame(event) for event in events])


def halves(text: str) -> list[str]:
    return [text[: len(text) // 2], text[len(text) // 2 :]]
