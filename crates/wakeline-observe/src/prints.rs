//! The fingerprints of things other than blocks. Each kind has its own space, so that none can pass for another.

use serde_json::Value;
use wakeline_core::{Fingerprint, OwnerKey};
use xxhash_rust::xxh3::xxh3_128_with_seed;

/// Comparing arguments takes a tree of them, many times their size. Larger ones are not compared.
const MAX_ARGUMENT_BYTES: usize = 256 << 10;

#[derive(Clone, Copy)]
pub enum Print {
    CallId = 1,
    Arguments,
    File,
    Result,
    Schema,
    Setting,
    Process,
}

impl Print {
    /// The fast hash comes first because the bytes can be long. The keyed one is what hides them.
    pub fn of(self, key: &OwnerKey, bytes: impl AsRef<[u8]>) -> Fingerprint {
        key.fingerprint(&xxh3_128_with_seed(bytes.as_ref(), self as u64).to_le_bytes())
    }
}

/// The same however the arguments were spaced or ordered, since an agent re-encodes them for an MCP server.
pub fn mcp_arguments(key: &OwnerKey, json: &[u8]) -> Option<Fingerprint> {
    let json = Some(json).filter(|json| json.len() <= MAX_ARGUMENT_BYTES)?;
    let mut arguments: Value = serde_json::from_slice(if json.is_empty() { b"{}" } else { json }).ok()?;
    arguments.sort_all_objects();
    Some(Print::Arguments.of(key, arguments.to_string()))
}
