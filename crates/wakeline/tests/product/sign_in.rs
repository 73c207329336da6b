//! Passwords, the limits on guessing them, and what ends a way in.

use std::time::Duration;

use serde_json::json;
use wakeline::config::Config;
use wakeline::deployment::Deployment;
use wakeline::service::Service;
use wakeline_core::OwnerId;
use wakeline_gateway::Network;

use crate::people::{api, beside, is_on_disk, new_key};
use crate::support::*;

const PASSWORD: &str = "correct-horse-battery";
const BOB: &str = "bob@example.com";
const ONLY_ADA: &str = "users: [{ email: ada@example.com, platform_admin: true }]";

fn cookies(response: &Message) -> String {
    let lines = response.headers.iter().filter(|(name, _)| name == "set-cookie");
    lines.map(|(_, line)| line.split(';').next().unwrap()).collect::<Vec<_>>().join("; ")
}

fn by_link(gateway: &Gateway) -> String {
    let link =
        wakeline_console::new_link(&gateway.deployment.store, OwnerId::of_user(BOB), gateway.clock.now());
    cookies(&gateway.anonymous("GET", &link.unwrap()).send())
}

fn set_password(gateway: &Gateway, cookies: &str, fields: &str) -> Message {
    gateway.anonymous("POST", "/admin/account/password").header("cookie", cookies).body(fields).send()
}

/// The cookies of the browser in which Bob has set his password.
fn with_password(gateway: &Gateway) -> String {
    cookies(&set_password(gateway, &by_link(gateway), &format!("new={PASSWORD}")))
}

fn attempt(gateway: &Gateway, email: &str, password: &str, host: u8) -> Call {
    let call =
        gateway.anonymous("POST", "/admin/sign-in").header("x-forwarded-for", &format!("192.0.2.{host}"));
    call.body(format!("email={email}&password={password}"))
}

#[test]
fn a_password_signs_in_and_is_never_stored_or_shown() {
    let gateway = Gateway::start();
    let browser = by_link(&gateway);
    let short = set_password(&gateway, &browser, "new=too-short");
    assert!(short.text().contains("needs 12 characters") && !short.text().contains("too-short"));
    let set = |new| set_password(&gateway, &browser, &format!("new={new}")).status();
    assert_eq!(["short", PASSWORD, PASSWORD].map(set), [400, 303, 401]);

    for (next, location) in [("/admin/account", "/admin/account"), ("//other.example", "/admin")] {
        let signed_in = attempt(&gateway, BOB, &format!("{PASSWORD}&next={next}"), 1).send();
        assert_eq!(signed_in.header("location"), Some(location));
    }
    let [known, unknown] = [BOB, "nobody"].map(|email| attempt(&gateway, email, "a-guess", 1).send());
    assert_eq!(known.text().replace(BOB, "nobody"), unknown.text());
    assert!(known.text().contains(BOB) && !known.text().contains("a-guess"));
    assert!(!is_on_disk(&gateway, PASSWORD));
}

#[test]
fn guesses_are_slowed_in_every_process_and_keep_nobody_else_out() {
    let gateway = Gateway::start();
    let (browser, other) = (with_password(&gateway), beside(&gateway, ""));
    let guess_from =
        |host| (0..10).for_each(|_| assert_eq!(attempt(&gateway, BOB, "x", host).send().status(), 401));
    let right_from = |host| attempt(&other, BOB, PASSWORD, host).send().status();
    guess_from(1);
    assert_eq!([1, 9].map(right_from), [429, 303]);

    (2..=5).for_each(guess_from);
    let with = |cookies: &str| attempt(&other, BOB, PASSWORD, 1).header("cookie", cookies).send().status();
    let device = browser.split_once("; ").unwrap().1;
    assert_eq!([right_from(9), with("wakeline_device=made-up"), with(device)], [429, 429, 303]);
    other.clock.advance(Duration::from_mins(1));
    assert_eq!([1, 9].map(right_from), [429, 303]);

    let renewed = set_password(&gateway, &browser, &format!("current={PASSWORD}&new={PASSWORD}"));
    assert_eq!([renewed.status(), right_from(1)], [303, 303]);
}

