//! The calibration page, and what its forms do.

mod render;

use std::collections::BTreeMap;

use axum::Form;
use axum::extract::Multipart;
use axum::extract::multipart::MultipartError;
use axum::http::HeaderMap;
use axum::response::{Html, Redirect};
use wakeline_store::Mark;

use super::{PageFailure, layout};
use crate::access::Viewer;
use crate::calibration::{PAGE, unreadable_body};
use crate::failure::Failure;
use crate::query::Query;
use crate::{State, forgery};

pub const TITLE: &str = "Calibration";

type Fields = BTreeMap<String, String>;

pub async fn show(
    console: State,
    viewer: Result<Viewer, Failure>,
    headers: HeaderMap,
) -> Result<Html<String>, PageFailure> {
    let viewer = viewer?;
    viewer.may_calibrate(&console)?;
    let (status, sample) = console
        .calibrate(|calibrator| {
            let sample = calibrator.sample()?;
            Ok((calibrator.status_with(&sample)?, sample))
        })
        .await?;
    let token = forgery::form_token(&headers).unwrap_or_default();
    Ok(layout::page(TITLE, Some(&viewer), render::page(&status, &sample, &token)))
}

pub async fn mark(
    console: State,
    viewer: Result<Viewer, Failure>,
    headers: HeaderMap,
    Form(mut fields): Form<Fields>,
) -> Result<Redirect, PageFailure> {
    viewer?.may_calibrate(&console)?;
    forgery::check_form(&headers, fields.remove(forgery::FIELD).as_deref())?;
    let marks: Option<Vec<_>> = fields.iter().map(|(name, value)| read_mark(name, value)).collect();
    let marks =
        marks.ok_or_else(|| Failure::BadRequest("The form has a field that is not a mark.".into()))?;
    console.calibrate(move |calibrator| calibrator.mark(&marks)).await?;
    Ok(Redirect::to(PAGE))
}

/// The field's name is the session's id and the number of requests that the page showed.
fn read_mark(name: &str, value: &str) -> Option<Mark> {
    let (id, requests) = name.split_once('_')?;
    let request_count = Some(requests.parse().ok()?);
    Some(Mark { session_id: id.parse().ok()?, verdict: value.parse().ok()?, request_count })
}

pub async fn compare(
    console: State,
    viewer: Result<Viewer, Failure>,
    headers: HeaderMap,
    form: Multipart,
) -> Result<Redirect, PageFailure> {
    viewer?.may_calibrate(&console)?;
    let (mut fields, csv) =
        read_upload(form).await.map_err(|error| unreadable_body(error.status(), error.body_text()))?;
    forgery::check_form(&headers, fields.remove(forgery::FIELD).as_deref())?;
    let invoice = Query(fields).invoice(csv)?;
    console.calibrate(|calibrator| calibrator.compare(invoice)).await?;
    Ok(Redirect::to(PAGE))
}

async fn read_upload(mut form: Multipart) -> Result<(Fields, Vec<u8>), MultipartError> {
    let (mut fields, mut csv) = (Fields::new(), Vec::new());
    while let Some(field) = form.next_field().await? {
        match field.name().unwrap_or_default().to_owned() {
            name if name == "csv" => csv = field.bytes().await?.into(),
            name => drop(fields.insert(name, field.text().await?)),
        }
    }
    Ok((fields, csv))
}

pub async fn approve(
    console: State,
    viewer: Result<Viewer, Failure>,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Result<Redirect, PageFailure> {
    viewer?.may_calibrate(&console)?;
    forgery::check_form(&headers, fields.get(forgery::FIELD).map(String::as_str))?;
    let now = console.clock.now();
    console.calibrate(move |calibrator| calibrator.approve(now)).await?;
    Ok(Redirect::to(PAGE))
}
