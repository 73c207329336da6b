use wakeline_analysis::report::{Confidence, OutcomeState, Policy};
use wakeline_core::*;
use wakeline_store::{Paging, Scope, SessionFilter, SessionSort, SessionState, Store};

use crate::database::Database;
use crate::facts::*;

on_both!(each_filter_and_order_finds_its_sessions, a_count_stops_at_ten_thousand_and_the_pages_stay_right);

fn found(store: &Store, page_size: u64, change: impl FnOnce(&mut SessionFilter)) -> String {
    let mut filter = SessionFilter::default();
    change(&mut filter);
    let page = store.sessions(&filter, Paging { page: 1, page_size }).unwrap();
    page.items.iter().map(|stored| stored.session.external_id.as_deref().unwrap()).collect()
}

fn each_filter_and_order_finds_its_sessions(database: &Database) {
    let (store, ada) = (database.open(), OwnerId::of_user("ada"));
    store.name_owners(&[(ada, "Ada")]).unwrap();
    store.ingest(&(0..6).map(|at| turn(&at.to_string(), at)).collect::<Vec<_>>()).unwrap();
    let of_ada = |request: &mut Request, _: &mut RequestLog| {
        (request.origin.owner, request.origin.tags) = (ada, "k=v".parse().unwrap())
    };
    store
        .ingest(&[
            with(turn("a", 10), of_ada),
            with(turn("a", 11), of_ada),
            with(with(request("a", 12, "gpt-5.5"), of_ada), |request, _| request.operation = Operation::Chat),
            with(turn("b", 20), |request, _| {
                (request.outcome, request.origin.team) = (Outcome::Failed, Some("red".into()))
            }),
            with(request("c", 30, "unlisted"), |request, _| {
                (request.origin.caller, request.origin.agent) =
                    (CallerKind::ServiceAccount, Some("ci".into()))
            }),
            turn("d", 90),
        ])
        .unwrap();
    work(&store, Some(&Policy::default()), 99);
    let id = Name::new(&sessions(&store)[6].session.id.to_string());

    type Case<'a> = (&'a str, &'a dyn Fn(&mut SessionFilter));
    let cases: [Case<'_>; 24] = [
        ("d", &|f| f.state = Some(SessionState::Open)),
        ("cba543210", &|f| f.state = Some(SessionState::Finalized)),
        ("dc543210", &|f| f.confidence = Some(Confidence::Low)),
        ("a", &|f| f.owner = Some("ADA".into())),
        ("b", &|f| f.team = Some("red".into())),
        ("c", &|f| f.agent = Some("ci".into())),
        ("a", &|f| f.model = Some("gpt-5.5".into())),
        ("a", &|f| f.operation = Some(Operation::Chat)),
        ("c", &|f| f.caller = Some(CallerKind::ServiceAccount)),
        ("b", &|f| f.outcome = Some(OutcomeState::Failed)),
        ("ba", &|f| f.has_score = Some(true)),
        ("dc543210", &|f| f.has_score = Some(false)),
        ("ba", &|f| f.min_coverage_percent = Some(80)),
        ("c", &|f| f.max_coverage_percent = Some(59)),
        ("a", &|f| f.any_id = Some(id.clone())),
        ("b", &|f| f.any_id = Some("b".into())),
        ("a", &|f| f.tag = Some("k".into())),
        ("", &|f| f.tag = Some("k=w".into())),
        ("ba", &|f| f.scope = Scope { team: Some("red".into()), owner: Some(ada) }),
        ("", &|f| (f.scope.owner, f.team) = (Some(ada), Some("red".into()))),
        ("cba", &|f| {
            (f.sort, f.started_from, f.started_before) =
                (SessionSort::Started, Some(minute(10)), Some(minute(90)))
        }),
        ("cbda", &|f| (f.sort, f.ascending, f.started_from) = (SessionSort::Cost, true, Some(minute(10)))),
        ("abdc", &|f| (f.sort, f.started_from) = (SessionSort::Score, Some(minute(10)))),
        ("adcb", &|f| (f.sort, f.started_from) = (SessionSort::Requests, Some(minute(10)))),
    ];
    assert_eq!(cases.map(|(_, change)| found(&store, 50, change)), cases.map(|(expected, _)| expected));
}

fn a_count_stops_at_ten_thousand_and_the_pages_stay_right(database: &Database) {
    let store = database.open();
    let records: Vec<_> = (0..10_001)
        .map(|at| turn(&format!("<{at}>"), at))
        .chain([turn("<5>", 6), request("other", 20_000, "other")])
        .collect();
    store.ingest(&records).unwrap();
    let total = |started_from| {
        let filter = SessionFilter { started_from: Some(minute(started_from)), ..SessionFilter::default() };
        store
            .sessions(&filter, Paging { page: 1, page_size: 1 })
            .map(|page| (page.total, page.total_is_capped))
            .unwrap()
    };
    assert_eq!([1, 2].map(total), [(10_000, true), (10_000, false)]);
    let common = |f: &mut SessionFilter| {
        (f.model, f.caller, f.sort) = (Some("gpt-5.4".into()), Some(CallerKind::User), SessionSort::Requests)
    };
    assert_eq!(found(&store, 3, common), "<5><10000><9999>");
}
