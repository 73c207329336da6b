//! Copies one table, a batch at a time.

use super::Obstacle;
use crate::db::{Kind, Param, Row, Table, Tx, params};
use crate::{Result, bulk};

const BATCH_BYTES: usize = 2 << 20;

enum Cell {
    Int(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

/// Gives the number of rows, which is the same on both sides.
pub fn copy(table: &Table, source: &mut Tx, target: &mut Tx) -> Result<u64> {
    let name = &table.name;
    let columns = Vec::from_iter(table.columns.iter().map(|(name, _)| format!("\"{name}\""))).join(", ");
    let into = format!("{name} ({columns})");
    let mut insert = |batch: &mut Vec<Cell>| {
        bulk::insert(target, &into, "", [batch.iter_mut().map(Cell::take)]).map(|()| batch.clear())
    };
    let (mut batch, mut bytes) = (Vec::new(), 0);
    source.query(&format!("SELECT {columns} FROM {name}"), params![], |row| {
        for (index, (_, kind)) in table.columns.iter().enumerate() {
            bytes += batch.push_mut(Cell::read(row, index, *kind)?).size();
        }
        if bytes >= BATCH_BYTES {
            bytes = 0;
            insert(&mut batch)?;
        }
        Ok(())
    })?;
    insert(&mut batch)?;
    target.note_filled(table)?;

    let count =
        |tx: &mut Tx| tx.query_one(&format!("SELECT count(*) FROM {name}"), params![], |row| row.int(0));
    match (count(source)?.unwrap_or(0), count(target)?.unwrap_or(0)) {
        (expected, copied) if expected == copied => Ok(copied.unsigned_abs()),
        (expected, copied) => Err(Obstacle::Miscount { table: name.clone(), expected, copied }.into()),
    }
}

impl Cell {
    fn read(row: &Row<'_>, column: usize, kind: Kind) -> Result<Self> {
        Ok(match kind {
            Kind::Int => Self::Int(row.optional_int(column)?),
            Kind::Text => Self::Text(row.text(column)?.map(String::from)),
            Kind::Bytes => Self::Bytes(row.bytes(column)?.map(Vec::from)),
        })
    }

    fn size(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Text(Some(text)) => text.len(),
                Self::Bytes(Some(bytes)) => bytes.len(),
                _ => 0,
            }
    }

    fn take(&mut self) -> Param<'_> {
        match self {
            Self::Int(value) => Param::Int(*value),
            Self::Text(text) => Param::Text(text.as_deref()),
            Self::Bytes(bytes) => bytes.take().map_or(Param::Id(None), Param::Bytes),
        }
    }
}
