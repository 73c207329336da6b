//! Settings in JSON with comments.

use std::path::Path;

use jsonc_parser::errors::ParseError;
use serde_json::Value;

use crate::{Obstacle, files};

pub(crate) fn parse(text: &str) -> Result<Value, ParseError> {
    jsonc_parser::parse_to_serde_value(text, &Default::default())
}

/// Null when there is no such file.
pub(crate) fn read(path: &Path) -> Result<Value, Obstacle> {
    Ok(files::read(path, parse)?.unwrap_or_default())
}

pub(crate) fn merge(base: &mut Value, layer: Value) {
    match (base, layer) {
        (_, Value::Null) => {}
        (Value::Object(below), Value::Object(above)) => {
            above.into_iter().for_each(|(key, value)| merge(below.entry(key).or_insert(Value::Null), value));
        }
        (base, layer) => *base = layer,
    }
}

pub(crate) fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

pub(crate) fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

pub(crate) fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}
