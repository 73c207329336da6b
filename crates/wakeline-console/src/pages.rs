//! Pages, rendered on the server. They load nothing from another origin, and work without their script.

mod assets;
mod budgets;
mod calibration;
mod chart;
mod controls;
pub mod form;
mod glossary;
mod governance;
mod harnesses;
mod layout;
mod logs;
mod machines;
mod mcp_calls;
mod notices;
mod parts;
pub mod people;
mod period;
mod prices;
mod savings;
mod scores;
mod screen;
mod session;
mod sessions;
mod spend;
mod versions;
mod whereabouts;

use wakeline_core::SessionId;

pub use self::notices::{invitation, missing};
pub use self::screen::{Screen, respond};
use crate::access::{Capability, OTHERS_SESSIONS, SESSIONS, SPEND};
use crate::routes::{GET, Routes, Section};

const SESSIONS_PAGE: &str = "/admin/observability/agent-sessions";
pub const BUDGETS_PAGE: &str = "/admin/observability/budgets";
const LOGS_PAGE: &str = "/admin/observability/request-logs";

pub fn add(routes: &mut Routes) {
    use Capability::{AllSpend, HarnessUsage, RequestLogs, SessionScore};
    use Section::{Cost, Observability};
    let at = |name: &str| format!("/admin/observability/{name}");
    routes.page(GET, SESSIONS_PAGE, SESSIONS, sessions::page).in_menu(Observability, "Agent Sessions");
    routes.page(GET, &at("spend"), SPEND, spend::page).in_menu(Cost, "Spend");
    routes.page(GET, savings::PAGE, SPEND, savings::page).in_menu(Cost, "Savings");
    routes.page(GET, savings::sessions::PAGE, OTHERS_SESSIONS, savings::sessions::page);
    routes.page(GET, &at("agent-versions"), SPEND, versions::page).in_menu(Observability, "Agent versions");
    routes.page(GET, &at("scores"), SessionScore, scores::page).in_menu(Observability, "Scores");
    routes.page(GET, BUDGETS_PAGE, SPEND, budgets::page).in_menu(Cost, "Budgets");
    routes
        .page(GET, &at("agent-harnesses"), HarnessUsage, harnesses::page)
        .in_menu(Observability, "Agent harnesses");
    routes.page(GET, LOGS_PAGE, RequestLogs, logs::list).in_menu(Observability, "Request logs");
    routes.page(GET, &format!("{LOGS_PAGE}/{{id}}"), RequestLogs, logs::show);
    routes.page(GET, &at("mcp-calls"), RequestLogs, mcp_calls::page).in_menu(Observability, "MCP calls");
    routes.page(GET, "/admin/prices", AllSpend, prices::page).in_menu(Cost, "Prices");
    governance::add(routes);
    machines::add(routes);
    calibration::add(routes);
    routes.home_at("/");
    routes.home_at("/admin");
    assets::add(routes);
}

/// The explorer, with this session open over it.
fn session_link(id: SessionId) -> String {
    format!("{SESSIONS_PAGE}?session_id={id}")
}
