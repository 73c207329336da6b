//! Gemini CLI. It sends no session id and no thread id.

use wakeline_core::{BlockKind, FileOp, Name, Purpose};

use super::{Agent, Claims, Wire};
use crate::findings::{Findings, Mark, Reading, after};
use crate::work::Role;

pub static AGENT: Agent = Agent {
    name: "gemini-cli",
    is_product: |product| product.starts_with("GeminiCLI"),
    may_be_nameless: |_, _| false,
    claim,
    tools: &[
        ("read_file", Role::File(FileOp::Read, &["file_path", "absolute_path"])),
        ("write_file", Role::File(FileOp::Create, &["file_path"])),
        ("replace", Role::File(FileOp::Edit, &["file_path"])),
        ("glob", Role::File(FileOp::Search, &["dir_path", "path"])),
        ("grep_search", Role::File(FileOp::Search, &["dir_path", "path"])),
        ("list_directory", Role::File(FileOp::Search, &["dir_path", "path"])),
        ("run_shell_command", Role::Shell { command: "command", folder: "dir_path" }),
        ("activate_skill", Role::Skill("name")),
        ("invoke_agent", Role::SubAgent),
    ],
    split_mcp: |name| name.strip_prefix("mcp_")?.split_once('_'),
    read_text,
    read_result,
};

fn claim(wire: &Wire<'_>, claims: &mut Claims) {
    let body = wire.body;
    // Its own work is always streamed. Routing, summaries and other helpers are not.
    if !wire.streamed {
        let compacts = body.system_marks().contains(Mark::Compaction);
        claims.purpose = if compacts { Purpose::Compaction } else { Purpose::Side };
    } else if body.tools.offers("complete_task") && !body.tools.offers("invoke_agent") {
        // A sub-agent's first message holds its task, and stays the same while it runs.
        claims.thread = body.history.first().map(|id| Name::new(&format!("sub-{:08x}", id.0 as u32)));
    }
}

fn read_text(text: &str, kind: BlockKind, findings: &mut Findings) {
    if kind == BlockKind::System {
        if after(text, "<state_snapshot>").is_some() {
            findings.marks |= Mark::Compaction;
        }
        findings.xml_skills(text);
    }
    // The workspace's folders are listed after a heading, and the first is the working one.
    if let Some(context) = after(text, "<session_context>") {
        findings.cwd_after(context, "\n  - ");
    }
}

/// A command that fails still gives an `output`, whose last lines say so.
fn read_result(reading: &mut Reading<'_>) {
    let last_lines = || reading.text.lines().rev().take(5);
    let ran_a_command = last_lines().any(|line| line.starts_with("Process Group PGID: "));
    if ran_a_command
        && last_lines().any(|line| line.starts_with("Exit Code: ") || line.starts_with("Signal: "))
    {
        reading.result.failed = Some(true);
    } else if reading.starts_with_any(&["Command moved to background", "Command is running in background"]) {
        reading.result.failed = None;
    }
    reading.result.truncated = reading.starts_with_any(&[
        "Output too large. Showing first",
        "\nIMPORTANT: The file content has been truncated",
    ]);
}
