//! The coding agents that the load poses as, so that Wakeline recognizes their sessions and tools.

use crate::json::Json;
use crate::template::Slot;

#[derive(Clone, Copy)]
pub struct Agent {
    pub user_agent: &'static str,
    pub session_header: &'static str,
    /// The tools that a history calls in turn. The first reads a file, and is the one that responses call.
    pub tools: &'static [&'static str],
    /// The argument that names the file, and what comes before the path in it.
    pub argument: (&'static str, &'static str),
}

pub const CLAUDE_CODE: Agent = Agent {
    user_agent: "claude-cli/2.1.0 (external, cli)",
    session_header: "x-claude-code-session-id",
    tools: &["Read", "Edit", "Bash", "Grep", "Write"],
    argument: ("file_path", ""),
};

pub const CODEX: Agent = Agent {
    user_agent: "codex_exec/0.177.4 (Debian 12.0.0; x86_64) unknown (codex_exec; 0.177.4)",
    session_header: "session-id",
    tools: &["exec_command"],
    argument: ("cmd", "cat -n "),
};

pub const GEMINI_CLI: Agent = Agent {
    user_agent: "GeminiCLI-tui/0.72.0/gemini-2.5-pro (linux; x64; terminal)",
    session_header: "x-wakeline-session-id",
    tools: &["read_file", "replace", "run_shell_command", "grep_search", "write_file"],
    argument: ("file_path", ""),
};

impl Agent {
    /// The header lines that name it and its session.
    pub fn headers(&self) -> String {
        format!("user-agent: {}\r\n{}: {}\r\n", self.user_agent, self.session_header, session_id())
    }

    pub fn arguments(&self, path: &str) -> Json {
        let (name, command) = self.argument;
        Json::Object(vec![(name, format!("{command}{path}").into())])
    }
}

pub fn session_id() -> String {
    format!("00000000-0000-4000-8000-{}", Slot::SESSION)
}
