//! One workload in one protocol, through a fresh nginx and a fresh Wakeline in turn.

use std::time::Duration;

use anyhow::{Context, Result};

use crate::Options;
use crate::gateway::{Gateway, Nginx, Wakeline};
use crate::load::Load;
use crate::mock::Mock;
use crate::protocol::Protocol;
use crate::workload::Workload;

pub const CONNECTIONS: usize = 16;
const WARM_UP: Duration = Duration::from_millis(300);
const LATENCY_PHASE: Duration = Duration::from_millis(500);

pub struct Figures {
    pub nginx: Cost,
    pub wakeline: Cost,
    pub peak_mib: f64,
}

/// What a gateway adds to a request.
pub struct Cost {
    pub cpu_ms: f64,
    /// Unknown when events are paced: the pauses' own jitter would hide it.
    pub latency_ms: Option<f64>,
}

pub fn compare(workload: Workload, protocol: &Protocol, options: &Options) -> Result<Figures> {
    let script = workload.script(protocol);
    let mock = Mock::start(&script)?;
    let mut nginx = Nginx::start(mock.address).context("nginx")?;
    let mut wakeline = Wakeline::start(mock.address, protocol, options).context("Wakeline")?;
    let load = Load::new(&script, protocol, &wakeline.key);
    let round = Round {
        load,
        mock: &mock,
        duration: Duration::from_secs(options.seconds),
        paced: script.reply.pace.is_some(),
    };

    let mut sides: [(_, &mut dyn Gateway); 2] = [("nginx", &mut nginx), ("Wakeline", &mut wakeline)];
    for (name, gateway) in &mut sides {
        round.warm_up(*gateway).context(*name)?;
    }
    // Taking turns spreads whatever else the machine does over both.
    let mut costs = [Vec::new(), Vec::new()];
    for _ in 0..options.rounds {
        for ((name, gateway), costs) in sides.iter_mut().zip(&mut costs) {
            costs.push(round.run(*gateway).context(*name)?);
        }
    }
    let peak_mib = wakeline.process().peak_mib()?;
    let [nginx, wakeline] = costs.map(|costs| Cost {
        cpu_ms: median(costs.iter().map(|cost| cost.cpu_ms)).unwrap_or(f64::NAN),
        latency_ms: median(costs.iter().filter_map(|cost| cost.latency_ms)),
    });
    Ok(Figures { nginx, wakeline, peak_mib })
}

struct Round<'a> {
    load: Load<'a>,
    mock: &'a Mock,
    duration: Duration,
    paced: bool,
}

impl Round<'_> {
    /// Opens the connections to the provider and fills the buffers, which a running gateway has long done.
    fn warm_up(&self, gateway: &mut dyn Gateway) -> Result<()> {
        let requests = self.load.run(gateway.address(), CONNECTIONS, WARM_UP)?.len();
        gateway.finish(requests).map(drop)
    }

    fn run(&self, gateway: &mut dyn Gateway) -> Result<Cost> {
        let before = gateway.process().cpu()?;
        let requests = self.load.run(gateway.address(), CONNECTIONS, self.duration)?.len();
        let cpu = gateway.finish(requests)?.saturating_sub(before);
        let latency_ms = if self.paced { None } else { self.added_latency(gateway)? };
        Ok(Cost { cpu_ms: millis(&cpu) / requests as f64, latency_ms })
    }

    fn added_latency(&self, gateway: &mut dyn Gateway) -> Result<Option<f64>> {
        let direct = self.load.run(self.mock.address, 1, LATENCY_PHASE)?;
        let through = self.load.run(gateway.address(), 1, LATENCY_PHASE)?;
        gateway.finish(through.len())?;
        let [direct, through] = [direct, through].map(|latencies| median(latencies.iter().map(millis)));
        Ok(through.zip(direct).map(|(through, direct)| through - direct))
    }
}

fn millis(duration: &Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    Some(values[values.len().checked_sub(1)? / 2].midpoint(values[values.len() / 2]))
}
