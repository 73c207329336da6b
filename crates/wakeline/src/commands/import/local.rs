//! Imports into the configured database.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use wakeline_analysis::savings::Sum;
use wakeline_analysis::tally::Tally as SessionTally;
use wakeline_core::{Clock, Money, OwnerId, Time};
use wakeline_import::{Admission, Entry, Skip, Tally};
use wakeline_store::{Dimension, Paging, Scope, SessionFilter, SessionState, SpendFilter};

use super::summary::{Found, Totals};
use super::target::{Target, Terms};
use crate::account::Account;
use crate::config::Config;
use crate::deployment::Deployment;

/// A session that is still open has no stored report. One person has nowhere near this many.
const MAX_OPEN_SESSIONS: u64 = 200;

struct Local {
    deployment: Arc<Deployment>,
    owner: OwnerId,
}

pub fn open(config: Config, email: Option<&str>) -> Result<(Terms, Box<dyn Target>)> {
    let deployment = Deployment::open(config, Clock::system())?;
    let (account, retention) = (Account::local(&deployment, email)?, deployment.config.retention());
    let owner = account.caller.owner;
    let terms = Terms {
        account,
        database: deployment.store.begin_import(owner, rand::random)?,
        usage_retention: retention.usage,
        log_retention: retention.request_logs,
        ledger_folder: deployment.state_dir.join("imports"),
    };
    Ok((terms, Box::new(Local { owner, deployment })))
}

impl Target for Local {
    fn store(&mut self, entries: Vec<Entry>, admission: &Admission<'_>, tally: &mut Tally) -> Result<()> {
        let records: Vec<_> = entries.into_iter().map(|entry| admission.seal(entry.record)).collect();
        tally.skip(Skip::Rejected, self.deployment.store.ingest(&records)?.len() as u64, || None);
        Ok(())
    }

    fn totals(&mut self, since: Option<Time>, progress: &ProgressBar) -> Result<Totals> {
        if since.is_some() {
            progress.set_style(ProgressStyle::with_template("Analysing sessions {spinner}")?);
            progress.enable_steady_tick(Duration::from_millis(100));
        }
        self.deployment.catch_up()?;
        let Deployment { store, policy, clock, .. } = &*self.deployment;
        let scope = Scope { owner: Some(self.owner), team: None };
        let by_agent = store
            .spend(&SpendFilter { scope: scope.clone(), ..SpendFilter::default() }, &[Dimension::Agent])?;
        if since.is_none() {
            return Ok(Totals { by_agent, ..Totals::default() });
        }
        let mut tallies = store.tallies_of(self.owner)?;
        let filter = SessionFilter { scope, state: Some(SessionState::Open), ..SessionFilter::default() };
        for open in store.sessions(&filter, Paging { page: 1, page_size: MAX_OPEN_SESSIONS })?.items {
            for report in store.reports(std::slice::from_ref(&open), policy.as_ref(), clock.now())? {
                tallies.push(SessionTally::of(&open.session, &report));
            }
        }
        let mut offsets = HashMap::<_, Money>::new();
        for (cause, extra) in tallies.iter().flat_map(|tally| &tally.offsets) {
            *offsets.entry(*cause).or_default() += *extra;
        }
        let findings = summed(tallies.into_iter().flat_map(|tally| tally.found));
        Ok(Totals { by_agent, is_uploaded: false, findings, offsets })
    }
}

/// One for each cause and tool server, as on the Savings page.
fn summed(found: impl Iterator<Item = Found>) -> Vec<Found> {
    let mut sums = BTreeMap::new();
    for (cause, server, sum) in found {
        sums.entry((cause as u8, server.clone())).or_insert((cause, server, Sum::default())).2.add(&sum);
    }
    let mut sums: Vec<_> = sums.into_values().collect();
    sums.sort_by_key(|(.., sum)| Reverse(sum.weight()));
    sums
}
