//! What connecting an agent in a given way would change.

use anyhow::{Context, Result};
use wakeline_launch::{Agent, Proposal, Receipt, Setup, Traffic, Wanted};

use crate::connection::relays::Relays;
use crate::connection::{Mode, Server};

pub fn propose(
    agent: &Agent,
    setup: &Setup,
    hook: Vec<String>,
    server: Option<(&Server, &Relays)>,
    earlier: &Receipt,
) -> Result<Proposal> {
    let relay;
    let traffic = match server {
        None | Some((Server { mode: Mode::HooksOnly, .. }, _)) => Traffic::Untouched,
        Some((Server { mode: Mode::Telemetry, url, key }, _)) => Traffic::Telemetry { server: url, key },
        Some((Server { url, key, .. }, relays)) => {
            relay = |upstream: &_| relays.find(upstream);
            Traffic::Gateway { server: url, key, relay: &relay }
        }
    };
    let proposal = agent.connect(setup, &Wanted { hook, traffic }, earlier);
    let mut proposal = proposal.with_context(|| format!("{} is left as it was", agent.title))?;
    if let Some((Server { url, .. }, relays)) = server {
        let notes = &mut proposal.receipt.notes;
        notes.extend(relays.unused_choice().map(|id| format!("It has no requests that `{id}` could serve.")));
        if url.starts_with("http:") && wakeline_launch::loopback_host(url).is_none() {
            notes.push(
                "This server's URL is not HTTPS, so keys and prompts cross the network in the clear.".into(),
            );
        }
    }
    Ok(proposal)
}
