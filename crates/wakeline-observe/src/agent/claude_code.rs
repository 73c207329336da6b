//! Claude Code.

use wakeline_core::{BlockKind, FileOp, Name, Note, Purpose};

use super::{Agent, Claims, Wire, split_double_underscores};
use crate::findings::{Findings, Launching, Mark, Reading, after, tagged};
use crate::json::Json;
use crate::work::Role;

pub static AGENT: Agent = Agent {
    name: "claude-code",
    is_product: |product| matches!(product, "claude-cli" | "claude-code"),
    may_be_nameless: |_, _| false,
    claim,
    tools: &[
        ("Read", Role::File(FileOp::Read, &["file_path"])),
        ("Write", Role::File(FileOp::Create, &["file_path"])),
        ("Edit", Role::File(FileOp::Edit, &["file_path"])),
        ("MultiEdit", Role::File(FileOp::Edit, &["file_path"])),
        ("NotebookEdit", Role::File(FileOp::Edit, &["notebook_path"])),
        ("Grep", Role::File(FileOp::Search, &["path"])),
        ("Glob", Role::File(FileOp::Search, &["path"])),
        ("Bash", Role::Shell { command: "command", folder: "cwd" }),
        ("Skill", Role::Skill("skill")),
        ("Agent", Role::SubAgent),
        ("Task", Role::SubAgent),
        ("ToolSearch", Role::ToolSearch),
    ],
    split_mcp: split_double_underscores,
    read_text,
    read_result,
};

fn claim(wire: &Wire<'_>, claims: &mut Claims) {
    claims.session(wire.header("x-claude-code-session-id"));
    // `user_id` is JSON inside a string. Older versions write `user_…_session_<id>`.
    if let Some(user) = wire.body.metadata.get("user_id").text() {
        match Json::new(user.as_bytes()) {
            json if json.is_object() => claims.session(json.get("session_id").text().as_deref()),
            _ => claims
                .session(user.strip_prefix("user_").and_then(|rest| Some(rest.rsplit_once("_session_")?.1))),
        }
    }
    if let Some(agent) = wire.header("x-claude-code-agent-id") {
        claims.thread = Name::parse(agent);
    }
    match wire.header("x-claude-code-request-class") {
        Some("compaction") => claims.purpose = Purpose::Compaction,
        Some("auxiliary") => claims.purpose = Purpose::Side,
        None if wire.body.history.last_prompt_marks().contains(Mark::Compaction) => {
            claims.purpose = Purpose::Compaction
        }
        None if claims.session.is_some() && asks_for_a_title(wire) => claims.purpose = Purpose::Side,
        _ => {}
    }
}

fn asks_for_a_title(wire: &Wire<'_>) -> bool {
    let schema = wire.body.output_config.get("format").get("schema");
    wire.body.tools.tip().is_none() && schema.get("properties").get("title").is_set()
}

fn read_text(text: &str, _: BlockKind, findings: &mut Findings) {
    if text.starts_with("CRITICAL: Respond with TEXT ONLY") {
        findings.marks |= Mark::Compaction;
    } else if let Some(rest) = text.strip_prefix("Base directory for this skill: ") {
        let folder = rest.lines().next().unwrap_or_default();
        let by_folder =
            || Some(Launching { name: Name::token(folder.rsplit(['/', '\\']).next()?)?, by_user: false });
        if let Some(Launching { name, by_user }) = findings.launching.take().or_else(by_folder) {
            findings.skill_at(&name, folder);
            findings.note(Note::SkillBody { name, bytes: text.len() as u64, by_user });
        }
    } else if text.starts_with("<command-") {
        let name = tagged(text, "command-name").and_then(|name| Name::token(name.trim_start_matches('/')));
        findings.launching = name.map(|name| Launching { name, by_user: true });
    } else {
        findings.cwd_after(text, "Primary working directory:");
        // After a `cd`, the line also names the folder that it left.
        if let Some(folder) = &mut findings.places.cwd
            && let Some(end) = folder.find(" (was ")
        {
            folder.truncate(end);
        }
        deferred_tools(text, findings);
        listed_skills(text, findings);
    }
}

/// One name a line, after the line that introduces them.
fn deferred_tools(text: &str, findings: &mut Findings) {
    let lines = after(text, "The following deferred tools are now available via ToolSearch")
        .unwrap_or_default()
        .lines();
    for tool in lines.skip(1).map_while(|line| AGENT.tool_name(line, None)) {
        findings.note(Note::Announced { server: tool.server, name: Some(tool.name) });
    }
}

/// `- name: description`, where a description may run over several lines. A blank line ends the list.
fn listed_skills(text: &str, findings: &mut Findings) {
    let Some(rest) = after(text, "The following skills are available for use with the Skill tool:") else {
        return;
    };
    for entry in rest.split("\n- ").skip(1) {
        let name = entry.split(['\n', ' ']).next().and_then(|word| Name::token(word.trim_end_matches(':')));
        let (listing, after_blank_line) = entry.split_once("\n\n").unwrap_or((entry, ""));
        let is_heading = |name: &Name| {
            entry.get(name.len()..).is_some_and(|rest| rest.starts_with(':'))
                || listing.trim() == name.as_str()
        };
        if let Some(name) = name.filter(is_heading) {
            findings.note(Note::SkillListed { name, bytes: listing.len() as u64 });
        }
        if !after_blank_line.trim().is_empty() {
            break;
        }
    }
}

fn read_result(reading: &mut Reading<'_>) {
    let is_running = reading
        .starts_with_any(&["Command running in background", "Command was manually backgrounded"])
        || after(reading.text, "timeout and was moved to the background (ID: ").is_some();
    let is_denied = reading.starts_with_any(&[
        "Permission to use ",
        "Permission for this ",
        "The user doesn't want to ",
        "Claude requested permissions",
    ]);
    reading.result.never_ran = is_denied && reading.result.failed == Some(true);
    // It leaves `is_error` out of most successes.
    reading.result.failed = reading.result.failed.or(Some(false)).filter(|_| !is_running);
    reading.result.truncated = reading.starts_with_any(&["<persisted-output>", "Error: result ("])
        || reading.last_line().ends_with(" truncated] ...");
    if let Some(name) = reading.text.strip_prefix("Launching skill: ").and_then(Name::token) {
        reading.findings.launching = Some(Launching { name, by_user: false });
    }
}
