//! ClickHouse beside each primary. Most writes come from a store that knows of no mirror.

mod faults;
mod link;

use std::time::Duration;

use wakeline_analysis::governance::{Timeframe, Windows};
use wakeline_analysis::report::Policy;
use wakeline_analysis::savings::By;
use wakeline_core::*;
use wakeline_store::{ClickHouse, Dimension, Retention, SavingsFilter, Scope, SpendFilter, Store};

use crate::database::Database;
use crate::facts::*;
use crate::tallies;
use crate::warehouse::{Warehouse, assert_only_clickhouse_answered};

on_both!(answers_are_the_primarys_whatever_happens, what_is_deleted_leaves_clickhouse);

const DAY: i64 = 24 * 60;
const TABLES: [&str; 6] = ["owners", "sessions", "requests", "spend", "spend_details", "savings"];

fn mirrored(database: &Database, settings: &ClickHouse) -> Store {
    let store = database.open();
    store.mirror_to(settings.clone()).unwrap();
    store
}

fn sync(store: &Store) {
    store.mirror().unwrap().sync().unwrap();
}

/// As [`sync`], without looking for rows to erase.
fn copy(store: &Store) {
    while store.mirror().unwrap().step().unwrap() != wakeline_store::MirrorStep::Done {}
}

/// A reported session with a finding, in a project and a team that are named after its owner.
fn add_session(store: &Store, owner: &str, at: i64) {
    let (project, team) = (Some(format!("acme/{owner}").as_str().into()), Some(owner.into()));
    let origin = Origin {
        owner: OwnerId::of_user(owner),
        project,
        team,
        ..coding_agent("codex", Some(&at.to_string()))
    };
    store.name_owners(&[(origin.owner, owner)]).unwrap();
    store_each(store, &tallies::wasteful(origin, at, 0), 2);
    work(store, Some(&Policy::default()), at + 60);
}

fn spend(store: &Store, filter: &SpendFilter, by: &[Dimension]) -> String {
    format!("{:?}", store.spend(filter, by).unwrap())
}

fn spend_by_owner(store: &Store) -> String {
    spend(store, &SpendFilter::default(), &[Dimension::Owner])
}

fn savings(store: &Store, filter: &SavingsFilter, by: By) -> Vec<String> {
    let cells = store.savings(filter, by).unwrap();
    let found = cells.found.iter().map(|cell| format!("found {cell:?}"));
    let spent = cells.spent.iter().map(|cell| format!("spent {cell:?}"));
    sorted(found.chain(spent).chain(cells.offsets.iter().map(|offset| format!("{offset:?}"))).collect())
}

fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

/// Every table has the primary's rows, by columns that updates change.
#[track_caller]
fn assert_same_rows(database: &Database, warehouse: &Warehouse) {
    let hex = |column: &str| match database.is_sqlite() {
        true => format!("hex({column})"),
        false => format!("coalesce(upper(encode({column}, 'hex')), '')"),
    };
    let rows = [
        "name".into(),
        format!("{} || state || ended_at", hex("id")),
        format!("{} || {}", hex("id"), hex("session_id")),
        format!("{} || requests || cost_nano", hex("id")),
        format!("{} || requests || cost_atto", hex("id")),
        "grain || topic || day || team || project || entries".into(),
    ];
    let theirs = [
        "name",
        "concat(hex(id), state, ended_at)",
        "concat(hex(id), ifNull(hex(session_id), ''))",
        "concat(hex(id), requests, cost_nano)",
        "concat(hex(id), requests, cost_atto)",
        "concat(grain, topic, day, team, project, entries)",
    ];
    let (mut expected, mut selects) = (Vec::new(), Vec::new());
    for ((table, row), theirs) in TABLES.iter().zip(rows).zip(theirs) {
        expected.extend(database.sql(&format!("SELECT '{table} ' || {row} FROM {table}")));
        selects.push(format!("SELECT concat('{table} ', {theirs}) FROM {{db}}.{table} FINAL"));
    }
    assert_eq!(sorted(warehouse.sql(&selects.join(" UNION ALL "))), sorted(expected));
}

