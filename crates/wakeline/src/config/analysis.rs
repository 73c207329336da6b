//! `agent_analysis`, `ai_governance` and the retention periods. What is left out takes a safe default:
//! facts are collected, and shown to nobody.

use std::num::NonZeroU32;

use serde::Deserialize;
use serde_saphyr::Spanned;
use wakeline_analysis::report::{Metrics, Policy};

use super::{Config, Fault};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Analysis {
    pub enabled: bool,
    shadow_diagnostics_enabled: bool,
    calibrated_score_enabled: Option<Spanned<bool>>,
    calibration_approval_id: Option<String>,
    pub team_admin_enabled: bool,
    pub report_retention_days: u32,
    pub queue_retention_days: u32,
    pub context_input_boundary_tokens: u64,
    pub context_reserved_output_tokens: u64,
    pub context_penalty_points_per_repeated_excess: u32,
    #[serde(deserialize_with = "super::section")]
    metrics: Metrics,
    pub cache_profiles: Vec<serde::de::IgnoredAny>,
}

impl Default for Analysis {
    fn default() -> Self {
        Self {
            enabled: true,
            shadow_diagnostics_enabled: false,
            calibrated_score_enabled: None,
            calibration_approval_id: None,
            team_admin_enabled: false,
            report_retention_days: 90,
            queue_retention_days: 7,
            context_input_boundary_tokens: 220_000,
            context_reserved_output_tokens: 128_000,
            context_penalty_points_per_repeated_excess: 2,
            metrics: Metrics::default(),
            cache_profiles: Vec::new(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Governance {
    pub dashboard_enabled: bool,
    pub use_clickhouse_for_analytics: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    pub retention_days: Option<NonZeroU32>,
}

impl Analysis {
    /// `None` when analysis is off.
    pub fn policy(&self) -> Option<Policy> {
        self.enabled.then(|| Policy { metrics: self.metrics.clone() })
    }

    pub fn is_visible_to_platform_admins(&self) -> bool {
        self.shadow_diagnostics_enabled
            || self.calibrated_score_enabled.as_ref().is_some_and(|enabled| enabled.value)
    }
}

impl Config {
    pub(super) fn check_analysis(&self) -> Result<(), Fault> {
        let analysis = &self.agent_analysis;
        let is_approved = analysis.calibration_approval_id.as_ref().is_some_and(|id| !id.trim().is_empty());
        match &analysis.calibrated_score_enabled {
            Some(enabled) if enabled.value && !is_approved => Err(self.fault(
                enabled,
                "agent_analysis.calibrated_score_enabled",
                "it needs a calibration_approval_id",
            )),
            _ => Ok(()),
        }
    }
}
