//! The files that `connect` would write for a new user, as templates.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use wakeline_launch::{Agent, Proposal, Receipt, Setup};

use super::proposal::propose;
use crate::account::Account;
use crate::connection::relays::Relays;
use crate::connection::{self, Connection, Mode, Server, Target};

const KEY: &str = "{{WAKELINE_KEY}}";
/// Absolute, so that no file of this machine is taken for one in it.
const HOME: &str = "/{{HOME}}";
const PROGRAM: &str = "wakeline";

/// With a `key`, the files fit the server's providers.
pub fn print(agent: &Agent, server: Option<(String, Mode)>, key: Option<String>) -> Result<()> {
    let setup = Setup { home: HOME.into(), cwd: HOME.into(), root: HOME.into(), ..Setup::default() };
    let server = server.map(|(url, mode)| Server { url, mode, key: KEY.into() });
    let relays = server.as_ref().map(|server| relays(server, key)).transpose()?;
    let hook = [PROGRAM, "hook", agent.name].map(String::from).into();
    let Proposal { rewrites, receipt } =
        propose(agent, &setup, hook, server.as_ref().zip(relays.as_ref()), &Receipt::default())?;

    receipt.notes.iter().try_for_each(|note| writeln!(io::stderr(), "{note}"))?;
    let target = server.map_or_else(Target::default, Target::Server);
    let saved = serde_json::to_string(&Connection { target, program: PROGRAM.into(), receipt })?;
    let folder = Path::new(HOME).join(".local/share/wakeline/connections").join(agent.name);
    let files = rewrites.into_iter().filter_map(|file| Some((file.path, file.new?)));
    for (path, text) in files.chain([(folder.join(connection::FILE_NAME), saved)]) {
        let block = format!("==> {} <==\n{}\n", path.display(), text.trim_end());
        writeln!(io::stdout(), "{}", block.replace(HOME, &HOME[1..]))?;
    }
    Ok(())
}

fn relays(server: &Server, key: Option<String>) -> Result<Relays> {
    if let Some(key) = key {
        let server = Server { key, ..server.clone() };
        return Relays::of(&server, &Account::at(&server.remote()?)?.caller.key);
    }
    if let Mode::Gateway { .. } = server.mode {
        let assumption =
            "these files assume the starter configuration's providers. Set WAKELINE_KEY to ask the server";
        writeln!(io::stderr(), "wakeline: {assumption}")?;
    }
    Relays::assumed(server)
}
