//! The admin API and the pages. Both show the same [`view`]s, behind the same access rules.

mod access;
mod api;
pub mod calibration;
mod failure;
mod forgery;
mod pages;
mod query;
mod sign_in;
pub mod view;
pub mod words;

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderValue, header};
use axum::response::{Redirect, Response};
use axum::routing::{get, post};
use wakeline_analysis::report::Policy;
use wakeline_core::Clock;
use wakeline_store::Store;

pub use crate::access::{Directory, User, Visibility};
use crate::failure::Failure;
pub use crate::sign_in::new_link;

pub const SESSIONS_PAGE: &str = "/admin/observability/agent-sessions";
const API: &str = "/api/v1/admin/observability";

pub struct Console {
    pub store: Arc<Store>,
    pub clock: Clock,
    pub directory: Directory,
    /// `None` when analysis is off.
    pub policy: Option<Policy>,
    pub visibility: Visibility,
    /// Whether browsers reach the console over HTTPS, so that its cookie may insist on that.
    pub behind_tls: bool,
}

type State = axum::extract::State<Arc<Console>>;

impl Console {
    pub fn router(self) -> Router {
        Router::new()
            .route(&format!("{API}/agent-sessions"), get(api::list_sessions))
            .route(&format!("{API}/agent-sessions/{{id}}"), get(api::show_session))
            .route(&format!("{API}/request-logs"), get(api::list_request_logs))
            .route(&format!("{API}/request-logs/{{id}}"), get(api::show_request_log))
            .route(&format!("{API}/mcp-calls"), get(api::list_mcp_calls))
            .merge(calibration::routes())
            .route("/", get(Redirect::to(SESSIONS_PAGE)))
            .route("/admin", get(Redirect::to(SESSIONS_PAGE)))
            .route(SESSIONS_PAGE, get(pages::sessions))
            .route(sign_in::LINK_PATH, get(sign_in::follow_link))
            .route("/admin/sign-out", post(sign_in::sign_out))
            .route(pages::STYLE_PATH, get(pages::style))
            .route("/healthz", get("ok"))
            .route("/readyz", get(ready))
            .fallback(async || {
                Failure::NotFound("There is nothing at this path. Model traffic goes under /v1.")
            })
            .layer(axum::middleware::map_response(with_safety_headers))
            .with_state(Arc::new(self))
    }

    fn lens(&self) -> view::Lens {
        view::Lens::new(self.policy.as_ref(), self.visibility)
    }

    /// Runs a query on a thread that may block.
    async fn ask<T: Send + 'static>(
        self: &Arc<Self>,
        query: impl FnOnce(&Self) -> wakeline_store::Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let console = self.clone();
        let answer =
            tokio::task::spawn_blocking(move || query(&console).map_err(|error| error.to_string())).await;
        answer.unwrap_or_else(|error| Err(error.to_string())).map_err(|cause| {
            tracing::error!("a console query failed: {cause}");
            Failure::Unavailable
        })
    }
}

async fn ready(console: State) -> Result<&'static str, Failure> {
    console.ask(|console| console.store.ping()).await.map(|()| "ok")
}

async fn with_safety_headers(mut response: Response) -> Response {
    let policy = "default-src 'none'; style-src 'self'; img-src 'self' data:; form-action 'self'; base-uri 'none'; \
                  frame-ancestors 'none'";
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
