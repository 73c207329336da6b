//! Thirty days of sessions and agents, through GraphQL and with GitLab's two queries on the same PostgreSQL.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::console::{self, PAGE_MS};
use crate::Options;
use crate::gateway::{Gateway, Upstream, Wakeline};
use crate::load::Client;
use crate::mock::Mock;
use crate::protocol::MESSAGES;
use crate::report::{Report, Target, rounded};
use crate::server::Server;
use crate::site::{ADMIN_TOKEN, Engine, KEY, number};
use crate::timing::{poll, timed};
use crate::workload::Workload;

/// The targets are for ten times as many.
const SESSIONS: u64 = 370_000;
/// With how many times faster than GitLab's queries each must be answered.
const GROUPS: [(&str, f64); 2] = [("middle", 20.0), ("large", 200.0)];
const PAGES: [&str; 6] = [
    "/admin/governance?group=middle",
    "/admin/governance?group=middle&timeframe=30d",
    "/admin/governance?group=large",
    "/admin/governance?group=large&timeframe=30d",
    "/admin/governance?group=middle&find=p12",
    "/admin/machines",
];
/// `{month}` and `{day}` stand for the dates that the dashboard's links have.
const EXPLORER: [&str; 8] = [
    "group=large",
    "group=middle",
    "project=large/p0",
    "class=external",
    "group=large&harness=codex",
    "group=large&sort=cost",
    "group=large&{month}",
    "group=large&class=external&{day}",
];

pub fn run(options: &Options, engine: Engine, report: &mut Report) -> Result<()> {
    let mut script = Workload::Short.script(&MESSAGES, 1);
    script.headers.insert_str(0, "x-wakeline-project: large/p0\r\n");
    let (mock, sessions) = (Mock::start(&[&script])?, options.scaled(SESSIONS).max(10_000));
    let upstream = Upstream::plain(mock.address);
    let site = Wakeline::site(options, engine, &upstream, false)?;
    let baselines = site.store(&format!("fleet {sessions}"))?;
    let mut wakeline = Wakeline::serve(site, &upstream, false)?;
    wakeline.process().cpu_once_quiet()?;
    let server = &mut wakeline.server;

    for (group, times) in GROUPS {
        let (ours, took) = (counts(server, group)?, timed(21, || counts(server, group))?);
        let note = format!("{} sessions and {} agents in 30 days, of {sessions} sessions", ours[0], ours[1]);
        report.figure(&format!("GraphQL, {group} group"), (took, "ms"), None, &note);
        let Some(baseline) = baselines.get(group) else { continue };
        ensure!(baseline["counts"] == json!(ours), "the counts differ: {ours:?} and {baseline}");
        let (theirs, target) =
            (number(baseline, "ms")?, (options.scale >= 10.0).then_some(Target::at_least(times)));
        let note = format!("{} ms, with equal counts", rounded(theirs));
        report.figure(
            &format!("GitLab's queries, {group} group"),
            (theirs / took, "× GraphQL"),
            target,
            &note,
        );
    }
    for path in PAGES {
        console::time(server, path, ADMIN_TOKEN, Some(PAGE_MS.borrowed_if(true)), report);
    }
    let dates = |span: &str| baselines[span].as_str().context("there are no dates");
    for filter in EXPLORER {
        let filter = filter.replace("{month}", dates("month")?).replace("{day}", dates("day")?);
        let path = format!("/admin/observability/agent-sessions?page_size=200&{filter}");
        // The target is for a million sessions.
        console::time(server, &path, ADMIN_TOKEN, Some(PAGE_MS.borrowed_if(sessions > 1_000_000)), report);
    }

    let declared = until_counted(server, |server, count| {
        let session = json!({ "project": "large/p0", "external_id": count.to_string() });
        server.ask("/api/v1/agents/sessions", KEY, Some(&session)).map(drop)
    })?;
    report.figure("A new session is counted, from the agent API", (declared, "ms"), None, "");
    let mut client = Client::new(&script, server.address);
    let relayed = until_counted(server, |_, _| client.ask().map(drop))?;
    report.figure("A new session is counted, from the gateway", (relayed, "ms"), None, "");
    Ok(())
}

fn until_counted(server: &mut Server, mut add: impl FnMut(&mut Server, u64) -> Result<()>) -> Result<f64> {
    let mut count = counts(server, "large")?[0];
    timed(3, || {
        count += 1;
        add(server, count)?;
        let is_counted = || Ok((counts(server, "large")?[0] == count).then_some(()));
        poll(Duration::from_millis(5), Duration::from_secs(30), is_counted)
            .context("a new session was not counted")
    })
}

/// Sessions and agents: of the current window, of the previous one, and of each day that has any.
fn counts(server: &mut Server, group: &str) -> Result<Vec<u64>> {
    let kpi = "{ count previousCount trend { bucketStart count } }";
    let query = format!(
        r#"{{ group(fullPath: "{group}") {{ aiGovernanceMetrics(timeframe: LAST_30_DAYS) {{ sessions {kpi} agents {kpi} }} }} }}"#
    );
    let answer: Value =
        serde_json::from_slice(server.ask("/api/graphql", ADMIN_TOKEN, Some(&json!({ "query": query })))?)?;
    let metrics = &answer["data"]["group"]["aiGovernanceMetrics"];
    let pair = |at: &str| ["sessions", "agents"].map(|kpi| metrics[kpi].pointer(at).and_then(Value::as_u64));
    let days = (0..31).map(|day| pair(&format!("/trend/{day}/count"))).filter(|pair| pair[0] != Some(0));
    let counts: Option<_> =
        ["/count", "/previousCount"].map(pair).into_iter().chain(days).flatten().collect();
    counts.with_context(|| format!("GraphQL answered {answer}"))
}
