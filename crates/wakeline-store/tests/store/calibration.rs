use wakeline_analysis::calibration::*;
use wakeline_analysis::report::Policy;
use wakeline_core::*;
use wakeline_store::{Approval, Mark, MarkRefusal, Store};

use crate::database::Database;
use crate::facts::*;
use crate::people::entry;

on_both!(
    the_sample_is_stable_spread_over_time_and_keeps_what_is_marked,
    open_sessions_and_side_requests_are_no_evidence,
    a_mark_lasts_until_its_session_gains_a_request,
    marks_go_with_sessions_that_are_joined_or_deleted,
    a_sampled_session_shows_its_pause_and_neighbours,
    only_current_reports_count,
    a_ledger_covers_whole_days_of_one_provider,
    a_restart_forgets_all_but_approvals,
);

const LATER: i64 = 100_000;

fn finish(store: &Store, records: &[Record]) {
    assert!(store.ingest(records).unwrap().is_empty());
    while store.work(Some(&Policy::default()), minute(LATER)).unwrap() {}
}

fn one_each_minute(minutes: std::ops::Range<i64>) -> Vec<Record> {
    minutes.map(|at| turn(&at.to_string(), at)).collect()
}

fn changed(mut record: Record, change: impl FnOnce(&mut Request)) -> Record {
    if let Record::Request(facts) = &mut record {
        change(&mut facts.0);
    }
    record
}

fn sample(store: &Store) -> Vec<(SessionId, Option<Verdict>)> {
    store.calibration_sample().unwrap().iter().map(|one| (one.session.id, one.verdict)).collect()
}

fn right(session_id: SessionId) -> Mark {
    Mark { session_id, verdict: Verdict::Right, request_count: None }
}

fn mark_all(store: &Store) {
    store
        .mark_sessions(&sample(store).iter().map(|(id, _)| right(*id)).collect::<Vec<_>>(), &entry())
        .unwrap()
        .unwrap();
}

fn the_sample_is_stable_spread_over_time_and_keeps_what_is_marked(database: &Database) {
    let store = database.open();
    finish(&store, &one_each_minute(0..300));
    let first = sample(&store);
    assert_eq!((first.len(), &first), (100, &sample(&database.open())));
    let mut thirds = [0; 3];
    for one in store.calibration_sample().unwrap() {
        thirds[one.session.totals.started_at.millis_since(minute(0)) as usize / 6_000_000] += 1;
    }
    // Six standard deviations below the mean of 33.
    assert!(thirds.iter().all(|count| *count >= 10), "{thirds:?}");

    let all = sessions(&store);
    let last =
        all.iter().map(|stored| stored.session.id).max_by_key(|id| id.as_bytes()[9..].to_vec()).unwrap();
    let refused = store.mark_sessions(&[right(first[0].0), right(last)], &entry()).unwrap();
    assert_eq!((refused, sample(&store)), (Err(MarkRefusal::NotSampled(last)), first));

    mark_all(&store);
    let marked = sample(&store);
    finish(&store, &one_each_minute(300..400));
    assert_eq!(sample(&store), marked);
}

fn open_sessions_and_side_requests_are_no_evidence(database: &Database) {
    let store = database.open();
    let side = changed(turn("side", 0), |request| request.origin.purpose = Purpose::Side);
    finish(&store, &[side, turn("done", 1), turn("open", LATER)]);
    let [side, done, open] = [0, 1, 2].map(|index| sessions(&store)[index].session.id);
    assert_eq!(sample(&store), [(done, None)]);
    for id in [side, open] {
        assert_eq!(store.mark_sessions(&[right(id)], &entry()).unwrap(), Err(MarkRefusal::NotSampled(id)));
    }
    let (reports, unreported) = store.calibration_reports(Policy::default().version()).unwrap();
    assert_eq!((reports.len(), reports[0].session, unreported), (1, done, 0));
}

fn a_mark_lasts_until_its_session_gains_a_request(database: &Database) {
    let store = database.open();
    finish(&store, &[turn("a", 0)]);
    let id = sample(&store)[0].0;
    let seen = Mark { request_count: Some(1), ..right(id) };
    store.mark_sessions(&[seen, Mark { verdict: Verdict::Wrong, ..seen }], &entry()).unwrap().unwrap();
    // As a new price does.
    database.sql("UPDATE sessions SET state = 'open', watermark = watermark + 1");
    finish(&store, &[]);
    assert_eq!(sample(&store), [(id, Some(Verdict::Wrong))]);
    finish(&store, &[turn("a", 5)]);
    assert_eq!(sample(&store), [(id, None)]);
    assert_eq!(store.mark_sessions(&[seen], &entry()).unwrap(), Err(MarkRefusal::Changed(id)));
}

