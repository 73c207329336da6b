//! The reviews that must pass before scores are shown.

mod text;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use wakeline_analysis::calibration::{Day, MAX_STATEMENT_BYTES, Verdict};
use wakeline_console::calibration::{Calibrator, Invoice, SampleList};
use wakeline_core::{Name, SessionId, Time};
use wakeline_store::Mark;

use crate::config::Config;
use crate::terminal::print_json;

#[derive(clap::Args)]
#[command(
    after_help = "With no command, it shows what passes. When all does, it stores a record and prints its id."
)]
pub struct Args {
    /// Print what the admin API gives
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    step: Option<Step>,
}

#[derive(clap::Subcommand)]
enum Step {
    /// List the sessions to review
    Sample,
    /// Mark sessions of the sample as grouped rightly or wrongly
    Mark {
        /// Wrong if it mixes separate pieces of work, or if a neighbour is more of the same
        #[arg(value_name = "right|wrong", value_parser = verdict)]
        verdict: Verdict,
        /// Ids from `wakeline calibrate sample`
        #[arg(required = true, value_name = "SESSION")]
        sessions: Vec<SessionId>,
    },
    /// Compare the priced total for a provider with the provider's own
    Prices(Prices),
    /// Forget all marks and price comparisons, and judge only newer sessions
    Restart {
        /// Judge the sessions that started from this date or time on [default: now]
        #[arg(long, value_name = "TIME")]
        since: Option<Time>,
        /// Do it. Without this, it only says what would be lost
        #[arg(long)]
        yes: bool,
    },
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("figure").required(true))]
struct Prices {
    /// The provider's id in the configuration
    #[arg(long, value_name = "ID")]
    provider: String,
    /// The first UTC day [default: the file's first]
    #[arg(long, value_name = "DATE")]
    from: Option<Day>,
    /// The last UTC day [default: the file's last]
    #[arg(long, value_name = "DATE")]
    to: Option<Day>,
    /// What the provider charged, before tax and credits
    #[arg(long, group = "figure", value_name = "USD", requires_all = ["from", "to"])]
    total: Option<String>,
    /// The provider's cost export, of at most 16 MiB
    #[arg(long, group = "figure", value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Drop this provider's comparison instead
    #[arg(long, group = "figure")]
    forget: bool,
}

pub fn run(config: Config, args: Args) -> Result<()> {
    super::configuration::warn_of_unused_file(&config)?;
    ensure!(
        config.agent_analysis.visibility().platform_admins,
        "session analysis is hidden. To calibrate, set agent_analysis.shadow_diagnostics_enabled to true"
    );
    let deployment = super::up_to_date(config)?;
    let (actor, now) = (Name::new("command line"), deployment.clock.now());
    let calibrator = Calibrator::try_new(&deployment.store, deployment.policy.as_ref(), (&actor, now))?;
    let mut out = BufWriter::new(io::stdout().lock());
    // A step shows only the check that it bears on.
    let (status, only) = match args.step {
        None => (calibrator.approve()?, None),
        Some(Step::Sample) => {
            let items = calibrator.sample()?;
            match args.json {
                true => print_json(&mut out, &SampleList::of(items))?,
                false => text::sample(&mut out, &items)?,
            }
            return Ok(out.flush()?);
        }
        Some(Step::Mark { verdict, sessions }) => {
            let mark = |session_id| Mark { session_id, verdict, request_count: None };
            calibrator.mark(&sessions.into_iter().map(mark).collect::<Vec<_>>())?;
            (calibrator.status()?, Some("grouping"))
        }
        Some(Step::Prices(Prices { provider, forget: true, .. })) => {
            calibrator.forget_comparison(&Name::new(provider.trim()))?;
            (calibrator.status()?, Some("prices"))
        }
        Some(Step::Prices(Prices { provider, from, to, total, csv, .. })) => {
            let total = total.as_deref().map(Name::new);
            let csv = csv.map(|path| super::read_bounded(&path, MAX_STATEMENT_BYTES)).transpose()?;
            calibrator.compare(Invoice { provider: Name::parse(&provider), from, to, total, csv })?;
            (calibrator.status()?, Some("prices"))
        }
        Some(Step::Restart { since, yes }) => {
            let reviewed = calibrator.status()?.evidence.grouping.reviewed;
            ensure!(
                yes,
                "this would forget every price comparison and every mark ({reviewed}). `--yes` does it"
            );
            calibrator.restart(since.unwrap_or(now))?;
            (calibrator.status()?, None)
        }
    };
    if args.json {
        print_json(&mut out, &status)?
    } else {
        text::status(&mut out, &status, only, &deployment.config)?
    }
    Ok(out.flush()?)
}

fn verdict(text: &str) -> Result<Verdict, &'static str> {
    text.parse().map_err(|_| "expected `right` or `wrong`")
}
