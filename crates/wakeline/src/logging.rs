//! The log goes to standard error. It never holds a prompt, a path of a request, a header or a credential.

use std::io::{self, Write};

use parking_lot::Mutex;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const MAX_HELD_BYTES: usize = 16 << 10;

/// `Some` while another program has the terminal.
static HELD: Mutex<Option<Vec<u8>>> = Mutex::new(None);

pub fn start() {
    // Libraries make no such promise: the AWS one quotes access key ids and a credential process's output.
    let only_ours = Targets::new().with_target("wakeline", Level::INFO);
    tracing_subscriber::fmt().with_target(false).with_writer(|| Sink).finish().with(only_ours).init();
}

/// Keeps lines back until [`release`], so that they do not land in the middle of an agent's screen.
pub fn hold() {
    *HELD.lock() = Some(Vec::new());
}

pub fn release() {
    _ = io::stderr().write_all(&HELD.lock().take().unwrap_or_default());
}

struct Sink;

impl Write for Sink {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        match &mut *HELD.lock() {
            Some(held) if held.len() < MAX_HELD_BYTES => held.write(line),
            Some(_) => Ok(line.len()),
            None => io::stderr().write(line),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
