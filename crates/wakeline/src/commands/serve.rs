//! Runs a server until a signal stops it.

mod greeting;

use std::fs;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Result;
use wakeline_core::Clock;

use super::open;
use crate::config::{Bind, Config};
use crate::deployment::Deployment;
use crate::service::Service;
use crate::signals::Signals;
use crate::{logging, server, waiting};

#[derive(clap::Args)]
pub struct Args {
    /// Listen here instead of at `server.bind`
    #[arg(long, value_name = "HOST:PORT", value_parser = |text: &str| Bind::try_from(text.to_owned()))]
    bind: Option<Bind>,
}

pub fn run(mut config: Config, args: Args) -> Result<()> {
    config.server.bind = args.bind.unwrap_or(config.server.bind);
    until_stopped(|| Deployment::closed(config, Clock::system()), greeting::greet)
}

/// A signal that comes during `open` waits for it, so that the caller can always clean up.
pub fn until_stopped(
    open: impl FnOnce() -> Result<Arc<Deployment>>,
    greet: fn(&Deployment, SocketAddr) -> Result<()>,
) -> Result<()> {
    let runtime = waiting::runtime()?;
    let mut signals = runtime.block_on(async { Signals::stops() })?;
    let _log = logging::Background::start()?;
    server::allow_many_files();
    let deployment = open()?;
    let service = Service::public(&deployment, super::own_network()?)?;
    // With the disk full, `open` goes by the configuration.
    _ = fs::write(deployment.state_dir.join(open::ADDRESS_FILE), service.address.to_string());
    // The server is up, and stays up whether or not anyone reads this.
    if let Err(error) = greet(&deployment, service.address) {
        tracing::warn!("the start-up message is incomplete: {error:#}");
    }
    runtime.block_on(async {
        signals.next().await;
        tracing::info!("finishing the requests that are running; a second signal cuts them off");
        let timeouts = deployment.config.server.timeouts;
        let finish = async {
            service.give_notice();
            tokio::time::sleep(timeouts.notice.0).await;
            if tokio::time::timeout(timeouts.drain.0, service.drain()).await.is_err() {
                tracing::warn!("requests that outlasted server.timeouts.drain are cut off");
            }
        };
        tokio::select! {
            () = finish => {}
            _ = signals.next() => {}
        }
    });
    service.stop().map(drop)
}
