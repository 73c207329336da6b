//! Codex. It reads and searches through the shell, and in code mode makes every call from a script.

use wakeline_core::{BlockKind, FileOp, Name, Note, Purpose};

use super::{Agent, Claims, Wire, server_of_namespace, split_double_underscores};
use crate::findings::{Findings, Reading, after, tagged};
use crate::json::Json;
use crate::prints::Print;
use crate::work::Role;

/// It also holds paths and git remotes, so only named fields are read from it.
const TURN_METADATA: &str = "x-codex-turn-metadata";
const MAX_SKILL_ROOTS: usize = 256;
/// Of the results that one script printed.
const MAX_PRINTED: usize = 256;
/// Of the lines before a tool's own output.
const MAX_HEAD_BYTES: usize = 400;
const TRUNCATED: &str = "\nWarning: truncated output";

pub static AGENT: Agent = Agent {
    name: "codex",
    is_product,
    may_be_nameless: |_, _| false,
    claim,
    tools: &[
        ("exec", Role::Script),
        ("exec_command", Role::Shell { command: "cmd", folder: "workdir" }),
        ("shell", Role::Shell { command: "command", folder: "workdir" }),
        ("shell_command", Role::Shell { command: "command", folder: "workdir" }),
        ("local_shell", Role::Shell { command: "command", folder: "working_directory" }),
        ("write_stdin", Role::Wait("session_id")),
        ("apply_patch", Role::Patch("input")),
        ("view_image", Role::File(FileOp::Read, &["path"])),
        ("spawn_agent", Role::SubAgent),
        ("tool_search", Role::ToolSearch),
    ],
    split_mcp: split_double_underscores,
    read_text,
    read_result,
};

/// Each front end has its own name: `codex_exec`, `codex-tui`, `codex_vscode`, `Codex Desktop`.
fn is_product(product: &str) -> bool {
    product.split(['_', '-', ' ']).next().is_some_and(|first| first.eq_ignore_ascii_case("codex"))
}

fn claim(wire: &Wire<'_>, claims: &mut Claims) {
    let [body_session, body_thread, body_turn] =
        wire.body.client_metadata.fields(["session_id", "thread_id", TURN_METADATA]).map(Json::text);
    let header = |name| wire.header(name).filter(|_| !(wire.on_socket && body_session.is_some()));
    let turn = Json::new(body_turn.as_deref().or(header(TURN_METADATA)).unwrap_or_default().as_bytes());
    let [turn_session, kind, source] = turn.fields(["session_id", "request_kind", "thread_source"]);

    claims.session(header("session-id"));
    claims.session(header("session_id"));
    claims.session(body_session.as_deref());
    claims.session(turn_session.text().as_deref());
    if let Some(thread) = body_thread.as_deref().or(header("thread-id")).and_then(Name::parse) {
        claims.thread = Some(thread).filter(|thread| Some(thread) != claims.session.as_ref());
    }
    if source.is("thread_title") {
        // A title gets a new id, with no link to the conversation that it names.
        (claims.purpose, claims.unlinked) = (Purpose::Side, true);
    } else if kind.is("compaction") {
        claims.purpose = Purpose::Compaction;
    }
}

fn read_text(text: &str, _: BlockKind, findings: &mut Findings) {
    if text.starts_with("<environment_context>") {
        findings.cwd_after(text, "<cwd>");
    } else if text.starts_with("<skills_instructions>") {
        listed_skills(text, findings);
    } else if let Some(name) =
        text.strip_prefix("<skill>").and_then(|rest| Name::token(tagged(rest, "name")?))
    {
        findings.note(Note::SkillBody { name, bytes: text.len() as u64, by_user: true });
    } else if let Some(list) =
        text.strip_prefix("<tools>").and_then(|rest| after(rest, "Deferred tool namespaces:"))
    {
        let namespaces = list.lines().filter_map(|line| line.strip_prefix("- ")?.split(':').next());
        for server in namespaces.filter_map(server_of_namespace).filter_map(Name::token) {
            findings.note(Note::Announced { server: Some(server), name: None });
        }
    }
}

