//! Claude Code. Its `api_request` log has the cache lifetimes, and its `llm_request` span the reasoning tokens, the
//! stop reason and the retries. The store joins the two by their request id.

use wakeline_core::{CallKind, Lifetimes, Name, Operation, Purpose, Terms, ToolName, Usage};
use wakeline_observe::{Json, Told};

use crate::facts::{Facts, Sender};
use crate::item::Item;
use crate::key::Key;
use crate::sighting::Sighting;

/// What every MCP tool is called, unless tool details are on.
const MCP_TOOL: &str = "mcp_tool";

pub fn read(item: &Item<'_>, sender: &Sender, facts: &mut Facts<'_>) {
    match item.event().trim_start_matches("claude_code.") {
        "api_request" => facts.request(sender, item, request(item)),
        "api_error" => facts.request(sender, item, Sighting { failed: true, ..request(item) }),
        "llm_request" => attempts(item, sender, facts),
        "tool_result" => call(item, sender, facts),
        "tool_decision" if item.is(Key::Decision, "reject") => call(item, sender, facts),
        _ => {}
    }
}

fn request(item: &Item<'_>) -> Sighting {
    let source = item.text(Key::QuerySource).unwrap_or_default();
    let is_sub_agent = source.starts_with("agent") || source == "subagent";
    let purpose = match source.split([':', '.']).next() {
        Some("compact") => Purpose::Compaction,
        Some("" | "main" | "repl_main_thread" | "sdk") => Purpose::Turn,
        _ if is_sub_agent => Purpose::Turn,
        _ => Purpose::Side,
    };
    // `[1m]` asks for the long context, and is no part of the model's name.
    let model = item.text(Key::Model).and_then(|model| Name::model(model.trim_end_matches("[1m]")));
    let [five_minutes, one_hour] =
        [Key::CacheCreation5m, Key::CacheCreation1h].map(|key| item.count(key).unwrap_or(0));
    Sighting {
        // Older versions do not tell their sub-agents apart.
        thread: item.token(Key::AgentId).or(is_sub_agent.then(|| "sub-agent".into())),
        purpose,
        operation: Operation::Messages,
        catalog: catalog(item, model.as_deref().unwrap_or_default()).into(),
        requested_model: model,
        served_model: item.model(Key::ResponseModel),
        duration_ms: item.duration_ms(),
        first_byte_ms: item.millis(Key::TtftMs),
        streamed: item.flag(Key::Streamed).unwrap_or(item.has(Key::TtftMs)),
        status: item.status(Key::Status),
        failed: item.flag(Key::Success) == Some(false),
        reason: item.token(Key::FinishReason),
        response_id: item.token(Key::ResponseId),
        request_id: item.token(Key::RequestId),
        usage: Usage {
            fresh_input: item.count(Key::InputTokens),
            cache_read: item.count(Key::CacheReadTokens),
            cache_write: item.count(Key::CacheCreationTokens),
            output: item.count(Key::OutputTokens),
            reasoning: item.count(Key::Reasoning),
        },
        lifetimes: Some(Lifetimes { five_minutes, one_hour, ..Lifetimes::default() }),
        terms: Terms {
            speed: item.token(Key::Speed).filter(|speed| speed.as_str() != "normal"),
            asked_lifetime: item.text(Key::CacheTtl).and_then(|lifetime| lifetime.parse().ok()),
            ..Terms::default()
        },
        ..Sighting::default()
    }
}

/// Older versions name no host, but each host has its own way to name a model.
fn catalog(item: &Item<'_>, model: &str) -> &'static str {
    match item.text(Key::ClaudeHost).as_deref() {
        Some("bedrock") => "aws",
        Some("vertex") => "google",
        Some("foundry") => "azure",
        _ if model.contains("anthropic.") => "aws",
        _ if model.contains('@') => "google",
        _ => "anthropic",
    }
}

/// The span has an event for the start of each attempt, and its own attributes are those of the last.
fn attempts(span: &Item<'_>, sender: &Sender, facts: &mut Facts<'_>) {
    let starts: Vec<_> = span.events.iter().filter(|event| event.name == "gen_ai.request.attempt").collect();
    let mut last = request(span);
    for (attempt, next) in starts.iter().zip(starts.iter().skip(1)) {
        // After a stream that broke off, the same attempt is made again without streaming.
        let refused = next.count(Key::Attempt) > attempt.count(Key::Attempt);
        let Sighting { thread, purpose, operation, catalog, requested_model, .. } = last.clone();
        let failure = Sighting {
            thread,
            purpose,
            operation,
            catalog,
            requested_model,
            failed: true,
            refused,
            status: (!refused).then_some(200),
            ..Sighting::default()
        };
        let attempt =
            Item { trace: span.trace, span: span.span, end_nanos: attempt.end_nanos, ..Item::default() };
        facts.request(sender, &attempt, failure);
        last.duration_ms = last.duration_ms.min(Some(span.ended_at().millis_since(next.ended_at())));
    }
    // With no id to join them by, the span would count beside its log record.
    if last.request_id.is_some() {
        facts.request(sender, span, last);
    }
}

fn call(item: &Item<'_>, sender: &Sender, facts: &mut Facts<'_>) {
    let Some(name) = item.text(Key::ToolName) else { return };
    let id = item.text(Key::CallId);
    // Older versions have no id, and follow a rejection with a result.
    let Some(id) = id.or_else(|| item.has(Key::Success).then(|| item.identity().into())) else { return };
    facts.call(sender, item, Told { id: &id, name: &name, ..Told::default() }, |call| {
        call.result.never_ran = item.is(Key::Decision, "reject") || item.is(Key::DecisionType, "reject");
        call.result.failed =
            item.flag(Key::Success).map(|success| !success).or(call.result.never_ran.then_some(true));
        if name == MCP_TOOL {
            call.kind = CallKind::Mcp;
            call.tool = mcp_tool(item).unwrap_or(call.tool.clone());
        }
    });
}

fn mcp_tool(item: &Item<'_>) -> Option<ToolName> {
    let details = item.text(Key::ToolArguments)?;
    let names = Json::new(details.as_bytes()).fields(["mcp_server_name", "mcp_tool_name"]);
    let [server, name] = names.map(Json::token);
    Some(ToolName { server: Some(server?), name: name? })
}
