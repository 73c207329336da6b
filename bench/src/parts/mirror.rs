//! The ClickHouse mirror. One database is filled before it has a mirror, and one after.

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::Options;
use crate::http::Connection;
use crate::report::Report;
use crate::site::{Engine, Site, number};
use crate::timing::Run;

const SESSIONS: u64 = 4000;
const TURNS: u64 = 10;

pub fn run(options: &Options, engine: Engine, report: &mut Report) -> Result<()> {
    let url = options.clickhouse.as_deref().context("there is no ClickHouse server: use scripts/bench")?;
    let sessions = options.scaled(SESSIONS).next_multiple_of(200);
    let (requests, mut ingesting) = (sessions * TURNS, Vec::new());
    for (name, is_mirrored_first) in [("Filling a new mirror", false), ("Catching up from the outbox", true)]
    {
        let database = format!("bench_{:016x}", rand::random::<u64>());
        let site = Site::new(options, engine, json!({ "clickhouse": { "url": url, "database": database } }))?;
        let sync = || Run::of(&mut site.command("mirror --sync"));
        is_mirrored_first.then(sync).transpose()?;
        ingesting.push(number(&site.store(&format!("traffic {sessions} {TURNS}"))?, "seconds")?);

        let (wall_ms, note) = Run::summary(&[sync()?]);
        let copied = ask(url, &format!("SELECT count() FROM {database}.requests FINAL"))?;
        ensure!(copied.trim() == requests.to_string(), "{copied} of {requests} requests were copied");
        report.figure(name, (requests as f64 / wall_ms * 1000.0, "requests a second"), None, &note);
        if is_mirrored_first {
            let (wall_ms, note) = Run::summary(&[Run::of(&mut site.command("mirror"))?]);
            report.figure("`wakeline mirror`", (wall_ms, "ms"), None, &note);
        }
        ask(url, &format!("DROP DATABASE {database} SYNC"))?;
    }
    report.figure("Ingest with the triggers", (ingesting[1] / ingesting[0], "× the time without"), None, "");
    Ok(())
}

fn ask(url: &str, sql: &str) -> Result<String> {
    let address: SocketAddr = url.trim_start_matches("http://").trim_end_matches('/').parse()?;
    let mut connection = Connection::open(address)?;
    let head = format!("POST / HTTP/1.1\r\nhost: {address}\r\ncontent-length: {}\r\n\r\n", sql.len());
    connection.send([head.as_bytes(), sql.as_bytes()])?;
    Ok(String::from_utf8_lossy(connection.expect("200")?).into())
}
