//! From what a page's handler gives to a response.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect, Response};
use maud::Markup;

use super::{layout, notices};
use crate::access::Viewer;
use crate::failure::Failure;
use crate::routes::{Incoming, Routes};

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

pub fn respond(
    screen: Result<Screen, Failure>,
    viewer: Option<&Viewer>,
    routes: &Routes,
    incoming: &Incoming,
) -> Response {
    let status = screen.as_ref().map_or_else(|failure| failure.status().0, |_| StatusCode::OK);
    match screen.unwrap_or_else(|failure| notices::explain(&failure, viewer, incoming)) {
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
