//! Works out the lasting changes that connect an agent to Wakeline. Nothing here writes a file.

mod change;
mod document;
pub(crate) mod hooks;
mod plan;
mod receipt;

use std::path::PathBuf;

pub(crate) use self::plan::Plan;
pub use self::receipt::{Receipt, Rewrite};
use crate::{Agent, Obstacle, Setup, Upstream};

pub const OTHER_GATEWAY: &str = "it goes through a Wakeline gateway by settings that `connect` has no record of. \
    To end that, remove the base URL and the header `x-wakeline-key` from its settings and your shell";
/// The first line of each script.
pub(crate) const NOTICE: &str = "// Written by `wakeline connect`, which replaces it. `--undo` removes it.";

#[derive(Clone, Copy)]
pub struct Connector {
    /// Is given the settings as they would be without Wakeline.
    pub(crate) plan: fn(&Setup, &Wanted<'_>) -> Result<Plan, ConnectError>,
    /// What keeps the changes from taking effect in the working folder. It is given the planned base URL.
    pub(crate) check: fn(&Setup, Option<&str>) -> Result<Vec<Fault>, Obstacle>,
}

pub struct Wanted<'a> {
    /// The program that hooks run, and its arguments.
    pub hook: Vec<String>,
    pub traffic: Traffic<'a>,
}

pub enum Traffic<'a> {
    Untouched,
    Gateway { server: &'a str, key: &'a str, relay: &'a FindRelay<'a> },
    Telemetry { server: &'a str, key: &'a str },
}

/// How the server stands in for an upstream, or why it does not.
pub type FindRelay<'a> = dyn Fn(&Upstream) -> Result<Relay, String> + 'a;

#[derive(Clone, Debug, PartialEq)]
pub struct Relay {
    /// Without a version segment.
    pub url: String,
    pub holds_key: bool,
    /// Requests reach the protocol's vendor, and no other host.
    pub is_vendor: bool,
}

/// What `connect` would do.
pub struct Proposal {
    pub rewrites: Vec<Rewrite>,
    pub receipt: Receipt,
}

#[derive(Debug, PartialEq)]
pub struct Fault {
    pub problem: String,
    /// `None` when connecting again mends it.
    pub fix: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("{} cannot be used: {problem}", path.display())]
    File { path: PathBuf, problem: String },
    #[error("{0}")]
    Refused(String),
}

impl From<Obstacle> for ConnectError {
    fn from(obstacle: Obstacle) -> Self {
        let Obstacle::Unreadable(path) = obstacle else { return Self::Refused(obstacle.to_string()) };
        let parsed = receipt::read(&path).and_then(|text| document::Document::parse(&path, text.as_deref()));
        let problem =
            parsed.err().unwrap_or("it must be plain JSON, with no comments or trailing commas".into());
        Self::File { path, problem }
    }
}

impl Agent {
    pub fn connect(
        &self,
        setup: &Setup,
        wanted: &Wanted<'_>,
        earlier: &Receipt,
    ) -> Result<Proposal, ConnectError> {
        let mut bare = earlier.outside(setup);
        bare.assumed
            .extend(earlier.undo()?.into_iter().map(|file| (file.path, file.new.unwrap_or_default())));
        earlier.renew((self.connector.plan)(&bare, wanted)?)
    }

    /// All that is wrong with its settings.
    pub fn examine(&self, setup: &Setup, receipt: &Receipt) -> Vec<Fault> {
        let mut faults = receipt.faults();
        // A setting that is gone would be found again as one that has no effect.
        let base_url = receipt.base_url.as_deref().filter(|_| faults.is_empty());
        match (self.connector.check)(setup, base_url) {
            Ok(more) => faults.extend(more),
            Err(obstacle) => faults.push(Fault::new(obstacle.to_string(), "Correct that setting.")),
        }
        faults
    }
}

impl Fault {
    pub fn new(problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { problem: problem.into(), fix: Some(fix.into()) }
    }

    pub fn outdated(problem: impl Into<String>) -> Self {
        Self { problem: problem.into(), fix: None }
    }
}

impl ConnectError {
    /// An agent has one exporter, and its headers would reach the wrong collector.
    pub(crate) fn exports_elsewhere(setting: &str) -> Self {
        Self::Refused(format!(
            "it already exports telemetry ({setting}). Remove that setting, or have that collector forward to \
             Wakeline and connect with `--hooks-only`"
        ))
    }
}

/// The host of a server on this machine, which a proxy could not reach.
pub fn loopback_host(server: &str) -> Option<&'static str> {
    let authority = server.split('/').nth(2)?;
    let is_host = |host: &&str| {
        authority.strip_prefix(*host).is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
    };
    ["127.0.0.1", "localhost", "[::1]"].into_iter().find(is_host)
}
