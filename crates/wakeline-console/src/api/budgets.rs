//! Each budget's use, and the alerts. Whoever may see a team's spend may see these of it.

use schemars::JsonSchema;
use serde::Serialize;
use wakeline_analysis::budgets::{Holder, Level, Period, Thresholds, Used};
use wakeline_core::{Money, Name, Time};
use wakeline_store::{Delivery, Page};

use super::query::page_of;
use super::{OBSERVABILITY, PageQuery};
use crate::access::{Capability, SPEND};
use crate::failure::Failure;
use crate::routes::{Call, GET, Routes};
use crate::view::{AlertView, BudgetKind};
use crate::words;

#[derive(Serialize, JsonSchema)]
pub struct BudgetList {
    /// The fullest first.
    #[serde(flatten)]
    pub page: Page<BudgetUse>,
    pub session_spend: Thresholds<Money>,
    pub session_repeats: Thresholds<u64>,
    /// Overrides that name nobody. Only platform admins get them.
    pub unmatched_overrides: Vec<Name>,
}

#[derive(Serialize, JsonSchema)]
pub struct BudgetUse {
    pub kind: BudgetKind,
    /// The user's email, the service account's name or the team's id.
    pub name: Name,
    pub team: Option<Name>,
    pub period: Period,
    pub resets_at: Time,
    pub alert_usd: Option<Money>,
    pub limit_usd: Option<Money>,
    /// A lower bound, unless `unpriced_requests` is 0.
    pub used_usd: Option<Money>,
    pub unpriced_requests: u64,
    /// The highest threshold that it has reached.
    pub reached: Option<Level>,
    #[serde(skip)]
    pub used: Used,
}

#[derive(Serialize, JsonSchema)]
pub struct LoggedAlert {
    #[serde(flatten)]
    pub alert: AlertView,
    pub message: String,
    pub delivery: Delivery,
    pub attempts: u64,
    /// Why the last attempt failed.
    pub problem: Option<String>,
}

pub fn add(routes: &mut Routes) {
    let at = |path: &str| format!("{OBSERVABILITY}/{path}");
    routes.api(GET, &at("budgets"), SPEND, "Each budget and its use", list);
    routes.api(GET, &at("alerts"), SPEND, "Thresholds that were reached", alerts);
}

pub fn list(call: &Call<'_>, query: PageQuery) -> Result<BudgetList, Failure> {
    let (console, paging) = (call.console, query.paging()?);
    let (budgets, people, now) = (&console.budgets, console.directory.people(), console.clock.now());
    let (uses, sees_all) = (console.store.budget_uses(now)?, call.viewer.can(Capability::AllSpend));
    let own_team = call.viewer.user.leads();
    let mut items = Vec::new();
    for (holder, name, team) in
        Holder::all(&people).filter(|(.., team)| sees_all || team.is_some() && *team == own_team)
    {
        for period in Period::ALL {
            let thresholds = budgets.of(&holder, period);
            let used = uses.get(&(holder.clone(), period)).map(|(used, _)| *used).unwrap_or_default();
            items.extend(thresholds.lowest().map(|_| BudgetUse {
                kind: BudgetKind::of(&holder),
                name: name.clone(),
                team: team.cloned(),
                period,
                resets_at: period.around(now).1,
                alert_usd: thresholds.alert,
                limit_usd: thresholds.limit,
                used_usd: used.known(),
                unpriced_requests: used.unpriced,
                reached: thresholds.reached(used.cost).last().map(|(level, _)| level),
                used,
            }));
        }
    }
    let rank = |item: &BudgetUse| (item.reached.map(|level| level as u8), (item.share() * 1e9) as u64);
    items.sort_by_cached_key(|item| {
        (std::cmp::Reverse(rank(item)), item.name.clone(), item.kind as u8, item.period as u8)
    });
    Ok(BudgetList {
        page: page_of(items, paging),
        session_spend: budgets.session_spend,
        session_repeats: budgets.session_repeats,
        unmatched_overrides: if sees_all { budgets.unmatched(&people) } else { Vec::new() },
    })
}

pub fn alerts(call: &Call<'_>, query: PageQuery) -> Result<Page<LoggedAlert>, Failure> {
    let (scope, of_sessions_too) = (call.viewer.spend_scope(), call.viewer.sees_session_alerts());
    let page = call.console.store.alerts(&scope, of_sessions_too, query.paging()?)?;
    Ok(page.map(|stored| {
        let alert = AlertView::of(&stored);
        let message = stored.breach.announcement(&words::or_unknown(alert.name.as_ref()));
        LoggedAlert {
            alert,
            message,
            delivery: stored.delivery,
            attempts: stored.attempts,
            problem: stored.problem,
        }
    }))
}

impl BudgetUse {
    /// Of the limit, or with none of the alert threshold.
    pub fn share(&self) -> f64 {
        self.limit_usd.or(self.alert_usd).and_then(|whole| self.used.cost.share_of(whole)).unwrap_or_default()
    }
}
