//! From no sessions to an approval id, by command, page and API.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use wakeline_core::OwnerId;

use crate::support::*;

const API: &str = "/api/v1/admin/observability/calibration";
const PAGE: &str = "/admin/observability/calibration";
/// What a hundred turns cost.
const EXPORT: &str = "usage_date_utc,model,cost_usd\n2026-12-28,Claude Sonnet 4.6,0.21\n";
/// Sessions that are all alike rank at a half, and so score 100 × √0.5.
const SCORE: &str = "70.7";

fn add_sessions(gateway: &Gateway, count: usize) {
    for number in 0..count {
        gateway.turn(&[("x-wakeline-session-id", &format!("s{number}"))]);
    }
    gateway.clock.advance(Duration::from_secs(31 * 60));
    gateway.deployment.catch_up().unwrap();
}

fn ids(sample: &Value) -> Vec<&str> {
    sample["items"].as_array().unwrap().iter().map(|item| item["id"].as_str().unwrap()).collect()
}

fn with_token(gateway: &Gateway, method: &str, path: &str, token: &str) -> Call {
    gateway.anonymous(method, path).header("authorization", &format!("Bearer {token}"))
}

/// What `actor` did to the calibration, the latest first.
fn audited(gateway: &Gateway, actor: &str) -> String {
    let log = with_token(gateway, "GET", "/api/v1/admin/audit-log", ADMIN_TOKEN).send().json();
    let own = log["items"].as_array().unwrap().iter().filter(|entry| entry["actor"] == actor);
    own.filter_map(|entry| entry["action"].as_str()?.strip_prefix("calibration."))
        .collect::<Vec<_>>()
        .join(" ")
}

struct Browser<'a> {
    gateway: &'a Gateway,
    cookie: String,
}

impl<'a> Browser<'a> {
    fn sign_in(gateway: &'a Gateway) -> Self {
        let ada = OwnerId::of_user("ada@example.com");
        let link = wakeline_console::new_link(&gateway.deployment.store, ada, gateway.clock.now()).unwrap();
        let response = gateway.anonymous("GET", &link).send();
        Self { gateway, cookie: response.header("set-cookie").unwrap().split(';').next().unwrap().into() }
    }

    fn call(&self, method: &str, path: &str) -> Call {
        self.gateway.anonymous(method, path).header("cookie", &self.cookie)
    }

    fn page(&self) -> String {
        self.call("GET", PAGE).send().text().into()
    }
}

/// Sends one of the page's forms, in that form's encoding.
fn submit(call: Call, form: &str, fields: &[(&str, &str)]) -> Message {
    let (kind, body) = if form == "prices" {
        let part = |(name, value): &(&str, &str)| {
            format!("--cut\r\ncontent-disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n")
        };
        ("multipart/form-data; boundary=cut", fields.iter().map(part).collect::<String>() + "--cut--\r\n")
    } else {
        let pairs: Vec<_> = fields.iter().map(|(name, value)| format!("{name}={value}")).collect();
        ("application/x-www-form-urlencoded", pairs.join("&"))
    };
    call.header("content-type", kind).body(body).send()
}

#[test]
fn the_command_leads_from_nothing_to_an_id_that_turns_scores_on() {
    let (gateway, home) = (Gateway::start(), Home::new());
    let run = |args: &[&str]| home.run_with(&gateway.config_path(), &[&["calibrate"], args].concat());
    let says = |args: &[&str], text: &str| {
        let output = run(args);
        assert!(
            output.code == 0 && output.stdout.contains(text) && !output.stdout.contains(SCORE),
            "{output:?}"
        );
    };
    says(&[], "Review 100 more sessions");
    add_sessions(&gateway, 100);
    says(&[], "94 of 100 reported sessions scored");
    says(&["sample"], "ada@example.com");
    let sample = run(&["sample", "--json"]).json();
    assert_eq!(sample, gateway.admin("calibration/sample").json());

    let ids = ids(&sample);
    says(&[&["mark", "right"], &ids[6..]].concat(), "Review 6 more sessions");
    says(&[&["mark", "wrong"], &ids[..6]].concat(), "At most 5% may be wrong");
    says(&["mark", "right", ids[0]], "Session grouping: passes");
    let day = ["prices", "--provider", "anthropic", "--from", "2026-12-28", "--to", "2026-12-28"];
    says(&[&day[..], &["--total", "$0.25"]].concat(), "16.00% apart");
    says(&[], "3 of 4 reviews pass");
    says(&["prices", "--provider", "anthropic", "--forget"], "Compare a period");
    home.write("costs.csv", EXPORT);
    says(&["prices", "--provider", "Anthropic", "--csv", "costs.csv"], "All four reviews pass");

    let approved = run(&["--json"]).json();
    let id = approved["approval_id"].as_str().unwrap();
    assert_eq!([&run(&["--json"]).json(), &gateway.admin("calibration").json()], [&approved; 2]);
    assert!(!approved.to_string().contains(SCORE));

    let printed = run(&[]).stdout;
    let lines = printed.rsplit_once("\n\n").unwrap().1;
    let settings = format!("agent_analysis:\n  shadow_diagnostics_enabled: true\n{lines}");
    assert!(settings.contains(id));
    let listed = || home.run_with(&gateway.config_path(), &["sessions", "--json"]).stdout;
    assert!(!listed().contains(SCORE));
    fs::write(gateway.config_path(), config_text(&format!("{PROVIDERS}{settings}"), &gateway.provider))
        .unwrap();
    assert!(listed().contains(SCORE));
    says(&[], &format!("Approved as {id}. Scores are shown."));

    assert!(run(&["restart"]).stderr.contains("--yes"));
    says(&["restart", "--yes", "--since", "2026-12-29"], &format!("as {id}."));
    says(&["sample"], "nothing to review");
    let steps = "restarted approved compared comparison_dropped compared marked marked marked";
    assert_eq!(audited(&gateway, "command line"), steps);
}

