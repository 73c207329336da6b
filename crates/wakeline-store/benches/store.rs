//! Measures bulk ingest and reports: `cargo bench -p wakeline-store -- [REQUESTS] [POSTGRES_URL]`.
//!
//! The PostgreSQL database must be empty. With none, a temporary SQLite file is used.

use std::error::Error;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use wakeline_analysis::report::Policy;
use wakeline_core::*;
use wakeline_store::{Location, Paging, SessionFilter, Store};

const TURNS: u64 = 10;
const TOOLS: u64 = 20;
/// Sessions in progress at once.
const CONCURRENT: u64 = 200;
const START: Time = Time::from_millis(1_798_459_200_000);

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1).filter(|arg| arg != "--bench");
    let requests: u64 = args.next().map_or(Ok(200_000), |count| count.parse())?;
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("bench.db");
    let location =
        args.next().map_or(Location::Sqlite(file.clone()), |url| Location::Postgres(Credential::new(url)));
    let (store, policy, mut out) =
        (Store::open(location, Default::default())?, Policy::default(), io::stdout());

    let mut ingesting = Duration::ZERO;
    for first in (0..requests).step_by(2000) {
        let turn = |n: u64| {
            exchange(n, n / (CONCURRENT * TURNS) * CONCURRENT + n % CONCURRENT, n / CONCURRENT % TURNS)
        };
        let batch: Vec<_> = (first..requests.min(first + 2000)).flat_map(turn).collect();
        ingesting += timed(|| store.ingest(&batch))?.1;
    }
    writeln!(out, "Ingest: {:.0} requests a second", requests as f64 / ingesting.as_secs_f64())?;
    if let Ok(metadata) = file.metadata() {
        writeln!(out, "Size: {} bytes a request", metadata.len() / requests)?;
    }

    let (end, first_page) = (START + Duration::from_secs(1 << 30), Paging { page: 1, page_size: 1 });
    let (sessions, started) = (requests / TURNS, Instant::now());
    while store.work(Some(&policy), end)? {}
    writeln!(
        out,
        "Reports of {TURNS} requests: {:.0} a second",
        sessions as f64 / started.elapsed().as_secs_f64()
    )?;

    for (index, length) in [(1, 1000), (2, 10_000)] {
        let session = u64::MAX - index;
        store.ingest(
            &(0..length)
                .flat_map(|turn| exchange(requests + index * 10_000 + turn, session, turn))
                .collect::<Vec<_>>(),
        )?;
        let latest = store.sessions(&SessionFilter::default(), first_page)?;
        let id = latest.items.first().ok_or("no session was stored")?.session.id;
        let (_, took) = timed(|| store.session(id, Some(&policy), end))?;
        writeln!(out, "One report of {length} requests: {:.1} ms", took.as_secs_f64() * 1000.0)?;
    }
    Ok(())
}

fn timed<T, E>(work: impl FnOnce() -> Result<T, E>) -> Result<(T, Duration), E> {
    let started = Instant::now();
    work().map(|value| (value, started.elapsed()))
}

/// One turn: its request and its call, the two messages that are new in its prompt, and at first its 20 tools.
fn exchange(sequence: u64, session: u64, turn: u64) -> [Record; 2] {
    let at = START + Duration::from_millis(sequence * 50);
    let origin = Origin {
        owner: OwnerId::of_user(&format!("user{}@example.com", session % 500)),
        agent: Some("claude-code".into()),
        agent_version: Some("2.1.358".into()),
        external_session: Some(
            format!("{:036x}", session.wrapping_mul(0x9e37_79b9_7f4a_7c15)).as_str().into(),
        ),
        ..Origin::default()
    };
    let print = |position: u64| Fingerprint((session ^ (position << 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let result = ToolResult {
        key: print(turn),
        failed: Some(turn.is_multiple_of(7)),
        bytes: 3000,
        ..ToolResult::default()
    };
    let block = |position: u64| Block {
        id: print(position),
        parent: position.checked_sub(1).map(print),
        content: print(position),
        bytes: 3000,
        notes: (position % 2 == 1).then(|| Note::Result(result.clone())).into_iter().collect(),
        ..Block::default()
    };
    let tool = |index: u64| ToolName { server: None, name: format!("tool{}", index % TOOLS).as_str().into() };
    let schema = |index: u64| Block {
        id: Fingerprint(index),
        parent: index.checked_sub(1).map(Fingerprint),
        kind: BlockKind::Tool,
        bytes: 2000,
        notes: vec![Note::Offered {
            tool: tool(index),
            bytes: 2000,
            deferred: false,
            schema: Fingerprint(index),
        }],
        ..Block::default()
    };
    let blocks = Record::Blocks {
        owner: origin.owner,
        conversation: origin.conversation(),
        seen_at: at,
        blocks: [2 * turn, 2 * turn + 1]
            .map(block)
            .into_iter()
            .chain((0..TOOLS).filter(|_| turn == 0).map(schema))
            .collect(),
    };
    let usage = Usage {
        fresh_input: Some(10),
        cache_read: Some(20_000 + 10 * turn),
        cache_write: Some(1500),
        output: Some(100 + sequence % 900),
        reasoning: Some(50),
    };
    let request = Request {
        id: RequestId::new(at, sequence),
        origin,
        provider: "anthropic".into(),
        model: Some("claude-sonnet-4-6".into()),
        started_at: at,
        ended_at: at + Duration::from_millis(2000 + sequence % 5000),
        status: Some(200),
        outcome: Outcome::Succeeded,
        finish: Some(Finish::ToolUse),
        response_id: Some(format!("msg_{sequence:024}").as_str().into()),
        provider_request_id: Some(format!("req_{sequence:024}").as_str().into()),
        prompt: Some(print(2 * turn + 1)),
        context_tokens: usage.total_input(),
        bill: Bill {
            catalog: "anthropic".into(),
            parts: vec![Part { usage, ..Part::default() }],
            ..Bill::default()
        },
        ..Request::default()
    };
    let tips = Tips { history: request.prompt, tools: Some(Fingerprint(TOOLS - 1)), system: None };
    let edit = Action { deed: Deed::File(FileOp::Edit, print(turn % 50)), evidence: Evidence::Full };
    let call = Call { key: print(turn + 1), tool: tool(turn % 5), actions: vec![edit], ..Call::default() };
    let log = RequestLog {
        tips: Some(tips),
        calls: Some(vec![call]),
        tools_understood: true,
        ..RequestLog::default()
    };
    [blocks, Record::Request(Box::new((request, log)))]
}
