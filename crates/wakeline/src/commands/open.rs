//! Makes a link that signs a user in to the console.

use std::fs;
use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::config::Config;
use crate::deployment::Deployment;

/// In the state folder. `serve` writes its address there, since `--bind` or port 0 can differ from the configuration.
pub const ADDRESS_FILE: &str = "address";

#[derive(clap::Args)]
pub struct Args {
    /// The user to sign in [default: the first platform admin]
    #[arg(long, value_name = "EMAIL")]
    owner: Option<String>,
}

pub fn run(config: Config, args: Args) -> Result<()> {
    super::configuration::warn_of_unused_file(&config)?;
    let deployment = super::up_to_date(config)?;
    let bind = &deployment.config.server.bind.0;
    let configured = || bind.to_socket_addrs().ok()?.next();
    let last_used =
        fs::read_to_string(deployment.state_dir.join(ADDRESS_FILE)).ok().and_then(|text| text.parse().ok());
    let is_listening =
        |address: &SocketAddr| TcpStream::connect_timeout(&local(*address), Duration::from_secs(1)).is_ok();
    let running = last_used.filter(is_listening);
    let address =
        running.or_else(configured).with_context(|| format!("{bind} is not an address of this machine"))?;
    writeln!(io::stdout(), "{}", link(&deployment, address, args.owner.as_deref())?)?;
    if running.is_none() && deployment.config.server.public_url.is_none() {
        writeln!(io::stderr(), "wakeline: the link works once `wakeline serve` is running")?;
    }
    Ok(())
}

pub fn link(deployment: &Deployment, address: SocketAddr, email: Option<&str>) -> Result<String> {
    let owner = deployment.local_user(&deployment.directory()?.people(), email)?.id;
    Ok(server_url(&deployment.config, address)
        + &wakeline_console::new_link(&deployment.store, owner, deployment.clock.now())?)
}

pub fn server_url(config: &Config, address: SocketAddr) -> String {
    let scheme = if config.server.tls.is_some() { "https" } else { "http" };
    let public = config.server.public_url.as_ref();
    public.map_or_else(|| format!("{scheme}://{}", local(address)), ToString::to_string)
}

/// A server that listens on every address is reached on loopback.
fn local(address: SocketAddr) -> SocketAddr {
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => (Ipv4Addr::LOCALHOST, address.port()).into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => (Ipv6Addr::LOCALHOST, address.port()).into(),
        _ => address,
    }
}
