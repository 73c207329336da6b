//! A session's findings, and which requests they concern.

use std::collections::HashMap;

use maud::{Markup, html};
use wakeline_analysis::findings::{Cause, Finding, FindingKind};
use wakeline_analysis::report::Report;
use wakeline_core::{Money, RequestId};

use super::beside;
use crate::pages::parts::{card, figure, with_code};
use crate::view::SessionDetailView;
use crate::words;

/// The rest are folded away.
const SHOWN: usize = 3;
const NUMBERED_REQUESTS: usize = 6;

pub fn render(detail: &SessionDetailView, report: &Report) -> Markup {
    if report.findings.is_empty() {
        return html! {};
    }
    let numbers: HashMap<_, _> = detail.requests.iter().map(|listed| listed.request.id).zip(1..).collect();
    let list = |findings: &[Finding]| html! { ul.findings { @for finding in findings { (item(finding, &numbers)) } } };
    let (first, rest) = report.findings.split_at(report.findings.len().min(SHOWN));
    let avoidable: Money = report.findings.iter().filter_map(|finding| finding.cost_usd).sum();
    let share = report.cost.usd.and_then(|cost| avoidable.share_of(cost)).filter(|share| *share >= 0.01);
    card(
        "Findings",
        html! {
            @if share.is_some() { p.note { (words::percent(share)) " of the known cost could have been avoided." } }
            (list(first))
            @if !rest.is_empty() { details.more-findings { summary { (rest.len()) " more" } (list(rest)) } }
        },
    )
}

fn item(finding: &Finding, numbers: &HashMap<RequestId, u64>) -> Markup {
    let has_amount = !finding.is_expected() && finding.cause != Cause::LifetimeTooShort;
    let (amount, in_words) = (words::money(finding.cost_usd), finding.cost_in_words());
    let note = beside(&amount, &in_words);
    html! {
        li {
            div { strong { (finding.cause.title()) } small { (extent(finding, numbers)) } }
            .amount { @if has_amount { strong { (figure(&amount)) } } @if finding.cost_usd.is_some() { small { (note.replace(" (", ", ").replace(['(', ')'], "")) } } }
            p { (with_code(&finding.advice)) }
        }
    }
}

/// Such as "requests 4, 9 · 120K tokens".
fn extent(finding: &Finding, numbers: &HashMap<RequestId, u64>) -> String {
    let numbered: Vec<_> = finding
        .requests
        .iter()
        .take(NUMBERED_REQUESTS)
        .filter_map(|id| Some(numbers.get(id)?.to_string()))
        .collect();
    let requests = match numbered.len() as u64 {
        count if count < finding.request_count => words::counted(finding.request_count, "request"),
        1 => format!("request {}", numbered[0]),
        _ => format!("requests {}", numbered.join(", ")),
    };
    let tokens = finding.tokens.map(|tokens| format!("{} tokens", words::short(tokens)));
    let also = finding.also.iter().map(|cause| format!("also {}", words::label(*cause)));
    [requests].into_iter().chain(tokens).chain(also).collect::<Vec<_>>().join(" · ")
}

/// The findings to mark at each request. One that later requests merely carry is marked where it began.
pub fn by_request(detail: &SessionDetailView) -> HashMap<RequestId, Vec<&Finding>> {
    let mut marks: HashMap<_, Vec<_>> = HashMap::new();
    let findings = detail.report.iter().flat_map(|report| &report.findings);
    for finding in findings.filter(|finding| !finding.kind.is_standing() && !finding.is_expected()) {
        let is_carried = matches!(finding.kind, FindingKind::OversizedResult | FindingKind::LongContext);
        for id in finding.requests.iter().take(if is_carried { 1 } else { usize::MAX }) {
            marks.entry(*id).or_default().push(finding);
        }
    }
    marks
}
