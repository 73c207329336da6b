//! Reads JSON in place. A prompt is large and mostly seen before, so no tree is ever built of it.
//!
//! A value of the wrong type reads as absent: one odd field must not cost a response its token counts.

mod block;
mod cursor;
mod skip;
mod unescape;

use std::borrow::Cow;
use std::ops::Range;
use std::str::FromStr;

use wakeline_core::Name;

pub use self::cursor::Cursor;

/// No real request comes near this, and sums of counts below it cannot overflow.
pub const MAX_COUNT: u64 = 1 << 32;

#[derive(Debug, PartialEq, Eq)]
pub struct Malformed;

/// The bytes of one JSON value, or of none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Json<'a>(&'a [u8]);

impl<'a> Json<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes.trim_ascii())
    }

    pub fn raw(self) -> &'a [u8] {
        self.0
    }

    /// Neither absent nor null.
    pub fn is_set(self) -> bool {
        !matches!(self.0, b"" | b"null")
    }

    pub fn is_true(self) -> bool {
        self.0 == b"true"
    }

    pub fn is_object(self) -> bool {
        self.0.starts_with(b"{")
    }

    pub fn is_text(self) -> bool {
        self.0.starts_with(b"\"")
    }

    /// Whether this is the string `text`, which needs no escapes.
    #[inline]
    pub fn is(self, text: &str) -> bool {
        self.between_quotes() == Some(text.as_bytes())
    }

    pub fn text(self) -> Option<Cow<'a, str>> {
        let inner = self.between_quotes()?;
        if inner.contains(&b'\\') {
            serde_json::from_slice(self.0).ok().map(Cow::Owned)
        } else {
            str::from_utf8(inner).ok().map(Cow::Borrowed)
        }
    }

    /// The string's text, or none. JavaScript can cut a string inside a character, and that is tolerated.
    pub fn lossy_text(self) -> Cow<'a, str> {
        match self.between_quotes() {
            Some(inner) if memchr::memchr(b'\\', inner).is_none() => {
                // Checking is several times quicker than a conversion that finds nothing to replace.
                str::from_utf8(inner).map_or_else(|_| String::from_utf8_lossy(inner), Cow::Borrowed)
            }
            Some(inner) => {
                let bytes = unescape::simple(inner).unwrap_or_else(|| {
                    serde_json::from_slice::<serde_bytes::ByteBuf>(self.0).unwrap_or_default().into_vec()
                });
                String::from_utf8(bytes)
                    .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
                    .into()
            }
            None => Cow::default(),
        }
    }

    /// A string that is an id, or a word from a fixed list.
    pub fn token(self) -> Option<Name> {
        Name::token(&self.text()?)
    }

    pub fn model_name(self) -> Option<Name> {
        Name::model(&self.text()?)
    }

    /// What a string's text stands for.
    pub fn parse<T: FromStr>(self) -> Option<T> {
        self.text()?.parse().ok()
    }

    /// A number of tokens or calls. Some servers write `12.0`.
    pub fn count(self) -> Option<u64> {
        let digits = self.0.strip_suffix(b".0").unwrap_or(self.0);
        str::from_utf8(digits).ok()?.parse().ok().filter(|count| *count <= MAX_COUNT)
    }

    /// The first member of this name. It reads no further than it must.
    pub fn get(self, name: &str) -> Self {
        self.members().find(|(key, _)| key == name).map(|(_, value)| value).unwrap_or_default()
    }

    /// The members of an object, as far as it can be read; none for anything else.
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        let mut cursor = Cursor::new(self.0);
        let is_object = cursor.enter(b'{');
        std::iter::from_fn(move || Some((is_object.then(|| cursor.next_key().ok())???, cursor.value().ok()?)))
    }

    /// Several members in one pass, all absent unless this is a whole object.
    pub fn fields<const N: usize>(self, names: [&str; N]) -> [Self; N] {
        self.try_fields(names).unwrap_or([Self::default(); N])
    }

    pub fn try_fields<const N: usize>(self, names: [&str; N]) -> Result<[Self; N], Malformed> {
        Cursor::new(self.0).fields(names)
    }

    /// As [`try_fields`](Self::try_fields), but nothing may follow the object.
    pub fn whole_fields<const N: usize>(self, names: [&str; N]) -> Option<[Self; N]> {
        let mut cursor = Cursor::new(self.0);
        cursor.fields(names).ok().filter(|_| cursor.rest().is_empty())
    }

    /// The elements of an array; none for anything else.
    pub fn items(self) -> impl Iterator<Item = Self> {
        let mut cursor = Cursor::new(self.0);
        let is_array = cursor.enter(b'[');
        std::iter::from_fn(move || if is_array && cursor.next_item() { cursor.value().ok() } else { None })
    }

    /// Where this value lies in the `document` that it was read from.
    pub fn span_in(self, document: &[u8]) -> Range<usize> {
        let start = self.0.as_ptr().addr() - document.as_ptr().addr();
        start..start + self.0.len()
    }

    #[inline]
    fn between_quotes(self) -> Option<&'a [u8]> {
        self.0.strip_prefix(b"\"")?.strip_suffix(b"\"")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_are_found_at_their_own_level_only() {
        let json = Json::new(br#" { "a" : {"b": 1}, "note": "\"b\": 2", "\u0062": [3, 4.0, -5, "6"] } "#);
        let counts: Vec<_> = json.get("b").items().map(Json::count).collect();
        assert_eq!(counts, [Some(3), Some(4), None, None]);
        assert_eq!(json.fields(["note", "absent"])[0].text().unwrap(), "\"b\": 2");
    }

    #[test]
    fn a_cut_object_has_no_fields() {
        assert!(Json::new(br#"{"a": 1, "b": [1, "#).try_fields(["a"]).is_err());
    }

    #[test]
    fn deep_nesting_needs_no_stack() {
        let deep = format!(r#"{{"a": {}{}, "b": 1}}"#, "[".repeat(1_000_000), "]".repeat(1_000_000));
        assert_eq!(Json::new(deep.as_bytes()).get("b").count(), Some(1));
    }
}
