use std::time::Duration;

use wakeline_analysis::governance::Container;
use wakeline_analysis::report::{Confidence, OutcomeState, Policy};
use wakeline_core::*;
use wakeline_store::{
    Paging, RequestFilter, Retention, Scope, Selection, SessionFilter, SessionSort, SessionState, Store,
};

use crate::database::Database;
use crate::facts::*;

on_both!(
    each_filter_and_order_finds_its_sessions,
    a_count_stops_at_ten_thousand_and_the_pages_stay_right,
    a_finalized_session_is_found_by_what_it_gains,
    the_total_of_logs_is_exact_whatever_retention_has_done,
);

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
    let cases: [Case<'_>; 29] = [
        ("d", &|f| f.state = Some(SessionState::Open)),
        ("cba543210", &|f| f.state = Some(SessionState::Finalized)),
        ("dc543210", &|f| f.confidence = Some(Confidence::Low)),
        ("a", &|f| f.owner = Some("ADA".into())),
        ("b", &|f| f.team = Some("red".into())),
        ("c", &|f| f.agent = Some("ci".into())),
        ("a", &|f| f.model = Some("gpt-5.5".into())),
        ("a", &|f| f.operation = Some(Operation::Chat)),
        ("a", &|f| (f.model, f.operation) = (Some("gpt-5.4".into()), Some(Operation::Chat))),
        ("c", &|f| (f.agent, f.model) = (Some("ci".into()), Some("unlisted".into()))),
        ("", &|f| (f.agent, f.model) = (Some("ci".into()), Some("gpt-5.4".into()))),
        ("", &|f| (f.agent, f.operation) = (Some("ci".into()), Some(Operation::Chat))),
        ("", &|f| (f.agent, f.model, f.tag) = (Some("ci".into()), Some("unlisted".into()), Some("k".into()))),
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
    // So many owners are so many instances that a group's are not all read.
    let numbered = |number: i64, at| {
        with(turn(&format!("<{number}>"), at), |request, _| {
            request.origin.owner = OwnerId::of_user(&(number % 2100).to_string());
            request.origin.project = Some(if number < 10_000 { "acme/calc" } else { "other/calc" }.into());
        })
    };
    let records: Vec<_> = (0..10_001)
        .map(|at| numbered(at, at))
        .chain([numbered(5, 6), request("other", 20_000, "other")])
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
    let within = |(group, from): (Option<&str>, Option<i64>)| {
        let counted = Some(Selection { scope: group.map(|path| Container::Group(path.into())), class: None });
        let filter = SessionFilter { counted, started_from: from.map(minute), ..SessionFilter::default() };
        let page = store.sessions(&filter, Paging { page: 1, page_size: 1 }).unwrap();
        format!(
            "{} {} {}",
            page.items[0].session.external_id.as_ref().unwrap(),
            page.total,
            page.total_is_capped
        )
    };
    assert_eq!(
        [(None, None), (Some("acme"), None), (Some("acme"), Some(9000)), (Some("other"), None)].map(within),
        ["other 10000 true", "<9999> 10000 false", "<9999> 1000 false", "<10000> 1 false"]
    );
    let first_day = SessionFilter {
        counted: Some(Selection::default()),
        started_from: Some(minute(-720)),
        started_before: Some(minute(720)),
        ..SessionFilter::default()
    };
    let page = store.sessions(&first_day, Paging { page: 8, page_size: 100 }).unwrap();
    assert_eq!((page.items.len(), page.total), (20, 720));
    let with_operation = |model: &str| {
        let (model, operation) = (Some(model.into()), Some(Operation::default()));
        let filter = SessionFilter { model, operation, ..SessionFilter::default() };
        let page = store.sessions(&filter, Paging { page: 1, page_size: 2 }).unwrap();
        (page.items.len(), page.total, page.total_is_capped)
    };
    assert_eq!(
        ["gpt-5.4", "other", "none"].map(with_operation),
        [(2, 10_000, true), (1, 1, false), (0, 0, false)]
    );
}

fn a_finalized_session_is_found_by_what_it_gains(database: &Database) {
    let store = database.open();
    store.ingest(&[turn("a", 0)]).unwrap();
    work(&store, None, 99);
    let by_model =
        || found(&store, 50, |f| (f.model, f.caller) = (Some("other".into()), Some(CallerKind::User)));
    assert_eq!(by_model(), "");
    store.ingest(&[request("a", 1, "other")]).unwrap();
    assert_eq!(by_model(), "a");
    work(&store, None, 99);
    assert_eq!(by_model(), "a");
}

fn the_total_of_logs_is_exact_whatever_retention_has_done(database: &Database) {
    let (store, ada) = (database.open(), OwnerId::of_user("ada"));
    store.name_owners(&[(ada, "ada")]).unwrap();
    let add = |hour: i64| {
        let odd = with(request("b", hour * 60, "other"), |request, _| {
            (request.origin.owner, request.origin.agent) = (ada, Some("pi".into()));
            (request.outcome, request.operation) = (Outcome::Failed, Operation::CountTokens);
        });
        store.ingest(&[turn("a", hour * 60), odd]).unwrap();
    };
    let expect = |pairs: u64| {
        let changes: [fn(&mut RequestFilter); 7] = [
            |_| {},
            |f| f.owner = Some("ADA".into()),
            |f| f.owner = Some("nobody".into()),
            |f| f.agent = Some("pi".into()),
            |f| f.model = Some("gpt-5.4".into()),
            |f| f.outcome = Some(Outcome::Failed),
            |f| f.outcome = Some(Outcome::Succeeded),
        ];
        let listed = changes.map(|change| {
            let mut filter = RequestFilter::default();
            change(&mut filter);
            let page = store.request_logs(&filter, Paging { page: 1, page_size: 200 }).unwrap();
            (page.total, page.items.len() as u64)
        });
        assert_eq!(listed, [2, 1, 0, 1, 1, 1, 1].map(|each| (each * pairs, each * pairs)));
        assert_eq!(database.count("request_logs") as u64, 2 * pairs);
    };
    let purge = |hours| {
        let year = Duration::from_hours(365 * 24);
        let retention =
            Retention { request_logs: Duration::from_hours(hours), usage: year, reports: year, queue: year };
        while store.purge(&retention, minute(72 * 60)).unwrap() {}
    };
    (0..12).for_each(|step| add(step * 6));
    expect(12);
    purge(47);
    expect(7);
    purge(1000);
    add(1);
    store.reprice(minute(0)).unwrap();
    expect(8);
}
