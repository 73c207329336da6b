//! How much of a session is known, and why the rest is not.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wakeline_core::{Limit, Outcome};

use super::ratio;
use crate::price::{PricedRequest, Pricing};

/// Each is the share of the session's requests for which the thing is known.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub outcome: f64,
    pub usage: f64,
    pub cost: f64,
    /// Its start and end were both seen.
    pub timing: f64,
    /// The prompt and the response were both read.
    pub payload: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DataLimit {
    pub kind: Limit,
    pub requests: u64,
}

impl Coverage {
    pub fn of(requests: &[PricedRequest]) -> Self {
        let share = |known: fn(&PricedRequest) -> bool| {
            ratio(requests.iter().filter(|priced| known(priced)).count() as u64, requests.len() as u64)
                .unwrap_or(0.0)
        };
        Self {
            outcome: share(|priced| priced.request.outcome != Outcome::Unknown),
            usage: share(|priced| !priced.limits().contains(Limit::UsageMissing)),
            cost: share(|priced| priced.pricing() == Pricing::Priced),
            timing: share(|priced| !priced.limits().contains(Limit::ResponsePending)),
            payload: share(|priced| {
                priced.request.prompt.is_some() && !priced.limits().contains(Limit::ResponseUnreadable)
            }),
        }
    }
}

impl DataLimit {
    pub fn of(requests: &[PricedRequest]) -> Vec<Self> {
        let mut counts = BTreeMap::new();
        for priced in requests {
            let mut limits = priced.limits();
            if priced.request.origin.external_session.is_none() {
                limits |= Limit::SessionIdMissing;
            }
            limits.iter().for_each(|limit| *counts.entry(limit).or_default() += 1);
        }
        counts.into_iter().map(|(kind, requests)| Self { kind, requests }).collect()
    }
}
