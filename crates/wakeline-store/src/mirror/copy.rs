//! One step: a batch of changes, and a batch of the backfill.

use std::collections::BTreeSet;
use std::time::Instant;

use super::progress::{Marks, Position, Progress};
use super::server::TIMEOUT;
use super::tables::{Key, TABLES};
use super::tsv::Lines;
use super::{Mirror, MirrorStep, outbox, schema};
use crate::Result;
use crate::db::Tx;

/// Rows as they were in one snapshot.
struct Batch {
    from: Progress,
    /// Where things stand once it has arrived.
    to: Progress,
    /// In the order of [`TABLES`].
    lines: Vec<Lines>,
    has_more: bool,
}

impl Mirror {
    pub(super) fn copy(&self) -> Result<MirrorStep> {
        let marks = self.server.marks(Instant::now() + TIMEOUT)?;
        let batch = self.pool.read(|tx| {
            let position = Position::read(tx)?.filter(|at| at.progress.admits(&marks, at.progress.version));
            position.map(|at| Batch::read(tx, at.progress, self.settings.batch_rows)).transpose()
        })?;
        let Some(Batch { from, to, lines, has_more }) = batch else {
            return self.start_over(&marks).map(|()| MirrorStep::More);
        };
        let begun = Progress { version: to.version, ..from.clone() };
        if begun != to {
            self.pool.write(|tx| begun.replace(tx, &from))?;
            self.server.insert(TABLES.iter().zip(lines).filter(|(_, lines)| !lines.is_empty()))?;
            self.pool
                .write_redoable(|tx| to.replace(tx, &begun).and_then(|()| outbox::trim(tx, to.applied)))?;
        }
        Ok(if has_more { MirrorStep::More } else { MirrorStep::Done })
    }

    /// ClickHouse comes first, so that no change is noted for a server that cannot take it.
    fn start_over(&self, marks: &Marks) -> Result<()> {
        let (former, now) = self.pool.read(|tx| {
            let sql = format!("SELECT {} * 1000", tx.now());
            Ok((Progress::load(tx)?, tx.query_one(&sql, [], |row| row.int(0))?))
        })?;
        // Above every version so far, also those that both sides have forgotten.
        let known = marks.iter().flatten().copied().chain(former.as_ref().map(|it| it.version)).chain(now);
        let version = known.max().unwrap_or(0) + 1;
        self.server.make_tables(version)?;
        self.pool.write(|tx| Progress::new(version, outbox::start_over(tx)?).save(tx))?;
        match former {
            Some(_) => tracing::warn!("ClickHouse no longer matches the database, and is being filled again"),
            None => tracing::info!("filling ClickHouse"),
        }
        Ok(())
    }
}

impl Batch {
    fn read(tx: &mut Tx, from: Progress, limit: usize) -> Result<Self> {
        let to = Progress { version: from.version + 1, ..from.clone() };
        let mut batch = Self { lines: vec![Lines::new(to.version); TABLES.len()], from, to, has_more: false };
        batch.add_changes(tx, limit)?;
        batch.add_backfill(tx, limit)?;
        for ((table, lines), marks) in TABLES.iter().zip(&mut batch.lines).zip(&mut batch.to.marks) {
            if !lines.is_empty() {
                let older = usize::from(marks[1] < marks[0]);
                schema::write_mark(table, older, lines);
                marks[older] = batch.to.version;
            }
        }
        Ok(batch)
    }

    fn add_changes(&mut self, tx: &mut Tx, limit: usize) -> Result<()> {
        let changes = outbox::after(tx, self.from.applied, limit)?;
        self.to.applied = changes.last().map_or(self.from.applied, |change| change.number);
        self.has_more |= changes.len() == limit;
        for (table, lines) in TABLES.iter().zip(&mut self.lines) {
            let mut keys: BTreeSet<_> = changes
                .iter()
                .filter(|change| change.table == table.name)
                .map(|change| &change.key)
                .collect();
            let sets = keys.iter().map(|key| table.key_values(key)).collect::<Result<Vec<_>>>()?;
            for found in tx.query_each(&table.select("="), sets, |row| table.write(row, lines))? {
                keys.remove(&found);
            }
            for gone in keys {
                table.write_deleted(&table.key_values(gone)?, lines);
            }
        }
        Ok(())
    }

    fn add_backfill(&mut self, tx: &mut Tx, mut room: usize) -> Result<()> {
        while let Some((index, after)) = self.to.fill.take_if(|_| room > 0) {
            let (table, mut values) = (&TABLES[index], TABLES[index].key_values(&after)?);
            values.push((room as u64).into());
            let sql = format!("{} LIMIT ?{}", table.select(">"), values.len());
            let mut keys = tx.query(&sql, values, |row| table.write(row, &mut self.lines[index]))?;
            room -= keys.len();
            self.to.fill = match room {
                0 => keys.pop().map(|last| (index, last)),
                _ => (index + 1 < TABLES.len()).then(|| (index + 1, Key::new())),
            };
        }
        self.has_more |= self.to.fill.is_some();
        Ok(())
    }
}
