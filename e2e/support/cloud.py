"""A cloud's endpoint that answers from a script and keeps the exact bytes that it was sent."""

import contextlib
import json
import struct
import threading
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.mock.wire import Json


@dataclass(frozen=True)
class Sent:
    target: str  # the path and query, still encoded
    headers: dict[str, str]  # by lower-case name
    body: bytes


class Cloud(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Connection)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script: list[tuple[int, str, bytes]] = []
        self.received: list[Sent] = []

    def will_answer(self, body: Json, status: int = 200) -> None:
        self.script.append((status, "application/json", json.dumps(body).encode()))

    def will_stream(self, *events: Json) -> None:
        text = "".join(f"data: {json.dumps(event)}\r\n\r\n" for event in events)
        self.script.append((200, "text/event-stream", text.encode()))

    def will_send_frames(self, *events: tuple[str, Json]) -> None:
        frames = b"".join(aws_frame(name, payload) for name, payload in events)
        self.script.append((200, "application/vnd.amazon.eventstream", frames))


class Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Cloud

    def do_POST(self) -> None:
        headers = {name.lower(): ",".join(self.headers.get_all(name, [])) for name in self.headers}
        sent = self.rfile.read(int(headers.get("content-length", 0)))
        self.server.received.append(Sent(self.path, headers, sent))
        status, content_type, body = self.server.script.pop(0)
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST


def aws_frame(name: str, payload: Json) -> bytes:
    def checked(data: bytes) -> bytes:
        return data + struct.pack(">I", zlib.crc32(data))

    kind = "exception" if name.endswith("Exception") else "event"
    headers = b"".join(
        bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for key, value in [(":message-type", kind), (f":{kind}-type", name)]
    )
    rest = headers + json.dumps(payload).encode()
    return checked(checked(struct.pack(">II", len(rest) + 16, len(headers))) + rest)


@contextlib.contextmanager
def running_cloud() -> Iterator[Cloud]:
    with Cloud() as cloud:
        threading.Thread(target=cloud.serve_forever, kwargs={"poll_interval": 0.02}).start()
        try:
            yield cloud
        finally:
            cloud.shutdown()
