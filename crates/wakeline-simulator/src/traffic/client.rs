//! How each kind of client writes a conversation down, and how its provider answers.

use serde_json::{Value, json};

use super::conversation::{Conversation, Entry};
use crate::models::{Model, Scheme};
use crate::{Protocol, Usage};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agent {
    ClaudeCode {
        hints: bool,
    },
    Codex,
    /// A program on an SDK. It names its session, and nothing else.
    Own,
}

/// Where a client of Anthropic asks for entries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Markers {
    SystemAndLast,
    EverySectionAndLastTwo,
    Automatic,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Turn,
    Side,
    Compaction,
}

#[derive(Clone, Debug)]
pub struct Client {
    pub agent: Agent,
    pub protocol: Protocol,
    pub markers: Markers,
    /// It asks for the longer of the model's two lifetimes.
    pub keeps_long: bool,
    pub session: String,
}

impl Client {
    pub fn path(&self) -> &'static str {
        match self.protocol {
            Protocol::Messages => "/v1/messages",
            Protocol::Chat => "/v1/chat/completions",
            Protocol::Responses => "/v1/responses",
        }
    }

    pub(super) fn headers(&self, thread: &str, purpose: Purpose) -> Vec<(&'static str, String)> {
        let is_sub_agent = thread.starts_with("agent");
        let mut headers = Vec::new();
        let mut add = |name, value: &str| headers.push((name, value.to_owned()));
        match self.agent {
            Agent::ClaudeCode { hints } => {
                add("user-agent", "claude-cli/2.1.358 (external, cli)");
                add("x-claude-code-session-id", &self.session);
                if is_sub_agent {
                    add("x-claude-code-agent-id", thread);
                }
                match purpose {
                    Purpose::Side if hints => add("x-claude-code-request-class", "auxiliary"),
                    Purpose::Compaction if hints => add("x-claude-code-request-class", "compaction"),
                    _ => {}
                }
            }
            Agent::Codex => {
                add("user-agent", "codex_exec/0.177.4");
                add("session-id", &self.session);
                add("thread-id", if is_sub_agent { thread } else { &self.session });
                if purpose == Purpose::Compaction {
                    add("x-codex-turn-metadata", r#"{"request_kind":"compaction"}"#);
                }
            }
            Agent::Own => add("x-wakeline-session-id", &self.session),
        }
        headers
    }

    pub(super) fn body(&self, conversation: &Conversation, serial: usize) -> Value {
        let mut body = match self.protocol {
            Protocol::Messages => return self.messages(conversation, serial),
            Protocol::Chat => chat(conversation),
            Protocol::Responses => responses(conversation),
        };
        body["prompt_cache_key"] = format!("{}-{}", self.session, conversation.is_switched).into();
        match self.keeps_long {
            true if writes_for_free(conversation.model) => body["prompt_cache_retention"] = "24h".into(),
            true => body["prompt_cache_options"] = json!({"ttl": "12h"}),
            false => {}
        }
        body
    }

    fn messages(&self, conversation: &Conversation, serial: usize) -> Value {
        let text = |text: &String| json!({"type": "text", "text": text});
        let message = |entry: &Entry| {
            let call = |id| json!({"type": "tool_use", "id": id, "name": "Read", "input": {"file_path": id}});
            let result = |(id, text): &_| json!({"type": "tool_result", "tool_use_id": id, "content": text});
            let (role, content): (_, Value) = match entry {
                Entry::User(parts) => ("user", parts.iter().map(text).collect()),
                Entry::Assistant(said, ids) => {
                    ("assistant", [text(said)].into_iter().chain(ids.iter().map(call)).collect())
                }
                Entry::Results(results) => ("user", results.iter().map(result).collect()),
            };
            Value::from_iter([("role", role.into()), ("content", content)])
        };
        let tool = |(name, text): &_| json!({"name": name, "description": text, "input_schema": {}});
        let mut tools: Value = conversation.tools.iter().map(tool).collect();
        let attribution = format!("x-anthropic-billing-header: cc_version=2.1.358.{serial:03x};");
        let attribution = (self.agent != Agent::Own).then_some(&attribution);
        let mut system: Value = attribution.into_iter().chain(&conversation.system).map(text).collect();
        let mut messages: Vec<_> = conversation.history.iter().map(message).collect();

        let mut body = json!({"model": conversation.model, "max_tokens": 8000});
        let marker = if self.keeps_long {
            json!({"type": "ephemeral", "ttl": "1h"})
        } else {
            json!({"type": "ephemeral"})
        };
        let lists: Vec<_> = messages.iter_mut().rev().step_by(2).map(|it| &mut it["content"]).collect();
        let marked: Vec<_> = match self.markers {
            Markers::SystemAndLast => [&mut system].into_iter().chain(lists).take(2).collect(),
            Markers::EverySectionAndLastTwo => {
                [&mut tools, &mut system].into_iter().chain(lists).take(4).collect()
            }
            Markers::Automatic => {
                body["cache_control"] = marker.clone();
                Vec::new()
            }
        };
        for last in marked.into_iter().filter_map(|list| list.as_array_mut()?.last_mut()) {
            last["cache_control"] = marker.clone();
        }
        // Claude Code sends a lone text as a string, once its marker has moved on.
        for content in messages.iter_mut().map(|message| &mut message["content"]) {
            if content[1].is_null() && content[0]["type"] == "text" && content[0]["cache_control"].is_null() {
                *content = content[0]["text"].take();
            }
        }
        body["output_config"] = json!({"effort": conversation.effort});
        if conversation.is_switched {
            body["tool_choice"] = json!({"type": "any"});
        }
        (body["tools"], body["system"], body["messages"]) = (tools, system, messages.into());
        body
    }

    pub(super) fn answer(&self, model: &str, serial: usize, usage: &Usage) -> Value {
        let (id, written) = (format!("{}-{serial}", self.session), usage.written_long + usage.written_short);
        let mut details = json!({"cached_tokens": usage.read});
        if !writes_for_free(model) {
            details["cache_write_tokens"] = written.into();
        }
        match self.protocol {
            Protocol::Messages => json!({
                "id": id, "type": "message", "model": model, "content": [], "stop_reason": "end_turn",
                "usage": {
                    "input_tokens": usage.fresh, "output_tokens": usage.output,
                    "cache_read_input_tokens": usage.read, "cache_creation_input_tokens": written,
                    "cache_creation": {
                        "ephemeral_5m_input_tokens": usage.written_short,
                        "ephemeral_1h_input_tokens": usage.written_long,
                    },
                },
            }),
            Protocol::Chat => json!({
                "id": id, "model": model, "choices": [{"message": {}, "finish_reason": "stop"}],
                "usage": {"prompt_tokens": usage.input(), "prompt_tokens_details": details, "completion_tokens": usage.output},
            }),
            Protocol::Responses => json!({
                "id": id, "model": model, "status": "completed", "output": [],
                "usage": {"input_tokens": usage.input(), "input_tokens_details": details, "output_tokens": usage.output},
            }),
        }
    }
}

