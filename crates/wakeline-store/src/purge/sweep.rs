//! One kind of row to delete, a batch at a time.

use wakeline_core::SessionId;

use crate::Result;
use crate::db::{Param, Pool, Tx};

type OnSessions = fn(&mut Tx, &[SessionId]) -> Result<()>;

pub struct Sweep {
    /// Gives a batch of ids for the bound, `?1`.
    find: String,
    bound: Param<'static>,
    statements: Vec<String>,
    on_sessions: Option<OnSessions>,
}

impl Sweep {
    pub fn of(find: impl Into<String>, bound: impl Into<Param<'static>>) -> Self {
        Self { find: find.into(), bound: bound.into(), statements: Vec::new(), on_sessions: None }
    }

    /// Deletes the rows of `table` that meet `condition`.
    pub fn rows(table: &str, condition: &str, bound: impl Into<Param<'static>>) -> Self {
        Self::of(format!("SELECT id FROM {table} WHERE {condition} LIMIT 2000"), bound)
            .delete_from(table, "id")
    }

    pub fn delete_from(self, table: &str, key: &str) -> Self {
        self.then(format!("DELETE FROM {table} WHERE {key} = ?1"))
    }

    /// Runs `sql` with each id as `?1`. It may use the bound as `?2`.
    pub fn then(mut self, sql: impl Into<String>) -> Self {
        self.statements.push(sql.into());
        self
    }

    /// For ids of sessions. It comes after the statements.
    pub fn then_call(self, on_sessions: OnSessions) -> Self {
        Self { on_sessions: Some(on_sessions), ..self }
    }

    /// Says whether there was anything to delete.
    pub fn run(&self, pool: &Pool) -> Result<bool> {
        if pool.read(|tx| self.find(tx))?.is_empty() {
            return Ok(false);
        }
        pool.write(|tx| self.delete(tx)).map(|()| true)
    }

    fn find(&self, tx: &mut Tx) -> Result<Vec<[u8; 16]>> {
        tx.query(&self.find, std::slice::from_ref(&self.bound), |row| row.id(0, std::convert::identity))
    }

    fn delete(&self, tx: &mut Tx) -> Result<()> {
        let ids = self.find(tx)?;
        let sets: Vec<_> = ids.iter().map(|id| [Param::Id(Some(*id)), self.bound.clone()]).collect();
        for sql in &self.statements {
            let used = if sql.contains("?2") { 2 } else { 1 };
            tx.execute_each(sql, sets.iter().map(|set| &set[..used]))?;
        }
        self.on_sessions
            .map_or(Ok(()), |call| call(tx, &Vec::from_iter(ids.into_iter().map(SessionId::from_bytes))))
    }
}
