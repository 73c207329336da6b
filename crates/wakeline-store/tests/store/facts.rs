//! Records to store.

use std::sync::atomic::{AtomicU64, Ordering};

use wakeline_core::*;
use wakeline_store::{Paging, SessionFilter, Store, StoredSession};

pub fn minute(minute: i64) -> Time {
    Time::from_millis(1_798_459_200_000 + minute * 60_000)
}

/// A request that costs $0.004 as `gpt-5.4`.
pub fn request(session: &str, at_minute: i64, model: &str) -> Record {
    static SEQUENCE: AtomicU64 = AtomicU64::new(0);
    let usage = Usage { fresh_input: Some(1000), cache_read: Some(0), output: Some(100), ..Usage::default() };
    let request = Request {
        id: RequestId::new(minute(at_minute), SEQUENCE.fetch_add(1, Ordering::SeqCst)),
        origin: Origin { external_session: Some(session.into()), ..Origin::default() },
        model: Some(model.into()),
        started_at: minute(at_minute),
        ended_at: minute(at_minute + 1),
        outcome: Outcome::Succeeded,
        bill: Bill {
            catalog: "openai".into(),
            parts: vec![Part { usage, ..Part::default() }],
            ..Bill::default()
        },
        ..Request::default()
    };
    Record::Request(Box::new((request, RequestLog::default())))
}

pub fn turn(session: &str, at_minute: i64) -> Record {
    request(session, at_minute, "gpt-5.4")
}

/// The earliest first.
pub fn sessions(store: &Store) -> Vec<StoredSession> {
    let page = store.sessions(&SessionFilter::default(), Paging { page: 1, page_size: 1000 }).unwrap();
    page.items.into_iter().rev().collect()
}

pub fn request_counts(store: &Store) -> Vec<u64> {
    sessions(store).iter().map(|stored| stored.session.totals.requests).collect()
}