/// Each `turn` asks other questions.
fn answers(store: &Store, turn: usize) -> Vec<String> {
    use Dimension::*;
    let (today, red, owner) = (minute(0).day(), Some(Name::new("red")), Some(OwnerId::of_user("0")));
    let within = |team, owner| SpendFilter { scope: Scope { team, owner }, ..SpendFilter::default() };
    let spends: [(_, &[_]); 5] = [
        (
            within(None, None),
            &[Day, Team, Owner, Project, Agent, AgentVersion, Provider, Model, Billing, Tags],
        ),
        (within(red.clone(), owner), &[Owner]),
        (SpendFilter { days: Some((today + 1, today + 2)), team: red, ..within(None, None) }, &[Project]),
        (SpendFilter { awaiting_price: true, ..within(None, None) }, &[Provider, Model]),
        (within(None, owner), &[]),
    ];
    let ((filter, by), filters) = (&spends[turn % spends.len()], tallies::filters());
    let rankings = [By::Fix, By::Team, By::Project, By::Agent, By::Kind, By::Server, By::Cause];
    let mut answers = savings(store, &filters[turn % filters.len()], rankings[turn % rankings.len()]);
    let windows = Windows::new([Timeframe::Last24Hours, Timeframe::Last7Days][turn % 2], minute(2 * DAY));
    answers
        .extend([spend(store, filter, by), format!("{:?}", store.governance(None, None, &windows).unwrap())]);
    answers
}

fn expire(store: &Store, kept_minutes: u64, now: i64) {
    let usage = Duration::from_mins(kept_minutes);
    let retention = Retention { request_logs: usage, usage, reports: usage, queue: usage };
    while store.purge(&retention, minute(now)).unwrap() {}
}

fn answers_are_the_primarys_whatever_happens(database: &Database) {
    let (warehouse, plain, turns) = (Warehouse::new(), database.open(), std::cell::Cell::new((0, 0)));
    let store = mirrored(database, &warehouse.settings);
    plain.name_owners(&[(OwnerId::of_user("0"), "zero")]).unwrap();
    let compare = || {
        let (turn, lines) = turns.get();
        copy(&store);
        let expected = answers(&plain, turn);
        assert_eq!(answers(&store, turn), expected, "turn {turn}");
        assert_same_rows(database, &warehouse);
        turns.set((turn + 1, lines + expected.len() - 2));
    };
    for_all(2, tallies::steps(), |steps| {
        for (index, step) in (1..).zip(steps) {
            tallies::take(database, &plain, step, 2 * DAY + index);
            if index % 15 == 0 {
                compare();
            }
        }
    });
    // Between the two days, so that some sessions and sums go and others stay.
    work(&plain, Some(&Policy::default()), 3 * DAY);
    let before = database.count("requests");
    expire(&plain, DAY as u64 / 2, 2 * DAY);
    assert!((1..before).contains(&database.count("requests")));
    (0..2).for_each(|_| compare());
    assert!(turns.get().0 >= 7 && turns.get().1 > 20, "{turns:?}");
    assert_only_clickhouse_answered(&store);
}

/// How many rows are stored besides the marks, also those that a query with `FINAL` does not see.
fn stored_rows(warehouse: &Warehouse, filter: &str) -> usize {
    let count = |table| {
        let key = if table == "savings" { "grain" } else { "id" };
        format!("SELECT count() FROM {{db}}.{table} WHERE {key} NOT IN ('-1', '-2') AND {filter}")
    };
    warehouse
        .sql(&TABLES.map(count).join(" UNION ALL "))
        .iter()
        .map(|rows| rows.parse::<usize>().unwrap())
        .sum()
}

