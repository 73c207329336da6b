//! `agent_analysis`, `ai_governance` and the retention periods. What is left out takes a safe default:
//! facts are collected, and shown to nobody.

use std::ffi::OsString;
use std::num::{NonZeroU32, NonZeroU64};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_saphyr::Spanned;
use wakeline_analysis::report::{CacheProfile, Metrics, Policy};
use wakeline_console::Visibility;

use super::Config;

const SCORE_VARIABLE: &str = "AGENT_ANALYSIS_CALIBRATED_SCORE_ENABLED";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Analysis {
    enabled: Option<bool>,
    shadow_diagnostics_enabled: bool,
    calibrated_score_enabled: Option<Spanned<bool>>,
    #[serde(skip)]
    score_override: Option<bool>,
    calibration_approval_id: Option<String>,
    team_admin_enabled: bool,
    self_access_enabled: bool,
    report_retention_days: Option<NonZeroU32>,
    queue_retention_days: Option<NonZeroU32>,
    context_input_boundary_tokens: Option<NonZeroU64>,
    context_reserved_output_tokens: Option<u64>,
    context_penalty_points_per_repeated_excess: Option<Points>,
    #[serde(deserialize_with = "super::section")]
    metrics: Metrics,
    #[serde(deserialize_with = "super::section")]
    cache_profiles: Vec<CacheProfile>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
struct Points(f64);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Governance {
    pub dashboard_enabled: bool,
    /// Clients report every project, and not only those under the teams' top-level groups.
    pub all_projects: bool,
    pub use_clickhouse_for_analytics: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    retention_days: Option<NonZeroU32>,
}

impl Analysis {
    pub fn is_enabled(&self) -> bool {
        self.enabled.unwrap_or(true)
    }

    /// `None` when analysis is off.
    pub fn policy(&self) -> Option<Policy> {
        let default = Policy::default();
        self.is_enabled().then(|| Policy {
            metrics: self.metrics.clone(),
            input_boundary_tokens: self
                .context_input_boundary_tokens
                .map_or(default.input_boundary_tokens, u64::from),
            reserved_output_tokens: self
                .context_reserved_output_tokens
                .unwrap_or(default.reserved_output_tokens),
            penalty_points: self
                .context_penalty_points_per_repeated_excess
                .map_or(default.penalty_points, |points| points.0),
            cache_profiles: self.cache_profiles.clone(),
        })
    }

    pub fn visibility(&self) -> Visibility {
        let score = self
            .score_override
            .or(self.calibrated_score_enabled.as_ref().map(|key| key.value))
            .unwrap_or(false);
        Visibility {
            platform_admins: self.shadow_diagnostics_enabled || score,
            team_admins: self.team_admin_enabled && score,
            owners: self.self_access_enabled,
            score,
            governance: false,
        }
    }

    /// An empty variable is as good as an absent one.
    pub(super) fn override_from(&mut self, environment: impl Fn(&str) -> Option<OsString>) -> Result<()> {
        let text = |name: &str| {
            Some(environment(name)?.to_string_lossy().trim().to_owned()).filter(|text| !text.is_empty())
        };
        let switch = |name: &str| match text(name).map(|text| text.to_lowercase()).as_deref() {
            None => Ok(None),
            Some("true" | "1" | "yes" | "on") => Ok(Some(true)),
            Some("false" | "0" | "no" | "off") => Ok(Some(false)),
            Some(_) => bail!("{name} must be true or false"),
        };
        let days = |name: &str| {
            text(name)
                .map(|text| {
                    text.parse().ok().with_context(|| format!("{name} must be a number of days, from 1"))
                })
                .transpose()
        };
        self.enabled = switch("AGENT_ANALYSIS_ENABLED")?.or(self.enabled);
        self.shadow_diagnostics_enabled =
            switch("AGENT_ANALYSIS_SHADOW_DIAGNOSTICS_ENABLED")?.unwrap_or(self.shadow_diagnostics_enabled);
        self.score_override = switch(SCORE_VARIABLE)?;
        self.calibration_approval_id =
            text("AGENT_ANALYSIS_CALIBRATION_APPROVAL_ID").or(self.calibration_approval_id.take());
        self.team_admin_enabled =
            switch("AGENT_ANALYSIS_TEAM_ADMIN_ENABLED")?.unwrap_or(self.team_admin_enabled);
        self.report_retention_days =
            days("AGENT_ANALYSIS_REPORT_RETENTION_DAYS")?.or(self.report_retention_days);
        self.queue_retention_days =
            days("AGENT_ANALYSIS_QUEUE_RETENTION_DAYS")?.or(self.queue_retention_days);
        Ok(())
    }
}

impl Config {
    pub fn retention(&self) -> wakeline_store::Retention {
        let days = |given: Option<NonZeroU32>, default: u32| {
            Duration::from_hours(24) * given.map_or(default, u32::from)
        };
        wakeline_store::Retention {
            request_logs: days(self.request_logs.retention_days, 30),
            usage: days(self.usage.retention_days, 400),
            reports: days(self.agent_analysis.report_retention_days, 90),
            queue: days(self.agent_analysis.queue_retention_days, 7),
        }
    }

    pub(super) fn check_analysis(&self) -> Result<()> {
        let analysis = &self.agent_analysis;
        if !analysis.visibility().score
            || analysis.calibration_approval_id.as_ref().is_some_and(|id| !id.trim().is_empty())
        {
            return Ok(());
        }
        let problem = "needs a calibration_approval_id, which `wakeline calibrate` gives";
        match (&analysis.calibrated_score_enabled, analysis.score_override) {
            (Some(key), None) => {
                bail!(self.fault(key, "agent_analysis.calibrated_score_enabled", format!("it {problem}")))
            }
            _ => bail!("{SCORE_VARIABLE} {problem}"),
        }
    }
}

impl TryFrom<f64> for Points {
    type Error = &'static str;

    fn try_from(points: f64) -> Result<Self, Self::Error> {
        (0.0..=100.0)
            .contains(&points)
            .then_some(Self(points))
            .ok_or("expected a number of points from 0 to 100")
    }
}
