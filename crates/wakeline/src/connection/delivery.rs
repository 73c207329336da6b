//! Takes the events in an agent's queue to its server, or to the local database.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http::{Method, StatusCode};
use serde_json::Value;
use wakeline_console::{HookBatch, HookEvent, HookReceipt};
use wakeline_core::{Caller, Clock, Credential, IdentityId, Machine, Name, OwnerId, OwnerKey};
use wakeline_launch::Agent;

use super::Target;
use super::queue::{Place, Queue, Waiting};
use crate::config::Config;
use crate::deployment::Deployment;
use crate::remote::{self, Remote};
use crate::workplace;

/// An agent may write a turn's last lines just after its hook has run.
const TRANSCRIPT_DELAY: Duration = Duration::from_millis(300);

/// A target that has been reached, and what may be reported to it.
pub struct Recipient {
    pub owner: Name,
    owner_id: OwnerId,
    pub key: OwnerKey,
    pub project_roots: Option<Vec<Name>>,
    sink: Sink,
}

enum Sink {
    Server(Remote),
    Local(Arc<Deployment>, Caller),
}

impl Recipient {
    pub fn reach(target: &Target) -> Result<Self> {
        match target {
            Target::Server(server) => {
                let remote = server.remote()?;
                let me = remote::briefly(remote.me())?;
                let key = OwnerKey::from_credential(&Credential::new(me.fingerprint_key));
                Ok(Self {
                    owner: me.name.unwrap_or_default(),
                    owner_id: me.owner,
                    key: key.with_context(|| format!("{} is not a Wakeline server", server.url))?,
                    project_roots: me.project_roots,
                    sink: Sink::Server(remote),
                })
            }
            Target::Local(path) => {
                let deployment = Deployment::open(Config::find(path.clone())?, Clock::system())?;
                let people = deployment.directory()?.people();
                let user = deployment.local_user(&people, None)?;
                let caller = deployment.config.caller(&people, user, &deployment.secret()?);
                Ok(Self {
                    owner: user.name.clone(),
                    owner_id: user.id,
                    key: caller.key.clone(),
                    project_roots: workplace::project_roots(&deployment.config, &people),
                    sink: Sink::Local(deployment, caller),
                })
            }
        }
    }

    /// Whether it ignores what this agent's hooks say on this machine, in this project.
    pub fn has_revoked(&self, agent: &Agent, project: Option<&Name>, machine: Machine) -> Result<bool> {
        let id = IdentityId::of(self.owner_id, project, &agent.harness.into(), machine);
        match &self.sink {
            Sink::Server(remote) => match remote::briefly(remote.ask::<Value>(
                Method::GET,
                &format!("identities/{id}"),
                Vec::new(),
            )) {
                Err(error) if remote::status_of(&error) == Some(StatusCode::NOT_FOUND) => Ok(false),
                identity => Ok(identity?["state"] == "revoked"),
            },
            Sink::Local(deployment, _) => {
                Ok(deployment.store.identity(id)?.is_some_and(|found| found.identity.revoked_at.is_some()))
            }
        }
    }

    fn send(&self, events: Vec<HookEvent>) -> Result<()> {
        let machine_fingerprint = workplace::machine(&self.key);
        let batch = HookBatch { sent_at: Clock::system().now(), machine_fingerprint, events };
        match &self.sink {
            Sink::Server(remote) => {
                remote::briefly(remote.ask::<HookReceipt>(Method::POST, "hooks", serde_json::to_vec(&batch)?))
                    .map(drop)
            }
            Sink::Local(deployment, caller) => {
                batch.records(caller, batch.sent_at).iter().for_each(|record| deployment.spool.push(record));
                Ok(deployment.spool.drain(&deployment.store)?)
            }
        }
    }
}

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
            Place::Project(project) => project
                .clone()
                .filter(|project| workplace::is_under(project, recipient.project_roots.as_deref())),
            Place::Folder(_) => None,
        },
    };
    for batch in events.chunks(HookBatch::MAX_EVENTS) {
        recipient.send(batch.iter().map(event).collect())?;
        batch.iter().try_for_each(|(file, _)| fs::remove_file(file))?;
    }
    match &recipient.sink {
        Sink::Local(deployment, _) => import(&deployment.config.path, &events),
        Sink::Server(_) => Ok(()),
    }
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
