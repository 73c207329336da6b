//! Where the key for a server comes from.

use std::io::{self, BufRead, IsTerminal, Read};

use anyhow::{Context, Result, ensure};
use wakeline_core::Credential;
use wakeline_gateway::BaseUrl;
use wakeline_launch::AGENTS;

use crate::account::Account;
use crate::connection::{Connection, Server, sign_in};
use crate::remote::{self, KEY_VARIABLE, Remote};

const MAX_BYTES: u64 = 4096;

/// The one that is given, else one that `preferred` or another agent has for this server, and that works.
pub fn known(url: &BaseUrl, is_on_stdin: bool, preferred: Option<&Server>) -> Result<Option<String>> {
    let given = if is_on_stdin {
        let mut line = String::new();
        io::stdin().lock().take(MAX_BYTES).read_line(&mut line).context("cannot read the key")?;
        Some(line)
    } else {
        remote::key_in_environment()
    };
    if let Some(given) = given {
        let key = given.trim_start_matches('\u{feff}').trim();
        // Agents' settings give other characters a meaning.
        let is_plain =
            !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+/=~".contains(c));
        ensure!(is_plain, "the key must be one line of letters, digits and any of - _ . + / = ~");
        ensure!(
            is_accepted(url, key)?,
            "{url} does not accept the key {}. It must be a gateway key, and not an admin token. Give none to sign in \
             through a browser",
            if is_on_stdin { "on standard input".into() } else { format!("in {KEY_VARIABLE}") }
        );
        return Ok(Some(key.into()));
    }

    let others = AGENTS.iter().filter_map(|agent| Connection::load(&Connection::folder(agent).ok()?).ok()?);
    let saved =
        preferred.cloned().into_iter().chain(others.filter_map(|other| other.target.server().cloned()));
    for server in saved.filter(|server| server.url == url.to_string()) {
        if is_accepted(url, &server.key)? {
            return Ok(Some(server.key));
        }
    }
    Ok(None)
}

/// Signing in waits for a person, and a script has none.
pub fn new(url: &BaseUrl) -> Result<String> {
    ensure!(
        io::stdin().is_terminal() || io::stderr().is_terminal(),
        "there is no key for {url}, and no terminal to sign in from. Create one at {url}/admin/account, and give it \
         in {KEY_VARIABLE} or with --key-stdin"
    );
    sign_in::new_key(url)
}

fn is_accepted(url: &BaseUrl, key: &str) -> Result<bool> {
    match Account::at(&Remote::new(url.clone(), Credential::new(key))?) {
        Err(error) if remote::status_of(&error) == Some(http::StatusCode::UNAUTHORIZED) => Ok(false),
        answer => answer.map(|_| true),
    }
}
