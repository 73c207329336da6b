//! An installation of the first format, kept in `testdata/first-format`, which every later release must open whole.

mod answers;
mod make;

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde::de::DeserializeOwned;
use wakeline::config::Config;
use wakeline::deployment::Deployment;
use wakeline::service::Service;
use wakeline_analysis::budgets::Breach;
use wakeline_analysis::calibration::PriceComparison;
use wakeline_analysis::governance::{Identity, Instance, Sums};
use wakeline_analysis::price::PricedRequest;
use wakeline_analysis::report::{Report, Summary};
use wakeline_analysis::session::{Declarations, Session};
use wakeline_analysis::tally::Tally;
use wakeline_core::{
    Block, Clock, McpCall, Owner, OwnerId, ReportedCall, Request, RequestLog, Spawning, SubAgent, Team, Token,
};
use wakeline_gateway::Network;
use wakeline_store::{Approval, AuditEntry, Location};

use self::answers::Exchange;
use crate::governance::database::Database;
use crate::support::*;

const SCHEMA: &str = include_str!("../../../wakeline-store/migrations/0001_first.sql");
const DATABASE: &str = "wakeline.db";
const SEGMENT: &str = "waiting.v1-sealed";
const ANSWERS: &str = "answers.json";

/// When it was stopped. It is opened at the same moment, so nothing in it expires.
const STOPPED_AT: &str = "2027-01-02T09:00:00Z";
const SECRET: &str = "the deployment secret of the first format";
const ISSUER: &str = "https://id.example.com";
const KIM: &str = "kim@example.com";
/// What waits in the spool is priced by the override, and so by no later catalog.
const SETTINGS: &str = "
server: { bind: '127.0.0.1:0' }
teams: [{ id: payments, groups: [acme/payments] }]
users:
  - { email: ada@example.com, platform_admin: true, keys: [wl_ada_key], admin_tokens: [wl_ada_admin] }
  - { email: priya@example.com, membership: { team: payments, role: admin } }
  - { email: marco@example.com, membership: { team: payments } }
pricing:
  overrides:
    - { model: claude-sonnet-4-6, input_mtok: 3, output_mtok: 15, cache_read_mtok: 0.30,
        cache_write_mtok: 3.75, cache_write_1h_mtok: 6, cache_write_12h_mtok: 6 }
budgets:
  session: { spend: { alert: 0.50 }, repeats: { alert: 3 } }
  users: { default: { day: { alert: 0.10 } } }
  service_accounts: { default: { month: { limit: 0.002 } } }
  teams: { default: { month: { alert: 0.10 } } }
agent_analysis: { calibrated_score_enabled: true, calibration_approval_id: any }
ai_governance: { dashboard_enabled: true, all_projects: true }
";

fn place_of(name: &str) -> PathBuf {
    format!("{}/../../testdata/first-format/{name}.zst", env!("CARGO_MANIFEST_DIR")).into()
}

fn kept(name: &str) -> Vec<u8> {
    zstd::decode_all(&*fs::read(place_of(name)).unwrap()).unwrap()
}

/// Writes a configuration for the database at `url`, and the state folder as it was left.
fn install(home: &Home, url: &str) -> PathBuf {
    home.write("state/secret", SECRET);
    home.write(&format!("state/spool/{SEGMENT}"), kept(SEGMENT));
    home.write("gateway.yaml", format!("{SETTINGS}database: {{ url: '{url}', state_dir: state }}"))
}

/// With the spool stored, and all else done that a start brings.
fn serve(home: &Home) -> Service {
    let config = Config::load(&home.path("gateway.yaml")).unwrap();
    let deployment = Deployment::open(config, Clock::manual(STOPPED_AT.parse().unwrap())).unwrap();
    let service = Service::public(&deployment, Network::new(|_| None, Vec::new()).unwrap()).unwrap();
    deployment.catch_up().unwrap();
    deployment.watch.check().unwrap();
    while deployment.purge_some().unwrap() {}
    assert_eq!(home.path("state/spool").read_dir().unwrap().count(), 0, "records were set aside");
    assert_eq!(deployment.store.identified(ISSUER, "kim").unwrap(), Some(OwnerId::of_user(KIM)));
    service
}

fn assert_answers_as_recorded(home: &Home) {
    let (service, recorded) = (serve(home), serde_json::from_slice::<Vec<Exchange>>(&kept(ANSWERS)).unwrap());
    assert!(recorded.len() > 50);
    recorded.iter().for_each(|exchange| exchange.assert_holds(service.address));
    service.stop().unwrap();
}

