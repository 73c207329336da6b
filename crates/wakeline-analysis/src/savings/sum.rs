//! What some findings, or some sessions, cost together.

use serde::{Deserialize, Serialize};
use wakeline_core::{Money, Name, add_known};

use super::wording;
use crate::findings::{self, Basis, Cause, Finding};
use crate::session::Spend;

/// Of findings, or of whole sessions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sum {
    /// A session's findings with the same cause and tool server count as one.
    pub count: u64,
    /// How many of them are estimates.
    pub estimated: u64,
    pub requests: u64,
    pub spend: Spend,
    /// What a longer cache lifetime would have saved. The expiries already count it.
    pub saving: Option<Money>,
}

impl Sum {
    /// Never a change whose `offset`, its cost in other sessions, would have outweighed what it saved in these.
    pub fn advice(&self, cause: Cause, server: Option<&Name>, offset: Option<Money>) -> String {
        match offset.filter(|offset| *offset > Money::ZERO && Some(*offset) >= self.saving.or(self.cost())) {
            Some(offset) => wording::keep_lifetime(cause, offset),
            None => wording::remedy(cause, server),
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.estimated += other.estimated;
        self.requests += other.requests;
        self.spend.add(other.spend);
        self.saving = add_known(self.saving, other.saving);
    }

    pub fn cost(&self) -> Option<Money> {
        self.spend.to_show(self.requests)
    }

    /// Makes `finding` a part of this one.
    pub(crate) fn absorb(&mut self, finding: &Finding) {
        let saving = finding.saving_usd.filter(|_| finding.cause == Cause::LifetimeTooShort);
        self.add(&Self { requests: finding.request_count, spend: finding.spend, saving, ..Self::default() });
        (self.count, self.estimated) = (1, self.estimated | u64::from(finding.basis == Basis::Estimated));
    }

    /// The order of a ranking.
    pub fn weight(&self) -> (bool, Option<Money>) {
        findings::weight(self.cost())
    }
}
