//! The life of one database: it is filled, reported on, read through every page and command, and purged.

mod details;
mod routes;
mod views;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::commands;
use crate::Options;
use crate::process::WORK_LIMIT;
use crate::report::{Report, Target, rounded};
use crate::script::REQUEST_LOGS;
use crate::server::Server;
use crate::site::{ADMIN_TOKEN, Engine, Site, number};
use crate::timing::{Run, millis, poll, timed};

const REQUESTS: u64 = 100_000;
const ANSWERS: usize = 5;
const SESSIONS: &str = "agent-sessions";
const PAGES: &str = "/admin/observability";
/// The explorer's, which every other list and page borrows.
pub const PAGE_MS: Target = Target::at_most(25.0);

pub fn run(options: &Options, engine: Engine, report: &mut Report) -> Result<()> {
    let site = Site::new(options, engine, organisation())?;
    // Sessions run 200 at a time.
    let sessions = (options.scaled(REQUESTS) / options.turns).next_multiple_of(200);
    let requests = sessions * options.turns;
    let filled = site.store(&format!("traffic {sessions} {}", options.turns))?;
    let note = format!("{sessions} sessions of {} requests", options.turns);
    let rate = requests as f64 / number(&filled, "seconds")?;
    report.figure("Ingest", (rate, "requests a second"), None, &note);

    let mut server = Server::start(&mut site.command("serve"))?;
    // The worker rests at first, so its time counts from its first sign of life.
    let has_begun = || Ok((server.first(SESSIONS, "state=finalized")?.0 > 0).then_some(Instant::now()));
    let begun = poll(Duration::from_millis(5), WORK_LIMIT, has_begun)?;
    await_reports(&mut server)?;
    let rate = sessions as f64 / begun.elapsed().as_secs_f64();
    let cpu = millis(server.process.cpu_once_quiet()?) / sessions as f64;
    let note = format!("CPU {} ms each; {:.0} MiB", rounded(cpu), server.process.peak_mib()?);
    let target = Target::at_least(2000.0).borrowed_if(options.turns != 10);
    report.figure("Worker", (rate, "reports a second"), Some(target), &note);
    let unreported = Run::of(&mut site.command("recompute-agent-analysis"))?.stdout;
    ensure!(unreported.starts_with("matched_count: 0\n"), "some reports are absent or stale: {unreported}");

    let outliers = site.store(&format!("outliers {}", requests / 10))?;
    let stored = requests as usize + number(&outliers, "requests")? as usize;
    server.await_stored(REQUEST_LOGS, stored)?;
    report.attempt("Long sessions", |report| details::run(&mut server, report));
    report.attempt("Routes", |report| {
        for (path, credential) in routes::all(&mut server)? {
            time(&mut server, &path, credential, Some(PAGE_MS.borrowed_if(true)), report);
        }
        Ok(())
    });
    for (path, target) in views::all(filled["two_days"].as_str().context("there are no dates")?) {
        time(&mut server, &path, ADMIN_TOKEN, target, report);
    }
    commands::run(options, engine, &site, server, report)?;

    let purged = site.store("purge")?;
    let note = format!("the longest batch {} ms", rounded(number(&purged, "longest_ms")?));
    let (rate, bytes) = (stored as f64 / number(&purged, "seconds")?, number(&purged, "bytes")?);
    report.figure("Purge of everything", (rate, "requests a second"), None, &note);
    report.figure("Size before that", (bytes / stored as f64, "bytes a request"), None, "");
    Ok(())
}

/// The people of the stored traffic, but for the last, who has left. Their budgets fill the page and raise alerts.
fn organisation() -> Value {
    let team = |team| json!({ "id": format!("team{team}"), "groups": ["acme"] });
    let user = |user: usize| {
        let team = format!("team{}", user / 25);
        json!({ "email": format!("user{user}@example.com"), "membership": { "team": team } })
    };
    let budget = json!({ "default": { "day": { "alert": 1 }, "month": { "alert": 1, "limit": 1_000_000 } } });
    json!({
        "teams": Vec::from_iter((0..20).map(team)),
        "users": Vec::from_iter((0..499).map(user)),
        "budgets": { "users": budget, "teams": budget },
    })
}

/// Waits until no session is open and each has its report.
pub fn await_reports(server: &mut Server) -> Result<()> {
    poll(Duration::from_millis(20), WORK_LIMIT, || {
        // The worker goes from the oldest to the newest.
        let is_done = !server.first(SESSIONS, "")?.1["coverage"].is_null()
            && server.first(SESSIONS, "state=open")?.0 == 0;
        Ok(is_done.then_some(()))
    })
}

pub fn time(server: &mut Server, path: &str, credential: &str, target: Option<Target>, report: &mut Report) {
    report.attempt(path, |report| {
        let (took, note) = answer(server, path, credential)?;
        report.figure(&format!("`{path}`"), (took, "ms"), target, &note);
        Ok(())
    });
}

/// The median time of an answer, and a note of its size and the server's CPU time.
fn answer(server: &mut Server, path: &str, credential: &str) -> Result<(f64, String)> {
    let (mut bytes, before) = (0, server.process.cpu()?);
    let took = timed(ANSWERS, || server.ask(path, credential, None).map(|body| bytes = body.len()))?;
    let cpu = millis(server.process.cpu()? - before) / ANSWERS as f64;
    Ok((took, format!("CPU {} ms; {} KB", rounded(cpu), bytes.div_ceil(1000))))
}
