//! The spool, the schema and every query. Each query is written once, for SQLite and PostgreSQL alike.
//!
//! All calls block. Async code makes them on a blocking thread.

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
mod sessions;
mod settings;
mod sign_ins;
mod sources;
mod spend;
mod spool;
mod sub_agents;
mod tallies;
mod trouble;
mod worker;

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use wakeline_analysis::price::{PriceBook, PriceTerms};

pub use crate::budgets::alerts::{Alert, Delivery};
pub use crate::calibration::{Approval, Mark, MarkRefusal, Sampled};
pub use crate::db::Location;
use crate::db::Pool;
pub use crate::error::{Error, Result};
pub use crate::explorer::{Scope, SessionFilter, SessionSort};
pub use crate::governance::{IdentityFilter, Selection, StoredIdentity};
pub use crate::listing::{MAX_COUNTED, Page, Paging};
pub use crate::mcp_calls::LoggedMcpCall;
pub use crate::mirror::{ClickHouse, Identifier, Mirror, MirrorStatus, MirrorStep};
pub use crate::people::AuditEntry;
pub use crate::purge::{PURGE_PAUSE, Retention};
pub use crate::queue::Recomputed;
pub use crate::reports::SessionDetail;
pub use crate::request_logs::{LoggedRequest, RequestFilter};
pub use crate::sessions::{SessionState, StoredSession};
pub use crate::sign_ins::{Allowance, SignIn};
pub use crate::spend::{Dimension, QUARTER_MS, SpendFilter, SpendRow};
pub use crate::spool::Spool;
pub use crate::tallies::{FoundIn, SavingsFilter, Slice, Wanted};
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
        let pool = Pool::new(location);
        migrate::run(&pool)?;
        Ok(Self { pool: pool.into(), mirror: OnceLock::new(), terms, book: Mutex::default() })
    }

    pub fn ping(&self) -> Result<()> {
        self.pool.read(|_| Ok(()))
    }
}
