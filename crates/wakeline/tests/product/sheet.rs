//! What the explorer and a session's sheet say, in words.

use std::time::Duration;

use crate::support::*;

const PAGE: &str = "/admin/observability/agent-sessions";
const BOB: &str = "wl_bob_admin";

fn html(gateway: &Gateway, token: &str, query: &str) -> String {
    gateway.deployment.catch_up().unwrap();
    let call = gateway.anonymous("GET", &format!("{PAGE}?{query}"));
    call.header("authorization", &format!("Bearer {token}")).send().text().into()
}

/// The pieces of text, with `|` between them.
fn text(html: &str) -> String {
    let pieces = html.split('<').filter_map(|piece| Some(piece.split_once('>')?.1.trim()));
    pieces.filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join("|")
}

/// Of the latest session.
fn sheet(gateway: &Gateway, token: &str) -> String {
    let id = gateway.list("agent-sessions").pop().unwrap()["id"].clone();
    let page = html(gateway, token, &format!("session_id={}", id.as_str().unwrap()));
    text(&page[page.find("<div class=\"sheet\"").unwrap()..])
}

/// One of Bob's, which ends before the next begins.
fn session(gateway: &Gateway, replies: impl IntoIterator<Item = Reply>) {
    for reply in replies {
        gateway.provider.will(reply);
        gateway.anonymous("POST", "/v1/messages").header("x-api-key", "wl_bob_key").body(PROMPT).send();
    }
    gateway.clock.advance(Duration::from_mins(31));
}

fn with_peers(analysis: &str) -> Gateway {
    let gateway = Gateway::with(&format!(
        "{PROVIDERS}agent_analysis: {{ shadow_diagnostics_enabled: true, {analysis} }}"
    ));
    (0..6).for_each(|_| session(&gateway, [Reply::json(MESSAGE)]));
    gateway
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

#[test]
fn it_names_the_outcome_each_part_with_its_weight_and_every_version() {
    let gateway = with_peers("");
    session(&gateway, [Reply::json(MESSAGE)]);
    let versions = gateway.sessions().pop().unwrap()["report"]["versions"].clone();
    assert_has(
        &sheet(&gateway, ADMIN_TOKEN),
        &[
            "succeeded|finalized|Close",
            "Outcome|1.00|0.50|Cost rank|0.50|0.30|Active-time rank|0.50|0.20",
            "Overall|100%",
            "Reserved for output|128,000",
            "Report|1|Analyzer|1|Score policy|1|Pricing policy|1|Observation parser|1|Session boundary|1",
            &format!("Comparison snapshot|{}", versions["comparison_snapshot"].as_str().unwrap()),
        ],
    );
}

#[test]
fn an_unknown_outcome_is_assumed_and_a_missing_cost_gives_its_weight_away() {
    let gateway = with_peers("");
    let unpriced = MESSAGE_EVENTS[0].replace("claude-sonnet-4-6", "unlisted");
    session(&gateway, [Reply::stream([&unpriced])]);
    assert_has(
        &sheet(&gateway, ADMIN_TOKEN),
        &[
            "unknown|finalized|Close",
            "Assumed outcome|0.50|0.71|Cost rank|Not available|–|Active-time rank|0.50|0.29",
            "Data limits|",
        ],
    );
}

#[test]
fn a_rank_that_is_withheld_is_not_called_unavailable() {
    let gateway = with_peers("self_access_enabled: true");
    assert_has(&sheet(&gateway, BOB), &["Cost rank|Not available"]);
    session(&gateway, [Reply::json(MESSAGE)]);
    assert_has(&sheet(&gateway, BOB), &["Score|Score not shown", "Cost rank|Not shown|–"]);
}

#[test]
fn the_finish_reasons_add_up_to_the_requests() {
    let gateway = Gateway::start();
    let ending = |reason| Reply::json(&MESSAGE.replace("end_turn", reason));
    session(&gateway, ["end_turn", "max_tokens", "refusal", "pause_turn"].map(ending));
    let reasons = "Normal|1|Length-limited|1|Filtered|1|Paused|1|The length-limited cost $0.0021. Input: 1,300. Output: 50";
    assert_has(&sheet(&gateway, ADMIN_TOKEN), &[reasons]);
}

#[test]
fn a_section_that_is_switched_off_says_so_in_the_list_too() {
    let switches =
        "tokens cache context tools skills reliability outcomes finish_reasons".replace(' ', ": false, ");
    let gateway = with_peers(&format!("metrics: {{ {switches}: false }}"));
    assert_has(&text(&html(&gateway, ADMIN_TOKEN, "")), &["|1|Disabled|Disabled|"]);
    let titles = [
        "Tokens",
        "Cache",
        "Context",
        "Tools",
        "Skills",
        "Reliability",
        "Files and checks",
        "Finish reasons",
    ];
    let sheet = sheet(&gateway, ADMIN_TOKEN);
    titles.iter().for_each(|title| assert_has(&sheet, &[&format!("|{title}|Disabled")]));
}

#[test]
fn a_filter_from_a_link_stays_in_the_form() {
    let page = html(&Gateway::start(), ADMIN_TOKEN, "score_status=not_shown");
    assert_has(&page, &[r#"<option value="not_shown" selected>not shown"#]);
}
