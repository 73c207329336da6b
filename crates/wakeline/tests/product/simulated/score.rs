//! How far reports agree with the simulator.

use std::collections::BTreeMap;
use std::fmt;

use wakeline_analysis::findings::{Basis, Cause, Finding, FindingKind, Subject};
use wakeline_analysis::report::Report;
use wakeline_core::{Money, RequestId};
use wakeline_simulator::traffic::{Agent, Session};
use wakeline_simulator::{Cause as Truth, Miss, Role};

#[derive(Default)]
pub struct Score {
    requests: usize,
    /// By true cause: the misses that were named rightly, and all. A miss that did not happen counts as wrong.
    causes: BTreeMap<&'static str, [u64; 2]>,
    /// Healthy sessions with a cache-miss finding, and all.
    healthy: [u64; 2],
    /// Misses after a compaction that the client did not announce. Like new conversations, they get no finding.
    unannounced: u64,
    cost: Error,
    /// The same, for the sessions whose misses are all labelled measured.
    measured: Error,
    replay: Error,
    /// Advice to change the lifetime that would have cost money, and all such advice: for conversations of one
    /// session, and of several. Advice is for one session, and may not suit the others.
    advice: [[u64; 2]; 2],
    disagreements: Vec<String>,
}

/// Over sessions. Errors in opposite directions do not cancel.
#[derive(Default)]
struct Error {
    sum: u64,
    truth: u64,
    /// Sessions within 1%, and all.
    close: [u64; 2],
}

fn count(tally: &mut [u64; 2], holds: bool) {
    *tally = [tally[0] + u64::from(holds), tally[1] + 1];
}

fn nanos(money: Money) -> u64 {
    money.columns().0.cast_unsigned()
}

fn cause_of(truth: &Truth) -> Cause {
    match truth {
        Truth::Compaction => Cause::Compaction,
        Truth::RouteChanged => Cause::RouteChanged,
        Truth::ModelChanged => Cause::ModelChanged,
        Truth::ToolsChanged(_) => Cause::ToolsChanged,
        Truth::SystemChanged => Cause::SystemChanged,
        Truth::ParameterChanged => Cause::ParameterChanged,
        Truth::HistoryEdited(_) => Cause::HistoryEdited,
        Truth::BelowMinimum => Cause::BelowMinimum,
        Truth::Expired => Cause::Expired,
        Truth::OutOfReach | Truth::Evicted => Cause::Unexplained,
    }
}

fn names(finding: &Finding, truth: &Truth) -> bool {
    let Subject { server, tool, message_index, failover, .. } = &finding.subject;
    finding.cause == cause_of(truth)
        && match (truth, server, tool) {
            (Truth::ToolsChanged(tools), ..) if tools.is_empty() => tool.is_some(),
            (Truth::ToolsChanged(tools), Some(server), Some(tool)) => {
                tools.contains(&format!("mcp__{server}__{tool}"))
            }
            (Truth::ToolsChanged(tools), _, tool) => {
                tool.as_ref().is_some_and(|tool| tools.contains(tool.as_str()))
            }
            (Truth::HistoryEdited(index), ..) => *message_index == Some(*index as u64),
            (Truth::RouteChanged, ..) => *failover,
            _ => true,
        }
}

fn of_kind(reports: &[Report], kind: FindingKind) -> impl Iterator<Item = &Finding> {
    reports.iter().flat_map(|report| &report.findings).filter(move |finding| finding.kind == kind)
}

impl Score {
    pub fn add_misses(&mut self, seed: u64, session: &Session, ids: &[RequestId], reports: &[Report]) {
        let findings = || of_kind(reports, FindingKind::CacheMiss);
        let misses: Vec<Option<&Miss>> =
            session.exchanges.iter().map(|it| it.served.as_ref()?.miss.as_ref()).collect();
        self.requests += ids.len();
        for (index, (id, miss)) in ids.iter().zip(&misses).enumerate() {
            let found = findings().find(|finding| finding.requests.contains(id));
            let is_compacted = session.exchanges[index].role == Role::AfterCompaction;
            let is_right = match (found, miss) {
                (None, None) => continue,
                // That costs nothing, and explains why the summary was written.
                (Some(found), None) if is_compacted && found.is_expected() => continue,
                (None, Some(_)) if is_compacted && session.client.agent == Agent::Own => {
                    self.unannounced += 1;
                    continue;
                }
                (Some(found), Some(miss)) => miss.causes.iter().any(|truth| names(found, truth)),
                _ => false,
            };
            let cause = miss.map_or("no miss", |miss| cause_of(&miss.causes[0]).into());
            count(self.causes.entry(cause).or_default(), is_right);
            if !is_right {
                let found = found.map(|it| (it.cause, it.tokens, it.subject.message_index, &it.subject.tool));
                self.disagree(seed, session, format!("request {index} has {miss:?}, not {found:?}"));
            }
        }
        if session.faults.is_empty() && misses.iter().all(Option::is_none) {
            count(&mut self.healthy, findings().next().is_some());
        }
        let found = findings().filter_map(|finding| finding.cost_usd).map(nanos).sum();
        let truth = misses.iter().flatten().map(|miss| miss.cost).sum();
        let basis = findings().filter(|finding| !finding.is_expected()).map(|finding| finding.basis).max();
        if basis == Some(Basis::Measured) {
            self.measured.add(found, truth);
        }
        if !self.cost.add(found, truth) {
            self.disagree(seed, session, format!("misses cost {truth}, not {found} ({basis:?})"));
        }
    }

