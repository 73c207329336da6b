//! Measures every interface of a built Wakeline, from outside. `scripts/bench` runs this. Linux only.

mod agent;
mod conversation;
mod gateway;
mod http;
mod json;
mod load;
mod mock;
mod parts;
mod process;
mod protocol;
mod reply;
mod report;
mod script;
mod server;
mod site;
mod template;
mod text;
mod timing;
mod workload;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, value_parser};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use crate::parts::Part;
use crate::protocol::Protocol;
use crate::report::Report;
use crate::site::Engine;
use crate::workload::Workload;

/// Measures Wakeline, and prints Markdown tables that end with a ranking of the gaps to the targets.
///
/// It fails if an answer is wrong or a request is not stored. A missed target is only shown.
#[derive(Parser)]
#[command(name = "scripts/bench", bin_name = "scripts/bench")]
struct Options {
    /// The parts to run [default: all but the soak]
    parts: Vec<Part>,
    /// The databases to run them on
    #[arg(long, value_delimiter = ',', default_value = "sqlite,postgres")]
    engines: Vec<Engine>,
    /// Multiplies the size of bodies, databases and transcripts. Bodies do not shrink
    #[arg(long, default_value_t = 1.0, value_parser = scale)]
    scale: f64,
    /// Also measures LiteLLM, TensorZero, ccusage and agentsview, which are installed into a cache
    #[arg(long)]
    peers: bool,
    /// How many rounds to take the median of, in `gateway` and `import`
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u64).range(1..=99))]
    rounds: u64,
    /// The binary to measure [default: a release build]
    #[arg(long, value_name = "FILE")]
    wakeline: Option<PathBuf>,

    /// Runs these on every engine [default: all on the first, and S, A and G on the others]
    #[arg(long, value_delimiter = ',', ignore_case = true, help_heading = "Gateway")]
    workloads: Vec<Workload>,
    /// Runs each workload in these, where it can [default: S and A in all, and the others in one]
    #[arg(long, value_delimiter = ',', help_heading = "Gateway")]
    protocols: Vec<Protocol>,
    /// How long each gateway is under load in a round
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u64).range(1..=600), help_heading = "Gateway")]
    seconds: u64,

    /// How many are open at once in `streams`
    #[arg(long, default_value_t = 5000, value_parser = value_parser!(u32).range(1..=7000), help_heading = "Others")]
    streams: u32,
    /// How long `soak` runs
    #[arg(long, default_value_t = 20, value_parser = value_parser!(u64).range(1..=1440), help_heading = "Others")]
    minutes: u64,
    /// Requests in each session of `console`, which stores 100,000 times the scale in all
    #[arg(long, default_value_t = 10, value_parser = value_parser!(u64).range(1..=100), help_heading = "Others")]
    turns: u64,

    /// A PostgreSQL server to make scratch databases on: `postgres://user@host:port`
    #[arg(long, value_name = "URL", hide = true)]
    postgres: Option<String>,
    /// A ClickHouse server with no login: `http://address:port`
    #[arg(long, value_name = "URL", hide = true)]
    clickhouse: Option<String>,
    /// Where the peers are installed
    #[arg(long, value_name = "FOLDER", hide = true, required_if_eq("peers", "true"))]
    peers_in: Option<PathBuf>,
}

impl Options {
    fn scaled(&self, usual: u64) -> u64 {
        ((usual as f64 * self.scale) as u64).max(1)
    }
}

fn scale(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|scale| (0.1..=10.0).contains(scale)).ok_or("it must be from 0.1 to 10")
}

fn main() -> Result<()> {
    let (options, mut report) = (Options::parse(), Report::default());
    // A stream takes two descriptors here, and two in the gateway.
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most, most)?;
    for part in if options.parts.is_empty() { &Part::USUAL[..] } else { &options.parts } {
        part.run(&options, &mut report);
    }
    report.finish()
}
