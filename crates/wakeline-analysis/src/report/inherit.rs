//! What a new report keeps of earlier ones, once the request logs behind them have expired.

use wakeline_core::{Money, Section};

use super::{Metrics, Report, Sections};
use crate::findings;

impl Report {
    /// Keeps what `earlier` reports, the oldest first, knew from request logs that have since expired. So a
    /// successor is never emptier.
    pub fn inherit(&mut self, earlier: Vec<Self>) {
        let own = self.logged_requests;
        for fuller in earlier.into_iter().filter(|earlier| earlier.logged_requests > own) {
            self.take_activity(fuller);
        }
    }

    fn take_activity(&mut self, mut earlier: Self) {
        fn keep<T>(section: &mut Section<T>, earlier: Section<T>) {
            if !matches!(section, Section::Disabled) && matches!(earlier, Section::Measured(_)) {
                *section = earlier;
            }
        }
        self.take_findings(&mut earlier);
        let (sections, before) = (&mut self.sections, earlier.sections);
        keep(&mut sections.tools, before.tools);
        keep(&mut sections.skills, before.skills);
        keep(&mut sections.reliability, before.reliability);
        keep(&mut sections.outcomes, before.outcomes);
        if let Section::Measured(outcomes) = &mut sections.outcomes {
            outcomes.set_cost(self.cost.usd);
        }
        if let (Section::Measured(cache), Section::Measured(before)) = (&mut sections.cache, before.cache) {
            cache.threshold_misses = before.threshold_misses;
            if self.cost.usd == earlier.cost.usd {
                cache.lifetime_replay = before.lifetime_replay;
            }
        }
        self.logged_requests = earlier.logged_requests;
        self.active_ms = self.active_ms.max(earlier.active_ms);
        self.elapsed_ms = self.elapsed_ms.max(earlier.elapsed_ms);
    }

    /// Findings share out one bill, so the earlier ones come as a set. Of its own, this report keeps the kinds that
    /// were switched off then, as far as the session's cost has room for them.
    fn take_findings(&mut self, earlier: &mut Self) {
        let own = std::mem::replace(&mut self.findings, std::mem::take(&mut earlier.findings));
        self.findings.retain(|finding| self.sections.switches().allow(finding.kind));
        let [before, now] = [earlier.cost.usd, self.cost.usd].map(Option::unwrap_or_default);
        if now < before {
            self.findings.iter_mut().for_each(|finding| finding.reprice(before, now));
        }
        let mut room = now - self.findings.iter().filter_map(|finding| finding.cost_usd).sum();
        for finding in own.into_iter().filter(|finding| !earlier.sections.switches().allow(finding.kind)) {
            let cost = finding.cost_usd.unwrap_or(Money::ZERO);
            if cost <= room {
                room = room - cost;
                self.findings.push(finding);
            }
        }
        findings::rank(&mut self.findings);
    }
}

impl Sections {
    /// As they were when it was made.
    fn switches(&self) -> Metrics {
        fn is_on<T>(section: &Section<T>) -> bool {
            !matches!(section, Section::Disabled)
        }
        Metrics {
            tokens: is_on(&self.tokens),
            cache: is_on(&self.cache),
            context: is_on(&self.context),
            tools: is_on(&self.tools),
            skills: is_on(&self.skills),
            reliability: is_on(&self.reliability),
            outcomes: is_on(&self.outcomes),
            finish_reasons: is_on(&self.finish_reasons),
        }
    }
}
