"""An OpenID Connect provider on a loopback port, which signs in whoever `claims` describes."""

import base64
import contextlib
import hashlib
import json
import secrets
import ssl
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode

import trustme
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from support.mock.wire import Json

CLIENT_ID, CLIENT_SECRET = "wakeline", "the-client-secret"


def encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def new_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(65537, 2048)


class IdentityProvider(ThreadingHTTPServer):
    def __init__(self, authority: trustme.CA | None) -> None:
        super().__init__(("127.0.0.1", 0), Endpoints)
        self.url = f"{'https' if authority else 'http'}://127.0.0.1:{self.server_port}"
        if authority:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("127.0.0.1").configure_cert(context)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.key = new_key()
        self.published = {
            "kty": "RSA",
            "kid": "1",
            "e": "AQAB",
            "n": encode(self.key.public_key().public_numbers().n.to_bytes(256)),
        }
        self.claims: Json = {}
        self.grants: dict[str, dict[str, str]] = {}

    def id_token(self, nonce: str) -> str:
        claims = {
            "iss": self.url,
            "aud": CLIENT_ID,
            "sub": "1",
            "exp": int(time.time()) + 300,
            "nonce": nonce,
        }
        parts = [{"alg": "RS256", "kid": "1"}, claims | self.claims]
        signed = ".".join(encode(json.dumps(part).encode()) for part in parts)
        return f"{signed}.{encode(self.key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256()))}"


class Endpoints(BaseHTTPRequestHandler):
    server: IdentityProvider

    def do_GET(self) -> None:
        (path, _, query), url = self.path.partition("?"), self.server.url
        if path == "/authorize":
            asked, code = dict(parse_qsl(query)), secrets.token_hex()
            self.server.grants[code] = asked
            self.send_response(302)
            self.send_header(
                "location", f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
            )
            self.end_headers()
        elif path == "/keys":
            self.answer({"keys": [self.server.published]})
        else:
            self.answer(
                {
                    "issuer": url,
                    "authorization_endpoint": f"{url}/authorize",
                    "token_endpoint": f"{url}/token",
                    "jwks_uri": f"{url}/keys",
                }
            )

    def do_POST(self) -> None:
        form = dict(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
        asked = self.server.grants.pop(form["code"])
        assert encode(hashlib.sha256(form["code_verifier"].encode()).digest()) == asked["code_challenge"]
        assert (form["client_secret"], form["redirect_uri"]) == (CLIENT_SECRET, asked["redirect_uri"])
        self.answer({"id_token": self.server.id_token(asked["nonce"])})

    def answer(self, document: Json) -> None:
        body = json.dumps(document).encode()
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextlib.contextmanager
def identity_provider(authority: trustme.CA | None = None) -> Iterator[IdentityProvider]:
    with IdentityProvider(authority) as provider:
        threading.Thread(target=provider.serve_forever, kwargs={"poll_interval": 0.02}).start()
        try:
            yield provider
        finally:
            provider.shutdown()
