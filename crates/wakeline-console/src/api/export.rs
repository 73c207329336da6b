//! The sessions that a list's filters find, as a file.

use axum::http::header;
use axum::response::{IntoResponse, Response};
use wakeline_core::Usage;
use wakeline_store::{MAX_COUNTED, Paging};

use super::sessions::{self, SessionQuery};
use crate::failure::Failure;
use crate::routes::Call;
use crate::view::SessionView;

type Column = (&'static str, fn(&SessionView) -> Option<String>);

const COLUMNS: [Column; 26] = [
    ("id", |s| text(Some(s.id))),
    ("external_session_id", |s| text(s.external_session_id.as_ref())),
    ("started_at", |s| text(Some(s.started_at))),
    ("ended_at", |s| text(Some(s.ended_at))),
    ("owner", |s| s.owner.clone()),
    ("team", |s| text(s.team.as_ref())),
    ("harness", |s| text(s.harness.as_ref())),
    ("model", |s| text(s.model.as_ref())),
    ("tags", |s| text(Some(&s.tags))),
    ("state", |s| word(Some(s.state))),
    ("outcome", |s| word(s.outcome)),
    ("request_count", |s| text(Some(s.request_count))),
    ("priced_requests", |s| text(Some(s.spend.priced_requests))),
    ("cost_usd", |s| text(s.cost_usd)),
    ("api_equivalent_usd", |s| text(s.spend.api_equivalent)),
    ("fresh_input", |s| tokens(s, |usage| usage.fresh_input)),
    ("cache_read", |s| tokens(s, |usage| usage.cache_read)),
    ("cache_write", |s| tokens(s, |usage| usage.cache_write)),
    ("output", |s| tokens(s, |usage| usage.output)),
    ("active_ms", |s| text(Some(s.active_ms))),
    ("tool_call_count", |s| text(s.tool_call_count)),
    ("direct_mcp_call_count", |s| text(s.direct_mcp_call_count)),
    ("confidence", |s| word(s.confidence)),
    ("coverage", |s| text(s.coverage)),
    ("score_status", |s| word(Some(s.score_status))),
    ("score", |s| text(s.score)),
];

/// An unknown value is an empty cell.
pub fn csv(call: &Call<'_>, query: SessionQuery) -> Result<Response, Failure> {
    // Excel takes a file for UTF-8 only with this mark.
    let mut writer = csv::Writer::from_writer(Vec::from("\u{feff}"));
    writer.write_record(COLUMNS.map(|(name, _)| name)).or(Err(Failure::Unavailable))?;
    for session in all(call, query)? {
        let row = COLUMNS.map(|(_, cell)| inert(cell(&session).unwrap_or_default()));
        writer.write_record(row).or(Err(Failure::Unavailable))?;
    }
    Ok(file("csv", "text/csv; charset=utf-8", writer.into_inner().or(Err(Failure::Unavailable))?))
}

pub fn json(call: &Call<'_>, query: SessionQuery) -> Result<Response, Failure> {
    let bytes = serde_json::to_vec(&all(call, query)?).or(Err(Failure::Unavailable))?;
    Ok(file("json", "application/json", bytes))
}

fn all(call: &Call<'_>, query: SessionQuery) -> Result<Vec<SessionView>, Failure> {
    let filter = sessions::filter(call, query)?;
    let page = sessions::find(call, &filter, Paging { page: 1, page_size: MAX_COUNTED })?;
    match page.total_is_capped {
        true => Err(Failure::BadRequest("More than 10,000 sessions match. Export a shorter period, with `started_from` and `started_before`.".into())),
        false => Ok(page.items),
    }
}

fn file(extension: &str, kind: &str, bytes: Vec<u8>) -> Response {
    let name = format!("attachment; filename=\"agent-sessions.{extension}\"");
    ([(header::CONTENT_TYPE, kind), (header::CONTENT_DISPOSITION, &name)], bytes).into_response()
}

/// A spreadsheet runs a cell that starts like a formula. Where its separator is a semicolon, a cell also starts
/// after each of those.
pub fn inert(cell: String) -> String {
    let guard = |part: &str| {
        if part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']) {
            format!("'{part}")
        } else {
            part.into()
        }
    };
    cell.split_inclusive(';').map(guard).collect()
}

fn text(value: Option<impl ToString>) -> Option<String> {
    value.map(|value| value.to_string())
}

fn word(value: Option<impl Into<&'static str>>) -> Option<String> {
    text(value.map(Into::into))
}

fn tokens(session: &SessionView, bucket: fn(Usage) -> Option<u64>) -> Option<String> {
    text(session.usage.and_then(bucket))
}
