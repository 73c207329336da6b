//! Each expected figure is worked out by hand, in the comment beside it.

mod findings;

use std::sync::LazyLock;

use proptest::prelude::*;
use wakeline_analysis::price::PriceBook;
use wakeline_analysis::report::{CacheProfile, Confidence, Context, Policy, Report, Setting, Unranked};
use wakeline_analysis::score::{Level, Peer, Score, ScoreStatus};
use wakeline_analysis::session::{self, Lane};
use wakeline_analysis::trace::{Facts, Trace};
use wakeline_core::*;

use crate::support::{bill, seeded, usage};

type Logged = (Request, RequestLog);

/// Ten seconds on a model that costs $3 for input, $0.30 to read, $3.75 to write and $15 for output.
fn turn(second: u64, tokens: [u64; 4]) -> Logged {
    let at = |second: u64| Time::from_millis(1_798_459_200_000 + second.cast_signed() * 1000);
    let usage = usage(tokens);
    let request = Request {
        sources: Source::Gateway.into(),
        id: RequestId::new(at(second), second),
        origin: Origin { external_session: Some("s".into()), ..Origin::default() },
        model: Some("claude-sonnet-4-6".into()),
        started_at: at(second),
        ended_at: at(second + 10),
        outcome: Outcome::Succeeded,
        prompt: Some(Fingerprint(second)),
        context_tokens: usage.total_input(),
        bill: bill("anthropic", usage),
        ..Request::default()
    };
    let caching = Some(Caching { requested: true, ..Caching::default() });
    (
        request,
        RequestLog { calls: Some(Vec::new()), tools_understood: true, caching, ..RequestLog::default() },
    )
}

fn changed(mut logged: Logged, change: impl FnOnce(&mut Request, &mut RequestLog)) -> Logged {
    change(&mut logged.0, &mut logged.1);
    logged
}

fn report_with(turns: Vec<Logged>, blocks: Vec<Block>, policy: &Policy, peers: &[Peer]) -> Report {
    static BOOK: LazyLock<PriceBook> = LazyLock::new(PriceBook::default);
    let (requests, logs): (Vec<_>, Vec<_>) =
        turns.into_iter().map(|(request, log)| (BOOK.price(request), Some(log))).unzip();
    let session = session::place(Lane::of(&requests[0].request), Vec::new(), requests.iter().collect())
        .remove(0)
        .session;
    let facts = Facts {
        reported: Vec::new(),
        session,
        requests,
        logs,
        earlier: Vec::new(),
        resumed_by: None,
        blocks: blocks.into_iter().map(|block| (block.id, block)).collect(),
        mcp_calls: Vec::new(),
    };
    let peers = (!peers.is_empty()).then_some((Level::AgentModelOperationCallerTags, peers));
    Unranked::of(&facts, &Trace::of(&facts), &Setting { policy, is_open: false, now: Time::default() })
        .among(peers)
}

fn report(turns: Vec<Logged>) -> Report {
    report_with(turns, Vec::new(), &Policy::default(), &[])
}

fn peer(cost_nano: Option<i64>, active_ms: u64) -> Peer {
    Peer { ended_at: Time::default(), session: SessionId::default(), cost_nano, active_ms }
}

fn usd(amount: Option<Money>) -> String {
    amount.unwrap().to_string()
}

/// A chain of blocks with ids from 1.
fn chain(blocks: Vec<(BlockKind, u64, Vec<Note>)>) -> Vec<Block> {
    let block = |(id, (kind, bytes, notes))| Block {
        id: Fingerprint(id),
        parent: (id > 1).then(|| Fingerprint(id - 1)),
        kind,
        bytes,
        notes,
        ..Block::default()
    };
    (1..).zip(blocks).map(block).collect()
}

fn tool(server: Option<&str>, name: &str) -> ToolName {
    ToolName { server: server.map(Name::new), name: name.into() }
}

