//! Measures Wakeline beside nginx, both in front of the same mock provider. Linux only.

mod agent;
mod conversation;
mod gateway;
mod http;
mod json;
mod load;
mod measure;
mod mock;
mod process;
mod protocol;
mod reply;
mod table;
mod template;
mod text;
mod workload;

use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Parser, value_parser};

use crate::protocol::Protocol;
use crate::workload::Workload;

const DEFAULT_PROTOCOLS: &[&str] = &["messages", "chat", "responses", "gemini", "bedrock"];

/// Measures Wakeline beside nginx, and prints a Markdown table.
///
/// Fails if a response is incomplete or a request is not stored. A missed target is only shown.
#[derive(Parser)]
struct Options {
    /// The workloads to run, separated by commas
    #[arg(long, value_delimiter = ',', ignore_case = true, default_value = "S,A,P,L,G,N")]
    workloads: Vec<Workload>,
    /// The protocols to run them in, separated by commas
    #[arg(long, value_delimiter = ',', default_values = DEFAULT_PROTOCOLS)]
    protocols: Vec<Protocol>,
    /// How long each gateway is under load in a round
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u64).range(1..=600))]
    seconds: u64,
    /// How many rounds to take the median of
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u64).range(1..=99))]
    rounds: u64,
    /// The binary to measure [default: the `wakeline` beside this program]
    #[arg(long, value_name = "FILE")]
    wakeline: Option<PathBuf>,
    /// A scratch PostgreSQL database to use instead of SQLite. The benchmark's records stay in it
    #[arg(long, value_name = "URL")]
    database: Option<String>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let mut out = io::stdout();
    table::write_head(&mut out, &options)?;
    for &workload in &options.workloads {
        for protocol in &options.protocols {
            let figures = measure::compare(workload, protocol, &options)
                .with_context(|| format!("workload {workload:?} failed in protocol {}", protocol.name))?;
            table::write_row(&mut out, workload, protocol, &figures)?;
        }
    }
    Ok(())
}
