//! An agent waits for its hook, reads its output into the prompt, and obeys its exit status. So this only queues
//! the event, says nothing, and leaves the rest to a process of its own.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Deserialize;
use wakeline_core::{Clock, Event, Name};
use wakeline_launch::Agent;

use crate::connection::queue::{Place, Queue, Waiting};
use crate::connection::{self, Connection, delivery};

/// Set by a `run` whose sessions belong to another user than local hooks would report them for.
pub const MUTED: &str = "WAKELINE_HOOKS_MUTED";
const BOM: &[u8] = "\u{feff}".as_bytes();
const DELIVER: &str = "--deliver";
/// Whatever holds it up, the agent waits no longer.
const TIME_LIMIT: Duration = Duration::from_millis(900);
/// Nor does a delivery that is stuck block those after it for good.
const DELIVERY_LIMIT: Duration = Duration::from_mins(10);

#[derive(clap::Args)]
pub struct Args {
    /// claude, codex, gemini, opencode or pi. Its hook's JSON is on standard input
    agent: String,
    /// The folder of its connection [default: the one in your data folder]
    folder: Option<PathBuf>,
}

/// The rest of what agents send, prompts and answers included, is skipped unread.
#[derive(Deserialize)]
struct Payload {
    hook_event_name: String,
    session_id: String,
    source: Option<String>,
    cwd: Option<PathBuf>,
    transcript_path: Option<PathBuf>,
    agent_transcript_path: Option<PathBuf>,
}

/// Runs the command if it is `hook`. This comes before any parser that could print, or exit with a status.
pub fn intercept() -> bool {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    let is_hook = args.first().is_some_and(|name| name == "hook")
        && !args.iter().any(|arg| arg == "--help" || arg == "-h");
    match &args[..] {
        _ if !is_hook => {}
        [_, flag, agent, folder] if flag == DELIVER => {
            quietly(DELIVERY_LIMIT, || deliver(agent, folder.as_ref()))
        }
        [_, agent, rest @ ..] => {
            run(Args { agent: agent.to_string_lossy().into(), folder: rest.first().map(PathBuf::from) });
        }
        _ => drop(run(Args { agent: String::new(), folder: None })),
    }
    is_hook
}

pub fn run(args: Args) -> ExitCode {
    quietly(TIME_LIMIT, || {
        let mut input = io::stdin().lock();
        let queued = enqueue(args, &mut input);
        // An agent may complain of a closed pipe.
        if queued.is_err() {
            _ = io::copy(&mut input, &mut io::sink());
        }
        queued
    });
    ExitCode::SUCCESS
}

fn quietly(limit: Duration, work: impl FnOnce() -> Result<()>) {
    std::panic::set_hook(Box::new(|_| std::process::exit(0)));
    std::thread::spawn(move || {
        std::thread::sleep(limit);
        std::process::exit(0);
    });
    _ = work();
}

fn enqueue(args: Args, input: impl Read) -> Result<()> {
    let at = Clock::system().now();
    let agent = Agent::named(&args.agent).context("no such agent")?;
    let mut input = BufReader::new(input);
    // PowerShell puts a byte order mark first.
    if input.fill_buf()?.starts_with(BOM) {
        input.consume(BOM.len());
    }
    let payload = Payload::deserialize(&mut serde_json::Deserializer::from_reader(input))?;
    let (event, ends_turn) = meaning(&payload).context("no event of a session")?;
    // A running agent keeps its hooks after `connect --undo`.
    let is_undone = args.folder.as_ref().is_some_and(|folder| !folder.join(connection::FILE_NAME).exists());
    let folder = args.folder.map_or_else(|| Connection::folder(&agent), Ok)?;
    let is_local =
        || Connection::load(&folder).is_ok_and(|saved| saved.unwrap_or_default().target.server().is_none());
    if is_undone || std::env::var_os(MUTED).is_some() && is_local() {
        return Ok(());
    }

    // Claude Code's `cwd` follows its shell, and a session stays in the project that it began in.
    let began_in =
        std::env::var_os("CLAUDE_PROJECT_DIR").filter(|_| agent.name == "claude").map(PathBuf::from);
    Queue::of(&folder).add(&Waiting {
        session: Name::token(&payload.session_id).context("no session id")?,
        event,
        at,
        place: began_in
            .or(payload.cwd)
            .filter(|path| path.is_absolute())
            .map_or(Place::Project(None), Place::Folder),
        transcript: payload
            .agent_transcript_path
            .or(payload.transcript_path)
            .filter(|path| ends_turn && path.is_absolute() && is_local()),
    })?;
    start_delivery(&agent, &folder)
}

/// In a process that outlives this one.
fn start_delivery(agent: &Agent, folder: &Path) -> Result<()> {
    let mut delivery = Command::new(std::env::current_exe()?);
    delivery.args(["hook", DELIVER, agent.name]).arg(std::path::absolute(folder)?);
    // Agents end a hook's whole process group.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut delivery, 0);
    #[cfg(windows)]
    {
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        // With a hidden console of its own, it outlives the agent's.
        std::os::windows::process::CommandExt::creation_flags(&mut delivery, CREATE_NO_WINDOW);
    }
    delivery.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    Ok(())
}

/// The event, and whether a turn has ended with it.
fn meaning(payload: &Payload) -> Option<(Event, bool)> {
    Some(match (&*payload.hook_event_name, payload.source.as_deref()) {
        ("SessionStart", Some("compact")) | ("UserPromptSubmit" | "BeforeAgent" | "AfterTool", _) => {
            (Event::Active, false)
        }
        ("SessionStart", _) => (Event::Started, false),
        ("Stop" | "SubagentStop" | "AfterAgent", _) => (Event::Active, true),
        ("SessionEnd", _) => (Event::Completed, true),
        _ => return None,
    })
}

fn deliver(agent: &OsString, folder: &Path) -> Result<()> {
    let (agent, queue) = (Agent::of_program(agent).context("no such agent")?, Queue::of(folder));
    let Some(_turn) = queue.turn_unless_taken()? else { return Ok(()) };
    delivery::deliver(&agent, &queue, &Connection::load(folder)?.unwrap_or_default().target)
}
