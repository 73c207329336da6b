//! Follows each thread's prompt cache: what a request should have read, and what it did.

mod causes;
mod lifetime;
mod lineage;
mod sent;

use wakeline_core::{Lifetime, Money, Purpose};

use self::causes::Explanation;
pub use self::lifetime::{LifetimeCost, replay};
use self::lineage::{Baseline, Lineage, Threads};
use self::sent::{Routes, Sent};
use super::history::Histories;
use super::ledger::{Claim, Ledger};
use super::{Basis, Cause};
use crate::price::PricedRequest;
use crate::report::Policy;
use crate::trace::{Facts, Trace};

/// Claude Code draws the same line: less than this is rounding, or the last few messages.
const MIN_MISSED_TOKENS: u64 = 2000;
const MIN_MISSED_PERCENT: u64 = 5;

/// How one of the session's requests used the cache.
pub struct CacheUse<'a> {
    turn: usize,
    priced: &'a PricedRequest,
    /// For how long what it left in the cache is kept.
    lifetime: Option<Lifetime>,
    reuse: Option<Reuse>,
}

/// What became of the prefix that an earlier request had left.
struct Reuse {
    pause_ms: u64,
    lifetime: Option<Lifetime>,
    /// An earlier session paid for writing it.
    is_inherited: bool,
    miss: Option<Miss>,
}

struct Miss {
    tokens: u64,
    basis: Basis,
    why: Explanation,
}

pub fn follow<'a>(
    facts: &'a Facts,
    trace: &Trace<'a>,
    policy: &Policy,
    histories: &mut Histories<'a>,
) -> Vec<CacheUse<'a>> {
    let earlier = facts.earlier.iter().zip(&trace.earlier_text_bytes);
    let earlier = earlier.map(|((priced, log), text_bytes)| (None, priced, log.as_ref(), *text_bytes));
    let own = trace.turns.iter().enumerate().map(|(index, turn)| {
        (Some(index), turn.priced, turn.log, turn.prompt.as_ref().map(|prompt| prompt.text_bytes))
    });
    let requests = earlier.chain(own);
    let routes = Routes::of(requests.clone().map(|(_, priced, ..)| priced), policy);
    let (mut threads, mut uses) = (Threads::new(facts.session.external_id.is_some()), Vec::new());
    for (turn, priced, log, text_bytes) in requests {
        if sent::follows_a_summary(&priced.request) {
            threads.note_compaction(&priced.request);
        }
        let Some(mut sent) = Sent::of(priced, log, &routes, histories) else {
            threads.note_compaction(&priced.request);
            continue;
        };
        (sent.text_bytes, sent.is_inherited) = (text_bytes, turn.is_none());
        let is_side = priced.request.origin.purpose == Purpose::Side;
        let baseline = (!is_side).then(|| threads.baseline(&sent, histories)).flatten();
        // A request that only reads does not say for how long.
        let renewed = baseline.as_ref().filter(|_| sent.written == 0).and_then(|it| it.sent.lifetime);
        sent.lifetime = sent.lifetime.or(renewed).or(sent.route.profile.default_lifetime);
        let reuse = baseline.map(|baseline| Reuse {
            pause_ms: baseline.pause_ms,
            lifetime: baseline.sent.lifetime,
            is_inherited: baseline.sent.is_inherited,
            miss: miss(&baseline, &sent, histories),
        });
        uses.extend(turn.map(|turn| CacheUse { turn, priced, lifetime: sent.lifetime, reuse }));
        if !is_side {
            threads.add(sent);
        }
    }
    uses
}

fn miss(baseline: &Baseline<'_, '_>, sent: &Sent<'_>, histories: &Histories<'_>) -> Option<Miss> {
    let (left, basis) = baseline.sent.left_in_cache(histories)?;
    let missed = |expected: u64| {
        let least = MIN_MISSED_TOKENS.max(expected.saturating_mul(MIN_MISSED_PERCENT) / 100 + 1);
        expected.checked_sub(sent.read).filter(|tokens| *tokens >= least)
    };
    let expected = left.min(sent.cacheable());
    let measured = missed(expected)?;
    let kept =
        sent.kept_of(baseline.sent, left, histories).filter(|_| baseline.lineage != Lineage::Compacted);
    let (tokens, basis) = match kept.filter(|kept| *kept < expected) {
        Some(kept) => (missed(kept)?, Basis::Estimated),
        None => (measured, basis),
    };
    Some(Miss { tokens, basis, why: causes::explain(baseline, sent, left, histories) })
}

pub fn claim_misses(uses: &[CacheUse<'_>], ledger: &mut Ledger<'_>) {
    for CacheUse { turn, reuse, .. } in uses {
        let Some(Reuse { miss: Some(miss), pause_ms, .. }) = reuse else { continue };
        let Explanation { cause, also, subject } = &miss.why;
        let account = ledger.open(*cause, subject.clone());
        let claim = Claim { turn: *turn, tokens: Some(miss.tokens), basis: miss.basis };
        ledger.charge(account, claim, |purse| {
            Some(if *cause == Cause::Compaction { Money::ZERO } else { purse.take_miss(miss.tokens) })
        });
        let finding = ledger.finding(account);
        finding.pause_ms = finding.pause_ms.max((*cause == Cause::Expired).then_some(*pause_ms));
        for cause in also {
            finding.also.extend((!finding.also.contains(cause)).then_some(cause));
        }
    }
}
