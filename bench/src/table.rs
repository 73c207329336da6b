//! The results as Markdown, a row at a time.

use std::io::{Result, Write};
use std::thread;

use crate::Options;
use crate::measure::{CONNECTIONS, Cost, Figures};
use crate::protocol::Protocol;
use crate::workload::Workload;

pub fn write_head(out: &mut impl Write, options: &Options) -> Result<()> {
    let Options { rounds, seconds, database, .. } = options;
    let cores = thread::available_parallelism()?;
    let store = if database.is_some() { "PostgreSQL, whose own CPU is not counted" } else { "SQLite" };
    writeln!(
        out,
        "CPU per request at {CONNECTIONS} connections, and latency added at one. \
         Medians of {rounds} × {seconds} s on {cores} cores, with {store}.\n\n\
         | Workload | Protocol | nginx CPU ms | Wakeline CPU ms | Ratio | Target | Wakeline peak MiB \
         | nginx adds ms | Wakeline adds ms |\n\
         |---|---|--:|--:|--:|---|--:|--:|--:|"
    )
}

pub fn write_row(
    out: &mut impl Write,
    workload: Workload,
    protocol: &Protocol,
    figures: &Figures,
) -> Result<()> {
    let Figures { nginx, wakeline, peak_mib } = figures;
    let ratio = wakeline.cpu_ms / nginx.cpu_ms;
    let latency = |cost: &Cost| cost.latency_ms.map_or("-".into(), |ms| format!("{ms:.2}"));
    let memory_target =
        workload.memory_target_mib().map(|target| format!(" ({})", verdict(*peak_mib, target)));
    let cells = [
        format!("{workload:?}"),
        protocol.name.into(),
        format!("{:.3}", nginx.cpu_ms),
        format!("{:.3}", wakeline.cpu_ms),
        format!("{ratio:.2}"),
        workload.cpu_target().map_or("-".into(), |target| verdict(ratio, target)),
        format!("{peak_mib:.0}{}", memory_target.unwrap_or_default()),
        latency(nginx),
        latency(wakeline),
    ];
    writeln!(out, "| {} |", cells.join(" | "))
}

fn verdict(value: f64, target: f64) -> String {
    format!("{target}: {}", if value <= target { "met" } else { "**missed**" })
}
