//! Where a session ran and what ran it. Requests and declarations each make claims, and the best one stands.

use serde::{Deserialize, Serialize};
use wakeline_core::{Inherited, Machine, Name, Origin, Source, Sources, Time};

/// The lower rank wins, and then the earlier.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Claim<T> {
    rank: u8,
    at: Time,
    value: T,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attribution {
    /// The agent API can say of these two that there is none.
    project: Option<Claim<Option<Name>>>,
    agent_type: Option<Claim<Option<Name>>>,
    namespace: Option<Claim<Name>>,
    machine: Option<Claim<Machine>>,
    environment: Option<Claim<Name>>,
    definition: Option<Claim<Name>>,
}

impl Attribution {
    pub fn of(origin: &Origin, definition: Option<&Name>, sources: Sources, at: Time) -> Self {
        let is_explicit = sources.contains(Source::AgentApi);
        let rank =
            if is_explicit { 0 } else { sources.iter().next().map_or(u8::MAX, |source| 1 + source as u8) };
        let claim = |name: Option<&Name>| name.map(|name| Claim { rank, at, value: name.clone() });
        let or_none = |name: Option<&Name>| {
            (is_explicit || name.is_some()).then(|| Claim { rank, at, value: name.cloned() })
        };
        Self {
            project: or_none(
                origin.project.as_ref().filter(|_| !origin.inherited.contains(Inherited::Project)),
            ),
            agent_type: or_none(origin.agent.as_ref().filter(|_| origin.is_coding_agent)),
            namespace: claim(origin.namespace.as_ref()),
            machine: origin.machine.map(|value| Claim { rank, at, value }),
            environment: claim(origin.environment.as_ref()),
            definition: claim(definition),
        }
    }

    pub fn merge(&mut self, other: Self) {
        fn best<T: Ord>(ours: &mut Option<Claim<T>>, theirs: Option<Claim<T>>) {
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
        self.project.as_ref()?.value.as_ref()
    }

    /// `None` for one of the organisation's own agents.
    pub fn agent_type(&self) -> Option<&Name> {
        self.agent_type.as_ref()?.value.as_ref()
    }

    pub fn namespace(&self) -> Option<&Name> {
        Some(&self.namespace.as_ref()?.value)
    }

    pub fn machine(&self) -> Option<Machine> {
        Some(self.machine.as_ref()?.value)
    }

    pub fn environment(&self) -> Option<&Name> {
        Some(&self.environment.as_ref()?.value)
    }

    pub fn definition(&self) -> Option<&Name> {
        Some(&self.definition.as_ref()?.value)
    }
}
