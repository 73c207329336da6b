//! The JSON scanner reads all that serde_json does, and reads it alike.

use serde_json::Value;
use wakeline_observe::{Cursor, Json, MAX_COUNT};

use crate::input::{Input, seed};
use crate::{Target, samples};

pub static TARGET: Target = Target {
    name: "json",
    sources: &["observe/src/json", "observe/src/json.rs"],
    seeds,
    check,
    mebibytes: 8,
};

fn seeds() -> Vec<Vec<u8>> {
    let cases = samples::usage_cases().into_iter().map(|case| samples::shrunk(&case.to_string()));
    let own = [
        r#" { "\u0061" : [1e5, -0.5, true, "\ud83d\ude00\\\"\n"], "a": {} } "#.into(),
        "[".repeat(70) + &"]".repeat(70),
    ];
    cases.chain(own).map(|json| seed(&[9], [json])).collect()
}

fn check(mut input: Input<'_>) {
    let (cut, bytes) = (input.size(), input.rest());
    let scanned = Cursor::new(bytes).value();
    match serde_json::from_slice::<Value>(bytes) {
        Ok(value) => {
            let json = scanned.unwrap();
            assert_eq!(json.raw(), bytes.trim_ascii());
            assert_same(json, &value);
            let start = &json.raw()[..json.raw().len().saturating_sub(cut)];
            assert!(value.is_number() || Cursor::new(start).value().is_err(), "a part passes for the whole");
        }
        Err(_) => walk(Json::new(bytes), 8),
    }
    let text = Value::from(String::from_utf8_lossy(bytes));
    assert_same(Json::new(text.to_string().as_bytes()), &text);
}

fn assert_same(json: Json<'_>, value: &Value) {
    assert_eq!(json.text().as_deref(), value.as_str());
    assert_eq!(json.lossy_text(), samples::text(value));
    assert_eq!((json.is_set(), json.is_true()), (!value.is_null(), *value == true));
    if let Some(number) = value.as_u64() {
        assert_eq!(json.count(), Some(number).filter(|count| *count <= MAX_COUNT));
    }
    assert_eq!(json.items().count(), samples::items(value).len());
    json.items().zip(samples::items(value)).for_each(|(item, value)| assert_same(item, value));

    // Of two members with one name, the last counts.
    let members: std::collections::BTreeMap<_, _> = json.members().collect();
    assert_eq!(members.len(), value.as_object().map_or(0, serde_json::Map::len));
    members.iter().for_each(|(name, member)| assert_same(*member, &value[&**name]));
    if let Some((name, member)) = members.iter().find(|(name, _)| !name.contains('\\')) {
        assert_eq!(json.whole_fields([name]).unwrap()[0].raw(), member.raw());
    }
}

fn walk(json: Json<'_>, levels: usize) {
    _ = (json.text(), json.lossy_text(), json.count(), json.whole_fields(["a"]));
    let inner = json.items().chain(json.members().map(|(_, value)| value));
    inner.filter(|_| levels > 0).for_each(|value| walk(value, levels - 1));
}
