//! A child process in a scratch folder, and what it and its descendants consume.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;

/// Longer than the 400 ms between Wakeline's batches, so that one cannot be missed.
const QUIET_WINDOW: Duration = Duration::from_millis(600);
/// The timers of an idle process take well under this in a window.
const QUIET_CPU: Duration = Duration::from_millis(3);
const MAX_BUSY_WINDOWS: usize = 200;

pub struct Process {
    child: Child,
    folder: TempDir,
}

impl Process {
    /// The last argument names the file that `config` is written to.
    pub fn start(
        program: &Path,
        arguments: &[&str],
        variables: &[(&str, &str)],
        config: &str,
    ) -> Result<Self> {
        // The configuration may hold a database password.
        let folder = tempfile::Builder::new()
            .prefix("wakeline-bench-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        fs::write(
            folder.path().join(arguments.last().context("no argument names the configuration")?),
            config,
        )?;
        let child = Command::new(program)
            .args(arguments)
            .current_dir(&folder)
            .env_clear()
            .env("HOME", folder.path())
            .envs(variables.iter().copied())
            .stdin(Stdio::null())
            .stdout(File::create(folder.path().join("stdout"))?)
            .stderr(File::create(folder.path().join("stderr"))?)
            .spawn()
            .with_context(|| format!("cannot start {}", program.display()))?;
        Ok(Self { child, folder })
    }

    pub fn wait_until<T>(&mut self, ready: impl Fn(&Self) -> Option<T>) -> Result<T> {
        for _ in polls() {
            if let Some(value) = ready(self) {
                return Ok(value);
            }
            if self.child.try_wait()?.is_some() {
                break;
            }
        }
        bail!("it did not start: {}", self.output("stderr"))
    }

    /// What it has written to `stdout` or `stderr` so far.
    pub fn output(&self, stream: &str) -> String {
        fs::read_to_string(self.folder.path().join(stream)).unwrap_or_default()
    }

    pub fn tree(&self) -> Vec<Pid> {
        with_descendants(Pid::from_raw(self.child.id().cast_signed()))
    }

    pub fn cpu(&self) -> Result<Duration> {
        self.tree().into_iter().map(cpu_of).sum()
    }

    /// The CPU time when its background work has ended.
    pub fn cpu_once_quiet(&self) -> Result<Duration> {
        let mut before = self.cpu()?;
        for _ in 0..MAX_BUSY_WINDOWS {
            thread::sleep(QUIET_WINDOW);
            let after = self.cpu()?;
            if after.saturating_sub(before) < QUIET_CPU {
                return Ok(after);
            }
            before = after;
        }
        bail!("it is still busy long after the last request")
    }

    pub fn peak_mib(&self) -> Result<f64> {
        let peak = |pid| -> Result<f64> {
            let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
            let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
            Ok(kib.context("the process has ended")?.trim().parse::<f64>()? / 1024.0)
        };
        self.tree().into_iter().map(peak).sum()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            // Once a child is reaped, its id may belong to another process.
            if !matches!(self.child.try_wait(), Ok(None)) {
                return;
            }
            for pid in self.tree() {
                kill(pid, signal).ok();
            }
            polls().find(|_| !matches!(self.child.try_wait(), Ok(None)));
        }
    }
}

/// Ticks for 30 seconds.
fn polls() -> impl Iterator<Item = ()> {
    (0..1500).map(|_| thread::sleep(Duration::from_millis(20)))
}

fn with_descendants(pid: Pid) -> Vec<Pid> {
    let mut tree = vec![pid];
    for task in fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
        // A thread may have ended since it was listed.
        let children = fs::read_to_string(task.path().join("children")).unwrap_or_default();
        tree.extend(
            children.split_whitespace().flat_map(str::parse).map(Pid::from_raw).flat_map(with_descendants),
        );
    }
    tree
}

/// A process's CPU clock counts nanoseconds, and keeps the time of threads that have ended.
#[cfg(target_os = "linux")]
fn cpu_of(pid: Pid) -> Result<Duration> {
    Ok(nix::time::clock_getcpuclockid(pid)?.now()?.into())
}

#[cfg(not(target_os = "linux"))]
fn cpu_of(_: Pid) -> Result<Duration> {
    bail!("the benchmark needs Linux")
}
