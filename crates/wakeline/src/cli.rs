//! The command line.

mod examples;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::Shell;

use crate::commands::{
    backup, calibrate, configuration, connect, delete_owner, demo, doctor, hook, import, mirror, open,
    prices, recompute, report, run, serve, sessions,
};
use crate::config::Config;
use crate::{logging, panics};

const START: &str = "Start with:
  wakeline import          # what your agents have cost so far, and why
  wakeline run -- claude   # record a session
  wakeline serve           # see it all in your browser
  wakeline demo            # or look around a made-up company

`wakeline COMMAND --help` has examples.";

/// Shows what AI coding agents did and what it cost, without keeping a word of what they said.
#[derive(Parser)]
#[command(name = "wakeline", version, after_help = START)]
struct Cli {
    /// The configuration file [default: gateway.yaml in your data folder, written on first use]
    #[arg(long, global = true, env = "WAKELINE_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    log: logging::Options,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run an agent behind a private gateway, and print its session when it exits
    Run(run::Args),
    /// Set an agent up to report to a server, or to the local database
    Connect(connect::Args),
    /// Check connected agents, and say how to fix each fault
    Doctor(doctor::Args),
    /// Report an agent's hook event. `connect` sets this up
    Hook(hook::Args),
    /// Serve the gateway, the admin API and the pages
    Serve(serve::Args),
    /// Serve two made-up months of a small company, on a database of its own
    Demo(demo::Args),
    /// Turn the transcripts that agents keep into sessions
    Import(import::Args),
    /// List sessions, or show one
    Sessions(sessions::Args),
    /// Print spend by day, week, month, project, model or agent
    Report(report::Args),
    /// Print a link that signs you in to the pages, once
    Open(open::Args),
    /// Show or refresh the price catalog, or price stored requests again
    Prices(prices::Args),
    /// Do the reviews that scores wait for, and get the approval id
    Calibrate(calibrate::Args),
    /// Queue finalized sessions whose report is absent or stale
    RecomputeAgentAnalysis(recompute::Args),
    /// Delete all that is stored of one user
    DeleteOwner(delete_owner::Args),
    /// Write a consistent copy of the database to a file, also while it is in use
    Backup(backup::Args),
    /// Fill an empty database from a backup
    Restore(backup::Args),
    /// Move this installation from SQLite to PostgreSQL
    Move(backup::MoveArgs),
    /// Show how far behind the copy in ClickHouse is
    Mirror(mirror::Args),
    /// Check the configuration
    #[command(subcommand)]
    Config(configuration::Command),
    /// Print a script that completes commands and options in a shell
    Completions { shell: Shell },
}

pub fn command() -> clap::Command {
    examples::add_below(Cli::command(), "")
}

pub fn main() -> ExitCode {
    if hook::intercept() {
        return ExitCode::SUCCESS;
    }
    let cli = Cli::from_arg_matches(&command().get_matches()).unwrap_or_else(|error| error.exit());
    logging::start(&cli.log);
    panics::log_from_now();
    dispatch(cli).unwrap_or_else(|error| match error.downcast_ref::<io::Error>() {
        // The reader, such as `head`, has seen enough.
        Some(error) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        _ if logging::is_json() => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
        _ => {
            _ = writeln!(io::stderr(), "wakeline: {error:#}");
            ExitCode::FAILURE
        }
    })
}

fn dispatch(cli: Cli) -> anyhow::Result<ExitCode> {
    // Finding it can write a starter file, which the demo must not do.
    let config = || Config::find(cli.config.clone());
    match cli.command {
        Command::Completions { shell } => {
            // Writing straight to a closed pipe would panic.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command(), "wakeline", &mut script);
            io::stdout().write_all(&script)?;
        }
        Command::Demo(args) => demo::run(args)?,
        Command::Run(args) => return run::run(config()?, args),
        Command::Connect(args) => connect::run(cli.config, args)?,
        Command::Doctor(args) => return doctor::run(args),
        Command::Hook(args) => return Ok(hook::run(args)),
        Command::Serve(args) => serve::run(config()?, args)?,
        Command::Import(args) => import::run(config, args)?,
        Command::Sessions(args) => sessions::run(config()?, args)?,
        Command::Report(args) => report::run(config()?, args)?,
        Command::Open(args) => open::run(config()?, args)?,
        Command::Prices(args) => prices::run(config()?, args)?,
        Command::Calibrate(args) => calibrate::run(config()?, args)?,
        Command::RecomputeAgentAnalysis(args) => recompute::run(config()?, args)?,
        Command::DeleteOwner(args) => delete_owner::run(config()?, args)?,
        Command::Backup(args) => backup::back_up(config()?, args)?,
        Command::Restore(args) => backup::restore(config()?, args)?,
        Command::Move(args) => backup::move_to_postgres(config()?, args)?,
        Command::Mirror(args) => mirror::run(config()?, args)?,
        Command::Config(command) => configuration::run(config()?, command)?,
    }
    Ok(ExitCode::SUCCESS)
}
