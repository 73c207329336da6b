//! A request's body as the cache sees it: blocks, in the order in which the model reads them.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::models::Scheme;
use crate::{HOUR, MINUTE, Seconds};

/// OpenAI says "5 to 10 minutes".
const IN_MEMORY: Seconds = 8 * MINUTE;
/// What marks or labels a block, and is not shown to the model.
const UNREAD: [&str; 3] = ["cache_control", "id", "status"];

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    Messages,
    Chat,
    Responses,
}

#[derive(Clone, PartialEq)]
pub enum Place {
    Tool(String),
    System,
    /// A parameter takes no tokens, but is part of the key of all that follows it.
    Parameter,
    /// By its index in the body's list.
    Message(usize),
}

#[derive(Clone)]
pub struct Block {
    pub place: Place,
    /// A hash of all that the model reads of it.
    pub print: u64,
    /// The tokens up to and including it.
    pub end: u64,
    /// For the look-back, a run of tool calls is one position, and so is a run of results.
    pub position: usize,
    /// The lifetime of the entry that ends here.
    pub breakpoint: Option<Seconds>,
}

pub fn blocks(protocol: Protocol, scheme: Scheme, body: &Value, scale: u64) -> Vec<Block> {
    let mut reader = Reader { blocks: Vec::new(), scale, last_type: "" };
    match protocol {
        Protocol::Messages => reader.anthropic(body),
        Protocol::Chat => reader.openai(body, &body["messages"]),
        Protocol::Responses => reader.openai(body, &body["input"]),
    }
    let mut blocks = reader.blocks;
    let (automatic, count) = match scheme {
        Scheme::Marked => (marker(body), 1),
        Scheme::WholePrompt if body["prompt_cache_options"]["ttl"] == "12h" => (Some(12 * HOUR), 1),
        Scheme::WholePrompt => (Some(30 * MINUTE), 1),
        Scheme::AnyPrefix if body["prompt_cache_retention"] == "24h" => (Some(24 * HOUR), usize::MAX),
        Scheme::AnyPrefix => (Some(IN_MEMORY), usize::MAX),
    };
    for block in blocks.iter_mut().rev().take(count) {
        block.breakpoint = block.breakpoint.or(automatic);
    }
    blocks
}

struct Reader {
    blocks: Vec<Block>,
    scale: u64,
    last_type: &'static str,
}

impl Reader {
    fn anthropic(&mut self, body: &Value) {
        self.tools(&body["tools"]);
        self.parameters(body, &["speed"]);
        self.content(Place::System, &Value::Null, &body["system"]);
        self.parameters(body, &["tool_choice", "thinking", "output_config"]);
        for (index, message) in list(&body["messages"]).iter().enumerate() {
            self.content(Place::Message(index), &message["role"], &message["content"]);
        }
    }

    fn openai(&mut self, body: &Value, items: &Value) {
        self.parameters(body, &["prompt_cache_key", "reasoning", "reasoning_effort", "text", "service_tier"]);
        self.tools(&body["tools"]);
        self.content(Place::System, &Value::Null, &body["instructions"]);
        let mut is_leading = true;
        for (index, item) in list(items).iter().enumerate() {
            is_leading &= item["role"] == "system" || item["role"] == "developer";
            match item.get("tools") {
                Some(tools) if is_leading => self.tools(tools),
                _ if is_leading => self.push(Place::System, &Value::Null, item),
                _ => self.push(Place::Message(index), &Value::Null, item),
            }
        }
    }

    /// The `end` and the `position` of the last block.
    fn reached(&self) -> (u64, usize) {
        self.blocks.last().map_or((0, 0), |last| (last.end, last.position))
    }

    fn tools(&mut self, tools: &Value) {
        for tool in list(tools) {
            let name = tool.get("function").unwrap_or(tool)["name"].as_str().unwrap_or_default();
            self.push(Place::Tool(name.into()), &Value::Null, tool);
        }
    }

    fn parameters(&mut self, body: &Value, names: &[&str]) {
        let mut hasher = DefaultHasher::new();
        names.iter().for_each(|name| body[name].hash(&mut hasher));
        let (end, position) = self.reached();
        self.blocks.push(Block {
            place: Place::Parameter,
            print: hasher.finish(),
            end,
            position,
            breakpoint: None,
        });
    }

    /// A string is short for one text block. Anthropic drops Claude Code's attribution line.
    fn content(&mut self, place: Place, role: &Value, content: &Value) {
        if content.is_string() {
            self.push(place.clone(), role, &json!({"type": "text", "text": content}));
        }
        for block in list(content) {
            if !block["text"].as_str().is_some_and(|text| text.starts_with("x-anthropic-billing-header:")) {
                self.push(place.clone(), role, block);
            }
        }
    }

    fn push(&mut self, place: Place, role: &Value, block: &Value) {
        let (mut hasher, mut bytes) = (DefaultHasher::new(), 0);
        role.hash(&mut hasher);
        for member in
            block.as_object().into_iter().flatten().filter(|(key, _)| !UNREAD.contains(&key.as_str()))
        {
            member.hash(&mut hasher);
            bytes += text_bytes(member.1);
        }
        // Code and schemas take more tokens than prose, so bytes are only a guide to tokens.
        let is_result =
            block.get("tool_use_id").or(block.get("tool_call_id")).or(block.get("output")).is_some();
        let bytes_in_ten_tokens = if is_result || matches!(place, Place::Tool(_)) { 33 } else { 42 };
        let kind = ["tool_use", "tool_result"].into_iter().find(|kind| block["type"] == *kind).unwrap_or("");
        let is_in_run = std::mem::replace(&mut self.last_type, kind) == kind && !kind.is_empty();
        let (end, position) = self.reached();
        self.blocks.push(Block {
            place,
            print: hasher.finish(),
            end: end + 3 + bytes * self.scale * 10 / bytes_in_ten_tokens,
            position: position + usize::from(!is_in_run),
            breakpoint: marker(block),
        });
    }
}

fn marker(holder: &Value) -> Option<Seconds> {
    holder.get("cache_control").map(|control| if control["ttl"] == "1h" { HOUR } else { 5 * MINUTE })
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text_bytes(value: &Value) -> u64 {
    match value {
        Value::String(text) => text.len() as u64,
        Value::Array(items) => items.iter().map(text_bytes).sum(),
        Value::Object(members) => {
            members.iter().map(|(key, value)| key.len() as u64 + text_bytes(value)).sum()
        }
        _ => 1,
    }
}
