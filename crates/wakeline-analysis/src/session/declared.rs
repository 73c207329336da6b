//! All that hooks, transcripts and the agent API have said of one conversation. It comes out the same in any order.

use serde::{Deserialize, Serialize};
use wakeline_core::{
    CallerKind, ConversationId, Declaration, Event, Name, Origin, OwnerId, SessionId, Source, Sources,
    Status, Tags, Time,
};

use super::{Attribution, IDLE_GAP, Lane, Session, Totals};

/// These tell their hooks a session's id, and by themselves never send it to the model.
const UNNAMED_ON_THE_WIRE: [&str; 2] = ["gemini-cli", "pi"];
const MAX_EVENTS: usize = 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declarations {
    pub owner: OwnerId,
    pub caller: CallerKind,
    pub external_id: Name,
    pub declared: Declared,
    first: First,
    last: (Time, Event),
    /// In order. They are kept only where they decide which requests are the conversation's.
    events: Vec<(Time, Event)>,
}

/// How things stood at the first declaration.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct First {
    at: Time,
    team: Option<Name>,
    agent: Option<Name>,
}

/// What each of the conversation's sessions is told.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    pub attribution: Attribution,
    pub status: Status,
    pub sources: Sources,
    /// More was heard of it than starts and ends.
    pub was_active: bool,
}

/// How sure it is that a conversation was going on.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub enum Overlap {
    /// It was not heard from again, so it may have been killed.
    Likely,
    Certain,
}

pub fn is_unnamed_on_the_wire(agent: Option<&Name>) -> bool {
    agent.is_some_and(|agent| UNNAMED_ON_THE_WIRE.contains(&agent.as_str()))
}

impl Declarations {
    /// `None` when it names no session.
    pub fn of(Declaration { source, origin, at, event, definition }: &Declaration) -> Option<Self> {
        let sources = (*source).into();
        Some(Self {
            owner: origin.owner,
            caller: origin.caller,
            external_id: origin.external_session.clone()?,
            declared: Declared {
                attribution: Attribution::of(origin, definition.as_ref(), sources, *at),
                status: event.status(),
                sources,
                was_active: *event == Event::Active,
            },
            first: First { at: *at, team: origin.team.clone(), agent: origin.agent.clone() },
            last: (*at, *event),
            events: Vec::from_iter(is_unnamed_on_the_wire(origin.agent.as_ref()).then_some((*at, *event))),
        })
    }

    pub fn merge(&mut self, other: Self) {
        self.first = other.first.min(self.first.clone());
        self.last = self.last.max(other.last);
        self.declared.attribution.merge(other.declared.attribution);
        self.declared.status = self.last.1.status();
        self.declared.sources |= other.declared.sources;
        self.declared.was_active |= other.declared.was_active;
        self.events.extend(other.events);
        self.events.sort_unstable();
        self.events.dedup();
        self.thin_out();
    }

    /// Past the limit, the oldest events go. First are those within a stretch of work, which their neighbours imply.
    fn thin_out(&mut self) {
        let Some(excess @ 1..) = self.events.len().checked_sub(MAX_EVENTS) else { return };
        let implied = self.events.array_windows().filter_map(|[(_, before), one, (_, after)]| {
            (before.status() == Status::Running && one.1 == Event::Active && *after != Event::Started)
                .then_some(*one)
        });
        let implied: Vec<_> = implied.take(excess).collect();
        self.events.retain(|one| implied.binary_search(one).is_err());
        self.events.drain(..excess - implied.len());
    }

    /// The agent API's last word. That can also say that there is no project or agent type, so it repeats both.
    pub fn ending(&self, event: Event, now: Time) -> Declaration {
        let said = &self.declared.attribution;
        let origin = Origin {
            owner: self.owner,
            caller: self.caller,
            team: self.first.team.clone(),
            agent: self.agent().cloned(),
            is_coding_agent: said.agent_type().is_some(),
            external_session: Some(self.external_id.clone()),
            project: said.project().cloned(),
            ..Origin::default()
        };
        Declaration {
            source: Source::AgentApi,
            origin,
            at: now.max(self.last_heard_at()),
            event,
            definition: None,
        }
    }

    pub fn id(&self) -> SessionId {
        SessionId::declared(self.owner, &self.external_id)
    }

    pub fn agent(&self) -> Option<&Name> {
        self.declared.attribution.agent_type().or(self.first.agent.as_ref())
    }

    pub fn started_at(&self) -> Time {
        self.first.at
    }

    pub fn last_heard_at(&self) -> Time {
        self.last.0
    }

    /// The span in which requests with no session id may be its own.
    pub fn reach(&self) -> Option<(Time, Time)> {
        Some((self.events.first()?.0, self.events.last()?.0 + IDLE_GAP))
    }

    /// The span in which new events, with this [`reach`](Self::reach), can change what it overlaps.
    pub fn around(&self, (from, until): (Time, Time)) -> (Time, Time) {
        let times = || self.events.iter().map(|(time, _)| *time);
        let next = times().find(|time| *time > until - IDLE_GAP);
        (times().rfind(|time| *time < from).unwrap_or(from), next.map_or(until, |next| next.max(until)))
    }

    /// Whether its agent was running at `at`. A start after a silence is a new process.
    pub fn overlap(&self, at: Time) -> Option<Overlap> {
        let next = self.events.partition_point(|(time, _)| *time < at);
        let (since, last) = match (self.events.get(next), next.checked_sub(1)) {
            (Some((time, _)), _) if *time == at => return Some(Overlap::Certain),
            (_, before) => self.events[before?],
        };
        match self.events.get(next) {
            _ if last.status() != Status::Running => None,
            Some((_, event)) if *event != Event::Started => Some(Overlap::Certain),
            _ => (at <= since + IDLE_GAP).then_some(Overlap::Likely),
        }
    }

    /// The one session of a conversation that has no requests.
    pub fn session(&self) -> Session {
        Session {
            id: self.id(),
            lane: Lane {
                conversation: ConversationId::of(self.owner, self.agent(), Some(&self.external_id)),
                // No request is ever placed in it.
                variant: i64::MIN,
            },
            owner: self.owner,
            caller: self.caller,
            agent: self.agent().cloned(),
            external_id: Some(self.external_id.clone()),
            tags: Tags::default(),
            totals: Totals::of_no_requests(self.started_at(), self.last_heard_at(), self.first.team.clone()),
            declared: Some(self.declared.clone()),
        }
    }
}
