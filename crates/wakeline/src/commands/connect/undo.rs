//! Ends a connection.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use wakeline_launch::{Agent, OTHER_GATEWAY, Obstacle, Receipt};

use super::rewrites::{prepare, summary};
use crate::connection::queue::Queue;
use crate::connection::{Connection, Target, delivery};
use crate::private_file::Replacement;
use crate::surroundings;

pub fn undo(agent: &Agent, folder: &Path, earlier: Option<Connection>) -> Result<()> {
    let Some(earlier) = earlier else {
        writeln!(io::stdout(), "{} is not connected.", agent.title)?;
        return mention_other_gateway(agent, &Receipt::default());
    };
    let rewrites = earlier.receipt.undo()?;
    prepare(&rewrites, None)?.into_iter().try_for_each(Replacement::apply)?;
    empty_queue(agent, folder, &earlier.target)?;
    std::fs::remove_dir_all(folder).with_context(|| format!("cannot delete {}", folder.display()))?;

    let mut out = summary(&rewrites)?;
    writeln!(out, "{} is no longer connected.", agent.title)?;
    if let Some(server) = earlier.target.server() {
        writeln!(out, "Its key works until you revoke it at {}/admin/account.", server.url)?;
    }
    io::stdout().write_all(&out)?;
    mention_other_gateway(agent, &earlier.receipt)
}

/// The base URL that came before is not known, and a guess could send a credential to the wrong host.
fn mention_other_gateway(agent: &Agent, undone: &Receipt) -> Result<()> {
    if (agent.survey)(&undone.outside(&surroundings::setup(&[])?)).err() == Some(Obstacle::AlreadyRecorded) {
        writeln!(io::stdout(), "But {OTHER_GATEWAY}.")?;
    }
    Ok(())
}

/// Events go only where they were meant to.
pub fn empty_queue(agent: &Agent, folder: &Path, target: &Target) -> Result<()> {
    let queue = Queue::of(folder);
    let _turn = queue.turn()?;
    if let Err(error) = delivery::deliver(agent, &queue, target) {
        writeln!(
            io::stderr(),
            "wakeline: dropping {} hook events that waited: {error:#}",
            queue.files().len()
        )?;
    }
    Ok(queue.clear()?)
}
