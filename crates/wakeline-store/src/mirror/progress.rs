//! How far the copy has come. The primary keeps this, and each table in ClickHouse has marks that must fit it.
//!
//! A version is noted in the primary before it is sent, and a mark with it goes into the same insert as the rows. A mark
//! that is too low thus shows a table that was emptied or restored, and one that is too high a restored primary.
//! Inserts use a table's two marks in turn, so that none can cover up a loss that came just before it.

use serde::{Deserialize, Serialize};

use super::outbox::{self, Backlog};
use super::schema;
use super::tables::{Key, TABLES};
use crate::db::{Tx, params};
use crate::{Error, Result, settings};

const SETTING: &str = "mirror";

/// In the order of [`TABLES`].
pub type Marks = Vec<[i64; 2]>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub layout: u64,
    /// Differs each time the tables are made anew.
    pub first_version: i64,
    /// The highest that may have been sent.
    pub version: i64,
    /// The highest that are known to have arrived.
    pub marks: Marks,
    /// The last change in the outbox that has been copied.
    pub applied: i64,
    /// The table that the backfill has reached, and the last key that it sent of it.
    pub fill: Option<(usize, Key)>,
}

pub struct Position {
    pub progress: Progress,
    pub backlog: Backlog,
}

impl Progress {
    pub fn new(version: i64, applied: i64) -> Self {
        let (marks, fill) = (vec![[version; 2]; TABLES.len()], Some((0, Key::new())));
        Self { layout: schema::layout(), first_version: version, version, marks, applied, fill }
    }

    /// What a release with other tables wrote is as good as nothing.
    pub fn load(tx: &mut Tx) -> Result<Option<Self>> {
        let stored = settings::get(tx, SETTING)?.and_then(|text| serde_json::from_str::<Self>(&text).ok());
        Ok(stored.filter(|stored| stored.layout == schema::layout()))
    }

    pub fn save(&self, tx: &mut Tx) -> Result<()> {
        settings::set(tx, SETTING, &serde_json::to_string(self).map_err(Error::encoding)?)
    }

    /// A process that loses its connection also loses its turn, and learns of it here.
    pub fn replace(&self, tx: &mut Tx, former: &Self) -> Result<()> {
        match Self::load(tx)? {
            Some(stored) if stored == *former => self.save(tx),
            _ => Err(Error::mirror("another process has taken over the copying")),
        }
    }

    pub fn delete(tx: &mut Tx) -> Result<()> {
        tx.execute("DELETE FROM settings WHERE name = ?1", params![SETTING])
    }

    pub fn admits(&self, found: &Marks, highest: i64) -> bool {
        let mut pairs = self.marks.iter().flatten().zip(found.iter().flatten());
        found.len() == self.marks.len() && pairs.all(|(least, mark)| (*least..=highest).contains(mark))
    }

    /// The version of the last step that was finished.
    pub fn finished(&self) -> i64 {
        self.marks.iter().flatten().copied().max().unwrap_or(self.first_version)
    }
}

impl Position {
    /// `None` unless the outbox has every change since the last step.
    pub fn read(tx: &mut Tx) -> Result<Option<Self>> {
        let Some(progress) = Progress::load(tx)? else { return Ok(None) };
        let position = outbox::backlog(tx)?.map(|backlog| Self { progress, backlog });
        Ok(position.filter(|position| position.pending() <= outbox::CAPACITY))
    }

    /// At most this many, since PostgreSQL skips numbers.
    pub fn pending(&self) -> u64 {
        (self.backlog.last - self.progress.applied).try_into().unwrap_or(0)
    }
}
