//! Enough of JavaScript's tokens to tell code from strings, comments and regular expressions.

use std::borrow::Cow;

use super::escapes::unescape;

/// Far beyond any real script, in which a whole patch is one token. The rest is not read.
const MAX_TOKENS: usize = 200_000;

#[derive(Debug, PartialEq)]
pub enum Token<'a> {
    Name(&'a str),
    Number(&'a str),
    Text(Cow<'a, str>),
    /// One byte of punctuation.
    Mark(u8),
    /// A value that is not a literal: a regular expression, or part of a template with `${}`.
    Opaque,
}

pub fn of(script: &str) -> Vec<Token<'_>> {
    let mut tokenizer = Tokenizer { rest: script, tokens: Vec::new(), braces: Vec::new() };
    while tokenizer.tokens.len() < MAX_TOKENS && tokenizer.advance().is_some() {}
    tokenizer.tokens
}

#[derive(PartialEq)]
enum Brace {
    Code,
    /// `${`, after which a template goes on.
    Interpolation,
}

struct Tokenizer<'a> {
    rest: &'a str,
    tokens: Vec<Token<'a>>,
    braces: Vec<Brace>,
}

impl<'a> Tokenizer<'a> {
    /// Reads one token or comment. `None` at the end.
    fn advance(&mut self) -> Option<()> {
        self.rest = self.rest.trim_start();
        let first = self.rest.chars().next()?;
        let token = match first {
            '/' if self.rest.starts_with("//") => return self.skip_comment("\n"),
            '/' if self.rest.starts_with("/*") => return self.skip_comment("*/"),
            '0'..='9' => Token::Number(self.take_while(|c| is_in_name(c) || c == '.')),
            _ if is_in_name(first) => Token::Name(self.take_while(is_in_name)),
            _ => {
                self.take(first.len_utf8());
                self.after_mark(u8::try_from(first).ok()?)
            }
        };
        self.tokens.push(token);
        Some(())
    }

    fn after_mark(&mut self, mark: u8) -> Token<'a> {
        match mark {
            b'"' | b'\'' => {
                match self.take_until(|rest| rest.starts_with(&[mark]) || rest.starts_with(b"\n")) {
                    (source, Some(end)) if end == mark => Token::Text(unescape(source)),
                    _ => Token::Opaque,
                }
            }
            b'`' => {
                let is_raw =
                    self.tokens.ends_with(&[Token::Name("String"), Token::Mark(b'.'), Token::Name("raw")]);
                if is_raw {
                    self.tokens.truncate(self.tokens.len().saturating_sub(3));
                }
                let text =
                    self.template_part().map(|source| if is_raw { source.into() } else { unescape(source) });
                text.map_or(Token::Opaque, Token::Text)
            }
            b'{' => {
                self.braces.push(Brace::Code);
                Token::Mark(mark)
            }
            b'}' if self.braces.pop() == Some(Brace::Interpolation) => {
                self.template_part();
                Token::Opaque
            }
            b'/' if self.expects_value() => self.regular_expression(),
            // Spreading is not a member access: `...tools.list()` is a call.
            b'.' if self.rest.starts_with("..") => {
                self.take(2);
                Token::Opaque
            }
            _ => Token::Mark(mark),
        }
    }

    /// The text up to the closing backtick, or `None` if an interpolation or the end comes first.
    fn template_part(&mut self) -> Option<&'a str> {
        let (source, end) = self.take_until(|rest| matches!(rest, [b'`', ..] | [b'$', b'{', ..]));
        if end == Some(b'$') {
            self.take(1);
            self.braces.push(Brace::Interpolation);
        }
        (end == Some(b'`')).then_some(source)
    }

    /// Where a value is expected, a slash cannot be a division.
    fn expects_value(&self) -> bool {
        match self.tokens.last() {
            None | Some(Token::Name("return" | "typeof" | "case" | "await" | "of" | "in")) => true,
            Some(Token::Mark(mark)) => !b")]}".contains(mark) && !self.follows_increment(),
            Some(_) => false,
        }
    }

    fn follows_increment(&self) -> bool {
        matches!(self.tokens.as_slice(), [.., Token::Mark(a @ (b'+' | b'-')), Token::Mark(b)] if a == b)
    }

    fn regular_expression(&mut self) -> Token<'a> {
        let mut in_class = false;
        self.take_until(|rest| {
            in_class = rest.starts_with(b"[") || (in_class && !rest.starts_with(b"]"));
            rest.starts_with(b"\n") || (rest.starts_with(b"/") && !in_class)
        });
        Token::Opaque
    }

    fn skip_comment(&mut self, end: &str) -> Option<()> {
        self.take(2);
        self.rest = self.rest.split_once(end)?.1;
        Some(())
    }

    /// The text before the first unescaped place that ends it, and the byte there, which is also consumed.
    fn take_until(&mut self, mut ends: impl FnMut(&[u8]) -> bool) -> (&'a str, Option<u8>) {
        let mut rest = self.rest.as_bytes();
        loop {
            rest = match rest {
                [b'\\', b'\r', b'\n', after @ ..] | [b'\\', _, after @ ..] => after,
                [_, after @ ..] if !ends(rest) => after,
                _ => break,
            };
        }
        let text = self.take(self.rest.len() - rest.len());
        (text, self.take(1).bytes().next())
    }

    fn take_while(&mut self, keeps: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|letter| !keeps(letter)).unwrap_or(self.rest.len()))
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at_checked(bytes).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric()
        || matches!(letter, '_' | '$')
        || !(letter.is_ascii() || letter.is_whitespace())
}
