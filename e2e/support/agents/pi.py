"""Pi."""

import json

from support.agents import chatgpt
from support.agents.agent import Agent
from support.home import Home
from support.mock.script import ToolCall
from support.mock.wire import Json


class Pi(Agent):
    program = "pi"
    harness = "pi"
    title = "Pi"
    shell_tool = "bash"
    ready_text = "ctrl+o"
    quit_command = "/quit"

    def __init__(self, home: Home, model: str = "anthropic/claude-sonnet-4-6") -> None:
        super().__init__(home)
        self._provider, _, self._model = model.partition("/")
        self._options = ["--model", model]
        home.env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"}

    def use_base_url(self, url: str) -> None:
        version = {"anthropic": "", "google": "/v1beta"}.get(self._provider, "/v1")
        self._configure({"baseUrl": url + version})

    def use_chat_provider(self, url: str) -> None:
        models = [{"id": self._model}]
        self._configure(
            {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": "-", "models": models}
        )

    def use_api_key(self, key: str) -> None:
        self._sign_in({"type": "api_key", "key": key})

    def use_chatgpt(self) -> None:
        self._sign_in(chatgpt.oauth_credential())

    def headless(self, prompt: str) -> list[str]:
        return [self.program, *self._options, "--print", prompt]

    def interactive(self) -> list[str]:
        return [self.program, *self._options]

    def shell(self, command: str) -> ToolCall:
        return ToolCall(self.shell_tool, {"command": command})

    def session_ids(self) -> list[str]:
        return [head["id"] for head in self.home.first_records(".pi/agent/sessions/*/*.jsonl")]

    def _sign_in(self, credential: Json) -> None:
        self.home.write(".pi/agent/auth.json", json.dumps({self._provider: credential}))

    def _configure(self, entry: Json) -> None:
        self.home.write(".pi/agent/models.json", json.dumps({"providers": {self._provider: entry}}))
