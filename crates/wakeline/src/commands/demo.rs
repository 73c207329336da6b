//! A server with made-up sessions.

mod configuration;
mod folder;

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use wakeline_core::Clock;
use wakeline_demo::{JIRA_SESSION, MEMBER, PLATFORM_ADMIN, REPOSITORY_SESSION, TEAM_ADMIN};
use wakeline_store::{Paging, SessionFilter};

use self::configuration::configure;
use self::folder::Folder;
use super::{open, serve};
use crate::config::{Bind, FILE_NAME};
use crate::deployment::Deployment;

#[derive(clap::Args)]
pub struct Args {
    /// Where to listen
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8080", value_parser = |text: &str| Bind::try_from(text.to_owned()))]
    bind: Bind,
    /// Keep the data in this folder, which the demo makes [default: a temporary one]
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
    /// Store the sessions, leave their reports queued, and exit
    #[arg(long, requires = "dir")]
    seed_only: bool,
    /// Delete the folder's data and seed it again
    #[arg(long)]
    reset: bool,
    /// Who sees sessions. Each state adds to the one before it [default: team-admins]
    #[arg(long, value_enum)]
    access: Option<Access>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, clap::ValueEnum)]
enum Access {
    /// Nobody
    Hidden,
    /// Platform admins, without scores
    Calibration,
    /// Platform admins, with scores
    Scores,
    /// Also team admins, for their team
    TeamAdmins,
    /// Also everyone, for their own
    #[value(name = "self")]
    Own,
}

pub fn run(args: Args) -> Result<()> {
    let folder = Folder::claim(args.dir.as_deref(), args.reset)?;
    if args.seed_only {
        let sessions = count(&*seeded(&folder, &args)?)?;
        return Ok(writeln!(io::stdout(), "{sessions} demo sessions are in {}", folder.path.display())?);
    }
    let open = || seeded(&folder, &args).and_then(|deployment| deployment.catch_up().map(|()| deployment));
    serve::until_stopped(open, greet)
}

fn seeded(folder: &Folder, args: &Args) -> Result<Arc<Deployment>> {
    let deployment = Deployment::open(configure(&folder.path.join(FILE_NAME), args)?, Clock::system())?;
    folder.seed_once(|| {
        let (store, now) = (&deployment.store, deployment.clock.now());
        for record in wakeline_demo::records(&deployment.secret()?, now) {
            deployment.spool.push(&record);
        }
        deployment.spool.drain(store)?;
        while store.finalize_idle(true, now)? > 0 {}
        Ok(())
    })?;
    Ok(deployment)
}

fn count(deployment: &Deployment) -> Result<u64> {
    Ok(deployment.store.sessions(&SessionFilter::default(), Paging { page: 1, page_size: 1 })?.total)
}

fn greet(deployment: &Deployment, address: SocketAddr) -> Result<()> {
    let (url, mut out) = (open::server_url(&deployment.config, address), Vec::new());
    writeln!(out, "Wakeline is listening on {url}\nConfiguration: {}", deployment.config.path.display())?;
    writeln!(out, "\nSign in (each link works once, within 15 minutes):")?;
    for (role, email) in [("Platform admin", PLATFORM_ADMIN), ("Team admin", TEAM_ADMIN), ("Member", MEMBER)]
    {
        writeln!(out, "  {role} ({email}): {}", open::link(deployment, address, Some(email))?)?;
    }
    writeln!(out, "\nTwo of the {} made-up sessions to start with:", count(deployment)?)?;
    for (title, id) in [("Jira release", JIRA_SESSION), ("Repository", REPOSITORY_SESSION)] {
        let filter = SessionFilter { external_id: Some(id.into()), ..SessionFilter::default() };
        for found in deployment.store.sessions(&filter, Paging { page: 1, page_size: 1 })?.items {
            writeln!(
                out,
                "  {title}: {url}/admin/observability/agent-sessions?session_id={}",
                found.session.id
            )?;
        }
    }
    writeln!(out, "\nCtrl-C stops the demo.")?;
    Ok(io::stdout().write_all(&out)?)
}
