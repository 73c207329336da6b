//! `/healthz`, `/readyz` and `/metrics`. They bypass the console, whose threads may all be waiting for the database.

mod metrics;

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use axum::response::{IntoResponse, Response};
use http::request::Parts;
use http::{Method, StatusCode, header};
use prometheus_client::encoding::prometheus_text;
use tokio::sync::Mutex;
use wakeline_console::Directory;
use wakeline_core::{TokenHash, TokenKind};
use wakeline_gateway::Gateway;
use wakeline_store::Backlog;

use self::metrics::Scrape;
use crate::deployment::Deployment;
use crate::server::Door;

/// Far below the 10 seconds after which Prometheus gives up.
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
const NO_TOKEN: &str =
    "Send server.metrics_token, or a platform admin's token, as `Authorization: Bearer`.\n";

pub struct Operations {
    deployment: Arc<Deployment>,
    directory: Arc<Directory>,
    metrics_token: Option<TokenHash>,
    is_leaving: AtomicBool,
    /// Held while the database is asked, so that one that hangs takes only one thread.
    probing: Arc<Mutex<()>>,
}

impl Operations {
    pub fn new(deployment: &Arc<Deployment>, directory: &Arc<Directory>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            deployment: deployment.clone(),
            directory: directory.clone(),
            metrics_token: deployment.config.metrics_token()?,
            is_leaving: false.into(),
            probing: Arc::default(),
        }))
    }

    pub fn give_notice(&self) {
        self.is_leaving.store(true, Ordering::Relaxed);
    }

    pub fn is_leaving(&self) -> bool {
        self.is_leaving.load(Ordering::Relaxed)
    }

    /// `None` for any other path.
    pub async fn answer(
        &self,
        head: &Parts,
        peer: SocketAddr,
        gateway: &Arc<Gateway>,
        door: &Door,
    ) -> Option<Response> {
        let response = match head.uri.path() {
            "/healthz" | "/readyz" | "/metrics" if !matches!(head.method, Method::GET | Method::HEAD) => {
                (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "GET, HEAD")]).into_response()
            }
            "/healthz" => "ok".into_response(),
            "/readyz" => self
                .obstacle()
                .map_or(Ok("ok"), |why| Err((StatusCode::SERVICE_UNAVAILABLE, why)))
                .into_response(),
            "/metrics" if self.may_scrape(head, peer) => {
                let scrape = Scrape {
                    backlog: self.probe().await,
                    gateway: gateway.clone(),
                    mirror: self.deployment.store.mirror().map(|mirror| mirror.status()),
                    spool: self.deployment.spool.status(),
                    is_ready: self.obstacle().is_none(),
                    connections: door.open_connections(),
                    max_connections: door.capacity,
                };
                ([(header::CONTENT_TYPE, prometheus_text::CONTENT_TYPE)], scrape.into_text()).into_response()
            }
            "/metrics" => {
                (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], NO_TOKEN).into_response()
            }
            _ => return None,
        };
        Some(([(header::CACHE_CONTROL, "no-store")], response).into_response())
    }

    /// Why traffic should go elsewhere. A database that is away is no reason: every replica would leave at once.
    fn obstacle(&self) -> Option<&'static str> {
        let full = self.deployment.spool.status().is_refusing.then_some("the spool is full");
        self.is_leaving().then_some("stopping").or(full)
    }

    fn may_scrape(&self, head: &Parts, peer: SocketAddr) -> bool {
        // A proxy on this machine makes everyone look local. A public URL or one of these headers gives it away.
        let is_proxied = self.deployment.config.server.public_url.is_some()
            || ["forwarded", "x-forwarded-for", "x-real-ip", "via"]
                .iter()
                .any(|name| head.headers.contains_key(*name));
        let is_admin = |token| {
            self.directory
                .people()
                .holder(&token, TokenKind::AdminToken)
                .is_some_and(|user| user.platform_admin)
        };
        (self.metrics_token.is_none() && peer.ip().to_canonical().is_loopback() && !is_proxied)
            || wakeline_console::bearer(&head.headers)
                .is_some_and(|token| Some(token) == self.metrics_token || is_admin(token))
    }

    /// `None` when the database fails, or does not answer in time.
    async fn probe(&self) -> Option<Backlog> {
        let asking = async {
            let (turn, deployment) = (self.probing.clone().lock_owned().await, self.deployment.clone());
            let ask = move || {
                let _turn = turn;
                deployment.store.backlog().ok()
            };
            tokio::task::spawn_blocking(ask).await.ok()?
        };
        tokio::time::timeout(PROBE_TIMEOUT, asking).await.ok()?
    }
}
