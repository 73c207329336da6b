//! ClickHouse's TabSeparated format. Its numbers are decimal text, and so exact at any width.

use crate::db::Param;
use crate::{Error, Result};

const NULL: &[u8] = br"\N";

/// Rows to insert. Each begins with `version` and `is_deleted`.
#[derive(Clone)]
pub struct Lines {
    version: i64,
    bytes: Vec<u8>,
}

impl Lines {
    pub fn new(version: i64) -> Self {
        Self { version, bytes: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn begin(&mut self, is_deleted: bool) {
        let end = if self.is_empty() { "" } else { "\n" };
        self.bytes.extend(format!("{end}{}\t{}", self.version, u8::from(is_deleted)).bytes());
    }

    pub fn field(&mut self, field: Option<&[u8]>) {
        self.bytes.push(b'\t');
        match field {
            Some(bytes) => self.bytes.extend(bytes.escape_ascii()),
            None => self.bytes.extend(NULL),
        }
    }

    pub fn number(&mut self, number: Option<i128>) {
        self.field(number.map(|number| number.to_string()).as_deref().map(str::as_bytes));
    }

    pub fn value(&mut self, value: &Param<'_>) {
        match value {
            Param::Int(number) => self.number(number.map(i128::from)),
            Param::Text(text) => self.field(text.map(str::as_bytes)),
            Param::Id(id) => self.field(id.as_ref().map(|id| &id[..])),
            Param::Bytes(bytes) => self.field(Some(bytes)),
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.bytes.push(b'\n');
        self.bytes
    }
}

/// The fields of each row of an answer.
pub fn rows(answer: &[u8]) -> impl Iterator<Item = Result<Vec<Option<Vec<u8>>>>> {
    answer.split_inclusive(|byte| *byte == b'\n').map(|line| {
        let line = line.strip_suffix(b"\n").ok_or_else(|| Error::mirror("its answer was cut off"))?;
        Ok(line.split(|byte| *byte == b'\t').map(|field| (field != NULL).then(|| unescape(field))).collect())
    })
}

fn unescape(field: &[u8]) -> Vec<u8> {
    let mut bytes = field.iter().copied();
    let next = || match bytes.next()? {
        b'\\' => bytes.next().map(|letter| match letter {
            b'0' => 0,
            b'b' => 8,
            b't' => b'\t',
            b'n' => b'\n',
            b'f' => 12,
            b'r' => b'\r',
            itself => itself,
        }),
        plain => Some(plain),
    };
    std::iter::from_fn(next).collect()
}
