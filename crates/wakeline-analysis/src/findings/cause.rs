//! The kinds of finding, and the causes within each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    IntoStaticStr,
    EnumString,
    VariantArray,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FindingKind {
    CacheMiss,
    CacheLifetime,
    UnusedTools,
    UnusedSkills,
    Loop,
    OversizedResult,
    LongContext,
    LengthLimit,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    IntoStaticStr,
    EnumString,
    VariantArray,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    Expired,
    ModelChanged,
    RouteChanged,
    ToolsChanged,
    SystemChanged,
    HistoryEdited,
    ParameterChanged,
    BelowMinimum,
    Compaction,
    Unexplained,
    LifetimeTooShort,
    LifetimeTooLong,
    NeverCalled,
    NeverLoaded,
    RepeatedCall,
    RepeatedFailure,
    KeptInHistory,
    AbovePriceTier,
    OutputCutOff,
}

impl FindingKind {
    /// It comes from a setup that every request shares, and not from something that happened in one.
    pub fn is_standing(self) -> bool {
        matches!(self, Self::UnusedTools | Self::UnusedSkills | Self::CacheLifetime)
    }
}

impl Cause {
    pub fn kind(self) -> FindingKind {
        match self {
            Self::Expired
            | Self::ModelChanged
            | Self::RouteChanged
            | Self::ToolsChanged
            | Self::SystemChanged
            | Self::HistoryEdited
            | Self::ParameterChanged
            | Self::BelowMinimum
            | Self::Compaction
            | Self::Unexplained => FindingKind::CacheMiss,
            Self::LifetimeTooShort | Self::LifetimeTooLong => FindingKind::CacheLifetime,
            Self::NeverCalled => FindingKind::UnusedTools,
            Self::NeverLoaded => FindingKind::UnusedSkills,
            Self::RepeatedCall | Self::RepeatedFailure => FindingKind::Loop,
            Self::KeptInHistory => FindingKind::OversizedResult,
            Self::AbovePriceTier => FindingKind::LongContext,
            Self::OutputCutOff => FindingKind::LengthLimit,
        }
    }
}