fn what_is_deleted_leaves_clickhouse(database: &Database) {
    let (warehouse, plain) = (Warehouse::new(), database.open());
    let link = link::Link::to(&warehouse);
    let store = mirrored(database, &link.settings);
    let of_ada = format!(
        "multiSearchAny(hex(formatRow('RowBinary', *)), [hex('adalovelace'), '{}'])",
        String::from_iter(OwnerId::of_user("adalovelace").as_bytes().map(|byte| format!("{byte:02X}")))
    );
    for (owner, at) in [("adalovelace", 0), ("bob", 1), ("adalovelace", 30 * DAY)] {
        add_session(&plain, owner, at);
    }
    sync(&store);
    assert!(stored_rows(&warehouse, &of_ada) >= 10);

    let late_inserts = link.inserts();
    while plain.purge_owner(OwnerId::of_user("adalovelace")).unwrap() {}
    sync(&store);
    assert!(late_inserts.iter().all(|insert| link.send(insert).contains("VIOLATED_CONSTRAINT")));
    assert_eq!((late_inserts.len(), stored_rows(&warehouse, &of_ada)), (12, 0));
    assert_same_rows(database, &warehouse);

    expire(&plain, 1, 60 * DAY);
    sync(&store);
    assert_eq!((stored_rows(&warehouse, "TRUE"), database.count("mirror_outbox")), (1, 0), "only Bob's name");
}

#[test]
fn text_stays_text() {
    let (database, warehouse) = (Database::sqlite(), Warehouse::new());
    let (plain, store) = (database.open(), mirrored(&database, &warehouse.settings));
    let names = [r"\N", "NULL", r"' OR 1 = 1 -- \", "?1 {p0:String} `\"é;"];
    copy(&store);
    (0..).zip(names).for_each(|(at, name)| add_session(&plain, name, at));
    plain.name_owners(&[(OwnerId::of_user("NULL"), "a\tb\nc\r\u{8}\u{c}")]).unwrap();
    copy(&store);
    for name in names {
        let filter = SpendFilter { team: Some(name.into()), ..SpendFilter::default() };
        let rows = store.spend(&filter, &[Dimension::Team, Dimension::Owner]).unwrap();
        assert_eq!(
            (rows.len(), &rows),
            (1, &plain.spend(&filter, &[Dimension::Team, Dimension::Owner]).unwrap())
        );
    }
    let all = tallies::filters().pop().unwrap();
    assert_eq!(savings(&store, &all, By::Team), savings(&plain, &all, By::Team));
    assert_only_clickhouse_answered(&store);
}

/// chdb runs no distributed DDL and starts no replica. So it parses those statements, and runs them without that part.
#[test]
fn a_cluster_gets_replicated_tables_and_quorum_inserts() {
    let (database, warehouse) = (Database::sqlite(), Warehouse::new());
    let (link, cluster) = (link::Link::to(&warehouse), Some(String::from("main-1").try_into().unwrap()));
    link.hide("Replicated", "ted");
    link.hide("'/clickhouse/", "{replica}',");
    link.hide("ON CLUSTER", "'main-1'");
    let store = mirrored(&database, &ClickHouse { cluster, ..link.settings.clone() });
    add_session(&store, "ada", 0);
    sync(&store);
    assert_same_rows(&database, &warehouse);

    let bodies =
        link.requests().into_iter().map(|request| request.split_once("\r\n\r\n").unwrap().1.to_owned());
    let definitions: Vec<_> =
        bodies.filter(|sql| sql.starts_with("CREATE") || sql.starts_with("DROP")).collect();
    let parsed = String::from_iter(definitions.iter().flat_map(|sql| {
        warehouse.sql(&format!("SELECT formatQuerySingleLine($${sql}$$) FORMAT TabSeparatedRaw"))
    }));
    let times =
        ["ON CLUSTER `main-1`", "ReplicatedReplacingMergeTree('/clickhouse/wakeline/", "'{shard}-{replica}'"];
    assert_eq!(
        (definitions.len(), times.map(|text| parsed.matches(text).count())),
        (13, [13, 6, 6]),
        "{parsed}"
    );
    assert!(link.inserts().iter().all(|insert| insert.contains("insert_quorum=auto")));
}

#[test]
fn a_table_of_someone_else_is_left_alone() {
    let (database, warehouse) = (Database::sqlite(), Warehouse::new());
    warehouse.sql("CREATE DATABASE {db}");
    warehouse.sql("CREATE TABLE {db}.sessions ENGINE = MergeTree ORDER BY () AS SELECT 7 AS visits");
    let refusal = mirrored(&database, &warehouse.settings).mirror().unwrap().step().unwrap_err().to_string();
    assert!(refusal.contains("sessions is not a table of Wakeline's"), "{refusal}");
    assert_eq!(warehouse.sql("SELECT * FROM {db}.sessions"), ["7"]);
}
