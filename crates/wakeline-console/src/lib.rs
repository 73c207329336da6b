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

mod pages;
mod routes;
mod sign_in;
pub mod uploads;
pub mod view;
pub mod words;

use std::sync::Arc;

use axum::Router;
use axum::http::header;
use wakeline_analysis::budgets::Budgets;
use wakeline_analysis::report::Policy;
use wakeline_core::{Clock, Name};
use wakeline_store::Store;

pub use crate::access::{Visibility, bearer};
pub use crate::agents::hooks::{HookBatch, HookEvent, HookReceipt};
pub use crate::agents::providers::{Offer, Offers};
pub use crate::agents::{Agents, Me};
pub use crate::api::export::inert as inert_cell;
pub use crate::connect::{KeyGrant, KeyRequest};
pub use crate::directory::Directory;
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

    /// The top-level groups whose projects agents may report; `None` allows all.
    fn project_roots(&self) -> Option<Vec<Name>> {
        (!self.agents.all_projects).then(|| self.directory.people().top_level_groups())
    }

    /// The one that browsers use.
    fn scheme(&self) -> &'static str {
        let is_secure = self.public_url.as_ref().map_or(self.has_tls, |url| url.starts_with("https:"));
        if is_secure { "https" } else { "http" }
    }

    pub fn router(self) -> Router {
        table().router(self)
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
    agents::hooks::add(&mut routes);
    connect::add(&mut routes);
    agents::providers::add(&mut routes);
    routes.describe_at("/api/openapi.json");
    routes
}