/// Such a model counts no writes, and has a setting of its own for the longer lifetime.
fn writes_for_free(model: &str) -> bool {
    Model::named(model).is_some_and(|model| model.scheme == Scheme::AnyPrefix)
}

fn chat(conversation: &Conversation) -> Value {
    let tool =
        |(name, text): &_| json!({"type": "function", "function": {"name": name, "description": text}});
    let call = |id| json!({"id": id, "type": "function", "function": {"name": "Read", "arguments": id}});
    let result = |(id, text): &_| json!({"role": "tool", "tool_call_id": id, "content": text});
    let history = conversation.history.iter().flat_map(|entry| match entry {
        Entry::User(parts) => vec![json!({"role": "user", "content": parts.concat()})],
        Entry::Assistant(said, ids) if ids.is_empty() => vec![json!({"role": "assistant", "content": said})],
        Entry::Assistant(said, ids) => {
            vec![json!({"role": "assistant", "content": said, "tool_calls": Value::from_iter(ids.iter().map(call))})]
        }
        Entry::Results(results) => results.iter().map(result).collect(),
    });
    let system = json!({"role": "system", "content": conversation.system.concat()});
    let mut body = json!({"model": conversation.model, "reasoning_effort": conversation.effort});
    body["tools"] = conversation.tools.iter().map(tool).collect();
    body["messages"] = [system].into_iter().chain(history).collect();
    body
}

fn responses(conversation: &Conversation) -> Value {
    let tool = |(name, text): &_| json!({"type": "function", "name": name, "description": text});
    let message = |role, kind, text: &str| json!({"type": "message", "role": role, "content": [{"type": kind, "text": text}]});
    let call = |id| json!({"type": "function_call", "call_id": id, "name": "Read", "arguments": id});
    let result = |(id, text): &_| json!({"type": "function_call_output", "call_id": id, "output": text});
    let history = conversation.history.iter().flat_map(|entry| match entry {
        Entry::User(parts) => vec![message("user", "input_text", &parts.concat())],
        Entry::Assistant(said, ids) => {
            [message("assistant", "output_text", said)].into_iter().chain(ids.iter().map(call)).collect()
        }
        Entry::Results(results) => results.iter().map(result).collect(),
    });
    let [instructions, developer] = &conversation.system;
    let mut body = json!({"model": conversation.model, "instructions": instructions, "reasoning": {"effort": conversation.effort}});
    body["tools"] = conversation.tools.iter().map(tool).collect();
    body["input"] = [message("developer", "input_text", developer)].into_iter().chain(history).collect();
    body
}
