use wakeline_analysis::findings::Finding;

use super::*;

/// Each finding's cause and cost.
fn found(report: &Report) -> Vec<String> {
    let cost = |finding: &Finding| finding.cost_usd.map_or("unknown".into(), |cost| cost.to_string());
    report
        .findings
        .iter()
        .map(|finding| format!("{} {}", <&str>::from(finding.cause), cost(finding)))
        .collect()
}

fn misses(turns: Vec<Logged>) -> Vec<String> {
    found(&report(turns)).into_iter().filter(|line| !line.starts_with("lifetime")).collect()
}

#[test]
fn a_miss_is_at_least_2000_tokens_and_more_than_5_percent() {
    let after = |cached: u64, lost: u64| {
        misses(vec![turn(0, [0, 0, cached, 1]), turn(20, [0, cached - lost, lost + 500, 1])])
    };
    assert_eq!([after(10_000, 1999), after(100_000, 5000)].concat(), [""; 0]);
    // At $3.75 − $0.30.
    assert_eq!(
        [after(10_000, 2000), after(100_000, 5001)].concat(),
        ["unexplained 0.0069", "unexplained 0.01725345"]
    );
}

#[test]
fn usage_alone_settles_a_pause_and_a_model_and_no_price_is_no_zero() {
    let second = |at, change: fn(&mut Request)| {
        misses(vec![
            turn(0, [0, 0, 10_000, 1]),
            changed(turn(at, [0, 0, 11_000, 1]), |request, _| change(request)),
        ])
    };
    assert_eq!(second(301, |_| ()), ["expired 0.0345"]);
    assert_eq!(second(299, |_| ()), ["unexplained 0.0345"]);
    assert_eq!(second(20, |request| request.model = Some("own".into())), ["model_changed unknown"]);
    let nothing = [
        second(5, |_| ()),
        second(20, |request| request.origin.thread = Some("sub".into())),
        second(20, |request| request.origin.purpose = Purpose::Side),
    ];
    assert_eq!(nothing.concat(), [""; 0], "a parallel request, a sub-agent and a side request");
}

#[test]
fn a_prompt_below_the_minimum_is_paid_for_again() {
    let small = |at, size| {
        changed(turn(at, [size, 0, 0, 1]), |request, _| request.model = Some("claude-haiku-4-5".into()))
    };
    // 3,000 × ($1 − $0.10).
    assert_eq!(misses(vec![small(0, 3000), small(20, 3500)]), ["below_minimum 0.0027"]);
}

#[test]
fn the_cheaper_lifetime_is_named_and_counts_no_miss_again() {
    let paused = report(vec![turn(0, [0, 0, 10_000, 0]), turn(600, [0, 0, 10_000, 0])]);
    assert_eq!(found(&paused), ["expired 0.0345", "lifetime_too_short 0"]);
    // Twice $3.75, against $6 and $0.30.
    assert_eq!(usd(paused.findings[1].saving_usd), "0.012");
    let long =
        |logged| changed(logged, |request, _| request.bill.terms.asked_lifetime = Some(Lifetime::OneHour));
    let with_pause =
        |pause| found(&report(vec![long(turn(0, [0, 0, 10_000, 0])), long(turn(pause, [0, 10_000, 0, 0]))]));
    assert_eq!([with_pause(20), with_pause(600)].concat(), ["lifetime_too_long 0.0225"]);
}

#[test]
fn a_surcharge_leaves_out_the_output_that_was_cut_off() {
    let long = changed(turn(0, [300_000, 0, 0, 1000]), |request, _| {
        (request.model, request.bill.catalog) = (Some("gpt-5.4".into()), "openai".into());
        (request.finish, request.bill.billing) = (Some(Finish::Length), Billing::Subscription);
    });
    let report = report(vec![long]);
    // 300,000 × ($5 − $2.50), and 1,000 × $22.50.
    assert_eq!(found(&report), ["above_price_tier 0.75", "output_cut_off 0.0225"]);
    assert_eq!(report.findings[0].cost_in_words(), "$0.7500 API-equivalent (measured)");
}

/// A turn for each step: its usage, its call's arguments and its result's bytes. A server is never called.
fn calling(
    steps: &[([u64; 4], u64, u64)],
    failed: bool,
    change: impl Fn(u64, &mut Request),
) -> (Vec<Logged>, Vec<Block>) {
    let offered =
        Note::Offered { tool: tool(Some("figma"), "t"), bytes: 100, deferred: false, schema: Fingerprint(0) };
    let results = (1..).zip(steps).map(|(n, (_, _, bytes))| {
        let (key, content) = (Fingerprint(n), Fingerprint(*bytes));
        let result =
            ToolResult { key, content, bytes: *bytes, failed: Some(failed), ..ToolResult::default() };
        (BlockKind::ToolResult, *bytes, vec![Note::Result(result)])
    });
    let turns = (1..).zip(steps).map(|(n, (usage, arguments, _))| {
        changed(turn(n * 20, *usage), |request, log| {
            let arguments = Some(Fingerprint(*arguments));
            log.tips = Some(Tips { history: Some(Fingerprint(n)), ..Tips::default() });
            log.calls =
                Some(vec![Call { key: Fingerprint(n), tool: tool(None, "t"), arguments, ..Call::default() }]);
            change(n, request);
        })
    });
    (turns.collect(), chain([(BlockKind::Tool, 100, vec![offered])].into_iter().chain(results).collect()))
}

fn report_of((turns, blocks): (Vec<Logged>, Vec<Block>)) -> Report {
    report_with(turns, blocks, &Policy::default(), &[])
}

