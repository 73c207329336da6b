//! The table of routes. The router, the navigation and the OpenAPI document are all made from it, and a route
//! cannot be added without saying who may use it.
//!
//! Handlers are plain functions that may block: each runs on a thread of its own.

mod input;
mod openapi;
mod upload;

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::RawPathParams;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use axum::{Json, Router};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wakeline_core::Caller;

pub use self::input::{Incoming, Nothing};
use self::openapi::Description;
use crate::Console;
use crate::access::{self, Capabilities, Viewer};
use crate::failure::Failure;
use crate::pages::form::{self, Refusal};
use crate::pages::{self, Screen};

/// A request from someone who may use its route.
pub struct Call<'a> {
    pub console: &'a Console,
    pub viewer: &'a Viewer,
    pub incoming: &'a Incoming,
    /// Set while a page is made again for a form that was refused.
    pub refusal: Option<&'a Refusal>,
}

/// A request with a gateway key: from an agent, its hooks or an import.
pub struct KeyCall<'a> {
    pub console: &'a Console,
    pub caller: &'a Caller,
}

pub type Handler<I, O> = fn(&Call<'_>, I) -> Result<O, Failure>;
type Answer = Box<dyn Fn(&Console, &Routes, &Incoming) -> Response + Send + Sync>;

pub struct Route {
    pub method: Method,
    pub path: String,
    /// Any one of these opens it; `None` for a route that needs no sign-in.
    pub needs: Option<Capabilities>,
    /// Its section and its name in the navigation.
    pub menu: Option<(&'static str, &'static str)>,
    description: Option<Description>,
    /// It takes no key either.
    is_open: bool,
    answer: Answer,
}

#[derive(Default)]
pub struct Routes(pub Vec<Route>);

impl Routes {
    /// A JSON endpoint. Its input is the path's parameters with the query or, unless it is a `GET`, a JSON body.
    pub fn api<I, O>(
        &mut self,
        method: Method,
        path: &str,
        needs: impl Into<Capabilities>,
        summary: &'static str,
        handler: Handler<I, O>,
    ) where
        I: DeserializeOwned + JsonSchema + 'static,
        O: Serialize + JsonSchema + 'static,
    {
        let route = self.guarded(method, path, needs.into(), move |call, _| {
            Ok(Json(handler(call, call.incoming.read()?)?).into_response())
        });
        route.description = Some(Description::of::<I, O>(summary));
    }

    /// A JSON endpoint that takes a gateway key, and no admin token or cookie.
    pub fn keyed<I, O>(
        &mut self,
        method: Method,
        path: &str,
        summary: &'static str,
        handler: fn(&KeyCall<'_>, I) -> Result<O, Failure>,
    ) where
        I: DeserializeOwned + JsonSchema + 'static,
        O: Serialize + JsonSchema + 'static,
    {
        let answer = move |console: &Console, _: &Routes, incoming: &Incoming| {
            let caller = (console.agents.caller)(&incoming.parts.headers).ok_or(Failure::NoKey);
            caller
                .and_then(|caller| handler(&KeyCall { console, caller: &caller }, incoming.read()?))
                .map(Json)
                .into_response()
        };
        self.add(method, path, None, Box::new(answer)).description = Some(Description::of::<I, O>(summary));
    }

    /// A JSON endpoint that needs no credential.
    pub fn open<I, O>(
        &mut self,
        method: Method,
        path: &str,
        summary: &'static str,
        handler: fn(&Console, &Incoming, I) -> Result<O, Failure>,
    ) where
        I: DeserializeOwned + JsonSchema + 'static,
        O: Serialize + JsonSchema + 'static,
    {
        let answer = move |console: &Console, _: &Routes, incoming: &Incoming| {
            incoming.read().and_then(|input| handler(console, incoming, input)).map(Json).into_response()
        };
        let route = self.add(method, path, None, Box::new(answer));
        (route.description, route.is_open) = (Some(Description::of::<I, O>(summary)), true);
    }

    /// A file from the API.
    pub fn download<I: DeserializeOwned + JsonSchema + 'static>(
        &mut self,
        path: &str,
        needs: impl Into<Capabilities>,
        summary: &'static str,
        handler: Handler<I, Response>,
    ) {
        let route = self
            .guarded(Method::GET, path, needs.into(), move |call, _| handler(call, call.incoming.read()?));
        route.description = Some(Description::of_file::<I>(summary));
    }

    /// A page or, with `POST`, what a form submits to.
    pub fn page<I: DeserializeOwned + 'static>(
        &mut self,
        method: Method,
        path: &str,
        needs: impl Into<Capabilities>,
        handler: Handler<I, Screen>,
    ) -> &mut Route {
        self.guarded(method, path, needs.into(), move |call, routes| {
            let screen = call.incoming.read().and_then(|input| handler(call, input));
            Ok(pages::respond(screen, Some(call.viewer), routes, call.incoming))
        })
    }

    /// What a form submits to. `page` is where that form stands.
    pub fn form<I: DeserializeOwned + 'static>(
        &mut self,
        path: &str,
        needs: impl Into<Capabilities>,
        page: fn(&Call<'_>) -> Result<Screen, Failure>,
        handler: Handler<I, Screen>,
    ) {
        self.guarded(Method::POST, path, needs.into(), move |call, routes| {
            let screen = call.incoming.read().and_then(|input| handler(call, input));
            let screen = screen.or_else(|failure| form::come_back(call, failure, page));
            Ok(pages::respond(screen, Some(call.viewer), routes, call.incoming))
        });
    }

    /// Open to anyone.
    pub fn public<O: IntoResponse + 'static>(
        &mut self,
        method: Method,
        path: &str,
        handler: fn(&Console, &Incoming) -> Result<O, Failure>,
    ) {
        let answer = move |console: &Console, routes: &Routes, incoming: &Incoming| {
            handler(console, incoming)
                .map_or_else(|failure| refuse(failure, None, routes, incoming), IntoResponse::into_response)
        };
        self.add(method, path, None, Box::new(answer));
    }

    /// Describes every endpoint that is in the table so far.
    pub fn describe_at(&mut self, path: &str) {
        let answer =
            |_: &Console, routes: &Routes, _: &Incoming| Json(openapi::document(routes)).into_response();
        self.add(Method::GET, path, None, Box::new(answer));
    }

    /// Where the viewer starts: the first page in their navigation.
    pub fn home_at(&mut self, path: &str) {
        self.guarded(Method::GET, path, access::Capability::Account.into(), |call, routes| {
            let first = routes
                .menu(call.viewer)
                .next()
                .ok_or(Failure::Forbidden("There is no page for your role."))?;
            Ok(axum::response::Redirect::to(&first.path).into_response())
        });
    }

    pub fn menu(&self, viewer: &Viewer) -> impl Iterator<Item = &Route> {
        self.0.iter().filter(|route| {
            route.menu.is_some() && route.needs.is_some_and(|needs| viewer.require(needs).is_ok())
        })
    }

    pub fn router(self, console: Console) -> Router {
        let shared = Arc::new((console, self));
        let add = |router: Router, (index, route): (usize, &Route)| {
            let shared = shared.clone();
            let serve = async move |path: Result<RawPathParams, _>, parts: Parts, body: Result<Bytes, _>| {
                let (Ok(path), Ok(body)) = (path, body) else {
                    return Failure::BadRequest("The path must be UTF-8, and the body at most 2 MB.".into())
                        .into_response();
                };
                let incoming = Incoming::new(&path, parts, body, shared.0.oidc.is_some());
                let answer = move || (shared.1.0[index].answer)(&shared.0, &shared.1, &incoming);
                tokio::task::spawn_blocking(answer)
                    .await
                    .unwrap_or_else(|_| Failure::Unavailable.into_response())
            };
            router.route(
                &route.path,
                on(MethodFilter::try_from(route.method.clone()).unwrap_or(MethodFilter::GET), serve),
            )
        };
        shared.1.0.iter().enumerate().fold(Router::new(), add)
    }

    fn guarded(
        &mut self,
        method: Method,
        path: &str,
        needs: Capabilities,
        handle: impl Fn(&Call<'_>, &Self) -> Result<Response, Failure> + Send + Sync + 'static,
    ) -> &mut Route {
        let answer = move |console: &Console, routes: &Routes, incoming: &Incoming| match Viewer::of(
            console,
            &incoming.parts.headers,
        ) {
            Ok(viewer) => {
                let answer = viewer.require(needs).and_then(|()| {
                    handle(&Call { console, viewer: &viewer, incoming, refusal: None }, routes)
                });
                answer.unwrap_or_else(|failure| refuse(failure, Some(&viewer), routes, incoming))
            }
            Err(failure) => refuse(failure, None, routes, incoming),
        };
        self.add(method, path, Some(needs), Box::new(answer))
    }

    fn add(&mut self, method: Method, path: &str, needs: Option<Capabilities>, answer: Answer) -> &mut Route {
        let answer: Answer = match method.is_safe() {
            true => answer,
            false => {
                Box::new(move |console, routes, incoming| match is_cross_origin(&incoming.parts.headers) {
                    true => refuse(
                        Failure::Forbidden("This came from another site's page."),
                        None,
                        routes,
                        incoming,
                    ),
                    false => answer(console, routes, incoming),
                })
            }
        };
        self.0.push_mut(Route {
            method,
            path: path.into(),
            needs,
            menu: None,
            description: None,
            is_open: false,
            answer,
        })
    }
}

impl Call<'_> {
    /// A token must not be able to turn itself into a way in that outlives its revocation.
    pub fn require_browser(&self) -> Result<(), Failure> {
        access::bearer(&self.incoming.parts.headers)
            .map_or(Ok(()), |_| Err(Failure::Forbidden("Sign in with a browser to do this.")))
    }
}

impl Route {
    pub fn in_menu(&mut self, section: &'static str, name: &'static str) {
        self.menu = Some((section, name));
    }
}

fn refuse(failure: Failure, viewer: Option<&Viewer>, routes: &Routes, incoming: &Incoming) -> Response {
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
