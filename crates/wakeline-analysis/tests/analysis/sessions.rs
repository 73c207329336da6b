use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use wakeline_analysis::price::{PriceBook, PricedRequest};
use wakeline_analysis::session::{self, Lane, Session, Totals};
use wakeline_core::*;

use crate::support::{bill, seeded};

const MINUTE: i64 = 60_000;
/// Two hours before a midnight.
const START: i64 = (20_000 * 24 - 2) * 60 * MINUTE;

/// Whole minutes make exact gaps of 2 and 30 minutes common.
fn requests() -> impl Strategy<Value = Vec<PricedRequest>> {
    let one = (
        0..400_i64,
        prop_oneof![4 => 0..3_i64, 1 => 0..70_i64],
        0..3_usize,
        any::<bool>(),
        0..3_usize,
        0..5000_u64,
    );
    let book = PriceBook::default();
    prop::collection::vec(one, 1..40).prop_map(move |all| {
        let build = |(sequence, (start, length, id, tagged, model, tokens)): (
            u64,
            (i64, i64, usize, bool, usize, u64),
        )| {
            let started_at = Time::from_millis(START + start * MINUTE);
            let usage = Usage { fresh_input: Some(tokens), output: Some(tokens / 7), ..Usage::default() };
            book.price(Request {
                id: RequestId::new(started_at, sequence),
                origin: Origin {
                    external_session: [None, Some("a".into()), Some("b".into())][id].clone(),
                    tags: if tagged && id == 1 { "k=v" } else { "" }.parse().unwrap(),
                    team: Some(format!("team{}", tokens % 3).as_str().into()),
                    ..Origin::default()
                },
                model: Some(["gpt-5.4", "gpt-5.5", "unlisted"][model].into()),
                started_at,
                ended_at: Time::from_millis(START + (start + length) * MINUTE),
                bill: bill("openai", usage),
                ..Request::default()
            })
        };
        (0..).zip(all).map(build).collect()
    })
}

type Members = BTreeSet<RequestId>;

/// Places the batches one after another, as the store does.
fn arrive(batches: std::slice::Chunks<'_, PricedRequest>) -> BTreeMap<Members, Totals> {
    let mut stored: BTreeMap<SessionId, (Session, Members)> = BTreeMap::new();
    for batch in batches {
        for lane in batch.iter().map(|priced| Lane::of(&priced.request)).collect::<BTreeSet<_>>() {
            let existing =
                stored.values().map(|(session, _)| session.clone()).filter(|s| s.lane == lane).collect();
            let new = batch.iter().filter(|priced| Lane::of(&priced.request) == lane).collect();
            for grown in session::place(lane, existing, new) {
                assert!(grown.absorbed.iter().all(|id| *id > grown.session.id), "the older id survives");
                let earlier =
                    grown.absorbed.iter().chain([&grown.session.id]).filter_map(|id| stored.remove(id));
                let mut members: Members = earlier.flat_map(|(_, members)| members).collect();
                members.extend(grown.added.iter().map(|priced| priced.request.id));
                stored.insert(grown.session.id, (grown.session, members));
            }
        }
    }
    stored.into_values().map(|(session, members)| (members, session.totals)).collect()
}

/// The definition itself: the groups that form when every two requests that belong together are linked.
fn by_definition(requests: &[PricedRequest]) -> BTreeSet<Members> {
    let linked = |a: &Request, b: &Request| {
        let gap =
            a.started_at.millis().max(b.started_at.millis()) - a.ended_at.millis().min(b.ended_at.millis());
        (&a.origin.external_session, &a.origin.tags) == (&b.origin.external_session, &b.origin.tags)
            && gap <= 30 * MINUTE
            && (a.origin.external_session.is_some() || a.started_at.day() == b.started_at.day())
    };
    let mut groups: Vec<Vec<&Request>> = Vec::new();
    for PricedRequest { request, .. } in requests {
        let joined = groups.extract_if(.., |group| group.iter().any(|other| linked(request, other)));
        let group = joined.flatten().chain([request]).collect();
        groups.push(group);
    }
    groups.iter().map(|group| group.iter().map(|request| request.id).collect()).collect()
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_order_of_arrival_gives_the_same_sessions(
        (requests, shuffled) in requests().prop_flat_map(|all| (Just(all.clone()), Just(all).prop_shuffle())),
        batch in 1..8_usize,
    ) {
        let sessions = arrive(shuffled.chunks(batch));
        prop_assert_eq!(sessions.keys().cloned().collect::<BTreeSet<_>>(), by_definition(&requests));
        prop_assert_eq!(sessions, arrive(requests.chunks(requests.len())));
    }

    #[test]
    fn active_time_is_the_minutes_that_are_busy_or_in_a_short_gap(requests in requests()) {
        let spans: Vec<_> = requests.iter().map(|p| (p.request.started_at.millis(), p.request.ended_at.millis())).collect();
        let is_active = |minute: &i64| {
            let from = START + minute * MINUTE;
            let before = spans.iter().filter(|span| span.0 <= from).map(|span| span.1).max();
            let after = spans.iter().filter(|span| span.0 > from).map(|span| span.0).min();
            before.is_some_and(|end| end > from || after.is_some_and(|start| start - end <= 2 * MINUTE))
        };
        let expected = (0..500).filter(is_active).count() as u64 * MINUTE as u64;
        prop_assert_eq!(Totals::over(&requests).unwrap().activity.millis(), expected);
    }
}
