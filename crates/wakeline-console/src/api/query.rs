//! The parameters that many endpoints share: an id, a page, a period and a name.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;
use wakeline_core::{Name, Time};
use wakeline_store::{Page, Paging, Wanted};

use crate::failure::Failure;
use crate::routes::Call;

const DEFAULT_PAGE_SIZE: u64 = 50;
const MAX_PAGE_SIZE: u64 = 200;
const DEFAULT_DAYS: u64 = 30;
const MAX_DAYS: u64 = 400;
/// As a filter's value, it finds what has no such name.
pub const NONE: &str = "(none)";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ById {
    pub id: String,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PageQuery {
    pub page: Option<u64>,
    /// Up to 200.
    pub page_size: Option<u64>,
}

impl PageQuery {
    pub fn paging(self) -> Result<Paging, Failure> {
        paging(self.page, self.page_size)
    }
}

pub fn paging(page: Option<u64>, page_size: Option<u64>) -> Result<Paging, Failure> {
    Ok(Paging {
        page: within("page", page, 1, u32::MAX.into())?.unwrap_or(1),
        page_size: within("page_size", page_size, 1, MAX_PAGE_SIZE)?.unwrap_or(DEFAULT_PAGE_SIZE),
    })
}

/// One page of a list that is in memory.
pub fn page_of<T>(all: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>, paging: Paging) -> Page<T> {
    let (all, skipped) = (all.into_iter(), (paging.page - 1) * paging.page_size);
    let total = all.len() as u64;
    let items = all.skip(skipped as usize).take(paging.page_size as usize).collect();
    Page { items, total, total_is_capped: false }
}

/// The UTC days that the parameters `days` and `until` stand for.
pub fn period(call: &Call<'_>, days: Option<u64>, until: Option<Time>) -> Result<Range<i64>, Failure> {
    let end = until.unwrap_or(call.console.clock.now()).day() + 1;
    Ok(end - within("days", days, 1, MAX_DAYS)?.unwrap_or(DEFAULT_DAYS).cast_signed()..end)
}

pub fn wanted(name: &Option<Name>) -> Wanted {
    name.clone().map(|name| Some(name).filter(|name| name.as_str() != NONE))
}

pub fn within(name: &str, number: Option<u64>, min: u64, max: u64) -> Result<Option<u64>, Failure> {
    match number {
        Some(number) if number < min || number > max => {
            Err(Failure::BadRequest(format!("`{name}` must be a whole number from {min} to {max}.")))
        }
        _ => Ok(number),
    }
}
