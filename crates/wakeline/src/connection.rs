//! What `wakeline connect` remembers of one agent: where its hooks report, and what was changed for that.

pub mod delivery;
pub mod queue;
pub mod recipient;
pub mod relays;
pub mod sign_in;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use wakeline_core::Credential;
use wakeline_launch::{Agent, Receipt};

use crate::remote::Remote;
use crate::surroundings;

pub const FILE_NAME: &str = "connection.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Connection {
    pub target: Target,
    /// The program that the hooks run.
    pub program: PathBuf,
    pub receipt: Receipt,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// The database of this configuration, or of the user's own.
    Local(Option<PathBuf>),
    Server(Server),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Server {
    pub url: String,
    pub key: String,
    pub mode: Mode,
}

/// How the server learns of requests.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Gateway { provider: Option<String> },
    Telemetry,
    HooksOnly,
}

impl Connection {
    /// It holds the connection, and the events that wait.
    pub fn folder(agent: &Agent) -> Result<PathBuf> {
        Ok(surroundings::data_folder()?.join("connections").join(agent.name))
    }

    pub fn load(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(FILE_NAME);
        match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => serde_json::from_slice(&read.with_context(|| format!("cannot read {}", path.display()))?)
                .map_err(|_| anyhow!("{} is damaged. Delete it, and connect again", path.display())),
        }
    }
}

impl Target {
    pub fn server(&self) -> Option<&Server> {
        match self {
            Self::Server(server) => Some(server),
            Self::Local(_) => None,
        }
    }

    pub fn key(&self) -> Option<&str> {
        self.server().map(|server| &*server.key)
    }

    /// For people. Each server has its own.
    pub fn name(&self) -> &str {
        self.server().map_or("the local database", |server| &server.url)
    }
}

impl Default for Target {
    fn default() -> Self {
        Self::Local(None)
    }
}

impl Server {
    pub fn remote(&self) -> Result<Remote> {
        Remote::new(self.url.parse().map_err(|problem: &str| anyhow!(problem))?, Credential::new(&*self.key))
    }
}
