//! Records to store.

use std::sync::atomic::{AtomicU64, Ordering};

use wakeline_analysis::report::Policy;
use wakeline_core::*;
use wakeline_store::{Paging, SessionDetail, SessionFilter, Store, StoredSession};

pub fn minute(minute: i64) -> Time {
    Time::from_millis(1_798_459_200_000 + minute * 60_000)
}

fn new_id(at: Time) -> RequestId {
    static SEQUENCE: AtomicU64 = AtomicU64::new(0);
    RequestId::new(at, SEQUENCE.fetch_add(1, Ordering::SeqCst))
}

/// A request that costs $0.004 as `gpt-5.4`.
pub fn request(session: &str, at_minute: i64, model: &str) -> Record {
    let usage = Usage { fresh_input: Some(1000), cache_read: Some(0), output: Some(100), ..Usage::default() };
    let request = Request {
        sources: Source::Gateway.into(),
        id: new_id(minute(at_minute)),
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

/// Changes a record from [`request`].
pub fn with(mut record: Record, change: impl FnOnce(&mut Request, &mut RequestLog)) -> Record {
    let Record::Request(facts) = &mut record else { panic!("it is no request") };
    change(&mut facts.0, &mut facts.1);
    record
}

/// A turn of `owner` that offers a tool and calls it, with its block and a call through the MCP proxy.
pub fn busy_turn(owner: OwnerId, session: &str, at_minute: i64) -> [Record; 3] {
    let origin = Origin { owner, external_session: Some(session.into()), ..Origin::default() };
    let (at, tool) = (minute(at_minute), ToolName { server: None, name: "read".into() });
    let offer = Note::Offered { tool: tool.clone(), bytes: 100, deferred: false, schema: Fingerprint(1) };
    let blocks = vec![Block { id: Fingerprint(1), bytes: 100, notes: vec![offer], ..Block::default() }];
    let direct = McpCall {
        id: new_id(at),
        origin: origin.clone(),
        started_at: at,
        ended_at: at,
        ..McpCall::default()
    };
    [
        Record::Blocks { owner, conversation: origin.conversation(), seen_at: at, blocks },
        with(turn(session, at_minute), |request, log| {
            request.origin = origin;
            log.tips = Some(Tips { tools: Some(Fingerprint(1)), ..Tips::default() });
            log.calls =
                Some(vec![Call { key: Fingerprint(at_minute.cast_unsigned()), tool, ..Call::default() }]);
        }),
        Record::McpCall(Box::new(direct)),
    ]
}

/// Does all the work that is due.
pub fn work(store: &Store, policy: Option<&Policy>, at_minute: i64) {
    while store.work(policy, minute(at_minute)).unwrap() {}
}

/// The detail of each session, the earliest first.
pub fn details(store: &Store, policy: &Policy) -> Vec<SessionDetail> {
    let detail =
        |stored: &StoredSession| store.session(stored.session.id, Some(policy), minute(0)).unwrap().unwrap();
    sessions(store).iter().map(detail).collect()
}

/// The earliest first.
pub fn sessions(store: &Store) -> Vec<StoredSession> {
    let page = store.sessions(&SessionFilter::default(), Paging { page: 1, page_size: 1000 }).unwrap();
    page.items.into_iter().rev().collect()
}

pub fn request_counts(store: &Store) -> Vec<u64> {
    sessions(store).iter().map(|stored| stored.session.totals.requests).collect()
}

/// The same request as another source saw it: with an id of its own, and no tags.
pub fn seen_by(source: Source, record: &Record) -> Record {
    with(record.clone(), |request, _| {
        request.id =
            RequestId::derived(request.origin.owner, source, request.id.as_bytes(), request.started_at);
        (request.sources, request.origin.tags) = (source.into(), Tags::default());
    })
}

pub fn coding_agent(name: &str, session: Option<&str>) -> Origin {
    Origin {
        agent: Some(name.into()),
        is_coding_agent: true,
        external_session: session.map(Name::new),
        ..Origin::default()
    }
}

pub fn declaration(source: Source, origin: Origin, at_minute: i64, event: Event) -> Record {
    Record::Declaration(Box::new(Declaration {
        source,
        origin,
        at: minute(at_minute),
        event,
        definition: None,
    }))
}

pub fn store_each(store: &Store, records: &[Record], batch: usize) {
    records.chunks(batch).for_each(|batch| assert_eq!(store.ingest(batch).unwrap(), [0; 0]));
}

/// Runs a seeded property test.
pub fn for_all<S: proptest::strategy::Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value)) {
    use proptest::test_runner::{Config, RngSeed, TestRunner};
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    };
    let check = |value| {
        test(value);
        Ok(())
    };
    assert!(TestRunner::new(config).run(&strategy, check).is_ok());
}