/// One request for each call, and a last one. Each carries the 100-byte result of the call before it.
fn conversation(calls: Vec<(Deed, Option<bool>)>) -> Report {
    let result = |(key, (_, failed)): (u64, &(Deed, Option<bool>))| {
        (
            BlockKind::ToolResult,
            100,
            vec![Note::Result(ToolResult {
                key: Fingerprint(key),
                failed: *failed,
                bytes: 100,
                ..ToolResult::default()
            })],
        )
    };
    let listed = ["a", "b"].map(|name| Note::SkillListed { name: name.into(), bytes: 20 });
    let blocks = chain(
        [(BlockKind::User, 100, listed.into())].into_iter().chain((1..).zip(&calls).map(result)).collect(),
    );
    let turns = (1..).zip(calls.iter().map(Some).chain([None])).map(|(n, call)| {
        changed(turn(n * 20, [1000 * n, 0, 0, 0]), |_, log| {
            let actions =
                |(deed, _): &(Deed, _)| vec![Action { deed: deed.clone(), evidence: Evidence::Full }];
            log.tips = Some(Tips { history: Some(Fingerprint(n)), ..Tips::default() });
            log.calls = Some(
                call.iter()
                    .map(|call| Call {
                        key: Fingerprint(n),
                        tool: tool(None, "t"),
                        actions: actions(call),
                        ..Call::default()
                    })
                    .collect(),
            );
        })
    });
    report_with(turns.collect(), blocks, &Policy::default(), &[])
}

#[test]
fn a_score_is_a_weighted_geometric_mean_of_the_parts_present() {
    let peers: Vec<_> = (1..=10).map(|n| peer(Some(n * 100), n.cast_unsigned() * 1000)).collect();
    let value =
        |outcome, own: Peer, penalty| Score::of(outcome, &own, Some((Level::Agent, &peers)), penalty).value;
    // Ranks 0.75 and 0.2: 100 × 0.8^0.5 × 0.75^0.3 × 0.2^0.2 = 59.47.
    assert_eq!(
        [0.0, 4.0, 99.0].map(|penalty| value(0.8, peer(Some(300), 8500), penalty)),
        [Some(59.5), Some(55.5), Some(0.0)]
    );
    // With no cost: 100 × 0.8^(5/7) × 0.2^(2/7) = 53.84.
    assert_eq!(value(0.8, peer(None, 8500), 0.0), Some(53.8));
    // Last in both: 100 × 0.01^0.5.
    assert_eq!(
        [value(1.0, peer(Some(9999), 99_999), 0.0), value(1.0, peer(Some(0), 0), 0.0)],
        [Some(10.0), Some(100.0)]
    );
    let (failed, alone) =
        (Score::of(0.0, &peers[0], Some((Level::Agent, &peers)), 0.0), Score::of(0.0, &peers[0], None, 0.0));
    assert_eq!(
        [(failed.value, failed.status), (alone.value, alone.status)],
        [(Some(0.0), ScoreStatus::Scored), (None, ScoreStatus::NotAvailable)]
    );
}

#[test]
fn cost_is_ranked_only_when_95_percent_of_requests_are_priced() {
    let with_unpriced = |unpriced: u64| {
        let turns = (0..20).map(|n| {
            changed(turn(n * 20, [1, 0, 0, 1]), |request, _| {
                request.model.take_if(|_| n < unpriced).map_or((), drop)
            })
        });
        report_with(turns.collect(), Vec::new(), &Policy::default(), &[peer(Some(1), 1); 6])
    };
    let (ranked, unranked) = (with_unpriced(1), with_unpriced(2));
    assert_eq!((ranked.score.parts.cost_rank, unranked.score.parts.cost_rank), (Some(0.01), None));
    assert_eq!(
        (unranked.data_limits.last().unwrap().kind, unranked.confidence),
        (Limit::CostNotRanked, Confidence::High)
    );
    // (1 + 0.9 + 1 + 1 + 1) ÷ 5.
    assert!((unranked.coverage.overall - 0.98).abs() < 1e-12);
}

#[test]
fn context_is_measured_in_each_thread_and_not_across_a_compaction() {
    let sized = |second, size| turn(second, [size, 0, 0, 1]);
    let report = report(vec![
        sized(0, 200_000),
        sized(20, 230_000),
        changed(sized(30, 5000), |request, _| request.origin.thread = Some("sub".into())),
        changed(sized(35, 900_000), |request, _| request.origin.purpose = Purpose::Side),
        sized(40, 240_000),
        changed(sized(60, 275_000), |request, _| request.origin.purpose = Purpose::Compaction),
        sized(80, 40_000),
        sized(100, 42_000),
        sized(110, 10_000),
    ]);
    let Context { size, threads, .. } = report.sections.context.values().unwrap();
    assert_eq!((size.peak_input_tokens, size.peak_use, threads.len()), (275_000, 1.25, 2));
    // 30,000 + 10,000 + 2,000 in three steps and two minutes.
    assert_eq!((size.growth_per_turn, size.growth_per_active_minute), (Some(14_000.0), Some(21_000.0)));
    assert_eq!((size.compactions, size.possible_compactions, size.repeated_excess), (1, 1, 2));
    assert_eq!(report.score.parts.context_penalty, 4.0);
}

