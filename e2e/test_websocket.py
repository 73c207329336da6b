"""The `openai` package over a WebSocket, to a provider behind TLS. Both would compress if they could."""

import json
import ssl
import threading

import openai
import trustme
from websockets.sync.server import ServerConnection, serve

from support.deployment import deploy
from support.gateway import WAKELINE_KEY
from support.wakeline import Wakeline

# Many TLS records long.
TEXT = "é" * 50_000


def answer(connection: ServerConnection) -> None:
    for number, _ in enumerate(connection):
        response = {"id": f"resp_{number}", "usage": {"input_tokens": 20, "output_tokens": 7}}
        connection.send(json.dumps({"type": "response.created", "response": {"id": response["id"]}}))
        delta = json.dumps({"type": "response.output_text.delta", "delta": TEXT})
        connection.send([delta[:100], delta[100:]])
        connection.send(json.dumps({"type": "response.completed", "response": response}))


def test_each_response_is_a_request(wakeline: Wakeline, authority: trustme.CA) -> None:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with serve(answer, "127.0.0.1", 0, ssl=tls) as far_end:
        threading.Thread(target=far_end.serve_forever).start()
        url = f"https://127.0.0.1:{far_end.socket.getsockname()[1]}/v1"
        with (
            deploy(wakeline, providers=[{"id": "o", "type": "openai", "base_url": url}]) as server,
            openai.OpenAI(base_url=f"{server.url}/v1", api_key=WAKELINE_KEY) as client,
            client.responses.connect() as connection,
        ):
            for _ in range(2):
                connection.response.create(model="gpt-5.4", input=TEXT)
                events = [json.loads(connection.recv_bytes()) for _ in range(3)]
                assert (events[1]["delta"], events[2]["type"]) == (TEXT, "response.completed")
            logs = server.recorded("request-logs", 2)

    assert [(log["outcome"], log["usage"]["output"]) for log in logs] == [("succeeded", 7)] * 2
