//! Reads agents' transcripts into a database.

mod local;
mod pass;
mod summary;
mod target;
mod upload;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wakeline_core::Machine;
use wakeline_gateway::BaseUrl;
use wakeline_import::{Importer, Place, usual_places};

use self::pass::{Import, Round};
use crate::account::Account;
use crate::config::Config;
use crate::workplace;

const WATCH_INTERVAL: Duration = Duration::from_secs(1);
/// Watching rests this many times as long as looking took, so that a large history does not keep a core busy.
const WATCH_REST: u32 = 10;
const LONGEST_REST: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Args {
    /// Transcripts, or folders to search for them [default: where each agent keeps its own]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Whose sessions they are [default: the first platform admin's]
    #[arg(long, value_name = "EMAIL", conflicts_with = "server")]
    owner: Option<String>,
    /// Upload the facts to this Wakeline server, as the owner of the key in WAKELINE_KEY
    #[arg(long, value_name = "URL", value_parser = |text: &str| text.parse::<BaseUrl>())]
    server: Option<BaseUrl>,
    /// Keep running, and import what the agents add
    #[arg(long)]
    watch: bool,
    /// Also read the files that have not changed, as after restoring the database from a backup
    #[arg(long)]
    again: bool,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(config: impl FnOnce() -> Result<Config>, args: Args) -> Result<()> {
    for path in &args.paths {
        path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
    }
    let (terms, target) = match &args.server {
        Some(url) => upload::connect(url)?,
        None => local::open(config()?, args.owner.as_deref())?,
    };
    let mut import = Import { importer: importer(&terms.account), ledger: terms.ledger(), terms, target };
    if args.again {
        import.ledger.forget();
    }
    let places = places(&args)?;
    ensure!(
        args.watch || !places.is_empty(),
        "found no transcripts of Claude Code, Codex, OpenCode, Pi or Gemini CLI in their usual places. Name a file or a folder"
    );
    import.pass(&places, Round::First)?.print(&mut io::stdout().lock(), args.json)?;
    if args.watch { watch(&mut import, &args) } else { Ok(()) }
}

/// A failure is reported once, however long it lasts.
fn watch(import: &mut Import, args: &Args) -> Result<()> {
    writeln!(io::stderr(), "Watching for more. Ctrl-C stops.")?;
    let (mut rest, mut was_failing) = (WATCH_INTERVAL, false);
    loop {
        std::thread::sleep(rest);
        let started = Instant::now();
        let summary = places(args).and_then(|places| import.pass(&places, Round::Watching));
        rest = (started.elapsed() * WATCH_REST).clamp(WATCH_INTERVAL, LONGEST_REST);
        match &summary {
            Ok(summary) => summary.print_news(&mut io::stdout().lock(), args.json)?,
            Err(_) if was_failing => {}
            Err(error) => writeln!(io::stderr(), "wakeline: {error:#}. Trying again.")?,
        }
        was_failing = summary.is_err();
    }
}

fn places(args: &Args) -> Result<Vec<PathBuf>> {
    Ok(match &args.paths[..] {
        [] => usual_places(&etcetera::home_dir()?, |name| std::env::var_os(name)),
        paths => paths.into(),
    })
}

fn importer(account: &Account) -> Importer {
    let (caller, roots) = (account.caller.clone(), account.project_roots.clone());
    let machine = workplace::machine(&caller.key).and_then(|id| Machine::parse(&id));
    let project = move |place: &Place| match place {
        Place::Remote(url) => workplace::project_of_remote(url, roots.as_deref()),
        Place::Folder(folder) => {
            let folder = Some(Path::new(folder)).filter(|folder| folder.is_absolute() && folder.is_dir())?;
            workplace::project(folder, roots.as_deref())
        }
    };
    Importer::new(caller, machine, Box::new(project))
}
