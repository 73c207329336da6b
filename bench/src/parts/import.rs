//! A year of made-up transcripts, read by Wakeline and by other tools. A first import includes every report.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::report::{Report, Target};
use crate::script::REQUEST_LOGS;
use crate::server::Server;
use crate::site::{Engine, KEY, Site, number};
use crate::timing::Run;
use crate::{Options, process};

const GENERATE: &str = include_str!("../../transcripts/generate.py");

struct Transcripts {
    home: TempDir,
    written: Value,
}

/// The runs of one command.
#[derive(Default)]
struct Runs {
    runs: Vec<Run>,
    peak_mib: f64,
}

pub fn run(options: &Options, engine: Engine, report: &mut Report) -> Result<()> {
    // In megabytes, and requests a session.
    let shapes = [
        ("Usual", vec![options.scaled(500)]),
        ("Short sessions", vec![options.scaled(100), 2]),
        ("Four huge sessions", vec![1, options.scaled(2500)]),
    ];
    for (index, (shape, arguments)) in shapes.into_iter().enumerate() {
        report.attempt(shape, |report| {
            let transcripts = Transcripts::write(&arguments)?;
            // The targets are for one developer's usual transcripts.
            let is_stated = index == 0 && engine == Engine::Sqlite;
            compare(options, engine, &transcripts, (shape, is_stated), report)?;
            if index == 0 { upload(options, engine, &transcripts, report) } else { Ok(()) }
        });
    }
    Ok(())
}

fn compare(
    options: &Options,
    engine: Engine,
    transcripts: &Transcripts,
    (shape, is_stated): (&str, bool),
    report: &mut Report,
) -> Result<()> {
    let [mut first, mut again, mut summary, mut ccusage] = <[Runs; 4]>::default();
    let peers = options.peers_in.as_ref().filter(|_| options.peers && engine == Engine::Sqlite);
    for _ in 0..if is_stated { options.rounds } else { 1 } {
        let site = Site::new(options, engine, json!({}))?;
        let wakeline =
            |runs: &mut Runs, arguments| transcripts.run(runs, &site.program, arguments, Some(&site));
        let total = serde_json::from_str::<Value>(&wakeline(&mut first, "import --json")?)?["total"].take();
        let is_exact = ["requests", "output_tokens"].iter().all(|key| total[key] == transcripts.written[key]);
        ensure!(is_exact, "stored {total}, but wrote {}", transcripts.written);
        wakeline(&mut again, "import")?;
        wakeline(&mut summary, "report")?;
        if let Some(installed) = peers {
            transcripts.run(
                &mut ccusage,
                &installed.join("node_modules/.bin/ccusage"),
                "daily --offline",
                None,
            )?;
        }
    }

    let theirs = peers.map(|_| Run::summary(&ccusage.runs).0);
    let target = |share: f64| theirs.map(|ms| Target::at_most(ms * share).borrowed_if(!is_stated));
    let Transcripts { written, .. } = transcripts;
    let name =
        format!("{shape}: first import of {} requests in {} files", written["requests"], written["files"]);
    first.write(&name, target(1.0), report);
    let memory = Target::at_most(150.0).borrowed_if(!is_stated);
    report.figure(&format!("{shape}: its peak memory"), (first.peak_mib, "MiB"), Some(memory), "");
    again.write(&format!("{shape}: `import`, nothing changed"), target(0.1), report);
    summary.write(&format!("{shape}: `report`"), target(0.1), report);
    let Some(installed) = peers else { return Ok(()) };
    ccusage.write(&format!("{shape}: `ccusage daily --offline`"), None, report);
    if is_stated { agentsview(&installed.join("bin/agentsview"), transcripts, report) } else { Ok(()) }
}

/// A server that it starts does the work, so only the wall time tells anything.
fn agentsview(program: &Path, transcripts: &Transcripts, report: &mut Report) -> Result<()> {
    let run =
        |arguments: &[&str]| Run::of(process::command(program, transcripts.home.path()).args(arguments));
    for turn in ["first run", "nothing changed"] {
        report.figure(
            &format!("Usual: `agentsview sync`, {turn}"),
            (run(&["sync"])?.wall_ms, "ms"),
            None,
            "",
        );
    }
    run(&["daemon", "stop"]).map(drop)
}

fn upload(options: &Options, engine: Engine, transcripts: &Transcripts, report: &mut Report) -> Result<()> {
    let (site, mut runs) = (Site::new(options, engine, json!({}))?, Runs::default());
    let mut server = Server::start(&mut site.command("serve"))?;
    transcripts.run(&mut runs, &site.program, &format!("import --server http://{}", server.address), None)?;
    server.await_stored(REQUEST_LOGS, number(&transcripts.written, "requests")? as usize)?;
    runs.write("Usual: `import --server`", None, report);
    Ok(())
}

impl Transcripts {
    fn write(arguments: &[u64]) -> Result<Self> {
        let home = tempfile::tempdir()?;
        let mut command = process::command("python3", home.path());
        let written =
            Run::of(command.args(["-c", GENERATE, "."]).args(arguments.iter().map(u64::to_string)))?;
        // Otherwise the first import would wait for the transcripts to reach the disk.
        Run::of(process::command("sync", home.path()).args(["--file-system", "."]))?;
        Ok(Self { home, written: serde_json::from_str(&written.stdout)? })
    }

    /// Runs `program` with the transcripts in its home folder, and gives its output. GNU time tells its memory.
    fn run(&self, runs: &mut Runs, program: &Path, arguments: &str, site: Option<&Site>) -> Result<String> {
        let mut command = process::command("time", self.home.path());
        command.args(["--format", "%M", "--output", "peak"]).arg(program).args(arguments.split(' '));
        command.env("WAKELINE_KEY", KEY).envs(site.map(|site| ("WAKELINE_CONFIG", site.config())));
        let run = Run::of(&mut command)?;
        let kib: f64 = fs::read_to_string(self.home.path().join("peak"))?.trim().parse()?;
        runs.peak_mib = runs.peak_mib.max(kib / 1024.0);
        Ok(runs.runs.push_mut(run).stdout.clone())
    }
}

impl Runs {
    fn write(&self, name: &str, target: Option<Target>, report: &mut Report) {
        let (wall, cpu) = Run::summary(&self.runs);
        report.figure(name, (wall, "ms"), target, &format!("{cpu}; {:.0} MiB", self.peak_mib));
    }
}
