"""A provider that follows a script, and remembers what it was asked and what it served."""

import threading
from collections.abc import Callable
from dataclasses import replace

from support.mock import chat, gemini, messages, responses
from support.mock.script import Prompt, Refusal, Script, Served, Step, Usage
from support.mock.wire import Json, Request, Response, error, whole

GREETING = "Hello from the mock."
COUNTED_TOKENS = 1234
LISTED_MODEL = "mock-model"

# Both tables go by the end of the path. A protocol is a module, and one line here.
PROTOCOLS: dict[str, tuple[Callable[[Json], Prompt], Callable[[Served], Response]]] = {
    "/messages": (messages.read, messages.write),
    "/chat/completions": (chat.read, chat.write),
    "/responses": (responses.read, responses.write),
    "/responses/compact": (responses.read, responses.write_compaction),
    ":generateContent": (gemini.read, gemini.write),
    ":streamGenerateContent": (gemini.read, gemini.write),
}
FIXED_ANSWERS: dict[str, Json] = {
    "/messages/count_tokens": {"input_tokens": COUNTED_TOKENS},
    "/responses/input_tokens": {"object": "response.input_tokens", "input_tokens": COUNTED_TOKENS},
    "/v1/models": {"object": "list", "data": [{"id": LISTED_MODEL}], "has_more": False},
}


class Provider:
    def __init__(self) -> None:
        self.script: Script = [Step(GREETING)]
        self.fixed_answers = dict(FIXED_ANSWERS)
        self.accepts_sockets = False
        # Gives the usage in place of the script.
        self.meter: Callable[[Request], Usage] | None = None
        self.received: list[Request] = []
        self.served: list[Served] = []
        # A socket's message holds only what is new. By response id, how many tool results came before.
        self._tool_results: dict[str | None, int] = {}
        self._lock = threading.Lock()

    def answer(self, request: Request) -> Response:
        with self._lock:
            self.received.append(request)
            if "upgrade" in request.headers:
                return Response(101, "", []) if self.accepts_sockets else error(426, "Use HTTP.")
            for ending, body in self.fixed_answers.items():
                if request.path.endswith(ending):
                    return whole(body)
            for ending, (read, write) in PROTOCOLS.items():
                if request.method == "POST" and request.path.endswith(ending):
                    return self._infer(request, read(request.body), write)
            return error(404, "There is nothing here.")

    def answer_message(self, handshake: Request, body: Json) -> Response:
        """One `response.create` on a WebSocket."""
        request, prompt = replace(handshake, method="WS", body=body), responses.read(body)
        with self._lock:
            self.received.append(request)
            if body.get("generate") is False:
                return responses.write_warm_up(f"warm{len(self.received):04}")
            results = prompt.tool_results + self._tool_results.get(body.get("previous_response_id"), 0)
            self._tool_results[f"resp_{self._next_id()}"] = results
            return self._infer(request, replace(prompt, tool_results=results), responses.write)

    def _next_id(self) -> str:
        return f"mock{len(self.served) + 1:04}"

    def _infer(self, request: Request, prompt: Prompt, write: Callable[[Served], Response]) -> Response:
        step = prompt.aside or self.script[prompt.tool_results]
        if isinstance(step, Refusal):
            return error(step.status, step.message)
        usage = self.meter(request) if self.meter else Usage.of_request(len(self.served) + 1)
        if not prompt.counts_cache_writes:
            usage = replace(usage, cache_write=0)
        self.served.append(Served(request, self._next_id(), step, usage))
        return write(self.served[-1])
