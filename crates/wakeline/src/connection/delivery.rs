//! Takes the events in an agent's queue to its server, or to the local database.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use wakeline_console::{HookBatch, HookEvent};
use wakeline_launch::Agent;

use super::Target;
use super::queue::{Place, Queue, Waiting};
use super::recipient::Recipient;
use crate::workplace;

/// An agent may write a turn's last lines just after its hook has run.
const TRANSCRIPT_DELAY: Duration = Duration::from_millis(300);

/// The caller must hold the queue's turn. What cannot be delivered stays for the next try.
pub fn deliver(agent: &Agent, queue: &Queue, target: &Target) -> Result<()> {
    let mut events = queue.read()?;
    if events.is_empty() {
        return Ok(());
    }
    find_projects(&mut events)?;
    let recipient = Recipient::reach(target)?;
    let event = |(_, waiting): &(PathBuf, Waiting)| HookEvent {
        agent_type: agent.harness.into(),
        session_id: waiting.session.clone(),
        event: waiting.event,
        at: waiting.at,
        project: match &waiting.place {
            Place::Project(project) => project.clone().filter(|project| recipient.takes(project)),
            Place::Folder(_) => None,
        },
    };
    for batch in events.chunks(HookBatch::MAX_EVENTS) {
        recipient.send(batch.iter().map(event).collect())?;
        batch.iter().try_for_each(|(file, _)| fs::remove_file(file))?;
    }
    recipient.local_config().map_or(Ok(()), |config| import(config, &events))
}

/// With no gateway, requests are known only from transcripts. Importing is incremental, so one that fails is made
/// up for at the end of the next turn.
fn import(config: &Path, events: &[(PathBuf, Waiting)]) -> Result<()> {
    let paths: BTreeSet<_> = events.iter().flat_map(|(_, waiting)| &waiting.transcript).collect();
    if paths.is_empty() {
        return Ok(());
    }
    std::thread::sleep(TRANSCRIPT_DELAY);
    let present: Vec<_> = paths.into_iter().filter(|path| path.exists()).collect();
    // With no path it would import all history.
    if !present.is_empty() {
        let mut import = Command::new(std::env::current_exe()?);
        let done =
            import.arg("--config").arg(config).arg("import").args(present).stdin(Stdio::null()).output()?;
        ensure!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr).trim());
    }
    Ok(())
}

fn find_projects(events: &mut [(PathBuf, Waiting)]) -> Result<()> {
    let mut known = HashMap::new();
    for (file, waiting) in events {
        if let Place::Folder(folder) = &waiting.place {
            let project = known.entry(folder.clone()).or_insert_with(|| workplace::project(folder, None));
            waiting.place = Place::Project(project.clone());
            waiting.save(file)?;
        }
    }
    Ok(())
}
