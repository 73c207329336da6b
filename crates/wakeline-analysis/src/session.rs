//! Groups requests into sessions. This is the only place that does.
//!
//! Requests share a [`Lane`] or they do not, whenever they arrive, and within a lane a new request can only
//! extend or join sessions. Where a late fact changes a request, or what it [`inherit`]s, its session is taken
//! apart and placed again. So any order of arrival gives the same ones.

mod activity;
mod attribution;
mod declared;
pub mod inherit;
mod succession;
mod totals;

use std::hash::Hasher;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wakeline_core::{CallerKind, ConversationId, Name, OwnerId, Request, SessionId, Sources, Tags, Time};
use xxhash_rust::xxh3::Xxh3Default;

pub use self::activity::{ACTIVE_GAP, Activity};
pub use self::attribution::Attribution;
pub use self::declared::{Declarations, Declared, is_unnamed_on_the_wire};
pub use self::succession::{Former, pass_on_ids};
pub use self::totals::{Spend, Totals};
use crate::price::PricedRequest;

/// A longer silence ends a session.
pub const IDLE_GAP: Duration = Duration::from_secs(30 * 60);
/// Changes when the same requests would be grouped differently.
pub const BOUNDARY_VERSION: u32 = 1;

/// Requests that would be one session if none of them were far apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Lane {
    pub conversation: ConversationId,
    /// Stands for the tags and, with no session id, for the UTC day: an agent that never idles must still end.
    pub variant: i64,
}

impl Lane {
    pub fn of(request: &Request) -> Self {
        let mut hasher = Xxh3Default::new();
        for (key, value) in request.origin.tags.iter() {
            [key, "\0", value, "\0"].iter().for_each(|text| hasher.write(text.as_bytes()));
        }
        if request.origin.external_session.is_none() {
            hasher.write(&request.started_at.day().to_le_bytes());
        }
        Self { conversation: request.origin.conversation(), variant: hasher.digest().cast_signed() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: SessionId,
    pub lane: Lane,
    pub owner: OwnerId,
    pub caller: CallerKind,
    pub agent: Option<Name>,
    pub external_id: Option<Name>,
    pub tags: Tags,
    pub totals: Totals,
    /// What was said of its conversation.
    pub declared: Option<Declared>,
}

impl Session {
    pub fn attribution(&self) -> Attribution {
        let mut attribution = self.totals.attribution.clone();
        self.declared.iter().for_each(|declared| attribution.merge(declared.attribution.clone()));
        attribution
    }

    pub fn sources(&self) -> Sources {
        self.totals.sources | self.declared.as_ref().map(|declared| declared.sources).unwrap_or_default()
    }

    fn of(lane: Lane, priced: &PricedRequest) -> Self {
        let (request, origin) = (&priced.request, &priced.request.origin);
        Self {
            id: SessionId::opened_by(request.id, request.started_at),
            lane,
            owner: origin.owner,
            caller: origin.caller,
            agent: origin.agent.clone(),
            external_id: origin.external_session.clone(),
            tags: origin.tags.clone(),
            totals: Totals::of(priced),
            declared: None,
        }
    }
}

/// A session that gained requests.
#[derive(Debug)]
pub struct Grown<'a> {
    pub session: Session,
    pub is_new: bool,
    /// Sessions that are now part of this one. Their ids redirect to it.
    pub absorbed: Vec<SessionId>,
    pub added: Vec<&'a PricedRequest>,
}

/// Places `requests` among the `existing` sessions of their lane. `existing` must hold every session that
/// comes within [`IDLE_GAP`] of them.
pub fn place<'a>(
    lane: Lane,
    mut existing: Vec<Session>,
    mut requests: Vec<&'a PricedRequest>,
) -> Vec<Grown<'a>> {
    existing.sort_by_key(|session| session.totals.started_at);
    requests.sort_by_key(|priced| (priced.request.started_at, priced.request.id));
    let (mut existing, mut requests) = (existing.into_iter().peekable(), requests.into_iter().peekable());

    let mut runs: Vec<Grown<'a>> = Vec::new();
    loop {
        let next_request = requests.peek().map(|priced| priced.request.started_at);
        let session =
            existing.next_if(|session| next_request.is_none_or(|next| session.totals.started_at <= next));
        if let Some(session) = session {
            match reaching(&mut runs, session.totals.started_at) {
                Some(run) => run.absorb(session),
                None => runs.push(Grown { session, is_new: false, absorbed: Vec::new(), added: Vec::new() }),
            }
        } else if let Some(priced) = requests.next() {
            match reaching(&mut runs, priced.request.started_at) {
                Some(run) => {
                    run.session.totals.add(priced);
                    run.added.push(priced);
                }
                None => {
                    let session = Session::of(lane, priced);
                    runs.push(Grown { session, is_new: true, absorbed: Vec::new(), added: vec![priced] });
                }
            }
        } else {
            runs.retain(|run| !run.added.is_empty());
            return runs;
        }
    }
}

fn reaching<'r, 'a>(runs: &'r mut [Grown<'a>], start: Time) -> Option<&'r mut Grown<'a>> {
    runs.last_mut().filter(|run| start <= run.session.totals.ended_at + IDLE_GAP)
}

impl Grown<'_> {
    fn absorb(&mut self, other: Session) {
        self.take_id(other.id);
        self.session.totals.merge(other.totals);
    }

    /// A stored id may already be in use, so it beats a new one. Of two stored ids, the older survives.
    fn take_id(&mut self, id: SessionId) {
        if std::mem::take(&mut self.is_new) {
            self.session.id = id;
        } else {
            self.absorbed.push(self.session.id.max(id));
            self.session.id = self.session.id.min(id);
        }
    }
}
