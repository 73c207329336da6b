//! The settings that shape a report.

use serde::Deserialize;

#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub metrics: Metrics,
}

/// One switch for each section.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Metrics {
    pub tokens: bool,
    pub cache: bool,
    pub context: bool,
    pub tools: bool,
    pub skills: bool,
    pub reliability: bool,
    pub outcomes: bool,
    pub finish_reasons: bool,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            tokens: true,
            cache: true,
            context: true,
            tools: true,
            skills: true,
            reliability: true,
            outcomes: true,
            finish_reasons: true,
        }
    }
}
