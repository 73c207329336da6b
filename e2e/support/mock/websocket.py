"""The server's end of a WebSocket, without extensions."""

import base64
import hashlib
from collections.abc import Iterator
from io import BufferedIOBase
from itertools import cycle

TEXT, CLOSE, PING, PONG = 0x1, 0x8, 0x9, 0xA
FINAL = 0x80


def accept(key: str) -> str:
    digest = hashlib.sha1(f"{key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode()).digest()
    return base64.b64encode(digest).decode()


class WebSocket:
    def __init__(self, incoming: BufferedIOBase, outgoing: BufferedIOBase) -> None:
        self._incoming, self._outgoing = incoming, outgoing

    def messages(self) -> Iterator[bytes]:
        """Until the client closes or hangs up."""
        message = b""
        while len(head := self._incoming.read(2)) == 2:
            kind, payload = head[0] & 0xF, self._payload(head[1] & 0x7F)
            if kind == CLOSE:
                self.send(payload, CLOSE)
                return
            if kind == PING:
                self.send(payload, PONG)
            elif kind != PONG:
                message += payload
                if head[0] & FINAL:
                    yield message
                    message = b""

    def send(self, payload: bytes, kind: int = TEXT) -> None:
        size = len(payload)
        code, width = (size, 0) if size < 126 else (126, 2) if size < 1 << 16 else (127, 8)
        self._outgoing.write(bytes([FINAL | kind, code]) + (size.to_bytes(width) if width else b"") + payload)

    def _payload(self, size: int) -> bytes:
        if size >= 126:
            size = int.from_bytes(self._incoming.read(2 if size == 126 else 8))
        mask = self._incoming.read(4)
        return bytes(byte ^ key for byte, key in zip(self._incoming.read(size), cycle(mask)))
