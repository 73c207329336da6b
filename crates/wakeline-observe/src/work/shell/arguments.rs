//! Tells a program's options from its operands.
//!
//! Lists of names, here and in the tables that use this, are strings with spaces between the names.

use std::collections::HashMap;

pub fn is_one_of(word: &str, names: &str) -> bool {
    names.split_ascii_whitespace().any(|name| name == word)
}

/// The rows of a table that name each program, in the table's order.
pub fn by_program<T>(table: &[T], programs: fn(&T) -> &'static str) -> HashMap<&'static str, Vec<&T>> {
    let mut rows = HashMap::<_, Vec<_>>::new();
    for row in table {
        for program in programs(row).split_ascii_whitespace() {
            rows.entry(program).or_default().push(row);
        }
    }
    rows
}

/// `jest` for `node_modules/.bin/jest` or `jest@29`, and `python` for `python3.12`.
pub fn program_name(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or(word);
    let name = name.split('@').next().unwrap_or(name);
    let name = [".exe", ".cmd", ".bat"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if matches!(unversioned, "python" | "pypy") { "python" } else { name }
}

/// Whether the word is `NAME=value`.
pub fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    })
}

#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    words: &'a [&'a str],
    /// The options that take the next word as their value.
    valued: &'static str,
}

impl<'a> Arguments<'a> {
    pub fn new(words: &'a [&'a str], valued: &'static str) -> Self {
        Self { words, valued }
    }

    pub fn words(self) -> &'a [&'a str] {
        self.words
    }

    pub fn operands(self) -> impl Iterator<Item = &'a str> {
        self.positioned_operands().map(|(_, word)| word)
    }

    /// The leading options, and everything from the first operand on.
    pub fn split_at_operand(self) -> (Self, &'a [&'a str]) {
        let first = self.positioned_operands().next();
        let (words, rest) =
            first.and_then(|(at, _)| self.words.split_at_checked(at)).unwrap_or((self.words, &[]));
        (Self { words, ..self }, rest)
    }

    /// Whether any of the options is given, alone or as `--option=value`.
    pub fn has(self, options: &str) -> bool {
        let mut given = self.words.iter().filter(|word| word.starts_with('-'));
        given.any(|word| is_one_of(word.split('=').next().unwrap_or(word), options))
    }

    /// Whether a short option is given, alone or in a cluster such as `-rn`.
    pub fn has_letter(self, letter: char) -> bool {
        self.words.iter().any(|word| self.cluster(word).contains(letter))
    }

    /// The word after the first of these options.
    pub fn value(self, options: &str) -> Option<&'a str> {
        self.words.iter().skip_while(|word| !is_one_of(word, options)).nth(1).copied()
    }

    fn positioned_operands(self) -> impl Iterator<Item = (usize, &'a str)> {
        let (mut is_value, mut options_ended) = (false, false);
        self.words.iter().copied().enumerate().filter(move |(_, word)| {
            if std::mem::take(&mut is_value) {
                return false;
            }
            if options_ended || !word.starts_with('-') || *word == "-" {
                return true;
            }
            options_ended = *word == "--";
            is_value = self.takes_next_word(word);
            false
        })
    }

    fn takes_next_word(self, option: &str) -> bool {
        let cluster = self.cluster(option);
        is_one_of(option, self.valued)
            || (cluster.len() + 1 == option.len() && cluster.ends_with(|letter| self.is_valued(letter)))
    }

    /// The letters of a word of short options, without the value in `-n5` or `-tjs`.
    fn cluster(self, word: &str) -> &str {
        let letters = word.strip_prefix('-').unwrap_or_default();
        let letters = letters.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        letters.split_inclusive(|letter| self.is_valued(letter)).next().unwrap_or_default()
    }

    fn is_valued(self, letter: char) -> bool {
        self.valued.split_ascii_whitespace().any(|option| option.strip_suffix(letter) == Some("-"))
    }
}
