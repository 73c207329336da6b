use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use wakeline_core::{Caller, Clock, Machine, Name, Record, Time};
use wakeline_gateway::BaseUrl;
use wakeline_import::{Admission, Destination, Entry, Importer, Ledger, Place, Survey, Tally, usual_places};

use self::summary::{Summary, Totals};
use crate::config::Config;
use crate::workplace;

mod local;
mod summary;
mod upload;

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

/// What a database takes, and from whom.
struct Terms {
    caller: Caller,
    owner_name: Name,
    project_roots: Option<Vec<Name>>,
    database: String,
    usage_retention: Duration,
    log_retention: Duration,
    ledger_folder: PathBuf,
}

/// A database, here or behind a server.
trait Target {
    fn store(&mut self, entries: Vec<Entry>, admission: &Admission<'_>, tally: &mut Tally) -> Result<()>;

    /// Ends a pass. `since` is when its earliest request began.
    fn totals(&mut self, since: Option<Time>, progress: &ProgressBar) -> Result<Totals>;
}

/// One look at all the files.
struct Pass<'a> {
    target: &'a mut dyn Target,
    admission: Admission<'a>,
    logs_kept_from: Time,
    progress: ProgressBar,
    earliest: Option<Time>,
    expiring_logs: u64,
}

pub fn run(config: impl FnOnce() -> Result<Config>, args: Args) -> Result<()> {
    for path in &args.paths {
        path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
    }
    let (terms, mut target) = match &args.server {
        Some(url) => upload::connect(url)?,
        None => local::open(config()?, args.owner.as_deref())?,
    };
    let Terms { caller, project_roots, database, usage_retention, .. } = &terms;
    let scope = format!("{database} {:?} {project_roots:?} {usage_retention:?}", caller.inspection);
    let mut ledger = Ledger::open(&terms.ledger_folder, &caller.key, &scope);
    if args.again {
        ledger.forget();
    }
    let importer = importer(&terms);
    let mut look = |is_first| {
        let started = Instant::now();
        let summary = look(&args, &terms, &importer, &mut ledger, &mut *target, is_first);
        (summary, (started.elapsed() * WATCH_REST).clamp(WATCH_INTERVAL, LONGEST_REST))
    };
    look(true).0?.print(&mut io::stdout().lock(), args.json)?;
    if !args.watch {
        return Ok(());
    }
    writeln!(io::stderr(), "Watching for more. Ctrl-C stops.")?;
    let (mut rest, mut is_failing) = (WATCH_INTERVAL, false);
    loop {
        std::thread::sleep(rest);
        let summary;
        (summary, rest) = look(false);
        match (std::mem::replace(&mut is_failing, summary.is_err()), summary) {
            (_, Ok(summary)) => summary.print_news(&mut io::stdout().lock(), args.json)?,
            (false, Err(error)) => writeln!(io::stderr(), "wakeline: {error:#}. Trying again.")?,
            (true, Err(_)) => {}
        }
    }
}

fn importer(terms: &Terms) -> Importer {
    let (caller, roots) = (terms.caller.clone(), terms.project_roots.clone());
    let machine = workplace::machine(&caller.key).and_then(|id| Machine::parse(&id));
    let project = move |place: &Place| match place {
        Place::Remote(url) => workplace::project_of_remote(url, roots.as_deref()),
        Place::Folder(folder) => {
            let folder = Some(std::path::Path::new(folder))
                .filter(|folder| folder.is_absolute() && folder.is_dir())?;
            workplace::project(folder, roots.as_deref())
        }
    };
    Importer::new(caller, machine, Box::new(project))
}

fn look(
    args: &Args,
    terms: &Terms,
    importer: &Importer,
    ledger: &mut Ledger,
    target: &mut dyn Target,
    is_first: bool,
) -> Result<Summary> {
    let places = match &args.paths[..] {
        [] => usual_places(&etcetera::home_dir()?, |name| std::env::var_os(name)),
        paths => paths.into(),
    };
    ensure!(
        args.watch || !places.is_empty(),
        "found no transcripts of Claude Code, Codex, OpenCode, Pi or Gemini CLI in their usual places. Name a file or a folder"
    );
    let (now, project_roots) = (Clock::system().now(), terms.project_roots.as_deref());
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes} of {total_bytes}, {eta} left")?;
    let mut pass = Pass {
        target,
        admission: Admission { caller: &terms.caller, project_roots, retention: terms.usage_retention, now },
        logs_kept_from: now - terms.log_retention,
        progress: if is_first { ProgressBar::no_length() } else { ProgressBar::hidden() }
            .with_style(style)
            .with_message("Reading"),
        earliest: None,
        expiring_logs: 0,
    };
    let done = importer.run(Survey::of(&places), ledger, &mut pass).and_then(|tally| {
        let totals = pass.target.totals(pass.earliest.filter(|_| is_first), &pass.progress)?;
        Ok(Summary { owner: terms.owner_name.clone(), tally, expiring_logs: pass.expiring_logs, totals })
    });
    pass.progress.finish_and_clear();
    done
}

impl Destination for Pass<'_> {
    type Error = anyhow::Error;

    fn take(&mut self, mut entries: Vec<Entry>, tally: &mut Tally) -> Result<()> {
        entries.retain(|entry| self.admission.admits(&entry.record, tally));
        for entry in &entries {
            if let Record::Request(facts) = &entry.record {
                let at = facts.0.started_at;
                self.earliest = Some(self.earliest.map_or(at, |earliest| earliest.min(at)));
                self.expiring_logs += u64::from(at < self.logs_kept_from);
            }
        }
        self.target.store(entries, &self.admission, tally)
    }

    fn progress(&mut self, done: u64, total: u64) {
        self.progress.set_length(total);
        self.progress.set_position(done);
    }
}
