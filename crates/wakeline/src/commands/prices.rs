//! Shows and refreshes the price catalog, and prices requests again.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use wakeline_analysis::price::Catalog;
use wakeline_console::words::counted;
use wakeline_core::{Clock, Time};

use crate::config::Config;
use crate::waiting;

const MAX_CATALOG_BYTES: usize = 32 << 20;
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Load a newer catalog, and price the requests that had no price
    Refresh {
        /// A genai-prices JSON file, or its URL
        #[arg(value_name = "FILE_OR_URL")]
        source: String,
    },
    /// Price stored requests again, with today's catalog, overrides and discounts
    Reprice {
        /// Only requests from this date (in UTC) or time on
        #[arg(long, value_name = "DATE")]
        since: Option<Time>,
    },
}

pub fn run(config: Config, args: Args) -> Result<()> {
    let mut out = io::stdout();
    match args.command {
        None => {
            for catalog in super::up_to_date(config)?.store.price_book()?.catalogs() {
                let (date, models) = (catalog.date.timestamp().strftime("%Y-%m-%d"), model_count(catalog));
                writeln!(out, "{date}  {}, {models}", catalog.source)?;
            }
        }
        Some(Command::Refresh { source }) => {
            let now = Clock::system().now();
            let (json, catalog) = load(&source, now).context("the catalog was not changed")?;
            let deployment = super::up_to_date(config)?;
            deployment.store.save_catalog(&json, now)?;
            let priced = counted(deployment.store.price_waiting()?, "request");
            deployment.catch_up()?;
            writeln!(out, "Loaded {}. Priced {priced} that had no price.", model_count(&catalog))?;
        }
        Some(Command::Reprice { since }) => {
            let deployment = super::up_to_date(config)?;
            let changed = counted(deployment.store.reprice(since.unwrap_or_default())?, "request");
            deployment.catch_up()?;
            writeln!(out, "Changed the rates of {changed}.")?;
        }
    }
    Ok(())
}

fn model_count(catalog: &Catalog) -> String {
    counted(catalog.models().count() as u64, "model")
}

fn load(source: &str, now: Time) -> Result<(String, Catalog)> {
    let (name, bytes) =
        if source.contains("://") { ("the download", download(source)?) } else { (source, read(source)?) };
    let json = String::from_utf8(bytes).with_context(|| format!("{name} is not UTF-8 text"))?;
    let json = json.trim_start_matches('\u{feff}');
    let catalog =
        Catalog::parse(json, name.into(), now).and_then(|catalog| catalog.check().map(|()| catalog));
    Ok((json.into(), catalog.map_err(|fault| anyhow!("{name}: {fault}"))?))
}

fn read(path: &str) -> Result<Vec<u8>> {
    let bytes = super::read_bounded(path.as_ref(), MAX_CATALOG_BYTES)?;
    ensure!(bytes.len() <= MAX_CATALOG_BYTES, "{path} is larger than {} MiB", MAX_CATALOG_BYTES >> 20);
    Ok(bytes)
}

fn download(url: &str) -> Result<Vec<u8>> {
    let (url, network) = (url.parse().map_err(|problem: &str| anyhow!(problem))?, super::own_network()?);
    let fetched =
        waiting::within(DOWNLOAD_TIMEOUT, wakeline_gateway::fetch(url, &network, MAX_CATALOG_BYTES));
    let fetched = fetched.and_then(|bytes| bytes.ok_or("it timed out".into()));
    fetched.map_err(|cause| anyhow!("the download failed: {cause}"))
}
