//! The settings that shape a report. Changing any of them makes stored reports stale.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Fingerprint, Lifetime, Name, Request};
use xxhash_rust::xxh3::xxh3_64;

use super::versions::CODE_VERSIONS;
use crate::findings::FindingKind;

#[derive(Clone, Debug, Serialize)]
pub struct Policy {
    pub metrics: Metrics,
    /// An operating limit for a prompt's size, and not a model's own.
    pub input_boundary_tokens: u64,
    pub reserved_output_tokens: u64,
    pub penalty_points: f64,
    /// The first that matches wins, and the built-in ones come after.
    pub cache_profiles: Vec<CacheProfile>,
}

/// One switch for each section.
#[derive(Clone, Debug, Serialize, Deserialize)]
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

impl Metrics {
    /// Whether the switch that covers a kind of finding is on.
    pub fn allow(&self, kind: FindingKind) -> bool {
        match kind {
            FindingKind::CacheMiss | FindingKind::CacheLifetime => self.cache,
            FindingKind::UnusedTools | FindingKind::OversizedResult => self.tools,
            FindingKind::UnusedSkills => self.skills,
            FindingKind::Loop => self.reliability,
            FindingKind::LongContext => self.context,
            FindingKind::LengthLimit => self.finish_reasons,
        }
    }
}

/// How a provider caches a model's prompts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CacheProfile {
    /// A configured provider's id, or a provider in the price catalog.
    pub provider: Option<Name>,
    /// A part of the model's name. Case, and dots for hyphens, make no difference.
    pub model: Option<Name>,
    /// A shorter prompt is not cached.
    pub minimum_tokens: Option<u64>,
    pub default_lifetime: Option<Lifetime>,
}

impl Policy {
    /// Equal for the same settings and the same code. A report with another one is stale.
    pub fn version(&self) -> Fingerprint {
        Fingerprint(xxh3_64(&serde_json::to_vec(&(CODE_VERSIONS, self)).unwrap_or_default()))
    }

    /// The request's provider and model, with each value from the first matching profile that has it.
    #[expect(clippy::expect_used, reason = "the report tests load the same bytes")]
    pub fn cache_profile(&self, request: &Request) -> CacheProfile {
        static BUILT_IN: LazyLock<Vec<CacheProfile>> = LazyLock::new(|| {
            serde_json::from_str(include_str!("../../data/cache-profiles.json")).expect("the cache profiles")
        });
        let plain = |name: &str| name.to_lowercase().replace('.', "-");
        let model = plain(request.model.as_deref().unwrap_or_default());
        let applies = |profile: &&CacheProfile| {
            profile
                .provider
                .as_ref()
                .is_none_or(|provider| [&request.provider, &request.bill.catalog].contains(&provider))
                && profile.model.as_ref().is_none_or(|part| model.contains(&plain(part)))
        };
        // A built-in entry with no minimum means that it is not known, so the search does not go on to a near match.
        let matching = || self.cache_profiles.iter().filter(applies).chain(BUILT_IN.iter().find(applies));
        CacheProfile {
            provider: Some(request.provider.clone()),
            model: request.model.clone(),
            minimum_tokens: matching().find_map(|profile| profile.minimum_tokens),
            default_lifetime: matching().find_map(|profile| profile.default_lifetime),
        }
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            metrics: Metrics::default(),
            input_boundary_tokens: 220_000,
            reserved_output_tokens: 128_000,
            penalty_points: 2.0,
            cache_profiles: Vec::new(),
        }
    }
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
