//! Exports, sums and the API's description.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::*;

fn column(report: &Value, field: &str) -> Value {
    report["items"].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[test]
fn an_export_has_what_the_filters_find_and_no_formula() {
    let gateway = Gateway::start();
    gateway.turn(&[
        ("x-wakeline-session-id", "=1+1"),
        ("x-wakeline-agent", "@é,\"x"),
        ("x-wakeline-tags", "-a=1; +b=2"),
    ]);
    gateway.turn(&[]);
    let csv = gateway.admin("agent-sessions.csv?tag=-a");
    let lines: Vec<_> = csv.text().lines().collect();
    assert!(lines.len() == 2 && lines[0].starts_with("\u{feff}id,external_session_id,"));
    assert!(
        lines[1].contains(",'=1+1,")
            && lines[1].contains(r#","'@é,""x",claude-sonnet-4-6,'+b=2;' -a=1,open,,1,1,0.0021,,100,"#),
        "{}",
        lines[1]
    );
    assert_eq!(gateway.admin("agent-sessions.json").json(), gateway.admin("agent-sessions").json()["items"]);
}

#[test]
fn spend_adds_up_under_every_grouping() {
    let gateway = Gateway::start();
    gateway.turn(&[
        ("x-wakeline-project", "acme/calc"),
        ("x-wakeline-tags", "a=1; b=2"),
        ("user-agent", "codex_exec/1.0"),
    ]);
    gateway.clock.advance(Duration::from_hours(8 * 24));
    for project in ["/home/ada/calc", "https://token@example.com/acme/calc"] {
        gateway.turn(&[
            ("x-wakeline-project", project),
            ("x-wakeline-tags", "a=1"),
            ("user-agent", "codex_exec/1.1"),
        ]);
    }
    gateway.provider.will(Reply::json(&MESSAGE.replace("claude-sonnet-4-6", "unlisted")));
    gateway.post("/v1/messages", PROMPT).header("x-wakeline-key", "wl_bob_key").send();

    for (by, names, costs) in [
        ("day", json!(["2026-12-28", "2027-01-05"]), json!(["0.0021", "0.0042"])),
        ("user", json!(["ada@example.com", "bob@example.com"]), json!(["0.0063", null])),
        ("project", json!([null, "acme/calc"]), json!(["0.0042", "0.0021"])),
        ("tag", json!(["a=1", "b=2", null]), json!(["0.0063", "0.0021", null])),
        ("model", json!(["claude-sonnet-4-6", "unlisted"]), json!(["0.0063", null])),
    ] {
        let report = gateway.admin(&format!("spend?by={by}")).json();
        assert_eq!([column(&report, "name"), column(&report, "cost_usd")], [names, costs]);
        assert_eq!(
            json!([
                report["sum"]["cost_usd"],
                report["sum"]["requests"],
                report["sum"]["spend"]["priced_requests"]
            ]),
            json!(["0.0063", 4, 3])
        );
    }
    assert_eq!(gateway.admin("spend?days=1&until=2026-12-28").json()["sum"]["requests"], 1);
    let [week, month] = ["7d", "31d"]
        .map(|range| gateway.admin(&format!("harness-usage?range={range}")).json()["items"][0].clone());
    assert_eq!(
        json!([week["name"], week["daily_requests"], month["requests"], month["versions"][1]["name"]]),
        json!(["codex", [0, 0, 0, 0, 0, 0, 2], 3, "1.0"])
    );
    assert_eq!(
        gateway.admin("prices").json()["unpriced"],
        json!([{"provider": "anthropic", "model": "unlisted", "requests": 1}])
    );
}

#[test]
fn the_description_has_every_api_route_and_resolves() {
    let response = Gateway::start().anonymous("GET", "/api/openapi.json").send();
    let document = response.json();
    for (method, path) in
        wakeline_console::routes().into_iter().filter(|(_, path)| path.starts_with("/api/v1"))
    {
        assert!(document["paths"][&path][method.to_lowercase()]["summary"].is_string(), "{method} {path}");
    }
    let targets: Vec<_> =
        response.text().split("\"$ref\":\"#").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert!(targets.len() > 50 && targets.iter().all(|target| document.pointer(target).is_some()));
}
