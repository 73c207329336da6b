mod fleet;
mod key;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use wakeline_gateway::BaseUrl;
use wakeline_launch::{
    AGENTS, Agent, OTHER_GATEWAY, Obstacle, Proposal, Receipt, Rewrite, Setup, Traffic, Wanted,
};

use crate::config::Config;
use crate::connection::delivery::{self, Recipient};
use crate::connection::queue::Queue;
use crate::connection::relays::Relays;
use crate::connection::{self, Connection, Mode, Server, Target};
use crate::private_file::{self, Replacement};
use crate::workplace;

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
    let relays = target.server().map(|server| Relays::of(server, &recipient.key)).transpose()?;
    let Proposal { rewrites, receipt } = propose(
        &agent,
        &super::run::setup(&[])?,
        hook,
        target.server().zip(relays.as_ref()),
        &earlier.receipt,
    )?;

    let connection = Connection { target, program, receipt };
    let key = connection.target.server().map(|server| &*server.key);
    let saved = Replacement::prepare(
        &folder.join(connection::FILE_NAME),
        Some(&serde_json::to_string(&connection)?),
        true,
    )?;
    let files = prepare(&rewrites, key)?;
    let url = |target: &Target| target.server().map(|server| server.url.clone());
    if url(&earlier.target) != url(&connection.target) {
        empty_queue(&agent, &folder, &earlier.target)?;
    }
    [saved].into_iter().chain(files).try_for_each(Replacement::apply)?;

    let mut out = summary(&rewrites)?;
    let place = url(&connection.target).unwrap_or("the local database".into());
    writeln!(out, "{} reports to {place} as {}, from its next start.", agent.title, recipient.owner)?;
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

fn propose(
    agent: &Agent,
    setup: &Setup,
    hook: Vec<String>,
    server: Option<(&Server, &Relays)>,
    earlier: &Receipt,
) -> Result<Proposal> {
    let relay;
    let traffic = match server {
        None | Some((Server { mode: Mode::HooksOnly, .. }, _)) => Traffic::Untouched,
        Some((Server { mode: Mode::Telemetry, url, key }, _)) => Traffic::Telemetry { server: url, key },
        Some((Server { url, key, .. }, relays)) => {
            relay = |upstream: &_| relays.find(upstream);
            Traffic::Gateway { server: url, key, relay: &relay }
        }
    };
    let proposal = agent.connect(setup, &Wanted { hook, traffic }, earlier);
    let mut proposal = proposal.with_context(|| format!("{} is left as it was", agent.title))?;
    if let Some((Server { url, .. }, relays)) = server {
        let notes = &mut proposal.receipt.notes;
        notes.extend(relays.unused_choice().map(|id| format!("It has no requests that `{id}` could serve.")));
        if url.starts_with("http:") && wakeline_launch::loopback_host(url).is_none() {
            notes.push(
                "This server's URL is not HTTPS, so keys and prompts cross the network in the clear.".into(),
            );
        }
    }
    Ok(proposal)
}

fn undo(agent: &Agent, folder: &Path, earlier: Option<Connection>) -> Result<()> {
    let Some(earlier) = earlier else {
        writeln!(io::stdout(), "{} is not connected.", agent.title)?;
        return mention_other_gateway(agent, &Receipt::default());
    };
    let rewrites = earlier.receipt.undo()?;
    prepare(&rewrites, None)?.into_iter().try_for_each(Replacement::apply)?;
    empty_queue(agent, folder, &earlier.target)?;
    std::fs::remove_dir_all(folder).with_context(|| format!("cannot delete {}", folder.display()))?;

    let mut out = summary(&rewrites)?;
    writeln!(out, "{} is no longer connected.", agent.title)?;
    if let Some(server) = earlier.target.server() {
        writeln!(out, "Its key works until you revoke it at {}/admin/account.", server.url)?;
    }
    io::stdout().write_all(&out)?;
    mention_other_gateway(agent, &earlier.receipt)
}

/// The base URL that came before is not known, and a guess could send a credential to the wrong host.
fn mention_other_gateway(agent: &Agent, undone: &Receipt) -> Result<()> {
    if (agent.survey)(&undone.outside(&super::run::setup(&[])?)).err() == Some(Obstacle::AlreadyRecorded) {
        writeln!(io::stdout(), "But {OTHER_GATEWAY}.")?;
    }
    Ok(())
}

/// Events go only where they were meant to.
fn empty_queue(agent: &Agent, folder: &Path, target: &Target) -> Result<()> {
    let queue = Queue::of(folder);
    let _turn = queue.turn()?;
    if let Err(error) = delivery::deliver(agent, &queue, target) {
        writeln!(
            io::stderr(),
            "wakeline: dropping {} hook events that waited: {error:#}",
            queue.files().len()
        )?;
    }
    Ok(queue.clear()?)
}

fn holds(file: &Rewrite, key: Option<&str>) -> bool {
    file.new.as_ref().zip(key).is_some_and(|(text, key)| text.contains(key))
}

fn prepare(rewrites: &[Rewrite], key: Option<&str>) -> Result<Vec<Replacement>> {
    let is_due =
        |file: &&Rewrite| file.new != file.old || holds(file, key) && private_file::is_shared(&file.path);
    let prepare = |file: &Rewrite| Replacement::prepare(&file.path, file.new.as_deref(), holds(file, key));
    rewrites.iter().filter(is_due).map(prepare).collect()
}

fn summary(rewrites: &[Rewrite]) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for file in rewrites.iter().filter(|file| file.new != file.old) {
        writeln!(out, "{}", file.path.display())?;
        file.summary.iter().try_for_each(|line| writeln!(out, "  {line}"))?;
    }
    writeln!(out, "{}", if out.is_empty() { "No setting needed changing." } else { "" })?;
    Ok(out)
}

/// A package manager's link outlasts the version that it leads to.
fn own_path() -> Result<PathBuf> {
    let real = std::env::current_exe().and_then(dunce::canonicalize).context("cannot find this program")?;
    let links = workplace::on_path("wakeline");
    Ok(links
        .into_iter()
        .find(|link| dunce::canonicalize(link).is_ok_and(|target| target == real))
        .unwrap_or(real))
}
