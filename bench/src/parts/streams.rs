//! Thousands of streams at once. Each is a 400 KB turn of a conversation of its own, and of a slow model: at a real
//! model's pace, the mock and the clients alone would need more than two cores.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::Options;
use crate::gateway::{Gateway, Upstream, Wakeline};
use crate::load::{Client, joined};
use crate::mock::Mock;
use crate::protocol::MESSAGES;
use crate::reply::EVENTS;
use crate::report::{Report, Target};
use crate::site::Engine;
use crate::timing::{median, millis};
use crate::workload::Workload;

/// Between one stream's start and the next one's.
const STAGGER: Duration = Duration::from_millis(4);
/// The gateway holds a request's body for this long, since it might have to try another route.
const FIRST_BYTE: Duration = Duration::from_secs(1);
const PACE: Duration = Duration::from_millis(200);

pub fn run(options: &Options, engine: Engine, report: &mut Report) -> Result<()> {
    let mut script = Workload::N.script(&MESSAGES, 1);
    (script.reply.delay, script.reply.pace) = (Some(FIRST_BYTE), Some(PACE));
    let mock = Mock::start(&[&script])?;
    let mut wakeline = Wakeline::start(options, engine, &Upstream::plain(mock.address), false)?;
    let (address, started) = (wakeline.address(), Instant::now());
    let outcomes: Vec<_> = thread::scope(|scope| {
        let start = |index| {
            thread::sleep((STAGGER * index).saturating_sub(started.elapsed()));
            scope.spawn(|| Client::new(&script, address).ask_once())
        };
        Vec::from_iter((0..options.streams).map(start)).into_iter().map(joined).collect()
    });
    let (asked, failures) = (outcomes.len(), outcomes.iter().filter(|outcome| outcome.is_err()).count());
    let cpu = if failures == 0 { wakeline.finish(&script, asked)? } else { wakeline.process().cpu()? };

    let open = mock.most_streams();
    let note = format!("{} events each, {PACE:?} apart; {failures} failed", EVENTS);
    report.figure("Open at once", (open as f64, "streams"), None, &note);
    report.figure("Peak memory", (wakeline.process().peak_mib()?, "MiB"), Some(Target::at_most(500.0)), "");
    report.figure("CPU", (millis(cpu) / asked as f64, "ms a stream"), None, "");
    let ideal = FIRST_BYTE + PACE * (EVENTS as u32 - 1);
    let late = Vec::from_iter(outcomes.iter().flatten().map(|took| millis(took.saturating_sub(ideal))));
    let note = format!("the latest by {:.0} ms", late.iter().copied().fold(0.0, f64::max));
    report.figure("Ended late by", (median(late), "ms"), None, &note);

    outcomes.into_iter().try_for_each(|outcome| outcome.map(drop))?;
    ensure!(open == asked, "some streams ended before the last began: the machine is too busy");
    Ok(())
}
