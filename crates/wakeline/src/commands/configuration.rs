//! Checks the configuration, and ties a database to a new secret.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use wakeline_console::words::counted;
use wakeline_core::{Clock, Credential, DeploymentSecret};

use crate::config::{Config, FILE_NAME};
use crate::deployment::Deployment;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Read the configuration and its secrets, without opening the database
    Check,
    /// Tie the database to this machine's deployment secret, after the first one was lost
    AdoptSecret,
}

pub fn run(config: Config, command: Command) -> Result<()> {
    warn_of_unused_file(&config)?;
    match command {
        Command::Check => {
            config.database()?;
            config.tls()?;
            config.metrics_token()?;
            config.clickhouse()?;
            config.mcp_servers()?;
            config.oidc(super::own_network()?)?;
            config.webhook(super::own_network()?)?;
            let providers = counted(config.providers()?.len() as u64, "provider");
            let keys = config.key_set(&config.people()?, &DeploymentSecret::new(&Credential::new("")));
            let (users, keys) =
                (counted(config.users.len() as u64, "user"), counted(keys.callers.len() as u64, "key"));
            writeln!(io::stdout(), "{} is valid: {providers}, {users}, {keys}.", config.path.display())?;
        }
        Command::AdoptSecret => {
            let deployment = Deployment::open(config, Clock::system())?;
            deployment.store.adopt_secret(&deployment.local_secret()?)?;
            writeln!(
                io::stdout(),
                "Done. Stored sessions are unchanged, but new fingerprints will not match theirs."
            )?;
        }
    }
    Ok(())
}

/// An admin who leaves out `--config` would otherwise take the starter's empty database for the server's.
pub fn warn_of_unused_file(config: &Config) -> io::Result<()> {
    unused_file(config).map_or(Ok(()), |note| writeln!(io::stderr(), "wakeline: {note}"))
}

pub fn unused_file(config: &Config) -> Option<String> {
    (Path::new(FILE_NAME).canonicalize().ok()? != config.path.canonicalize().ok()?).then(|| {
        format!("The {FILE_NAME} in this folder is not used unless you pass `--config {FILE_NAME}`.")
    })
}
