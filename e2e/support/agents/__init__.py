"""The real agent CLIs. An agent is a module, and one entry in `AGENTS`."""

from support.agents.agent import Agent
from support.agents.claude_code import ClaudeCode
from support.agents.codex import Codex
from support.agents.gemini_cli import GeminiCli
from support.agents.opencode import OpenCode
from support.agents.pi import Pi

AGENTS: list[type[Agent]] = [ClaudeCode, Codex, OpenCode, Pi, GeminiCli]