/// ``- `r1` = `/folder` `` defines a root, and `- name: (file: r1/name/SKILL.md)` lists a skill.
fn listed_skills(text: &str, findings: &mut Findings) {
    let entries = || text.lines().filter_map(|line| line.strip_prefix("- "));
    let roots: Vec<_> = entries()
        .filter_map(|entry| entry.trim_matches('`').split_once("` = `"))
        .take(MAX_SKILL_ROOTS)
        .collect();
    for entry in entries() {
        let file = entry.rsplit_once("(file: ").map(|(_, file)| file.trim_end_matches(')'));
        let Some((name, file)) = entry.split_once(": ").and_then(|(name, _)| Name::token(name)).zip(file)
        else {
            continue;
        };
        let rooted = roots.iter().find_map(|(alias, root)| {
            Some(format!("{root}/{}", file.strip_prefix(alias)?.strip_prefix('/')?))
        });
        findings.skill_at(&name, rooted.as_deref().unwrap_or(file));
        findings.note(Note::SkillListed { name, bytes: entry.len() as u64 });
    }
}

/// A result starts with a few lines about the call. What follows `Output:` is the tool's own.
fn read_result(reading: &mut Reading<'_>) {
    let text = reading.text;
    let (head, output) =
        text.split_once("Output:").filter(|(head, _)| head.len() < MAX_HEAD_BYTES).unwrap_or_default();
    for line in head.lines() {
        if let Some(code) =
            line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: "))
        {
            reading.result.failed = Some(code != "0");
        } else if let Some(id) = line.strip_prefix("Process running with session ID ") {
            reading.result.still_running = Some(Print::Process.of(reading.key, id));
        } else if let Some(time) =
            line.strip_prefix("Wall time").and_then(|rest| rest.strip_suffix(" seconds"))
        {
            let seconds = time
                .trim_start_matches([':', ' '])
                .parse::<f64>()
                .ok()
                .filter(|seconds| (0.0..1e6).contains(seconds));
            reading.result.duration_ms = seconds.map(|seconds| (seconds * 1000.0).round() as u64);
        }
    }
    // Older versions answer in JSON.
    if text.starts_with(r#"{"output":"#) {
        let code = Json::new(text.as_bytes()).get("metadata").get("exit_code");
        reading.result.failed = code.is_set().then(|| code.raw() != b"0");
    }
    reading.result.truncated = output.starts_with(&TRUNCATED[1..]) || after(output, TRUNCATED).is_some();
    if reading.starts_with_any(&["Script completed", "Script failed"]) {
        reading.result.failed = Some(text.starts_with("Script failed"));
        printed_results(output, reading);
    } else if reading.starts_with_any(&[
        "apply_patch verification failed",
        "failed to parse function arguments",
        "exec_command failed",
        "unsupported call",
    ]) {
        reading.result.failed = Some(true);
    }
}

/// A script reveals how an inner call went only if it prints that call's whole result.
fn printed_results(output: &str, reading: &mut Reading<'_>) {
    for printed in output
        .lines()
        .filter(|line| line.starts_with('{'))
        .take(MAX_PRINTED)
        .map(|line| Json::new(line.as_bytes()))
    {
        if printed.get("wall_time_seconds").is_set() {
            match (printed.get("exit_code"), printed.get("session_id")) {
                (code, _) if code.is_set() => reading.result.printed_commands.push(code.raw() != b"0"),
                (_, id) => reading.result.still_running = Some(Print::Process.of(reading.key, id.raw())),
            }
        } else if printed.get("content").raw().starts_with(b"[") {
            reading.result.printed_mcp_calls.push(printed.get("isError").is_true());
        }
    }
}
