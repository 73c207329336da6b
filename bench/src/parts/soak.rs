//! A modest, fixed rate of every kind of traffic, in ever new conversations. Memory must level off.

use std::net::SocketAddr;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::Options;
use crate::gateway::{Gateway, Upstream, Wakeline};
use crate::load::{Client, joined};
use crate::mock::Mock;
use crate::process::Process;
use crate::protocol::{ALL, MESSAGES, RESPONSES};
use crate::report::{Report, Target};
use crate::script::{Script, otlp};
use crate::site::Engine;
use crate::timing::{median, millis};
use crate::workload::Workload;

/// Between the requests of each kind.
const INTERVAL: Duration = Duration::from_millis(125);
const SAMPLES: u32 = 200;
/// At the soak's own rate, the gateway's bounded caches would take most of it to fill. These fill them first.
const FILLING_REQUESTS: usize = 8000;
/// The allocator settles at first, so the last quarter is compared with the second.
const FLAT: Target = Target::at_most(1.1);

pub fn run(options: &Options, engine: Engine, report: &mut Report) -> Result<()> {
    let mut scripts = Vec::from_iter(ALL.iter().map(|protocol| Workload::G.script(protocol, 1)));
    let others = [(Workload::N, MESSAGES), (Workload::WebSocket, RESPONSES), (Workload::Mcp, MESSAGES)];
    scripts.extend(others.map(|(workload, protocol)| workload.script(&protocol, 1)));
    scripts.push(otlp::logs(2));
    let mock = Mock::start(&Vec::from_iter(&scripts))?;
    let mut wakeline = Wakeline::start(options, engine, &Upstream::plain(mock.address), false)?;
    let (address, duration) = (wakeline.address(), Duration::from_mins(options.minutes));

    let all_new = &scripts[ALL.len()];
    let mut client = Client::new(all_new, address);
    (0..FILLING_REQUESTS).try_for_each(|_| client.ask().map(drop))?;
    wakeline.expect(all_new, FILLING_REQUESTS);
    let filling = wakeline.settle()?;

    let (samples, counts) = thread::scope(|scope| {
        let start = |script| scope.spawn(move || converse(script, address, duration));
        let clients = Vec::from_iter(scripts.iter().map(start));
        (sample(wakeline.process(), duration), clients.into_iter().map(joined).collect::<Result<Vec<_>>>())
    });
    let (counts, (memory, descriptors)) = (counts?, samples?);
    scripts.iter().zip(&counts).for_each(|(script, &count)| wakeline.expect(script, count));
    let share = millis(wakeline.settle()? - filling) / millis(duration);

    let medians = |samples: &[f64], parts| {
        Vec::from_iter(samples.chunks(samples.len() / parts).map(|part| median(part.to_vec())))
    };
    let note = format!("in {} minutes, on {share:.2} of a core", options.minutes);
    report.figure("Answered and stored", (counts.iter().sum::<usize>() as f64, "requests"), None, &note);
    report.figure("Peak memory", (wakeline.process().peak_mib()?, "MiB"), None, "");
    let quarters = medians(&memory, 4);
    let note =
        format!("MiB by tenth: {:.0?}; descriptors: {:.0?}", medians(&memory, 10), medians(&descriptors, 10));
    report.figure(
        "Memory in the last quarter",
        (quarters[3] / quarters[1], "× the second"),
        Some(FLAT),
        &note,
    );
    Ok(())
}

/// Opens a new connection every 50 requests. Gives how many it sent.
fn converse(script: &Script, address: SocketAddr, duration: Duration) -> Result<usize> {
    let (started, mut client, mut asked) = (Instant::now(), Client::new(script, address), 0);
    while started.elapsed() < duration {
        client.ask()?;
        asked += 1;
        if asked % 50 == 0 {
            client = Client::new(script, address);
        }
        thread::sleep((INTERVAL * asked).saturating_sub(started.elapsed()));
    }
    Ok(asked as usize)
}

/// Resident MiB and open descriptors, at even intervals.
fn sample(process: &Process, duration: Duration) -> Result<(Vec<f64>, Vec<f64>)> {
    let take = |_| {
        thread::sleep(duration / SAMPLES);
        Ok((process.resident_mib()?, process.descriptors()? as f64))
    };
    (0..SAMPLES).map(take).collect()
}