fn marks_go_with_sessions_that_are_joined_or_deleted(database: &Database) {
    let store = database.open();
    finish(&store, &[turn("a", 0), turn("a", 50)]);
    mark_all(&store);
    finish(&store, &[turn("a", 25)]);
    assert_eq!(sample(&store), [(sessions(&store)[0].session.id, None)]);
    assert_eq!(database.count("calibration_marks"), 1);
    while store.purge_owner(OwnerId::default()).unwrap() {}
    assert_eq!(["calibration_marks", "sessions"].map(|table| database.count(table)), [0, 0]);
}

fn a_sampled_session_shows_its_pause_and_neighbours(database: &Database) {
    let store = database.open();
    let other_agent = changed(turn("x", 70), |request| request.origin.agent = Some("pi".into()));
    finish(&store, &[turn("a", 0), turn("b", 30), turn("a", 40), turn("a", 60), other_agent, turn("c", 80)]);
    let id = |index: usize| sessions(&store)[index].session.id;
    let one = store.calibration_sample().unwrap().into_iter().find(|one| one.session.id == id(2)).unwrap();
    let neighbour = |index, minutes: u64, same| {
        Some(Neighbour {
            id: id(index),
            gap_ms: Some(minutes * 60_000),
            same_external_id: Some(same),
            same_tags: true,
        })
    };
    assert_eq!(longest_pause_ms(&one.session), Some(19 * 60_000));
    assert_eq!((one.before, one.after), (neighbour(0, 39, true), neighbour(4, 19, false)));
}

fn only_current_reports_count(database: &Database) {
    let store = database.open();
    finish(&store, &one_each_minute(0..10));
    let groups = |policy: Policy| {
        let (reports, unreported) = store.calibration_reports(policy.version()).unwrap();
        let groups = Groups::of(&reports, unreported);
        (groups.reported, groups.scored, groups.unreported)
    };
    assert_eq!(groups(Policy::default()), (10, 4, 0));
    assert_eq!(groups(Policy { penalty_points: 3.0, ..Policy::default() }), (0, 0, 10));
    store.ingest(&[turn("0", 2)]).unwrap();
    store.finalize_idle(true, minute(LATER)).unwrap();
    assert_eq!(groups(Policy::default()), (9, 4, 1));
}

/// The day whose noon is minute 0.
fn period() -> Period {
    let day = "2026-12-28".parse().unwrap();
    Period::try_new(day, day).unwrap()
}

fn a_ledger_covers_whole_days_of_one_provider(database: &Database) {
    let store = database.open();
    let from = |provider: &str, at| changed(turn("a", at), |request| request.provider = provider.into());
    store.ingest(&[-721, -720, 719, 720].map(|at| from("one", at))).unwrap();
    store.ingest(&[from("two", 0)]).unwrap();
    let ledger = store.ledger(&"one".into(), period()).unwrap();
    assert_eq!(ledger, Ledger { requests: 2, priced_usd: "0.008".parse().ok(), ..Ledger::default() });
    assert_eq!(store.providers_in(period()).unwrap(), ["one", "two"]);

    let changes: [fn(&mut Request); 4] = [
        |request| request.bill.billing = Billing::Subscription,
        |request| request.model = Some("novel".into()),
        |request| request.bill.parts.clear(),
        |request| (request.bill.refused, request.bill.parts) = (true, Vec::new()),
    ];
    store.ingest(&changes.map(|change| changed(from("two", 1), change))).unwrap();
    let gap = |model: &str| Gap { requests: 1, models: vec![model.into()] };
    let expected = Ledger {
        requests: 4,
        priced_usd: "0.004".parse().ok(),
        without_price: gap("novel"),
        without_usage: gap("gpt-5.4"),
        subscription_requests: 1,
    };
    assert_eq!(store.ledger(&"two".into(), period()).unwrap(), expected);
}

fn a_restart_forgets_all_but_approvals(database: &Database) {
    let store = database.open();
    finish(&store, &one_each_minute(0..3));
    mark_all(&store);
    let compared = |usd: &str| PriceComparison {
        provider: "one".into(),
        period: period(),
        provider_usd: usd.parse().unwrap(),
        wakeline: Ledger::default(),
    };
    ["1", "2"].iter().for_each(|usd| store.save_price_comparison(&compared(usd), &entry()).unwrap());
    let prices = store.price_comparisons().unwrap();
    assert_eq!(prices, [compared("2")]);
    let evidence = Calibration {
        grouping: Grouping::of([]),
        sensitivity: Sensitivity::of(&[]),
        groups: Groups::of(&[], 0),
        prices,
    };
    let first = Approval { id: "cal-1".into(), approved_at: minute(0), settings: Fingerprint(1), evidence };
    store.approve(first.clone(), &entry()).unwrap();
    assert_eq!(store.approve(Approval { approved_at: minute(1), ..first.clone() }, &entry()).unwrap(), first);

    store.restart_calibration(minute(2), &entry()).unwrap();
    assert_eq!(sample(&store), [(sessions(&store)[2].session.id, None)]);
    assert_eq!(store.calibration_reports(Policy::default().version()).unwrap().0.len(), 1);
    assert_eq!(
        (store.price_comparisons().unwrap(), store.approval(None).unwrap()),
        (Vec::new(), Some(first))
    );
}
