//! `connect`, `hook` and `doctor`, in a scratch home folder. `e2e/` has the agents themselves.

mod doctor;
mod hooks;
mod relays;
mod settings;
mod sign_in;

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::*;

const CLAUDE: &str = ".claude/settings.json";
const CODEX: &str = ".codex/config.toml";
const CODEX_HOOKS: &str = ".codex/hooks.json";
/// These are never called.
const VENDORS: &str = "
providers: [{ id: anthropic, type: anthropic }, { id: openai, type: openai }, { id: gemini, type: gemini }]
teams: [{ id: platform, groups: [acme/platform] }]";

fn connect_with(home: &Home, args: &[&str], variables: &[(&str, &str)]) -> Output {
    let mut command = home.command(&[&["connect"], args].concat());
    let output =
        Output::of(command.env("WAKELINE_KEY", KEY).envs(variables.iter().copied()).spawn().unwrap());
    assert!(!format!("{output:?}").contains(KEY), "{output:?}");
    output
}

/// What it printed, having succeeded.
fn connect(home: &Home, args: &[&str]) -> String {
    let output = connect_with(home, args, &[]);
    assert_eq!(output.code, 0, "{output:?}");
    output.stdout
}

fn text(home: &Home, name: &str) -> String {
    fs::read_to_string(home.path(name)).unwrap()
}

fn settings(home: &Home, name: &str) -> Value {
    serde_json::from_str(&text(home, name)).unwrap()
}

fn edit(home: &Home, name: &str, change: impl FnOnce(&mut Value)) {
    let mut values = settings(home, name);
    change(&mut values);
    home.write(name, format!("{values:#}"));
}

fn with_input(command: &mut Command, input: &[u8]) -> Output {
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    // It need not read what it cannot use.
    _ = child.stdin.take().unwrap().write_all(input);
    Output::of(child)
}

fn clone(home: &Home, folder: &str, remote: &str) {
    home.write(&format!("{folder}/README"), "");
    for args in [&["init", "--quiet"][..], &["remote", "add", "origin", remote]] {
        let mut git = Command::new("git");
        git.env_clear().env("HOME", home.path("")).current_dir(home.path(folder));
        assert!(git.args(args).status().unwrap().success());
    }
}

fn hook_input(home: &Home, event: &str, session: &str, folder: &str) -> Value {
    json!({"hook_event_name": event, "session_id": session, "cwd": home.path(folder)})
}

/// Runs Claude Code's hook as Claude Code does.
fn fire(home: &Home, input: impl ToString) {
    let command = settings(home, CLAUDE)["hooks"]["Stop"][0]["hooks"][0]["command"].clone();
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", command.as_str().unwrap()])
        .env_clear()
        .env("HOME", home.path(""))
        .env("PATH", "/usr/bin:/bin");
    let output =
        with_input(shell.stdout(Stdio::piped()).stderr(Stdio::piped()), input.to_string().as_bytes());
    assert_eq!((output.code, &*output.stdout, &*output.stderr), (0, "", ""));
}
