//! Shows, fills or forgets the copy in ClickHouse.

use std::io::{self, Write};

use anyhow::{Context, Result};
use wakeline_console::words::counted;
use wakeline_core::Clock;
use wakeline_store::{Lag, MirrorStatus};

use crate::config::Config;
use crate::deployment::Deployment;

#[derive(clap::Args)]
pub struct Args {
    /// First copy all that ClickHouse lacks, and erase from it all that was deleted
    #[arg(long)]
    sync: bool,
    /// Stop noting changes for a ClickHouse that is no longer used. Its tables stay
    #[arg(long, conflicts_with = "sync")]
    forget: bool,
}

pub fn run(config: Config, args: Args) -> Result<()> {
    let (deployment, mut out) = (Deployment::open(config, Clock::system())?, io::stdout());
    if args.forget {
        let said = match deployment.store.forget_mirror()? {
            true => "Changes are no longer noted. A server that still has the key `clickhouse` starts anew.",
            false => "No changes were being noted.",
        };
        return Ok(writeln!(out, "{said}")?);
    }
    let path = deployment.config.path.display();
    let mirror = deployment.mirror()?.with_context(|| format!("{path} has no key `clickhouse`"))?;
    if args.sync {
        mirror.sync()?;
    }
    let (MirrorStatus { is_filling, lag, .. }, problem) = mirror.check()?;
    if is_filling {
        writeln!(out, "ClickHouse is not filled yet. `wakeline serve` fills it, and so does `--sync`.")?;
    }
    if let Some(Lag { changes: changes @ 1.., age }) = lag {
        writeln!(out, "ClickHouse is {} and {:.1} s behind.", counted(changes, "change"), age.as_secs_f64())?;
    } else if !is_filling && problem.is_none() {
        writeln!(out, "ClickHouse is up to date.")?;
    }
    problem.map_or(Ok(()), |problem| Err(problem.into()))
}
