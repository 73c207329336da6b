//! Measures ingest, reports, and the console's answers on the result: `cargo bench -p wakeline-console`.

mod traffic;

use std::error::Error;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use axum::http::Request;
use clap::Parser;
use tower_service::Service;
use wakeline_analysis::report::Policy;
use wakeline_console::{Agents, Console, Directory, Passwords, Visibility};
use wakeline_core::*;
use wakeline_store::{Location, Paging, SessionFilter, Store};

use crate::traffic::{START, exchange};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Sessions in progress at once.
const CONCURRENT: u64 = 200;
const BATCH: u64 = 1000;
const MONTH: Duration = Duration::from_hours(30 * 24);
const API: &str = "/api/v1/admin/observability";
const PAGE: &str = "/admin/observability/agent-sessions";
const FILTERS: [&str; 30] = [
    "",
    "state=open",
    "state=finalized",
    "confidence=high",
    "owner=user7@example.com",
    "team=team3",
    "harness=codex",
    "harness=pi",
    "model=claude-haiku-4-5",
    "model=unlisted",
    "operation=messages",
    "caller=service_account",
    "outcome=failed",
    "score_status=not_available",
    "min_coverage=90",
    "max_coverage=80",
    "id=none",
    "tag=env=ci",
    "started_from=2027-01-10&started_before=2027-01-12",
    "sort=cost",
    "sort=score&harness=codex",
    "sort=active_time&team=team3",
    "harness=codex&model=claude-haiku-4-5&tag=env",
    "team=team3&outcome=failed&harness=codex",
    "tag=squad=2",
    "tag=squad=2&sort=cost",
    "tag=squad=2&harness=codex",
    "tag=squad=2&model=claude-haiku-4-5",
    "tag=cell=7",
    "tag=cell=7&sort=cost",
];

const SAVINGS: [&str; 10] = [
    "",
    "by=team",
    "by=project",
    "by=server",
    "team=team3",
    "team=team3&by=project",
    "project=acme/project7",
    "agent=codex&by=cause",
    "cause=never_called&server=server1&by=team",
    "cause=never_called&server=server1&by=project",
];

#[derive(Parser)]
struct Options {
    #[arg(long, default_value_t = 10_000)]
    sessions: u64,
    /// Requests in each session
    #[arg(long, default_value_t = 10)]
    turns: u64,
    /// A PostgreSQL database, in place of a temporary SQLite file. If it has sessions, only the console is measured
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// Keeps the SQLite file here. If it has sessions, only the console is measured
    #[arg(long, conflicts_with = "database")]
    file: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let (options, folder) = (Options::parse(), tempfile::tempdir()?);
    let file = options.file.unwrap_or(folder.path().join("bench.db"));
    let location = options
        .database
        .map_or(Location::Sqlite(file.clone()), |url| Location::Postgres(Credential::new(url)));
    let (store, requests, mut out) = (
        Arc::new(Store::open(location, Default::default())?),
        options.sessions * options.turns,
        io::stdout(),
    );
    let (now, policy) = (START + MONTH + Duration::from_hours(1), Policy::default());
    if store.sessions(&SessionFilter::default(), Paging { page: 1, page_size: 1 })?.total == 0 {
        fill(&store, [options.sessions, options.turns], &policy, now)?;
    }
    if let Ok(metadata) = file.metadata() {
        writeln!(out, "Size: {} bytes a request", metadata.len() / requests)?;
    }

    let mut router = console(&store, now)?;
    for filter in FILTERS {
        let [api, page] = [&format!("{API}/agent-sessions"), PAGE]
            .map(|path| median(&mut router, &format!("{path}?page_size=200&{filter}")));
        writeln!(out, "Explorer, {filter:<50} API {:>6.1} ms, page {:>6.1} ms", api?, page?)?;
    }
    for filter in SAVINGS {
        let [page, sessions] = ["savings", "savings/sessions"]
            .map(|path| median(&mut router, &format!("/admin/observability/{path}?{filter}")));
        writeln!(out, "Savings, {filter:<50} page {:>6.1} ms, its sessions {:>6.1} ms", page?, sessions?)?;
    }
    for path in [
        "agent-versions",
        "scores",
        "spend?by=user",
        "spend?by=tag",
        "harness-usage?range=31d",
        "request-logs?page_size=200",
        "request-logs?page_size=200&harness=pi",
        "request-logs?page_size=200&harness=codex&model=claude-haiku-4-5",
        "request-logs?page_size=200&owner=user7@example.com",
        "request-logs?page_size=200&outcome=failed",
        "prices",
    ] {
        writeln!(out, "{path}: {:.1} ms", median(&mut router, &format!("{API}/{path}"))?)?;
    }
    for (index, length) in (1..).zip([500, 1000, 10_000]) {
        let turn = |turn: u64| {
            exchange(
                requests + index * 10_000 + turn,
                u64::MAX - index,
                turn,
                now + Duration::from_millis(index * 10_000 + turn),
            )
        };
        store.ingest(&(0..length).flat_map(turn).collect::<Vec<_>>())?;
        let [_, Record::Request(first)] = turn(0) else { return Err("a turn has no request".into()) };
        let id = store.sessions_of(&[first.0.id])?[0];
        let report = timed(|| Ok(store.session(id, Some(&policy), now)?))?.as_secs_f64() * 1000.0;
        while store.work(Some(&policy), now + Duration::from_hours(1))? {}
        let (api, page) = (
            median(&mut router, &format!("{API}/agent-sessions/{id}"))?,
            median(&mut router, &format!("{PAGE}?session_id={id}"))?,
        );
        writeln!(
            out,
            "A session of {length} requests: report {report:.1} ms, API {api:.1} ms, page {page:.1} ms"
        )?;
    }
    Ok(())
}

