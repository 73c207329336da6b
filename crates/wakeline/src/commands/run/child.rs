//! Runs the agent as a shell would.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::Result;
use tokio::process::Command;
use wakeline_launch::Launch;

use crate::signals::{self, Signals};
use crate::{surroundings, waiting};

/// The statuses that a shell gives.
pub const CANNOT_START: u8 = 126;
pub const NOT_FOUND: u8 = 127;

/// Gives its exit status. Until then, signals are passed on to it.
pub fn wait_for(program: &OsStr, launch: Launch) -> Result<u8> {
    // By itself, Windows would look only for an `.exe`.
    let found = cfg!(windows).then(|| surroundings::on_path(program).into_iter().next()).flatten();
    let mut command = Command::new(found.unwrap_or_else(|| program.into()));
    command.args(&launch.args).envs(&launch.env);
    waiting::runtime()?.block_on(async {
        let mut signals = Signals::stops_and_hangups()?;
        let mut child = match command.spawn() {
            Ok(child) => child,
            Err(cause) => {
                writeln!(io::stderr(), "wakeline: cannot start {}: {cause}", Path::new(program).display())?;
                return Ok(if cause.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_START });
            }
        };
        loop {
            tokio::select! {
                status = child.wait() => return Ok(signals::exit_code(status?)),
                signal = signals.next() => if let Some(id) = child.id() { signals::pass_on(signal, id) },
            }
        }
    })
}