#[test]
fn a_threshold_miss_asked_for_caching_was_too_short_and_shows_no_cache_use() {
    let not_asking = changed(turn(60, [500, 0, 0, 1]), |_, log| log.caching = Some(Caching::default()));
    let turns =
        vec![turn(0, [1023, 0, 0, 1]), turn(20, [1024, 0, 0, 1]), turn(40, [100, 0, 800, 1]), not_asking];
    let profile = CacheProfile {
        model: Some("Sonnet-4.6".into()),
        minimum_tokens: Some(2048),
        default_lifetime: Some(Lifetime::OneHour),
        provider: None,
    };
    let policies = [Policy::default(), Policy { cache_profiles: vec![profile], ..Policy::default() }];
    let seen = policies.map(|policy| {
        let report = report_with(turns.clone(), Vec::new(), &policy, &[]);
        let cache = report.sections.cache.values().unwrap();
        (cache.threshold_misses, cache.writes_by_lifetime, cache.writes_by_assumed_lifetime)
    });
    let assumed = |lifetime| Some(Lifetimes::of(lifetime, 800));
    assert_eq!(
        seen,
        [(Some(1), None, assumed(Lifetime::FiveMinutes)), (Some(2), None, assumed(Lifetime::OneHour))]
    );
}

#[test]
fn schemas_cost_what_their_tokens_were_billed_at() {
    let offered = |server, bytes| {
        (
            BlockKind::Tool,
            bytes,
            vec![Note::Offered { tool: tool(server, "t"), bytes, deferred: false, schema: Fingerprint(0) }],
        )
    };
    let blocks =
        chain(vec![offered(None, 100), offered(Some("jira"), 400), (BlockKind::User, 500, Vec::new())]);
    let turns = [turn(0, [0, 0, 10_000, 1]), turn(20, [0, 10_000, 0, 1])];
    let turns = turns.map(|turn| {
        changed(turn, |_, log| log.tips = Some(Tips { history: Some(Fingerprint(3)), ..Tips::default() }))
    });
    let report = report_with(turns.into(), blocks, &Policy::default(), &[]);
    let jira = &report.sections.tools.values().unwrap().servers[1];
    assert_eq!((jira.tools_offered, jira.tools_used, jira.schema_tokens), (Some(1), 0, Some(4000)));
    // 4,000 × $3.75 once, and 4,000 × $0.30 once.
    assert_eq!([jira.uncached_schema_cost_usd, jira.schema_cost_usd].map(usd), ["0.015", "0.0162"]);
}

#[test]
fn only_work_that_is_known_to_have_happened_counts_as_done() {
    let (edit, check) = (|file| Deed::File(FileOp::Edit, Fingerprint(file)), Deed::Check(CheckKind::Test));
    let (done, failed) = (Some(false), Some(true));
    let report = conversation(vec![
        (check.clone(), failed),
        (edit(1), done),
        (edit(1), done),
        (edit(2), failed),
        (edit(3), None),
        (edit(4), done),
        (check, None),
    ]);
    let work = report.sections.outcomes.values().unwrap();
    assert_eq!(
        [work.files_written, work.repeat_edits, work.unconfirmed_writes, work.failed_file_operations],
        [2, 1, 1, 1]
    );
    assert_eq!([work.checks, work.checks_passed, work.checks_failed, work.checks_after_writes], [2, 0, 1, 1]);
    // 36,000 tokens at $3, over two files. The second and fifth requests carried a failure.
    assert_eq!(usd(work.cost_per_file_usd), "0.054");
    assert_eq!(report.sections.reliability.values().unwrap().input_tokens_after_failures, Some(7000));
    assert!(
        !work.no_write_or_check
            && conversation(Vec::new()).sections.outcomes.values().unwrap().no_write_or_check
    );
}

