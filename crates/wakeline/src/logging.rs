//! The log goes to standard error. It never holds a prompt, a path of a request, a header or a credential.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

const MAX_HELD_BYTES: usize = 16 << 10;
const MAX_QUEUED_LINES: usize = 4096;
const LAST_LINES_TIMEOUT: Duration = Duration::from_secs(1);

static OUTLET: Mutex<Outlet> = Mutex::new(Outlet::Direct);
static IS_JSON: AtomicBool = AtomicBool::new(false);
static DROPPED: AtomicU64 = AtomicU64::new(0);

#[derive(clap::Args)]
#[command(next_help_heading = "Log")]
pub struct Options {
    /// `json` writes one object a line
    #[arg(
        long,
        global = true,
        env = "WAKELINE_LOG_FORMAT",
        value_name = "FORMAT",
        ignore_case = true,
        default_value = "text"
    )]
    log_format: Format,
    /// `debug` adds a line for each request
    #[arg(
        long,
        global = true,
        env = "WAKELINE_LOG_LEVEL",
        value_name = "LEVEL",
        ignore_case = true,
        default_value = "info"
    )]
    log_level: Level,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    #[value(alias = "")]
    Text,
    Json,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Level {
    Error,
    #[value(alias = "warning")]
    Warn,
    #[value(alias = "")]
    Info,
    Debug,
}

enum Outlet {
    Direct,
    /// Another program has the terminal.
    Held(Vec<u8>),
    Queued(SyncSender<Vec<u8>>),
}

pub fn start(options: &Options) {
    let level = match options.log_level {
        Level::Error => LevelFilter::ERROR,
        Level::Warn => LevelFilter::WARN,
        Level::Info => LevelFilter::INFO,
        Level::Debug => LevelFilter::DEBUG,
    };
    // Libraries make no such promise: the AWS one quotes access key ids and a credential process's output.
    let only_ours = Targets::new().with_target("wakeline", level);
    let lines = tracing_subscriber::fmt().with_max_level(level).with_target(false).with_writer(|| Sink);
    IS_JSON.store(options.log_format == Format::Json, Ordering::Relaxed);
    match options.log_format {
        Format::Text => lines.finish().with(only_ours).init(),
        Format::Json => lines.json().flatten_event(true).finish().with(only_ours).init(),
    }
}

/// Whether a program reads the output, which must then hold nothing but the log.
pub fn is_json() -> bool {
    IS_JSON.load(Ordering::Relaxed)
}

pub fn dropped() -> u64 {
    DROPPED.load(Ordering::Relaxed)
}

/// Keeps lines back until [`release`], so that they do not land in the middle of an agent's screen.
pub fn hold() {
    *OUTLET.lock() = Outlet::Held(Vec::new());
}

pub fn release() {
    if let Outlet::Held(lines) = std::mem::replace(&mut *OUTLET.lock(), Outlet::Direct) {
        _ = io::stderr().write_all(&lines);
    }
}

/// While it lives, a thread of its own writes the lines, so that a reader that has stopped cannot stop traffic.
pub struct Background(Receiver<()>);

impl Background {
    pub fn start() -> io::Result<Self> {
        let ((queue, lines), (written, done)) =
            (mpsc::sync_channel::<Vec<u8>>(MAX_QUEUED_LINES), mpsc::channel());
        thread::Builder::new().name("log".into()).spawn(move || {
            lines.iter().for_each(|line| _ = io::stderr().write_all(&line));
            written.send(())
        })?;
        *OUTLET.lock() = Outlet::Queued(queue);
        Ok(Self(done))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        release();
        _ = self.0.recv_timeout(LAST_LINES_TIMEOUT);
    }
}

struct Sink;

impl Write for Sink {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        match &mut *OUTLET.lock() {
            Outlet::Direct => return io::stderr().write(line),
            Outlet::Held(held) if held.len() < MAX_HELD_BYTES => held.extend(line),
            Outlet::Queued(queue) if queue.try_send(line.into()).is_ok() => {}
            _ => _ = DROPPED.fetch_add(1, Ordering::Relaxed),
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
