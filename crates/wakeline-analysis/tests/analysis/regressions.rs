//! When a version counts as worse than the one before it.

use std::collections::BTreeMap;

use wakeline_analysis::regression::{self, Mix, ModelUse, Verdict, Version};
use wakeline_analysis::report::{CostReport, Share};
use wakeline_analysis::session::Spend;
use wakeline_core::{Money, Usage};

/// Sessions of ten requests: the version, the model, how many, the percentage read from the cache, and the cents
/// that each request cost.
type Sessions = (&'static str, &'static str, u64, u64, Option<i64>);

fn compare(groups: &[Sessions]) -> Vec<Version> {
    let mut mixes = BTreeMap::<_, Mix>::new();
    for (version, model, sessions, read, cents) in groups {
        let usage = Usage { fresh_input: Some(100 - read), cache_read: Some(*read), ..Usage::default() };
        let cost_usd = cents.map(|cents| Money::from_columns(cents * 100_000_000, 0));
        let spend = Spend { metered: cost_usd, priced_requests: cents.map_or(0, |_| 10), ..Spend::default() };
        let cost = CostReport {
            usd: cost_usd,
            spend,
            requests: 10,
            by_bucket: None,
            by_model: Vec::new(),
            by_thread: Vec::new(),
        };
        let used = ModelUse::of(&Share { name: None, requests: 10, usage, cost_usd }, &cost, true);
        let all = mixes.entry(Some((*version).into())).or_default().entry(Some((*model).into())).or_default();
        (0..*sessions).for_each(|_| all.add(&used));
    }
    regression::compare(mixes)
}

fn verdicts(groups: &[Sessions]) -> [Option<Option<Verdict>>; 2] {
    let newest = compare(groups).remove(0);
    [newest.cache_read_change, newest.cost_change].map(|change| Some(change?.verdict))
}

#[test]
fn a_version_is_compared_with_the_nearest_earlier_one_that_has_enough_sessions() {
    let versions = compare(&[
        ("2.8", "a", 15, 90, Some(4)),
        ("2.9", "a", 14, 10, Some(40)),
        ("2.10", "a", 15, 60, Some(6)),
    ]);
    assert_eq!(Vec::from_iter(versions.iter().map(|version| version.is_regression)), [true, false, false]);
    let changes = [&versions[0].cache_read_change, &versions[0].cost_change].map(|it| it.as_ref().unwrap());
    assert_eq!(changes.map(|it| format!("{} {:.3}", it.against, it.value)), ["2.8 -0.300", "2.8 0.500"]);
    assert_eq!(versions[0].cost_per_request_usd.unwrap().to_string(), "0.06");
}

#[test]
fn another_mix_of_models_is_no_regression_and_hides_none() {
    let before = [("1", "cheap", 90, 90, Some(2)), ("1", "dear", 10, 50, Some(20))];
    let moved = [("2", "cheap", 10, 90, Some(2)), ("2", "dear", 90, 50, Some(20))];
    assert_eq!(verdicts(&[before, moved].concat()), [Some(None); 2]);
    assert_eq!(verdicts(&[before[0], moved[1]]), [None; 2]);

    let dear_at_first = [("1", "cheap", 10, 90, Some(2)), ("1", "dear", 90, 50, Some(20))];
    let masked = [("2", "cheap", 90, 80, Some(3)), ("2", "dear", 10, 40, Some(30))];
    assert_eq!(verdicts(&[dear_at_first, masked].concat()), [Some(Some(Verdict::Worse)); 2]);
}

#[test]
fn a_small_change_or_one_wild_session_is_no_regression() {
    let before = ("1", "a", 20, 90, Some(10));
    assert_eq!(verdicts(&[before, ("2", "a", 5000, 86, Some(11))]), [Some(None); 2]);
    assert_eq!(
        verdicts(&[before, ("2", "a", 14, 90, Some(10)), ("2", "a", 1, 0, Some(9000))]),
        [Some(None); 2]
    );
    assert_eq!(verdicts(&[before, ("2", "a", 20, 99, Some(5))]), [Some(Some(Verdict::Better)); 2]);
}

#[test]
fn an_unknown_cost_is_no_saving() {
    let groups = [("1", "a", 20, 90, Some(10)), ("2", "a", 20, 90, None)];
    assert_eq!((verdicts(&groups), compare(&groups)[0].cost_per_request_usd), ([Some(None), None], None));
}
