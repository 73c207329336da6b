//! Works out how to start an agent behind a gateway, without changing any of its files, and which
//! changes to them connect it for good.
//!
//! An agent's own settings say where its traffic goes. That address becomes the gateway's upstream, so the
//! credential reaches only the host that it would have reached anyway.

mod claude_code;
mod codex;
mod connect;
mod dotenv;
mod env;
mod files;
mod gemini_cli;
mod intercept;
mod json;
mod key;
mod node;
mod opencode;
mod pi;
mod setup;
mod upstream;

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use crate::connect::Connector;
pub use crate::connect::{
    ConnectError, Fault, OTHER_GATEWAY, Proposal, Receipt, Relay, Rewrite, Traffic, Wanted, loopback_host,
};
pub use crate::env::Env;
pub use crate::setup::Setup;
pub use crate::upstream::{Protocol, SignIn, Upstream};

pub const AGENTS: [Agent; 5] =
    [claude_code::AGENT, codex::AGENT, opencode::AGENT, pi::AGENT, gemini_cli::AGENT];

#[derive(Clone, Copy)]
pub struct Agent {
    /// The name of its program.
    pub name: &'static str,
    pub title: &'static str,
    /// Its name in records.
    pub harness: &'static str,
    /// It then trusts Node's certificates, and not the system's.
    pub runs_on_node: bool,
    pub survey: fn(&Setup) -> Result<Survey, Obstacle>,
    /// The folder that it will work in.
    pub folder: fn(&Setup) -> PathBuf,
    connector: Connector,
}

impl Agent {
    pub fn named(name: &str) -> Option<Self> {
        AGENTS
            .into_iter()
            .find(|agent| [agent.name, agent.harness].iter().any(|own| own.eq_ignore_ascii_case(name)))
    }

    pub fn of_program(program: &OsStr) -> Option<Self> {
        Self::named(Path::new(program).file_stem()?.to_str()?)
    }
}

/// Given the gateway's URL, at which each upstream is `/p/{id}`, how to start the agent.
pub type Redirect = Box<dyn FnOnce(&str) -> io::Result<Launch>>;

/// What an agent would do if it were started as it is.
pub struct Survey {
    pub upstreams: Vec<Upstream>,
    /// The providers that the user has set up and that are left alone.
    pub unrelayed: Vec<String>,
    /// The environment that it would run with, its settings applied. Its proxies are in here.
    pub env: Env,
    /// Certificate files that it trusts beside the system's.
    pub extra_roots: Vec<PathBuf>,
    /// The keys that it would send, to tell whether one of them is Wakeline's.
    pub credentials: Vec<String>,
    pub redirect: Redirect,
}

pub struct Launch {
    pub args: Vec<OsString>,
    /// Variables to set.
    pub env: Env,
    /// Deleted when dropped, so it must outlive the agent.
    pub scratch: Option<tempfile::TempPath>,
}

impl Launch {
    pub fn unchanged(args: Vec<OsString>) -> Self {
        Self { args, env: Env::new(), scratch: None }
    }
}

/// Why a gateway cannot sit in front of a setup.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("it already goes through a Wakeline gateway, which records it")]
    AlreadyRecorded,
    #[error("{0} makes it reach its model in a way that Wakeline cannot relay")]
    Unsupported(String),
    #[error("{} is managed by your organisation, and decides where its traffic goes", .0.display())]
    Managed(PathBuf),
    #[error("this folder's settings redirect its traffic, and you have not yet told it to trust the folder")]
    Untrusted,
    #[error("you have not yet chosen how it signs in")]
    NotSignedIn,
    #[error("{} could not be read", .0.display())]
    Unreadable(PathBuf),
}
