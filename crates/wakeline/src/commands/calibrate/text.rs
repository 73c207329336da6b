//! Calibration as text.

use std::io::{self, Write};

use wakeline_analysis::calibration::{GroupSizes, SAMPLE_SIZE, Shift};
use wakeline_console::calibration::{SampleView, StatusView, settings_to_enable};
use wakeline_console::words;

use crate::config::Config;
use crate::terminal::{local, table};

const INDENT: &str = "  ";

/// `only` names the one check to show.
pub fn status(
    out: &mut impl Write,
    status: &StatusView,
    only: Option<&str>,
    config: &Config,
) -> io::Result<()> {
    let evidence = &status.evidence;
    for check in status.checks.iter().filter(|check| only.is_none_or(|name| name == check.name)) {
        writeln!(out, "{}: {}", check.title, check.state())?;
        check.found.iter().chain(&check.lacking).try_for_each(|line| writeln!(out, "{INDENT}{line}"))?;
        match check.name {
            "grouping" if !check.passes => writeln!(out, "{INDENT}See `wakeline calibrate sample`.")?,
            "prices" if evidence.prices.is_empty() => {
                writeln!(out, "{INDENT}See `wakeline calibrate prices --help`.")?
            }
            "sensitivity" => shifts(out, &evidence.sensitivity.shifts)?,
            "groups" => levels(out, &evidence.groups.levels)?,
            _ => {}
        }
        writeln!(out)?;
    }
    let passing = status.checks.iter().filter(|check| check.passes).count();
    match &status.approval_id {
        Some(id) if config.agent_analysis.visibility().score => {
            writeln!(out, "Approved as {id}. Scores are shown.")
        }
        Some(id) => {
            writeln!(
                out,
                "Approved as {id}. To show scores, add these lines under `agent_analysis` in {}, and restart:\n\n{}",
                config.path.display(),
                settings_to_enable(id)
            )
        }
        None if status.passes => {
            writeln!(out, "All four reviews pass. `wakeline calibrate` gives the approval id.")
        }
        None => writeln!(out, "{passing} of {} reviews pass.", status.checks.len()),
    }?;
    status.earlier_approval().map_or(Ok(()), |earlier| writeln!(out, "{earlier}"))
}

fn shifts(out: &mut impl Write, shifts: &[Shift]) -> io::Result<()> {
    let rows = shifts.iter().map(|shift| {
        let [median, largest] =
            [shift.median_movement, shift.largest_movement].map(|points| format!("{points:.1}"));
        vec![format!("{} {:+}", shift.weight, shift.by), median, largest]
    });
    if shifts.is_empty() {
        Ok(())
    } else {
        table(out, INDENT, &["Weight", "Median movement", "Largest"], 1, rows)
    }
}

fn levels(out: &mut impl Write, levels: &[GroupSizes]) -> io::Result<()> {
    let rows = levels.iter().map(|level| {
        let [sessions, smallest, largest] = [level.sessions, level.smallest, level.largest].map(words::count);
        vec![
            words::label(level.level).replace(' ', ", "),
            sessions,
            smallest,
            level.median.to_string(),
            largest,
        ]
    });
    let header = ["Compared by", "Sessions", "Fewest peers", "Median", "Most"];
    if levels.is_empty() { Ok(()) } else { table(out, INDENT, &header, 1, rows) }
}

pub fn sample(out: &mut impl Write, sample: &[SampleView]) -> io::Result<()> {
    if sample.is_empty() {
        return writeln!(out, "There is nothing to review yet. A session ends after 30 idle minutes.");
    }
    let own = ["Session", "Mark", "Started"];
    let rows = sample.iter().map(|session| {
        let mark = session.verdict.map_or("-".into(), words::label);
        [session.id.to_string(), mark, local(session.started_at)].into_iter().chain(session.cells()).collect()
    });
    table(out, "", &[&own[..], &SampleView::HEADINGS].concat(), own.len() + SampleView::FIRST_NUMBER, rows)?;
    if sample.len() < SAMPLE_SIZE {
        writeln!(out, "\nThe review needs {SAMPLE_SIZE} sessions. So far there are {}.", sample.len())?;
    }
    writeln!(out, "\nMark them with `wakeline calibrate mark right SESSION…` or `mark wrong SESSION…`.")
}
