//! The calibration page, and what its forms do.

mod render;

use std::collections::BTreeMap;

use wakeline_store::Mark;

use super::Screen;
use crate::access::Capability::Calibration;
use crate::api::calibration as api;
use crate::failure::Failure;
use crate::routes::{Call, GET, Nothing, POST, Routes, Section};

const PAGE: &str = "/admin/observability/calibration";
const TITLE: &str = "Calibration";

pub fn add(routes: &mut Routes) {
    routes.page(GET, PAGE, Calibration, show).in_menu(Section::Administration, TITLE);
    let page = |call: &Call<'_>| show(call, Nothing {});
    routes.form(&format!("{PAGE}/marks"), Calibration, page, mark);
    routes.form(&format!("{PAGE}/prices"), Calibration, page, |call, figure| {
        api::compare(call, figure).map(back)
    });
    routes.page(POST, &format!("{PAGE}/approval"), Calibration, |call, none| {
        api::approve(call, none).map(back)
    });
}

fn back<T>(_: T) -> Screen {
    Screen::Redirect(PAGE.into())
}

fn show(call: &Call<'_>, _: Nothing) -> Result<Screen, Failure> {
    let calibrator = call.calibrator()?;
    let sample = calibrator.sample()?;
    Ok(Screen::page(TITLE, render::page(call, &calibrator.status_with(&sample)?, &sample)))
}

fn mark(call: &Call<'_>, fields: BTreeMap<String, String>) -> Result<Screen, Failure> {
    let marks: Option<Vec<_>> = fields.iter().map(|(name, value)| read_mark(name, value)).collect();
    let marks =
        marks.ok_or_else(|| Failure::BadRequest("The form has a field that is not a mark.".into()))?;
    Ok(call.calibrator()?.mark(&marks).map(back)?)
}

/// The field's name is the session's id and the number of requests that the page showed.
fn read_mark(name: &str, value: &str) -> Option<Mark> {
    let (id, requests) = name.split_once('_')?;
    let request_count = Some(requests.parse().ok()?);
    Some(Mark { session_id: id.parse().ok()?, verdict: value.parse().ok()?, request_count })
}
