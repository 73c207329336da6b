//! Reading the values that every agent's transcripts have.

use std::collections::HashSet;
use std::path::Path;

use wakeline_core::{Name, SessionId, Time};
use wakeline_observe::Json;
use xxhash_rust::xxh3::xxh3_64;

/// Declares a struct of some of a JSON object's members, each with its key. `read` finds them in one pass, and
/// gives `None` unless it is given a whole object.
macro_rules! members {
    ($(#[$doc:meta])* struct $name:ident { $($field:ident: $key:literal,)+ }) => {
        $(#[$doc])*
        struct $name<'a> {
            $($field: Json<'a>,)+
        }

        impl<'a> $name<'a> {
            fn read(object: Json<'a>) -> Option<Self> {
                let [$($field),+] = object.whole_fields([$($key),+])?;
                Some(Self { $($field),+ })
            }
        }
    };
}
pub(crate) use members;

/// The ids or the lines so far, since agents write some of them again.
#[derive(Default)]
pub struct Seen(HashSet<u64>);

impl Seen {
    /// Whether it is new.
    pub fn insert(&mut self, value: Json<'_>) -> bool {
        self.0.insert(xxh3_64(value.raw()))
    }
}

/// RFC 3339, or milliseconds since 1970.
pub fn time(value: Json<'_>) -> Option<Time> {
    match value.text() {
        Some(text) => text.parse().ok(),
        None => str::from_utf8(value.raw()).ok()?.parse().ok().map(Time::from_millis),
    }
}

pub fn error_status(number: Option<u64>) -> Option<u16> {
    number.filter(|status| (400..600).contains(status)).map(|status| status as u16)
}

/// The status that an error's message begins with.
pub fn leading_status(message: &str) -> Option<u16> {
    error_status(message.split([' ', ':']).next()?.parse().ok())
}

/// The UUID that a file's or a folder's name ends in. No other part of a path may become a name.
pub fn id_in(path: &Path) -> Option<Name> {
    let stem = path.file_stem()?.to_str()?;
    let id = stem.get(stem.len().checked_sub(36)?..)?;
    id.parse::<SessionId>().ok().map(|_| id.into())
}

/// Writes `parts` as one JSON text, for a value that a transcript holds in another wrapping than the wire.
pub fn spliced<'a>(buffer: &'a mut Vec<u8>, parts: &[&[u8]]) -> Json<'a> {
    buffer.clear();
    parts.iter().for_each(|part| buffer.extend_from_slice(if part.is_empty() { b"null" } else { part }));
    Json::new(buffer)
}
