//! Pages, rendered on the server. They load nothing from another origin.

pub mod calibration;
mod diagnostics;
mod layout;
mod session_detail;
mod session_list;

use axum::http::{Uri, header};
use axum::response::{Html, IntoResponse, Response};
use maud::html;

use crate::access::Viewer;
use crate::failure::Failure;
use crate::query::Query;
use crate::{State, api};

pub const STYLE_PATH: &str = "/admin/style.css";

pub async fn style() -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "text/css; charset=utf-8")], include_str!("../assets/style.css"))
}

/// The list, or the one session that `session_id` names.
pub async fn sessions(
    console: State,
    viewer: Result<Viewer, Failure>,
    uri: Uri,
) -> Result<Html<String>, PageFailure> {
    let viewer = viewer?;
    let team = viewer.may_see_sessions(&console)?;
    let mut query = Query::of(&uri)?;
    let (selected, filter, paging) =
        (query.value("session_id")?, query.session_filter(team.clone())?, query.paging()?);
    query.finish()?;
    Ok(if let Some(id) = selected {
        let detail = api::session_detail(&console, team, id).await?;
        layout::page("Session", Some(&viewer), session_detail::render(&detail))
    } else {
        let page = api::session_page(&console, filter, paging).await?;
        layout::page(
            "Agent Sessions",
            Some(&viewer),
            session_list::render(&page, paging, uri.query().unwrap_or_default()),
        )
    })
}

/// A [`Failure`] as a page.
pub struct PageFailure(Failure);

impl From<Failure> for PageFailure {
    fn from(failure: Failure) -> Self {
        Self(failure)
    }
}

impl IntoResponse for PageFailure {
    fn into_response(self) -> Response {
        let (status, _) = self.0.status();
        let needs_link = matches!(self.0, Failure::SignedOut | Failure::SpentLink);
        let title = if needs_link { "Sign in" } else { status.canonical_reason().unwrap_or_default() };
        let content = html! {
            section.notice {
                h1 { (title) }
                @if !matches!(self.0, Failure::SignedOut) { p { (self.0) } }
                @if needs_link {
                    p { "On the machine that runs Wakeline, this prints a link that signs you in:" }
                    pre { "wakeline open" }
                }
            }
        };
        (status, layout::page(title, None, content)).into_response()
    }
}
