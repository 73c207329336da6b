//! Pages, rendered on the server. They load nothing from another origin, and work without their script.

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
mod parts;
pub mod people;
mod period;
mod prices;
mod savings;
mod scores;
mod session;
mod sessions;
mod spend;
mod versions;
mod whereabouts;

use axum::http::{Method, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use maud::{Markup, html};

use crate::access::{Capability, OTHERS_SESSIONS, SESSIONS, SPEND, Viewer};
use crate::failure::Failure;
use crate::routes::{Incoming, Routes};

const SESSIONS_PAGE: &str = "/admin/observability/agent-sessions";
pub const BUDGETS_PAGE: &str = "/admin/observability/budgets";
const LOGS_PAGE: &str = "/admin/observability/request-logs";
const STYLE_PATH: &str = "/admin/style.css";
const SCRIPT_PATH: &str = "/admin/console.js";

/// What a page's handler gives.
pub enum Screen {
    Page {
        title: String,
        content: Markup,
        sheet: Option<Markup>,
    },
    Redirect(String),
    /// A page that shows why one of its forms was refused.
    Refused(StatusCode, Box<Screen>),
    /// A whole response, for one that sets a cookie.
    Raw(Box<Response>),
}

impl Screen {
    pub fn page(title: &str, content: Markup) -> Self {
        Self::Page { title: title.into(), content, sheet: None }
    }
}

pub fn add(routes: &mut Routes) {
    const GET: Method = Method::GET;
    routes.page(GET, SESSIONS_PAGE, SESSIONS, sessions::page).in_menu("Observability", "Agent Sessions");
    routes.page(GET, "/admin/observability/spend", SPEND, spend::page).in_menu("Cost", "Spend");
    routes.page(GET, savings::PAGE, SPEND, savings::page).in_menu("Cost", "Savings");
    routes.page(GET, savings::sessions::PAGE, OTHERS_SESSIONS, savings::sessions::page);
    routes
        .page(GET, "/admin/observability/agent-versions", SPEND, versions::page)
        .in_menu("Observability", "Agent versions");
    routes
        .page(GET, "/admin/observability/scores", Capability::SessionScore, scores::page)
        .in_menu("Observability", "Scores");
    routes.page(GET, BUDGETS_PAGE, SPEND, budgets::page).in_menu("Cost", "Budgets");
    routes
        .page(GET, "/admin/observability/agent-harnesses", Capability::HarnessUsage, harnesses::page)
        .in_menu("Observability", "Agent harnesses");
    routes.page(GET, LOGS_PAGE, Capability::RequestLogs, logs::list).in_menu("Observability", "Request logs");
    routes.page(GET, &format!("{LOGS_PAGE}/{{id}}"), Capability::RequestLogs, logs::show);
    routes
        .page(GET, "/admin/observability/mcp-calls", Capability::RequestLogs, logs::mcp_calls)
        .in_menu("Observability", "MCP calls");
    routes.page(GET, "/admin/prices", Capability::AllSpend, prices::page).in_menu("Cost", "Prices");
    governance::add(routes);
    machines::add(routes);
    calibration::add(routes);
    routes.home_at("/");
    routes.home_at("/admin");
    routes.public(GET, STYLE_PATH, |_, _| {
        Ok(asset("text/css; charset=utf-8", include_str!("../assets/style.css")))
    });
    routes.public(GET, SCRIPT_PATH, |_, _| {
        Ok(asset("text/javascript; charset=utf-8", include_str!("../assets/console.js")))
    });
}

pub fn respond(
    screen: Result<Screen, Failure>,
    viewer: Option<&Viewer>,
    routes: &Routes,
    incoming: &Incoming,
) -> Response {
    let status = screen.as_ref().map_or_else(|failure| failure.status().0, |_| StatusCode::OK);
    match screen.unwrap_or_else(|failure| explain(&failure, viewer, incoming)) {
        Screen::Raw(response) => *response,
        Screen::Refused(status, page) => {
            (status, respond(Ok(*page), viewer, routes, incoming)).into_response()
        }
        Screen::Redirect(path) => Redirect::to(&path).into_response(),
        Screen::Page { title, content, sheet } => {
            let sidebar = viewer.map(|viewer| layout::sidebar(viewer, routes, incoming.parts.uri.path()));
            (status, Html(layout::document(&title, sidebar, content, sheet).into_string())).into_response()
        }
    }
}

fn explain(failure: &Failure, viewer: Option<&Viewer>, incoming: &Incoming) -> Screen {
    let query = incoming.parts.uri.query().filter(|_| viewer.is_some() && incoming.parts.method.is_safe());
    if let (Failure::BadRequest(_), Some(query)) = (failure, query) {
        const TITLE: &str = "Check the filters";
        let content = html! { section.notice { h1 { (TITLE) } (form::problem(failure)) (controls::to_correct(incoming, query)) } };
        return Screen::page(TITLE, content);
    }
    let needs_link = matches!(
        failure,
        Failure::SignedOut | Failure::SpentLink | Failure::NotSignedIn(_) | Failure::TooMany(_)
    );
    let title =
        if needs_link { "Sign in" } else { failure.status().0.canonical_reason().unwrap_or_default() };
    let content = html! {
        section.notice {
            h1 { (title) }
            @if !matches!(failure, Failure::SignedOut) { (form::problem(failure)) }
            @if needs_link {
                (people::sign_in_form(incoming))
                p.note { "No password? Ask an admin for a sign-in link, or run this where Wakeline runs:" }
                pre { "wakeline open" }
            }
        }
    };
    Screen::page(title, content)
}

pub fn invitation(token: &str) -> Response {
    let content = maud::html! {
        form.notice {
            h1 { "Welcome to Wakeline" }
            p { "This link signs you in once. You can then set a password on your Account page." }
            input type="hidden" name="token" value=(token);
            .buttons { button.primary { "Sign in" } }
        }
    };
    Html(layout::document("Sign in", None, content, None).into_string()).into_response()
}

pub fn missing(status: StatusCode) -> Response {
    let content = html! { section.notice { h1 { "There is no such page" } p { a href="/admin" { "Go to the console" } } } };
    (status, Html(layout::document("No such page", None, content, None).into_string())).into_response()
}

/// Its link has a hash of its content, so browsers may keep it.
fn asset(kind: &'static str, content: &'static str) -> Response {
    ([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "max-age=31536000, immutable")], content)
        .into_response()
}
