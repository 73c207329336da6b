"""A provider that follows a script, and remembers what it was asked and what it served."""

import threading
from collections.abc import Callable

from support.mock import chat, messages, responses
from support.mock.script import Prompt, Refusal, Script, Served, Step, Usage
from support.mock.wire import Json, Request, Response, error, whole

GREETING = "Hello from the mock."
TITLE = Step('{"title": "Fix the calculator"}')
COUNTED_TOKENS = 1234
LISTED_MODEL = "mock-model"

# Both tables go by the end of the path. A protocol is a module, and one line here.
PROTOCOLS: dict[str, tuple[Callable[[Json], Prompt], Callable[[Served], Response]]] = {
    "/messages": (messages.read, messages.write),
    "/chat/completions": (chat.read, chat.write),
    "/responses": (responses.read, responses.write),
    "/responses/compact": (responses.read, responses.write_compaction),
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
        self.received: list[Request] = []
        self.served: list[Served] = []
        self._lock = threading.Lock()

    def answer(self, request: Request) -> Response:
        with self._lock:
            self.received.append(request)
            if "upgrade" in request.headers:
                return error(426, "Use HTTP.")
            for ending, body in self.fixed_answers.items():
                if request.path.endswith(ending):
                    return whole(body)
            for ending, (read, write) in PROTOCOLS.items():
                if request.method == "POST" and request.path.endswith(ending):
                    return self._infer(request, read(request.body), write)
            return error(404, "There is nothing here.")

    def _infer(self, request: Request, prompt: Prompt, write: Callable[[Served], Response]) -> Response:
        step = TITLE if prompt.wants_title else self.script[prompt.tool_results]
        if isinstance(step, Refusal):
            return error(step.status, step.message)
        number = len(self.served) + 1
        self.served.append(Served(request, f"mock{number:04}", step, Usage.of_request(number)))
        return write(self.served[-1])
