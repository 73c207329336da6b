//! A threshold that has been reached.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wakeline_core::{Money, Name, OwnerId, SessionId, Source, Time};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::{Budgets, Holder, Level, Period, Used, Uses};
use crate::session::{IDLE_GAP, Lane, Session};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breach {
    pub subject: Subject,
    pub level: Level,
    pub reading: Reading,
    pub team: Option<Name>,
    /// When its period or its session began.
    pub since: Time,
    /// When the next period begins, or when the session is over unless it goes on.
    pub until: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Subject {
    Budget(Holder, Period),
    Session {
        id: SessionId,
        owner: OwnerId,
        agent: Option<Name>,
        has_external_id: bool,
        /// How the gateway knows its requests; `None` when it does not see them, or cannot tell them from others.
        lane: Option<Lane>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reading {
    Spend { threshold: Money, used: Used },
    Repeats { threshold: u64, count: u64 },
}

impl Budgets {
    pub fn breaches_of_periods(&self, uses: &Uses, now: Time) -> Vec<Breach> {
        let mut breaches = Vec::new();
        for ((holder, period), (used, team)) in uses {
            for (level, threshold) in self.of(holder, *period).reached(used.cost) {
                let (subject, (since, until)) =
                    (Subject::Budget(holder.clone(), *period), period.around(now));
                let reading = Reading::Spend { threshold, used: *used };
                breaches.push(Breach { subject, level, reading, team: team.clone(), since, until });
            }
        }
        breaches
    }

    pub fn breaches_of_session(&self, session: &Session, longest_loop: u64) -> Vec<Breach> {
        let (totals, has_external_id) = (&session.totals, session.external_id.is_some());
        let used = Used {
            cost: totals.spend.payable().unwrap_or_default(),
            unpriced: totals.requests.saturating_sub(totals.spend.priced_requests),
        };
        let of_spend = self.session_spend.reached(used.cost);
        let of_loops = self.session_repeats.reached(longest_loop);
        let readings = of_spend.map(|(level, threshold)| (level, Reading::Spend { threshold, used })).chain(
            of_loops.map(|(level, threshold)| (level, Reading::Repeats { threshold, count: longest_loop })),
        );
        let id_is_inherited = has_external_id && totals.may_inherit_session;
        let lane = (totals.sources.contains(Source::Gateway) && !id_is_inherited).then_some(session.lane);
        let (idle, midnight) =
            (totals.ended_at + IDLE_GAP + Duration::from_millis(1), Period::Day.around(totals.started_at).1);
        let breach = |(level, reading)| Breach {
            subject: Subject::Session {
                id: session.id,
                owner: session.owner,
                agent: session.agent.clone(),
                has_external_id,
                lane,
            },
            level,
            reading,
            team: totals.team().cloned(),
            since: totals.started_at,
            until: if has_external_id { idle } else { idle.min(midnight) },
        };
        readings.map(breach).collect()
    }
}

impl Breach {
    /// The same in every process, for one threshold of one session or one period.
    pub fn id(&self) -> [u8; 16] {
        let subject = match &self.subject {
            Subject::Session { id, .. } => id.to_string(),
            Subject::Budget(_, period) => {
                let holder = self.owner().map(|id| id.to_string());
                let holder = holder.or_else(|| Some(format!("team {}", self.team.as_ref()?)));
                format!("{} {} {}", <&str>::from(period), self.since, holder.unwrap_or_default())
            }
        };
        xxh3_128(format!("{} {subject}", self.rule()).as_bytes()).to_be_bytes()
    }

    /// Stands for the threshold. Another amount is another threshold.
    pub fn rule(&self) -> i64 {
        let threshold = match self.reading {
            Reading::Spend { threshold, .. } => format!("${threshold}"),
            Reading::Repeats { threshold, .. } => threshold.to_string(),
        };
        xxh3_64(format!("{} {threshold}", <&str>::from(self.level)).as_bytes()).cast_signed()
    }

    pub fn owner(&self) -> Option<OwnerId> {
        match &self.subject {
            Subject::Budget(holder, _) => holder.owner(),
            Subject::Session { owner, .. } => Some(*owner),
        }
    }

    pub fn session(&self) -> Option<SessionId> {
        match self.subject {
            Subject::Budget(..) => None,
            Subject::Session { id, .. } => Some(id),
        }
    }

    pub fn refuses(&self) -> bool {
        self.level == Level::Limit && !matches!(self.subject, Subject::Session { lane: None, .. })
    }
}
