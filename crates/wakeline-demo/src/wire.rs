//! Bodies in three protocols. A history is kept as text, so that each message is written only once.

use serde_json::{Value, json};
use wakeline_core::Operation;

/// The tokens at the end of each prompt that no cache holds.
pub const NEVER_CACHED: u64 = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Wire {
    Messages,
    Responses,
    Gemini,
}

pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

pub struct Tokens {
    pub input: u64,
    pub cached: u64,
    pub output: u64,
    pub reasoning: u64,
    /// These two show only in Messages.
    pub lifetime: &'static str,
    pub ran_out: bool,
}

impl Wire {
    pub fn of(model: &str) -> Self {
        match model.split('-').next() {
            Some("claude") => Self::Messages,
            Some("gemini") => Self::Gemini,
            _ => Self::Responses,
        }
    }

    pub fn operation(self) -> Operation {
        match self {
            Self::Messages => Operation::Messages,
            Self::Responses => Operation::Responses,
            Self::Gemini => Operation::GenerateContent,
        }
    }

    pub fn tools(self, names: &[String]) -> String {
        let each = |rest: &str| {
            names.iter().map(|name| format!(r#"{{"name":"{name}",{rest}}}"#)).collect::<Vec<_>>().join(",")
        };
        match self {
            Self::Messages => each(r#""input_schema":{"type":"object"}"#),
            Self::Responses => each(r#""type":"function","parameters":{}"#),
            Self::Gemini => {
                format!(r#"{{"functionDeclarations":[{}]}}"#, each(r#""parameters":{"type":"object"}"#))
            }
        }
    }

    /// `system` is a JSON string.
    pub fn request(self, model: &str, tools: &str, system: &str, history: &str) -> String {
        match self {
            Self::Messages => format!(
                r#"{{"model":"{model}","stream":true,"tools":[{tools}],"system":[{{"type":"text","text":{system}}}],"cache_control":{{"type":"ephemeral"}},"messages":[{history}]}}"#
            ),
            Self::Responses => format!(
                r#"{{"model":"{model}","stream":true,"tools":[{tools}],"input":[{{"role":"developer","content":{system}}},{history}]}}"#
            ),
            Self::Gemini => format!(
                r#"{{"tools":[{tools}],"systemInstruction":{{"parts":[{{"text":{system}}}]}},"contents":[{history}]}}"#
            ),
        }
    }

    pub fn user(self, text: &str) -> String {
        match self {
            Self::Gemini => format!(r#"{{"role":"user","parts":[{{"text":{}}}]}}"#, json!(text)),
            _ => format!(r#"{{"role":"user","content":{}}}"#, json!(text)),
        }
    }

    /// What the model says: a call, or with none its closing words.
    pub fn assistant(self, call: Option<&Call>) -> String {
        let Some(Call { id, name, arguments }) = call else {
            return match self {
                Self::Messages => r#"{"role":"assistant","content":[{"type":"text","text":"Done."}]}"#,
                Self::Responses => r#"{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Done."}]}"#,
                Self::Gemini => r#"{"role":"model","parts":[{"text":"Done."}]}"#,
            }.into();
        };
        match self {
            Self::Messages => format!(
                r#"{{"role":"assistant","content":[{{"type":"tool_use","id":"{id}","name":"{name}","input":{arguments}}}]}}"#
            ),
            Self::Responses => format!(
                r#"{{"type":"function_call","call_id":"{id}","name":"{name}","arguments":{}}}"#,
                json!(arguments.to_string())
            ),
            Self::Gemini => format!(
                r#"{{"role":"model","parts":[{{"functionCall":{{"name":"{name}","args":{arguments}}}}}]}}"#
            ),
        }
    }

    pub fn result(self, Call { id, name, .. }: &Call, text: &str, failed: bool) -> String {
        // Gemini CLI gives even a failed command an output.
        let (text, key) =
            (json!(text), if failed && name != "run_shell_command" { "error" } else { "output" });
        match self {
            Self::Messages => format!(
                r#"{{"role":"user","content":[{{"type":"tool_result","tool_use_id":"{id}","is_error":{failed},"content":{text}}}]}}"#
            ),
            Self::Responses => {
                format!(r#"{{"type":"function_call_output","call_id":"{id}","output":{text}}}"#)
            }
            Self::Gemini => format!(
                r#"{{"role":"user","parts":[{{"functionResponse":{{"name":"{name}","response":{{"{key}":{text}}}}}}}]}}"#
            ),
        }
    }

    /// A stream with the fewest events that the protocol allows.
    pub fn response(self, id: u64, model: &str, call: Option<&Call>, tokens: &Tokens) -> String {
        let Tokens { input, cached, output, reasoning, lifetime, ran_out } = tokens;
        let events = match self {
            Self::Messages => {
                let written = input - cached - NEVER_CACHED;
                let (block, reason) = match call {
                    Some(Call { id, name, arguments }) => (
                        format!(r#"{{"type":"tool_use","id":"{id}","name":"{name}","input":{arguments}}}"#),
                        "tool_use",
                    ),
                    None => (
                        r#"{"type":"text","text":"Done."}"#.into(),
                        if *ran_out { "max_tokens" } else { "end_turn" },
                    ),
                };
                vec![
                    format!(
                        r#"{{"type":"message_start","message":{{"id":"msg_{id:x}","model":"{model}","usage":{{"input_tokens":{NEVER_CACHED},"cache_read_input_tokens":{cached},"cache_creation_input_tokens":{written},"cache_creation":{{"ephemeral_{lifetime}_input_tokens":{written}}}}}}}}}"#
                    ),
                    format!(r#"{{"type":"content_block_start","index":0,"content_block":{block}}}"#),
                    format!(
                        r#"{{"type":"message_delta","delta":{{"stop_reason":"{reason}"}},"usage":{{"output_tokens":{output},"output_tokens_details":{{"thinking_tokens":{reasoning}}}}}}}"#
                    ),
                    r#"{"type":"message_stop"}"#.into(),
                ]
            }
            Self::Responses => vec![format!(
                r#"{{"type":"response.completed","response":{{"id":"resp_{id:x}","model":"{model}","output":[{}],"usage":{{"input_tokens":{input},"input_tokens_details":{{"cached_tokens":{cached}}},"output_tokens":{output},"output_tokens_details":{{"reasoning_tokens":{reasoning}}}}}}}}}"#,
                self.assistant(call)
            )],
            Self::Gemini => vec![format!(
                r#"{{"responseId":"{id:x}","modelVersion":"{model}","candidates":[{{"content":{},"finishReason":"STOP"}}],"usageMetadata":{{"promptTokenCount":{input},"cachedContentTokenCount":{cached},"candidatesTokenCount":{},"thoughtsTokenCount":{reasoning},"totalTokenCount":{}}}}}"#,
                self.assistant(call),
                output - reasoning,
                input + output
            )],
        };
        events.iter().map(|event| format!("data: {event}\n\n")).collect()
    }
}
