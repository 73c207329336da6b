//! The results as Markdown, a row at a time, and at the end how far each is from its target.
#![expect(clippy::print_stdout)]

use std::fmt::{self, Display};
use std::time::Instant;

use anyhow::{Result, ensure};

/// The ranking goes on for this many figures after the last that missed.
const NEAREST: usize = 10;

#[derive(Clone, Copy)]
pub struct Target {
    limit: f64,
    is_floor: bool,
    /// The project has set none for this figure, so it borrows that of the most similar one.
    is_borrowed: bool,
}

impl Target {
    pub const fn at_most(limit: f64) -> Self {
        Self { limit, is_floor: false, is_borrowed: false }
    }

    pub const fn at_least(limit: f64) -> Self {
        Self { is_floor: true, ..Self::at_most(limit) }
    }

    pub const fn borrowed_if(self, is_borrowed: bool) -> Self {
        Self { is_borrowed, ..self }
    }

    /// Above 1, it is missed by that factor.
    fn gap(self, value: f64) -> f64 {
        if self.is_floor { self.limit / value } else { value / self.limit }
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let borrowed = if self.is_borrowed { " (borrowed)" } else { "" };
        write!(f, "{} {}{borrowed}", if self.is_floor { '≥' } else { '≤' }, rounded(self.limit))
    }
}

#[derive(Default)]
pub struct Report {
    section: String,
    /// Each with its cells.
    gaps: Vec<(f64, String)>,
    failures: Vec<String>,
}

impl Report {
    pub fn section(&mut self, title: String, measure: impl FnOnce(&mut Self) -> Result<()>) {
        println!("## {title}\n\n| | Measured | Target | |\n|---|--:|---|---|");
        self.section = title;
        let started = Instant::now();
        self.attempt("The rest", measure);
        println!("\nThis took {:.0} s.\n", started.elapsed().as_secs_f64());
    }

    /// A failure costs the figures of this one step, and the exit status.
    pub fn attempt(&mut self, name: &str, measure: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = measure(self) {
            let cause = format!("{error:#}").replace(['\r', '\n'], " ");
            println!("| {name} | **failed** | | {cause} |");
            self.failures.push(format!("{}, {name}: {cause}", self.section));
        }
    }

    pub fn figure(&mut self, name: &str, (value, unit): (f64, &str), target: Option<Target>, note: &str) {
        let measured = format!("{} {unit}", rounded(value));
        let Some(target) = target else { return println!("| {name} | {measured} | | {note} |") };
        let gap = target.gap(value);
        let verdict = if gap <= 1.0 { "met" } else { "**missed**" };
        println!("| {name} | {measured} | {target}: {verdict} | {note} |");
        self.gaps.push((gap, format!("{} | {name} | {measured} | {target}", self.section)));
    }

    pub fn finish(mut self) -> Result<()> {
        self.gaps.sort_by(|a, b| b.0.total_cmp(&a.0));
        let missed = self.gaps.iter().filter(|(gap, _)| *gap > 1.0).count();
        println!("## Gaps\n\n{missed} of {} figures miss their target: those above 1.\n", self.gaps.len());
        println!("| Gap | Part | | Measured | Target |\n|--:|---|---|--:|---|");
        for (gap, cells) in self.gaps.iter().take(missed + NEAREST) {
            println!("| {gap:.2} | {cells} |");
        }
        ensure!(self.failures.is_empty(), "these failed:\n{}", self.failures.join("\n"));
        Ok(())
    }
}

/// To three digits, or a whole number.
pub fn rounded(value: f64) -> String {
    let decimals = if value.fract() == 0.0 { 0.0 } else { 2.0 - value.abs().log10().floor() };
    format!("{value:.*}", decimals.clamp(0.0, 4.0) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_above_one_is_a_miss_in_either_direction() {
        assert_eq!(Target::at_most(25.0).gap(50.0), 2.0);
        assert_eq!(Target::at_least(2000.0).gap(1000.0), 2.0);
        assert_eq!(Target::at_least(2000.0).gap(4000.0), 0.5);
    }

    #[test]
    fn a_failed_step_fails_the_run_and_spares_the_next() {
        let mut report = Report::default();
        report.attempt("first", |_| anyhow::bail!("lost"));
        report.figure("second", (1.0, "ms"), Some(Target::at_most(2.0)), "");
        assert_eq!(report.gaps.len(), 1);
        assert!(report.finish().unwrap_err().to_string().contains("first: lost"));
    }
}
