//! The tables in ClickHouse, and their marks.

use std::sync::LazyLock;
use std::time::Instant;

use xxhash_rust::xxh3::xxh3_64;

use super::progress::Marks;
use super::server::{Server, TIMEOUT};
use super::tables::{TABLES, Table, names};
use super::tsv::Lines;
use crate::{Error, Result};

/// Tells our tables from others of the same name, which must never be dropped.
const COMMENT: &str = "Mirrored by Wakeline";
/// A mark is a deleted row, so that no query sees it. Its key starts with one of these, as no real key does.
const MARK_KEYS: [&str; 2] = ["-1", "-2"];
/// The codes for a table and a database that do not exist.
const ABSENT: [&str; 2] = ["Code: 60.", "Code: 81."];

/// Differs for releases whose tables differ.
pub fn layout() -> u64 {
    static LAYOUT: LazyLock<u64> = LazyLock::new(|| {
        xxh3_64(String::from_iter(TABLES.iter().map(|table| definition(table, "", 0))).as_bytes())
    });
    *LAYOUT
}

pub fn is_mark(table: &Table) -> String {
    format!("{} IN ('{}')", table.key()[0].0, MARK_KEYS.join("', '"))
}

pub fn write_mark(table: &Table, which: usize, lines: &mut Lines) {
    table.write_deleted(&[MARK_KEYS[which].into()], lines);
}

/// Refuses inserts from a process that fell asleep before `version` was reached.
pub fn fence(version: i64) -> String {
    format!("CONSTRAINT is_current CHECK version >= {version}")
}

impl Server {
    /// Empty if a table is missing.
    pub fn marks(&self, deadline: Instant) -> Result<Marks> {
        let selects = TABLES.iter().enumerate().map(|(index, table)| {
            let marks = MARK_KEYS.map(|key| format!("maxIf(version, {} = '{key}')", table.key()[0].0));
            format!(
                "SELECT {index}, {} FROM {} WHERE {}",
                marks.join(", "),
                self.name_of(table),
                is_mark(table)
            )
        });
        let query = self.query(&Vec::from_iter(selects).join(" UNION ALL ")).with_setting("final", "0");
        // It runs every second and after each read, and starting threads would cost more than it does.
        let query = query.with_setting("max_threads", "1");
        let mut rows = match self.rows(query, deadline, |row| Ok((row.int(0)?, [row.int(1)?, row.int(2)?]))) {
            Err(Error::Mirror(text)) if ABSENT.iter().any(|code| text.starts_with(code)) => Vec::new(),
            rows => rows?,
        };
        rows.sort_unstable();
        Ok(rows.into_iter().map(|(_, marks)| marks).collect())
    }

    /// Leaves each table empty, with both its marks at `version`.
    pub fn make_tables(&self, version: i64) -> Result<()> {
        let (database, on_cluster) = (&self.database, self.on_cluster());
        let find = |sql: &str| {
            self.rows(self.query(sql), Instant::now() + TIMEOUT, |row| {
                Ok(row.text(0)?.unwrap_or_default().to_owned())
            })
        };
        let run = |sql: String| self.execute(self.query(&sql), TIMEOUT);
        let others = find(&format!(
            "SELECT name FROM system.tables WHERE database = '{database}' AND comment != '{COMMENT}'"
        ))?;
        if let Some(name) = others.iter().find(|name| TABLES.iter().any(|table| table.name == *name)) {
            return Err(Error::mirror(format!(
                "{database}.{name} is not a table of Wakeline's. Name another database in clickhouse.database"
            )));
        }
        // Even with IF NOT EXISTS, it would need the right to create one.
        if find(&format!("SELECT name FROM system.databases WHERE name = '{database}'"))?.is_empty() {
            run(format!("CREATE DATABASE IF NOT EXISTS `{database}`{on_cluster}"))?;
        }
        for table in TABLES.iter() {
            let name = self.name_of(table);
            let engine = match &self.cluster {
                // The path has no shard, so that every server holds all the rows.
                Some(_) => format!(
                    "ReplicatedReplacingMergeTree('/clickhouse/wakeline/{database}/{version}/{}', '{{shard}}-{{replica}}', ",
                    table.name
                ),
                None => "ReplacingMergeTree(".into(),
            };
            run(format!("DROP TABLE IF EXISTS {name}{on_cluster} SYNC SETTINGS max_table_size_to_drop = 0"))?;
            run(format!("CREATE TABLE {name}{on_cluster} {}", definition(table, &engine, version)))?;
        }
        self.insert(TABLES.iter().map(|table| {
            let mut lines = Lines::new(version);
            (0..MARK_KEYS.len()).for_each(|which| write_mark(table, which, &mut lines));
            (table, lines)
        }))?;
        // Another service may say yes to everything, and would be filled again without end.
        match self.marks(Instant::now() + TIMEOUT)? == vec![[version; 2]; TABLES.len()] {
            true => Ok(()),
            false => Err(Error::mirror("it does not give back what was just written. Check clickhouse.url")),
        }
    }

    fn on_cluster(&self) -> String {
        self.cluster.as_ref().map(|cluster| format!(" ON CLUSTER '{cluster}'")).unwrap_or_default()
    }
}

fn definition(table: &Table, engine: &str, version: i64) -> String {
    let columns = String::from_iter(table.columns().map(|(name, kind)| format!("{name} {kind}, ")));
    format!(
        "(version UInt64, is_deleted UInt8, {columns}{}) ENGINE = {engine}version, is_deleted)
         PARTITION BY {} ORDER BY ({}) COMMENT '{COMMENT}'",
        fence(version),
        table.partition,
        names(table.key())
    )
}
