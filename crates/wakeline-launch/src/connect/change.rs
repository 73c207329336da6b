//! One change to a settings file: making it, taking it back, and saying what it did.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::NOTICE;
use super::document::Document;
use super::hooks::{self, Place};
use crate::json::items;
use crate::key::has_wakeline_key;

/// A table of this name is Wakeline's, whatever has been added to it.
const OWN_TABLE: &str = "wakeline";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Change {
    /// An empty path stands for the whole file.
    Set {
        path: Vec<String>,
        value: Value,
    },
    Hook {
        event: String,
        handler: Value,
    },
}

impl Change {
    /// Unique within its file.
    pub(super) fn name(&self) -> String {
        match self {
            Self::Set { path, .. } if path.is_empty() => "the script".into(),
            Self::Set { path, .. } => path.join("."),
            Self::Hook { event, .. } => format!("hooks.{event}"),
        }
    }

    pub(super) fn is_in(&self, document: &Document) -> bool {
        match (self, self.value_in(document)) {
            (_, None) => false,
            // The user may have added headers of their own.
            (Self::Set { path, value: Value::String(ours) }, Some(Value::String(now)))
                if !path.is_empty() =>
            {
                now == ours || has_wakeline_key(ours) && now.contains(ours)
            }
            (Self::Set { value, .. }, Some(now)) => now == value,
            (Self::Hook { handler, .. }, Some(now)) => *now == handler["command"],
        }
    }

    /// Whether what stands in its place can only be Wakeline's.
    pub(super) fn has_left_its_mark(&self, document: &Document) -> bool {
        let text = self.value_in(document).and_then(Value::as_str);
        text.is_some_and(|text| matches!(self, Self::Hook { .. }) || text.starts_with(NOTICE))
    }

    pub(super) fn make(&self, document: &mut Document) -> Result<(), String> {
        let (event, handler) = match self {
            Self::Set { path, value } => return document.set(path, Some(value)),
            Self::Hook { event, handler } => (event, handler),
        };
        let place = hooks::place(&document.values, event);
        let (path, entry) = (handler_path(event, place), json!({"hooks": [handler]}));
        match document.get(&path[..2]) {
            None => document.set(&path[..2], Some(&json!([entry]))),
            Some(Value::Array(groups)) if groups.len() == place.group => {
                document.set(&path[..3], Some(&entry))
            }
            Some(Value::Array(_)) => {
                document.set(&[&path[..], &["command".into()]].concat(), handler.get("command"))
            }
            Some(_) => Err(format!("`{}` is not a list", self.name())),
        }
    }

    pub(super) fn take_back(
        &self,
        document: &mut Document,
        original: &Document,
        keeps_places: bool,
    ) -> Result<(), String> {
        match self {
            Self::Set { path, value } => {
                let own_table = path.iter().position(|key| key == OWN_TABLE).map(|at| &path[..=at]);
                match (own_table, document.get(path)) {
                    (Some(table), _) => restore(document, original, table),
                    (_, now) if now == Some(value) || path.is_empty() => restore(document, original, path),
                    // Left among the user's headers, the key would go to their provider.
                    (_, Some(Value::String(headers))) if has_wakeline_key(headers) => {
                        let separator = if path.len() > 1 { "\n" } else { "," };
                        let own: Vec<_> = headers.split(separator).filter(|h| !has_wakeline_key(h)).collect();
                        match own.is_empty() {
                            true => restore(document, original, path),
                            false => document.set(path, Some(&own.join(separator).into())),
                        }
                    }
                    _ => Ok(()),
                }
            }
            Self::Hook { event, .. } => {
                let Some((place, _)) = hooks::find(&document.values, event) else { return Ok(()) };
                let groups = &document.values["hooks"][event];
                let group_stays = items(&groups[place.group]["hooks"]).count() > 1
                    || keeps_places && place.group + 1 < items(groups).count();
                let path = handler_path(event, place);
                document.set(&path[..if group_stays { 5 } else { 3 }], None)?;
                prune(document, original, &path[..3])
            }
        }
    }

    /// `None` when it is the same in both.
    pub(super) fn describe(&self, before: &Document, after: &Document) -> Option<String> {
        let (name, old, new) = (self.name(), self.value_in(before), self.value_in(after));
        let is_ours = |value: &Value| match self {
            Self::Set { path, value: ours } => {
                !path.is_empty() && value == ours && !has_wakeline_key(&format!("{name} {value}"))
            }
            Self::Hook { .. } => true,
        };
        // Of the user's own values only a URL's host is shown, since any other part may be a secret.
        let shown = |value: &Value| match value.as_str().and_then(host) {
            _ if is_ours(value) => value.to_string(),
            Some(host) => format!("a URL at {host}"),
            None => "(not shown)".into(),
        };
        Some(match (old, new) {
            _ if old == new => return None,
            (_, None) => format!("- {name}"),
            (None, Some(new)) => format!("+ {name} = {}", shown(new)),
            (Some(old), Some(new)) => format!("~ {name} = {}, was {}", shown(new), shown(old)),
        })
    }

    fn value_in<'a>(&self, document: &'a Document) -> Option<&'a Value> {
        match self {
            Self::Set { path, .. } => document.get(path).filter(|value| !path.is_empty() || *value != ""),
            Self::Hook { event, .. } => {
                hooks::find(&document.values, event).map(|(_, ours)| &ours["command"])
            }
        }
    }
}

fn handler_path(event: &str, Place { group, index }: Place) -> [String; 5] {
    ["hooks".into(), event.into(), group.to_string(), "hooks".into(), index.to_string()]
}

fn restore(document: &mut Document, original: &Document, path: &[String]) -> Result<(), String> {
    document.set(path, original.get(path))?;
    prune(document, original, path)
}

/// Removes the tables and lists around `path` that were made for it, and are empty now.
fn prune(document: &mut Document, original: &Document, path: &[String]) -> Result<(), String> {
    for parent in (1..path.len()).rev().map(|length| &path[..length]) {
        let is_empty = document.get(parent).is_some_and(|value| *value == json!({}) || *value == json!([]));
        if is_empty && original.get(parent).is_none() {
            document.set(parent, None)?;
        }
    }
    Ok(())
}

fn host(url: &str) -> Option<&str> {
    let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"))?;
    rest.split(['/', '?', '#']).next().filter(|_| !rest.contains('@'))
}
