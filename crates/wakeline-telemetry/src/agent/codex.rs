//! Codex. Only its logs are read: its spans repeat them. Their `conversation.id` is the thread, and other records
//! tell which thread started which.

use wakeline_core::{Billing, CallKind, Limit, Operation, Terms, Usage};
use wakeline_observe::{Json, Told};

use crate::facts::{Facts, Sender};
use crate::item::Item;
use crate::key::Key;
use crate::sighting::Sighting;

pub fn read(item: &Item<'_>, sender: &Sender, facts: &mut Facts<'_>) {
    match &*item.event() {
        "codex.sse_event" if ends_a_response(item) => facts.request(sender, item, response(item)),
        "codex.api_request" if was_refused(item) => {
            let failure = Sighting {
                failed: true,
                status: item.status(Key::Status),
                request_id: item.token(Key::RequestId),
                duration_ms: item.duration_ms(),
                ..request(item)
            };
            facts.request(sender, item, failure);
        }
        "codex.conversation_starts" => facts.thread_start(sender, item),
        "codex.tool_result" => {
            if item.is(Key::ToolName, "spawn_agent") {
                facts.spawning_call(sender, item);
            }
            call(item, sender, facts);
        }
        "codex.agent_communication" if item.is(Key::Kind, "spawn") => {
            if let Some((child, parent)) =
                item.label(Key::ReceiverThreadId).zip(item.label(Key::SenderThreadId))
            {
                facts.sub_agent(sender, item, child, parent);
            }
        }
        _ => {}
    }
}

/// Each event of a stream has a record. One more, under the last event's name, has the usage or the error.
fn ends_a_response(item: &Item<'_>) -> bool {
    item.is(Key::Kind, "response.completed")
        && (item.has(Key::InputTokenCount) || item.has(Key::ErrorMessage))
}

fn was_refused(item: &Item<'_>) -> bool {
    item.text(Key::Endpoint).is_none_or(|endpoint| endpoint.starts_with("/responses"))
        && item.status(Key::Status).map_or(item.has(Key::ErrorMessage), |status| status >= 400)
}

fn request(item: &Item<'_>) -> Sighting {
    Sighting {
        operation: Operation::Responses,
        catalog: "openai".into(),
        billing: match item.text(Key::SignIn).unwrap_or_default().to_ascii_lowercase().as_str() {
            "apikey" => Billing::Metered,
            other if other.starts_with("chatgpt") => Billing::Subscription,
            _ => Billing::Unknown,
        },
        requested_model: item.model(Key::Model),
        streamed: true,
        ..Sighting::default()
    }
}

fn response(item: &Item<'_>) -> Sighting {
    let [input, read, write, output, reasoning] = [
        Key::InputTokenCount,
        Key::CachedTokenCount,
        Key::CacheWriteTokenCount,
        Key::OutputTokenCount,
        Key::ReasoningTokenCount,
    ]
    .map(|key| item.count(key));
    Sighting {
        status: Some(200),
        failed: item.has(Key::ErrorMessage),
        // The least that it took.
        duration_ms: item.millis(Key::TtftMs),
        first_byte_ms: item.millis(Key::TtftMs),
        usage: Usage { output, reasoning, ..Usage::from_total_input(input, read, write) },
        terms: Terms { service_tier: item.token(Key::ServiceTier), ..Terms::default() },
        limits: Limit::DurationUnknown | Limit::PurposeUnknown,
        ..request(item)
    }
}

fn call(item: &Item<'_>, sender: &Sender, facts: &mut Facts<'_>) {
    let [id, name, namespace, output] =
        [Key::CallId, Key::ToolName, Key::ToolNamespace, Key::ToolOutput].map(|key| item.text(key));
    // Each step of a script has a record of its own.
    let Some((id, name)) = id.zip(name).filter(|(_, name)| name != "exec") else { return };
    let told = Told { id: &id, name: &name, namespace: namespace.as_deref(), output: output.as_deref() };
    // With the older tools for sub-agents, only this result says which thread was started. It can be withheld.
    let started = output.as_deref().filter(|_| name == "spawn_agent");
    let child = started.and_then(|json| Json::new(json.as_bytes()).get("agent_id").token());
    if let Some((child, parent)) = child.zip(sender.session.clone()) {
        facts.sub_agent(sender, item, child, parent);
    }
    facts.call(sender, item, told, |call| {
        // A command that ran is a success, whatever its exit. Only the head of its output has that.
        call.result.failed = match item.flag(Key::Success) {
            Some(false) => Some(true),
            success => call.result.failed.or(success.filter(|_| call.kind != CallKind::Shell).map(|_| false)),
        };
    });
}