#[test]
fn schemas_and_large_results_cost_what_a_miss_left_of_their_tokens() {
    // Ten tokens to the byte.
    let steps = [([0, 0, 1000, 0], 1, 3000), ([0, 1000, 30_000, 0], 2, 0), ([0, 0, 31_000, 0], 3, 0)];
    // 31,000 × $3.45. Then 20,000 written and read once, and 1,000 written and read twice.
    let expected = ["unexplained 0.10695", "kept_in_history 0.081", "never_called 0.00435"];
    assert_eq!(found(&report_of(calling(&steps, false, |_, _| ()))), expected);
}

#[test]
fn a_loop_costs_the_requests_that_repeat_a_call_with_the_same_result() {
    let looped = |calls: [(u64, u64); 5], failed| {
        let steps = calls.map(|(arguments, bytes)| ([1000, 0, 0, 0], arguments, bytes));
        let report = report_of(calling(&steps, failed, |_, _| ()));
        let finding = report.findings.iter().find(|finding| finding.repeats.is_some())?;
        Some((<&str>::from(finding.cause), finding.repeats?, usd(finding.cost_usd)))
    };
    assert_eq!(
        looped([(2, 9), (1, 50), (1, 50), (1, 50), (3, 9)], false),
        Some(("repeated_call", 3, "0.006".into()))
    );
    assert_eq!(looped([(1, 50), (1, 60), (1, 70), (1, 80), (3, 9)], false), None);
    assert_eq!(
        looped([(1, 50), (2, 50), (3, 50), (4, 50), (5, 9)], true),
        Some(("repeated_failure", 4, "0.009".into()))
    );
    assert_eq!(looped([(1, 11), (2, 11), (3, 11), (4, 11), (5, 9)], true), None);
}

#[test]
fn a_call_between_others_that_make_progress_is_no_loop() {
    let repeats = |page: fn(u64) -> u64| {
        let click_and_look = (0..9).map(|n| if n % 2 == 0 { (1, 9) } else { (2, page(n)) });
        let steps: Vec<_> =
            click_and_look.map(|(arguments, bytes)| ([1000, 0, 0, 0], arguments, bytes)).collect();
        report_of(calling(&steps, false, |_, _| ())).findings.iter().find_map(|finding| finding.repeats)
    };
    assert_eq!([repeats(|n| 100 + n), repeats(|_| 100)], [None, Some(4)]);
}

#[test]
fn tokens_that_the_provider_holds_are_not_spread_over_what_was_sent() {
    let steps = [([0, 0, 0, 0], 1, 200), ([90_000, 0, 0, 0], 2, 0)];
    let held = calling(&steps, false, |_, request| request.limits |= Limit::HistoryHeldByProvider);
    // 100 bytes of schema are 33 tokens at most, and 200 bytes are no oversized result.
    assert_eq!(found(&report_of(held)), ["never_called 0.000099"]);
}

#[test]
fn findings_obey_the_switches_and_outlive_the_logs_within_a_lower_price() {
    let (turns, blocks) = calling(&[([0, 0, 10_000, 0], 1, 0), ([0, 0, 10_000, 0], 2, 0)], false, |_, _| ());
    let mut policy = Policy::default();
    policy.metrics.cache = false;
    assert_eq!(found(&report_with(turns.clone(), blocks.clone(), &policy, &[])), ["never_called 0.0405"]);
    let earlier = report_of((turns.clone(), blocks));
    let mut successor = report(turns);
    (successor.logged_requests, successor.cost.usd) = (0, "0.0375".parse().ok());
    successor.inherit(vec![earlier]);
    assert_eq!(found(&successor), ["never_called 0.02025", "unexplained 0.01725"]);
}

#[test]
fn ten_thousand_requests_give_a_short_report() {
    let steps: Vec<_> = (0..10_000).map(|n| ([0, 0, 100_000 + n, 9], n % 2, 40)).collect();
    let report = report_of(calling(&steps, false, |_, _| ()));
    assert_eq!(report.findings.iter().find_map(|finding| finding.repeats), Some(4999));
    assert!(serde_json::to_string(&report.findings).unwrap().len() < 16_000);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn findings_never_exceed_the_sessions_cost(
        steps in prop::collection::vec(([0..90_000_u64, 0..200_000, 0..90_000, 0..9000], 0..2_u64, prop::sample::select(vec![40_u64, 9000])), 1..16),
        (failed, salt) in (any::<bool>(), 0..99_u64),
    ) {
        let report = report_of(calling(&steps, failed, |n, request| match (n * n + salt) % 11 {
            0 => request.model = Some("own".into()),
            1 | 2 => request.model = Some("claude-haiku-5-5".into()),
            3 => request.finish = Some(Finish::Length),
            4 | 5 => request.bill.terms.asked_lifetime = Some(Lifetime::OneHour),
            6 => (request.bill.catalog, request.bill.reported_cost) = ("openrouter".into(), "0.001".parse().ok()),
            7 => request.bill.billing = Billing::Subscription,
            _ => {}
        }));
        let sum = |pick: fn(&Finding) -> Option<Money>| report.findings.iter().filter_map(pick).sum::<Money>();
        prop_assert!(sum(|finding| finding.cost_usd) <= report.cost.usd.unwrap_or_default());
        prop_assert!(sum(|finding| finding.spend.api_equivalent) <= report.cost.spend.api_equivalent.unwrap_or_default());
        prop_assert!(report.findings.iter().all(|finding| finding.spend.priced_requests > 0 || finding.cost_usd.is_none()));
    }
}
