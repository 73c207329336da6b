//! `wakeline import`, on what real agents wrote and on shapes that older versions write.

mod bad_input;
mod captures;
mod mixed;
mod older;
mod resuming;
mod uploads;

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use wakeline_core::Time;

use crate::captures::recording;
use crate::support::*;

const KEEP_ALL: &str = "usage: { retention_days: 36500 }\nrequest_logs: { retention_days: 36500 }\n";

/// A user's machine, and a server whose database it can also write to itself.
pub struct Bench {
    pub home: Home,
    pub gateway: Gateway,
}

impl Bench {
    pub fn new() -> Self {
        Self::with(&format!("{KEEP_ALL}ai_governance: {{ all_projects: true }}"))
    }

    pub fn with(yaml: &str) -> Self {
        Self { home: Home::new(), gateway: Gateway::with(&format!("{PROVIDERS}{GEMINI}{yaml}")) }
    }

    /// Moves the server's clock to after every recording.
    pub fn later(self) -> Self {
        advance_to(&self.gateway, "2027-01-02T06:00:00Z".parse().unwrap());
        self
    }

    pub fn run(&self, args: &[&str]) -> Output {
        self.home.run_with(&self.gateway.config_path(), &[&["import"], args].concat())
    }

    /// What the import says that it read.
    pub fn import(&self, args: &[&str]) -> Value {
        self.run(&[&["--json"], args].concat()).json()["read"].take()
    }

    pub fn upload(&self, url: &str, key: &str) -> Output {
        Output::of(self.home.command(&["import", "--server", url]).env("WAKELINE_KEY", key).spawn().unwrap())
    }

    pub fn write_lines(&self, name: &str, lines: &[Value]) {
        self.home.write(name, lines.iter().map(|line| format!("{line}\n")).collect::<String>());
    }

    /// Each session's id, request count and tokens.
    pub fn totals(&self) -> Value {
        self.gateway
            .list("agent-sessions")
            .iter()
            .map(|s| json!([s["external_session_id"], s["request_count"], tokens(s)]))
            .collect()
    }
}

fn advance_to(gateway: &Gateway, time: Time) {
    gateway.clock.advance(Duration::from_millis(time.millis_since(gateway.clock.now())));
}

/// A recording's files, by their usual places in a home folder.
fn files_of(name: &str) -> Vec<(String, String)> {
    let files = recording(&format!("transcripts/{name}"))["files"].take();
    serde_json::from_value::<std::collections::BTreeMap<_, _>>(files).unwrap().into_iter().collect()
}

/// A database is recorded as SQL.
pub fn unpack_with(home: &Home, name: &str, edit: impl Fn(String) -> String) {
    for (path, text) in files_of(name) {
        if path.ends_with(".db") {
            let database = rusqlite::Connection::open(home.write(&path, "")).unwrap();
            database
                .execute_batch(&format!(
                    "PRAGMA foreign_keys = OFF; PRAGMA journal_mode = WAL; {}",
                    edit(text)
                ))
                .unwrap();
        } else {
            fs::write(home.write(&path, ""), edit(text)).unwrap();
        }
    }
}

fn unpack(home: &Home, name: &str) {
    unpack_with(home, name, |text| text);
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn tokens(session: &Value) -> u64 {
    ["fresh_input", "cache_read", "cache_write", "output"]
        .iter()
        .filter_map(|bucket| session["usage"][bucket].as_u64())
        .sum()
}

/// All that does not depend on a deployment's secret, or on when the report was made.
fn essence(gateway: &Gateway) -> Vec<Value> {
    let names = "external_session_id harness request_count usage cost_usd active_ms started_at ended_at project status \
                 report/sections report/data_limits";
    gateway.sessions().iter().map(|session| pick(session, names)).collect()
}

/// One response of Claude Code, as versions before 2.1 write it.
fn claude_line(session: &str, id: &str, at: &str, output: u64) -> Value {
    let usage = json!({"input_tokens": 100, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0, "output_tokens": output});
    json!({
        "type": "assistant", "sessionId": session, "uuid": format!("{id}-{output}"), "timestamp": at, "cwd": "/p", "version": "1.0.80",
        "message": {"id": id, "model": "claude-sonnet-4-5", "content": [], "stop_reason": "end_turn", "usage": usage},
    })
}
