//! An alert, as the API, the page and the webhook give it.

use schemars::JsonSchema;
use serde::Serialize;
use wakeline_analysis::budgets::{Holder, Level, Period, Reading, Subject};
use wakeline_core::{Money, Name, SessionId, Time};
use wakeline_store::Alert;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum BudgetKind {
    User,
    ServiceAccount,
    Team,
    SessionSpend,
    SessionLoop,
}

#[derive(Serialize, JsonSchema)]
pub struct AlertView {
    pub id: String,
    pub raised_at: Time,
    pub kind: BudgetKind,
    pub level: Level,
    /// The user's email, the service account's name or the team's id. For a session, its owner's.
    pub name: Option<String>,
    pub team: Option<Name>,
    pub period: Option<Period>,
    /// When the period or the session began.
    pub since: Time,
    /// When the period ends, or the session unless it goes on.
    pub resets_at: Time,
    /// Whether the gateway refuses requests because of it.
    pub refuses: bool,
    pub session_id: Option<SessionId>,
    pub harness: Option<Name>,
    pub threshold_usd: Option<Money>,
    /// A lower bound, unless `unpriced_requests` is 0.
    pub used_usd: Option<Money>,
    pub unpriced_requests: Option<u64>,
    pub threshold_repeats: Option<u64>,
    pub repeats: Option<u64>,
}

impl BudgetKind {
    pub fn of(holder: &Holder) -> Self {
        match holder {
            Holder::User(_) => Self::User,
            Holder::ServiceAccount(_) => Self::ServiceAccount,
            Holder::Team(_) => Self::Team,
        }
    }
}

impl AlertView {
    pub fn of(Alert { id, breach, raised_at, owner_name, .. }: &Alert) -> Self {
        let (spend, repeats) = match breach.reading {
            Reading::Spend { threshold, used } => (Some((threshold, used)), None),
            Reading::Repeats { threshold, count } => (None, Some((threshold, count))),
        };
        let ((threshold_usd, used), (threshold_repeats, repeats)) = (spend.unzip(), repeats.unzip());
        let (kind, period, harness) = match &breach.subject {
            Subject::Budget(holder, period) => (BudgetKind::of(holder), Some(*period), None),
            Subject::Session { agent, .. } if used.is_some() => {
                (BudgetKind::SessionSpend, None, agent.clone())
            }
            Subject::Session { agent, .. } => (BudgetKind::SessionLoop, None, agent.clone()),
        };
        Self {
            id: format!("{:032x}", u128::from_be_bytes(*id)),
            raised_at: *raised_at,
            kind,
            level: breach.level,
            name: if kind == BudgetKind::Team { breach.team.as_deref() } else { owner_name.as_deref() }
                .map(String::from),
            team: breach.team.clone(),
            period,
            since: breach.since,
            resets_at: breach.until,
            refuses: breach.refuses(),
            session_id: breach.session(),
            harness,
            threshold_usd,
            used_usd: used.map(|used| used.cost),
            unpriced_requests: used.map(|used| used.unpriced),
            threshold_repeats,
            repeats,
        }
    }
}
