//! Pi. It sends only its SDK's User-Agent, so it is known by its two system prompts.

use memchr::memmem;
use wakeline_core::{BlockKind, FileOp, Name, Note, Purpose};

use super::{Agent, Claims, Wire};
use crate::findings::{Findings, Mark, Reading};
use crate::work::Role;

const WORKING: &str = "operating inside pi";
const SUMMARISING: &str = "You are a context summarization";

pub static AGENT: Agent = Agent {
    name: "pi",
    is_product: |product| product == "pi",
    may_be_nameless,
    claim,
    tools: &[
        ("read", Role::File(FileOp::Read, &["path"])),
        ("write", Role::File(FileOp::Create, &["path"])),
        ("edit", Role::File(FileOp::Edit, &["path"])),
        ("grep", Role::File(FileOp::Search, &["path"])),
        ("find", Role::File(FileOp::Search, &["path"])),
        ("ls", Role::File(FileOp::Search, &["path"])),
        ("bash", Role::Shell { command: "command", folder: "cwd" }),
    ],
    split_mcp: |_| None,
    read_text,
    read_result,
};

fn may_be_nameless(product: &str, body: &[u8]) -> bool {
    matches!(product, "" | "Anthropic" | "OpenAI" | "google-genai-sdk" | "aws-sdk-js")
        && [WORKING, SUMMARISING].iter().any(|phrase| memmem::find(body, phrase.as_bytes()).is_some())
}

fn claim(wire: &Wire<'_>, claims: &mut Claims) {
    for header in ["session_id", "x-session-id", "x-session-affinity"] {
        claims.session(wire.header(header));
    }
    if wire.body.system_marks().contains(Mark::Compaction) {
        claims.purpose = Purpose::Compaction;
    }
}

fn read_text(text: &str, kind: BlockKind, findings: &mut Findings) {
    if kind == BlockKind::System {
        if text.starts_with(SUMMARISING) {
            findings.marks |= Mark::Identity | Mark::Compaction;
        } else if text.lines().next().is_some_and(|first| first.contains(WORKING)) {
            findings.marks |= Mark::Identity;
        }
        findings.cwd_after(text, "\nCurrent working directory:");
        findings.xml_skills(text);
    } else if let Some(name) =
        text.strip_prefix("<skill name=\"").and_then(|rest| Name::token(rest.split('"').next()?))
    {
        findings.note(Note::SkillBody { name, bytes: text.len() as u64, by_user: true });
    }
}

/// Only Messages has a flag for a failure. On the other protocols, these are all the errors of its tools.
fn read_result(reading: &mut Reading<'_>) {
    const FIRST_WORDS: [&str; 10] = [
        "Could not edit file",
        "Could not find ",
        "Edit tool input is invalid",
        "No changes made to",
        "Offset ",
        "Operation aborted",
        "Validation failed for tool",
        "Working directory does not exist",
        "edits[",
        "oldText must not be empty",
    ];
    const LAST_LINES: [&str; 3] =
        ["Command exited with code ", "Command aborted", "Command timed out after "];
    let is_system_error = reading
        .text
        .split_once(": ")
        .is_some_and(|(code, _)| ["ENOENT", "EISDIR", "EACCES", "ENOTDIR", "EPERM", "EROFS"].contains(&code));
    let is_ambiguous_edit = reading.text.starts_with("Found ") && reading.text.contains(" occurrences of ");
    let ends_in_failure = LAST_LINES.iter().any(|sign| reading.last_line().starts_with(sign));
    let shows_failure =
        is_system_error || is_ambiguous_edit || ends_in_failure || reading.starts_with_any(&FIRST_WORDS);
    reading.result.failed.get_or_insert(shows_failure);
    reading.result.truncated = reading.text.lines().rev().take(3).any(|line| line.starts_with("[Showing l"));
}
