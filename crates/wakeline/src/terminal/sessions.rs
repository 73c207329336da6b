//! Sessions as text.

use std::io::{self, Write};

use wakeline_analysis::findings::Finding;
use wakeline_analysis::report::Report;
use wakeline_console::view::{SessionDetailView, SessionView};
use wakeline_console::words;
use wakeline_core::Money;

use super::{TOP_FINDINGS, local, table};

pub fn session_list(out: &mut impl Write, sessions: &[SessionView]) -> io::Result<()> {
    let rows = sessions.iter().map(|session| {
        let usage = session.usage.unwrap_or_default();
        vec![
            session.id.to_string(),
            local(session.started_at),
            words::or_unknown(session.harness.as_ref()),
            words::or_unknown(session.model.as_ref()),
            session.outcome.map_or(words::label(session.state), words::label),
            words::count(session.request_count),
            words::tokens(usage.total_input()),
            words::tokens(usage.output),
            words::duration(session.active_ms),
            session.cost_in_words(),
        ]
    });
    let header =
        ["Session", "Started", "Agent", "Model", "State", "Requests", "Input", "Output", "Active", "Cost"];
    table(out, "", &header, 5, rows)
}

pub fn session(out: &mut impl Write, detail: &SessionDetailView) -> io::Result<()> {
    let (session, report) = (&detail.session, detail.report.as_ref());
    let agent = session.harness.as_deref().unwrap_or("Unknown agent");
    let version = session.harness_version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    writeln!(out, "Session {}", session.id)?;
    writeln!(
        out,
        "{agent}{version} · {} · {}\n",
        words::or_unknown(session.model.as_ref()),
        local(session.started_at)
    )?;

    let mut line = |name: &str, value: String| writeln!(out, "  {name:<13}{value}");
    line("Cost", session.cost_in_words())?;
    let results = report.map(|report| format!(" ({})", words::results(&report.outcome))).unwrap_or_default();
    line("Requests", words::count(session.request_count) + &results)?;
    let elapsed = words::duration(session.ended_at.millis_since(session.started_at));
    line("Active time", format!("{} of {elapsed} elapsed", words::duration(session.active_ms)))?;
    if let Some(report) = report {
        line("Cache", report.sections.cache.values().map_or_else(String::from, words::cache_use))?;
        words::highlights(report).into_iter().try_for_each(|(name, value)| line(name, value))?;
    }
    if !session.tags.is_empty() {
        line("Tags", session.tags.to_string())?;
    }
    writeln!(out)?;
    findings(out, report.iter().flat_map(|report| &report.findings))?;
    buckets(out, session, report)?;
    report.map_or(Ok(()), |report| details(out, report))
}

/// The first of `findings`, which come dearest first, and a blank line. Nothing if there is nothing to change.
fn findings<'a>(out: &mut impl Write, findings: impl IntoIterator<Item = &'a Finding>) -> io::Result<()> {
    let findings: Vec<_> = findings.into_iter().filter(|finding| !finding.is_expected()).collect();
    if findings.is_empty() {
        return Ok(());
    }
    writeln!(out, "  Findings")?;
    for finding in findings.iter().take(TOP_FINDINGS) {
        let (title, cost) = (finding.cause.title(), finding.cost_in_words());
        writeln!(out, "    {title}: {cost}, in {}", words::counted(finding.request_count, "request"))?;
        writeln!(out, "      {}", finding.advice)?;
    }
    if findings.len() > TOP_FINDINGS {
        writeln!(
            out,
            "    {} more: `wakeline sessions ID --json` lists all.",
            findings.len() - TOP_FINDINGS
        )?;
    }
    writeln!(out)
}

fn buckets(out: &mut impl Write, session: &SessionView, report: Option<&Report>) -> io::Result<()> {
    let (usage, cost) = (session.usage.unwrap_or_default(), report.and_then(|report| report.cost.by_bucket));
    let billed = words::buckets(usage, cost)
        .map(|b| vec![b.name.into(), words::tokens(b.tokens), words::money(b.cost)]);
    let reasoning = vec!["  of it reasoning".into(), words::tokens(usage.reasoning)];
    let other = cost.filter(|cost| cost.other > Money::ZERO);
    let other = other.map(|cost| vec!["Other charges".into(), String::new(), cost.other.rounded()]);
    table(
        out,
        "  ",
        &["", "Tokens", words::cost_heading(&session.spend, session.request_count)],
        1,
        billed.into_iter().chain([reasoning]).chain(other),
    )
}

fn details(out: &mut impl Write, report: &Report) -> io::Result<()> {
    for (heading, shares, unnamed) in
        [("Model", &report.cost.by_model, words::UNKNOWN), ("Thread", &report.cost.by_thread, "Main")]
    {
        if shares.len() > 1 {
            let rows = shares.iter().map(|share| {
                vec![
                    share.name.as_deref().unwrap_or(unnamed).into(),
                    words::count(share.requests),
                    words::money(share.cost_usd),
                ]
            });
            writeln!(out)?;
            table(out, "  ", &[heading, "Requests", "Cost"], 1, rows)?;
        }
    }
    // A lone developer's first sessions have nothing to be compared with, and that is no news.
    let limits = report.data_limits.iter().filter(|limit| limit.requests.is_some());
    limits.enumerate().try_for_each(|(index, limit)| {
        writeln!(out, "{}  {}", if index == 0 { "\n" } else { "" }, words::data_limit(limit))
    })
}
