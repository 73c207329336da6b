"""Puts a provider on a loopback port: plain, behind TLS, or behind a proxy that ends TLS itself."""

import contextlib
import gzip
import json
import ssl
import threading
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trustme
import zstandard

from support.mock.provider import Provider
from support.mock.websocket import WebSocket, accept
from support.mock.wire import Request, error

DECODERS: dict[str, Callable[[bytes], bytes]] = {
    "identity": bytes,
    "gzip": gzip.decompress,
    "zstd": lambda body: zstandard.ZstdDecompressor().decompressobj().decompress(body),
}


@dataclass(frozen=True)
class Tunnel:
    target: str
    authorization: str | None


class Listener(ThreadingHTTPServer):
    """As a proxy it plays every host itself, with a certificate from `authority`."""

    def __init__(self, provider: Provider, authority: trustme.CA | None, tls: bool) -> None:
        super().__init__(("127.0.0.1", 0), Connection)
        self.provider, self.authority, self.tls = provider, authority, tls
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        self.tunnels: list[Tunnel] = []


class Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Listener

    def handle(self) -> None:
        # Clients hang up as they exit, and when they distrust the certificate.
        with contextlib.suppress(ConnectionError, ssl.SSLError):
            if self.server.tls:
                self.start_tls("127.0.0.1")
            super().handle()

    def start_tls(self, host: str) -> None:
        assert self.server.authority
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.server.authority.issue_cert(host).configure_cert(context)
        self.request = context.wrap_socket(self.request, server_side=True)
        self.setup()

    def do_CONNECT(self) -> None:
        self.server.tunnels.append(Tunnel(self.path, self.headers["proxy-authorization"]))
        self.send_response(200)
        self.end_headers()
        self.start_tls(self.path.rpartition(":")[0])
        self.close_connection = False

    def do_POST(self) -> None:
        request = self.read_request()
        if request.path.startswith("/"):
            response = self.server.provider.answer(request)
        else:
            response = error(400, f"The proxy was asked for {request.path}, which it cannot reach.")
        self.send_response(response.status)
        if response.status == 101:
            self.converse(request)
            return
        self.send_header("content-type", response.content_type)
        self.send_header("request-id", f"req_{uuid.uuid4().hex}")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        if self.command != "HEAD":
            for chunk in map(str.encode, [*response.chunks, ""]):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))

    do_GET = do_HEAD = do_POST

    def converse(self, handshake: Request) -> None:
        self.send_header("connection", "Upgrade")
        self.send_header("upgrade", "websocket")
        self.send_header("sec-websocket-accept", accept(handshake.headers["sec-websocket-key"]))
        self.end_headers()
        self.close_connection = True
        socket = WebSocket(self.rfile, self.wfile)
        for message in socket.messages():
            for event in self.server.provider.answer_message(handshake, json.loads(message)).messages():
                socket.send(event.encode())

    def read_request(self) -> Request:
        headers = {name.lower(): ", ".join(self.headers.get_all(name, [])) for name in self.headers}
        sent = self.rfile.read(int(headers.get("content-length", 0)))
        body = DECODERS[headers.get("content-encoding", "identity")](sent)
        is_json = body and "json" in headers.get("content-type", "")
        path, _, query = self.path.partition("?")
        return Request(self.command, path, query, headers, json.loads(body) if is_json else {})


@contextlib.contextmanager
def listen(
    provider: Provider, authority: trustme.CA | None = None, *, tls: bool = False
) -> Iterator[Listener]:
    with Listener(provider, authority, tls) as listener:
        threading.Thread(target=listener.serve_forever, kwargs={"poll_interval": 0.02}).start()
        try:
            yield listener
        finally:
            listener.shutdown()
