"""Codex."""

import datetime
import json

from support.agents import chatgpt
from support.agents.agent import MCP_SERVER, Agent
from support.agents.chatgpt import ACCOUNT
from support.home import Home
from support.mock.provider import Provider
from support.mock.script import ToolCall
from support.mock.wire import Json

# Its own sandbox cannot start in every container. It only ever runs the tests' scripts.
PERMISSIONS = ["--dangerously-bypass-approvals-and-sandbox"]


class Codex(Agent):
    program = "codex"
    harness = "codex"
    title = "Codex"
    shell_tool = "exec_command"
    subscription_address = "chatgpt.com/backend-api/codex/responses"
    ready_text = "? for shortcuts"
    quit_command = "/quit"

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._settings: Json = {}
        self._configure(
            {
                "check_for_update_on_startup": False,
                "analytics.enabled": False,
                "feedback.enabled": False,
                "features.plugins": False,
                "features.apps": False,
                f"projects.'{home.project}'.trust_level": "trusted",
            }
        )

    def use_base_url(self, url: str) -> None:
        self._configure({"openai_base_url": f"{url}/v1"})

    def use_custom_provider(self, url: str, key: str) -> None:
        provider = {"name": "Acme", "base_url": f"{url}/v1", "env_key": "ACME_KEY", "wire_api": "responses"}
        self._configure({"model_provider": "acme"})
        self._configure({f"model_providers.acme.{name}": value for name, value in provider.items()})
        self.home.env["ACME_KEY"] = key

    def use_api_key(self, key: str) -> None:
        self.home.write(".codex/auth.json", json.dumps({"auth_mode": "apikey", "OPENAI_API_KEY": key}))

    def use_subscription(
        self, vendor: Provider, plan: str = "pro", workspace_origin: str = "https://chatgpt.com"
    ) -> str:
        token = chatgpt.token(plan)
        sign_in = {
            "auth_mode": "chatgpt",
            "tokens": {"id_token": token, "access_token": token, "refresh_token": "r", "account_id": ACCOUNT},
            "last_refresh": datetime.datetime.now(datetime.UTC).isoformat(),
        }
        self.home.write(".codex/auth.json", json.dumps(sign_in))
        account = {
            "id": ACCOUNT,
            "plan_type": plan,
            "structure": "personal" if plan == "pro" else "workspace",
            "workspace_backend_origin": workspace_origin,
            "account_routing_override": "NO_CONSTRAINT",
        }
        accounts = {"accounts": [account], "account_ordering": [ACCOUNT], "default_account_id": ACCOUNT}
        vendor.fixed_answers["/accounts/check"] = accounts
        # A workspace's policies, without which it does not start.
        vendor.fixed_answers["/config/bundle"] = {}
        return token

    def use_mcp_server(self) -> None:
        self._configure(
            {"mcp_servers.everything.command": MCP_SERVER, "mcp_servers.everything.required": True}
        )

    def use_telemetry(self, url: str, key: str) -> None:
        for exporter, signal in [("exporter", "logs"), ("trace_exporter", "traces")]:
            http = {
                "endpoint": f"{url}/otlp/v1/{signal}",
                "protocol": "binary",
                "headers.x-wakeline-key": key,
            }
            self._configure({f"otel.{exporter}.otlp-http.{name}": value for name, value in http.items()})

    def headless(self, prompt: str) -> list[str]:
        return [self.program, "exec", *PERMISSIONS, prompt]

    def interactive(self) -> list[str]:
        return [self.program, *PERMISSIONS]

    def shell(self, command: str) -> ToolCall:
        return ToolCall("exec", f"text((await tools.exec_command({json.dumps({'cmd': command})})).output);")

    def session_ids(self) -> list[str]:
        return [head["payload"]["id"] for head in self.home.first_records(".codex/sessions/**/*.jsonl")]

    def _configure(self, settings: Json) -> None:
        self._settings |= settings
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in self._settings.items())
        self.home.write(".codex/config.toml", "".join(lines))
