//! What the commands' output has in common: tables, JSON and times.

mod sessions;

use std::io::{self, Write};

use comfy_table::presets::NOTHING;
use comfy_table::{CellAlignment, Table};
use jiff::tz::TimeZone;
use wakeline_core::Time;

pub use self::sessions::{session, session_list};

/// How many findings a summary shows.
pub const TOP_FINDINGS: usize = 3;

/// Columns from `first_number` on are aligned right.
pub fn table(
    out: &mut impl Write,
    indent: &str,
    header: &[&str],
    first_number: usize,
    rows: impl Iterator<Item = Vec<String>>,
) -> io::Result<()> {
    let mut table = Table::new();
    table.load_style(NOTHING).set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if index >= first_number {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.lines().try_for_each(|line| writeln!(out, "{indent}{}", line.trim_end()))
}

pub fn print_json(out: &mut impl Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

/// In this machine's time zone, to the minute.
pub fn local(at: Time) -> String {
    at.timestamp().to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}
