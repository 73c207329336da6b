//! Each review at the edge of its threshold.

use wakeline_analysis::calibration::*;
use wakeline_analysis::price::{PriceBook, PriceTerms, PricedRequest};
use wakeline_analysis::score::{Level, ScoreParts};
use wakeline_analysis::session::Spend;
use wakeline_core::*;

fn reported(cost_rank: Option<f64>, time_rank: Option<f64>, coverage: f64) -> Reported {
    Reported {
        session: SessionId::default(),
        parts: ScoreParts { outcome: 1.0, cost_rank, time_rank, context_penalty: 0.0 },
        group: time_rank.map(|_| (Level::Agent, 6)),
        coverage,
    }
}

fn scored(coverage: f64) -> Reported {
    reported(Some(0.5), Some(0.5), coverage)
}

fn comparison(ours: &str, theirs: &str) -> PriceComparison {
    let day = "2027-01-01".parse().unwrap();
    PriceComparison {
        provider: "openai".into(),
        period: Period::try_new(day, day).unwrap(),
        provider_usd: theirs.parse().unwrap(),
        wakeline: Ledger { requests: 1, priced_usd: ours.parse().ok(), ..Ledger::default() },
    }
}

#[test]
fn grouping_needs_a_hundred_reviews_and_at_most_five_percent_wrong() {
    let passes = |(reviewed, wrong)| Grouping { reviewed, wrong }.passes();
    assert_eq!([(100, 5), (120, 6)].map(passes), [true; 2]);
    assert_eq!([(0, 0), (99, 0), (100, 6), (119, 6)].map(passes), [false; 4]);
    assert!(!Grouping::of([Verdict::Wrong]).has_too_many_wrong());
}

#[test]
fn groups_need_fifty_scored_sessions() {
    let passes = |count| {
        let reports = [vec![scored(1.0); count], vec![reported(None, None, 0.8); 10]].concat();
        Groups::of(&reports, 7).passes()
    };
    assert_eq!([49, 50].map(passes), [false, true]);
}

#[test]
fn the_median_coverage_must_reach_eighty_percent() {
    let passes = |(low, high)| Groups::of(&[[scored(low); 25], [scored(high); 25]].concat(), 0).passes();
    assert_eq!([(0.8, 0.8), (0.7, 0.9), (0.799, 0.8), (0.5, 1.0)].map(passes), [true, true, false, false]);
    assert_eq!(Groups::of(&[], 3).median_coverage, None);
}

#[test]
fn group_sizes_are_summarised_by_level() {
    let of = |level, size| Reported { group: Some((level, size)), ..scored(1.0) };
    let reports = [of(Level::Agent, 9), of(Level::AgentModel, 500), of(Level::Agent, 6)];
    let sizes =
        |level: &GroupSizes| (level.level, level.sessions, level.smallest, level.median, level.largest);
    assert_eq!(
        Groups::of(&reports, 0).levels.iter().map(sizes).collect::<Vec<_>>(),
        [(Level::AgentModel, 1, 500, 500.0, 500), (Level::Agent, 2, 6, 7.5, 9)]
    );
}

#[test]
fn no_score_may_move_more_than_ten_points() {
    // The cheapest and slowest moves most: 100 × (0.01^(0.15 ÷ 0.95) − 0.01^0.2).
    let mut sensitivity = Sensitivity::of(&[scored(1.0), reported(Some(1.0), Some(0.01), 1.0)]);
    let largest = sensitivity.largest().unwrap();
    assert_eq!(
        (sensitivity.shifts.len(), largest.weight.as_str(), largest.by, largest.largest_movement),
        (6, "time", -0.05, 8.5)
    );
    let passes = [10.0, 10.1].map(|points| {
        sensitivity.shifts[0].largest_movement = points;
        sensitivity.passes()
    });
    assert_eq!(passes, [true, false]);
}

#[test]
fn with_no_scores_sensitivity_is_unknown() {
    let sensitivity = Sensitivity::of(&[reported(None, None, 1.0)]);
    assert_eq!((sensitivity.largest(), sensitivity.passes()), (None, false));
}

