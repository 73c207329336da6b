//! The webhook, with a real receiver.

use std::time::Duration;

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;
use wakeline::config::Config;
use wakeline::deployment::Deployment;
use wakeline::service::Service;
use wakeline_gateway::Network;

use super::{settle, turn, with_budgets};
use crate::support::*;

const ALERT: &str = "users: { default: { day: { alert: 0.002 } } }";

fn webhook(receiver: &Provider) -> String {
    // The secret is `key` in base64.
    format!("webhook: {{ url: '{}/hooks/hunter2?token=hunter2', secret: whsec_a2V5 }}", receiver.url())
}

/// The only alert's delivery and problem, once it has been tried `attempts` times.
fn after_attempts(gateway: &Gateway, attempts: u64) -> serde_json::Value {
    let tried = (0..1000).find_map(|_| {
        std::thread::sleep(Duration::from_millis(20));
        let [alert] = &gateway.list("alerts")[..] else { panic!("one alert was expected") };
        (alert["attempts"] == attempts).then(|| pick(alert, "delivery problem"))
    });
    tried.unwrap()
}

#[test]
fn an_alert_is_signed_and_sent_once_a_period_whatever_starts_and_stops() {
    let receiver = Provider::start();
    (0..2).for_each(|_| receiver.will(Reply::whole(204, "")));
    let gateway = with_budgets(&format!("{}, {ALERT}", webhook(&receiver)));
    let replica = || {
        let deployment =
            Deployment::open(Config::load(&gateway.config_path()).unwrap(), gateway.clock.clone()).unwrap();
        Service::public(&deployment, Network::new(|_| None, Vec::new()).unwrap()).unwrap()
    };
    let beside = replica();
    assert_eq!(turn(&gateway, "bob_key", "s"), None);

    let sent = receiver.received();
    let id = sent.header("webhook-id").unwrap();
    let expected = json!({
        "text": "User `bob@example.com` has reached the daily alert threshold of $0.0020, having spent $0.0021.",
        "id": id, "raised_at": "2026-12-28T12:00:00.000Z", "kind": "user", "level": "alert", "name": "bob@example.com",
        "team": "red", "period": "day", "since": "2026-12-28T00:00:00.000Z", "resets_at": "2026-12-29T00:00:00.000Z",
        "refuses": false, "session_id": null, "harness": null, "threshold_usd": "0.002", "used_usd": "0.0021",
        "unpriced_requests": 0, "threshold_repeats": null, "repeats": null,
    });
    assert_eq!((sent.line.as_str(), sent.json()), ("POST /hooks/hunter2?token=hunter2 HTTP/1.1", expected));
    let signed = format!("{id}.{}.{}", sent.header("webhook-timestamp").unwrap(), sent.text());
    let signature =
        STANDARD.decode(sent.header("webhook-signature").unwrap().strip_prefix("v1,").unwrap()).unwrap();
    hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, b"key"), signed.as_bytes(), &signature).unwrap();

    assert_eq!(turn(&gateway, "bob_key", "s"), None);
    beside.stop().unwrap();
    replica().stop().unwrap();
    assert_eq!(after_attempts(&gateway, 1), json!(["delivered", null]));
    assert!(receiver.all_received().is_empty());

    gateway.clock.advance(Duration::from_hours(24));
    turn(&gateway, "bob_key", "s");
    assert_ne!(receiver.received().json()["id"], id);
}

#[test]
fn a_receiver_that_was_away_gets_the_same_alert_later() {
    let receiver = Provider::start();
    let replies = [Reply::default().then_close(), Reply::whole(503, "hunter2"), Reply::whole(200, "ok")];
    replies.into_iter().for_each(|reply| receiver.will(reply));
    let gateway = with_budgets(&format!("{}, {ALERT}", webhook(&receiver)));
    turn(&gateway, KEY, "s");
    let results = [1, 2, 3].map(|attempts| {
        let result = after_attempts(&gateway, attempts);
        gateway.clock.advance(Duration::from_secs(10));
        result
    });
    assert_eq!(
        json!(results),
        json!([["pending", "it could not be reached"], ["pending", "it answered 503"], ["delivered", null]])
    );
    let bodies: Vec<_> = receiver.all_received().iter().map(Message::json).collect();
    assert_eq!(bodies, vec![bodies[0].clone(); 3]);
}

#[test]
fn a_name_stays_text() {
    let receiver = Provider::start();
    let gateway = Gateway::with(&format!(
        "{PROVIDERS}service_accounts: [{{ name: '`<!channel> @all & <b>', keys: [odd] }}]
budgets: {{ {}, session: {{ spend: {{ limit: 0.002 }} }} }}",
        webhook(&receiver)
    ));
    gateway.turn(&[("x-wakeline-key", "odd"), ("x-wakeline-agent", "<!here>")]);
    settle(&gateway);
    assert_eq!(
        receiver.received().json()["text"],
        "A session of `'&lt;!channel&gt; @all &amp; &lt;b&gt;` has reached the session limit of $0.0020, having spent \
         $0.0021. Requests are refused until 2026-12-28 12:31 UTC."
    );
}

#[test]
fn the_url_reaches_neither_the_log_nor_the_database() {
    let (home, provider, receiver) = (Home::new(), Provider::start(), Provider::start());
    receiver.will(Reply::default().then_close());
    home.write_config(config_text(
        &format!("{PROVIDERS}budgets: {{ {}, {ALERT} }}", webhook(&receiver)),
        &provider,
    ));
    let mut server = home.serve();
    provider.will(Reply::json(MESSAGE));
    Call::new(server.address, "POST", "/v1/messages").header("x-wakeline-key", KEY).body(PROMPT).send();
    server.signal("TERM");
    let log = std::io::read_to_string(server.child.stderr.take().unwrap()).unwrap();
    assert!(log.contains("the webhook did not take an alert"), "{log}");
    let kept = log + &String::from_utf8_lossy(&home.all_bytes("gateway.yaml"));
    assert!(["hunter2", "a2V5", &receiver.address.to_string()].iter().all(|secret| !kept.contains(secret)));
}
