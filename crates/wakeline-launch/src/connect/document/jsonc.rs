//! JSON, with or without comments.

use jsonc_parser::cst::{CstInputValue, CstNode, CstRootNode};
use serde_json::{Value, json};

pub(super) fn values(text: &str) -> Result<Value, String> {
    match crate::json::parse(text) {
        Ok(Value::Null) => Ok(json!({})),
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(_) => Err("it does not hold a JSON object".into()),
        Err(error) => Err(format!("line {} is not valid JSON", error.line_display())),
    }
}

/// `None` when the path leads through a value that cannot hold others. An index just past an array's end appends.
pub(super) fn set(text: &str, path: &[String], value: Option<&Value>) -> Option<String> {
    let root = CstRootNode::parse(text, &Default::default()).ok()?;
    root.object_value_or_create()?;
    let (last, parents) = path.split_last()?;
    let parent = parents.iter().map(String::as_str).try_fold(root.value()?, child)?;
    if let Some(array) = parent.as_array() {
        let index = last.parse().ok()?;
        let old = array.elements().into_iter().nth(index);
        if let Some(value) = value {
            array.insert(index, input(value));
        }
        old.into_iter().for_each(CstNode::remove);
    } else {
        let object = parent.as_object()?;
        match (object.get(last), value) {
            (Some(property), Some(value)) => property.set_value(input(value)),
            (Some(property), None) => property.remove(),
            (None, Some(value)) => drop(object.append(last, input(value))),
            (None, None) => {}
        }
    }
    Some(root.to_string())
}

fn child(parent: CstNode, key: &str) -> Option<CstNode> {
    if let Some(array) = parent.as_array() {
        return array.elements().into_iter().nth(key.parse().ok()?);
    }
    let object = parent.as_object()?;
    object.get(key).unwrap_or_else(|| object.append(key, CstInputValue::Object(Vec::new()))).value()
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}
