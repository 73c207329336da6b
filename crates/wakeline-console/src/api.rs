//! The admin API.

use std::sync::Arc;

use axum::Json;
use axum::extract::Path;
use axum::http::Uri;
use wakeline_core::SessionId;
use wakeline_store::Page;

use crate::access::Viewer;
use crate::failure::Failure;
use crate::query::Query;
use crate::view::{RequestLogView, SessionDetailView, SessionView};
use crate::{Console, State};

const NO_SESSION: Failure = Failure::NotFound("There is no session with this id.");
const NO_REQUEST_LOG: Failure = Failure::NotFound("There is no request log with this id.");

pub async fn list_sessions(
    console: State,
    viewer: Viewer,
    uri: Uri,
) -> Result<Json<Page<SessionView>>, Failure> {
    viewer.may_see_sessions(&console)?;
    let mut query = Query::of(&uri)?;
    let (filter, paging) = (query.session_filter()?, query.paging()?);
    query.finish()?;
    Ok(Json(console.ask(move |console| console.store.sessions(&filter, paging)).await?.map(SessionView::of)))
}

pub async fn show_session(
    console: State,
    viewer: Viewer,
    id: Path<String>,
) -> Result<Json<SessionDetailView>, Failure> {
    viewer.may_see_sessions(&console)?;
    session_detail(&console, id.parse().map_err(|_| NO_SESSION)?).await.map(Json)
}

pub async fn session_detail(console: &Arc<Console>, id: SessionId) -> Result<SessionDetailView, Failure> {
    let detail = console
        .ask(move |Console { store, policy, clock, .. }| store.session(id, policy.as_ref(), clock.now()));
    detail.await?.map(SessionDetailView::of).ok_or(NO_SESSION)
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
