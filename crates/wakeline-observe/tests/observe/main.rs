#![cfg(test)]

mod chains;
mod streams;

use http::{HeaderMap, StatusCode};
use proptest::test_runner::{Config, RngSeed};
use wakeline_core::*;
use wakeline_observe::{Arrival, Begun, Ending, Observer};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn header_map(headers: &[(&str, &str)]) -> HeaderMap {
    headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
}

fn caller(email: &str) -> Caller {
    let owner = OwnerId::of_user(email);
    let key = DeploymentSecret::new(&Credential::new("secret")).owner_key(owner);
    Caller { owner, kind: CallerKind::User, team: None, namespace: None, key, inspection: Inspection::Full }
}

fn arrival<'a>(
    caller: &'a Caller,
    operation: Operation,
    headers: &'a HeaderMap,
    body: &'a [u8],
) -> Arrival<'a> {
    Arrival::new(RequestId::default(), caller, operation, headers, body)
}

fn begin(
    observer: &Observer,
    email: &str,
    operation: Operation,
    headers: &[(&str, &str)],
    body: &[u8],
) -> Begun {
    observer.begin(arrival(&caller(email), operation, &header_map(headers), body))
}

fn answer<'a>(
    mut begun: Begun,
    headers: &[(&str, &str)],
    chunks: impl IntoIterator<Item = &'a [u8]>,
) -> (Request, RequestLog) {
    begun.exchange.respond(StatusCode::OK, &header_map(headers));
    chunks.into_iter().for_each(|chunk| begun.exchange.feed(chunk, Time::default));
    match begun.exchange.finish(Ending::Complete, Time::default()) {
        Record::Request(facts) => *facts,
        other => panic!("{other:?}"),
    }
}
