//! Each workload through a fresh nginx, a fresh Wakeline and a fresh peer in turn.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::gateway::{Gateway, Nginx, Peer, Upstream, Wakeline};
use crate::mock::Mock;
use crate::protocol::{ALL, Protocol};
use crate::report::{Report, Target, rounded};
use crate::script::Script;
use crate::site::Engine;
use crate::timing::{median, millis};
use crate::workload::Workload::{self, A, G, L, P, S};
use crate::{Options, load};

const CONNECTIONS: usize = 16;
const WARM_UP: Duration = Duration::from_millis(300);
const LATENCY_PHASE: Duration = Duration::from_millis(400);
const WITH_PEERS: [Workload; 4] = [S, A, P, L];

struct Side {
    gateway: Box<dyn Gateway>,
    script: Script,
    /// Of a request, in each round.
    cpu_ms: Vec<f64>,
}

struct Cost {
    name: &'static str,
    cpu_ms: f64,
    peak_mib: f64,
    latency_ms: Option<f64>,
}

pub fn run(options: &Options, engine: Engine, report: &mut Report) -> Result<()> {
    let is_first = engine == options.engines[0];
    let usual = if is_first { Workload::value_variants() } else { &[S, A, G] };
    for &workload in if options.workloads.is_empty() { usual } else { &options.workloads } {
        let peers = options.peers && is_first && WITH_PEERS.contains(&workload);
        let protocols = match workload.only_protocol() {
            Some(only) => &[only][..],
            None if !options.protocols.is_empty() => &options.protocols,
            None if is_first && [S, A].contains(&workload) => &ALL,
            // LiteLLM is measured in the first, and TensorZero in the second.
            None => &ALL[..if peers { 2 } else { 1 }],
        };
        for protocol in protocols {
            let is_mcp = [Workload::Mcp, Workload::McpLarge].contains(&workload);
            let name =
                if is_mcp { format!("{workload:?}") } else { format!("{workload:?}, {}", protocol.name) };
            report.attempt(&name, |report| {
                write(&name, workload, &compare(options, engine, workload, protocol, peers)?, report);
                Ok(())
            });
        }
    }
    Ok(())
}

/// Gives nginx's cost, Wakeline's, and any peer's.
fn compare(
    options: &Options,
    engine: Engine,
    workload: Workload,
    protocol: &Protocol,
    peers: bool,
) -> Result<Vec<Cost>> {
    let script = workload.script(protocol, options.scaled(1) as usize);
    let mock = Mock::start(&[&script])?;
    let (_front, upstream) =
        (workload == Workload::Tls).then(|| Nginx::with_tls(mock.address)).transpose()?.unzip();
    let upstream = upstream.unwrap_or(Upstream::plain(mock.address));
    let mut gateways: Vec<Box<dyn Gateway>> = vec![
        Box::new(Nginx::start(&upstream, script.wire).context("nginx")?),
        Box::new(
            Wakeline::start(options, engine, &upstream, workload == Workload::Budgets).context("Wakeline")?,
        ),
    ];
    if let Some(installed) = options.peers_in.as_ref().filter(|_| peers) {
        gateways.extend(Peer::start(installed, protocol, &upstream)?.map(|peer| Box::new(peer) as _));
    }
    let side =
        |gateway: Box<dyn Gateway>| Side { script: gateway.adapt(&script), gateway, cpu_ms: Vec::new() };
    let mut sides = Vec::from_iter(gateways.into_iter().map(side));

    // This opens the connections to the provider and fills the buffers, which a running gateway has long done.
    for side in &mut sides {
        side.load(CONNECTIONS, WARM_UP)?;
    }
    // Taking turns spreads whatever else the machine does over all. A paced response alone takes 1.5 s.
    let duration = Duration::from_secs(options.seconds * if workload == P { 2 } else { 1 });
    for _ in 0..options.rounds {
        for side in &mut sides {
            let (cpu_ms, _) = side.load(CONNECTIONS, duration)?;
            side.cpu_ms.push(cpu_ms);
        }
    }
    let direct_ms = (workload == A).then(|| direct_latency(&script, mock.address)).transpose()?;
    let cost = |mut side: Side| {
        let peak_mib = side.gateway.process().peak_mib()?;
        let latency_ms =
            direct_ms.map(|direct| side.load(1, LATENCY_PHASE).map(|(_, ms)| ms - direct)).transpose()?;
        Ok(Cost { name: side.gateway.name(), cpu_ms: median(side.cpu_ms), peak_mib, latency_ms })
    };
    sides.into_iter().map(cost).collect()
}

impl Side {
    /// Gives the CPU time of a request, background work included, and its median latency.
    fn load(&mut self, connections: usize, duration: Duration) -> Result<(f64, f64)> {
        let Self { gateway, script, .. } = self;
        let before = gateway.process().cpu()?;
        let latencies =
            load::run(script, gateway.address(), connections, duration).context(gateway.name())?;
        let cpu = gateway.finish(script, latencies.len())?.saturating_sub(before);
        Ok((millis(cpu) / latencies.len() as f64, median(latencies.into_iter().map(millis))))
    }
}

fn direct_latency(script: &Script, mock: SocketAddr) -> Result<f64> {
    Ok(median(load::run(script, mock, 1, LATENCY_PHASE)?.into_iter().map(millis)))
}

fn write(name: &str, workload: Workload, costs: &[Cost], report: &mut Report) {
    let [nginx, ours, peers @ ..] = costs else { return };
    let spent = |cost: &Cost| format!("{} {} ms, {:.0} MiB", cost.name, rounded(cost.cpu_ms), cost.peak_mib);
    let note = format!("{}; {}", spent(ours), spent(nginx));
    report.figure(
        &format!("{name}: CPU"),
        (ours.cpu_ms / nginx.cpu_ms, "× nginx"),
        Some(workload.target()),
        &note,
    );
    for peer in peers {
        let target = Target::at_least(if [A, L].contains(&workload) { 10.0 } else { 2.0 });
        let times = (peer.cpu_ms / ours.cpu_ms, "× Wakeline");
        report.figure(&format!("{name}: {}'s CPU", peer.name), times, Some(target), &spent(peer));
    }
    if workload == A {
        report.figure(
            &format!("{name}: peak memory"),
            (ours.peak_mib, "MiB"),
            Some(Target::at_most(80.0)),
            "",
        );
    }
    if let Some(latency) = ours.latency_ms {
        let target = peers.first().and_then(|peer| peer.latency_ms).map(|ms| Target::at_most(ms / 12.0));
        let added = |cost: &Cost| Some(format!("{} {} ms", cost.name, rounded(cost.latency_ms?)));
        let others = Vec::from_iter([nginx].into_iter().chain(peers).filter_map(added)).join("; ");
        report.figure(&format!("{name}: latency added"), (latency, "ms"), target, &others);
    }
}
