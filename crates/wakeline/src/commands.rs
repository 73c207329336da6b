//! One module per command.

pub mod backup;
pub mod calibrate;
pub mod configuration;
pub mod connect;
pub mod delete_owner;
pub mod demo;
pub mod doctor;
pub mod hook;
pub mod import;
pub mod mirror;
pub mod open;
pub mod prices;
pub mod recompute;
pub mod report;
pub mod run;
pub mod serve;
pub mod sessions;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use wakeline_core::Clock;
use wakeline_gateway::Network;

use crate::config::Config;
use crate::deployment::Deployment;

const HOW_TO_START: &str = "Start with `wakeline import` or `wakeline run -- claude`";

/// Opens the store, with all that was due already done.
fn up_to_date(config: Config) -> Result<Arc<Deployment>> {
    let deployment = Deployment::open(config, Clock::system())?;
    deployment.catch_up()?;
    Ok(deployment)
}

fn own_network() -> Result<Network> {
    Network::new(|name| std::env::var(name).ok(), Vec::new()).map_err(|problem| anyhow!(problem))
}

/// Stops one byte past `limit`, which is enough for the file to be refused.
fn read_bounded(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}
