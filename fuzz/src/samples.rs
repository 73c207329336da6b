//! What seeds and dictionaries are made of: `testdata`, and the parsers' own source.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use wakeline_core::Operation;
use walkdir::WalkDir;

use crate::borrowed::target::Target;

/// libFuzzer takes no longer one.
const MAX_WORD_BYTES: usize = 64;

/// Each recorded run in a folder of `testdata`.
pub fn runs(folder: &str) -> impl Iterator<Item = Value> {
    let read = |file| zstd::decode_all(fs::File::open(file).unwrap()).unwrap();
    files(&format!("testdata/{folder}")).map(move |file| serde_json::from_slice(&read(file)).unwrap())
}

pub fn usage_cases() -> Vec<Value> {
    let lines = fs::read_to_string(in_repository("testdata/usage-cases.jsonl")).unwrap();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// That of a captured exchange.
pub fn operation(exchange: &Value) -> Operation {
    Target::of(&http::Method::POST, text(&exchange["path"]).split('?').next().unwrap(), false).operation
}

/// With long texts and lists cut, since a short input is tried many more times.
pub fn shrunk(json: &str) -> String {
    fn shrink(value: &mut Value) {
        match value {
            Value::String(text) => text.truncate(text.floor_char_boundary(200)),
            Value::Array(items) => {
                items.drain(items.len().min(1)..items.len().saturating_sub(2).max(items.len().min(1)));
                items.iter_mut().for_each(shrink);
            }
            Value::Object(members) => members.values_mut().for_each(shrink),
            _ => {}
        }
    }
    let mut value = serde_json::from_str(json).unwrap_or_default();
    shrink(&mut value);
    value.to_string()
}

/// The string literals of Rust files under `crates`, and the words of the longer ones.
pub fn literals(sources: &[&str]) -> Vec<String> {
    let mut words = BTreeSet::new();
    for file in sources.iter().flat_map(|source| files(&format!("crates/wakeline-{source}"))) {
        let source = fs::read_to_string(file).unwrap();
        for literal in source.lines().flat_map(|line| line.split('"').skip(1).step_by(2)) {
            words.extend(literal.split(' ').chain([literal]).map(|word| word.replace("\\n", "\n")));
        }
    }
    words.into_iter().filter(|word| (1..=MAX_WORD_BYTES).contains(&word.len())).collect()
}

fn files(path: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(in_repository(path)).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}