    /// Compares with the same session, really run under the other lifetime.
    pub fn add_replay(&mut self, seed: u64, session: &Session, reports: &[Report]) {
        let cost = |session: &Session| {
            session.exchanges.iter().filter_map(|it| it.served.as_ref()).map(|it| it.cost).sum::<u64>()
        };
        let replays = reports.iter().filter_map(|report| {
            let cache = serde_json::to_value(&report.sections.cache).unwrap();
            let cost = |index: usize| {
                Some(nanos(cache["lifetime_replay"][index]["input_cost_usd"].as_str()?.parse().unwrap()))
            };
            cost(0).zip(cost(1))
        });
        let Some((short, long)) = replays.reduce(|a, b| (a.0 + b.0, a.1 + b.1)) else { return };
        let (own, replayed) = if session.client.keeps_long { (long, short) } else { (short, long) };
        let (found, truth) =
            ((cost(session) + replayed).saturating_sub(own), cost(&Session::generate(seed, true)));
        // A session does not show what other people kept in the cache.
        if !session.colleague && !self.replay.add(found, truth) {
            self.disagree(seed, session, format!("the other lifetime costs {truth}, not {found}"));
        }
        if of_kind(reports, FindingKind::CacheLifetime).next().is_some() {
            count(&mut self.advice[usize::from(reports.len() > 1)], truth >= cost(session));
            if truth >= cost(session) {
                self.disagree(
                    seed,
                    session,
                    format!("advised a lifetime that costs {truth} for {}", cost(session)),
                );
            }
        }
    }

    fn disagree(&mut self, seed: u64, session: &Session, what: String) {
        let Session { client, faults, colleague, .. } = session;
        let setup = (client.agent, client.protocol, client.markers, client.keeps_long, colleague);
        self.disagreements.push(format!("seed {seed}: {what} {faults:?} {setup:?}"));
    }

    fn named(&self) -> [u64; 2] {
        [0, 1].map(|index| self.causes.values().map(|tally| tally[index]).sum())
    }

    pub fn assert_good(&self) {
        let [right, all] = self.named();
        assert!(self.causes.values().filter(|tally| tally[0] >= 10).count() >= 10, "a cause is rare");
        assert!(right * 100 >= all * 99, "causes");
        assert!(self.healthy[0] == 0 && self.healthy[1] > 250, "healthy sessions");
        assert!(self.cost.percent() <= 1.0, "costs");
        assert!(self.measured.close[0] * 100 >= self.measured.close[1] * 98, "measured costs");
        assert!(self.replay.percent() <= 1.0, "replays");
        assert!(self.advice[0][0] * 50 <= self.advice[0][1] && self.advice[0][1] > 50, "advice");
    }
}

impl Error {
    /// Says whether it is within 1%.
    fn add(&mut self, found: u64, truth: u64) -> bool {
        let is_close = found.abs_diff(truth) * 100 <= truth;
        (self.sum, self.truth) = (self.sum + found.abs_diff(truth), self.truth + truth);
        if found + truth > 0 {
            count(&mut self.close, is_close);
        }
        is_close
    }

    fn percent(&self) -> f64 {
        100.0 * self.sum as f64 / self.truth as f64
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.disagreements.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        writeln!(f, "{} requests. Named rightly: {:?} {:?}", self.requests, self.named(), self.causes)?;
        writeln!(
            f,
            "Healthy sessions with a miss: {:?}. Dearer lifetimes advised: {:?}",
            self.healthy, self.advice
        )?;
        writeln!(f, "Unannounced compactions: {}", self.unannounced)?;
        [("Costs", &self.cost), ("Measured costs", &self.measured), ("Replays", &self.replay)]
            .iter()
            .try_for_each(|(name, error)| {
                writeln!(f, "{name} are {:.2}% off. Sessions within 1%: {:?}", error.percent(), error.close)
            })
    }
}
