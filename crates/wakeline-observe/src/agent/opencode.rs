//! OpenCode. It gives no sign of a command's exit status, and marks other failures only on Messages.

use wakeline_core::{BlockKind, FileOp, Name, Purpose};

use super::{Agent, Claims, Wire};
use crate::findings::{Findings, Mark, Reading};
use crate::work::Role;

pub static AGENT: Agent = Agent {
    name: "opencode",
    is_product: |product| product == "opencode",
    may_be_nameless: |_, _| false,
    claim,
    tools: &[
        ("read", Role::File(FileOp::Read, &["filePath"])),
        ("write", Role::File(FileOp::Create, &["filePath"])),
        ("edit", Role::File(FileOp::Edit, &["filePath"])),
        ("multiedit", Role::File(FileOp::Edit, &["filePath"])),
        ("grep", Role::File(FileOp::Search, &["path"])),
        ("glob", Role::File(FileOp::Search, &["path"])),
        ("list", Role::File(FileOp::Search, &["path"])),
        ("apply_patch", Role::Patch("patchText")),
        ("bash", Role::Shell { command: "command", folder: "workdir" }),
        ("skill", Role::Skill("name")),
        ("task", Role::SubAgent),
        ("plan_enter", Role::Plain),
        ("plan_exit", Role::Plain),
        ("list_mcp_resources", Role::Plain),
        ("list_mcp_resource_templates", Role::Plain),
        ("read_mcp_resource", Role::Plain),
    ],
    // `server_tool`, with no prefix. An underscore in the server's own name cannot be told apart.
    split_mcp: |name| name.split_once('_').filter(|(server, _)| !server.is_empty()),
    read_text,
    read_result,
};

fn claim(wire: &Wire<'_>, claims: &mut Claims) {
    for header in ["x-opencode-session-id", "x-session-id", "x-session-affinity"] {
        claims.session(wire.header(header));
    }
    // A sub-agent has a session of its own, and names the one that started it.
    if let Some(parent) = wire.header("x-opencode-parent-session-id").or(wire.header("x-parent-session-id")) {
        claims.thread = std::mem::replace(&mut claims.session, Name::parse(parent));
    }
    let marks = wire.body.system_marks();
    if marks.contains(Mark::Title) {
        claims.purpose = Purpose::Side;
    } else if marks.contains(Mark::Compaction) {
        claims.purpose = Purpose::Compaction;
    }
}

fn read_text(text: &str, kind: BlockKind, findings: &mut Findings) {
    if kind != BlockKind::System {
        return;
    }
    if text.starts_with("You are a title generator") {
        findings.marks |= Mark::Title;
    } else if text.starts_with("You are a context summarization") {
        findings.marks |= Mark::Compaction;
    }
    findings.cwd_after(text, "\n  Working directory:");
    findings.xml_skills(text);
}

fn read_result(reading: &mut Reading<'_>) {
    const FAILURES: [&str; 8] = [
        "File not found:",
        "Could not find oldString",
        "Found multiple matches for oldString",
        "No changes to apply",
        "apply_patch verification failed",
        "The arguments provided to the tool are invalid",
        "The user rejected permission",
        "Tool execution aborted",
    ];
    const SUCCESSES: [&str; 8] = [
        "<path>",
        "<skill_content ",
        "<task ",
        "Edit applied successfully",
        "Wrote file successfully",
        "Success. Updated the following files",
        "Image read successfully",
        "No files found",
    ];
    if reading.starts_with_any(&FAILURES) {
        reading.result.failed = Some(true);
    } else if reading.result.failed != Some(true) {
        reading.result.failed = reading.starts_with_any(&SUCCESSES).then_some(false);
    }
    reading.result.never_ran = reading.starts_with_any(&["The user rejected permission"]);
    reading.result.truncated = reading.starts_with_any(&["...output truncated..."]);
}
