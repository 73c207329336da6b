//! The table of routes. The router, the navigation and the OpenAPI document are all made from it, and a route
//! cannot be added without saying who may use it.

mod call;
mod input;
mod openapi;
mod serve;
mod upload;

use axum::Json;
use axum::http::Method;
use axum::response::{IntoResponse, Redirect, Response};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::call::{Call, KeyCall};
pub use self::input::{Incoming, Nothing};
use self::openapi::Description;
use self::serve::refuse;
use crate::Console;
use crate::access::{self, Capabilities, Viewer};
use crate::failure::Failure;
use crate::pages::form;
use crate::pages::{self, Screen};

pub const GET: Method = Method::GET;
pub const POST: Method = Method::POST;
pub const PUT: Method = Method::PUT;
pub const PATCH: Method = Method::PATCH;
pub const DELETE: Method = Method::DELETE;

type Handler<I, O> = fn(&Call<'_>, I) -> Result<O, Failure>;
type Answer = Box<dyn Fn(&Console, &Routes, &Incoming) -> Response + Send + Sync>;

pub struct Route {
    pub method: Method,
    pub path: String,
    access: Access,
    menu: Option<MenuEntry>,
    description: Option<Description>,
    answer: Answer,
}

/// Who may use a route.
#[derive(Clone, Copy)]
enum Access {
    Anyone,
    GatewayKey,
    /// A viewer with any one of these.
    Viewer(Capabilities),
}

/// A page's place in the navigation.
#[derive(Clone, Copy)]
pub struct MenuEntry {
    pub section: Section,
    pub name: &'static str,
}

#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr, strum::VariantArray)]
pub enum Section {
    Observability,
    Cost,
    Administration,
    You,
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
        let route = self.add(method, path, Access::GatewayKey, answer);
        route.description = Some(Description::of::<I, O>(summary));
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
        self.add(method, path, Access::Anyone, answer).description = Some(Description::of::<I, O>(summary));
    }

    /// A file from the API.
    pub fn download<I: DeserializeOwned + JsonSchema + 'static>(
        &mut self,
        path: &str,
        needs: impl Into<Capabilities>,
        summary: &'static str,
        handler: Handler<I, Response>,
    ) {
        let route =
            self.guarded(GET, path, needs.into(), move |call, _| handler(call, call.incoming.read()?));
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
        self.guarded(POST, path, needs.into(), move |call, routes| {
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
        self.add(method, path, Access::Anyone, answer);
    }

    /// The OpenAPI document.
    pub fn describe_at(&mut self, path: &str) {
        let answer =
            |_: &Console, routes: &Routes, _: &Incoming| Json(openapi::document(routes)).into_response();
        self.add(GET, path, Access::Anyone, answer);
    }

    /// Where the viewer starts: the first page in their navigation.
    pub fn home_at(&mut self, path: &str) {
        self.guarded(GET, path, access::Capability::Account.into(), |call, routes| {
            let first = routes.menu(call.viewer).next();
            let (_, path) = first.ok_or(Failure::Forbidden("There is no page for your role."))?;
            Ok(Redirect::to(path).into_response())
        });
    }

    /// The pages that the viewer may open, each with its path.
    pub fn menu(&self, viewer: &Viewer) -> impl Iterator<Item = (MenuEntry, &str)> {
        self.0.iter().filter_map(|route| match route.access {
            Access::Viewer(needs) if viewer.can(needs) => Some((route.menu?, route.path.as_str())),
            _ => None,
        })
    }

    fn guarded(
        &mut self,
        method: Method,
        path: &str,
        needs: Capabilities,
        handle: impl Fn(&Call<'_>, &Self) -> Result<Response, Failure> + Send + Sync + 'static,
    ) -> &mut Route {
        let answer = move |console: &Console, routes: &Routes, incoming: &Incoming| {
            let viewer = match Viewer::of(console, &incoming.parts.headers) {
                Ok(viewer) => viewer,
                Err(failure) => return refuse(failure, None, routes, incoming),
            };
            let answer =
                viewer.require(needs).and_then(|()| handle(&Call::new(console, &viewer, incoming), routes));
            answer.unwrap_or_else(|failure| refuse(failure, Some(&viewer), routes, incoming))
        };
        self.add(method, path, Access::Viewer(needs), answer)
    }

    fn add(
        &mut self,
        method: Method,
        path: &str,
        access: Access,
        answer: impl Fn(&Console, &Self, &Incoming) -> Response + Send + Sync + 'static,
    ) -> &mut Route {
        let (path, answer) = (path.into(), Box::new(answer));
        self.0.push_mut(Route { method, path, access, menu: None, description: None, answer })
    }
}

impl Route {
    pub fn in_menu(&mut self, section: Section, name: &'static str) {
        self.menu = Some(MenuEntry { section, name });
    }
}
