//! Queues finalized sessions for new reports.

use std::io::{self, Write};

use anyhow::{Context, Result};
use wakeline_core::{Clock, SessionId};
use wakeline_store::Recomputed;

use crate::config::Config;
use crate::deployment::Deployment;

#[derive(clap::Args)]
pub struct Args {
    /// Only this session
    #[arg(long, value_name = "UUID")]
    session_id: Option<SessionId>,
    /// At most this many sessions, the earliest first
    #[arg(long, env = "LIMIT", default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..=1000))]
    limit: u64,
}

pub fn run(config: Config, args: Args) -> Result<()> {
    super::configuration::warn_of_unused_file(&config)?;
    let deployment = Deployment::open(config, Clock::system())?;
    let policy =
        deployment.policy.as_ref().context("agent_analysis.enabled is false, so no reports are made")?;
    let Recomputed { matched, enqueued } = deployment.store.recompute(policy, args.session_id, args.limit)?;
    writeln!(io::stdout(), "matched_count: {matched}\nenqueued_count: {enqueued}")?;
    if let Some(id) = args.session_id.filter(|_| matched == 0) {
        writeln!(io::stderr(), "wakeline: there is no finalized session {id}")?;
    }
    Ok(())
}