fn fill(store: &Store, [sessions, turns]: [u64; 2], policy: &Policy, now: Time) -> Result<()> {
    let (requests, mut out) = (sessions * turns, io::stdout());
    let emails: Vec<_> = (0..500).map(|user| format!("user{user}@example.com")).collect();
    store.name_owners(
        &emails.iter().map(|email| (OwnerId::of_user(email), email.as_str())).collect::<Vec<_>>(),
    )?;

    let (wave, mut ingesting) = (CONCURRENT * turns, Duration::ZERO);
    for first in (0..requests).step_by(BATCH as usize) {
        let turn = |n: u64| {
            let at = START
                + MONTH.mul_f64((n / wave * wave) as f64 / requests as f64)
                + Duration::from_millis(n % wave * 50);
            exchange(n, n / wave * CONCURRENT + n % CONCURRENT, n % wave / CONCURRENT, at)
        };
        let batch: Vec<_> = (first..requests.min(first + BATCH)).flat_map(turn).collect();
        ingesting += timed(|| Ok(store.ingest(&batch)?))?;
    }
    writeln!(out, "Ingest: {:.0} requests a second", requests as f64 / ingesting.as_secs_f64())?;
    let reporting = timed(|| {
        std::iter::repeat_with(|| store.work(Some(policy), now))
            .find(|more| !matches!(more, Ok(true)))
            .transpose()
            .map_err(Into::into)
    })?;
    writeln!(
        out,
        "Reports of {} requests: {:.0} a second",
        turns,
        sessions as f64 / reporting.as_secs_f64()
    )?;
    Ok(())
}

fn console(store: &Arc<Store>, now: Time) -> Result<Router> {
    let admin = Owner { platform_admin: true, ..Owner::new(CallerKind::User, "admin@example.com") };
    let token = Token { kind: TokenKind::AdminToken, owner_id: Some(admin.id), ..Token::default() };
    let people = People {
        owners: [(admin.id, admin)].into(),
        tokens: [(TokenHash::of(b"token"), token)].into(),
        ..People::default()
    };
    let console = Console {
        store: store.clone(),
        clock: Clock::manual(now),
        directory: Directory::open(people, store, |_| {})?,
        budgets: Default::default(),
        agents: Agents {
            caller: Box::new(|_| None),
            record: Box::new(|_| Ok(())),
            providers: Vec::new(),
            all_projects: true,
            retention: wakeline_store::Retention::default(),
        },
        passwords: Passwords::behind(Default::default()),
        oidc: None,
        policy: Some(Policy::default()),
        visibility: Visibility {
            platform_admins: true,
            team_admins: false,
            owners: false,
            score: true,
            governance: true,
        },
        public_url: None,
        has_tls: false,
    };
    Ok(console.router())
}

/// Of seven answers, in milliseconds.
fn median(router: &mut Router, path: &str) -> Result<f64> {
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let mut ask = || {
        let response = runtime.block_on(
            router.call(Request::get(path).header("authorization", "Bearer token").body(Body::empty())?),
        )?;
        if response.status().is_success() {
            Ok(())
        } else {
            Err(format!("{path} gave {}", response.status()).into())
        }
    };
    let mut times = (0..7).map(|_| timed(&mut ask)).collect::<Result<Vec<_>>>()?;
    times.sort_unstable();
    Ok(times[3].as_secs_f64() * 1000.0)
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<Duration> {
    let started = Instant::now();
    work().map(|_| started.elapsed())
}