#[test]
fn a_skill_is_abandoned_when_the_next_step_is_another_skill() {
    let deeds = [Deed::SkillLoad("a".into()), Deed::SkillLoad("b".into()), Deed::SkillResource("b".into())];
    let report = conversation(deeds.map(|deed| (deed, Some(false))).into());
    let skills = report.sections.skills.values().unwrap();
    assert_eq!((skills.loaded.len(), &skills.abandoned[..]), (2, &["a".into()][..]));
    // Every request has ten tokens to the byte.
    assert_eq!(
        [skills.description_tokens, skills.body_tokens, skills.resource_tokens],
        [Some(400), Some(2000), Some(1000)]
    );
}

#[test]
fn a_wasted_attempt_with_no_usage_has_an_unknown_cost() {
    let attempt = |status, latency_ms| Attempt { provider: "p".into(), model: None, status, latency_ms };
    let broken = changed(turn(0, [0; 4]), |request, _| {
        (request.outcome, request.prompt, request.bill.parts) =
            (Outcome::Failed, Some(Fingerprint(20)), Vec::new())
    });
    let rerouted = changed(turn(20, [1, 0, 0, 1]), |_, log| {
        log.attempts = vec![attempt(Some(529), 700), attempt(Some(200), 50)]
    });
    let wasted = |turns| {
        let reliability = report(turns).sections.reliability.values().unwrap().clone();
        (reliability.wasted_attempts.unwrap(), reliability.wasted_ms.unwrap(), reliability.wasted_cost_usd)
    };
    assert_eq!(
        [wasted(vec![rerouted.clone()]), wasted(vec![broken, rerouted])],
        [(1, 700, Some(Money::ZERO)), (2, 10_700, None)]
    );
}

#[test]
fn what_was_not_read_is_unknown() {
    let report = report(vec![changed(turn(0, [0; 4]), |request, log| {
        (request.bill.parts, request.context_tokens, *log) = Default::default()
    })]);
    let sections = serde_json::to_value(&report.sections).unwrap();
    let known: Vec<_> = sections
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, section)| section["state"] != "unknown")
        .map(|(name, _)| name)
        .collect();
    assert_eq!(
        (known, report.cost.usd, report.confidence),
        (vec![&"reliability".to_owned()], None, Confidence::Low)
    );
    assert_eq!(report.sections.reliability.values().unwrap().tools, None);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_report_adds_up_and_survives_storage(steps in prop::collection::vec((1..600_u64, [0..300_000_u64, 0..300_000, 0..9000, 0..9000], 0..4_u8), 1..30)) {
        let mut second = 0;
        let turns = steps.iter().map(|(pause, usage, kind)| {
            second += pause;
            changed(turn(second, *usage), |request, _| match kind {
                0 => request.outcome = Outcome::Failed,
                1 => (request.origin.thread, request.model) = (Some("sub".into()), Some("claude-haiku-4-5".into())),
                _ => {}
            })
        });
        let report = report_with(turns.collect(), Vec::new(), &Policy::default(), &[peer(Some(1_000_000_000), 100_000); 6]);
        let (tokens, cost) = (report.sections.tokens.values().unwrap(), &report.cost);
        prop_assert_eq!(tokens.total_input, Some(steps.iter().map(|(_, usage, _)| usage[..3].iter().sum::<u64>()).sum()));
        let totals = [&cost.by_model, &cost.by_thread].map(|shares| shares.iter().map(|share| share.cost_usd).sum());
        prop_assert_eq!([totals[0], totals[1], cost.by_bucket.map(|cost| cost.total())], [cost.usd; 3]);
        prop_assert!(10_000 <= report.active_ms && report.active_ms <= report.elapsed_ms);
        prop_assert!((0.0..=100.0).contains(&report.score.value.unwrap()));
        prop_assert_eq!(serde_json::from_str::<Report>(&serde_json::to_string(&report).unwrap()).unwrap(), report);
    }

    #[test]
    fn a_score_never_rises_with_cost(
        peers in prop::collection::vec((prop::option::weighted(0.9, 0..50_i64), 0..50_u64), 6..40),
        (outcome, cost, extra, time, penalty) in (0.0..=1.0_f64, 0..50_i64, 0..50_i64, 0..50_u64, 0.0..20.0_f64),
    ) {
        let peers: Vec<_> = peers.into_iter().map(|(cost, time)| peer(cost, time)).collect();
        let value = |cost| Score::of(outcome, &peer(Some(cost), time), Some((Level::Agent, &peers)), penalty).value.unwrap();
        prop_assert!(0.0 <= value(cost + extra) && value(cost + extra) <= value(cost) && value(cost) <= 100.0);
    }
}
