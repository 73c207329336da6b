//! Measures governance's answers beside GitLab's queries: `cargo bench -p wakeline-console --bench governance`.

mod baseline;
mod fleet;
mod seed;
mod sql;

use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::http::Request;
use clap::Parser;
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tower_service::Service;
use wakeline_analysis::governance::{Timeframe, Windows};
use wakeline_console::{Agents, Console, Directory, Passwords, Visibility};
use wakeline_core::*;
use wakeline_store::{Location, Spool, Store};

use crate::fleet::{NOW, ORGANISATIONS};
use crate::sql::Sql;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const FULL_SIZE: u64 = 3_700_000;
const ADMIN: &str = "admin@example.com";
const PAGES: [&str; 7] = [
    "/admin/governance?group=middle",
    "/admin/governance?group=middle&timeframe=30d",
    "/admin/governance?group=large",
    "/admin/governance?group=large&timeframe=30d",
    "/admin/governance?group=middle&find=p12",
    "/admin/observability/agent-sessions?group=large&started_from=2027-06-03",
    "/admin/machines",
];

#[derive(Parser)]
struct Options {
    /// In all. The two groups' recent sessions scale with it
    #[arg(long, default_value_t = FULL_SIZE, value_parser = clap::value_parser!(u64).range(10_000..))]
    sessions: u64,
    /// A PostgreSQL database of its own, in place of a temporary SQLite file. If it is filled, it is only measured
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// Keeps the SQLite file here. If it is filled, it is only measured
    #[arg(long, conflicts_with = "database")]
    file: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

/// Asks the console's router, without a socket.
struct Client(Router, Runtime);

fn main() -> Result<()> {
    let (options, folder, mut out) = (Options::parse(), tempfile::tempdir()?, io::stdout());
    let file = Location::Sqlite(options.file.unwrap_or(folder.path().join("bench.db")));
    let location = options.database.map_or(file, |url| Location::Postgres(Credential::new(url)));
    let (store, sql) = (Arc::new(Store::open(location.clone(), Default::default())?), Sql::open(&location)?);
    if store.containers(None)?.is_empty() {
        let (recent, millis) = median(1, || seed::recent(&store, &sql, options.sessions))?;
        writeln!(out, "Ingested {recent} sessions in {:.0} s", millis / 1000.0)?;
        let ((), millis) = median(1, || seed::history(&sql, recent, options.sessions))?;
        writeln!(out, "Copied and indexed the history in {:.0} s", millis / 1000.0)?;
    }
    let count = |table: &str| {
        sql.run(&format!("SELECT CAST(count(*) AS TEXT) FROM {table}")).map(|rows| rows.concat().concat())
    };
    writeln!(out, "{} sessions of {} instances", count("sessions")?, count("instances")?)?;

    let mut client = Client::new(&store)?;
    for organisation in &ORGANISATIONS {
        let (ours, millis) = median(21, || client.counts(organisation.name))?;
        write!(
            out,
            "{}: {} sessions and {} agents in 30 days. GraphQL {millis:.2} ms",
            organisation.name, ours[0], ours[1]
        )?;
        if sql.is_postgres() {
            let windows = Windows::new(Timeframe::Last30Days, NOW);
            let (theirs, baseline) = median(3, || baseline::counts(&sql, organisation, &windows))?;
            if ours != theirs {
                return Err(format!("the counts differ: {ours:?} and {theirs:?}").into());
            }
            write!(
                out,
                ", GitLab's queries {baseline:.0} ms: {:.0} times, with equal counts",
                baseline / millis
            )?;
        }
        writeln!(out)?;
    }
    for path in PAGES {
        writeln!(out, "{path}: {:.1} ms", median(7, || client.ask("GET", path, String::new()))?.1)?;
    }
    let [declared, spooled] = until_counted(&mut client, &store, folder.path())?;
    writeln!(
        out,
        "A new session is counted in {declared:.1} ms from the agent API, and {spooled:.1} ms from the spool"
    )?;
    while store.purge_owner(OwnerId::of_user(ADMIN))? {}
    Ok(())
}

/// A gateway's request also waits for the spool's two timers, which are not run here.
fn until_counted(client: &mut Client, store: &Store, folder: &Path) -> Result<[f64; 2]> {
    let (spool, mut count) = (Spool::open(folder.join("spool"), "bench".into())?, client.counts("large")?[0]);
    let mut measure = |add: &dyn Fn(&mut Client, u64) -> Result<()>| {
        let step = || {
            count += 1;
            add(client, count)?;
            if client.counts("large")?[0] == count {
                Ok(())
            } else {
                Err("a new session was not counted".into())
            }
        };
        median(7, step).map(|((), millis)| millis)
    };
    let declared = measure(&|client, number| {
        let session = json!({"project": "large/p0", "external_id": number.to_string()});
        client.ask("POST", "/api/v1/agents/sessions", session.to_string()).map(drop)
    })?;
    let spooled = measure(&|_, number| {
        let (project, external_session) = (Some("large/p0".into()), Name::parse(&number.to_string()));
        let request = wakeline_core::Request {
            id: RequestId::new(NOW, number),
            sources: Source::Gateway.into(),
            origin: Origin { owner: OwnerId::of_user(ADMIN), project, external_session, ..Origin::default() },
            started_at: NOW,
            ended_at: NOW,
            ..Default::default()
        };
        spool.push(&Record::Request(Box::new((request, RequestLog::default()))));
        Ok(spool.flush().map(drop).and_then(|()| spool.drain(store))?)
    })?;
    Ok([declared, spooled])
}

impl Client {
    fn new(store: &Arc<Store>) -> Result<Self> {
        let admin = Owner { platform_admin: true, ..Owner::new(CallerKind::User, ADMIN) };
        let token = Token { kind: TokenKind::AdminToken, owner_id: Some(admin.id), ..Token::default() };
        let key = DeploymentSecret::new(&Credential::new("secret")).owner_key(admin.id);
        let caller = Caller {
            owner: admin.id,
            kind: admin.kind,
            team: None,
            namespace: None,
            key,
            inspection: Inspection::Full,
        };
        let (owners, tokens) = ([(admin.id, admin)].into(), [(TokenHash::of(b"token"), token)].into());
        let console = Console {
            store: store.clone(),
            clock: Clock::manual(NOW),
            directory: Directory::open(People { owners, tokens, ..People::default() }, store, |_| {})?,
            agents: Agents {
                caller: Box::new(move |_| Some(caller.clone())),
                record: Box::new(|_| Ok(())),
                providers: Vec::new(),
                all_projects: true,
                retention: wakeline_store::Retention::default(),
            },
            passwords: Passwords::behind(Default::default()),
            oidc: None,
            budgets: Default::default(),
            policy: None,
            visibility: Visibility {
                platform_admins: true,
                team_admins: false,
                owners: false,
                score: false,
                governance: true,
            },
            public_url: None,
        };
        Ok(Self(console.router(), tokio::runtime::Builder::new_current_thread().build()?))
    }

