//! Changes an agent's settings, so that it reports to Wakeline from now on.

mod fleet;
mod key;
mod proposal;
mod rewrites;
mod undo;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use wakeline_core::Name;
use wakeline_gateway::BaseUrl;
use wakeline_launch::{AGENTS, Agent, Proposal, Rewrite};

use self::proposal::propose;
use self::rewrites::{holds, prepare, summary};
use self::undo::{empty_queue, undo};
use crate::config::Config;
use crate::connection::recipient::Recipient;
use crate::connection::relays::Relays;
use crate::connection::{self, Connection, Mode, Server, Target};
use crate::private_file::Replacement;
use crate::surroundings;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("mode"))]
pub struct Args {
    /// claude, codex, gemini, opencode or pi
    #[arg(value_parser = agent_named)]
    agent: Agent,
    /// The server to report to. Its key is WAKELINE_KEY, or else you sign in [default: the last one, or none]
    #[arg(long, value_name = "URL", value_parser = server_url)]
    server: Option<BaseUrl>,
    /// Read the key from standard input
    #[arg(long)]
    key_stdin: bool,
    /// Send requests to this provider of the server, wherever they go now
    #[arg(long, value_name = "ID", group = "mode")]
    provider: Option<String>,
    /// Export telemetry to the server, in place of going through its gateway
    #[arg(long, group = "mode")]
    telemetry: bool,
    /// Report sessions to the server, but not their requests
    #[arg(long, group = "mode")]
    hooks_only: bool,
    /// Change nothing, and print the files to roll out to other machines
    #[arg(long)]
    print: bool,
    /// Take the changes back
    #[arg(long, conflicts_with_all = ["server", "key_stdin", "mode", "print"])]
    undo: bool,
}

pub fn agent_named(name: &str) -> Result<Agent, String> {
    Agent::named(name).ok_or(format!("expected one of {}", AGENTS.map(|agent| agent.name).join(", ")))
}

/// People paste the address of a page, or of the API.
fn server_url(text: &str) -> Result<BaseUrl, &'static str> {
    let url = text.parse::<BaseUrl>()?.without("/v1").to_string();
    let page = url.match_indices("/admin").map(|(at, _)| at).find(|at| {
        !url[..*at].ends_with('/') && matches!(url[at + "/admin".len()..].chars().next(), None | Some('/'))
    });
    url[..page.unwrap_or(url.len())].parse()
}

pub fn run(config: Option<PathBuf>, args: Args) -> Result<()> {
    let (agent, folder) = (args.agent, Connection::folder(&args.agent)?);
    let earlier = Connection::load(&folder)?;
    if args.undo {
        return undo(&agent, &folder, earlier);
    }
    let earlier_server = earlier.as_ref().and_then(|earlier| earlier.target.server());
    let server = match destination(&args, earlier_server)? {
        None if args.print => return fleet::print(&agent, None, None),
        None => None,
        Some((url, mode)) => {
            let key = key::known(&url, args.key_stdin, earlier_server)?;
            if args.print {
                return fleet::print(&agent, Some((url.to_string(), mode)), key);
            }
            Some(Server { key: key.map_or_else(|| key::new(&url), Ok)?, url: url.to_string(), mode })
        }
    };
    let earlier = earlier.unwrap_or_default();
    let target = match (server, &earlier.target) {
        (Some(server), _) => Target::Server(server),
        (None, Target::Local(Some(path))) if config.is_none() => Target::Local(Some(path.clone())),
        (None, _) => Target::Local(Some(Config::find(config)?.path)),
    };
    let (recipient, program) = (Recipient::reach(&target)?, own_path()?);
    let text = |path: &Path| {
        path.to_str().map(String::from).with_context(|| format!("{} is not UTF-8", path.display()))
    };
    let hook = vec![text(&program)?, "hook".into(), agent.name.into(), text(&folder)?];
    let relays = target.server().map(|server| Relays::of(server, recipient.key())).transpose()?;
    let Proposal { rewrites, receipt } = propose(
        &agent,
        &surroundings::setup(&[])?,
        hook,
        target.server().zip(relays.as_ref()),
        &earlier.receipt,
    )?;

    let connection = Connection { target, program, receipt };
    let saved = Replacement::prepare(
        &folder.join(connection::FILE_NAME),
        Some(&serde_json::to_string(&connection)?),
        true,
    )?;
    let files = prepare(&rewrites, connection.target.key())?;
    if earlier.target.name() != connection.target.name() {
        empty_queue(&agent, &folder, &earlier.target)?;
    }
    [saved].into_iter().chain(files).try_for_each(Replacement::apply)?;

    announce(&agent, &connection, &recipient.account.name, &rewrites)
}

fn announce(agent: &Agent, connection: &Connection, owner: &Name, rewrites: &[Rewrite]) -> Result<()> {
    let mut out = summary(rewrites)?;
    let (place, key) = (connection.target.name(), connection.target.key());
    writeln!(out, "{} reports to {place} as {owner}, from its next start.", agent.title)?;
    connection.receipt.notes.iter().try_for_each(|note| writeln!(out, "{note}"))?;
    for file in rewrites.iter().filter(|file| holds(file, key) && file.path.is_symlink()) {
        writeln!(out, "{} is a link, and now holds your key. Do not commit it.", file.path.display())?;
    }
    writeln!(
        out,
        "`wakeline doctor` checks this, and `wakeline connect {} --undo` takes it back.",
        agent.name
    )?;
    Ok(io::stdout().write_all(&out)?)
}

/// What is not given stays as it was.
fn destination(args: &Args, earlier: Option<&Server>) -> Result<Option<(BaseUrl, Mode)>> {
    let mode = match args {
        Args { telemetry: true, .. } => Some(Mode::Telemetry),
        Args { hooks_only: true, .. } => Some(Mode::HooksOnly),
        Args { server: None, provider: None, .. } => None,
        _ => Some(Mode::Gateway { provider: args.provider.clone() }),
    };
    let url = match (&args.server, earlier) {
        (Some(url), _) => url.clone(),
        (None, Some(earlier)) => earlier.remote()?.url,
        (None, None) if args.key_stdin || args.telemetry || args.provider.is_some() => {
            bail!("this needs `--server URL`")
        }
        (None, None) => return Ok(None),
    };
    let mode = mode.or(earlier.map(|earlier| earlier.mode.clone())).unwrap_or(Mode::HooksOnly);
    Ok(Some((url, mode)))
}

/// A package manager's link outlasts the version that it leads to.
fn own_path() -> Result<PathBuf> {
    let real = std::env::current_exe().and_then(dunce::canonicalize).context("cannot find this program")?;
    let links = surroundings::on_path("wakeline");
    Ok(links
        .into_iter()
        .find(|link| dunce::canonicalize(link).is_ok_and(|target| target == real))
        .unwrap_or(real))
}
