//! One module per wire protocol, and one line in [`Protocol::of`]. Each splits a prompt's blocks into the same
//! [`Piece`]s, and reads responses into the same [`Answer`].

mod answer;
mod chat;
mod converse;
mod gemini;
mod invoke;
mod messages;
mod openai_usage;
mod responses;

use std::borrow::Cow;

use http::HeaderMap;
use wakeline_core::Operation;
use xxhash_rust::xxh3::Xxh3Default;

pub use self::answer::{Answer, RawCall};
pub use self::messages::MAX_PARTS;
pub use self::openai_usage::OpenAiCounts;
pub use self::responses::completed_response;
use crate::json::{Json, Malformed};

pub struct Protocol {
    pub reader: fn(Answer) -> Box<dyn Reader>,
    pub tool_pieces: for<'a> fn(Json<'a>, &mut Vec<Piece<'a>>),
    /// For a message, or a block of the system prompt.
    pub message_pieces: for<'a> fn(Json<'a>, &mut Vec<Piece<'a>>),
    /// Whether providers cache its prompts without being asked to.
    pub caches_unasked: bool,
}

impl Protocol {
    pub fn of(operation: Operation) -> Option<&'static Self> {
        match operation {
            Operation::Messages => Some(&messages::PROTOCOL),
            Operation::Chat => Some(&chat::PROTOCOL),
            Operation::Responses | Operation::Compact | Operation::Retrieve => Some(&responses::PROTOCOL),
            Operation::GenerateContent => Some(&gemini::PROTOCOL),
            Operation::Converse => Some(&converse::PROTOCOL),
            Operation::Invoke => Some(&invoke::PROTOCOL),
            Operation::CountTokens | Operation::Models | Operation::Other => None,
        }
    }
}

pub trait Reader: Send {
    fn headers(&mut self, _: &HeaderMap) {}

    /// One event of a stream.
    fn event(&mut self, data: Json<'_>) -> Result<(), Malformed>;

    /// An event whose name is not repeated in its data, as in an AWS event stream.
    fn named_event(&mut self, _name: &str, data: Json<'_>) -> Result<(), Malformed> {
        self.event(data)
    }

    /// A body that is not a stream of events.
    fn whole(&mut self, body: Json<'_>) -> Result<(), Malformed>;

    /// What has been read so far.
    fn answer(&mut self) -> &mut Answer;

    fn finish(&mut self) -> Answer {
        std::mem::take(self.answer())
    }
}

pub enum Piece<'a> {
    Text(Json<'a>),
    Tool {
        name: Cow<'a, str>,
        namespace: Option<Cow<'a, str>>,
        /// Of its definition, without a cache marker.
        bytes: u64,
        hash: [u8; 16],
        deferred: bool,
    },
    Result(RawResult<'a>),
}

pub struct RawResult<'a> {
    pub id: Cow<'a, str>,
    pub texts: Vec<Json<'a>>,
    /// What the protocol itself says.
    pub is_error: Option<bool>,
}

impl<'a> Piece<'a> {
    /// A tool whose definition is the object `tool`. One that the provider runs may have only a type.
    fn tool(tool: Json<'a>, namespace: Option<Cow<'a, str>>) -> Option<Self> {
        let (mut name, mut kind, mut deferred, mut bytes, mut hasher) =
            (None, None, false, 0, Xxh3Default::new());
        for (key, value) in tool.members() {
            match &*key {
                "cache_control" => continue,
                "name" => name = value.text(),
                "type" => kind = value.text(),
                "defer_loading" => deferred = value.is_true(),
                _ => {}
            }
            hasher.update(value.raw());
            bytes += value.raw().len() as u64;
        }
        Some(Self::Tool {
            name: name.or(kind)?,
            namespace,
            bytes,
            hash: hasher.digest128().to_le_bytes(),
            deferred,
        })
    }

    fn result(id: Json<'a>, content: Json<'a>, is_error: Option<bool>) -> Self {
        Self::Result(RawResult { id: id.lossy_text(), texts: texts(content).collect(), is_error })
    }
}

/// The texts of `content`, which is one string or a list of parts.
fn texts(content: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    let parts = content.items().map(|part| part.get("text"));
    [content].into_iter().chain(parts).filter(|text| text.is_text())
}

/// Streamed values are snapshots: the last one that is given wins.
fn overwrite<T>(slot: &mut Option<T>, value: Option<T>) {
    if value.is_some() {
        *slot = value;
    }
}
