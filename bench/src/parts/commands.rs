//! Each command, and the server's start and stop, on a filled database.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::Options;
use crate::report::{Report, Target, rounded};
use crate::server::Server;
use crate::site::{Engine, KEY, NOWHERE, Site};
use crate::timing::{Run, median, timed};

const RUNS: usize = 5;
const HOOK_RUNS: usize = 20;
const READING: [&str; 12] = [
    "completions bash",
    "config check",
    "sessions",
    "sessions last",
    "sessions open-10000",
    "report",
    "report --by month,project,model",
    "open",
    "prices",
    "calibrate sample",
    "recompute-agent-analysis",
    "run --agent claude -- true",
];
/// A second run would have nothing to do.
const ONCE: [&str; 4] = [
    "prices reprice",
    "backup backup.db",
    "delete-owner user499@example.com --yes",
    "demo --seed-only --dir demo",
];
/// Those that have code of their own, here or in another part.
const OTHERS: [&str; 9] =
    ["serve", "import", "connect", "doctor", "hook", "mirror", "restore", "move", "help"];

pub fn run(
    options: &Options,
    engine: Engine,
    site: &Site,
    server: Server,
    report: &mut Report,
) -> Result<()> {
    READING.iter().for_each(|line| measure(site, line, line, RUNS, report));
    measure(
        site,
        "connect",
        &format!("connect claude --hooks-only --server http://{}", server.address),
        1,
        report,
    );
    measure(site, "doctor", "doctor", RUNS, report);
    drop(server);

    report.attempt("hook", |report| hook(site, report));
    report.attempt("serve", |report| start_and_stop(site, report));
    ONCE.iter().for_each(|line| measure(site, line, line, 1, report));
    let copy = Site::new(options, engine, json!({}))?;
    measure(&copy, "restore", &format!("restore {}", site.folder().join("backup.db").display()), 1, report);
    if engine == Engine::Sqlite && options.engines.contains(&Engine::Postgres) {
        let target = Site::new(options, Engine::Postgres, json!({}))?;
        measure(&copy, "move", &format!("move --to {}", target.url), 1, report);
    }
    left_out(site, report)
}

fn measure(site: &Site, name: &str, arguments: &str, runs: usize, report: &mut Report) {
    report.attempt(name, |report| {
        let variables = [("WAKELINE_KEY", KEY), ("ANTHROPIC_BASE_URL", NOWHERE)];
        let runs = (0..runs).map(|_| Run::of(site.command(arguments).envs(variables)));
        let (wall, note) = Run::summary(&runs.collect::<Result<Vec<_>>>()?);
        report.figure(&format!("`wakeline {name}`"), (wall, "ms"), None, &note);
        Ok(())
    });
}

fn hook(site: &Site, report: &mut Report) -> Result<()> {
    let event =
        json!({ "session_id": "hooked", "cwd": site.folder(), "hook_event_name": "SessionEnd" }).to_string();
    let pair = |_| {
        // The last hook's delivery goes on in the background.
        thread::sleep(Duration::from_millis(50));
        let version = Run::of(&mut site.command("--version"))?.wall_ms;
        Ok((version, Run::with_input(&mut site.command("hook claude"), event.as_bytes())?.wall_ms))
    };
    let (versions, hooks): (Vec<_>, Vec<_>) = (0..HOOK_RUNS).map(pair).collect::<Result<_>>()?;
    let [version, hook] = [versions, hooks].map(median);
    let (name, note) =
        ("`wakeline hook`, with the server down", format!("{} and {} ms", rounded(hook), rounded(version)));
    report.figure(name, (hook / version, "× `--version`"), Some(Target::at_most(3.0)), &note);
    Ok(())
}

fn start_and_stop(site: &Site, report: &mut Report) -> Result<()> {
    let (mut starts, mut stops, mut mib) = (Vec::new(), Vec::new(), 0.0);
    for _ in 0..RUNS {
        let mut running = None;
        starts.push(timed(1, || {
            running.insert(Server::start(&mut site.command("serve"))?).ask("/readyz", KEY, None).map(drop)
        })?);
        mib = running.as_ref().map_or(Ok(mib), |server| server.process.resident_mib())?;
        stops.push(timed(1, || {
            drop(running.take());
            Ok(())
        })?);
    }
    report.figure(
        "`wakeline serve`, until it is ready",
        (median(starts), "ms"),
        None,
        &format!("{mib:.0} MiB"),
    );
    report.figure("`wakeline serve`, until it has stopped", (median(stops), "ms"), None, "");
    Ok(())
}

/// Names those of `--help` that the lists above lack.
fn left_out(site: &Site, report: &mut Report) -> Result<()> {
    let first_word = |line: &str| line.split_whitespace().next().map(String::from);
    let measured: HashSet<_> = READING.into_iter().chain(ONCE).chain(OTHERS).filter_map(first_word).collect();
    let help = Run::of(&mut site.command("--help"))?.stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).map_while(first_word);
    let missing = Vec::from_iter(listed.filter(|name| !measured.contains(name)));
    report.figure("Not measured", (missing.len() as f64, "commands"), None, &missing.join(", "));
    Ok(())
}
