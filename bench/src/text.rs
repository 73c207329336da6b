//! Filler text that is the same in every run.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const WORDS: [&str; 24] = [
    "account", "branch", "channel", "commit", "cursor", "decode", "entry", "field", "filter", "frame",
    "header", "insert", "ledger", "limit", "merge", "offset", "packet", "queue", "reader", "retry", "schema",
    "socket", "table", "writer",
];

pub struct Writer(Xoshiro256PlusPlus);

/// The words in a fixed order, for names that must differ or recur.
pub fn nth_word(index: usize) -> &'static str {
    WORDS[index % WORDS.len()]
}

impl Writer {
    pub fn new(seed: usize) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed as u64))
    }

    pub fn prose(&mut self, bytes: usize) -> String {
        fill(bytes, || format!("{} ", self.word()))
    }

    /// A numbered listing. Its quotes, tabs, newlines and arrows give a JSON reader work to do.
    pub fn source(&mut self, bytes: usize) -> String {
        let mut number = 0;
        fill(bytes, || {
            number += 1;
            let [a, b, c] = [self.word(), self.word(), self.word()];
            let code = match self.0.random_range(0..5) {
                0 => format!("pub fn {a}_{b}({c}: u32) -> Option<u8> {{"),
                1 => format!("let {a} = {b}.{c}_at({number}).await?;"),
                2 => format!("    tracing::warn!({a}, \"no {b} {c}\");"),
                3 => format!("// {a} {b} → {c}"),
                _ => "}".into(),
            };
            format!("{number:>5}\t    {code}\n")
        })
    }

    /// Characters of two, three and four bytes, and hardly any ASCII.
    pub fn foreign(&mut self, bytes: usize) -> String {
        let words = ["очередь ", "設定を読み込む。", "数据库连接，", "ملف ", "सूची ", "🚀✅", "größer\n"];
        fill(bytes, || words[self.0.random_range(0..words.len())].into())
    }

    pub fn base64(&mut self, bytes: usize) -> String {
        BASE64_STANDARD.encode(Vec::from_iter((0..bytes / 4 * 3).map(|_| self.0.random::<u8>())))
    }

    fn word(&mut self) -> &'static str {
        WORDS[self.0.random_range(0..WORDS.len())]
    }
}

fn fill(bytes: usize, mut piece: impl FnMut() -> String) -> String {
    let mut text = String::new();
    while text.len() < bytes {
        text += &piece();
    }
    text.truncate(text.floor_char_boundary(bytes));
    text
}
