//! What one session adds to the organisation's sums. A tally is stored whole, so that exactly what was added can be
//! taken out again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wakeline_core::{Money, Name};

use crate::findings::Cause;
use crate::regression::ModelUse;
use crate::report::Report;
use crate::savings::{LIFETIME_CAUSES, Sum};
use crate::session::Session;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub place: Place,
    pub spent: Sum,
    /// One for each cause and tool server.
    pub found: Vec<(Cause, Option<Name>, Sum)>,
    pub models: Vec<(Option<Name>, ModelUse)>,
    pub score_tenths: Option<i64>,
    /// What following each cause's advice would have cost this session more.
    #[serde(default)]
    pub offsets: Vec<(Cause, Money)>,
}

/// Where a session counts. A late fact can change this and leave its report as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// The UTC day of its start.
    pub day: i64,
    pub team: Option<Name>,
    pub project: Option<Name>,
    pub agent: Option<Name>,
    pub agent_version: Option<Name>,
}

impl Tally {
    pub fn of(session: &Session, report: &Report) -> Self {
        let mut found = BTreeMap::new();
        for finding in report.findings.iter().filter(|finding| !finding.is_expected()) {
            let (cause, server) = (finding.cause, &finding.subject.server);
            let entry = found.entry((cause as u8, server));
            entry.or_insert_with(|| (cause, server.clone(), Sum::default())).2.absorb(finding);
        }
        let (cost, totals) = (&report.cost, &session.totals);
        let models = cost.by_model.iter().filter(|_| totals.has_work()).map(|share| {
            (share.name.clone(), ModelUse::of(share, cost, share.name.as_ref() == totals.model()))
        });
        let replay = report.sections.cache.values().map_or(&[][..], |cache| &cache.lifetime_replay);
        let offsets = LIFETIME_CAUSES.into_iter().zip(replay.iter().map(|one| one.extra_usd));
        Self {
            offsets: offsets.filter(|(_, extra)| *extra > Money::ZERO).collect(),
            place: Place::of(session),
            spent: Sum {
                count: (cost.requests > 0).into(),
                requests: cost.requests,
                spend: cost.spend,
                ..Sum::default()
            },
            found: found.into_values().collect(),
            models: models.collect(),
            score_tenths: report.score.tenths(),
        }
    }
}

impl Place {
    pub fn of(session: &Session) -> Self {
        Self {
            day: session.totals.started_at.day(),
            team: session.totals.team().cloned(),
            project: session.attribution().project().cloned(),
            agent: session.agent.clone(),
            agent_version: session.totals.agent_version().cloned(),
        }
    }
}
