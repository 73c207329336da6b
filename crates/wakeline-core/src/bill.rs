//! What a provider reported that decides a request's price.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Lifetime, Lifetimes, Money, Name, Usage};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bill {
    pub billing: Billing,
    /// The provider in the price catalog.
    pub catalog: Name,
    /// The request got an error status, or never reached a provider, so it costs nothing.
    pub refused: bool,
    /// One request can run several models, such as an advisor or a fallback. Empty when usage is unknown.
    pub parts: Vec<Part>,
    pub terms: Terms,
    pub web_searches: u64,
    /// The charge that the provider itself stated, as OpenRouter does.
    pub reported_cost: Option<Money>,
    /// The model to price it as, when the route gives one.
    pub priced_as: Option<Name>,
}

impl Bill {
    pub fn usage(&self) -> Usage {
        match &self.parts[..] {
            [only] => only.usage,
            parts => parts.iter().map(|part| part.usage).sum(),
        }
    }
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Billing {
    Metered,
    /// Paid for by the month. Its cost is what the same tokens would have cost on the API.
    Subscription,
    #[default]
    Unknown,
}

/// One run of one model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// `None` means the request's model.
    pub model: Option<Name>,
    pub usage: Usage,
    pub lifetimes: Option<Lifetimes>,
    pub refusal: Option<Refusal>,
}

/// The model declined before it gave any output. Only some categories of that are billed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    pub category: Option<Name>,
}

/// Conditions that change the rates.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Terms {
    pub service_tier: Option<Name>,
    pub speed: Option<Name>,
    pub region: Option<Name>,
    /// The one cache lifetime that the request asked for. It prices writes that come with no split.
    pub asked_lifetime: Option<Lifetime>,
}
