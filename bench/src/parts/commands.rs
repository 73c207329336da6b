//! Each command, and the server's start and stop, on a filled database.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::report::{Report, Target, rounded};
use crate::server::Server;
use crate::site::{KEY, NOWHERE, Site};
use crate::timing::{Run, median, timed};

const RUNS: usize = 5;
const HOOK_RUNS: usize = 20;
const READING: [&str; 11] = [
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
const ONCE: [&str; 3] =
    ["prices reprice", "delete-owner user499@example.com --yes", "demo --seed-only --dir demo"];
/// Those that have code of their own, here or in another part.
const OTHERS: [&str; 6] = ["serve", "import", "connect", "doctor", "hook", "help"];

pub fn run(site: &Site, server: Server, report: &mut Report) -> Result<()> {
    let measure = |name: &str, arguments: &str, runs, report: &mut Report| {
        report.attempt(name, |report| {
            let variables = [("WAKELINE_KEY", KEY), ("ANTHROPIC_BASE_URL", NOWHERE)];
            let runs = (0..runs).map(|_| Run::of(site.command(arguments).envs(variables)));
            let (wall, note) = Run::summary(&runs.collect::<Result<Vec<_>>>()?);
            report.figure(&format!("`wakeline {name}`"), (wall, "ms"), None, &note);
            Ok(())
        });
    };
    READING.iter().for_each(|line| measure(line, line, RUNS, report));
    measure("connect", &format!("connect claude --hooks-only --server http://{}", server.address), 1, report);
    measure("doctor", "doctor", RUNS, report);
    drop(server);

    report.attempt("hook", |report| hook(site, report));
    report.attempt("serve", |report| start_and_stop(site, report));
    ONCE.iter().for_each(|line| measure(line, line, 1, report));
    report.attempt("Commands", |_| none_is_left_out(site));
    Ok(())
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

fn none_is_left_out(site: &Site) -> Result<()> {
    let first_word = |line: &str| line.split_whitespace().next().map(String::from);
    let measured: HashSet<_> = READING.into_iter().chain(ONCE).chain(OTHERS).filter_map(first_word).collect();
    let help = Run::of(&mut site.command("--help"))?.stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).map_while(first_word);
    let missing = Vec::from_iter(listed.filter(|name| !measured.contains(name)));
    ensure!(missing.is_empty(), "these are not measured: {}", missing.join(", "));
    Ok(())
}