    fn ask(&mut self, method: &str, path: &str, body: String) -> Result<Vec<u8>> {
        let request = Request::builder().method(method).uri(path).header("authorization", "Bearer token");
        let response = self.1.block_on(self.0.call(request.body(Body::from(body))?))?;
        if !response.status().is_success() {
            return Err(format!("{path} gave {}", response.status()).into());
        }
        Ok(self.1.block_on(axum::body::to_bytes(response.into_body(), usize::MAX))?.into())
    }

    /// In the order of [`baseline::counts`].
    fn counts(&mut self, group: &str) -> Result<Vec<u64>> {
        let kpi = "{ count previousCount trend { bucketStart count } }";
        let query = format!(
            r#"{{ group(fullPath: "{group}") {{ aiGovernanceMetrics(timeframe: LAST_30_DAYS) {{ sessions {kpi} agents {kpi} }} }} }}"#
        );
        let answer: Value = serde_json::from_slice(&self.ask(
            "POST",
            "/api/graphql",
            json!({"query": query}).to_string(),
        )?)?;
        let metrics = &answer["data"]["group"]["aiGovernanceMetrics"];
        let pair =
            |at: &str| ["sessions", "agents"].map(|kpi| metrics[kpi].pointer(at).and_then(Value::as_u64));
        let days = (0..31).map(|day| pair(&format!("/trend/{day}/count"))).filter(|pair| pair[0] != Some(0));
        let counts: Option<_> =
            ["/count", "/previousCount"].map(pair).into_iter().chain(days).flatten().collect();
        counts.ok_or_else(|| format!("GraphQL answered {answer}").into())
    }
}

/// The last result, and the median time in milliseconds.
fn median<T>(runs: usize, mut work: impl FnMut() -> Result<T>) -> Result<(T, f64)> {
    let (mut times, mut last) = (Vec::new(), None);
    for _ in 0..runs {
        let started = Instant::now();
        last = Some(work()?);
        times.push(started.elapsed());
    }
    times.sort_unstable();
    Ok((last.ok_or("nothing was run")?, times[runs / 2].as_secs_f64() * 1000.0))
}
