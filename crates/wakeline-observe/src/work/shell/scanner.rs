//! Finds where words, operators and heredocs end. Taking the quotes off a word is left to `shlex`.

use std::borrow::Cow;

/// Longer operators come before those they start with.
const OPERATORS: &[&str] = &[
    "&>>", "<<<", "<<-", "&&", "||", "|&", "&>", ">>", ">|", ">&", "<<", "<&", "<>", "|", "&", ";", "\n",
    "(", ")", "<", ">",
];

pub enum Token<'a> {
    Word {
        text: Cow<'a, str>,
        quoted: bool,
    },
    /// `descriptor` is the `2` of `2>`.
    Operator {
        text: &'static str,
        descriptor: Option<u8>,
    },
}

struct OpenHeredoc<'a> {
    delimiter: Cow<'a, str>,
    indented: bool,
}

pub struct Scanner<'a> {
    text: &'a str,
    at: usize,
    /// Their bodies start after the next newline.
    open_heredocs: Vec<OpenHeredoc<'a>>,
    pub heredocs: Vec<&'a str>,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, open_heredocs: Vec::new(), heredocs: Vec::new() }
    }

    pub fn token(&mut self) -> Option<Token<'a>> {
        self.skip_blanks();
        let descriptor = match self.rest() {
            [] => return None,
            [digit @ b'0'..=b'9', b'<' | b'>', ..] => Some(digit - b'0'),
            _ => None,
        };
        self.at += usize::from(descriptor.is_some());
        match operator_at(self.rest()) {
            Some(text) => {
                self.at += text.len();
                if text == "\n" {
                    self.read_heredocs(0);
                }
                Some(Token::Operator { text, descriptor })
            }
            None => {
                let raw = self.raw_word();
                Some(Token::Word { text: unquote(raw), quoted: raw.contains(['\'', '"', '\\']) })
            }
        }
    }

    /// The word after a redirection.
    pub fn target(&mut self) -> Cow<'a, str> {
        self.skip_blanks();
        unquote(self.raw_word())
    }

    /// Reads the delimiter after `<<`, and returns where in `heredocs` the body will be.
    pub fn open_heredoc(&mut self, indented: bool) -> usize {
        let delimiter = self.target();
        self.open_heredocs.push(OpenHeredoc { delimiter, indented });
        self.heredocs.len() + self.open_heredocs.len() - 1
    }

    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn since(&self, start: usize) -> &'a str {
        self.text.get(start..self.at.min(self.text.len())).unwrap_or_default()
    }

    fn skip_to(&mut self, byte: u8) {
        self.at += memchr::memchr(byte, self.rest()).unwrap_or(self.rest().len());
    }

    fn skip_blanks(&mut self) {
        loop {
            match self.rest() {
                [b' ' | b'\t' | b'\r', ..] => self.at += 1,
                [b'\\', b'\n', ..] => self.at += 2,
                [b'\\', b'\r', b'\n', ..] => self.at += 3,
                [b'#', ..] => self.skip_to(b'\n'),
                _ => return,
            }
        }
    }

    /// A word with its quotes and substitutions, which nest.
    fn raw_word(&mut self) -> &'a str {
        let (start, outer_heredocs) = (self.at, self.open_heredocs.len());
        let mut closers = Vec::new();
        loop {
            let inside = closers.last().copied();
            let (length, closer) = match (self.rest(), inside) {
                ([], _) => break,
                ([b'\\', ..], _) => (2, None),
                ([byte, ..], Some(closer)) if *byte == closer => {
                    closers.pop();
                    (1, None)
                }
                (_, Some(b'`' | b'\'')) => (1, None),
                ([b'$', b'(', ..], _) => (2, Some(b')')),
                ([b'$', b'{', ..], _) => (2, Some(b'}')),
                ([b'`', ..], _) => (1, Some(b'`')),
                (_, Some(b'"')) => (1, None),
                ([b'"', ..], _) => (1, Some(b'"')),
                // Unlike plain single quotes, `$'…'` has escapes.
                ([b'$', b'\'', ..], _) => (2, Some(b'\'')),
                ([b'\'', rest @ ..], _) => (memchr::memchr(b'\'', rest).unwrap_or(rest.len()) + 2, None),
                ([b'<' | b'>', b'(', ..], None) => (2, Some(b')')),
                ([b'(', ..], None | Some(b')')) => (1, Some(b')')),
                ([b'<', b'<', b'<', ..], Some(b')')) => (3, None),
                ([b'<', b'<', ..], Some(b')')) => {
                    self.open_substituted_heredoc();
                    (0, None)
                }
                ([b'\n', ..], Some(b')')) => {
                    self.at += 1;
                    let kept = self.heredocs.len();
                    self.read_heredocs(outer_heredocs);
                    self.heredocs.truncate(kept);
                    (0, None)
                }
                ([byte, ..], None) if ends_word(*byte) => break,
                _ => (1, None),
            };
            self.at += length;
            closers.extend(closer);
        }
        // Any still open were shifts, as in `$((1 << n))`.
        self.open_heredocs.truncate(outer_heredocs);
        self.since(start)
    }

    /// For `"$(cat <<'EOF' …)"`, the usual commit message, whose quotes need not be balanced.
    fn open_substituted_heredoc(&mut self) {
        let indented = self.rest().starts_with(b"<<-");
        self.at += 2 + usize::from(indented);
        self.skip_blanks();
        let start = self.at;
        self.at += self.rest().iter().take_while(|byte| !ends_word(**byte)).count();
        self.open_heredocs.push(OpenHeredoc { delimiter: unquote(self.since(start)), indented });
    }

    fn read_heredocs(&mut self, first: usize) {
        for heredoc in self.open_heredocs.split_off(first.min(self.open_heredocs.len())) {
            let start = self.at;
            let mut body = "";
            while !self.rest().is_empty() {
                let line_start = self.at;
                self.skip_to(b'\n');
                let line = self.since(line_start).trim_end_matches('\r');
                self.at += 1;
                if heredoc.delimiter == if heredoc.indented { line.trim_start_matches('\t') } else { line } {
                    break;
                }
                body = self.since(start);
            }
            self.heredocs.push(body);
        }
    }
}

fn operator_at(text: &[u8]) -> Option<&'static str> {
    match text {
        // Substitutions are words.
        [b'<' | b'>' | b'(', b'(', ..] => None,
        [first, ..] if *first == b'(' || ends_word(*first) => {
            OPERATORS.iter().copied().find(|operator| text.starts_with(operator.as_bytes()))
        }
        _ => None,
    }
}

fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b'|' | b'&' | b';' | b'<' | b'>' | b')')
}

/// A word that `shlex` reads otherwise holds a substitution or an open quote, and stays as it is.
fn unquote(raw: &str) -> Cow<'_, str> {
    if !raw.bytes().any(|byte| matches!(byte, b'\'' | b'"' | b'\\' | b' ' | b'\t' | b'\n')) {
        return raw.into();
    }
    let mut words = shlex::Shlex::new(raw);
    match (words.next(), words.next()) {
        (Some(word), None) if !words.had_error => word.into(),
        _ => raw.into(),
    }
}
