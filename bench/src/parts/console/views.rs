//! The filters, orders and groupings whose cost differs from that of a list's first page.

use super::{PAGE_MS, PAGES, SESSIONS};
use crate::report::Target;
use crate::server::API;

/// With a range of dates, these are thirty.
const FILTERS: [&str; 29] = [
    "",
    "state=open",
    "state=finalized",
    "confidence=high",
    "owner=user7@example.com",
    "team=team3",
    "harness=codex",
    "harness=pi",
    "model=claude-haiku-4-5",
    "model=unlisted",
    "operation=messages",
    "caller=service_account",
    "outcome=failed",
    "score_status=not_available",
    "min_coverage=90",
    "max_coverage=80",
    "id=none",
    "tag=env=ci",
    "sort=cost",
    "sort=score&harness=codex",
    "sort=active_time&team=team3",
    "harness=codex&model=claude-haiku-4-5&tag=env",
    "team=team3&outcome=failed&harness=codex",
    "tag=squad=2",
    "tag=squad=2&sort=cost",
    "tag=squad=2&harness=codex",
    "tag=squad=2&model=claude-haiku-4-5",
    "tag=cell=7",
    "tag=cell=7&sort=cost",
];

const SAVINGS: [&str; 10] = [
    "",
    "by=team",
    "by=project",
    "by=server",
    "team=team3",
    "team=team3&by=project",
    "project=acme/project7",
    "agent=codex&by=cause",
    "cause=never_called&server=server1&by=team",
    "cause=never_called&server=server1&by=project",
];

const OTHERS: [&str; 11] = [
    "spend?by=user",
    "spend?by=project",
    "spend?by=tag",
    "spend?by=day&days=400",
    "harness-usage?range=31d",
    "agent-sessions?page_size=200&page=40",
    "request-logs?page_size=200&page=40",
    "request-logs?page_size=200&harness=pi",
    "request-logs?page_size=200&harness=codex&model=claude-haiku-4-5",
    "request-logs?page_size=200&owner=user7@example.com",
    "request-logs?page_size=200&outcome=failed",
];

/// `two_days` is a filter for days that have sessions.
pub fn all(two_days: &str) -> Vec<(String, Option<Target>)> {
    let explorer = FILTERS
        .into_iter()
        .chain([two_days])
        .map(|filter| format!("{PAGES}/{SESSIONS}?page_size=200&{filter}"));
    let savings = |filter| ["savings", "savings/sessions"].map(|page| format!("{PAGES}/{page}?{filter}"));
    let others = SAVINGS.into_iter().flat_map(savings).chain(OTHERS.map(|path| format!("{API}/{path}")));
    let borrowed = Some(PAGE_MS.borrowed_if(true));
    explorer.map(|path| (path, Some(PAGE_MS))).chain(others.map(|path| (path, borrowed))).collect()
}
