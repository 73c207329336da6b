"""Gemini CLI."""

import json

from support.agents.agent import Agent
from support.home import Home
from support.mock.script import ToolCall


class GeminiCli(Agent):
    program = "gemini"
    harness = "gemini-cli"
    title = "Gemini CLI"
    shell_tool = "run_shell_command"
    ready_text = "Type your message"
    quit_command = "/quit"

    def __init__(self, home: Home, *, has_chosen_sign_in: bool = True) -> None:
        super().__init__(home)
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"} if has_chosen_sign_in else {}},
        }
        home.write(".gemini/settings.json", json.dumps(settings))
        home.write(".gemini/trustedFolders.json", json.dumps({str(home.project): "TRUST_FOLDER"}))

    def use_base_url(self, url: str) -> None:
        self.home.env["GOOGLE_GEMINI_BASE_URL"] = url

    def use_api_key(self, key: str) -> None:
        self.home.env["GEMINI_API_KEY"] = key

    def headless(self, prompt: str) -> list[str]:
        return [self.program, "--yolo", "--prompt", prompt]

    def interactive(self) -> list[str]:
        return [self.program, "--yolo"]

    def shell(self, command: str) -> ToolCall:
        return ToolCall(self.shell_tool, {"command": command})

    def session_ids(self) -> list[str]:
        return [head["sessionId"] for head in self.home.first_records(".gemini/tmp/*/chats/*.jsonl")]
