//! What the API is asked.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use serde_json::{Value, json};

use super::{Credentials, PASSWORD};
use crate::first_format::KIM;
use crate::first_format::answers::{Exchange, Question};
use crate::support::*;

const API: &str = "/api/v1/admin";
const SESSIONS: &str = "observability/agent-sessions";
const VIEWS: &str = "
    users service-accounts teams keys audit-log identities observability/mcp-calls observability/budgets
    observability/alerts observability/harness-usage observability/agent-versions observability/scores
    observability/prices observability/savings/sessions
    observability/savings?by=fix observability/savings?by=team observability/savings?by=project
    observability/spend?by=day observability/spend?by=model observability/spend?by=user observability/spend?by=team
    observability/spend?by=project observability/spend?by=agent observability/spend?by=tag
    observability/request-logs?page_size=200 observability/request-logs?page_size=200&page=2
    observability/request-logs?outcome=failed";
/// Each reads another index or summary.
const SEARCHES: &str = "
    sort=cost sort=score sort=requests sort=active_time harness=codex owner=marco@example.com team=payments
    model=claude-sonnet-4-6 tag=kind%3Dbugfix outcome=failed confidence=high group=acme bypasses_gateway=true";
const FIGURES: &str = "
    sessions { count previousCount trend { bucketStart count } } agents { count trend { count } } tokens { count }
    cost { current { payableUsd apiEquivalentUsd complete requests sessionsWithoutRequests } }
    topUsers { user { name } sessionCount agentCount } bypassingAgents { agentType identityId sessionCount }";

/// `joined` has the ids that lead to another session.
pub fn record(address: SocketAddr, credentials: &Credentials, joined: BTreeSet<String>) -> Vec<Exchange> {
    let view = |path: &str| Question::get(&format!("{API}/{path}"), ADMIN_TOKEN).record(address);
    let list = view(&format!("{SESSIONS}?page_size=200"));
    let sessions = list.answer["items"].as_array().unwrap();
    let sources = sessions.iter().flat_map(|session| session["sources"].as_array().unwrap());
    assert_eq!(BTreeSet::from_iter(sources.map(Value::to_string)).len(), 5);
    let is_routine = |session: &&Value| session["external_session_id"].to_string().contains("routine-");
    let detailed =
        sessions.iter().filter(|session| !is_routine(session)).chain(sessions.iter().find(is_routine));
    let ids = detailed.map(|session| session["id"].as_str().unwrap().to_owned()).chain(joined);

    let mut exchanges = Vec::from_iter(ids.map(|id| view(&format!("{SESSIONS}/{id}"))));
    exchanges
        .extend(SEARCHES.split_whitespace().map(|query| view(&format!("{SESSIONS}?page_size=5&{query}"))));
    exchanges.extend(VIEWS.split_whitespace().map(view));
    // The rest of these two is worked out when they are read.
    let [mut status, mut sample] =
        ["observability/calibration", "observability/calibration/sample"].map(view);
    keep_only(&mut status.answer, &["record"]);
    sample.answer["items"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|item| keep_only(item, &["id", "verdict"]));
    exchanges.extend([list, status, sample]);

    let governance = ["LAST_24_HOURS", "LAST_30_DAYS"].map(|timeframe| {
        let query = format!("{{ group(fullPath: \"acme\") {{ aiGovernanceMetrics(timeframe: {timeframe}) {{ {FIGURES} }} }} }}");
        Question::post("/api/graphql", ADMIN_TOKEN, json!({"query": query}).to_string())
    });
    let who = |token| Question::get("/api/v1/auth/session", token);
    let ways_in = [
        who(&credentials.admin_token),
        Question { credential: ("cookie".into(), credentials.cookie.clone()), ..who("") },
        Question::get("/api/v1/agents/me", &credentials.service_key),
        Question::post("/admin/sign-in", "", format!("email={KIM}&password={PASSWORD}")),
    ];
    exchanges.extend(governance.into_iter().chain(ways_in).map(|question| question.record(address)));
    exchanges
}

fn keep_only(object: &mut Value, names: &[&str]) {
    *object = names.iter().map(|name| (*name, object.as_object().unwrap()[*name].clone())).collect();
}
