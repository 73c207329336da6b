//! The escapes of JavaScript strings.

use std::borrow::Cow;

pub fn unescape(source: &str) -> Cow<'_, str> {
    if !source.contains('\\') {
        return source.into();
    }
    let mut text = String::with_capacity(source.len());
    let mut rest = source;
    while let Some((plain, escaped)) = rest.split_once('\\') {
        text.push_str(plain);
        let (letter, after) = escape(escaped);
        text.extend(letter);
        rest = after;
    }
    text.push_str(rest);
    text.into()
}

/// What the text after a backslash stands for, and what follows it.
fn escape(source: &str) -> (Option<char>, &str) {
    let mut letters = source.chars();
    let first = letters.next();
    let rest = letters.as_str();
    let numbered = match first {
        Some('\n') => return (None, rest),
        Some('\r') => return (None, rest.strip_prefix('\n').unwrap_or(rest)),
        Some('n') => Some((0x0A, rest)),
        Some('r') => Some((0x0D, rest)),
        Some('t') => Some((0x09, rest)),
        Some('b') => Some((0x08, rest)),
        Some('f') => Some((0x0C, rest)),
        Some('v') => Some((0x0B, rest)),
        Some('0') => Some((0, rest)),
        Some('x') => hex(rest, 2),
        Some('u') => unicode(rest),
        _ => None,
    };
    numbered.map_or((first, rest), |(code, rest)| {
        (Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)), rest)
    })
}

fn unicode(source: &str) -> Option<(u32, &str)> {
    if let Some(braced) = source.strip_prefix('{') {
        let (code, rest) = hex(braced, braced.bytes().take_while(u8::is_ascii_hexdigit).count())?;
        return Some((code, rest.strip_prefix('}')?));
    }
    let (first, rest) = hex(source, 4)?;
    match (first, rest.strip_prefix("\\u").and_then(|next| hex(next, 4))) {
        // A surrogate pair.
        (0xD800..0xDC00, Some((second @ 0xDC00..0xE000, rest))) => {
            Some((0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00), rest))
        }
        _ => Some((first, rest)),
    }
}

fn hex(source: &str, digits: usize) -> Option<(u32, &str)> {
    let (digits, rest) = source.split_at_checked(digits)?;
    Some((u32::from_str_radix(digits, 16).ok()?, rest))
}