#[test]
fn it_gives_the_recorded_answers_on_sqlite() {
    let home = Home::new();
    home.write(DATABASE, kept(DATABASE));
    install(&home, &format!("sqlite://{DATABASE}"));
    assert_answers_as_recorded(&home);
}

#[test]
fn it_gives_the_recorded_answers_when_restored_to_postgres() {
    let (home, Location::Postgres(url)) = (Home::new(), Database::postgres().location) else {
        unreachable!()
    };
    home.write(DATABASE, kept(DATABASE));
    let restored = home.run_with(&install(&home, url.expose()), &["restore", DATABASE]);
    assert!(restored.code == 0 && restored.stderr.is_empty(), "{restored:?}");
    assert_answers_as_recorded(&home);
}

fn texts(database: &Connection, sql: &str) -> BTreeSet<String> {
    database.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

/// Each as `table.column`.
fn columns(database: &Connection) -> BTreeSet<String> {
    let sql = "SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c
               WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'";
    texts(database, sql)
}

#[test]
fn it_has_the_first_schema_and_rows_in_every_table() {
    let home = Home::new();
    let (database, empty) = (
        Connection::open(home.write(DATABASE, kept(DATABASE))).unwrap(),
        Connection::open_in_memory().unwrap(),
    );
    empty.execute_batch(SCHEMA).unwrap();
    let indexes = "SELECT name FROM sqlite_schema WHERE type = 'index' AND sql IS NOT NULL";
    let [ours, first] = [&database, &empty].map(|it| &columns(it) | &texts(it, indexes));
    assert_eq!(&ours ^ &first, BTreeSet::new(), "a change of schema belongs in a new migration");

    let mut tables = texts(&empty, "SELECT name FROM sqlite_schema WHERE type = 'table'");
    tables.retain(|table| texts(&database, &format!("SELECT 'a row' FROM {table} LIMIT 1")).is_empty());
    assert_eq!(tables, BTreeSet::new(), "these are empty");
}

type Decode = fn(&[u8]) -> Result<(), String>;

fn packed<T: DeserializeOwned>(bytes: &[u8]) -> Result<(), String> {
    rmp_serde::from_slice::<T>(bytes).map(drop).map_err(|error| error.to_string())
}

fn json<T: DeserializeOwned>(bytes: &[u8]) -> Result<(), String> {
    serde_json::from_slice::<T>(bytes).map(drop).map_err(|error| error.to_string())
}

/// `None` for a column of plain values. The bitmaps of governance and the roster are read by the other tests.
fn decoder(column: &str) -> Option<Decode> {
    Some(match column {
        "alerts.facts" => packed::<Breach>,
        "audit_log.facts" => packed::<AuditEntry>,
        "blocks.facts" => packed::<Block>,
        "calibration_approvals.body" => json::<Approval>,
        "calibration_prices.facts" => packed::<PriceComparison>,
        "declarations.facts" => packed::<Declarations>,
        "governance_buckets.sums" => packed::<Sums>,
        "halves.facts" => |bytes| packed::<Request>(bytes).or_else(|_| packed::<Spawning>(bytes)),
        "identities.facts" => packed::<Identity>,
        "instances.facts" => packed::<Instance>,
        "mcp_calls.facts" => packed::<McpCall>,
        "people.facts" => packed::<Owner>,
        "reported_calls.facts" => packed::<ReportedCall>,
        "reports.body" => json::<Report>,
        "request_logs.facts" => packed::<RequestLog>,
        "requests.facts" => packed::<PricedRequest>,
        "sessions.facts" => packed::<Session>,
        "sessions.summary" => packed::<Summary>,
        "sub_agents.facts" => packed::<SubAgent>,
        "tallies.facts" => packed::<Tally>,
        "teams.facts" => packed::<Team>,
        "tokens.facts" => packed::<Token>,
        _ if column.ends_with(".facts") || column.ends_with(".body") => panic!("{column} needs a type here"),
        _ => return None,
    })
}

#[test]
fn every_stored_value_decodes() {
    let home = Home::new();
    let path = home.write(DATABASE, kept(DATABASE));
    drop(wakeline_store::Store::open(Location::Sqlite(path.clone()), Default::default()).unwrap());
    let database = Connection::open(path).unwrap();
    for column in columns(&database) {
        let (Some(decode), Some((table, _))) = (decoder(&column), column.split_once('.')) else { continue };
        let mut values = database.prepare(&format!("SELECT {column} FROM {table}")).unwrap();
        let faults = values.query_map([], |row| match row.get_ref(0)? {
            ValueRef::Blob(bytes) | ValueRef::Text(bytes) => Ok(decode(bytes).err()),
            _ => Ok(None),
        });
        assert_eq!(faults.unwrap().find_map(Result::unwrap), None, "{column}");
    }
}
