//! `wakeline report`.

use serde_json::{Value, json};
use wakeline_core::Time;

use crate::support::*;
use crate::telemetry::{api_request, logs, record};

/// Each request starts at its time, and costs $0.00135 as Sonnet.
fn spend(gateway: &Gateway, model: &str, times: &[&str]) {
    let nanos = |at: &&str| (at.parse::<Time>().unwrap().millis().cast_unsigned() + 1500) * 1_000_000;
    gateway.export(&logs(
        "claude-code",
        &Vec::from_iter(times.iter().map(|at| record(nanos(at), api_request(model)))),
    ));
}

fn report(gateway: &Gateway, zone: &str, args: &str) -> Output {
    gateway.deployment.catch_up().unwrap();
    let (home, args) = (Home::new(), Vec::from_iter(["report"].into_iter().chain(args.split_whitespace())));
    Output::of(
        home.command(&args).env("WAKELINE_CONFIG", gateway.config_path()).env("TZ", zone).spawn().unwrap(),
    )
}

#[test]
fn days_weeks_and_months_are_those_of_the_zone() {
    let gateway = Gateway::start();
    // Around midnight in Kathmandu, and the ends of Berlin's day of 25 hours.
    let times = [
        "09-30T18:14:59.999",
        "09-30T18:15:00",
        "10-24T21:59:59",
        "10-24T22:00:00",
        "10-25T22:59:59",
        "10-25T23:00:00",
    ];
    times.iter().for_each(|at| spend(&gateway, "claude-sonnet-4-6", &[&format!("2026-{at}Z")]));
    let rows = |zone, by: &str, more: &str| {
        let all = report(&gateway, zone, &format!("--json --by {by} {more}")).json();
        let row = |item: &Value| format!("{} {}", &item[by].as_str().unwrap()[5..], item["requests"]);
        Vec::from_iter(all["items"].as_array().unwrap().iter().map(row)).join(", ")
    };
    assert_eq!(rows("UTC", "day", ""), "09-30 2, 10-24 2, 10-25 2");
    assert_eq!(rows("Europe/Berlin", "day", ""), "09-30 2, 10-24 1, 10-25 2, 10-26 1");
    assert_eq!(rows("UTC", "month", "--timezone Asia/Kathmandu"), "09 1, 10 5");
    assert_eq!(
        rows("Europe/Berlin", "week", "--since 0001-01-01 --until 9999-12-31"),
        "09-28 2, 10-19 3, 10-26 1"
    );
    assert_eq!(rows("Europe/Berlin", "week", "--since 2026-10-25"), "10-19 2, 10-26 1");
    assert_eq!(rows("Europe/Berlin", "model", "--days 2 --until 20261025"), "e-sonnet-4-6 3");
}

#[test]
fn money_is_exact_and_what_is_unknown_or_covered_stays_apart() {
    let gateway = Gateway::with(PASS_THROUGH);
    assert!(report(&gateway, "UTC", "").stdout.starts_with("No requests yet"));
    spend(&gateway, "claude-sonnet-4-6", &["2026-12-27T10:00:00Z", "2026-12-28T10:00:00Z"]);
    spend(&gateway, "=cmd(),\"x\"", &["2026-12-27T11:00:00Z"]);
    gateway.turn(&[("authorization", "Bearer sk-ant-oat01-x"), ("x-wakeline-project", "acme/api")]);

    let views = ["", "--by model --csv", "--by agent,month,project", "--since 2027-01-01"];
    insta::assert_snapshot!(
        views.map(|args| format!("$ report {args}\n{}", report(&gateway, "UTC", args).stdout)).join("\n")
    );
    let all = report(&gateway, "UTC", "--by model --json").json();
    let figures = "total since timezone sum/cost_usd sum/payable_usd sum/api_equivalent_usd sum/priced_requests items/1/cost_usd";
    assert_eq!(pick(&all, figures), json!([2, "2026-12-27", "UTC", "0.0048", "0.0027", "0.0021", 3, null]));
}

#[test]
fn a_period_or_a_zone_that_cannot_be_meant_is_refused() {
    let gateway = Gateway::start();
    for (zone, args, cause) in [
        ("UTC", "--since 01/02/2027", "a date such as"),
        ("UTC", "--since 2027-01-02T09:00", "a date such as"),
        ("UTC", "--since 2027-01-02 --until 2027-01-01", "after --until"),
        ("UTC", "--by day,month", "only one of"),
        ("UTC", "--timezone Mars/Olympus", "`Mars/Olympus` is no time zone"),
        ("Mars/Olympus", "", "TZ: `Mars/Olympus`"),
    ] {
        let output = report(&gateway, zone, args);
        assert!(output.code != 0 && output.stderr.contains(cause), "{output:?}");
    }
}
