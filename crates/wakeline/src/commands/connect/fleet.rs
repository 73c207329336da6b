//! The files that `connect` would write for a new user, as templates.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use wakeline_launch::{Agent, Proposal, Receipt, Setup};

use crate::connection::delivery::Recipient;
use crate::connection::{self, Connection, Server, Target};

const KEY: &str = "{{WAKELINE_KEY}}";
/// Absolute, so that no file of this machine is taken for one in it.
const HOME: &str = "/{{HOME}}";
const PROGRAM: &str = "wakeline";

pub fn print(agent: &Agent, server: Option<Server>) -> Result<()> {
    let setup = Setup { home: HOME.into(), cwd: HOME.into(), root: HOME.into(), ..Setup::default() };
    let recipient = server.clone().map(|server| Recipient::reach(&Target::Server(server))).transpose()?;
    let reached = server.as_ref().zip(recipient.as_ref()).map(|(server, recipient)| (server, recipient, KEY));
    let hook = [PROGRAM, "hook", agent.name].map(String::from).into();
    let Proposal { rewrites, receipt } = super::propose(agent, &setup, hook, reached, &Receipt::default())?;

    receipt.notes.iter().try_for_each(|note| writeln!(io::stderr(), "{note}"))?;
    let target = server.map_or_else(Target::default, |server| Target::Server(Server { key: KEY.into(), ..server }));
    let saved = serde_json::to_string(&Connection { target, program: PROGRAM.into(), receipt })?;
    let folder = Path::new(HOME).join(".local/share/wakeline/connections").join(agent.name);
    let files = rewrites.into_iter().filter_map(|file| Some((file.path, file.new?)));
    for (path, text) in files.chain([(folder.join(connection::FILE_NAME), saved)]) {
        let block = format!("==> {} <==\n{}\n", path.display(), text.trim_end());
        writeln!(io::stdout(), "{}", block.replace(HOME, &HOME[1..]))?;
    }
    Ok(())
}
