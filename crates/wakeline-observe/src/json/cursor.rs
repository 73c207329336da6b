//! Steps through the brackets and commas of a document, and over the values between them.

use std::borrow::Cow;

use super::{Json, Malformed, skip};

pub struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// What is left, from the next token on.
    #[inline]
    pub fn rest(&mut self) -> &'a [u8] {
        self.0 = self.0.trim_ascii_start();
        self.0
    }

    /// Steps over `bracket` if it is next.
    #[inline]
    pub fn enter(&mut self, bracket: u8) -> bool {
        let found = self.rest().first() == Some(&bracket);
        self.skip(found.into());
        found
    }

    /// Steps over bytes that the caller has already recognised.
    #[inline]
    pub fn skip(&mut self, bytes: usize) {
        self.0 = self.0.get(bytes..).unwrap_or_default();
    }

    #[inline]
    pub fn value(&mut self) -> Result<Json<'a>, Malformed> {
        let rest = self.rest();
        let (value, rest) = rest.split_at(skip::value(rest).ok_or(Malformed)?);
        self.0 = rest;
        Ok(Json(value))
    }

    /// Inside an object: the next member's name, or `None` after the closing brace.
    pub fn next_key(&mut self) -> Result<Option<Cow<'a, str>>, Malformed> {
        self.next_raw_key()?.map(|key| key.text().ok_or(Malformed)).transpose()
    }

    #[inline]
    fn next_raw_key(&mut self) -> Result<Option<Json<'a>>, Malformed> {
        if self.enter(b'}') {
            return Ok(None);
        }
        self.enter(b',');
        let key = self.value()?;
        if key.is_text() && self.enter(b':') { Ok(Some(key)) } else { Err(Malformed) }
    }

    pub(super) fn fields<const N: usize>(&mut self, names: [&str; N]) -> Result<[Json<'a>; N], Malformed> {
        let mut found = [Json::default(); N];
        if !self.enter(b'{') {
            return Err(Malformed);
        }
        while let Some(key) = self.next_raw_key()? {
            let value = self.value()?;
            let escaped = || key.0.contains(&b'\\').then(|| key.text()).flatten();
            let index = names.iter().position(|name| key.is(name));
            if let Some(index) =
                index.or_else(|| escaped().and_then(|key| names.iter().position(|name| *name == key)))
            {
                found[index] = value;
            }
        }
        Ok(found)
    }

    /// Inside an array: false after the closing bracket. The caller must read the element.
    pub fn next_item(&mut self) -> bool {
        let closed = self.enter(b']');
        if !closed {
            self.enter(b',');
        }
        !closed
    }
}
