//! Calibration in the admin API.

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, JsonRejection};
use axum::http::{HeaderMap, Uri};
use wakeline_store::{Mark, Page};

use super::{Invoice, SampleView, StatusView, unreadable_body};
use crate::access::Viewer;
use crate::failure::Failure;
use crate::query::Query;
use crate::{State, forgery};

type Status = Result<Json<StatusView>, Failure>;

pub async fn status(console: State, viewer: Viewer) -> Status {
    viewer.may_calibrate(&console)?;
    console.calibrate(|calibrator| calibrator.status()).await.map(Json)
}

pub async fn sample(console: State, viewer: Viewer, uri: Uri) -> Result<Json<Page<SampleView>>, Failure> {
    viewer.may_calibrate(&console)?;
    Query::of(&uri)?.finish()?;
    let items = console.calibrate(|calibrator| calibrator.sample()).await?;
    Ok(Json(Page { total: items.len() as u64, items }))
}

pub async fn mark(
    console: State,
    viewer: Viewer,
    headers: HeaderMap,
    marks: Result<Json<Vec<Mark>>, JsonRejection>,
) -> Status {
    viewer.may_calibrate(&console).and(forgery::check_api(&headers))?;
    let marks = marks.map_err(|rejection| Failure::BadRequest(rejection.body_text()))?;
    console
        .calibrate(move |calibrator| calibrator.mark(&marks).and_then(|()| calibrator.status()))
        .await
        .map(Json)
}

/// The body, if there is one, is the CSV file.
pub async fn compare(
    console: State,
    viewer: Viewer,
    headers: HeaderMap,
    uri: Uri,
    body: Result<Bytes, BytesRejection>,
) -> Status {
    viewer.may_calibrate(&console).and(forgery::check_api(&headers))?;
    let body = body.map_err(|rejection| unreadable_body(rejection.status(), rejection.body_text()))?;
    let invoice = Query::of(&uri)?.invoice(body.into())?;
    console
        .calibrate(|calibrator| calibrator.compare(invoice).and_then(|_| calibrator.status()))
        .await
        .map(Json)
}

pub async fn approve(console: State, viewer: Viewer, headers: HeaderMap) -> Status {
    viewer.may_calibrate(&console).and(forgery::check_api(&headers))?;
    let now = console.clock.now();
    console.calibrate(move |calibrator| calibrator.approve(now)).await.map(Json)
}

impl Query {
    /// An empty file, as an unused file field sends, is none.
    pub(crate) fn invoice(mut self, csv: Vec<u8>) -> Result<Invoice, Failure> {
        let mut day = |name: &str| {
            let day = self.text(name).map(|text| text.parse()).transpose();
            day.map_err(|cause| Failure::BadRequest(format!("`{name}` is invalid: {cause}.")))
        };
        let (from, to, csv) = (day("from")?, day("to")?, Some(csv).filter(|csv| !csv.is_empty()));
        let invoice = Invoice { provider: self.text("provider"), from, to, total: self.text("total"), csv };
        self.finish().map(|()| invoice)
    }
}
