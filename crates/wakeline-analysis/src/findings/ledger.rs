//! Collects what each finding takes from the requests' purses. There is no other way to give one a cost.

use wakeline_core::{Money, add_known};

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
    accounts: Vec<Draft>,
}

/// A finding that is still being charged.
struct Draft {
    finding: Finding,
    charges: Vec<Charge>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Charge {
    turn: usize,
    is_known: bool,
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
    pub fn open(&mut self, cause: Cause, subject: Subject) -> Account {
        let findings = || self.accounts.iter().map(|draft| &draft.finding);
        if let Some(index) = findings().position(|it| it.cause == cause && it.subject == subject) {
            return Account(index);
        }
        let kind = cause.kind();
        let limit = if kind == FindingKind::UnusedTools { MAX_SERVERS } else { MAX_SUBJECTS };
        if findings().filter(|it| it.cause == cause).count() >= limit && subject != Subject::default() {
            return self.open(cause, Subject::default());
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
        self.accounts.push(Draft { finding, charges: Vec::new() });
        Account(self.accounts.len() - 1)
    }

    /// For the details beside its cost.
    pub fn finding(&mut self, account: Account) -> &mut Finding {
        &mut self.accounts[account.0].finding
    }

    /// `take` gives `None` when it cannot tell the amount.
    pub fn charge(&mut self, account: Account, claim: Claim, take: impl FnOnce(&mut Purse) -> Option<Money>) {
        let priced = &self.requests[claim.turn];
        let Draft { finding, charges } = &mut self.accounts[account.0];
        let purse = self.purses[claim.turn].get_or_insert_with(|| Purse::of(priced));
        let is_exact = purse.as_ref().is_none_or(|purse| purse.is_exact);
        let amount = purse.as_mut().and_then(take);
        finding.spend.add_cost(priced.request.bill.billing, amount);
        finding.tokens = add_known(finding.tokens, claim.tokens);
        finding.basis = finding.basis.max(if is_exact { claim.basis } else { Basis::Estimated });
        charges.push(Charge { turn: claim.turn, is_known: amount.is_some() });
    }

    pub fn close(self) -> Vec<Finding> {
        let charged = self.accounts.into_iter().filter(|draft| !draft.charges.is_empty());
        let mut findings: Vec<_> = charged.map(|draft| draft.complete(self.requests)).collect();
        rank(&mut findings);
        findings
    }
}

impl Draft {
    fn complete(self, requests: &[PricedRequest]) -> Finding {
        let Self { mut finding, mut charges } = self;
        // A request counts once, and as unknown if any of its charges is.
        charges.sort_unstable();
        charges.dedup_by_key(|charge| charge.turn);
        let listed = if finding.kind.is_standing() { MAX_LISTED_IF_STANDING } else { MAX_LISTED_REQUESTS };
        finding.requests =
            charges.iter().take(listed).map(|charge| requests[charge.turn].request.id).collect();
        finding.request_count = charges.len() as u64;
        finding.spend.priced_requests = charges.iter().filter(|charge| charge.is_known).count() as u64;
        finding.cost_usd = finding.spend.to_show(finding.request_count);
        finding.advice = wording::advice(&finding);
        finding
    }
}
