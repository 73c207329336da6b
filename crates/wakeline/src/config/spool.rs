//! `spool`.

use serde::Deserialize;
use wakeline_store::{SpoolLimit, WhenFull};

const UNITS: [(&str, u64); 8] = [
    ("kb", 1_000),
    ("mb", 1_000_000),
    ("gb", 1_000_000_000),
    ("tb", 1_000_000_000_000),
    ("kib", 1 << 10),
    ("mib", 1 << 20),
    ("gib", 1 << 30),
    ("tib", 1 << 40),
];
const MIN_BYTES: f64 = 10_000.0;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SpoolEntry {
    max_size: Option<Size>,
    when_full: WhenFull,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
struct Size(u64);

impl SpoolEntry {
    pub fn limit(&self) -> SpoolLimit {
        let max_bytes = self.max_size.map_or(SpoolLimit::default().max_bytes, |size| size.0);
        SpoolLimit { max_bytes, when_full: self.when_full }
    }
}

impl TryFrom<String> for Size {
    type Error = &'static str;

    /// A bare number is refused: one person's 500 is bytes, and another's megabytes.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.trim().to_ascii_lowercase();
        let in_unit = |(unit, bytes): (&str, u64)| {
            Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * bytes as f64)
        };
        let bytes =
            UNITS.into_iter().find_map(in_unit).filter(|bytes| bytes.is_finite() && *bytes >= MIN_BYTES);
        bytes
            .map(|bytes| Self(bytes as u64))
            .ok_or("expected a size from 10 KB with its unit, such as 500 MB or 2 GiB")
    }
}
