//! What an agent did, as far as its traffic shows. Calls come from responses, and notes from the prompt's blocks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::{ConversationId, Fingerprint, Name, OwnerId, Source, Time};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct ToolName {
    /// The MCP server, as the agent spells it; `None` for the agent's own tools.
    pub server: Option<Name>,
    pub name: Name,
}

/// A tool call that a response issued.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// Stands for the call's id, and finds its [`ToolResult`]. The calls of one script share theirs.
    pub key: Fingerprint,
    /// The protocol gave no id, so the key is unique only within one response.
    pub key_is_positional: bool,
    pub tool: ToolName,
    pub kind: CallKind,
    /// Equal for equal arguments; `None` when they could not be read.
    pub arguments: Option<Fingerprint>,
    /// It is one step of a script, which has one result for all its steps.
    pub in_script: bool,
    /// It waits for a command that an earlier call left running.
    pub follows: Option<Fingerprint>,
    pub actions: Vec<Action>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CallKind {
    File,
    Shell,
    Mcp,
    Skill,
    SubAgent,
    ToolSearch,
    #[default]
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Action {
    pub deed: Deed,
    pub evidence: Evidence,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Deed {
    File(FileOp, Fingerprint),
    Check(CheckKind),
    SkillLoad(Name),
    SkillResource(Name),
}

/// What a call's result says of one of its actions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// They succeed or fail together.
    Full,
    /// As in `a && b`: a success proves it, but a failure may be another command's.
    SuccessOnly,
    /// As in `a | tail`: its exit status is lost.
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FileOp {
    Read,
    Search,
    /// The whole file is written, whether or not it was there.
    Create,
    Edit,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CheckKind {
    Test,
    Build,
    Lint,
    TypeCheck,
}

/// Something found inside a block. Sizes are bytes of text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    /// A tool, with its schema.
    Offered {
        tool: ToolName,
        bytes: u64,
        deferred: bool,
        schema: Fingerprint,
    },
    /// A deferred tool that is only named. With no `name`, only its server is.
    Announced {
        server: Option<Name>,
        name: Option<Name>,
    },
    SkillListed {
        name: Name,
        bytes: u64,
    },
    /// A skill's instructions, placed in the prompt by the agent rather than returned by a call.
    SkillBody {
        name: Name,
        bytes: u64,
        by_user: bool,
    },
    Result(ToolResult),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub key: Fingerprint,
    /// `None` when the agent gives no sign either way.
    pub failed: Option<bool>,
    pub truncated: bool,
    pub bytes: u64,
    /// Equal for equal results.
    pub content: Fingerprint,
    /// As the agent reported it.
    pub duration_ms: Option<u64>,
    /// The command has not ended. A later call [`follows`](Call::follows) it by this.
    pub still_running: Option<Fingerprint>,
    /// For a script: whether each command, and each MCP call, that it printed the result of had failed.
    pub printed_commands: Vec<bool>,
    pub printed_mcp_calls: Vec<bool>,
    /// The user, or a rule of theirs, did not allow the call.
    pub never_ran: bool,
}

/// How a call went, as the agent itself recorded it. It can know what the wire hides, such as a command's exit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReportedCall {
    pub source: Source,
    pub owner: OwnerId,
    pub conversation: ConversationId,
    /// When it ended.
    pub at: Time,
    pub tool: ToolName,
    pub kind: CallKind,
    /// Its key finds the [`Call`].
    pub result: ToolResult,
    /// Whether the result's size, fingerprint and truncation are known.
    pub is_measured: bool,
}
