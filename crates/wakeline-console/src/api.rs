//! The admin API. Pages call the same functions.

pub mod budgets;
pub mod calibration;
pub mod export;
pub mod identities;
pub mod logs;
pub mod people;
pub mod savings;
pub mod sessions;
pub mod trends;
pub mod usage;

use axum::http::Method;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_store::Paging;

use crate::access::{Capability, OTHERS_SESSIONS, SESSIONS, SPEND};
use crate::failure::Failure;
use crate::routes::{Call, Nothing, Routes};

pub const OBSERVABILITY: &str = "/api/v1/admin/observability";
const DEFAULT_PAGE_SIZE: u64 = 50;
const MAX_PAGE_SIZE: u64 = 200;

pub fn add(routes: &mut Routes) {
    let at = |path: &str| format!("{OBSERVABILITY}/{path}");
    routes.api(
        Method::GET,
        "/api/v1/auth/session",
        Capability::Account,
        "Who is signed in, and what they may do",
        signed_in,
    );
    routes.api(Method::GET, &at("agent-sessions"), SESSIONS, "List sessions", sessions::list);
    routes.download(&at("agent-sessions.csv"), SESSIONS, "Export up to 10,000 sessions as CSV", export::csv);
    routes.download(
        &at("agent-sessions.json"),
        SESSIONS,
        "Export up to 10,000 sessions as JSON",
        export::json,
    );
    routes.api(
        Method::GET,
        &at("agent-sessions/{id}"),
        SESSIONS,
        "A session with its report, requests and activity",
        sessions::show,
    );
    routes.api(Method::GET, &at("request-logs"), Capability::RequestLogs, "List request logs", logs::list);
    routes.api(Method::GET, &at("request-logs/{id}"), Capability::RequestLogs, "A request log", logs::show);
    routes.api(
        Method::GET,
        &at("mcp-calls"),
        Capability::RequestLogs,
        "List calls through the MCP proxy",
        logs::mcp_calls,
    );
    routes.api(
        Method::GET,
        &at("harness-usage"),
        Capability::HarnessUsage,
        "Use by agent and version",
        usage::harnesses,
    );
    routes.api(Method::GET, &at("spend"), SPEND, "Spend over a period", usage::spend);
    routes.api(Method::GET, &at("savings"), SPEND, "Findings ranked by avoidable cost", savings::ranked);
    routes.api(
        Method::GET,
        &at("savings/sessions"),
        OTHERS_SESSIONS,
        "Sessions' findings, the dearest first",
        savings::sessions,
    );
    routes.api(Method::GET, &at("agent-versions"), SPEND, "Regressions by agent version", trends::versions);
    routes.api(Method::GET, &at("scores"), Capability::SessionScore, "How scores are spread", trends::scores);
    routes.api(
        Method::GET,
        &at("prices"),
        Capability::AllSpend,
        "Price catalogs, and models with no price",
        usage::prices,
    );
    budgets::add(routes);
    calibration::add(routes);
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ById {
    pub id: String,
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

pub fn paging(page: Option<u64>, page_size: Option<u64>) -> Result<Paging, Failure> {
    Ok(Paging {
        page: within("page", page, 1, u32::MAX.into())?.unwrap_or(1),
        page_size: within("page_size", page_size, 1, MAX_PAGE_SIZE)?.unwrap_or(DEFAULT_PAGE_SIZE),
    })
}

fn within(name: &str, number: Option<u64>, min: u64, max: u64) -> Result<Option<u64>, Failure> {
    match number {
        Some(number) if number < min || number > max => {
            Err(Failure::BadRequest(format!("`{name}` must be a whole number from {min} to {max}.")))
        }
        _ => Ok(number),
    }
}
