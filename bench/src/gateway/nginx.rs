//! The baseline: nginx, which only forwards.

use std::env;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};

use super::Gateway;
use crate::http;
use crate::process::Process;

/// The master and its two workers.
const PROCESSES: usize = 3;

pub struct Nginx {
    process: Process,
    address: SocketAddr,
}

impl Nginx {
    pub fn start(mock: SocketAddr) -> Result<Self> {
        let path = env::var_os("PATH").unwrap_or_default();
        // Debian puts it where only root's PATH looks.
        let folders = env::split_paths(&path).chain(["/usr/sbin".into()]);
        let program = folders
            .map(|folder| folder.join("nginx"))
            .find(|file| file.is_file())
            .context("nginx is not installed")?;

        // nginx refuses port 0, so it gets one that the system has just picked.
        let address = http::listen()?.local_addr()?;
        let config = include_str!("nginx.conf")
            .replace("MOCK", &mock.to_string())
            .replace("ADDRESS", &address.to_string());
        let mut process =
            Process::start(&program, &["-e", "stderr", "-p", "./", "-c", "nginx.conf"], &[], &config)?;
        // It listens before it forks.
        process.wait_until(|process| (process.tree().len() == PROCESSES).then_some(()))?;
        Ok(Self { process, address })
    }
}

impl Gateway for Nginx {
    fn address(&self) -> SocketAddr {
        self.address
    }

    fn process(&self) -> &Process {
        &self.process
    }

    fn finish(&mut self, _: usize) -> Result<Duration> {
        self.process.cpu_once_quiet()
    }
}
