//! Counts of traffic. Every counter exists from the start, so counting takes no lock and allocates nothing, and no
//! label can come from a request.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use strum::VariantNames;
use wakeline_core::{Name, Operation, Outcome, Record};

use crate::Settings;
use crate::refusal::{Refusal, RefusalDiscriminants};

const PROTOCOLS: [&str; 6] = ["messages", "chat", "responses", "gemini", "bedrock", "other"];
const OUTCOMES: [Outcome; 3] = [Outcome::Succeeded, Outcome::Failed, Outcome::Unknown];
const BUCKET_MICROS: [u64; 10] = [50, 100, 250, 500, 1000, 2500, 10_000, 50_000, 250_000, u64::MAX];

type ByOutcome = [Tally; OUTCOMES.len()];

pub struct Meters {
    /// Requests that wait for an answer over HTTP, or are relaying one.
    pub streams: Tally,
    pub sockets: Tally,
    /// From the last byte of a model request until it is ready for its first route.
    pub overhead: Histogram,
    requests: Vec<(Name, [ByOutcome; PROTOCOLS.len()])>,
    mcp_calls: Vec<(Name, ByOutcome)>,
    refusals: [Tally; Refusal::VARIANTS.len()],
}

#[derive(Default)]
pub struct Tally(AtomicU64);

#[derive(Default)]
pub struct Histogram {
    buckets: [Tally; BUCKET_MICROS.len()],
    micros: AtomicU64,
}

impl Meters {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            streams: Tally::default(),
            sockets: Tally::default(),
            overhead: Histogram::default(),
            requests: settings.providers.iter().map(|it| (it.id.clone(), Default::default())).collect(),
            mcp_calls: settings.mcp_servers.iter().map(|it| (it.id.clone(), Default::default())).collect(),
            refusals: std::array::from_fn(|_| Tally::default()),
        }
    }

    /// By protocol, provider and outcome. A protocol that a provider has not served is left out.
    pub fn requests(&self) -> impl Iterator<Item = ([&str; 3], u64)> {
        self.requests.iter().flat_map(|(provider, counts)| {
            let used =
                PROTOCOLS.into_iter().zip(counts).filter(|(_, counts)| counts.iter().any(|n| n.get() > 0));
            used.flat_map(move |(protocol, counts)| {
                by_outcome(counts)
                    .map(move |(outcome, count)| ([protocol, provider.as_str(), outcome], count))
            })
        })
    }

    /// By server and outcome.
    pub fn mcp_calls(&self) -> impl Iterator<Item = ([&str; 2], u64)> {
        self.mcp_calls.iter().flat_map(|(server, counts)| {
            by_outcome(counts).map(|(outcome, count)| ([server.as_str(), outcome], count))
        })
    }

    /// By reason.
    pub fn refusals(&self) -> impl Iterator<Item = ([&str; 1], u64)> {
        Refusal::VARIANTS.iter().zip(&self.refusals).map(|(reason, count)| ([*reason], count.get()))
    }

    pub(crate) fn count(&self, record: &Record) {
        let counted = match record {
            Record::Request(facts) => {
                let (request, protocol) = (&facts.0, protocol(facts.0.operation));
                tracing::debug!(
                    id = %request.id,
                    protocol = PROTOCOLS[protocol],
                    provider = %request.provider,
                    status = request.status,
                    outcome = <&str>::from(request.outcome),
                    duration_ms = request.ended_at.millis_since(request.started_at),
                    "request"
                );
                named(&self.requests, &request.provider).map(|counts| (&counts[protocol], request.outcome))
            }
            Record::McpCall(call) => {
                named(&self.mcp_calls, &call.server).map(|counts| (counts, call.outcome))
            }
            _ => None,
        };
        if let Some((counts, outcome)) = counted {
            counts[outcome as usize].raise();
        }
    }

    pub(crate) fn count_refusal(&self, refusal: &Refusal) {
        let index = RefusalDiscriminants::from(refusal) as usize;
        tracing::debug!(reason = Refusal::VARIANTS[index], "refusal");
        self.refusals[index].raise();
    }
}

/// An index into [`PROTOCOLS`].
fn protocol(operation: Operation) -> usize {
    match operation {
        Operation::Messages => 0,
        Operation::Chat => 1,
        Operation::Responses | Operation::Compact => 2,
        Operation::GenerateContent => 3,
        Operation::Converse | Operation::Invoke => 4,
        Operation::CountTokens | Operation::Models | Operation::Retrieve | Operation::Other => 5,
    }
}

fn named<'a, T>(entries: &'a [(Name, T)], name: &Name) -> Option<&'a T> {
    entries.iter().find(|(id, _)| id == name).map(|(_, value)| value)
}

fn by_outcome(counts: &ByOutcome) -> impl Iterator<Item = (&'static str, u64)> {
    OUTCOMES.into_iter().map(|outcome| (outcome.into(), counts[outcome as usize].get()))
}

impl Tally {
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub(crate) fn raise(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    pub(crate) fn lower(&self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl Histogram {
    /// The sum in seconds, and each bucket's upper bound with its own count.
    pub fn read(&self) -> (f64, Vec<(f64, u64)>) {
        let seconds = |micros: u64| if micros == u64::MAX { f64::INFINITY } else { micros as f64 / 1e6 };
        let buckets = BUCKET_MICROS.into_iter().map(seconds).zip(self.buckets.iter().map(Tally::get));
        (seconds(self.micros.load(Relaxed)), buckets.collect())
    }

    pub(crate) fn observe(&self, took: Duration) {
        let micros = took.as_micros() as u64;
        self.buckets[BUCKET_MICROS.partition_point(|bound| *bound < micros)].raise();
        self.micros.fetch_add(micros, Relaxed);
    }
}
