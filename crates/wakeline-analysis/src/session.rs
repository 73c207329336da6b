//! Groups requests into sessions. This is the only place that does.
//!
//! Requests share a [`Lane`] or they do not, whenever they arrive, and within a lane a new request can only
//! extend or join sessions. Where a late fact changes a request, or what it [`inherit`]s, its session is taken
//! apart and placed again. So any order of arrival gives the same ones.

mod activity;
mod attribution;
mod declared;
pub mod inherit;
mod placement;
mod spend;
mod succession;
mod totals;

use std::hash::Hasher;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wakeline_core::{CallerKind, ConversationId, Name, OwnerId, Request, SessionId, Sources, Tags};
use xxhash_rust::xxh3::Xxh3Default;

pub use self::activity::{ACTIVE_GAP, Activity};
pub use self::attribution::Attribution;
pub use self::declared::{Declarations, Declared, is_unnamed_on_the_wire};
pub use self::placement::{Grown, place};
pub use self::spend::Spend;
pub use self::succession::{Former, pass_on_ids};
pub use self::totals::Totals;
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
