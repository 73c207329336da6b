use proptest::prelude::*;
use wakeline_analysis::report::Policy;
use wakeline_core::*;

use crate::database::Database;
use crate::facts::*;

on_both!(sub_agents_join_their_root_whichever_replica_learns_what_and_when, links_in_a_ring_lose_nothing);

fn link(child: &str, parent: &str) -> Record {
    let (owner, child, parent) = (OwnerId::default(), child.into(), parent.into());
    Record::SubAgent(Box::new(SubAgent { owner, agent: None, child, parent, at: minute(0) }))
}

/// A request and a call.
fn work_of(thread: &str, at: i64) -> [Record; 2] {
    let call = ReportedCall {
        source: Source::Telemetry,
        conversation: ConversationId::of(OwnerId::default(), None, Some(&thread.into())),
        at: minute(at + 1),
        result: ToolResult { key: Fingerprint(at.cast_unsigned()), ..ToolResult::default() },
        ..ReportedCall::default()
    };
    [seen_by(Source::Telemetry, &turn(thread, at)), Record::ReportedCall(Box::new(call))]
}

fn sub_agents_join_their_root_whichever_replica_learns_what_and_when(database: &Database) {
    let replicas = [database.open(), database.open()];
    let work = [work_of("root", 0), work_of("child", 1), work_of("grandchild", 2)].concat();
    let records = [work, vec![link("child", "root"), link("grandchild", "child")]].concat();
    for_all(
        12,
        (Just([records.clone(), records[2..4].into()].concat()).prop_shuffle(), 1..4_usize),
        |(records, batch)| {
            for (batch, replica) in records.chunks(batch).zip(replicas.iter().cycle()) {
                store_each(replica, batch, batch.len());
            }
            let [detail] = &details(&replicas[0], &Policy::default())[..] else {
                panic!("one session was expected")
            };
            let report = serde_json::to_value(&detail.report).unwrap();
            let threads =
                report["cost"]["by_thread"].as_array().unwrap().iter().map(|share| share["name"].to_string());
            let mut threads: Vec<_> = threads.collect();
            threads.sort();
            assert_eq!(threads, ["\"child\"", "\"grandchild\"", "null"]);
            assert_eq!(
                (request_counts(&replicas[0]), &report["sections"]["tools"]["calls"]),
                (vec![3], &3.into())
            );

            while replicas[0].purge_owner(OwnerId::default()).unwrap() {}
            assert_eq!(
                ["sub_agents", "reported_calls", "spend_quarters"].map(|table| database.count(table)),
                [0; 3]
            );
        },
    );
}

fn links_in_a_ring_lose_nothing(database: &Database) {
    let store = database.open();
    let links = vec![link("a", "b"), link("b", "a"), link("c", "c")];
    store_each(
        &store,
        &[work_of("a", 0).into(), work_of("b", 1).into(), work_of("c", 2).into(), links].concat(),
        1,
    );
    assert_eq!(request_counts(&store).iter().sum::<u64>(), 3);
}
