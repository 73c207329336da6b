"""OpenCode."""

import contextlib
import json
import sqlite3

from support.agents import chatgpt
from support.agents.agent import Agent
from support.home import Home
from support.mock.script import ToolCall
from support.mock.wire import Json


class OpenCode(Agent):
    program = "opencode"
    harness = "opencode"
    title = "OpenCode"
    shell_tool = "bash"
    ready_text = "Ask anything"
    quit_command = "/exit"

    def __init__(self, home: Home, model: str = "anthropic/claude-sonnet-4-6") -> None:
        super().__init__(home)
        self._provider, _, self._model = model.partition("/")
        self._options = ["--model", model]
        self._entry: Json = {"options": {}}
        self._settings: Json = {"autoupdate": False, "share": "disabled", "snapshot": False}
        home.env |= {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_LSP_DOWNLOAD": "1"}
        self._save()

    def use_base_url(self, url: str) -> None:
        self._entry["options"]["baseURL"] = f"{url}/v1"
        self._save()

    def use_chat_provider(self, url: str) -> None:
        self._entry |= {"npm": "@ai-sdk/openai-compatible", "models": {self._model: {}}}
        self.use_base_url(url)

    def use_api_key(self, key: str) -> None:
        self._sign_in({"type": "api", "key": key})

    def use_chatgpt(self) -> None:
        self._sign_in(chatgpt.oauth_credential())

    def headless(self, prompt: str) -> list[str]:
        return [self.program, "run", *self._options, prompt]

    def interactive(self) -> list[str]:
        return [self.program, *self._options]

    def shell(self, command: str) -> ToolCall:
        return ToolCall(self.shell_tool, {"command": command, "description": "Run it"})

    def session_ids(self) -> list[str]:
        path = self.home.path / ".local/share/opencode/opencode.db"
        with contextlib.closing(sqlite3.connect(path)) as database:
            return [row[0] for row in database.execute("select id from session")]

    def _sign_in(self, credential: Json) -> None:
        self.home.write(".local/share/opencode/auth.json", json.dumps({self._provider: credential}))

    def _save(self) -> None:
        # It adds the schema to a file that has none.
        settings = {"$schema": "https://opencode.ai/config.json", **self._settings}
        settings["provider"] = {self._provider: self._entry}
        self.home.write(".config/opencode/opencode.json", json.dumps(settings))
