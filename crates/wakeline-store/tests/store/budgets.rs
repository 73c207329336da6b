use std::time::Duration;

use wakeline_analysis::budgets::{Allowance, Budgets, Holder, Period, Thresholds};
use wakeline_core::*;
use wakeline_store::{Alert, Delivery, Paging, Retention, Scope, Store};

use crate::database::Database;
use crate::facts::*;

on_both!(
    use_is_exact_whatever_is_repeated_merged_or_covered,
    history_raises_nothing,
    a_joined_session_keeps_its_alert,
    a_regrouped_session_keeps_its_alert,
    racing_processes_raise_and_send_one_alert,
    delivery_backs_off_and_is_given_up,
    the_month_outlasts_a_short_retention_but_not_its_owner,
    a_long_session_is_searched_ever_more_rarely,
);

const DAY: i64 = 24 * 60;

fn alert_at(dollars: &str) -> Thresholds<Money> {
    Thresholds { alert: Some(dollars.parse().unwrap()), limit: None }
}

fn per_session() -> Budgets {
    Budgets { session_spend: alert_at("0.008"), ..Budgets::default() }
}

fn per_month() -> Budgets {
    Budgets { users: Allowance { day: None, month: Some(alert_at("0.008")) }, ..Budgets::default() }
}

/// Gives all alerts, after raising those that are due.
fn raise(store: &Store, budgets: &Budgets, at: i64) -> Vec<Alert> {
    let breaches = store.breaches(budgets, minute(at)).unwrap();
    store.raise(&Vec::from_iter(&breaches), Delivery::Pending, minute(at)).unwrap();
    store.alerts(&Scope::default(), true, Paging { page: 1, page_size: 50 }).unwrap().items
}

fn use_is_exact_whatever_is_repeated_merged_or_covered(database: &Database) {
    let store = database.open();
    let of = |team: &str, record| with(record, |request, _| request.origin.team = Some(team.into()));
    let covered = with(turn("a", 3), |request, _| request.bill.billing = Billing::Subscription);
    let today = of("blue", with(turn("a", 0), |request, _| request.response_id = Some("r".into())));
    let earlier = [of("red", turn("a", -DAY)), of("red", turn("a", -28 * DAY))];
    let records = [seen_by(Source::Transcript, &today), today, of("blue", request("a", 1, "local")), covered];
    [&records[..], &earlier, &records].iter().for_each(|records| store_each(&store, records, 1));

    let uses = store.budget_uses(minute(5)).unwrap();
    let used = |holder, period| {
        uses.get(&(holder, period)).map(|(used, _)| format!("{} {}", used.cost, used.unpriced))
    };
    let holders = [Holder::User(OwnerId::default()), Holder::Team("red".into()), Holder::Team("blue".into())];
    assert_eq!(
        holders
            .clone()
            .map(|holder| Period::ALL.map(|period| used(holder.clone(), period).unwrap_or_default())),
        [["0.004 1", "0.008 1"], ["", "0.004 0"], ["0.004 1", "0.004 1"]]
    );
    assert_eq!(uses[&(holders[0].clone(), Period::Month)].1, Some("blue".into()));
}

fn history_raises_nothing(database: &Database) {
    let (store, mut budgets) = (database.open(), per_session());
    budgets.users = Allowance { day: Some(alert_at("0.001")), month: Some(alert_at("0.02")) };
    let days = (28..120).chain([1]);
    store
        .ingest(&Vec::from_iter(days.flat_map(|day| [0, 1, 2].map(|at| turn("a", at - day * DAY)))))
        .unwrap();
    assert!(raise(&store, &budgets, 0).is_empty());
    store.ingest(&[turn("a", 0)]).unwrap();
    assert_eq!(raise(&store, &budgets, 1).len(), 1);
}

fn a_joined_session_keeps_its_alert(database: &Database) {
    let store = database.open();
    store.ingest(&[turn("a", 0), turn("a", 50), turn("a", 51)]).unwrap();
    let first = raise(&store, &per_session(), 52).remove(0);
    store.ingest(&[turn("a", 25)]).unwrap();
    assert_ne!(store.breaches(&per_session(), minute(53)).unwrap()[0].session(), first.breach.session());
    assert_eq!(raise(&store, &per_session(), 53).len(), 1);
    store.ingest(&[turn("b", 52), turn("b", 53)]).unwrap();
    assert_eq!(raise(&store, &per_session(), 54).len(), 2);
}

