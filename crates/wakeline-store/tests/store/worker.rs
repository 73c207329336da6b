use std::thread;

use wakeline_analysis::report::{OutcomeState, Policy, Report};
use wakeline_analysis::score::Level;
use wakeline_core::*;
use wakeline_store::{Recomputed, SessionState, Store};

use crate::database::Database;
use crate::facts::*;

on_both!(
    a_busy_session_gets_no_report_until_it_has_been_idle,
    new_facts_bring_a_successor_and_the_first_report_stays,
    a_late_mcp_call_brings_a_successor,
    other_settings_make_a_report_stale_until_it_is_recomputed,
    sessions_finalized_with_analysis_off_can_be_recomputed_in_steps,
    a_job_that_keeps_failing_is_given_up_and_holds_no_other_back,
    the_jobs_of_a_worker_that_died_are_done_in_their_place,
    workers_that_race_write_each_report_once,
    peers_are_earlier_successes_of_the_first_group_with_six,
    a_group_holds_the_latest_500_however_the_work_was_batched,
    a_short_session_of_a_long_conversation_finds_its_blocks,
);

fn reports(store: &Store) -> Vec<Report> {
    details(store, &Policy::default()).into_iter().map(|detail| detail.report.unwrap()).collect()
}

fn a_busy_session_gets_no_report_until_it_has_been_idle(database: &Database) {
    let (store, policy) = (database.open(), Policy::default());
    for at in [0, 20, 40] {
        store.ingest(&[turn("a", at)]).unwrap();
        work(&store, Some(&policy), at + 19);
    }
    work(&store, Some(&policy), 71);
    assert_eq!(
        (database.count("reports"), database.count("analysis_jobs"), reports(&store)[0].provisional),
        (0, 0, true)
    );
    work(&store, Some(&policy), 72);
    assert_eq!((database.count("reports"), reports(&store)[0].provisional), (1, false));
    assert_eq!(database.sql("SELECT state FROM analysis_jobs"), ["completed"]);
}

fn new_facts_bring_a_successor_and_the_first_report_stays(database: &Database) {
    let (store, policy) = (database.open(), Policy::default());
    store.ingest(&[turn("a", 0)]).unwrap();
    work(&store, Some(&policy), 32);
    let (first, stored) = (reports(&store).remove(0), database.sql("SELECT body FROM reports"));

    store.ingest(&[turn("a", 5)]).unwrap();
    let session = sessions(&store).remove(0);
    assert_eq!((session.state, session.summary), (SessionState::Open, None));
    assert!(store.session(session.session.id, None, minute(0)).unwrap().unwrap().report_is_stale);
    work(&store, Some(&policy), 60);
    let second = reports(&store).remove(0);
    assert_eq!((second.cost.usd.unwrap().to_string(), second.computed_at), ("0.008".into(), minute(60)));
    assert_ne!(first.versions.analysis_id, second.versions.analysis_id);
    assert_eq!(database.sql("SELECT body FROM reports WHERE revision = 1"), stored);
}

fn a_late_mcp_call_brings_a_successor(database: &Database) {
    let (store, policy, records) =
        (database.open(), Policy::default(), busy_turn(OwnerId::default(), "a", 0));
    for (arrived, direct_calls, revisions) in [(2, 0, 1), (3, 1, 2), (3, 1, 2)] {
        store.ingest(&records[..arrived]).unwrap();
        work(&store, Some(&policy), 99);
        assert_eq!(
            (reports(&store)[0].summary().direct_mcp_calls, database.count("reports")),
            (Some(direct_calls), revisions)
        );
    }
}

fn other_settings_make_a_report_stale_until_it_is_recomputed(database: &Database) {
    let (store, old) = (database.open(), Policy::default());
    let new = Policy { input_boundary_tokens: 500, ..Policy::default() };
    store.ingest(&[turn("a", 0), turn("open", 90)]).unwrap();
    work(&store, Some(&old), 99);
    let recompute = |policy, only| {
        store
            .recompute(policy, only, 100)
            .map(|Recomputed { matched, enqueued }| (matched, enqueued))
            .unwrap()
    };
    let ids: Vec<_> = sessions(&store).iter().map(|stored| stored.session.id).collect();
    assert_eq!(
        [recompute(&old, None), recompute(&old, Some(ids[0])), recompute(&old, Some(ids[1]))],
        [(0, 0), (1, 0), (0, 0)]
    );
    assert_eq!([&old, &new].map(|policy| details(&store, policy)[0].report_is_stale), [false, true]);

    assert_eq!(
        [recompute(&new, None), recompute(&new, None), recompute(&new, Some(ids[0]))],
        [(1, 1), (1, 0), (1, 0)]
    );
    // A server that has not been restarted has nothing new to say.
    work(&store, Some(&old), 100);
    assert_eq!((database.count("reports"), recompute(&new, Some(ids[0]))), (1, (1, 1)));
    work(&store, Some(&new), 101);
    assert_eq!(
        (database.count("reports"), details(&store, &new)[0].report_is_stale, recompute(&new, None)),
        (2, false, (0, 0))
    );
}

