"""ClickHouse's HTTP interface in front of its embedded engine, chdb, for tests.

    python serve_chdb.py FOLDER [PORT]

It listens on loopback, prints its URL, and has no users and no compression.
"""

import re
import sys
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import chdb

# Parameters of a request that are no settings of the engine.
NOT_SETTINGS = {"database", "default_format", "query", "query_id", "wait_end_of_query"}
FORM_FIELD = re.compile(r'name="(\w+)"\r\n\r\n(.*)\r\n--', re.DOTALL)


def run(fields: dict[str, str], body: str) -> bytes:
    params = {name.removeprefix("param_"): text for name, text in fields.items() if name.startswith("param_")}
    settings = [name for name in fields if name not in NOT_SETTINGS and not name.startswith("param_")]
    with closing(chdb.connect(sys.argv[1])) as connection:
        if settings:
            connection.query("SET " + ", ".join(f"{name} = '{fields[name]}'" for name in settings))
        if "database" in fields:
            connection.query(f"USE `{fields['database']}`")
        sql = f"{fields.get('query', '')}\n{body}"
        return bytes(connection.query(sql, fields.get("default_format", "TSV"), params=params).bytes())


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        fields, body = dict(parse_qsl(urlsplit(self.path).query)), self.read_body().decode()
        if boundary := self.headers.get_boundary():
            fields.update(field for part in body.split(boundary) for field in FORM_FIELD.findall(part))
            body = ""
        try:
            status, answer = 200, run(fields, body)
        except Exception as error:
            status, answer = 500, str(error).encode()
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def read_body(self) -> bytes:
        if "Content-Length" in self.headers:
            return self.rfile.read(int(self.headers["Content-Length"]))
        chunks = []
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            chunks.append(chunk)
        return b"".join(chunks)


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request: object, client_address: object) -> None:
        """Tests hang up on purpose."""


if __name__ == "__main__":
    # The engine stops when its last connection closes.
    with closing(chdb.connect(sys.argv[1])):
        server = Server(("127.0.0.1", int(sys.argv[2]) if sys.argv[2:] else 0), Handler)
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()
