"""Real agents, and OpenTelemetry's own SDK, exporting to `wakeline serve`."""

import json

import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from support.agents.claude_code import ClaudeCode
from support.agents.codex import Codex
from support.figures import assert_recorded
from support.gateway import WAKELINE_KEY, Mode, gateway
from support.setups import with_key
from support.task import PROMPT, Task


@pytest.mark.parametrize("kind", [ClaudeCode, Codex])
@pytest.mark.parametrize("sources", [["telemetry"], ["gateway", "telemetry"]], ids="+".join)
def test_an_agent_is_counted_once_as_it_was_served(kind, sources, home, wakeline, provider, upstream):
    agent = kind(home)
    task = Task(agent, provider)

    with gateway(wakeline, upstream.url, Mode.API_KEY) as server:
        if "gateway" in sources:
            agent.use_base_url(server.url)
            agent.use_api_key(WAKELINE_KEY)
        else:
            with_key(agent, upstream.url)
        agent.use_telemetry(server.url, WAKELINE_KEY)
        task.assert_answered(home.run(agent.headless(PROMPT)))

    session = assert_recorded(wakeline, provider.served)
    assert (session["harness"], session["sources"]) == (agent.harness, sources)
    assert [session["external_session_id"]] == agent.session_ids()
    tools = session["report"]["sections"]["reliability"]["tools"]
    assert [(tool["name"], tool["calls"]) for tool in tools] == [(agent.shell_tool, 2)]
    [row] = json.loads(wakeline.output("report", "--by", "agent", "--json"))["items"]
    assert (row["agent"], row["cost_usd"]) == (agent.harness, session["cost_usd"])
    assert float(row["cost_usd"]) > 0


def test_the_python_sdk_with_an_agent_span_that_sums_its_children(wakeline, upstream):
    def attributes(operation, times):
        return {
            "gen_ai.operation.name": operation,
            "gen_ai.provider.name": "openai",
            "gen_ai.conversation.id": "ticket-7",
            "gen_ai.request.model": "gpt-5.4",
            "gen_ai.usage.input_tokens": 1000 * times,
            "gen_ai.usage.cache_read.input_tokens": 0,
            "gen_ai.usage.output_tokens": 100 * times,
        }

    with gateway(wakeline, upstream.url, Mode.API_KEY) as server:
        headers = {"Authorization": f"Bearer {WAKELINE_KEY}", "x-wakeline-environment": "ambient"}
        exporter = OTLPSpanExporter(
            f"{server.url}/otlp/v1/traces", headers=headers, compression=Compression.Gzip
        )
        tracing = TracerProvider(resource=Resource.create({"service.name": "triage"}))
        tracing.add_span_processor(BatchSpanProcessor(exporter))
        tracer = tracing.get_tracer("test")
        with tracer.start_as_current_span("invoke_agent triage", attributes=attributes("invoke_agent", 2)):
            for _ in range(2):
                tracer.start_span("chat gpt-5.4", attributes=attributes("chat", 1)).end()
        tracing.shutdown()

    [session] = wakeline.sessions()
    names = ["harness", "external_session_id", "environment", "request_count", "cost_usd"]
    assert [session[name] for name in names] == ["triage", "ticket-7", "ambient", 2, "0.008"]
