//! The stored counts, against a plain count over the sessions.

use std::cell::RefCell;
use std::collections::HashSet;
use std::time::Duration;

use proptest::prelude::*;
use wakeline_analysis::governance::{Class, Container, Figures, Metrics, Timeframe, Windows};
use wakeline_analysis::session::Session;
use wakeline_core::*;
use wakeline_store::{AuditEntry, Retention, Selection, SessionFilter, Store};

use crate::database::Database;
use crate::facts::*;
use crate::warehouse::{Warehouse, assert_only_clickhouse_answered};

/// Makes a test of each function for each engine. The function takes a fresh [`Database`], and a store of it.
macro_rules! on_every_engine {
    ($($test:ident),+) => {
        on_every_engine!(on_sqlite: $($test),+);
        on_every_engine!(on_postgres: $($test),+);
        on_every_engine!(on_clickhouse: $($test),+);
    };
    ($engine:ident: $($test:ident),+) => {
        mod $engine {
            $(#[test] fn $test() { super::$engine(super::$test) })+
        }
    };
}

fn on_sqlite(test: fn(&Database, &Store)) {
    let database = Database::sqlite();
    test(&database, &database.open());
}

fn on_postgres(test: fn(&Database, &Store)) {
    let database = Database::postgres();
    test(&database, &database.open());
}

fn on_clickhouse(test: fn(&Database, &Store)) {
    let (database, warehouse) = (Database::sqlite(), Warehouse::new());
    let store = database.open();
    let mirror = store.mirror_to(warehouse.settings.clone()).unwrap();
    mirror.sync().and_then(|()| mirror.keep_up()).unwrap();
    test(&database, &store);
    assert_only_clickhouse_answered(&store);
}

on_every_engine!(
    counts_agree_with_the_sessions_through_late_hooks_joins_and_deletions,
    an_owner_past_the_limits_is_still_counted,
    a_project_goes_with_the_last_that_names_it_and_makes_room
);

const HOUR: i64 = 60;
const PROJECTS: [Option<&str>; 4] = [None, Some("acme/calc"), Some("acme/web/shop"), Some("other/calc")];

#[derive(Clone, Debug)]
enum Step {
    Request(Origin, i64),
    Declare(Source, Origin, i64, bool),
    DeleteIdentity(Origin),
    DeleteOwner(OwnerId),
    Expire(u64),
}

fn origins() -> impl Strategy<Value = Origin> {
    let pick = |choices: &[Option<&str>]| {
        prop::sample::select(Vec::from_iter(choices.iter().map(|name| name.map(Name::new))))
    };
    let environments = pick(&[None, Some("ide"), Some("chat"), Some("web"), Some("ambient")]);
    let places =
        (pick(&PROJECTS), pick(&[None, Some("acme/web")]), pick(&[None, Some("laptop"), Some("runner")]));
    (0..2_u8, 0..6_u8, 0..3_usize, places, environments).prop_map(
        |(owner, id, agent, (project, namespace, machine), environment)| Origin {
            owner: OwnerId::of_user(&owner.to_string()),
            project,
            namespace,
            machine: machine.and_then(|machine| Machine::parse(&machine)),
            environment,
            is_coding_agent: agent < 2,
            ..coding_agent(["pi", "codex", "own"][agent], Some(&id.to_string()))
        },
    )
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    // Around a few midnights, so that windows join and starts move from one bucket to another.
    let times = || {
        (prop::sample::select(vec![0, 1, 7, 9, 30, 45]), -45..45_i64)
            .prop_map(|(days, at)| at - (days * 24 + 12) * HOUR)
    };
    let source = prop::sample::select(vec![Source::Hook, Source::AgentApi]);
    let step = prop_oneof![
        20 => (origins(), times()).prop_map(|(origin, at)| Step::Request(origin, at)),
        10 => (source, origins(), times(), prop::bool::weighted(0.2)).prop_map(|(source, origin, at, is_chat)| Step::Declare(source, origin, at, is_chat)),
        6 => origins().prop_map(Step::DeleteIdentity),
        1 => origins().prop_map(|origin| Step::DeleteOwner(origin.owner)),
        1 => (8..50_u64).prop_map(Step::Expire),
    ];
    prop::collection::vec(step, 1..70)
}

fn take(store: &Store, step: Step, deleted: &mut HashSet<IdentityId>) {
    match step {
        Step::Request(origin, at) => {
            store_each(store, &[with(turn("", at), |request, _| request.origin = origin)], 1)
        }
        Step::Declare(source, origin, at, is_chat) => {
            let declaration = Declaration {
                source,
                origin,
                at: minute(at),
                event: Event::Started,
                definition: is_chat.then(|| "chat".into()),
            };
            store_each(store, &[Record::Declaration(Box::new(declaration))], 1);
        }
        Step::DeleteIdentity(Origin { owner, project, agent, machine, .. }) => {
            let id = IdentityId::of(owner, project.as_ref(), &agent.unwrap(), machine.unwrap_or_default());
            let (actor, action, subject, detail) = Default::default();
            let entry = AuditEntry { at: minute(0), actor, action, subject, detail };
            deleted.extend(store.delete_identity(id, &entry).unwrap().then_some(id));
        }
        Step::DeleteOwner(owner) => {
            while store.purge_owner(owner).unwrap() {}
            let of_owner = |project: Option<&str>| {
                let pairs = [("pi", "laptop"), ("pi", "runner"), ("codex", "laptop"), ("codex", "runner")];
                pairs.map(|(agent, machine)| {
                    IdentityId::of(
                        owner,
                        project.map(Name::new).as_ref(),
                        &agent.into(),
                        Machine::parse(machine).unwrap(),
                    )
                })
            };
            PROJECTS.into_iter().flat_map(of_owner).for_each(|id| _ = deleted.remove(&id));
        }
        Step::Expire(days) => {
            work(store, None, 0);
            let usage = Duration::from_hours(24 * days);
            while store
                .purge(&Retention { request_logs: usage, usage, reports: usage, queue: usage }, minute(0))
                .unwrap()
            {}
        }
    }
}

/// The spec's key, spelled out anew.
fn plain_count(
    sessions: &[Session],
    deleted: &HashSet<IdentityId>,
    scope: &str,
    class: Option<Class>,
    from: Time,
    until: Time,
) -> (u64, u64, u64) {
    let (mut count, mut keys, mut requests) = (0, HashSet::new(), 0);
    for session in sessions.iter().filter(|session| (from..until).contains(&session.totals.started_at)) {
        let said = session.attribution();
        let group = said.namespace().map_or("unassigned", |group| group);
        let path = said.project().map_or(format!("{group}/"), ToString::to_string);
        let is_in_class = class.is_none_or(|class| (class == Class::External) == said.agent_type().is_some());
        if path.starts_with(scope) && is_in_class && said.definition().is_none() {
            let identity = said
                .agent_type()
                .zip(said.machine())
                .map(|(agent, machine)| IdentityId::of(session.owner, said.project(), agent, machine));
            let environment =
                said.environment().map(|name| name.replace("ide", "chat").replace("web", "ambient"));
            let own = environment.filter(|_| said.agent_type().is_none());
            keys.insert((
                session.owner,
                path,
                said.agent_type().cloned(),
                identity.filter(|id| !deleted.contains(id)),
                own,
            ));
            (count, requests) = (count + 1, requests + session.totals.requests);
        }
    }
    (count, keys.len() as u64, requests)
}

fn counts(metrics: &Metrics) -> Vec<u64> {
    let points = metrics.trend.iter().map(|(_, figures)| figures);
    let all = points.chain([&metrics.current, &metrics.previous, &metrics.comparable]);
    all.flat_map(|figures| [figures.sessions, figures.agents]).collect()
}

/// The rankings and the explorer do not read the buckets, except for whole days.
fn assert_found_one_by_one(store: &Store, selection: Selection, windows: &Windows, figures: &Figures) {
    let uses = store.instance_use(&selection, windows).unwrap();
    let filter =
        SessionFilter { counted: Some(selection), started_from: Some(windows.from), ..Default::default() };
    assert_eq!(
        [
            uses.len() as u64,
            uses.iter().map(|one| one.sessions).sum(),
            store.count_sessions(&filter).unwrap()
        ],
        [figures.agents, figures.sessions, figures.sessions]
    );
    let whole_days = SessionFilter { started_before: Some(windows.until()), ..filter };
    assert_eq!(store.count_sessions(&whole_days).unwrap(), figures.sessions);
}

fn counts_agree_with_the_sessions_through_late_hooks_joins_and_deletions(database: &Database, store: &Store) {
    let group = |path: &str| Some(Container::Group(path.into()));
    let scopes = [
        ("", None),
        ("acme/", group("acme")),
        ("acme/web/", group("acme/web")),
        ("unassigned/", group("unassigned")),
        ("acme/calc", Some(Container::Project("acme/calc".into()))),
    ];
    // A read costs ClickHouse far more, so there each case takes one timeframe.
    let timeframes = [Timeframe::Last30Days, Timeframe::Last7Days, Timeframe::Last24Hours];
    let (cases, each) = if store.mirror().is_some() { (3, 1) } else { (8, 3) };
    let timeframes = RefCell::new(timeframes.into_iter().cycle());
    for_all(cases, steps(), |steps| {
        let mut deleted = HashSet::new();
        steps.into_iter().for_each(|step| take(store, step, &mut deleted));
        let all: Vec<_> = sessions(store).into_iter().map(|stored| stored.session).collect();
        for timeframe in timeframes.borrow_mut().by_ref().take(each) {
            let windows = Windows::new(timeframe, minute(0));
            for ((path, scope), class) in scopes.iter().flat_map(|scope| {
                [None, Some(Class::Internal), Some(Class::External)].map(|class| (scope, class))
            }) {
                let metrics = store.governance(scope.as_ref(), class, &windows).unwrap();
                let selection = Selection { scope: scope.clone(), class };
                assert_found_one_by_one(store, selection, &windows, &metrics.current);
                if class.is_none() {
                    let of =
                        |class| counts(&store.governance(scope.as_ref(), Some(class), &windows).unwrap());
                    let sums = of(Class::Internal).into_iter().zip(of(Class::External)).map(|(a, b)| a + b);
                    assert_eq!(counts(&metrics), Vec::from_iter(sums), "ALL = INTERNAL_DAP + EXTERNAL");
                }
                let totals = [
                    (windows.from, minute(0), metrics.current),
                    (windows.previous_from, windows.from, metrics.previous),
                    (windows.from, windows.last_from, metrics.comparable),
                ];
                let points = metrics
                    .trend
                    .iter()
                    .map(|(start, figures)| (*start, *start + windows.step.length(), *figures));
                for (from, until, figures) in points.chain(totals) {
                    let plain = plain_count(&all, &deleted, path, class, from, until);
                    assert_eq!(
                        (figures.sessions, figures.agents, figures.requests),
                        plain,
                        "{path} {class:?} {from} to {until}"
                    );
                }
            }
        }
        ["0", "1"]
            .into_iter()
            .for_each(|owner| take(store, Step::DeleteOwner(OwnerId::of_user(owner)), &mut deleted));
        let tables = [
            "instances",
            "identities",
            "containers",
            "declarations",
            "session_redirects",
            "governance_buckets WHERE is_hourly = 0",
        ];
        assert_eq!(tables.map(|table| database.count(table)), [0; 6]);
    });
}

fn an_owner_past_the_limits_is_still_counted(database: &Database, store: &Store) {
    let hook = |n: u32| {
        let (project, machine) = (Some(format!("acme/{n}").as_str().into()), Machine::parse(&n.to_string()));
        declaration(
            Source::Hook,
            Origin { project, machine, ..coding_agent("pi", Some(&n.to_string())) },
            -1,
            Event::Started,
        )
    };
    store_each(store, &Vec::from_iter((0..1003).map(hook)), 1000);
    let counts = ["acme", "unassigned"].map(|group| {
        let windows = Windows::new(Timeframe::Last7Days, minute(0));
        let figures =
            store.governance(Some(&Container::Group(group.into())), None, &windows).unwrap().current;
        (figures.sessions, figures.agents)
    });
    assert_eq!((counts, database.count("identities")), ([(1000, 1000), (3, 1)], 1000));
}

fn a_project_goes_with_the_last_that_names_it_and_makes_room(database: &Database, store: &Store) {
    const DAY: i64 = 24 * HOUR;
    let origin = |project: &str, day: i64| Origin {
        project: Some(project.into()),
        ..coding_agent("pi", Some(&format!("{project} {day}")))
    };
    let hook =
        |project: &str, day| declaration(Source::Hook, origin(project, day), day * DAY, Event::Started);
    let reported = with(turn("a", 0), |request, _| request.origin = origin("acme/reported", 0));
    // Governance does not count it, so only its time can keep its project.
    let aside = with(turn("a", 9 * DAY), |request, _| {
        request.origin = Origin { purpose: Purpose::Side, ..origin("acme/0", 9) };
    });
    store_each(store, &[reported], 1);
    work(store, Some(&Default::default()), HOUR);
    store_each(store, &Vec::from_iter((0..999).map(|n| hook(&format!("acme/{n}"), 0))), 1000);
    store_each(store, &[aside, hook("acme/1", 9), hook("acme/refused", 9)], 1);
    let after_purging_on = |day: i64| {
        work(store, None, day * DAY);
        let [usage, reports] = [5, 20].map(|days| Duration::from_hours(days * 24));
        while store.purge(&Retention { usage, reports, ..Retention::default() }, minute(day * DAY)).unwrap() {
        }
        let projects = store.containers(Some(&Container::Group("acme".into()))).unwrap();
        let mut paths = Vec::from_iter(projects.iter().map(|project| project.path().to_string()));
        paths.sort();
        paths
    };
    assert_eq!(after_purging_on(10), ["acme/0", "acme/1", "acme/reported"]);
    store_each(store, &[hook("acme/new", 10)], 1);
    assert_eq!(after_purging_on(11), ["acme/0", "acme/1", "acme/new", "acme/reported"]);
    assert_eq!((after_purging_on(21).len(), database.count("containers")), (0, 0));
    let left = store.governance(None, None, &Windows::new(Timeframe::Last30Days, minute(21 * DAY))).unwrap();
    assert_eq!(left.current.sessions, 0);
}
