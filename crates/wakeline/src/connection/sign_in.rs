//! Gets a key from a server, through a browser on any machine.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use wakeline_console::{KeyGrant, KeyRequest};
use wakeline_core::Credential;
use wakeline_gateway::BaseUrl;

use crate::remote::{self, Remote};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

pub fn new_key(url: &BaseUrl) -> Result<String> {
    let (remote, request) =
        (Remote::new(url.clone(), Credential::new(""))?, KeyRequest::new("wakeline connect"));
    let ask = || remote.post::<KeyGrant>("keys", serde_json::to_vec(&request)?);
    ask().context("cannot sign in")?;

    let link = format!("{url}{}", request.link());
    writeln!(io::stderr(), "To sign in, open\n  {link}\nand enter the code {}", request.code())?;
    writeln!(io::stderr(), "A script can give a key instead, in WAKELINE_KEY or with --key-stdin.")?;
    if has_screen() {
        _ = webbrowser::open(&link);
    }
    let start = Instant::now();
    while start.elapsed() < KeyRequest::LIFETIME {
        std::thread::sleep(POLL_INTERVAL);
        match ask() {
            Ok(KeyGrant { key: Some(key) }) => return Ok(key),
            Err(error) if remote::status_of(&error).is_some_and(|status| status.is_client_error()) => {
                return Err(error);
            }
            // The server may be away for a moment.
            _ => {}
        }
    }
    bail!("nobody approved the sign-in within 10 minutes")
}

/// Without one, a text browser would take over the terminal and hide the code.
fn has_screen() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let has_desktop = !cfg!(target_os = "linux") || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
    io::stderr().is_terminal() && has_desktop && !is_set("SSH_CONNECTION")
}