#[test]
fn when_most_leave_the_configuration_they_keep_their_ways_in_for_a_week() {
    let gateway = Gateway::start();
    let (browser, key) = (with_password(&gateway), new_key(&gateway, BOB));
    let ways_in = |gateway: &Gateway| {
        let page = gateway.anonymous("GET", "/admin/account").header("cookie", &browser).send();
        let turn = gateway.turn(&[("x-wakeline-key", &key)]);
        [page, turn, attempt(gateway, BOB, PASSWORD, 1).send()].map(|answer| answer.status())
    };
    // Only a server decides who has left.
    let home = Home::new();
    let database = format!("database: {{ url: 'sqlite://{}/wakeline.db' }}", gateway.folder.path().display());
    assert_eq!(home.run_with(&home.write("old.yaml", format!("{ONLY_ADA}\n{database}")), &["open"]).code, 0);
    assert_eq!(ways_in(&beside(&gateway, "")), [200, 200, 303]);

    assert_eq!(ways_in(&beside(&gateway, ONLY_ADA)), [401; 3]);
    let again = beside(&gateway, "");
    assert_eq!(ways_in(&again), [401, 200, 303]);
    let log = api(&again, ADMIN_TOKEN, "GET", "admin/audit-log", json!({})).json();
    assert_eq!(
        pick(&log["items"], "0/subject 0/action 1/action"),
        json!([BOB, "access.restored", "access.suspended"])
    );

    drop(beside(&gateway, ONLY_ADA));
    let path = gateway.config_path();
    std::fs::write(&path, std::fs::read(&path).unwrap()).unwrap();
    gateway.clock.advance(Duration::from_hours(7 * 24 + 1));
    let later = Deployment::open(Config::load(&path).unwrap(), gateway.clock.clone()).unwrap();
    Service::public(&later, Network::new(|_| None, Vec::new()).unwrap()).unwrap().stop().unwrap();
    assert_eq!(ways_in(&beside(&gateway, "")), [401; 3]);
}

#[test]
fn a_start_with_the_wrong_file_revokes_nothing() {
    let (gateway, home) = (Gateway::start(), Home::new());
    with_password(&gateway);
    let (key, wrong) = (new_key(&gateway, BOB), gateway.folder.path().join("wrong.yaml"));
    for text in ["", "# Generated\n", "users: [{ email: admin@localhost, platform_admin: true }]"] {
        std::fs::write(&wrong, text).unwrap();
        (0..2).for_each(|_| drop(home.serve_with(&[("WAKELINE_CONFIG", wrong.to_str().unwrap())])));
        let again = beside(&gateway, "");
        assert_eq!(again.turn(&[("x-wakeline-key", &key)]).status(), 200, "{text}");
        assert_eq!(attempt(&again, BOB, PASSWORD, 1).send().status(), 303, "{text}");
    }
}

#[test]
fn a_start_signs_out_whom_the_configuration_deactivates() {
    let gateway = Gateway::start();
    let browser = by_link(&gateway);
    let page = || gateway.anonymous("GET", "/admin/account").header("cookie", &browser).send().status();
    assert_eq!(page(), 200);
    drop(beside(&gateway, "users: [{ email: bob@example.com, active: false }]"));
    assert_eq!(page(), 401);
}

#[test]
fn the_consoles_cookies_never_reach_a_provider() {
    let gateway = Gateway::start();
    let browser = by_link(&gateway);
    for cookie in [&browser, &format!("name=Zoë; {browser}"), "theirs=1"] {
        gateway.turn(&[("cookie", cookie)]);
    }
    let received = gateway.provider.all_received();
    let sent: Vec<_> = received.iter().map(|request| request.header("cookie")).collect();
    assert_eq!(sent, [None, None, Some("theirs=1")]);
}
