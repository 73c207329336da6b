"""Claude Code."""

import json

from support.agents.agent import MCP_SERVER, Agent
from support.home import Home
from support.mock.provider import Provider
from support.mock.script import ToolCall

PERMISSIONS = ["--permission-mode", "default", "--allowedTools", "Bash"]


class ClaudeCode(Agent):
    program = "claude"
    harness = "claude-code"
    title = "Claude Code"
    shell_tool = "Bash"
    subscription_address = "api.anthropic.com/v1/messages"
    ready_text = "? for shortcuts"
    quit_command = "/exit"

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._options = list(PERMISSIONS)
        home.env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}

    def use_base_url(self, url: str) -> None:
        self.home.env["ANTHROPIC_BASE_URL"] = url

    def use_base_url_in_settings(self, url: str) -> None:
        self.home.write(".claude/settings.json", json.dumps({"env": {"ANTHROPIC_BASE_URL": url}}))

    def use_api_key(self, key: str) -> None:
        self.home.env["ANTHROPIC_API_KEY"] = key

    def use_subscription(self, vendor: Provider) -> str:
        token = self.home.env["CLAUDE_CODE_OAUTH_TOKEN"] = "sk-ant-oat01-mock-subscription"
        return token

    def use_mcp_server(self) -> None:
        servers = {"mcpServers": {"everything": {"command": MCP_SERVER}}}
        self._options += ["--mcp-config", json.dumps(servers)]

    def use_telemetry(self, url: str, key: str) -> None:
        self.home.env |= {
            "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
            "CLAUDE_CODE_ENHANCED_TELEMETRY_BETA": "1",
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"{url}/otlp",
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
            "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip",
            "OTEL_EXPORTER_OTLP_HEADERS": f"x-wakeline-key={key}",
            **{f"OTEL_{signal}_EXPORTER": "otlp" for signal in ["LOGS", "TRACES", "METRICS"]},
        }

    def headless(self, prompt: str) -> list[str]:
        return [self.program, "--print", prompt, *self._options]

    def interactive(self) -> list[str]:
        answers = {
            "hasCompletedOnboarding": True,
            "projects": {str(self.home.project): {"hasTrustDialogAccepted": True}},
            # It knows a key by its last 20 characters.
            "customApiKeyResponses": {"approved": [self.home.env.get("ANTHROPIC_API_KEY", "")[-20:]]},
        }
        self.home.write(".claude.json", json.dumps(answers))
        return [self.program, *self._options]

    def shell(self, command: str) -> ToolCall:
        return ToolCall(self.shell_tool, {"command": command})

    def session_ids(self) -> list[str]:
        return [path.stem for path in self.home.path.glob(".claude/projects/*/*.jsonl")]
