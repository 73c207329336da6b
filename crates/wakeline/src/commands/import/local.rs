//! Imports into the configured database.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use wakeline_analysis::findings::Finding;
use wakeline_core::{Clock, OwnerId, Time, add_known};
use wakeline_import::{Admission, Entry, Skip, Tally};
use wakeline_store::{Dimension, Paging, Scope, SessionFilter, SessionSort, SpendFilter};

use super::summary::Totals;
use super::{Target, Terms};
use crate::config::Config;
use crate::deployment::Deployment;

const EXAMINED_SESSIONS: u64 = 100;
/// A session that an import adds to may have begun this much earlier.
const LONGEST_SESSION: Duration = Duration::from_hours(24);

struct Local {
    deployment: Arc<Deployment>,
    owner: OwnerId,
}

pub fn open(config: Config, email: Option<&str>) -> Result<(Terms, Box<dyn Target>)> {
    let deployment = Deployment::open(config, Clock::system())?;
    let (config, people) = (&deployment.config, deployment.directory()?.people());
    let (owner, retention) = (deployment.local_user(&people, email)?, config.retention());
    let terms = Terms {
        caller: config.caller(&people, owner, &deployment.secret()?),
        owner_name: owner.name.clone(),
        project_roots: (!config.ai_governance.all_projects).then(|| people.top_level_groups()),
        database: deployment.store.identity(rand::random)?,
        usage_retention: retention.usage,
        log_retention: retention.request_logs,
        ledger_folder: deployment.state_dir.join("imports"),
    };
    Ok((terms, Box::new(Local { owner: owner.id, deployment })))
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
        let Some(since) = since else { return Ok(Totals { by_agent, ..Totals::default() }) };
        let started_from = Some(since - LONGEST_SESSION);
        let filter =
            SessionFilter { scope, started_from, sort: SessionSort::Cost, ..SessionFilter::default() };
        let dearest = store.sessions(&filter, Paging { page: 1, page_size: EXAMINED_SESSIONS })?.items;
        let reports = store.reports(&dearest, policy.as_ref(), clock.now())?;
        let findings = summed(reports.into_iter().flat_map(|report| report.findings).collect());
        Ok(Totals { by_agent, is_uploaded: false, findings, examined: dearest.len() as u64 })
    }
}

/// One finding for each cause, with the subject and the advice of its dearest case.
fn summed(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.retain(|finding| !finding.is_expected());
    findings.sort_by_key(|finding| Reverse(finding.cost_usd));
    let mut sums = Vec::<Finding>::new();
    for finding in findings {
        let Some(sum) = sums.iter_mut().find(|sum| sum.cause == finding.cause) else {
            sums.push(finding);
            continue;
        };
        sum.spend.add(finding.spend);
        (sum.request_count, sum.basis) =
            (sum.request_count + finding.request_count, sum.basis.max(finding.basis));
        (sum.cost_usd, sum.tokens) =
            (sum.spend.to_show(sum.request_count), add_known(sum.tokens, finding.tokens));
    }
    sums.sort_by_key(|sum| Reverse(sum.cost_usd));
    sums
}
