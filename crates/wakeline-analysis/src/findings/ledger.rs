//! Collects what each finding takes from the requests' purses. There is no other way to give one a cost.

use wakeline_core::{Billing, Money, add_known};

use super::purse::Purse;
use super::{Basis, Cause, Finding, FindingKind, Subject, rank, wording};
use crate::price::PricedRequest;
use crate::session::Spend;

/// How many findings of one cause name their subject. The rest share one that names none.
const MAX_SUBJECTS: usize = 10;
const MAX_SERVERS: usize = 64;
const MAX_LISTED_REQUESTS: usize = 100;
/// Such a finding concerns nearly every request, so a list tells little.
const MAX_LISTED_IF_STANDING: usize = 5;

pub struct Ledger<'a> {
    requests: &'a [PricedRequest],
    /// Each is opened when it is first needed, and holds `None` if the request has no price.
    purses: Vec<Option<Option<Purse>>>,
    /// Each finding, with its turns and whether their cost is known.
    accounts: Vec<(Finding, Vec<(usize, bool)>)>,
}

#[derive(Clone, Copy)]
pub struct Account(usize);

pub struct Claim {
    pub turn: usize,
    pub tokens: Option<u64>,
    pub basis: Basis,
}

impl<'a> Ledger<'a> {
    pub fn new(requests: &'a [PricedRequest]) -> Self {
        Self { requests, purses: requests.iter().map(|_| None).collect(), accounts: Vec::new() }
    }

    /// The same cause and subject give the same account. One that is never charged leaves no finding.
    pub fn open(&mut self, kind: FindingKind, cause: Cause, subject: Subject) -> Account {
        let alike = || self.accounts.iter().enumerate().filter(|(_, (finding, _))| finding.cause == cause);
        if let Some((index, _)) = alike().find(|(_, (finding, _))| finding.subject == subject) {
            return Account(index);
        }
        let limit = if kind == FindingKind::UnusedTools { MAX_SERVERS } else { MAX_SUBJECTS };
        if alike().count() >= limit && subject != Subject::default() {
            return self.open(kind, cause, Subject::default());
        }
        let finding = Finding {
            kind,
            cause,
            also: Vec::new(),
            cost_usd: None,
            spend: Spend::default(),
            basis: Basis::Measured,
            subject,
            tokens: None,
            repeats: None,
            pause_ms: None,
            saving_usd: None,
            request_count: 0,
            requests: Vec::new(),
            advice: String::new(),
        };
        self.accounts.push((finding, Vec::new()));
        Account(self.accounts.len() - 1)
    }

    /// For the details beside its cost.
    pub fn finding(&mut self, account: Account) -> &mut Finding {
        &mut self.accounts[account.0].0
    }

    /// `take` gives `None` when it cannot tell the amount.
    pub fn charge(&mut self, account: Account, claim: Claim, take: impl FnOnce(&mut Purse) -> Option<Money>) {
        let (priced, (finding, turns)) = (&self.requests[claim.turn], &mut self.accounts[account.0]);
        let purse = self.purses[claim.turn].get_or_insert_with(|| Purse::of(priced));
        let is_exact = purse.as_ref().is_none_or(|purse| purse.is_exact);
        let amount = purse.as_mut().and_then(take);
        let total = match priced.request.bill.billing {
            Billing::Metered => &mut finding.spend.metered,
            Billing::Subscription => &mut finding.spend.api_equivalent,
            Billing::Unknown => &mut finding.spend.billing_unknown,
        };
        *total = add_known(*total, amount);
        finding.tokens = add_known(finding.tokens, claim.tokens);
        finding.basis = finding.basis.max(if is_exact { claim.basis } else { Basis::Estimated });
        turns.push((claim.turn, amount.is_some()));
    }

    pub fn close(self) -> Vec<Finding> {
        let complete = |(mut finding, mut turns): (Finding, Vec<(usize, bool)>)| {
            turns.sort_unstable();
            turns.dedup_by_key(|(turn, _)| *turn);
            let listed =
                if finding.kind.is_standing() { MAX_LISTED_IF_STANDING } else { MAX_LISTED_REQUESTS };
            finding.requests =
                turns.iter().take(listed).map(|(turn, _)| self.requests[*turn].request.id).collect();
            finding.request_count = turns.len() as u64;
            finding.spend.priced_requests = turns.iter().filter(|(_, is_known)| *is_known).count() as u64;
            finding.cost_usd = finding.spend.to_show(finding.request_count);
            finding.advice = wording::advice(&finding);
            finding
        };
        let mut findings: Vec<_> =
            self.accounts.into_iter().filter(|(_, turns)| !turns.is_empty()).map(complete).collect();
        rank(&mut findings);
        findings
    }
}
