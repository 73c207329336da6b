//! Where a session ran and what ran it. Requests and declarations each make claims, and the best one stands.

use serde::{Deserialize, Serialize};
use wakeline_core::{Inherited, Machine, Name, Origin, Source, Sources, Time};

/// The lower rank wins, and then the earlier.
type Claim<T> = Option<(u8, Time, T)>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attribution {
    /// The agent API can say of these two that there is none.
    project: Claim<Option<Name>>,
    agent_type: Claim<Option<Name>>,
    namespace: Claim<Name>,
    machine: Claim<Machine>,
    environment: Claim<Name>,
    definition: Claim<Name>,
}

impl Attribution {
    pub fn of(origin: &Origin, definition: Option<&Name>, sources: Sources, at: Time) -> Self {
        let is_explicit = sources.contains(Source::AgentApi);
        let rank =
            if is_explicit { 0 } else { sources.iter().next().map_or(u8::MAX, |source| 1 + source as u8) };
        let claim = |name: Option<&Name>| name.map(|name| (rank, at, name.clone()));
        let or_none =
            |name: Option<&Name>| (is_explicit || name.is_some()).then(|| (rank, at, name.cloned()));
        Self {
            project: or_none(
                origin.project.as_ref().filter(|_| !origin.inherited.contains(Inherited::Project)),
            ),
            agent_type: or_none(origin.agent.as_ref().filter(|_| origin.is_coding_agent)),
            namespace: claim(origin.namespace.as_ref()),
            machine: origin.machine.map(|machine| (rank, at, machine)),
            environment: claim(origin.environment.as_ref()),
            definition: claim(definition),
        }
    }

    pub fn merge(&mut self, other: Self) {
        fn best<T: Ord>(ours: &mut Claim<T>, theirs: Claim<T>) {
            *ours = ours.take().into_iter().chain(theirs).min();
        }
        best(&mut self.project, other.project);
        best(&mut self.agent_type, other.agent_type);
        best(&mut self.namespace, other.namespace);
        best(&mut self.machine, other.machine);
        best(&mut self.environment, other.environment);
        best(&mut self.definition, other.definition);
    }

    pub fn project(&self) -> Option<&Name> {
        self.project.as_ref()?.2.as_ref()
    }

    /// `None` for one of the organisation's own agents.
    pub fn agent_type(&self) -> Option<&Name> {
        self.agent_type.as_ref()?.2.as_ref()
    }

    pub fn namespace(&self) -> Option<&Name> {
        Some(&self.namespace.as_ref()?.2)
    }

    pub fn machine(&self) -> Option<Machine> {
        Some(self.machine.as_ref()?.2)
    }

    pub fn environment(&self) -> Option<&Name> {
        Some(&self.environment.as_ref()?.2)
    }

    pub fn definition(&self) -> Option<&Name> {
        Some(&self.definition.as_ref()?.2)
    }
}
