//! Checks each connected agent, from its settings to the database that it reports to.

mod certificates;

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use anyhow::Result;
use http::StatusCode;
use wakeline_core::{Machine, Name};
use wakeline_launch::{AGENTS, Agent, Fault, Setup};

use crate::connection::queue::Queue;
use crate::connection::recipient::Recipient;
use crate::connection::relays::Relays;
use crate::connection::{self, Connection, Target, delivery};
use crate::{private_file, remote, surroundings, workplace};

#[derive(clap::Args)]
pub struct Args {
    /// The agent to check [default: all that are connected]
    #[arg(value_parser = super::connect::agent_named)]
    agent: Option<Agent>,
}

enum Line {
    Fine(String),
    Note(String),
    Fault(Fault),
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (setup, mut out) = (surroundings::setup(&[])?, io::stdout());
    let (mut has_checked, mut has_faults) = (false, false);
    for agent in args.agent.map_or(AGENTS.into(), |agent| vec![agent]) {
        let folder = Connection::folder(&agent)?;
        let lines = match Connection::load(&folder) {
            Ok(None) => continue,
            Ok(Some(connection)) => examine(&agent, &setup, &folder, &connection),
            Err(error) => vec![Line::Fault(Fault::outdated(format!("{error:#}")))],
        };
        has_checked = true;
        writeln!(out, "{}", agent.title)?;
        for line in lines {
            match line {
                Line::Fine(text) => writeln!(out, "  ok     {text}")?,
                Line::Note(text) => writeln!(out, "  note   {text}")?,
                Line::Fault(Fault { problem, fix }) => {
                    has_faults = true;
                    let fix = fix.unwrap_or_else(|| format!("Run `wakeline connect {}`.", agent.name));
                    writeln!(out, "  FAULT  {problem}\n         Fix: {fix}")?;
                }
            }
        }
    }
    if !has_checked {
        let (who, name) =
            args.agent.map_or(("No agent is".into(), "AGENT"), |a| (format!("{} is not", a.title), a.name));
        writeln!(
            out,
            "{who} connected.\nFix: Run `wakeline connect {name}`, with `--server URL` if you have a server."
        )?;
    }
    Ok(if has_checked && !has_faults { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn examine(agent: &Agent, setup: &Setup, folder: &Path, connection: &Connection) -> Vec<Line> {
    let mut lines = vec![program(&connection.program)];
    let faults = agent.examine(setup, &connection.receipt);
    lines.extend(faults.is_empty().then(|| Line::Fine("its hooks and settings are in place".into())));
    lines.extend(faults.into_iter().map(Line::Fault));
    lines.extend(exposed_files(folder, connection));
    lines.extend(connection.receipt.notes.iter().cloned().map(Line::Note));

    let queue = Queue::of(folder);
    let backlog = || queue.files().len();
    let recipient = match Recipient::reach(&connection.target) {
        Ok(recipient) => recipient,
        Err(error) => {
            lines.push(Line::Fault(unreachable(&connection.target, &error)));
            lines.push(Line::Note(format!("hook events that wait for it: {}", backlog())));
            return lines;
        }
    };
    let server = connection.target.server();
    lines.push(Line::Fine(format!(
        "it reports to {} as {}",
        connection.target.name(),
        recipient.account.name
    )));
    if let Some((server, url)) = server.zip(connection.receipt.base_url.as_ref()) {
        lines.push(match Relays::of(server, recipient.key()) {
            Ok(relays) if relays.lacks(url) => {
                Line::Fault(Fault::outdated(format!("the server has no provider at {url}")))
            }
            Ok(_) => Line::Fine(format!("the server relays {url}")),
            Err(error) => {
                Line::Fault(Fault::new(format!("{error:#}"), "Connect it again, with `--server URL`."))
            }
        });
    }
    lines.extend(server.and_then(|server| certificates::distrust(agent, server)).map(Line::Fault));
    let delivered = queue
        .turn()
        .map_err(Into::into)
        .and_then(|_turn| delivery::deliver(agent, &queue, &connection.target));
    lines.push(match delivered {
        Ok(()) => Line::Fine("all hook events are delivered".into()),
        Err(error) => Line::Fault(Fault::new(
            format!("a delivery failed: {error:#}. Hook events that wait: {}", backlog()),
            "Remove that cause, and run `wakeline doctor` again.",
        )),
    });
    let found = workplace::project(&setup.cwd, None);
    let reported = found.as_ref().filter(|found| recipient.takes(found));
    lines.extend([project(found.as_ref(), reported.is_some()), machine(agent, reported, &recipient)]);
    lines
}

fn program(path: &Path) -> Line {
    let answer = Command::new(path).arg("--version").stdin(Stdio::null()).output();
    match answer.is_ok_and(|answer| answer.stdout.starts_with(b"wakeline ")) {
        true => Line::Fine(format!("its hooks run {}", path.display())),
        false => {
            Line::Fault(Fault::outdated(format!("its hooks run {}, which does not start", path.display())))
        }
    }
}

fn exposed_files(folder: &Path, connection: &Connection) -> Vec<Line> {
    let Some(key) = connection.target.key() else { return Vec::new() };
    let holds_key = |path: &Path| std::fs::read_to_string(path).is_ok_and(|text| text.contains(key));
    (connection.receipt.paths().cloned().chain([folder.join(connection::FILE_NAME)]))
        .filter(|path| private_file::is_shared(path) && holds_key(path))
        .map(|path| {
            Line::Fault(Fault::outdated(format!("other users can read your key in {}", path.display())))
        })
        .collect()
}

fn unreachable(target: &Target, error: &anyhow::Error) -> Fault {
    let problem = format!("{error:#}");
    match target {
        Target::Local(_) => Fault::new(problem, "Run `wakeline config check`, and correct what it reports."),
        Target::Server(server) if remote::status_of(error) == Some(StatusCode::UNAUTHORIZED) => {
            Fault::outdated(format!("{} no longer accepts its key", server.url))
        }
        Target::Server(_) if problem.contains("invalid peer certificate") => {
            Fault::new(problem, "Trust the authority of the server's certificate, or have that renewed.")
        }
        Target::Server(_) => Fault::new(
            problem,
            "Start the server, or check your network and proxy. If it has moved, connect again with `--server URL`.",
        ),
    }
}

fn machine(agent: &Agent, project: Option<&Name>, recipient: &Recipient) -> Line {
    let Some(machine) = workplace::machine(recipient.key()).as_deref().and_then(Machine::parse) else {
        return Line::Fault(Fault::new("this machine has no id", "Let Wakeline write to its data folder."));
    };
    match recipient.has_revoked(agent, project, machine) {
        Ok(false) => Line::Fine(format!("this machine is {machine}")),
        Ok(true) => Line::Fault(Fault::new(
            format!("its identity on this machine, {machine}, is revoked here, so its hooks are ignored"),
            "Ask a platform admin to delete that identity on the Machines page.",
        )),
        Err(error) => Line::Fault(Fault::new(format!("{error:#}"), "Run `wakeline doctor` again.")),
    }
}

fn project(found: Option<&Name>, is_reported: bool) -> Line {
    match found {
        None if surroundings::on_path("git").is_empty() => {
            Line::Fault(Fault::new("git is not on the PATH, so no session has a project", "Install git."))
        }
        None => {
            Line::Note("this folder has no git remote on a server, so its sessions have no project".into())
        }
        Some(project) if is_reported => Line::Fine(format!("this folder's project is {project}")),
        Some(project) => {
            Line::Note(format!("{project} is under none of the teams' groups, so its name stays private"))
        }
    }
}
