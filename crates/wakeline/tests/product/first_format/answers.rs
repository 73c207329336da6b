//! Questions to the API, with the part of each answer that no release may change.

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::support::*;

/// Wording, and what follows from a release's own formulas, roles or catalog.
const FREE_TO_CHANGE: [&str; 5] = ["advice", "message", "report_stale", "capabilities", "catalogs"];
/// An open session's report is made when it is read.
const PROVISIONAL: [&str; 5] = ["report", "score", "score_status", "confidence", "coverage"];

#[derive(Serialize, Deserialize)]
pub struct Question {
    pub method: String,
    pub path: String,
    /// The header that says who asks.
    pub credential: (String, String),
    pub body: String,
}

#[derive(Serialize, Deserialize)]
pub struct Exchange {
    question: Question,
    status: u16,
    /// Null if it is no JSON.
    pub answer: Value,
}

impl Question {
    pub fn get(path: &str, token: &str) -> Self {
        let credential = ("authorization".into(), format!("Bearer {token}"));
        Self { method: "GET".into(), path: path.into(), credential, body: String::new() }
    }

    pub fn post(path: &str, token: &str, body: String) -> Self {
        Self { method: "POST".into(), body, ..Self::get(path, token) }
    }

    pub fn record(self, address: SocketAddr) -> Exchange {
        let (status, mut answer) = self.ask(address);
        assert!(status < 400 && answer.get("errors").is_none(), "{}: {status} {answer}", self.path);
        keep_facts(&mut answer);
        Exchange { question: self, status, answer }
    }

    fn ask(&self, address: SocketAddr) -> (u16, Value) {
        let call =
            Call::new(address, &self.method, &self.path).header(&self.credential.0, &self.credential.1);
        let answer = call.body(&self.body).send();
        (answer.status(), serde_json::from_slice(&answer.body).unwrap_or_default())
    }
}

impl Exchange {
    pub fn assert_holds(&self, address: SocketAddr) {
        let ((status, answer), path) = (self.question.ask(address), &self.question.path);
        assert_eq!(status, self.status, "{path}: {answer}");
        assert_within(&self.answer, Some(&answer), &format!("{path} at "));
    }
}

fn keep_facts(value: &mut Value) {
    let is_open = value.get("state").is_some_and(|state| state == "open");
    match value {
        Value::Array(items) => items.iter_mut().for_each(keep_facts),
        Value::Object(members) => {
            members.retain(|name, _| !FREE_TO_CHANGE.contains(&name.as_str()));
            members.retain(|name, _| !(is_open && PROVISIONAL.contains(&name.as_str())));
            members.values_mut().for_each(keep_facts);
        }
        _ => {}
    }
}

/// They are equal, but that an object may have gained members.
fn assert_within(recorded: &Value, now: Option<&Value>, place: &str) {
    match (recorded, now) {
        (Value::Object(members), Some(Value::Object(now))) => members
            .iter()
            .for_each(|(name, value)| assert_within(value, now.get(name), &format!("{place}/{name}"))),
        (Value::Array(items), Some(Value::Array(now))) if items.len() == now.len() => {
            (0..items.len()).for_each(|at| assert_within(&items[at], now.get(at), &format!("{place}/{at}")))
        }
        _ => assert_eq!(now, Some(recorded), "{place}"),
    }
}

#[test]
fn only_a_new_member_makes_no_difference() {
    let recorded: Value = r#"{"items": [{"cost": "1", "team": null}]}"#.parse().unwrap();
    let holds = |now: &str| {
        std::panic::catch_unwind(|| assert_within(&recorded, Some(&now.parse().unwrap()), "")).is_ok()
    };
    let answers = [
        r#"{"items": [{"cost": "1", "team": null, "new": 1}], "new": 2}"#,
        r#"{"items": [{"cost": "2", "team": null}]}"#,
        r#"{"items": [{"cost": "1"}]}"#,
        r#"{"items": [{"cost": "1", "team": null}, {}]}"#,
    ];
    assert_eq!(answers.map(holds), [true, false, false, false]);
}
