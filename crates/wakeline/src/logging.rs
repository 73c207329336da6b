//! The log goes to standard error. It never holds a prompt, a path of a request, a header or a credential.

use std::io::{self, Write};

use parking_lot::Mutex;
use tracing::Level;

const MAX_HELD_BYTES: usize = 16 << 10;

/// `Some` while another program has the terminal.
static HELD: Mutex<Option<Vec<u8>>> = Mutex::new(None);

pub fn start() {
    tracing_subscriber::fmt().with_max_level(Level::INFO).with_target(false).with_writer(|| Sink).init();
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
