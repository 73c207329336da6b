//! OpenCode, whose spans are the AI SDK's. A sub-agent has a session of its own.

use wakeline_core::{CallKind, Limit};
use wakeline_observe::{Cursor, Json, Told, purpose_of_system_prompt};

use super::gen_ai;
use crate::facts::{Facts, Sender};
use crate::item::Item;
use crate::key::Key;

pub fn read(item: &Item<'_>, sender: &Sender, facts: &mut Facts<'_>) {
    if item.is(Key::SdkOperation, "ai.toolCall") {
        return call(item, sender, facts);
    }
    let Some(mut seen) = gen_ai::request(item) else { return };
    let mut sender = sender.clone();
    if let Some((child, parent)) = sender.session.clone().zip(item.label(Key::ParentSession)) {
        // The spans of its calls do not name the parent.
        facts.sub_agent(&sender, item, child, parent.clone());
        seen.thread = sender.session.replace(parent);
    }
    seen.limits |= Limit::ExportCutShort;
    if let Some(prompt) = item.text(Key::Prompt) {
        let mut messages = Cursor::new(prompt.as_bytes());
        let first = messages.enter(b'[').then(|| messages.value().ok()).flatten().unwrap_or_default();
        if first.get("role").is("system") {
            seen.purpose = purpose_of_system_prompt("opencode", &first.get("content").lossy_text());
        }
    } else {
        seen.limits |= Limit::PurposeUnknown;
    }
    facts.request(&sender, item, seen);
}

fn call(item: &Item<'_>, sender: &Sender, facts: &mut Facts<'_>) {
    let [id, name, result] = [Key::SpanCallId, Key::SpanTool, Key::ToolOutput].map(|key| item.text(key));
    let Some((id, name)) = id.zip(name) else { return };
    let [output, metadata] =
        Json::new(result.as_deref().unwrap_or_default().as_bytes()).fields(["output", "metadata"]);
    let [exit, truncated] = metadata.fields(["exit", "truncated"]);
    let output = output.is_text().then(|| output.lossy_text());
    facts.call(
        sender,
        item,
        Told { id: &id, name: &name, namespace: None, output: output.as_deref() },
        |call| {
            call.is_measured = output.is_some();
            call.result.truncated |= truncated.is_true();
            call.result.failed = match call.kind {
                _ if item.is_error => Some(true),
                CallKind::Shell => exit.is_set().then(|| exit.raw() != b"0"),
                _ => Some(false),
            };
        },
    );
}
