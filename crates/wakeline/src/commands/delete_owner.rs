//! Deletes all that is stored of one owner.

use std::io::{self, Write};

use anyhow::{Context, Result, ensure};
use wakeline_console::words;
use wakeline_core::{CallerKind, Clock, Name, Owner};
use wakeline_store::{Paging, SessionFilter};

use crate::config::Config;
use crate::deployment::Deployment;

#[derive(clap::Args)]
pub struct Args {
    /// A user's email or a service account's name. They may already have left the configuration
    email: String,
    /// Delete. Without this, it only says how much there is
    #[arg(long)]
    yes: bool,
}

pub fn run(config: Config, args: Args) -> Result<()> {
    let (deployment, email) = (Deployment::open(config, Clock::system())?, Name::new(args.email.trim()));
    let (store, directory) = (&deployment.store, deployment.directory()?);
    let service = Owner::new(CallerKind::ServiceAccount, args.email.trim());
    let owner = if store.knows_owner(service.id)? {
        service
    } else {
        Owner::new(CallerKind::User, args.email.trim())
    };
    deployment.spool.drain(store)?;
    ensure!(store.knows_owner(owner.id)?, "nothing is stored of {email}");
    let filter = SessionFilter { owner: Some(email.clone()), ..SessionFilter::default() };
    let sessions = words::total(&store.sessions(&filter, Paging { page: 1, page_size: 1 })?, "session");
    ensure!(
        args.yes,
        "this would delete {sessions} of {email} for good, with their requests and reports. `--yes` does it"
    );
    directory.delete_owner(store, (&"command line".into(), deployment.clock.now()), &owner)?;
    writeln!(io::stdout(), "Deleted {sessions} of {email}, with their requests and reports.")?;
    let erase = || Ok::<_, anyhow::Error>(deployment.mirror()?.map_or(Ok(()), |mirror| mirror.sync())?);
    erase()
        .context("the copy in ClickHouse stays until `wakeline serve` or `wakeline mirror --sync` reaches it")
}
