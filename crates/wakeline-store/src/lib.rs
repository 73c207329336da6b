//! The spool, the schema and every query. Each query is written once, for SQLite and PostgreSQL alike.
//!
//! All calls block. Async code makes them on a blocking thread.

mod backlog;
mod blocks;
mod budgets;
mod bulk;
mod calibration;
mod db;
mod declarations;
mod error;
mod explorer;
mod facts;
mod governance;
mod grouping;
mod halves;
mod ingest;
mod listing;
mod mcp_calls;
mod migrate;
mod mirror;
mod observations;
mod owners;
mod peers;
mod people;
mod prices;
mod purge;
mod queue;
mod reported_calls;
mod reports;
mod request_logs;
mod requests;
mod routine;
mod sessions;
mod settings;
mod sign_ins;
mod sources;
mod spend;
mod spool;
mod sub_agents;
mod tallies;
mod transfer;
mod trouble;
mod worker;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use wakeline_analysis::price::{PriceBook, PriceTerms};

pub use crate::backlog::Backlog;
pub use crate::budgets::alerts::{Alert, Delivery};
pub use crate::calibration::{Approval, Mark, MarkRefusal, Sampled};
use crate::db::Pool;
pub use crate::db::{DEFAULT_TIMEOUT, Location};
pub use crate::error::{Error, Result};
pub use crate::explorer::{Scope, SessionFilter, SessionSort};
pub use crate::governance::{IdentityFilter, Selection, StoredIdentity};
pub use crate::listing::{MAX_COUNTED, Page, Paging};
pub use crate::mcp_calls::LoggedMcpCall;
pub use crate::mirror::{ClickHouse, Identifier, Lag, Mirror, MirrorStatus, MirrorStep};
pub use crate::people::{AuditEntry, StoredPeople};
pub use crate::purge::{PURGE_PAUSE, Retention};
pub use crate::queue::Recomputed;
pub use crate::reports::SessionDetail;
pub use crate::request_logs::{LoggedRequest, RequestFilter};
pub use crate::routine::Routine;
pub use crate::sessions::{SessionState, StoredSession};
pub use crate::sign_ins::{Allowance, SignIn};
pub use crate::spend::{Dimension, QUARTER_MS, SpendFilter, SpendRow};
pub use crate::spool::{Spool, SpoolLimit, SpoolStatus, WhenFull};
pub use crate::tallies::{FoundIn, SavingsFilter, Slice, Wanted};
pub use crate::transfer::{Obstacle, back_up, move_out, restore};
pub use crate::trouble::Trouble;

pub struct Store {
    pool: Arc<Pool>,
    mirror: OnceLock<Arc<Mirror>>,
    terms: PriceTerms,
    /// The price book, and the stamp of the stored catalog that it was built with.
    book: Mutex<Option<(Option<String>, Arc<PriceBook>)>>,
}

impl Store {
    /// Connects, and brings the schema up to date.
    pub fn open(location: Location, terms: PriceTerms) -> Result<Self> {
        Self::closed(location, terms, DEFAULT_TIMEOUT).opened()
    }

    /// A store on which every call fails at once, until [`let_in`](Self::let_in). `timeout` is how long the database
    /// may be silent.
    pub fn closed(location: Location, terms: PriceTerms, timeout: Duration) -> Self {
        Self::on(Pool::closed(location, timeout), terms)
    }

    /// Another store on the same database, open and with the schema up to date.
    pub fn opened(&self) -> Result<Self> {
        let store = Self::on(self.pool.twin(), self.terms.clone());
        migrate::run(&store.pool).map(|()| store)
    }

    /// Opens this one, with the connections of a store from [`opened`](Self::opened) on which all checks have passed.
    pub fn let_in(&self, checked: Self) {
        self.pool.take_over(&checked.pool);
    }

    /// Whether the store is open and the database answered the last call. It asks nothing, and never waits.
    pub fn is_reachable(&self) -> bool {
        self.pool.is_reachable()
    }

    fn on(pool: Pool, terms: PriceTerms) -> Self {
        Self { pool: pool.into(), mirror: OnceLock::new(), terms, book: Mutex::default() }
    }
}

impl Drop for Store {
    /// A mirror that waits for ClickHouse outlives the store. SQLite's file is whole only once its connections close.
    fn drop(&mut self) {
        self.pool.close_idle();
    }
}
