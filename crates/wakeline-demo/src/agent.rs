//! How each agent names itself, words its prompt, and spells a tool call and its result.

use serde_json::{Value, json};
use wakeline_core::Purpose;

use self::Agent::{ClaudeCode, Codex, GeminiCli, OpenCode, Pi};

pub const SKILLS: [&str; 4] = ["release-notes", "code-review", "migrations", "incident-report"];
const JIRA: [&str; 6] =
    ["search_issues", "get_issue", "create_issue", "update_issue", "add_comment", "create_version"];
/// Installed for a whole team, and never called.
const FIGMA: [&str; 4] = ["get_file", "get_styles", "list_frames", "export_image"];

#[derive(Clone, Copy, PartialEq)]
pub enum Agent {
    ClaudeCode,
    Codex,
    OpenCode,
    Pi,
    GeminiCli,
}

/// What a session has installed beside its agent's own tools.
#[derive(Clone, Copy, Default)]
pub struct Kit {
    pub jira: bool,
    pub figma: bool,
    pub skills: &'static [&'static str],
}

#[derive(Clone, Copy)]
pub enum Step<'a> {
    Read(&'a str),
    Write(&'a str),
    Edit(&'a str),
    Search,
    Run(&'a str),
    Skill(&'a str),
    Delegate,
    Jira(&'a str),
}

impl Agent {
    /// The version goes up every ten days or so.
    pub fn user_agent(self, days_ago: u64, model: &str) -> String {
        let behind = days_ago / 11;
        match self {
            ClaudeCode => format!("claude-cli/2.1.{} (external, cli)", 358 - 7 * behind),
            Codex => format!("codex-tui/0.{}.4 (Debian 12.0.0; x86_64)", 177 - behind),
            OpenCode => format!("opencode/1.19.{} ai-sdk/provider-utils/4.0.23", 5 - behind),
            Pi if model.starts_with("claude") => "Anthropic/JS 0.91.1".into(),
            Pi => "OpenAI/JS 6.26.0".into(),
            GeminiCli => format!("GeminiCLI-tui/0.{}.0/{model} (linux; x64; terminal)", 72 - behind),
        }
    }

    pub fn identity(self, id: &str, thread: Option<&str>, purpose: Purpose) -> Vec<(&'static str, String)> {
        let class = match purpose {
            Purpose::Turn => None,
            Purpose::Compaction => Some("compaction"),
            Purpose::Side => Some("auxiliary"),
        };
        let turn = json!({"request_kind": class.unwrap_or("turn")}).to_string();
        let headers = match self {
            ClaudeCode => vec![
                ("x-claude-code-session-id", Some(id)),
                ("x-claude-code-agent-id", thread),
                ("x-claude-code-request-class", class),
            ],
            Codex => {
                vec![("session-id", Some(id)), ("thread-id", thread), ("x-codex-turn-metadata", Some(&turn))]
            }
            OpenCode => {
                vec![("x-session-id", thread.or(Some(id))), ("x-parent-session-id", thread.and(Some(id)))]
            }
            // These send no id of their own, and `wakeline run` adds one.
            Pi | GeminiCli => vec![("x-wakeline-session-id", Some(id))],
        };
        headers.into_iter().filter_map(|(name, value)| Some((name, value?.into()))).collect()
    }

    pub fn system(self, purpose: Purpose, kit: Kit) -> String {
        let list = |entry: fn(&str) -> String| kit.skills.iter().copied().map(entry).collect::<String>();
        let xml = || {
            let skills =
                list(|name| format!("<skill><name>{name}</name><location>/s/{name}</location></skill>"));
            format!("<available_skills>{skills}</available_skills>")
        };
        match (self, purpose) {
            (ClaudeCode, _) => {
                let skills = list(|name| format!("\n- {name}: How Acme does it."));
                format!("The following skills are available for use with the Skill tool:\n{skills}")
            }
            (Codex, _) => {
                format!(
                    "<skills_instructions>{}",
                    list(|name| format!("\n- {name}: (file: /s/{name}/SKILL.md)"))
                )
            }
            (OpenCode | Pi, Purpose::Compaction) => "You are a context summarization assistant.".into(),
            (GeminiCli, Purpose::Compaction) => "Sum up the history as a <state_snapshot>.".into(),
            (Pi, _) => format!("You are a coding assistant operating inside pi.\n{}", xml()),
            (OpenCode | GeminiCli, _) => format!("You are a coding assistant.\n{}", xml()),
        }
    }

    pub fn tools(self, kit: Kit) -> Vec<String> {
        let own: &[&str] = match self {
            ClaudeCode => &["Read", "Write", "Edit", "Grep", "Bash", "Skill", "Agent", "Glob", "WebFetch"],
            Codex => &["exec_command", "apply_patch", "spawn_agent", "write_stdin", "view_image"],
            OpenCode => &["read", "write", "edit", "grep", "bash", "skill", "task", "glob"],
            Pi => &["read", "write", "edit", "grep", "bash"],
            GeminiCli => {
                &["read_file", "write_file", "replace", "grep_search", "run_shell_command", "activate_skill"]
            }
        };
        let jira = JIRA.iter().filter(|_| kit.jira).map(|tool| self.mcp("jira", tool));
        let mcp = jira.chain(FIGMA.iter().filter(|_| kit.figma).map(|tool| self.mcp("figma", tool)));
        own.iter().map(ToString::to_string).chain(mcp.filter(|_| self != Pi)).collect()
    }

    fn mcp(self, server: &str, tool: &str) -> String {
        match self {
            OpenCode => format!("{server}_{tool}"),
            GeminiCli => format!("mcp_{server}_{tool}"),
            _ => format!("mcp__{server}__{tool}"),
        }
    }

    /// The tool's name and arguments. `detail` keeps two edits of one file from looking like a loop.
    pub fn call(self, step: Step<'_>, detail: u64) -> (String, Value) {
        let ([read, write, edit, grep, shell, skill, delegate], path) = match self {
            ClaudeCode => (["Read", "Write", "Edit", "Grep", "Bash", "Skill", "Agent"], "file_path"),
            GeminiCli => (
                [
                    "read_file",
                    "write_file",
                    "replace",
                    "grep_search",
                    "run_shell_command",
                    "activate_skill",
                    "invoke_agent",
                ],
                "file_path",
            ),
            _ => (
                ["read", "write", "edit", "grep", "bash", "skill", "task"],
                if self == Pi { "path" } else { "filePath" },
            ),
        };
        let patch = |verb, file| {
            (
                "apply_patch",
                json!({"input": format!("*** Begin Patch\n*** {verb} File: {file}\n+{detail}\n*** End Patch")}),
            )
        };
        let (name, arguments) = match (self, step) {
            (_, Step::Jira(tool)) => {
                return (self.mcp("jira", tool), json!({"key": format!("ACME-{detail}")}));
            }
            (Codex | Pi, Step::Skill(name)) => {
                return self.call(Step::Read(&format!("/s/{name}/SKILL.md")), detail);
            }
            (Codex, Step::Read(file)) => ("exec_command", json!({"cmd": format!("cat {file}")})),
            (Codex, Step::Search) => ("exec_command", json!({"cmd": format!("rg E{detail} src")})),
            (Codex, Step::Run(command)) => ("exec_command", json!({"cmd": command})),
            (Codex, Step::Write(file)) => patch("Add", file),
            (Codex, Step::Edit(file)) => patch("Update", file),
            (Codex, Step::Delegate) => ("spawn_agent", json!({"message": detail.to_string()})),
            (_, Step::Read(file)) => (read, json!({path: file})),
            (_, Step::Write(file)) => (write, json!({path: file, "content": detail.to_string()})),
            (_, Step::Edit(file)) => (edit, json!({path: file, "new_string": detail.to_string()})),
            (_, Step::Search) => (grep, json!({"pattern": format!("E{detail}")})),
            (_, Step::Run(command)) => (shell, json!({"command": command})),
            (ClaudeCode, Step::Skill(name)) => (skill, json!({"skill": name})),
            (_, Step::Skill(name)) => (skill, json!({"name": name})),
            (_, Step::Delegate) => (delegate, json!({"prompt": detail.to_string()})),
        };
        (name.into(), arguments)
    }

    /// `output`, with the words by which the agent tells how a call went.
    pub fn result(self, step: Step<'_>, failed: bool, millis: u64, output: &str) -> String {
        match (self, step, failed) {
            (Codex, ..) => {
                let (seconds, code) = (millis as f64 / 1000.0, u8::from(failed));
                format!("Wall time: {seconds} seconds\nProcess exited with code {code}\nOutput:\n{output}")
            }
            (ClaudeCode, Step::Skill(name), _) => format!("Launching skill: {name}"),
            (OpenCode, Step::Read(file), false) => format!("<path>{file}</path>{output}"),
            (OpenCode, Step::Write(_), false) => "Wrote file successfully.".into(),
            (OpenCode, Step::Edit(_), false) => "Edit applied successfully.".into(),
            (Pi, Step::Run(_), true) => format!("{output}\nCommand exited with code 1"),
            (GeminiCli, Step::Run(_), true) => format!("{output}\nExit Code: 1\nProcess Group PGID: 4242"),
            (Pi, _, true) => "Could not find the text.".into(),
            _ => output.into(),
        }
    }
}
