//! The admin API. Pages call the same functions.

pub mod budgets;
pub mod calibration;
pub mod export;
pub mod harnesses;
pub mod identities;
pub mod logs;
pub mod people;
pub mod prices;
pub mod query;
pub mod savings;
pub mod sessions;
pub mod spend;
pub mod trends;

use schemars::JsonSchema;
use serde::Serialize;

pub use self::query::{ById, PageQuery, paging};
use crate::access::{Capability, OTHERS_SESSIONS, SESSIONS, SPEND};
use crate::failure::Failure;
use crate::routes::{Call, GET, Nothing, Routes};

pub const OBSERVABILITY: &str = "/api/v1/admin/observability";

pub fn add(routes: &mut Routes) {
    use Capability::{Account, AllSpend, HarnessUsage, RequestLogs, SessionScore};
    let at = |path: &str| format!("{OBSERVABILITY}/{path}");
    routes.api(GET, "/api/v1/auth/session", Account, "Who is signed in, and what they may do", signed_in);
    routes.api(GET, &at("agent-sessions"), SESSIONS, "List sessions", sessions::list);
    routes.download(&at("agent-sessions.csv"), SESSIONS, "Export up to 10,000 sessions as CSV", export::csv);
    routes.download(
        &at("agent-sessions.json"),
        SESSIONS,
        "Export up to 10,000 sessions as JSON",
        export::json,
    );
    routes.api(
        GET,
        &at("agent-sessions/{id}"),
        SESSIONS,
        "A session with its report, requests and activity",
        sessions::show,
    );
    routes.api(GET, &at("request-logs"), RequestLogs, "List request logs", logs::list);
    routes.api(GET, &at("request-logs/{id}"), RequestLogs, "A request log", logs::show);
    routes.api(GET, &at("mcp-calls"), RequestLogs, "List calls through the MCP proxy", logs::mcp_calls);
    routes.api(GET, &at("harness-usage"), HarnessUsage, "Use by agent and version", harnesses::usage);
    routes.api(GET, &at("spend"), SPEND, "Spend over a period", spend::report);
    routes.api(GET, &at("savings"), SPEND, "Findings ranked by avoidable cost", savings::ranked);
    routes.api(
        GET,
        &at("savings/sessions"),
        OTHERS_SESSIONS,
        "Sessions' findings, the dearest first",
        savings::sessions,
    );
    routes.api(GET, &at("agent-versions"), SPEND, "Regressions by agent version", trends::versions);
    routes.api(GET, &at("scores"), SessionScore, "How scores are spread", trends::scores);
    routes.api(GET, &at("prices"), AllSpend, "Price catalogs, and models with no price", prices::overview);
    budgets::add(routes);
    calibration::add(routes);
}

#[derive(Serialize, JsonSchema)]
struct SignedIn {
    email: String,
    capabilities: Vec<Capability>,
}

fn signed_in(call: &Call<'_>, _: Nothing) -> Result<SignedIn, Failure> {
    Ok(SignedIn {
        email: call.viewer.user.name.to_string(),
        capabilities: call.viewer.capabilities.iter().collect(),
    })
}
