//! Steps through a message in either encoding, once and in place.
//!
//! Generated types would copy every prompt, take a hundred times the size of a batch of empty spans, and refuse a
//! whole batch of JSON for one value that a real exporter spells its own way.

mod json;
mod protobuf;

use std::borrow::Cow;

use wakeline_observe::Json;

pub use self::json::JsonWire;
pub use self::protobuf::ProtobufWire;

/// A field's number in protobuf, and its name in JSON.
pub type Field = (u32, &'static str);

pub enum Stop {
    /// With the innermost field that is known to hold the fault.
    Malformed(Option<&'static str>),
    OtherSignal,
    TooManyItems,
}

const MALFORMED: Stop = Stop::Malformed(None);

pub trait Wire<'a>: Sized {
    /// Reads a message. `each` gets every value of the listed fields, and must read it.
    fn message(
        &mut self,
        fields: &[Field],
        each: impl FnMut(&'static str, &mut Self) -> Result<(), Stop>,
    ) -> Result<(), Stop>;

    fn scalar(&mut self) -> Result<Value<'a>, Stop>;
}

impl Stop {
    fn within(self, field: &'static str) -> Self {
        if matches!(self, Self::Malformed(None)) { Self::Malformed(Some(field)) } else { self }
    }
}

/// Text is decoded only when it is asked for.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    Json(Json<'a>),
    Bytes(&'a [u8]),
    Unsigned(u64),
    Double(f64),
}

impl<'a> Value<'a> {
    pub fn text(self) -> Cow<'a, str> {
        match self {
            Self::Json(json) if json.is_text() => json.lossy_text(),
            Self::Json(json) => String::from_utf8_lossy(json.raw()),
            Self::Bytes(bytes) => String::from_utf8_lossy(bytes),
            Self::Unsigned(number) => number.to_string().into(),
            Self::Double(number) => number.to_string().into(),
        }
    }

    /// Also from a text. A fraction is rounded.
    pub fn number(self) -> Option<u64> {
        if let Self::Unsigned(number) = self {
            return Some(number);
        }
        let text = self.text();
        let rounded = || text.trim().parse::<f64>().ok().filter(|real| *real >= 0.0).map(f64::round);
        text.parse().ok().or_else(|| rounded().map(|real| real as u64))
    }

    /// Of a trace or a span: bytes in protobuf, and hexadecimal in JSON. None is 0.
    pub fn id(self) -> u128 {
        let fold = |bytes: &[u8]| bytes.iter().fold(0_u128, |id, byte| id.rotate_left(8) ^ u128::from(*byte));
        match self {
            Self::Bytes(bytes) => fold(bytes),
            _ => u128::from_str_radix(&self.text(), 16).unwrap_or_else(|_| fold(self.text().as_bytes())),
        }
    }
}
