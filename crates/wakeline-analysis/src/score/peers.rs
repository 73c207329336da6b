//! The sessions that one is compared with.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Fingerprint, SessionId, Time};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::SCORE_VERSION;
use crate::price::PRICING_VERSION;
use crate::session::{BOUNDARY_VERSION, Session};
use crate::trace::Trace;

pub const MIN_PEERS: usize = 6;
pub const MAX_PEERS: usize = 500;

/// What peers must have in common, the most specific first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Level {
    AgentModelOperationCallerTags,
    AgentModelOperationCaller,
    AgentModel,
    Agent,
}

/// A set of comparable sessions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Group {
    pub level: Level,
    /// It includes the versions that decide cost and active time, so sessions of other versions are not in it.
    pub key: i64,
}

impl Group {
    /// The most specific first.
    pub fn all_of(session: &Session) -> [Self; 4] {
        let (agent, model) =
            (session.agent.as_deref().unwrap_or_default(), session.totals.model().map_or("", |model| model));
        let versions = format!("{SCORE_VERSION}.{PRICING_VERSION}.{BOUNDARY_VERSION}");
        let traits = [
            &versions,
            agent,
            model,
            session.totals.operation().into(),
            session.caller.into(),
            &session.tags.to_string(),
        ];
        let levels = [
            (Level::AgentModelOperationCallerTags, 6),
            (Level::AgentModelOperationCaller, 5),
            (Level::AgentModel, 3),
            (Level::Agent, 2),
        ];
        levels.map(|(level, count)| Self {
            level,
            key: xxh3_64(traits[..count].join("\0").as_bytes()).cast_signed(),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Peer {
    pub ended_at: Time,
    pub session: SessionId,
    /// `None` unless at least 95% of its requests are priced.
    pub cost_nano: Option<i64>,
    pub active_ms: u64,
}

impl Peer {
    pub fn of(session: &Session, trace: &Trace<'_>) -> Self {
        let (totals, active_ms) = (&session.totals, trace.activity.millis());
        let cost = totals.spend.total().filter(|_| totals.spend.is_comparable(totals.requests));
        Self {
            ended_at: totals.ended_at,
            session: session.id,
            cost_nano: cost.map(|cost| cost.columns().0),
            active_ms,
        }
    }

    /// Sessions are finalized in the order in which they end, so that is what "earlier" means.
    pub fn position(&self) -> (Time, SessionId) {
        (self.ended_at, self.session)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    pub level: Level,
    pub size: u64,
    /// Equal for the same peers with the same figures.
    pub snapshot_id: Fingerprint,
}

impl Comparison {
    pub(super) fn of(level: Level, peers: &[Peer]) -> Self {
        let digest = |peer: &Peer| {
            xxh3_64_with_seed(
                peer.session.as_bytes(),
                peer.active_ms.rotate_left(32) ^ peer.cost_nano.unwrap_or(-1).cast_unsigned(),
            )
        };
        let snapshot = peers.iter().map(digest).fold(0, u64::wrapping_add);
        Self { level, size: peers.len() as u64, snapshot_id: Fingerprint(snapshot) }
    }
}
