//! The parts of the benchmark.

mod commands;
mod console;
mod gateway;
mod governance;
mod import;
mod mirror;
mod soak;
mod streams;
mod telemetry;

use clap::ValueEnum;

use crate::Options;
use crate::report::Report;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Part {
    /// Each protocol, WebSocket and the MCP proxy, beside nginx
    Gateway,
    /// Thousands of paced streams at once, on the first engine
    Streams,
    /// OTLP, from the batch to the store
    Telemetry,
    /// Ingest, the worker, each API list and page, each command, start-up and purge, on one filled database
    Console,
    /// GraphQL and the dashboard, beside GitLab's queries
    Governance,
    /// Transcripts, into the database and up to a server
    Import,
    /// The ClickHouse mirror: filling it, its triggers' cost to ingest, and catching up
    Mirror,
    /// Mixed traffic for a long time, on the first engine
    Soak,
}

impl Part {
    pub const USUAL: [Self; 7] = [
        Self::Gateway,
        Self::Streams,
        Self::Telemetry,
        Self::Console,
        Self::Governance,
        Self::Import,
        Self::Mirror,
    ];

    pub fn run(self, options: &Options, report: &mut Report) {
        let measure = match self {
            Self::Gateway => gateway::run,
            Self::Streams => streams::run,
            Self::Telemetry => telemetry::run,
            Self::Console => console::run,
            Self::Governance => governance::run,
            Self::Import => import::run,
            Self::Mirror => mirror::run,
            Self::Soak => soak::run,
        };
        let engines = if matches!(self, Self::Streams | Self::Soak) { 1 } else { usize::MAX };
        for &engine in options.engines.iter().take(engines) {
            report.section(format!("{self:?} on {engine}"), |report| measure(options, engine, report));
        }
    }
}
