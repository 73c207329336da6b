//! The wire protocols. Each module gives requests and responses the shape of one.

mod bedrock;
mod chat;
mod gemini;
mod messages;
mod responses;

use clap::ValueEnum;
use clap::builder::PossibleValue;

pub use self::chat::PROTOCOL as CHAT;
pub use self::messages::PROTOCOL as MESSAGES;
pub use self::responses::PROTOCOL as RESPONSES;
use crate::agent::Agent;
use crate::conversation::{Conversation, Step};
use crate::json::{Json, json};
use crate::reply::Framing;

pub static ALL: [Protocol; 5] = [MESSAGES, CHAT, RESPONSES, gemini::PROTOCOL, bedrock::PROTOCOL];

pub const BEARER: &str = "authorization: Bearer";

#[derive(Clone)]
pub struct Protocol {
    pub name: &'static str,
    /// The provider's `type` in Wakeline's configuration, and the path of its `base_url`.
    pub provider: (&'static str, &'static str),
    pub agent: Agent,
    /// Header lines, of which the last is completed by the key.
    pub headers: &'static str,

    pub path: &'static str,
    /// A request of one message, not streamed.
    pub question: fn(&str) -> Json,
    pub answer: fn(&str) -> Json,

    pub stream_path: &'static str,
    /// An agent's request, streamed.
    pub turn: fn(&Conversation) -> Json,
    /// The response to a turn: text, then a tool call.
    pub events: fn(&Conversation) -> Vec<Vec<u8>>,
    pub framing: Framing,
}

impl ValueEnum for Protocol {
    fn value_variants<'a>() -> &'a [Self] {
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name))
    }
}

fn message((role, content): (&str, impl Into<Json>)) -> Json {
    json!({ "role": role, "content": (content.into()) })
}

/// A server-sent event that repeats its name in its data.
fn named_event(name: &str, fields: Json) -> Vec<u8> {
    format!("event: {name}\ndata: {}\n\n", json!({ "type": name }).and(fields)).into()
}

/// The messages of a protocol in which the user and the assistant strictly alternate.
///
/// `step` gives the blocks of a tool call and of its result. `finish` marks the last message for the cache.
fn alternating(
    conversation: &Conversation,
    text: fn(&str) -> Json,
    step: fn(&Step) -> [Json; 2],
    finish: fn(&mut Vec<Json>),
) -> Vec<(&'static str, Vec<Json>)> {
    let (mut messages, mut user) = (Vec::new(), vec![text(&conversation.task)]);
    for each in &conversation.steps {
        let [call, result] = step(each);
        messages.extend([("user", user), ("assistant", vec![text(&each.text), call])]);
        user = vec![result];
    }
    user.extend(conversation.prompt.as_deref().map(text));
    finish(&mut user);
    messages.push(("user", user));
    messages
}
