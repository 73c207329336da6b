//! Inserts as many rows with each statement as suits the engine.

use crate::Result;
use crate::db::{Param, Tx};

/// `into` is a table with its columns, and `tail` follows the values. No two rows may have the same key.
pub fn insert<'a>(
    tx: &mut Tx,
    into: &str,
    tail: &str,
    rows: impl IntoIterator<Item: IntoIterator<Item = Param<'a>>>,
) -> Result<()> {
    let width = into.split(',').count();
    let values: Vec<_> = rows.into_iter().flatten().collect();
    let mut left = values.as_slice();
    for &count in tx.rows_at_once() {
        let (now, later) = left.split_at(left.len() - left.len() % (count * width));
        left = later;
        if !now.is_empty() {
            let row = |row| Vec::from_iter((1..=width).map(|column| format!("?{}", row * width + column)));
            let rows = Vec::from_iter((0..count).map(|index| row(index).join(", "))).join("), (");
            tx.execute_each(
                &format!("INSERT INTO {into} VALUES ({rows}) {tail}"),
                now.chunks(count * width),
            )?;
        }
    }
    Ok(())
}
