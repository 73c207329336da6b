//! Findings against a simulated prompt cache that knows the truth. `--nocapture` prints the score.

mod score;

use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use wakeline_analysis::report::Report;
use wakeline_core::RequestId;
use wakeline_simulator::traffic::{self, Answer, Exchange, Session};

use self::score::Score;
use crate::support::*;

const SESSIONS: u64 = 1000;
const GATEWAYS: u64 = 4;

/// Every model has two routes, which share no cache.
fn gateway(second: &Provider) -> Gateway {
    let provider = |(id, url): (&str, &str), kind| json!({"id": format!("{id}-{kind}"), "type": kind, "base_url": url, "api_key": "k"});
    let providers = ["anthropic", "openai"]
        .map(|kind| [("first", "{provider}"), ("second", &second.url())].map(|at| provider(at, kind)));
    let model = |id: &str| {
        let kind = if id.starts_with("claude") { "anthropic" } else { "openai" };
        json!({"id": id, "routes": [{"provider": format!("first-{kind}")}, {"provider": format!("second-{kind}")}]})
    };
    let models = Value::from_iter(traffic::models().map(model));
    let providers = Value::from(providers.concat());
    Gateway::with(&format!(
        "providers: {providers}\nmodels: {models}\nrequest_logs: {{ retention_days: 400 }}"
    ))
}

fn send(gateway: &Gateway, second: &Provider, path: &str, exchange: &Exchange) -> RequestId {
    let overloaded = || Reply::whole(529, OVERLOADED);
    let reply = match &exchange.answer {
        Answer::Overloaded => overloaded(),
        Answer::Whole(answer) => Reply::json(&answer.to_string()),
        Answer::Broken(message) => {
            let start = json!({"type": "message_start", "message": message});
            let events =
                format!("event: message_start\ndata: {start}\n\nevent: error\ndata: {OVERLOADED}\n\n");
            Reply::whole(200, events).header("content-type", "text/event-stream")
        }
    };
    // Whichever route the gateway tries first, only one answers.
    let [serving, other] =
        if exchange.fails_over { [second, &gateway.provider] } else { [&gateway.provider, second] };
    other.will(overloaded());
    let (clock, takes) = (gateway.clock.clone(), Duration::from_secs(exchange.takes));
    serving.will(reply.but_first(move || clock.advance(takes)));
    let call = gateway.post(path, &exchange.body);
    let call = exchange.headers.iter().fold(call, |call, (name, value)| call.header(name, value));
    // The gateway closes the connection only once it has recorded the request, so the clock can then move on.
    let mut connection = call.header("connection", "close").open();
    let response = read_message(&mut connection).unwrap();
    assert!(read_message(&mut connection).is_none());
    assert_eq!(serving.received().text(), exchange.body);
    other.drop_script();
    other.all_received();
    response.header("x-wakeline-request-id").unwrap().parse().unwrap()
}

/// Each seed's session, the ids of its requests, and its reports. A long pause makes two of those.
fn run(seeds: impl Iterator<Item = u64>) -> Vec<(u64, Session, Vec<RequestId>, Vec<Report>)> {
    let second = Provider::start();
    let (gateway, mut played) = (gateway(&second), Vec::new());
    for seed in seeds {
        let (session, mut now) = (Session::generate(seed, false), 0);
        let ids = session.exchanges.iter().map(|exchange| {
            gateway.clock.advance(Duration::from_secs(exchange.at - now));
            now = exchange.at + exchange.takes;
            send(&gateway, &second, session.client.path(), exchange)
        });
        let ids = ids.collect();
        played.push((seed, session, ids, Vec::new()));
    }
    gateway.clock.advance(Duration::from_hours(1));
    for page in 1.. {
        let page = gateway.admin(&format!("agent-sessions?page_size=200&page={page}")).json();
        let Some(items) = page["items"].as_array().filter(|items| !items.is_empty()) else { break };
        for item in items {
            let mut detail =
                gateway.admin(&format!("agent-sessions/{}", item["id"].as_str().unwrap())).json();
            let own =
                played.iter_mut().find(|it| item["external_session_id"] == it.1.client.session).unwrap();
            own.3.push(serde_json::from_value(detail["report"].take()).unwrap());
        }
    }
    played
}

#[test]
fn misses_have_the_simulators_causes_and_costs() {
    let first: u64 = std::env::var("WAKELINE_FIRST_SEED").map_or(0, |seed| seed.parse().unwrap());
    let shard =
        |index| thread::spawn(move || run((first + index..first + SESSIONS).step_by(GATEWAYS as usize)));
    let mut score = Score::default();
    for shard in Vec::from_iter((0..GATEWAYS).map(shard)) {
        for (seed, session, ids, reports) in shard.join().unwrap() {
            score.add_misses(seed, &session, &ids, &reports);
            score.add_replay(seed, &session, &reports);
        }
    }
    println!("{score}");
    score.assert_good();
}
