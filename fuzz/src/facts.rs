//! What must hold of facts, whichever parser made them.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use http::HeaderMap;
use serde_json::Value;
use wakeline_analysis::merge::{Observation, merge};
use wakeline_analysis::price::{MAX_COST, PriceBook};
use wakeline_analysis::report::{Policy, Report, Setting, Unranked};
use wakeline_analysis::session::{self, Lane};
use wakeline_analysis::tally::Tally;
use wakeline_analysis::trace::{Facts, Trace};
use wakeline_core::*;
use wakeline_observe::{Arrival, Served};

use crate::borrowed::frames;

/// Just after the runs in `testdata`.
pub const NOW: Time = Time::from_millis(1_799_000_000_000);
pub const MARKER: &str = "§PRIVATE";
/// The fields that hold a label of the sender's choice. Any other text in a fact is a plain token.
const LABELS: [&str; 9] =
    ["agent", "child", "external_session", "model", "parent", "project", "requested_model", "tags", "thread"];
/// The members in which protocols and transcripts have what was said.
const CONTENT: [&str; 9] =
    ["text", "content", "output", "arguments", "command", "file_path", "cwd", "description", "message"];

pub static CALLER: LazyLock<Caller> = LazyLock::new(|| {
    let owner = OwnerId::of_user("ada@example.com");
    let key = DeploymentSecret::new(&Credential::new("secret")).owner_key(owner);
    Caller { owner, kind: CallerKind::User, team: None, namespace: None, key, inspection: Inspection::Full }
});

/// The request of the `turn`th minute.
pub fn arrival<'a>(turn: usize, operation: Operation, headers: &'a HeaderMap, body: &'a [u8]) -> Arrival<'a> {
    let id = RequestId::new(NOW + std::time::Duration::from_mins(turn as u64), 0);
    Arrival::new(id, &CALLER, operation, headers, body)
}

pub fn served(operation: Operation) -> Served {
    let catalog = match operation {
        Operation::Messages => "anthropic",
        // It states its charge.
        Operation::Chat => "openrouter",
        Operation::GenerateContent => "google",
        Operation::Converse | Operation::Invoke => "aws",
        _ => "openai",
    };
    let (provider, catalog) = (catalog.into(), catalog.into());
    Served { provider, catalog, billing: Billing::Metered, model: None, priced_as: None }
}

/// With [`MARKER`] at the end of each text that is content.
pub fn marked(json: &[u8]) -> Vec<u8> {
    let is_content = |before: &[u8]| {
        let key = before.strip_suffix(b"\":\"").and_then(|start| start.rsplit(|byte| *byte == b'"').next());
        key.is_some_and(|key| CONTENT.iter().any(|name| name.as_bytes() == key))
    };
    let (mut marked, mut rest) = (Vec::new(), json);
    while let Some(length) = rest.iter().position(|byte| *byte == b'"') {
        marked.extend(rest.split_off(..=length).unwrap());
        let end = rest.iter().position(|byte| b"\"\n\r".contains(byte)).unwrap_or(0);
        if is_content(&marked) && !rest[..end].ends_with(b"\\") {
            marked.extend(rest.split_off(..end).unwrap());
            marked.extend(MARKER.bytes());
        }
    }
    [&marked, rest].concat()
}

pub fn assert_sound(records: &[Record]) {
    assert_private("", &serde_json::to_value(records).unwrap());
    assert_storable(records);
}

fn assert_private(field: &str, value: &Value) {
    match value {
        Value::String(text) => {
            let is_token =
                text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.:=+~".contains(&byte));
            assert!(
                is_token || LABELS.contains(&field) && !text.contains(MARKER),
                "`{field}` holds {text:?}"
            );
        }
        Value::Array(items) => items.iter().for_each(|item| assert_private(field, item)),
        Value::Object(members) => members.iter().for_each(|(field, value)| assert_private(field, value)),
        _ => {}
    }
}

/// They come out of the spool as they went in, and can be priced, summed and reported on.
pub fn assert_storable(records: &[Record]) {
    static BOOK: LazyLock<PriceBook> = LazyLock::new(PriceBook::default);
    let mut segment = Vec::new();
    records.iter().for_each(|record| frames::append(&mut segment, record));
    assert_eq!(frames::read(&segment).0, records);

    let (mut observations, mut blocks, mut reported) = (Vec::new(), HashMap::new(), Vec::new());
    for record in records.iter().cloned() {
        match record {
            Record::Request(facts) => observations.push(Observation { request: facts.0, log: Some(facts.1) }),
            Record::Blocks { blocks: new, .. } => {
                blocks.extend(new.into_iter().map(|block| (block.id, block)))
            }
            Record::ReportedCall(call) => reported.push(*call),
            _ => {}
        }
    }
    let (mut lanes, mut logs) = (BTreeMap::<_, Vec<_>>::new(), HashMap::new());
    for Observation { request, log } in merge(observations) {
        logs.insert(request.id, log);
        let priced = BOOK.price(request);
        assert!(priced.total() <= Some(MAX_COST), "{priced:?}");
        if priced.request.operation.is_inference() {
            lanes.entry(Lane::of(&priced.request)).or_default().push(priced);
        }
    }
    let sessions =
        lanes.iter().flat_map(|(lane, all)| session::place(*lane, Vec::new(), all.iter().collect()));
    for grown in sessions {
        assert_reportable(&Facts {
            session: grown.session,
            logs: grown.added.iter().map(|priced| logs[&priced.request.id].clone()).collect(),
            requests: grown.added.into_iter().cloned().collect(),
            earlier: Vec::new(),
            resumed_by: None,
            blocks: blocks.clone(),
            mcp_calls: Vec::new(),
            reported: reported.clone(),
        });
    }
}

fn assert_reportable(facts: &Facts) {
    static POLICY: LazyLock<Policy> = LazyLock::new(Policy::default);
    let setting = Setting { policy: &POLICY, is_open: false, now: NOW };
    let report = Unranked::of(facts, &Trace::of(facts), &setting).among(None);
    Tally::of(&facts.session, &report);
    let found: Money = report.findings.iter().filter_map(|finding| finding.cost_usd).sum();
    assert!(found <= report.cost.usd.unwrap_or_default(), "a dollar counts twice: {report:?}");
    // A ratio that is not a number would differ from itself.
    assert_eq!(serde_json::from_slice::<Report>(&serde_json::to_vec(&report).unwrap()).unwrap(), report);
}