fn a_regrouped_session_keeps_its_alert(database: &Database) {
    let store = database.open();
    let unnamed = |at| with(turn("", at), |request, _| request.origin = coding_agent("gemini-cli", None));
    store.ingest(&[0, 10, 11].map(unnamed)).unwrap();
    let first = raise(&store, &per_session(), 12).remove(0);
    store
        .ingest(&[declaration(Source::Hook, coding_agent("gemini-cli", Some("g")), 9, Event::Started)])
        .unwrap();
    assert_eq!(request_counts(&store), [1, 2]);
    assert_ne!(store.breaches(&per_session(), minute(13)).unwrap()[0].session(), first.breach.session());
    assert_eq!(raise(&store, &per_session(), 13).len(), 1);
}

fn racing_processes_raise_and_send_one_alert(database: &Database) {
    database.open().ingest(&[turn("a", 0), turn("a", 1)]).unwrap();
    let process = || {
        let store = database.open();
        (raise(&store, &per_month(), 2).len(), store.lease_alert(minute(2)).unwrap().is_some())
    };
    let mut results = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(process)).map(|thread| thread.join().unwrap())
    });
    results.sort_unstable();
    assert_eq!(results, [(1, false), (1, false), (1, false), (1, true)]);
    assert!(database.open().lease_alert(minute(3)).unwrap().is_some(), "a sender that dies loses its lease");
}

fn delivery_backs_off_and_is_given_up(database: &Database) {
    let store = database.open();
    store.ingest(&[turn("a", 0), turn("a", 1)]).unwrap();
    raise(&store, &per_month(), 0);
    let is_tried = |at: Time| {
        let alert = store.lease_alert(at).unwrap();
        alert.inspect(|alert| store.note_delivery(alert, Some("away"), at).unwrap()).is_some()
    };
    let tried: Vec<_> = (0..40).filter(|second| is_tried(minute(0) + Duration::from_secs(*second))).collect();
    assert_eq!(tried, [0, 5, 15, 35]);
    assert_eq!([3 * DAY - 20, 3 * DAY, 3 * DAY + 60].map(|at| is_tried(minute(at))), [true, true, false]);
    assert_eq!(raise(&store, &per_month(), 3 * DAY)[0].delivery, Delivery::Failed);
}

fn the_month_outlasts_a_short_retention_but_not_its_owner(database: &Database) {
    let (store, day) = (database.open(), Duration::from_hours(24));
    store.ingest(&[turn("a", -100 * DAY), turn("a", -20 * DAY), turn("a", -19 * DAY)]).unwrap();
    raise(&store, &per_month(), -19 * DAY);
    work(&store, None, 0);
    while store
        .purge(&Retention { request_logs: day, usage: day, reports: day, queue: day }, minute(0))
        .unwrap()
    {}
    assert_eq!(store.breaches(&per_month(), minute(0)).unwrap().len(), 1);
    assert_eq!(["requests", "budget_uses", "alerts"].map(|table| database.count(table)), [0, 3, 1]);
    while store.purge_owner(OwnerId::default()).unwrap() {}
    assert_eq!(["budget_uses", "alerts"].map(|table| database.count(table)), [0, 0]);
}

fn a_long_session_is_searched_ever_more_rarely(database: &Database) {
    let stores = [database.open(), database.open()];
    let budgets =
        Budgets { session_repeats: Thresholds { alert: Some(5), limit: None }, ..Budgets::default() };
    let searches_after = |requests: usize, at| {
        stores[0].ingest(&Vec::from_iter((0..requests).map(|_| turn("a", 0)))).unwrap();
        stores.iter().map(|store| store.search_loops(&budgets, minute(at)).unwrap()).sum::<usize>()
    };
    assert_eq!([4, 1, 2, 1].map(|requests| searches_after(requests, 1)), [0, 1, 0, 1]);
    assert_eq!([492, 9, 1, 3].map(|requests| searches_after(requests, 1)), [1, 0, 1, 0]);
    assert_eq!([2, 3].map(|at| searches_after(0, at)), [1, 0]);
}
