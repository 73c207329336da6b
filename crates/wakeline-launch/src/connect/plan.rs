//! The changes that an agent's module asks for, and what the user should know of them.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::change::Change;
use super::{FindRelay, OTHER_GATEWAY, Relay};
use crate::{Obstacle, Survey};

#[derive(Default)]
pub(crate) struct Plan {
    pub changes: Vec<(PathBuf, Change)>,
    pub base_url: Option<String>,
    pub notes: Vec<String>,
}

impl Plan {
    pub fn set(&mut self, file: &Path, path: &[&str], value: impl Into<Value>) {
        let path = path.iter().map(|key| String::from(*key)).collect();
        self.changes.push((file.into(), Change::Set { path, value: value.into() }));
    }

    pub fn hook(&mut self, file: &Path, event: &str, handler: &Value) {
        self.changes.push((file.into(), Change::Hook { event: event.into(), handler: handler.clone() }));
    }

    /// `None`, with a note, where the agent's traffic must be left as it is.
    pub fn surveyed(&mut self, survey: Result<Survey, Obstacle>) -> Result<Option<Survey>, Obstacle> {
        match survey {
            Err(unreadable @ Obstacle::Unreadable(_)) => Err(unreadable),
            Err(Obstacle::AlreadyRecorded) => {
                self.leave_traffic(&OTHER_GATEWAY);
                Ok(None)
            }
            survey => Ok(survey.inspect_err(|obstacle| self.leave_traffic(obstacle)).ok()),
        }
    }

    /// The same, for an agent with one upstream.
    pub fn relayed(
        &mut self,
        survey: Result<Survey, Obstacle>,
        find: &FindRelay<'_>,
    ) -> Result<Option<(Survey, Relay)>, Obstacle> {
        let Some(survey) = self.surveyed(survey)? else { return Ok(None) };
        let found = survey.upstreams.first().map(find);
        let relay = found.and_then(|found| found.inspect_err(|reason| self.leave_traffic(reason)).ok());
        if relay.as_ref().is_some_and(|relay| relay.holds_key) {
            self.notes.push("The server's own provider key pays for its requests.".into());
        }
        Ok(relay.map(|relay| (survey, relay)))
    }

    pub fn leave_traffic(&mut self, reason: &dyn std::fmt::Display) {
        self.notes.push(format!("Only hooks are set up, and its requests go where they did: {reason}."));
    }
}
