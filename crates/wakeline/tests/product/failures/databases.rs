//! Databases that a test can take away.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, thread};

use parking_lot::Mutex;
use tempfile::TempDir;
use wakeline_core::Credential;
use wakeline_store::Location;

use crate::governance::database::Database;

/// Gives the first column of the rows.
pub fn sql(url: &str, sql: &str) -> Vec<String> {
    Database { location: Location::Postgres(Credential::new(url)), ..Database::sqlite() }.sql(sql)
}

/// Of a new schema in the tests' shared PostgreSQL.
pub fn schema_url() -> String {
    let Location::Postgres(url) = Database::postgres().location else { unreachable!() };
    url.expose().into()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Line {
    Good,
    /// Each round trip takes 10 ms.
    Slow,
    /// Connections are closed.
    Cut,
    /// Connections stay open, and those that lose a byte never carry another.
    Silent,
}

/// A relay in front of PostgreSQL.
pub struct Cable {
    pub url: String,
    line: Arc<Mutex<Line>>,
}

impl Cable {
    pub fn to(url: &str) -> Self {
        let server = url.split(['@', '/']).nth(3).unwrap().to_owned();
        let (listener, line) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Line::Good)));
        let cable = Self {
            url: url.replace(&server, &listener.local_addr().unwrap().to_string()),
            line: line.clone(),
        };
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let far = TcpStream::connect(&server).unwrap();
                for [from, to] in
                    [[&near, &far], [&far, &near]].map(|ends| ends.map(|end| end.try_clone().unwrap()))
                {
                    let line = line.clone();
                    thread::spawn(move || carry(from, to, &line));
                }
            }
        });
        cable
    }

    pub fn set(&self, line: Line) {
        *self.line.lock() = line;
    }
}

fn carry(mut from: TcpStream, mut to: TcpStream, line: &Mutex<Line>) {
    let (mut buffer, mut is_dead) = ([0; 8192], to.set_nodelay(true).is_err());
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        let line = *line.lock();
        thread::sleep(Duration::from_millis(if line == Line::Slow { 5 } else { 0 }));
        is_dead |= line == Line::Silent;
        if line == Line::Cut || !is_dead && to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    [from, to].iter().for_each(|end| drop(end.shutdown(Shutdown::Both)));
}

/// A PostgreSQL of the test's own.
pub struct Postgres {
    pub url: String,
    port: u16,
    folder: TempDir,
}

impl Postgres {
    pub fn new() -> Self {
        // Below the ports that the system deals out, so that no other test takes it while the server is stopped.
        let is_free = |port: &u16| TcpListener::bind(("127.0.0.1", *port)).is_ok();
        let port = (20_000 + (std::process::id() % 10_000) as u16..32_000).find(is_free).unwrap();
        // Not in TMPDIR, which the postgres user may be unable to enter.
        let folder = TempDir::new_in("/tmp").unwrap();
        let this = Self { url: format!("postgres://postgres@127.0.0.1:{port}/postgres"), port, folder };
        if is_root() {
            assert!(
                Command::new("chown").arg("postgres").arg(this.folder.path()).status().unwrap().success()
            );
        }
        assert!(this.run(
            "initdb",
            &["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        ));
        this.start();
        this
    }

    pub fn start(&self) {
        let options = format!("-h 127.0.0.1 -p {} -c unix_socket_directories= -c fsync=off", self.port);
        assert!(self.run("pg_ctl", &["start", "--wait", "--log=log", "--options", &options]));
    }

    /// As a crash would.
    pub fn stop(&self) -> bool {
        self.run("pg_ctl", &["stop", "--mode=immediate"])
    }

    /// PostgreSQL refuses to run as root, and Debian keeps its programs off the PATH.
    fn run(&self, name: &str, args: &[&str]) -> bool {
        let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let program =
            versions.map(|version| version.path().join("bin").join(name)).filter(|path| path.exists()).max();
        let program = program.unwrap_or(PathBuf::from(name));
        let mut command = Command::new(if is_root() { "runuser".as_ref() } else { program.as_os_str() });
        if is_root() {
            command.args(["-u", "postgres", "--"]).arg(&program);
        }
        let output =
            command.args(args).args(["-D", "data"]).current_dir(self.folder.path()).output().unwrap();
        eprint!("{}", String::from_utf8_lossy(&output.stderr));
        output.status.success()
    }
}

fn is_root() -> bool {
    tempfile::tempfile().unwrap().metadata().unwrap().uid() == 0
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}
