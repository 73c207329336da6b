"""The real agent CLIs. An agent is a module, and one entry in `AGENTS`."""

from support.agents.agent import Agent
from support.agents.claude_code import ClaudeCode
from support.agents.codex import Codex

AGENTS: list[type[Agent]] = [ClaudeCode, Codex]
