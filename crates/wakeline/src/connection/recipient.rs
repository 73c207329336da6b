//! A connection's target, once it has been reached.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use http::StatusCode;
use serde_json::Value;
use wakeline_console::{HookBatch, HookEvent, HookReceipt};
use wakeline_core::{Clock, IdentityId, Machine, Name, OwnerKey};
use wakeline_launch::Agent;

use super::Target;
use crate::account::Account;
use crate::config::Config;
use crate::deployment::Deployment;
use crate::remote::{self, Remote};
use crate::workplace;

pub struct Recipient {
    pub account: Account,
    sink: Sink,
}

enum Sink {
    Server(Box<Remote>),
    Local(Arc<Deployment>),
}

impl Recipient {
    pub fn reach(target: &Target) -> Result<Self> {
        Ok(match target {
            Target::Server(server) => {
                let remote = server.remote()?;
                Self { account: Account::at(&remote)?, sink: Sink::Server(Box::new(remote)) }
            }
            Target::Local(path) => {
                let deployment = Deployment::open(Config::find(path.clone())?, Clock::system())?;
                Self { account: Account::local(&deployment, None)?, sink: Sink::Local(deployment) }
            }
        })
    }

    pub fn key(&self) -> &OwnerKey {
        &self.account.caller.key
    }

    /// Whether this project's name may be reported to it.
    pub fn takes(&self, project: &Name) -> bool {
        project.is_under(self.account.project_roots.as_deref())
    }

    /// The configuration file of a local database.
    pub fn local_config(&self) -> Option<&Path> {
        match &self.sink {
            Sink::Server(_) => None,
            Sink::Local(deployment) => Some(&deployment.config.path),
        }
    }

    /// Whether it ignores what this agent's hooks say on this machine, in this project.
    pub fn has_revoked(&self, agent: &Agent, project: Option<&Name>, machine: Machine) -> Result<bool> {
        let id = IdentityId::of(self.account.caller.owner, project, &agent.harness.into(), machine);
        match &self.sink {
            Sink::Server(remote) => match remote.get::<Value>(&format!("identities/{id}")) {
                Err(error) if remote::status_of(&error) == Some(StatusCode::NOT_FOUND) => Ok(false),
                identity => Ok(identity?["state"] == "revoked"),
            },
            Sink::Local(deployment) => {
                Ok(deployment.store.identity(id)?.is_some_and(|found| found.identity.revoked_at.is_some()))
            }
        }
    }

    pub fn send(&self, events: Vec<HookEvent>) -> Result<()> {
        let machine_fingerprint = workplace::machine(self.key());
        let batch = HookBatch { sent_at: Clock::system().now(), machine_fingerprint, events };
        match &self.sink {
            Sink::Server(remote) => {
                remote.post::<HookReceipt>("hooks", serde_json::to_vec(&batch)?).map(drop)
            }
            Sink::Local(deployment) => {
                for record in batch.records(&self.account.caller, batch.sent_at) {
                    deployment.spool.push(&record);
                }
                Ok(deployment.spool.drain(&deployment.store)?)
            }
        }
    }
}
