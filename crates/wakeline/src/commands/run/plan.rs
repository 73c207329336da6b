//! How a gateway can stand in front of an agent.

use std::path::PathBuf;

use wakeline_gateway::{Network, Provider};
use wakeline_launch::{AGENTS, Agent, Obstacle, Redirect, Setup, Upstream};

use crate::config::Config;
use crate::connection::relays;

/// Starts the key in a private gateway's URL, by which a `run` inside another one knows it.
pub const KEY_PREFIX: &str = "wl_run_";

pub struct Plan {
    pub providers: Vec<Provider>,
    pub unrelayed: Vec<String>,
    pub network: Network,
    pub redirect: Redirect,
    /// Where the agent will work.
    pub folder: PathBuf,
}

/// The error says why the agent must be left alone.
pub fn plan(config: &Config, agent: Option<Agent>, setup: &Setup) -> Result<Plan, String> {
    let names = AGENTS.map(|agent| agent.name).join(", ");
    let agent = agent
        .ok_or(format!("it is not an agent that Wakeline knows ({names}); `--agent` says which it wraps"))?;
    let survey = (agent.survey)(setup).map_err(|obstacle| obstacle.to_string())?;
    let is_nested =
        survey.upstreams.iter().flat_map(|upstream| &upstream.base_url).any(|url| url.contains(KEY_PREFIX));
    if is_nested || survey.credentials.iter().any(|credential| config.has_key(credential)) {
        return Err(Obstacle::AlreadyRecorded.to_string());
    }
    let providers =
        survey.upstreams.into_iter().map(|upstream| provider(config, upstream)).collect::<Result<_, _>>()?;
    let network = Network::new(|name| survey.env.get(name).cloned(), survey.extra_roots)?;
    Ok(Plan {
        providers,
        unrelayed: survey.unrelayed,
        network,
        redirect: survey.redirect,
        folder: (agent.folder)(setup),
    })
}

fn provider(config: &Config, Upstream { id, protocol, base_url, .. }: Upstream) -> Result<Provider, String> {
    let cannot = |problem: &str| format!("its base URL for `{id}` cannot be relayed: {problem}");
    let base_url = base_url.map(|url| url.parse()).transpose().map_err(cannot)?;
    config.pass_through(&id, relays::kind_of(protocol), base_url).ok_or_else(|| cannot("there is none"))
}