#[test]
fn the_page_leads_to_an_id() {
    let gateway = Gateway::start();
    let browser = Browser::sign_in(&gateway);
    let send = |form: &str, fields: &[(&str, &str)]| {
        submit(browser.call("POST", &format!("{PAGE}/{form}")), form, fields).status()
    };
    assert_eq!((send("approval", &[]), &gateway.admin("calibration").json()["record"]), (303, &Value::Null));
    add_sessions(&gateway, 100);
    let page = browser.page();
    let names = page.split("type=\"radio\" name=\"").skip(1).step_by(2);
    let marks: Vec<_> = names.map(|rest| (rest.split('"').next().unwrap(), "right")).collect();
    assert_eq!(send("marks", &marks), 303);
    assert_eq!(
        send("prices", &[("provider", "anthropic"), ("from", ""), ("total", ""), ("csv", EXPORT)]),
        303
    );
    assert!(browser.page().contains("Ready to approve"));
    assert_eq!(gateway.admin("calibration").json()["approval_id"], Value::Null);
    assert_eq!(send("approval", &[]), 303);
    let (status, page) = (gateway.admin("calibration").json(), browser.page());
    assert!(page.contains(&format!("calibration_approval_id: {}", status["approval_id"].as_str().unwrap())));
    assert!(!page.contains(SCORE));
}

#[test]
fn the_api_leads_to_an_id_and_says_what_is_wrong_with_a_figure() {
    let gateway = Gateway::start();
    add_sessions(&gateway, 100);
    let post = |path: &str, body: &str| {
        let call = with_token(&gateway, "POST", &format!("{API}/{path}"), ADMIN_TOKEN);
        call.header("content-type", "application/json").body(body).send()
    };
    for (figure, message) in [
        (json!({"provider": "antropic", "csv": EXPORT}), "These served requests: anthropic"),
        (json!({"provider": "anthropic", "total": "1"}), "give both `from` and `to`"),
        (json!({"provider": "anthropic", "total": "1", "csv": EXPORT}), "either a total or a CSV file"),
        (
            json!({"provider": "anthropic", "from": "2026-12-01", "to": "2026-12-02", "csv": EXPORT}),
            "no rows",
        ),
        (json!({"provider": "anthropic", "from": "1/2/2026", "csv": EXPORT}), "`from` is invalid"),
        (json!({"provider": "anthropic", "csv": "date,cost\n2026-12-28,lots"}), "line 2"),
    ] {
        let response = post("prices", &figure.to_string());
        assert!(response.status() == 400 && response.text().contains(message), "{}", response.text());
    }
    let figure = json!({"provider": "anthropic", "csv": EXPORT});
    assert_eq!(post("prices", &figure.to_string()).json()["checks"][3]["passes"], true);
    let sample = gateway.admin("calibration/sample").json();
    let marks: Value = ids(&sample).iter().map(|id| json!({"session_id": id, "verdict": "right"})).collect();
    assert_eq!(post("marks", &json!({"marks": marks}).to_string()).json()["passes"], true);
    assert!(post("approval", "").json()["approval_id"].is_string());
    post("approval", "");
    assert_eq!(audited(&gateway, "ada@example.com"), "approved marked compared");
}

#[test]
fn only_platform_admins_calibrate_and_only_while_analysis_is_shown() {
    let statuses = |gateway: &Gateway, token: &str| {
        let reads = [API.into(), format!("{API}/sample"), PAGE.into()];
        let mut all = reads.map(|path| with_token(gateway, "GET", &path, token).send().status()).to_vec();
        for (base, form) in
            [API, PAGE].iter().flat_map(|base| ["marks", "prices", "approval"].map(|form| (base, form)))
        {
            all.push(
                submit(with_token(gateway, "POST", &format!("{base}/{form}"), token), form, &[]).status(),
            );
        }
        all
    };
    let open_to_teams = Gateway::with(&format!(
        "{PROVIDERS}agent_analysis: {{ calibrated_score_enabled: true, calibration_approval_id: a, team_admin_enabled: true }}
teams: [{{ id: t, name: T }}]
users:
  - {{ email: ada@example.com, platform_admin: true, admin_tokens: [{ADMIN_TOKEN}] }}
  - {{ email: lead@example.com, membership: {{ team: t, role: owner }}, admin_tokens: [wl_lead_admin] }}"
    ));
    let sessions =
        with_token(&open_to_teams, "GET", "/admin/observability/agent-sessions", "wl_lead_admin").send();
    assert!(sessions.status() == 200 && !sessions.text().contains(PAGE));
    assert!(with_token(&open_to_teams, "GET", PAGE, ADMIN_TOKEN).send().text().contains("Scores are shown"));
    assert_eq!(statuses(&open_to_teams, ADMIN_TOKEN)[..3], [200; 3]);
    assert_eq!(statuses(&open_to_teams, "wl_lead_admin"), [403; 9]);
    assert_eq!(statuses(&open_to_teams, ""), [401; 9]);

    let hidden = Gateway::with(&format!("{PROVIDERS}agent_analysis:"));
    assert_eq!(statuses(&hidden, ADMIN_TOKEN), [403; 9]);
    let refused = Home::new().run_with(&hidden.config_path(), &["calibrate", "sample"]);
    assert!(refused.code == 1 && refused.stderr.contains("shadow_diagnostics_enabled"), "{refused:?}");
}