fn sessions_finalized_with_analysis_off_can_be_recomputed_in_steps(database: &Database) {
    let (store, policy) = (database.open(), Policy::default());
    let failed = with(turn("c", 2), |request, _| request.outcome = Outcome::Failed);
    store.ingest(&[turn("a", 0), turn("b", 1), failed]).unwrap();
    work(&store, None, 99);
    let outcomes: Vec<_> = sessions(&store).iter().map(|stored| stored.outcome.unwrap()).collect();
    assert_eq!(outcomes, [OutcomeState::Succeeded, OutcomeState::Succeeded, OutcomeState::Failed]);
    for (matched, reported) in [(2, 2), (1, 3), (0, 3)] {
        assert_eq!(store.recompute(&policy, None, 2).unwrap(), Recomputed { matched, enqueued: matched });
        work(&store, Some(&policy), 100);
        assert_eq!(database.count("reports"), reported);
    }
}

fn a_job_that_keeps_failing_is_given_up_and_holds_no_other_back(database: &Database) {
    let (store, policy) = (database.open(), Policy::default());
    store.ingest(&[request("a", 0, "damaged"), turn("b", 1)]).unwrap();
    database.sql("UPDATE requests SET facts = id WHERE model = 'damaged'");
    let after = |at| {
        work(&store, Some(&policy), at);
        database.sql("SELECT state || ' ' || attempts FROM analysis_jobs ORDER BY session_id").join(", ")
    };
    assert_eq!(
        [after(40), after(44), after(45)],
        ["queued 1, completed 1", "queued 1, completed 1", "queued 2, completed 1"]
    );
    assert_eq!(
        [50, 55, 60, 65, 70].map(after)[2..],
        ["queued 5, completed 1", "failed 5, completed 1", "failed 5, completed 1"]
    );
    assert_eq!(store.recompute(&policy, None, 100).unwrap(), Recomputed { matched: 1, enqueued: 1 });
}

fn the_jobs_of_a_worker_that_died_are_done_in_their_place(database: &Database) {
    let (store, policy) = (database.open(), Policy::default());
    store.ingest(&Vec::from_iter((0..12).map(|n| turn(&n.to_string(), n)))).unwrap();
    store.finalize_idle(true, minute(99)).unwrap();
    // The first batch has met one death, and the second so many that its last job is given up.
    for (lease, attempts, before) in [(7, 1, 5), (8, 2, 9), (8, 5, 10)] {
        database.sql(&format!(
            "UPDATE analysis_jobs SET state = 'leased', lease = {lease}, attempts = {attempts}
             WHERE state = 'queued' AND due_at < {}",
            minute(before).millis()
        ));
    }
    work(&store, Some(&policy), 99);
    let peers = |report: &Report| report.score.comparison.as_ref().map_or(0, |group| group.size);
    assert_eq!(Vec::from_iter(reports(&store).iter().map(peers)), [0, 0, 0, 0, 0, 0, 6, 7, 8, 8, 9, 10]);
    assert_eq!((database.count("reports"), database.count("analysis_jobs WHERE state = 'failed'")), (11, 1));

    store.recompute(&policy, None, 100).unwrap();
    database.sql("UPDATE analysis_jobs SET state = 'leased' WHERE state = 'queued'");
    work(&store, Some(&policy), 99);
    assert_eq!(database.count("reports"), 12, "they are done also when nothing else is due");
}

fn workers_that_race_write_each_report_once(database: &Database) {
    database.open().ingest(&(0..450).map(|n| turn(&n.to_string(), n)).collect::<Vec<_>>()).unwrap();
    thread::scope(|scope| {
        for at in [1000, 1010, 1020] {
            scope.spawn(move || work(&database.open(), Some(&Policy::default()), at));
        }
    });
    assert_eq!(
        (database.count("reports"), database.count("analysis_jobs WHERE state = 'completed'")),
        (450, 450)
    );
}

