//! Clocks, medians, and commands that run to their end.

use std::io::Write;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::report::rounded;

pub fn millis(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

/// Not a number if there are no values.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).map_or(f64::NAN, |upper| upper.midpoint(values[(values.len() - 1) / 2]))
}

/// The median time of `runs` runs, in milliseconds.
pub fn timed<T>(runs: usize, mut work: impl FnMut() -> Result<T>) -> Result<f64> {
    let once = |_| {
        let started = Instant::now();
        work().map(|_| millis(started.elapsed()))
    };
    Ok(median((0..runs).map(once).collect::<Result<Vec<_>>>()?))
}

/// Asks until there is an answer.
pub fn poll<T>(every: Duration, limit: Duration, mut ask: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let started = Instant::now();
    loop {
        if let Some(answer) = ask()? {
            return Ok(answer);
        }
        ensure!(started.elapsed() < limit, "waited for {limit:?} in vain");
        thread::sleep(every);
    }
}

pub struct Run {
    pub wall_ms: f64,
    pub cpu_ms: f64,
    pub stdout: String,
}

impl Run {
    /// It must succeed.
    pub fn of(command: &mut Command) -> Result<Self> {
        Self::with_input(command, b"")
    }

    pub fn with_input(command: &mut Command, input: &[u8]) -> Result<Self> {
        let name = command.get_program().display().to_string();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (cpu_before, started) = (cpu_of_children()?, Instant::now());
        let mut child = command.spawn().with_context(|| format!("cannot start {name}"))?;
        child.stdin.take().context("it has no input")?.write_all(input)?;
        let output = child.wait_with_output()?;
        let (wall_ms, cpu_ms) = (millis(started.elapsed()), cpu_of_children()? - cpu_before);
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into());
        ensure!(output.status.success(), "{name} ended with {}: {stderr}{stdout}", output.status);
        Ok(Self { wall_ms, cpu_ms, stdout })
    }

    /// The median wall time, and a note of the median CPU time.
    pub fn summary(runs: &[Self]) -> (f64, String) {
        let cpu = median(runs.iter().map(|run| run.cpu_ms));
        (median(runs.iter().map(|run| run.wall_ms)), format!("CPU {} ms", rounded(cpu)))
    }
}

fn cpu_of_children() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1000.0)
}
