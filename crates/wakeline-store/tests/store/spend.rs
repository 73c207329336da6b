use wakeline_analysis::price::MAX_COST;
use wakeline_core::*;
use wakeline_store::{Dimension, SpendFilter, Store};

use crate::database::Database;
use crate::facts::*;

on_both!(
    sums_follow_repeats_and_new_prices_exactly,
    spend_stays_with_the_team_and_the_day_of_each_request,
    any_period_has_the_sum_of_its_requests,
    what_is_past_the_ceiling_is_unknown_and_spoils_no_sum,
);

fn sums(store: &Store, filter: &SpendFilter, by: Dimension) -> Vec<String> {
    let rows = store.spend(filter, &[by]).unwrap();
    rows.iter()
        .map(|row| {
            format!(
                "{} {} {}",
                row.key[0].as_deref().unwrap_or("-"),
                row.requests,
                row.spend.total().map_or("?".into(), |cost| cost.to_string())
            )
        })
        .collect()
}

fn sums_follow_repeats_and_new_prices_exactly(database: &Database) {
    let (store, all) = (database.open(), SpendFilter::default());
    let count = with(turn("a", 3), |request, _| request.operation = Operation::CountTokens);
    let batch = [turn("a", 0), request("a", 1, "local"), request("b", 2, "local"), count];
    [&batch[..2], &batch, &batch]
        .into_iter()
        .for_each(|records| assert!(store.ingest(records).unwrap().is_empty()));
    let waiting = SpendFilter { awaiting_price: true, ..SpendFilter::default() };
    assert_eq!(
        [sums(&store, &all, Dimension::Model), sums(&store, &waiting, Dimension::Model)],
        [vec!["gpt-5.4 1 0.004", "local 2 ?"], vec!["local 2 ?"]]
    );

    let terms = serde_json::json!({"overrides": [{"model": "local", "input_mtok": "0.000001734567", "output_mtok": "0"}]});
    Store::open(database.location.clone(), serde_json::from_value(terms).unwrap())
        .unwrap()
        .price_waiting()
        .unwrap();
    assert_eq!(
        [sums(&store, &all, Dimension::Model), sums(&store, &waiting, Dimension::Model)],
        [vec!["gpt-5.4 1 0.004", "local 2 0.000000003469134"], vec![]]
    );
}

fn spend_stays_with_the_team_and_the_day_of_each_request(database: &Database) {
    let (store, today) = (database.open(), minute(0).day());
    let in_team = |team: &str, at| with(turn("a", at), |request, _| request.origin.team = Some(team.into()));
    store.ingest(&[turn("a", 718), in_team("red", 719), in_team("blue", 720), in_team("blue", 721)]).unwrap();
    let on = |day| {
        sums(&store, &SpendFilter { days: Some((day, day + 1)), ..SpendFilter::default() }, Dimension::Team)
    };
    assert_eq!([on(today), on(today + 1)], [vec!["- 1 0.004", "red 1 0.004"], vec!["blue 2 0.008"]]);
}

fn any_period_has_the_sum_of_its_requests(database: &Database) {
    let (store, minutes) = (database.open(), Vec::from_iter((0..200).map(|index| index * 37)));
    assert_eq!(store.spend_span().unwrap(), None);
    let records: Vec<_> =
        minutes.iter().map(|at| request("a", *at, if at % 2 == 0 { "gpt-5.4" } else { "local" })).collect();
    // A second source takes each request out of the sums, and puts it in again.
    store_each(&store, &Vec::from_iter(records.iter().map(|record| seen_by(Source::Telemetry, record))), 200);
    store_each(&store, &records, 200);
    assert_eq!(store.spend_span().unwrap(), Some([minute(0), minute(7350)]));

    let edges = [-15, 0, 390, 720, 735, 2160, 3585, 5040, 7365];
    let periods: Vec<_> = edges.iter().flat_map(|from| edges.map(|to| *from..to)).collect();
    let ranges: Vec<_> = periods.iter().map(|period| minute(period.start)..minute(period.end)).collect();
    for (period, rows) in periods.iter().zip(store.spend_in(&ranges, &[Dimension::Model]).unwrap()) {
        let count =
            |parity| minutes.iter().filter(|at| period.contains(at) && *at % 2 == parity).count() as u64;
        let cost = |requests| Some(Money::from_columns(4_000_000 * requests as i64, 0));
        let expected =
            [(count(0), cost(count(0))), (count(1), None)].into_iter().filter(|(requests, _)| *requests > 0);
        let found = rows.iter().map(|row| (row.requests, row.spend.total()));
        assert_eq!(Vec::from_iter(found), Vec::from_iter(expected), "{period:?}");
    }
}

fn what_is_past_the_ceiling_is_unknown_and_spoils_no_sum(database: &Database) {
    let (store, all) = (database.open(), SpendFilter::default());
    let of_team = |team: &str, change: fn(&mut Bill)| {
        with(turn(team, 0), |request, _| {
            request.origin.team = Some(team.into());
            change(&mut request.bill);
        })
    };
    let grown =
        seen_by(Source::Transcript, &of_team("grown", |bill| bill.parts[0].usage.fresh_input = Some(7)));
    let records = [
        of_team("at it", |bill| bill.parts[0].usage.output = Some(66_666_500)),
        of_team("dear", |bill| bill.parts[0].usage.output = Some(66_666_501)),
        of_team("large", |bill| bill.parts[0].usage.cache_read = Some(100_000_000)),
        of_team("many parts", |bill| {
            bill.parts[0].usage.cache_read = Some(1_000_000);
            bill.parts = vec![bill.parts[0].clone(); 100];
        }),
        of_team("searches", |bill| bill.web_searches = 1 << 32),
        of_team("stated", |bill| {
            (bill.catalog, bill.reported_cost) = ("openrouter".into(), "1000.01".parse().ok());
            bill.priced_as = Some("openai/gpt-4o".into());
        }),
        of_team("unstated", |bill| {
            (bill.catalog, bill.priced_as) = ("openrouter".into(), Some("openai/gpt-4o".into()))
        }),
        of_team("sound", |bill| {
            bill.parts[0].usage.reasoning = Some(1 << 32);
            bill.parts[0].lifetimes = Some(Lifetimes::of(Lifetime::OneHour, 1 << 32));
        }),
        // A request that is sent again keeps its rates.
        grown.clone(),
        with(grown, |request, _| request.bill.parts[0].usage.output = Some(1 << 32)),
    ];
    store_each(&store, &records, 1);
    let rows = store.spend(&all, &[Dimension::Team]).unwrap();
    let figures =
        rows.iter().map(|row| (row.key[0].as_deref().unwrap(), row.output_tokens, row.spend.total()));
    let expected = [
        ("at it", Some(66_666_500), Some(MAX_COST)),
        ("dear", Some(66_666_501), None),
        ("grown", None, None),
        ("large", None, None),
        ("many parts", None, None),
        ("searches", Some(100), None),
        ("sound", Some(100), "0.004".parse().ok()),
        ("stated", Some(100), None),
        ("unstated", Some(100), "0.0035".parse().ok()),
    ];
    assert_eq!(Vec::from_iter(figures), expected);
    assert!(MAX_COST.columns().0.checked_mul(9_000_000).is_some());
}
