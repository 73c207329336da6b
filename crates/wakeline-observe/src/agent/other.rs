//! Every other program. Its calls are counted, but what its tools do is unknown.

use super::{Agent, Claims, Wire, claude_code, codex, split_double_underscores};

pub static AGENT: Agent = Agent {
    name: "",
    is_product: |_| false,
    may_be_nameless: |_, _| false,
    claim,
    tools: &[],
    split_mcp: split_double_underscores,
    read_text: |text, _, findings| findings.xml_skills(text),
    read_result: |_| {},
};

/// Agents that are known by name only: the product in their User-Agent, in any case, and their name here.
const NAMED: [(&str, &str); 16] = [
    ("aider", "aider"),
    ("charm crush", "crush"),
    ("charm-crush", "crush"),
    ("cline", "cline"),
    ("copilot", "copilot-cli"),
    ("cursor", "cursor"),
    ("factory-cli", "droid"),
    ("githubcopilotchat", "copilot-chat"),
    ("goose", "goose"),
    ("kilo-code", "kilo-code"),
    ("kimicli", "kimi-cli"),
    ("mux", "mux"),
    ("qwencode", "qwen-code"),
    ("roo-code", "roo-code"),
    ("roocode", "roo-code"),
    ("zed", "zed"),
];

pub fn name_of(product: &str) -> Option<&'static str> {
    NAMED.iter().find(|(known, _)| known.eq_ignore_ascii_case(product)).map(|(_, name)| *name)
}

pub fn is_named(name: &str) -> bool {
    NAMED.iter().any(|(_, known)| *known == name)
}

fn claim(wire: &Wire<'_>, claims: &mut Claims) {
    // Programs borrow the best-known agents' ways of naming a session.
    (claude_code::AGENT.claim)(wire, claims);
    (codex::AGENT.claim)(wire, claims);
    for header in ["x-session-id", "x-client-session-id", "x-kilocode-taskid"] {
        claims.session(wire.header(header));
    }
}
