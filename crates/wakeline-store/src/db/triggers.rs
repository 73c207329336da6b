//! Triggers, and what their tables need, in each engine's spelling.

use super::{Tx, params};
use crate::Result;

/// Changing a trigger waits for the table's readers, such as a backup, and everyone else waits behind it.
const GIVE_WAY: &str = "SET LOCAL lock_timeout = '3s'";

pub struct Trigger {
    pub name: String,
    /// Such as `INSERT ON sessions`.
    pub after: String,
    pub when: &'static str,
    pub statement: String,
}

impl Tx {
    /// It works for whoever may change the table, with no further rights.
    pub fn add_trigger(&mut self, Trigger { name, after, when, statement }: &Trigger) -> Result<()> {
        let head = format!("CREATE TRIGGER {name} AFTER {after} FOR EACH ROW WHEN ({when})");
        self.script(&match self {
            Self::Sqlite(_) => format!("{head} BEGIN {statement}; END"),
            Self::Postgres(_) => format!(
                "{GIVE_WAY}; CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql
                 SECURITY DEFINER SET search_path FROM CURRENT AS $$ BEGIN {statement}; RETURN NULL; END $$;
                 {head} EXECUTE FUNCTION {name}()"
            ),
        })
    }

    pub fn drop_trigger(&mut self, name: &str) -> Result<()> {
        self.script(&match self {
            Self::Sqlite(_) => format!("DROP TRIGGER {name}"),
            Self::Postgres(_) => format!("{GIVE_WAY}; DROP FUNCTION {name} CASCADE"),
        })
    }

    /// The names that are `LIKE` the pattern.
    pub fn triggers(&mut self, pattern: &str) -> Result<Vec<String>> {
        let sql = match self {
            Self::Sqlite(_) => "SELECT name FROM sqlite_schema WHERE type = 'trigger' AND name LIKE ?1",
            Self::Postgres(_) => {
                "SELECT tgname::text FROM pg_trigger WHERE tgname::text LIKE ?1 AND tgrelid IN
                 (SELECT oid FROM pg_class WHERE relnamespace = quote_ident(current_schema())::regnamespace)"
            }
        };
        self.query(sql, params![pattern], |row| Ok(row.text(0)?.unwrap_or_default().into()))
    }

    /// The type of a key that numbers its rows, and never gives a number twice.
    pub fn serial_key(&self) -> &'static str {
        match self {
            Self::Sqlite(_) => "INTEGER PRIMARY KEY AUTOINCREMENT",
            Self::Postgres(_) => "BIGSERIAL PRIMARY KEY",
        }
    }

    /// The database's own clock, in milliseconds since 1970. It is the same for every process.
    pub fn now(&self) -> &'static str {
        match self {
            Self::Sqlite(_) => "CAST(unixepoch('subsec') * 1000 AS BIGINT)",
            Self::Postgres(_) => "CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)",
        }
    }
}
