//! Gemini CLI. Only its logs are read: its spans have no usage.

use std::collections::HashMap;

use wakeline_core::{Billing, CallKind, Name, Operation, Purpose, Time, ToolName, Usage};
use wakeline_observe::Told;

use crate::facts::{Facts, Sender};
use crate::item::Item;
use crate::key::Key;
use crate::sighting::Sighting;

/// A response's id is on a companion record, with the same session, time and input. Where a batch ends between the
/// two, the store matches the response by its usage.
pub struct ResponseIds(HashMap<Companion, Option<Name>>);

type Companion = (Option<Name>, Option<Time>, Option<u64>);

impl ResponseIds {
    pub fn of<'a>(items: impl Iterator<Item = &'a Item<'a>>) -> Self {
        let mut ids = HashMap::new();
        for item in items.filter(|item| item.has(Key::Timestamp)) {
            if let Some(id) = item.token(Key::ResponseId) {
                let known = ids.entry(companion(item, Key::Input)).or_insert(Some(id.clone()));
                known.take_if(|known| *known != id);
            }
        }
        Self(ids)
    }
}

fn companion(item: &Item<'_>, input: Key) -> Companion {
    (
        item.label(Key::Session),
        item.text(Key::Timestamp).and_then(|text| text.parse().ok()),
        item.count(input),
    )
}

pub fn read(item: &Item<'_>, sender: &Sender, ids: &ResponseIds, facts: &mut Facts<'_>) {
    match &*item.event() {
        "gemini_cli.api_response" => {
            let response_id = ids.0.get(&companion(item, Key::InputTokenCount)).cloned().flatten();
            facts.request(sender, item, Sighting { response_id, usage: usage(item), ..request(item) });
        }
        "gemini_cli.api_error" => facts.request(sender, item, Sighting { failed: true, ..request(item) }),
        "gemini_cli.tool_call" => call(item, sender, facts),
        _ => {}
    }
}

fn request(item: &Item<'_>) -> Sighting {
    let role = item.text(Key::Role).unwrap_or_default();
    let purpose = match &*role {
        "utility_compressor" => Purpose::Compaction,
        other if other.starts_with("utility") => Purpose::Side,
        _ => Purpose::Turn,
    };
    // A sub-agent's prompts are numbered `<its id>#0`, `<its id>#1`.
    let prompt_id = item.text(Key::PromptId).filter(|_| role == "subagent");
    Sighting {
        thread: prompt_id.and_then(|id| Name::token(id.split('#').next()?)),
        purpose,
        operation: Operation::GenerateContent,
        catalog: "google".into(),
        billing: match item.text(Key::SignIn).as_deref() {
            Some("gemini-api-key" | "vertex-ai") => Billing::Metered,
            Some("oauth-personal") => Billing::Subscription,
            _ => Billing::Unknown,
        },
        requested_model: item.model(Key::Model),
        duration_ms: item.duration_ms(),
        streamed: purpose == Purpose::Turn,
        status: item.status(Key::Status),
        // A turn that calls a tool also ends in `stop`.
        reason: item
            .token(Key::FinishReason)
            .filter(|reason| purpose != Purpose::Turn || **reason != *"stop"),
        ..Sighting::default()
    }
}

/// Thoughts are outside the output count, and a response with no usage has zeros.
fn usage(item: &Item<'_>) -> Usage {
    let Some(input) = item.count(Key::InputTokenCount).filter(|input| *input > 0) else {
        return Usage::default();
    };
    let [read, tool_results, thoughts] =
        [Key::CachedTokenCount, Key::ToolTokenCount, Key::ReasoningTokenCount].map(|key| item.count(key));
    let input = input + tool_results.unwrap_or(0);
    // Some servers count thoughts within the output, and the total gives that away.
    let whole = |output: u64| match item.count(Key::TotalTokenCount) {
        Some(total) if total == input + output && thoughts <= Some(output) => output,
        _ => output + thoughts.unwrap_or(0),
    };
    let output = item.count(Key::OutputTokenCount).map(whole);
    Usage { output, reasoning: thoughts, ..Usage::from_total_input(Some(input), read, None) }
}

fn call(item: &Item<'_>, sender: &Sender, facts: &mut Facts<'_>) {
    let Some(name) = item.text(Key::ToolName) else { return };
    // The record has no call id, and parallel calls can differ in nothing but their arguments.
    let id = item.identity() + &item.text(Key::ToolArguments).unwrap_or_default();
    facts.call(sender, item, Told { id: &id, name: &name, ..Told::default() }, |call| {
        if let Some(server) = item.token(Key::McpServerName) {
            let own = name.strip_prefix(&format!("mcp_{server}_")).unwrap_or(&name);
            call.tool = ToolName { server: Some(server), name: Name::token(own).unwrap_or_default() };
            call.kind = CallKind::Mcp;
        }
        call.result.never_ran = item.is(Key::Decision, "reject");
        // A command that ran is a success, whatever its exit.
        let failed = item.flag(Key::Success).map(|success| !success);
        call.result.failed = failed.filter(|failed| *failed || call.kind != CallKind::Shell);
    });
}
