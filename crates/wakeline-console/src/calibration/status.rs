//! What passes and what is lacking, in words and in figures.

use schemars::JsonSchema;
use serde::Serialize;
use wakeline_analysis::calibration::{
    Calibration, Gap, Grouping, Groups, MAX_DIFFERENCE_PERCENT, MAX_MOVEMENT, MAX_WRONG_PERCENT,
    MIN_COVERAGE, MIN_SCORED, PriceComparison, SAMPLE_SIZE, Sensitivity, WEIGHT_STEP,
};
use wakeline_core::Name;
use wakeline_store::Approval;

use crate::words::{count, counted, date, percent};

#[derive(Debug, Serialize, JsonSchema)]
pub struct StatusView {
    pub passes: bool,
    /// Set once all passes and the record of this evidence is stored.
    pub approval_id: Option<String>,
    pub checks: [Check; 4],
    pub evidence: Calibration,
    /// The record of `approval_id`, or else the latest one.
    pub record: Option<Approval>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Check {
    pub name: &'static str,
    #[serde(skip)]
    pub title: &'static str,
    pub passes: bool,
    pub found: Vec<String>,
    /// Empty when it passes.
    pub lacking: Vec<String>,
}

impl StatusView {
    /// `id` is the one that `evidence` has earned, stored or not.
    pub(super) fn of(evidence: Calibration, id: Option<&str>, record: Option<Approval>) -> Self {
        let checks = [
            grouping(evidence.grouping),
            sensitivity(&evidence.sensitivity),
            groups(&evidence.groups),
            prices(&evidence),
        ];
        let approval_id =
            record.as_ref().map(|record| record.id.clone()).filter(|stored| Some(&**stored) == id);
        Self { passes: evidence.passes(), approval_id, checks, evidence, record }
    }

    /// An approval of other evidence, as a sentence.
    pub fn earlier_approval(&self) -> Option<String> {
        let Approval { id, approved_at, .. } = self.record.as_ref().filter(|_| self.approval_id.is_none())?;
        let day = date(*approved_at);
        Some(format!("An earlier calibration was approved on {day} as {id}."))
    }
}

impl Check {
    pub fn state(&self) -> &'static str {
        if self.passes { "passes" } else { "lacking" }
    }
}

/// They go under `agent_analysis`, which a deployment that calibrates already has.
pub fn settings_to_enable(approval_id: &str) -> String {
    format!("  calibrated_score_enabled: true\n  calibration_approval_id: {approval_id}")
}

fn grouping(grouping: Grouping) -> Check {
    let Grouping { reviewed, wrong } = grouping;
    let left = (SAMPLE_SIZE as u64).saturating_sub(reviewed);
    let lacking = [
        (left > 0).then(|| format!("Review {}.", counted(left, "more session"))),
        grouping.has_too_many_wrong().then(|| {
            format!(
                "At most {MAX_WRONG_PERCENT}% may be wrong. Have those agents send session ids, then run \
                 `wakeline calibrate restart`."
            )
        }),
    ];
    Check {
        name: "grouping",
        title: "Session grouping",
        passes: grouping.passes(),
        found: vec![format!("{} reviewed, {wrong} grouped wrongly.", counted(reviewed, "session"))],
        lacking: lacking.into_iter().flatten().collect(),
    }
}

fn sensitivity(sensitivity: &Sensitivity) -> Check {
    let largest = sensitivity.largest();
    let found = largest.map(|shift| {
        format!(
            "Moving a weight by {WEIGHT_STEP} moves a score by at most {:.1} points.",
            shift.largest_movement
        )
    });
    let lacking = largest.map_or("No session is scored yet.".into(), |shift| {
        format!("No score may move more than {MAX_MOVEMENT} points. Session {} moves most.", shift.moved_most)
    });
    Check {
        name: "sensitivity",
        title: "Score sensitivity",
        passes: sensitivity.passes(),
        found: found.into_iter().collect(),
        lacking: (!sensitivity.passes()).then_some(lacking).into_iter().collect(),
    }
}

fn groups(groups: &Groups) -> Check {
    let found = [
        Some(format!("{} of {} scored.", count(groups.scored), counted(groups.reported, "reported session"))),
        groups.median_coverage.map(|share| format!("Median coverage is {}.", percent(Some(share)))),
        (groups.unreported > 0).then(|| {
            let sessions = counted(groups.unreported, "session");
            format!("Left out: {sessions} with no current report, which `wakeline recompute-agent-analysis` makes.")
        }),
    ];
    let left = MIN_SCORED.saturating_sub(groups.scored);
    let lacking = [
        (left > 0).then(|| format!("Wait for {}.", counted(left, "more scored session"))),
        (!groups.is_covered())
            .then(|| format!("Median coverage must reach {}.", percent(Some(MIN_COVERAGE)))),
    ];
    Check {
        name: "groups",
        title: "Comparison groups",
        passes: groups.passes(),
        found: found.into_iter().flatten().collect(),
        lacking: lacking.into_iter().flatten().collect(),
    }
}

fn prices(evidence: &Calibration) -> Check {
    let (found, lacking): (Vec<_>, Vec<_>) = evidence.prices.iter().map(describe_prices).unzip();
    let none = evidence.prices.is_empty().then(|| "Compare a period with a provider's own figure.".into());
    Check {
        name: "prices",
        title: "Prices",
        passes: evidence.prices_pass(),
        found: found.concat(),
        lacking: lacking.into_iter().flatten().chain(none).collect(),
    }
}

/// What was found, and what is lacking.
fn describe_prices(comparison: &PriceComparison) -> (Vec<String>, Vec<String>) {
    let PriceComparison { provider, period, provider_usd, wakeline } = comparison;
    let bound =
        if wakeline.without_price.requests + wakeline.without_usage.requests > 0 { "at least " } else { "" };
    let ours =
        wakeline.priced_usd.map_or("an unknown amount".into(), |usd| format!("{bound}{}", usd.rounded()));
    let share = comparison.difference().and_then(|difference| difference.share_of(*provider_usd));
    // Rounded up, so that a difference above the limit never reads as the limit.
    let apart = share.map(|share| format!(", {:.2}% apart", (share * 1e4 - 1e-9).ceil().abs() / 100.0));
    let (requests, theirs) = (counted(wakeline.requests, "request"), provider_usd.rounded());
    let found = [
        Some(format!(
            "{provider}, {period}: {ours} for {requests}, against the provider's {theirs}{}.",
            apart.unwrap_or_default()
        )),
        named(&wakeline.without_price).map(|gap| format!("No full price for {gap}.")),
        named(&wakeline.without_usage).map(|gap| format!("No full usage for {gap}.")),
        (wakeline.subscription_requests > 0).then(|| {
            format!("Left out: {} under a subscription.", counted(wakeline.subscription_requests, "request"))
        }),
    ];
    let lacking = [
        (!comparison.is_close()).then(|| {
            format!("The total for {provider} must be within {MAX_DIFFERENCE_PERCENT}% of its own.")
        }),
        (wakeline.without_price.requests > 0)
            .then(|| format!("Add the missing prices for {provider}, and compare again.")),
    ];
    (found.into_iter().flatten().collect(), lacking.into_iter().flatten().collect())
}

fn named(gap: &Gap) -> Option<String> {
    let models: Vec<_> = gap.models.iter().map(Name::as_str).collect();
    let models = if models.is_empty() { "no model named".into() } else { models.join(", ") };
    (gap.requests > 0).then(|| format!("{} ({models})", counted(gap.requests, "request")))
}
