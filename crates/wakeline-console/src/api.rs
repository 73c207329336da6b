//! The admin API.

use std::sync::Arc;

use axum::Json;
use axum::extract::Path;
use axum::http::Uri;
use wakeline_core::{Name, SessionId};
use wakeline_store::{Page, Paging, SessionFilter};

use crate::access::Viewer;
use crate::failure::Failure;
use crate::query::Query;
use crate::view::{McpCallView, RequestLogView, SessionDetailView, SessionView};
use crate::{Console, State};

const NO_SESSION: Failure = Failure::NotFound("There is no session with this id.");
const NO_REQUEST_LOG: Failure = Failure::NotFound("There is no request log with this id.");

pub async fn list_sessions(
    console: State,
    viewer: Viewer,
    uri: Uri,
) -> Result<Json<Page<SessionView>>, Failure> {
    let team = viewer.may_see_sessions(&console)?;
    let mut query = Query::of(&uri)?;
    let (filter, paging) = (query.session_filter(team)?, query.paging()?);
    query.finish()?;
    session_page(&console, filter, paging).await.map(Json)
}

pub async fn session_page(
    console: &Arc<Console>,
    filter: SessionFilter,
    paging: Paging,
) -> Result<Page<SessionView>, Failure> {
    let (page, lens) =
        (console.ask(move |console| console.store.sessions(&filter, paging)).await?, console.lens());
    Ok(page.map(|stored| SessionView::of(stored, lens)))
}

pub async fn show_session(
    console: State,
    viewer: Viewer,
    id: Path<String>,
) -> Result<Json<SessionDetailView>, Failure> {
    let team = viewer.may_see_sessions(&console)?;
    session_detail(&console, team, id.parse().map_err(|_| NO_SESSION)?).await.map(Json)
}

/// A session outside `team` is answered as if it did not exist.
pub async fn session_detail(
    console: &Arc<Console>,
    team: Option<Name>,
    id: SessionId,
) -> Result<SessionDetailView, Failure> {
    let detail = console.ask(move |console| {
        let detail = console.store.session(id, console.policy.as_ref(), console.clock.now())?;
        let allowed =
            detail.filter(|detail| team.is_none() || team.as_ref() == detail.stored.session.totals.team());
        Ok(allowed.map(|detail| SessionDetailView::of(detail, console.lens())))
    });
    detail.await?.ok_or(NO_SESSION)
}

pub async fn list_mcp_calls(
    console: State,
    viewer: Viewer,
    uri: Uri,
) -> Result<Json<Page<McpCallView>>, Failure> {
    viewer.may_see_request_logs()?;
    let mut query = Query::of(&uri)?;
    let paging = query.paging()?;
    query.finish()?;
    Ok(Json(console.ask(move |console| console.store.mcp_calls(paging)).await?.map(McpCallView::of)))
}

pub async fn list_request_logs(
    console: State,
    viewer: Viewer,
    uri: Uri,
) -> Result<Json<Page<RequestLogView>>, Failure> {
    viewer.may_see_request_logs()?;
    let mut query = Query::of(&uri)?;
    let (filter, paging) = (query.request_filter()?, query.paging()?);
    query.finish()?;
    Ok(Json(
        console
            .ask(move |console| console.store.request_logs(&filter, paging))
            .await?
            .map(RequestLogView::of),
    ))
}

pub async fn show_request_log(
    console: State,
    viewer: Viewer,
    id: Path<String>,
) -> Result<Json<RequestLogView>, Failure> {
    viewer.may_see_request_logs()?;
    let id = id.parse().map_err(|_| NO_REQUEST_LOG)?;
    console
        .ask(move |console| console.store.request_log(id))
        .await?
        .map(RequestLogView::of)
        .map(Json)
        .ok_or(NO_REQUEST_LOG)
}
