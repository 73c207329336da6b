//! A log record, a span or a span's event, with its allowed attributes.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Deref;
use std::time::Duration;

use wakeline_core::{Name, Time};
use wakeline_observe::MAX_COUNT;

use crate::key::Key;
use crate::wire::Value;

/// No request or call takes longer, and one that claimed to would hold its session open.
const MAX_DURATION: Duration = Duration::from_hours(24);

#[derive(Default)]
pub struct Item<'a> {
    /// The instrumentation that made it.
    pub scope: Name,
    /// A span's or an event's. A log record has [`Key::Event`].
    pub name: Cow<'a, str>,
    pub trace: u128,
    pub span: u128,
    pub parent: u128,
    pub start_nanos: u64,
    pub end_nanos: u64,
    pub observed_nanos: u64,
    pub is_error: bool,
    pub attributes: Attributes<'a>,
    pub events: Vec<Item<'a>>,
}

/// In the order of their keys.
#[derive(Default)]
pub struct Attributes<'a>(Vec<(Key, Value<'a>)>);

impl<'a> Deref for Item<'a> {
    type Target = Attributes<'a>;

    fn deref(&self) -> &Attributes<'a> {
        &self.attributes
    }
}

impl Item<'_> {
    pub fn event(&self) -> Cow<'_, str> {
        self.text(Key::Event).unwrap_or(Cow::Borrowed(&self.name))
    }

    /// Codex leaves a record's own time out.
    pub fn ended_at(&self) -> Time {
        match self.end_nanos {
            0 => self.text(Key::Timestamp).and_then(|text| text.parse().ok()),
            nanos => Some(time(nanos)),
        }
        .unwrap_or(time(self.observed_nanos))
    }

    pub fn duration_ms(&self) -> Option<u64> {
        match self.start_nanos {
            0 => self.millis(Key::DurationMs),
            nanos => Some(self.ended_at().millis_since(time(nanos))).filter(is_believable),
        }
    }

    /// The same whenever it is sent again, in either encoding. It has nothing private in it.
    pub fn identity(&self) -> String {
        let nanos = if self.end_nanos == 0 { self.observed_nanos } else { self.end_nanos };
        let mut identity = format!("{nanos} {:x} {:x}", self.trace, self.span);
        for (key, value) in self.attributes.0.iter().filter(|(key, _)| !key.is_private()) {
            _ = write!(identity, "\n{key:?} {}", value.text());
        }
        identity
    }
}

impl<'a> Attributes<'a> {
    /// The first value of a key stays.
    pub fn add(&mut self, key: Key, value: Value<'a>) {
        if let Err(place) = self.find(key) {
            self.0.insert(place, (key, value));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, key: Key) -> bool {
        self.find(key).is_ok()
    }

    pub fn text(&self, key: Key) -> Option<Cow<'a, str>> {
        self.get(key).map(Value::text).filter(|text| !text.is_empty())
    }

    pub fn is(&self, key: Key, text: &str) -> bool {
        self.text(key).is_some_and(|own| own.eq_ignore_ascii_case(text))
    }

    /// A name that its sender is free to choose.
    pub fn label(&self, key: Key) -> Option<Name> {
        Name::parse(&self.text(key)?)
    }

    /// An id, or a word from a fixed list.
    pub fn token(&self, key: Key) -> Option<Name> {
        Name::token(&self.text(key)?)
    }

    pub fn model(&self, key: Key) -> Option<Name> {
        Name::model(&self.text(key)?)
    }

    pub fn count(&self, key: Key) -> Option<u64> {
        self.get(key)?.number().filter(|count| *count <= MAX_COUNT)
    }

    pub fn millis(&self, key: Key) -> Option<u64> {
        self.count(key).filter(is_believable)
    }

    pub fn flag(&self, key: Key) -> Option<bool> {
        self.text(key)?.to_ascii_lowercase().parse().ok()
    }

    /// Of HTTP.
    pub fn status(&self, key: Key) -> Option<u16> {
        u16::try_from(self.count(key)?).ok().filter(|status| (100..600).contains(status))
    }

    fn get(&self, key: Key) -> Option<Value<'a>> {
        self.find(key).ok().map(|place| self.0[place].1)
    }

    fn find(&self, key: Key) -> Result<usize, usize> {
        self.0.binary_search_by_key(&key, |(key, _)| *key)
    }
}

fn time(nanos: u64) -> Time {
    Time::from_millis((nanos / 1_000_000).cast_signed())
}

fn is_believable(millis: &u64) -> bool {
    Duration::from_millis(*millis) <= MAX_DURATION
}
