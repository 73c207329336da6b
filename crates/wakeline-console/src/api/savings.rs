//! Findings over many sessions, ranked by what they cost.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;
use wakeline_analysis::findings::{Basis, Cause, FindingKind};
use wakeline_analysis::savings::{self, By, Item, Key, Portion, Sum, Trend};
use wakeline_analysis::session::Spend;
use wakeline_core::{Money, Name, Time};
use wakeline_store::{FoundIn, Page, Paging, SavingsFilter, Scope, Slice};

use super::query::{page_of, period, wanted};
use super::{paging, sessions};
use crate::failure::Failure;
use crate::routes::Call;
use crate::view::SessionView;

/// The filters combine. For a name, `(none)` finds what has none.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SavingsQuery {
    /// What to rank. A list of sessions does not use it.
    #[serde(default)]
    pub by: By,
    /// How many UTC days, up to 400. The default is 30.
    days: Option<u64>,
    /// The last of those days. The default is today.
    until: Option<Time>,
    pub kind: Option<FindingKind>,
    pub cause: Option<Cause>,
    pub team: Option<Name>,
    pub project: Option<Name>,
    pub agent: Option<Name>,
    pub server: Option<Name>,
    page: Option<u64>,
    /// Up to 200.
    page_size: Option<u64>,
}

pub struct Ranking {
    pub from: Time,
    pub before: Time,
    pub sum: Item,
    pub items: Vec<Item>,
    pub disabled: Vec<FindingKind>,
}

#[derive(Serialize, JsonSchema)]
pub struct Savings {
    from: Time,
    before: Time,
    sum: Saving,
    /// The dearest first.
    items: Vec<Saving>,
    total: u64,
    /// The kinds that are switched off. Nothing is known of them since, which is not to say that they cost nothing.
    disabled: Vec<FindingKind>,
}

#[derive(Serialize, JsonSchema)]
struct Saving {
    kind: Option<FindingKind>,
    cause: Option<Cause>,
    /// The team, project or agent if the ranking is by one of those, and otherwise the tool server.
    name: Option<Name>,
    /// What to change.
    advice: Option<String>,
    /// For a cache lifetime: what the other one would have cost more, in the sessions that it does not suit.
    offset_usd: Option<Money>,
    findings: u64,
    #[serde(flatten)]
    avoidable: Avoidable,
    /// The sessions that it is a share of, with or without findings.
    of: Spent,
    share: Option<f64>,
    trend: Trend,
    /// These two have a value for each day, which is null if no session started on it.
    daily_cost_usd: Vec<Option<Money>>,
    daily_spend_usd: Vec<Option<Money>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Avoidable {
    cost_usd: Option<Money>,
    pub spend: Spend,
    /// A request counts once for each of its findings.
    pub requests: u64,
    /// `estimated` if any part is.
    pub basis: Basis,
    /// What a longer cache lifetime would have saved. The expiries count it, so do not add it to `cost_usd`.
    pub saving_usd: Option<Money>,
}

#[derive(Serialize, JsonSchema)]
struct Spent {
    sessions: u64,
    requests: u64,
    cost_usd: Option<Money>,
    spend: Spend,
}

/// A session's findings with one cause and tool server.
#[derive(Serialize, JsonSchema)]
pub struct SessionFinding {
    pub session: SessionView,
    kind: FindingKind,
    pub cause: Cause,
    pub server: Option<Name>,
    #[serde(flatten)]
    pub avoidable: Avoidable,
}

impl SavingsQuery {
    pub fn paging(&self) -> Result<Paging, Failure> {
        paging(self.page, self.page_size)
    }

    fn filter(&self, call: &Call<'_>, scope: Scope) -> Result<SavingsFilter, Failure> {
        let [team, project, agent, server] =
            [&self.team, &self.project, &self.agent, &self.server].map(wanted);
        let slice = Slice { scope, days: period(call, self.days, self.until)?, team, agent };
        // A project's path is stored in lower case.
        let project = project.map(|name| name.map(|name| Name::new(&name.to_lowercase())));
        Ok(SavingsFilter { slice, project, kind: self.kind, cause: self.cause, server })
    }
}

impl Ranking {
    pub fn of(call: &Call<'_>, query: &SavingsQuery) -> Result<Self, Failure> {
        let filter = query.filter(call, call.viewer.spend_scope())?;
        let (cells, days) = (call.console.store.savings(&filter, query.by)?, &filter.slice.days);
        let (mut sum, items) = savings::rank(&cells, query.by, days);
        sum.offset = query.cause.and_then(|cause| cells.offsets.get(&cause).copied());
        let is_on =
            |kind: FindingKind| call.console.policy.as_ref().is_some_and(|policy| policy.metrics.allow(kind));
        let disabled = FindingKind::VARIANTS.iter().copied().filter(|kind| !is_on(*kind)).collect();
        Ok(Self { from: Time::of_day(days.start), before: Time::of_day(days.end), sum, items, disabled })
    }
}

pub fn ranked(call: &Call<'_>, query: SavingsQuery) -> Result<Savings, Failure> {
    let (paging, ranking) = (query.paging()?, Ranking::of(call, &query)?);
    let Page { items, total, .. } = page_of(&ranking.items, paging).map(Saving::of);
    Ok(Savings {
        from: ranking.from,
        before: ranking.before,
        sum: Saving::of(&ranking.sum),
        items,
        total,
        disabled: ranking.disabled,
    })
}

pub fn sessions(call: &Call<'_>, query: SavingsQuery) -> Result<Page<SessionFinding>, Failure> {
    let (filter, lens) = (query.filter(call, call.viewer.session_scope())?, sessions::lens(call));
    let finding = |FoundIn { stored, cause, server, sum }| SessionFinding {
        session: SessionView::of(stored, lens),
        kind: cause.kind(),
        cause,
        server,
        avoidable: Avoidable::of(&sum),
    };
    Ok(call.console.store.findings(&filter, query.paging()?)?.map(finding))
}

impl Saving {
    fn of(item: &Item) -> Self {
        let (Key { kind, cause, name }, Portion { found, spent }) = (item.key.clone(), item.whole);
        Self {
            advice: cause.map(|cause| item.advice(cause, name.as_ref())),
            offset_usd: item.offset,
            kind,
            cause,
            name,
            findings: found.count,
            avoidable: Avoidable { cost_usd: item.whole.avoidable(), ..Avoidable::of(&found) },
            of: Spent {
                sessions: spent.count,
                requests: spent.requests,
                cost_usd: spent.cost(),
                spend: spent.spend,
            },
            share: item.whole.share(),
            trend: item.trend(),
            daily_cost_usd: item.daily.iter().map(Portion::avoidable).collect(),
            daily_spend_usd: item.daily.iter().map(|day| day.spent.cost()).collect(),
        }
    }
}

impl Avoidable {
    pub fn of(sum: &Sum) -> Self {
        let basis = if sum.estimated > 0 { Basis::Estimated } else { Basis::Measured };
        Self { cost_usd: sum.cost(), spend: sum.spend, requests: sum.requests, basis, saving_usd: sum.saving }
    }
}
