//! Calibration in the admin API.

use schemars::JsonSchema;
use serde::Deserialize;
use wakeline_analysis::calibration::Day;
use wakeline_core::Name;
use wakeline_store::Mark;

use super::OBSERVABILITY;
use crate::access::Capability::Calibration;
use crate::calibration::{Invoice, SampleList, StatusView};
use crate::failure::Failure;
use crate::routes::{Call, GET, Nothing, POST, Routes};

pub fn add(routes: &mut Routes) {
    let at = |path: &str| format!("{OBSERVABILITY}/calibration{path}");
    routes.api(GET, &at(""), Calibration, "What passes, and what is lacking", status);
    routes.api(GET, &at("/sample"), Calibration, "List the sessions to review", sample);
    routes.api(POST, &at("/marks"), Calibration, "Mark sessions of the sample", mark);
    routes.api(POST, &at("/prices"), Calibration, "Compare with a provider's figure", compare);
    routes.api(POST, &at("/approval"), Calibration, "Store the record, if all passes", approve);
}

fn status(call: &Call<'_>, _: Nothing) -> Result<StatusView, Failure> {
    Ok(call.calibrator()?.status()?)
}

fn sample(call: &Call<'_>, _: Nothing) -> Result<SampleList, Failure> {
    Ok(SampleList::of(call.calibrator()?.sample()?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Marks {
    marks: Vec<Mark>,
}

fn mark(call: &Call<'_>, Marks { marks }: Marks) -> Result<StatusView, Failure> {
    call.calibrator()?.mark(&marks)?;
    status(call, Nothing {})
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Figure {
    provider: Name,
    from: Option<Day>,
    to: Option<Day>,
    total: Option<Name>,
    /// The text of a cost export, instead of `total`.
    csv: Option<String>,
}

pub fn compare(
    call: &Call<'_>,
    Figure { provider, from, to, total, csv }: Figure,
) -> Result<StatusView, Failure> {
    let invoice = Invoice { provider: Name::parse(&provider), from, to, total, csv: csv.map(Vec::from) };
    call.calibrator()?.compare(invoice)?;
    status(call, Nothing {})
}

pub fn approve(call: &Call<'_>, _: Nothing) -> Result<StatusView, Failure> {
    Ok(call.calibrator()?.approve()?)
}
