//! A child process in a scratch folder, and what it and its descendants consume.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::timing::poll;

const QUIET_WINDOW: Duration = Duration::from_millis(100);
/// The timers of an idle process take well under this in a window.
const QUIET_CPU: Duration = Duration::from_millis(2);
/// Short, since start-up and shutdown are timed by it.
const TICK: Duration = Duration::from_millis(1);
const START_LIMIT: Duration = Duration::from_mins(5);
const STOP_LIMIT: Duration = Duration::from_secs(30);
/// For work that grows with the benchmark's scale.
pub const WORK_LIMIT: Duration = Duration::from_mins(30);

/// With `folder` as its home, and nothing of this environment but the search path.
pub fn command(program: impl AsRef<OsStr>, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).env_clear().env("HOME", folder).env("TZ", "UTC").env("DO_NOT_TRACK", "1");
    command.envs(env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

pub struct Process {
    child: Child,
    folder: PathBuf,
}

impl Process {
    /// Its output goes to files in its working folder.
    pub fn start(command: &mut Command) -> Result<Self> {
        let folder = command.get_current_dir().context("it has no folder")?.to_owned();
        let child = command
            .stdin(Stdio::null())
            .stdout(File::create(folder.join("stdout"))?)
            .stderr(File::create(folder.join("stderr"))?)
            .spawn()
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        Ok(Self { child, folder })
    }

    pub fn wait_until<T>(&mut self, ready: impl Fn(&Self) -> Option<T>) -> Result<T> {
        let started = poll(TICK, START_LIMIT, || match self.child.try_wait()? {
            Some(status) => bail!("it ended with {status}"),
            None => Ok(ready(self)),
        });
        started.with_context(|| format!("it did not start: {}", self.output("stderr")))
    }

    /// What it has written to `stdout` or `stderr` so far.
    pub fn output(&self, stream: &str) -> String {
        fs::read_to_string(self.folder.join(stream)).unwrap_or_default()
    }

    pub fn tree(&self) -> Vec<Pid> {
        with_descendants(Pid::from_raw(self.child.id().cast_signed()))
    }

    pub fn cpu(&self) -> Result<Duration> {
        self.tree().into_iter().map(cpu_of).sum()
    }

    /// The CPU time when its background work has ended.
    pub fn cpu_once_quiet(&self) -> Result<Duration> {
        let quiet = poll(Duration::ZERO, WORK_LIMIT, || {
            let before = self.cpu()?;
            thread::sleep(QUIET_WINDOW);
            Ok(Some(self.cpu()?).filter(|after| after.saturating_sub(before) < QUIET_CPU))
        });
        quiet.context("it never came to rest")
    }

    pub fn peak_mib(&self) -> Result<f64> {
        self.mib("VmHWM:")
    }

    pub fn resident_mib(&self) -> Result<f64> {
        self.mib("VmRSS:")
    }

    pub fn descriptors(&self) -> Result<usize> {
        Ok(fs::read_dir(format!("/proc/{}/fd", self.child.id()))?.count())
    }

    fn mib(&self, field: &str) -> Result<f64> {
        let of = |pid| -> Result<f64> {
            let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
            let kib = status.lines().find_map(|line| line.strip_prefix(field)?.strip_suffix("kB"));
            Ok(kib.context("the process has ended")?.trim().parse::<f64>()? / 1024.0)
        };
        self.tree().into_iter().map(of).sum()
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
            poll(TICK, STOP_LIMIT, || Ok(self.child.try_wait()?)).ok();
        }
    }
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