fn peers_are_earlier_successes_of_the_first_group_with_six(database: &Database) {
    let store = database.open();
    let changes: [fn(&mut Request); 8] = [
        |request| request.outcome = Outcome::Failed,
        |request| request.origin.purpose = Purpose::Side,
        |_| {},
        |request| request.origin.tags = "ticket=1".parse().unwrap(),
        |request| request.operation = Operation::Chat,
        |request| request.model = Some("gpt-5.5".into()),
        |request| request.origin.agent = Some("other".into()),
        |_| {},
    ];
    let changed =
        (6..).zip(changes).map(|(at, change)| with(turn(&at.to_string(), at), |request, _| change(request)));
    store.ingest(&(0..6).map(|at| turn(&at.to_string(), at)).chain(changed).collect::<Vec<_>>()).unwrap();
    work(&store, Some(&Policy::default()), 99);

    let reports = reports(&store);
    let groups: Vec<_> = reports
        .iter()
        .map(|report| report.score.comparison.as_ref().map(|group| (group.level, group.size)))
        .collect();
    let first = |size| Some((Level::AgentModelOperationCallerTags, size));
    let broader =
        [Some((Level::AgentModelOperationCaller, 7)), Some((Level::AgentModel, 8)), Some((Level::Agent, 9))];
    assert_eq!(groups, [&[None; 6][..], &[first(6); 3], &broader, &[None, first(7)]].concat());
    // Equal cost and time rank in the middle: 100 × 0.5^0.3 × 0.5^0.2.
    assert_eq!([5, 6, 8].map(|index| reports[index].score.value), [None, Some(0.0), Some(70.7)]);
}

fn a_group_holds_the_latest_500_however_the_work_was_batched(database: &Database) {
    let (store, policy) = (database.open(), Policy::default());
    let costing = |at: i64| {
        with(turn(&at.to_string(), at), |request, _| {
            request.bill.parts[0].usage.output = Some(at.cast_unsigned() * 7 % 100)
        })
    };
    store.ingest(&(0..620).map(costing).collect::<Vec<_>>()).unwrap();
    [40, 41, 300, 999].into_iter().for_each(|at| work(&store, Some(&policy), at));
    let ids: Vec<_> = sessions(&store).iter().map(|stored| stored.session.id).collect();
    let score = |policy, index: usize| {
        store.session(ids[index], Some(policy), minute(0)).unwrap().unwrap().report.unwrap().score
    };
    let before = [9, 499, 501, 619].map(|index| score(&policy, index));
    assert_eq!(before.each_ref().map(|score| score.comparison.as_ref().unwrap().size), [9, 499, 500, 500]);
    // Its 33 output tokens: of each hundred peers, 66 have more and one has as many.
    assert_eq!(before[3].parts.cost_rank, Some(0.665));

    let other = Policy { reserved_output_tokens: 1, ..Policy::default() };
    [9, 499, 501, 619]
        .iter()
        .for_each(|index| assert_eq!(store.recompute(&other, Some(ids[*index]), 1).unwrap().enqueued, 1));
    work(&store, Some(&other), 1000);
    assert_eq!(
        (database.count("reports"), [9, 499, 501, 619].map(|index| score(&other, index))),
        (624, before)
    );
}

fn a_short_session_of_a_long_conversation_finds_its_blocks(database: &Database) {
    let (store, id) = (database.open(), |n: u64| Fingerprint(n.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    let block =
        |n: u64| Block { id: id(n), parent: (!n.is_multiple_of(50)).then(|| id(n - 1)), ..Block::default() };
    let conversation = ConversationId::of(OwnerId::default(), None, Some(&"a".into()));
    let blocks = Record::Blocks {
        owner: OwnerId::default(),
        conversation,
        seen_at: minute(0),
        blocks: (0..5000).map(block).collect(),
    };
    let reaching = |at, tip| {
        with(turn("a", at), |_, log| log.tips = Some(Tips { history: Some(id(tip)), ..Tips::default() }))
    };
    store.ingest(&[blocks, reaching(0, 129), reaching(100, 149)]).unwrap();
    assert_eq!(
        details(&store, &Policy::default())
            .iter()
            .map(|detail| detail.facts.blocks.len())
            .collect::<Vec<_>>(),
        [30, 50]
    );
    // In one batch, they share the start of their chain.
    work(&store, Some(&Policy::default()), 999);
    assert!(reports(&store).iter().all(|report| !report.provisional && report.data_limits.len() == 1));
}
