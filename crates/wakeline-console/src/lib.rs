//! The admin API and the pages. Both show the same [`view`]s, behind the same access rules.

mod access;
mod agents;
mod api;
pub mod calibration;
mod connect;
mod directory;
mod failure;
mod governance;
mod graphql;
mod hooks;
mod pages;
mod routes;
mod sign_in;
pub mod uploads;
pub mod view;
pub mod words;

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderValue, Uri, header};
use axum::response::{IntoResponse, Response};
use wakeline_analysis::budgets::Budgets;
use wakeline_analysis::report::Policy;
use wakeline_core::Clock;
use wakeline_store::Store;

pub use crate::access::{Visibility, bearer};
pub use crate::agents::{Agents, Me};
pub use crate::api::export::inert as inert_cell;
pub use crate::connect::{KeyGrant, KeyRequest, Offer, Offers};
pub use crate::directory::Directory;
use crate::failure::Failure;
pub use crate::hooks::{HookBatch, HookEvent, HookReceipt};
pub use crate::pages::BUDGETS_PAGE;
use crate::routes::{Incoming, Routes};
pub use crate::sign_in::address::Proxies;
pub use crate::sign_in::new_link;
pub use crate::sign_in::oidc::{Oidc, Transport};
pub use crate::sign_in::password::Passwords;

pub struct Console {
    pub store: Arc<Store>,
    pub clock: Clock,
    pub directory: Arc<Directory>,
    pub budgets: Arc<Budgets>,
    pub agents: Agents,
    pub passwords: Passwords,
    pub oidc: Option<Oidc>,
    /// `None` when analysis is off.
    pub policy: Option<Policy>,
    pub visibility: Visibility,
    /// Where browsers reach the console, if that is configured.
    pub public_url: Option<String>,
    pub has_tls: bool,
}

impl Console {
    fn url(&self, incoming: &Incoming) -> String {
        let host = incoming.parts.headers.get(header::HOST).and_then(|host| host.to_str().ok());
        self.public_url
            .clone()
            .unwrap_or_else(|| format!("{}://{}", self.scheme(), host.unwrap_or("localhost")))
    }

    /// The one that browsers use.
    fn scheme(&self) -> &'static str {
        let is_secure = self.public_url.as_ref().map_or(self.has_tls, |url| url.starts_with("https:"));
        if is_secure { "https" } else { "http" }
    }

    pub fn router(self) -> Router {
        let router = table().router(self);
        let refuse = |uri: Uri, failure: Failure| match uri.path().starts_with("/admin/") {
            true => pages::missing(failure.status().0),
            false => failure.into_response(),
        };
        let nothing = async move |uri| {
            refuse(uri, Failure::NotFound("There is nothing at this path. Model traffic goes under /v1."))
        };
        let other_method = async move |uri| refuse(uri, Failure::WrongMethod);
        router
            .fallback(nothing)
            .method_not_allowed_fallback(other_method)
            .layer(axum::middleware::map_response(with_safety_headers))
    }
}

/// The method and path of every route.
pub fn routes() -> Vec<(String, String)> {
    table().0.into_iter().map(|route| (route.method.to_string(), route.path)).collect()
}

fn table() -> Routes {
    let mut routes = Routes::default();
    api::add(&mut routes);
    pages::add(&mut routes);
    api::people::add(&mut routes);
    pages::people::add(&mut routes);
    api::identities::add(&mut routes);
    graphql::add(&mut routes);
    sign_in::add(&mut routes);
    agents::add(&mut routes);
    uploads::add(&mut routes);
    hooks::add(&mut routes);
    connect::add(&mut routes);
    routes.describe_at("/api/openapi.json");
    routes
}

async fn with_safety_headers(mut response: Response) -> Response {
    let policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; form-action 'self'; \
                  base-uri 'none'; frame-ancestors 'none'";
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
