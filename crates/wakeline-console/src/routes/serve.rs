//! Serves the table over HTTP, with the protections that every route has.
//!
//! Handlers are plain functions that may block: each runs on a thread of its own.

use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::RawPathParams;
use axum::extract::rejection::{BytesRejection, RawPathParamsRejection};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};

use super::{Incoming, Route, Routes};
use crate::Console;
use crate::access::Viewer;
use crate::failure::Failure;
use crate::pages;

const NO_PATH: Failure = Failure::NotFound("There is nothing at this path. Model traffic goes under /v1.");

struct Site {
    console: Console,
    routes: Routes,
}

impl Routes {
    pub fn router(self, console: Console) -> Router {
        let site = Arc::new(Site { console, routes: self });
        let mut router = Router::new();
        for (index, route) in site.routes.0.iter().enumerate() {
            let site = site.clone();
            let method = MethodFilter::try_from(route.method.clone()).unwrap_or(MethodFilter::GET);
            let serve = move |path, parts, body| site.serve(index, path, parts, body);
            router = router.route(&route.path, on(method, serve));
        }
        router
            .fallback(async |uri| unrouted(uri, NO_PATH))
            .method_not_allowed_fallback(async |uri| unrouted(uri, Failure::WrongMethod))
            .layer(axum::middleware::map_response(with_safety_headers))
    }
}

impl Site {
    async fn serve(
        self: Arc<Self>,
        route: usize,
        path: Result<RawPathParams, RawPathParamsRejection>,
        parts: Parts,
        body: Result<Bytes, BytesRejection>,
    ) -> Result<Response, Failure> {
        let (Ok(path), Ok(body)) = (path, body) else {
            return Err(Failure::BadRequest("The path must be UTF-8, and the body at most 2 MB.".into()));
        };
        let incoming = Incoming::new(&path, parts, body, self.console.oidc.is_some());
        let answer = move || self.answer(&self.routes.0[route], &incoming);
        tokio::task::spawn_blocking(answer).await.or(Err(Failure::Unavailable))
    }

    fn answer(&self, route: &Route, incoming: &Incoming) -> Response {
        if !route.method.is_safe() && is_cross_origin(&incoming.parts.headers) {
            let failure = Failure::Forbidden("This came from another site's page.");
            return refuse(failure, None, &self.routes, incoming);
        }
        (route.answer)(&self.console, &self.routes, incoming)
    }
}

fn unrouted(uri: Uri, failure: Failure) -> Response {
    match uri.path().starts_with("/admin/") {
        true => pages::missing(failure.status().0),
        false => failure.into_response(),
    }
}

/// As a page for a browser, and as JSON for a program.
pub fn refuse(failure: Failure, viewer: Option<&Viewer>, routes: &Routes, incoming: &Incoming) -> Response {
    let path = incoming.parts.uri.path();
    if path == "/" || path.starts_with("/admin") {
        pages::respond(Err(failure), viewer, routes, incoming)
    } else {
        failure.into_response()
    }
}

/// Browsers say where a request comes from, and a page cannot forge that. Other clients send neither header, and
/// carry no cookie that could be abused.
fn is_cross_origin(headers: &HeaderMap) -> bool {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    match (text("sec-fetch-site"), text(header::ORIGIN.as_str())) {
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            origin.split_once("://").is_none_or(|(_, host)| Some(host) != text(header::HOST.as_str()))
        }
        (None, None) => false,
    }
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
