//! A running `wakeline serve`, and its APIs.

use std::net::SocketAddr;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::http::Connection;
use crate::process::Process;
use crate::site::{ADMIN_TOKEN, number};
use crate::timing::poll;

pub const API: &str = "/api/v1/admin/observability";
const LISTENING: &str = "Wakeline is listening on http://";
/// Wakeline is also quiet while it waits for a disk or a database, so a low count gets more chances.
const STORING_LIMIT: Duration = Duration::from_mins(5);

pub struct Server {
    pub process: Process,
    pub address: SocketAddr,
    connection: Connection,
}

impl Server {
    pub fn start(command: &mut Command) -> Result<Self> {
        let mut process = Process::start(command)?;
        let address = process.wait_until(|process| {
            process.output("stdout").split_once(LISTENING)?.1.split_once('\n')?.0.parse().ok()
        })?;
        Ok(Self { process, address, connection: Connection::open(address)? })
    }

    /// A `GET`, or with a body a `POST`. It must succeed.
    pub fn ask(&mut self, path: &str, credential: &str, body: Option<&Value>) -> Result<&[u8]> {
        let (method, body) = body.map_or(("GET", String::new()), |body| ("POST", body.to_string()));
        let head = format!(
            "{method} {path} HTTP/1.1\r\nhost: {}\r\nauthorization: Bearer {credential}\r\ncontent-length: {}\r\n\r\n",
            self.address,
            body.len()
        );
        self.connection.send([head.as_bytes(), body.as_bytes()])?;
        self.connection.expect("200").with_context(|| format!("{method} {path}"))
    }

    pub fn get(&mut self, path: &str) -> Result<Value> {
        Ok(serde_json::from_slice(self.ask(path, ADMIN_TOKEN, None)?)?)
    }

    /// The total and the first item of a list of the admin API.
    pub fn first(&mut self, list: &str, filter: &str) -> Result<(usize, Value)> {
        let mut page = self.get(&format!("{API}/{list}?page_size=1&{filter}"))?;
        Ok((number(&page, "total")? as usize, page["items"].get_mut(0).map(Value::take).unwrap_or_default()))
    }

    /// Waits until the list has exactly so many items and all work has ended. Gives the CPU time used until then.
    pub fn await_stored(&mut self, list: &str, expected: usize) -> Result<Duration> {
        // The server closes a connection that was idle for long.
        self.connection = Connection::open(self.address)?;
        let (mut cpu, mut total) = (Duration::ZERO, 0);
        let waited = poll(Duration::ZERO, STORING_LIMIT, || {
            cpu = self.process.cpu_once_quiet()?;
            (total, _) = self.first(list, "")?;
            Ok((total >= expected).then_some(()))
        });
        let log = self.process.output("stderr");
        ensure!(total == expected, "{list} has {total} items, not {expected} ({waited:?}): {log}");
        waited.map(|()| cpu)
    }
}