#[test]
fn totals_may_differ_by_exactly_one_percent_of_the_providers() {
    let passes = |ours| comparison(ours, "100").passes();
    assert_eq!(["99", "100", "101"].map(passes), [true; 3]);
    assert_eq!(["98.999999999999999999", "101.000000000000000001", "unknown"].map(passes), [false; 3]);
    assert!(!comparison("0", "0").passes());
}

#[test]
fn a_ledger_leaves_subscriptions_out_and_names_what_it_cannot_price() {
    let book = PriceBook::new(PriceTerms::default(), None);
    let usage = Usage { fresh_input: Some(1000), cache_read: Some(0), output: Some(100), ..Usage::default() };
    let request = |model: &str, billing, parts| {
        let parts = vec![Part { usage, ..Part::default() }; parts];
        book.price(Request {
            model: Some(model.into()),
            started_at: "2026-12-28".parse().unwrap(),
            bill: Bill { billing, catalog: "openai".into(), parts, ..Bill::default() },
            ..Request::default()
        })
    };
    let mut compared = PriceComparison { wakeline: Ledger::default(), ..comparison("0", "0.008") };
    let add = |ledger: &mut Ledger, priced: PricedRequest| {
        ledger.add(priced.request.model.as_deref(), 1, priced.awaits_price().into(), Spend::of(&priced));
    };
    for (billing, parts) in [(Billing::Metered, 1), (Billing::Unknown, 1), (Billing::Metered, 0)] {
        add(&mut compared.wakeline, request("gpt-5.4", billing, parts));
    }
    assert!(compared.passes());
    add(&mut compared.wakeline, request("novel", Billing::Metered, 1));
    assert!(compared.is_close() && !compared.passes());
    let gap = |model: &str| Gap { requests: 1, models: vec![model.into()] };
    let expected = Ledger {
        requests: 4,
        priced_usd: "0.008".parse().ok(),
        without_price: gap("novel"),
        without_usage: gap("gpt-5.4"),
        subscription_requests: 0,
    };
    assert_eq!(compared.wakeline, expected);
}

#[test]
fn a_period_is_whole_days_in_order_and_at_most_two_months() {
    let period = |to: &str| Period::try_new("2026-07-01".parse().unwrap(), to.parse().unwrap());
    assert_eq!(["2026-06-30", "2026-08-31", "2026-09-01"].map(|to| period(to).is_ok()), [false, true, false]);
    assert_eq!(period("2026-07-01").unwrap().end(), "2026-07-02".parse().unwrap());
}

#[test]
fn an_approval_needs_all_four_and_changes_only_with_settings_marks_and_prices() {
    let reports = [scored(1.0); 50];
    let good = Calibration {
        grouping: Grouping { reviewed: 100, wrong: 0 },
        sensitivity: Sensitivity::of(&reports),
        groups: Groups::of(&reports, 0),
        prices: vec![comparison("1", "1")],
    };
    let id = |calibration: &Calibration| calibration.approval_id(Fingerprint(1), &[]);
    for bad in [
        Calibration { grouping: Grouping::of([]), ..good.clone() },
        Calibration { sensitivity: Sensitivity::of(&[]), ..good.clone() },
        Calibration { groups: Groups::of(&[], 0), ..good.clone() },
        Calibration { prices: Vec::new(), ..good.clone() },
        Calibration { prices: vec![comparison("1", "1"), comparison("1", "2")], ..good.clone() },
    ] {
        assert_eq!(id(&bad), None);
    }
    assert_eq!(id(&Calibration { groups: Groups::of(&[scored(0.9); 60], 1), ..good.clone() }), id(&good));
    for other in [
        id(&Calibration { prices: vec![comparison("2", "2")], ..good.clone() }),
        good.approval_id(Fingerprint(2), &[]),
        good.approval_id(Fingerprint(1), &[(SessionId::default(), Verdict::Wrong)]),
    ] {
        assert_ne!(other.unwrap(), id(&good).unwrap());
    }
}
