//! OTLP to facts. Nothing here does I/O, and no input can make it panic.
//!
//! `wire` steps through either encoding, `batch` keeps the attributes that `key` allows, and each module of
//! `agent` turns its own log records and spans into `facts`.

mod agent;
mod answer;
mod batch;
mod catalog;
mod facts;
mod item;
mod key;
mod sighting;
mod wire;

use wakeline_core::{Caller, Origin, Record, Time};

use crate::agent::Wrappers;
use crate::facts::Facts;

/// Of the log records, spans and span events in a batch that have an attribute which is read.
pub const MAX_ITEMS: usize = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Signal {
    Logs,
    Traces,
    /// Taken and dropped: they only sum what logs and spans tell one by one.
    Metrics,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Format {
    #[strum(serialize = "protobuf")]
    Protobuf,
    #[strum(serialize = "JSON")]
    Json,
}

/// One export request.
pub struct Export<'a> {
    pub caller: &'a Caller,
    /// What its headers say. An agent or a session in it wins over those that a span names.
    pub origin: Origin,
    pub received_at: Time,
    pub signal: Signal,
    pub format: Format,
    pub body: &'a [u8],
}

#[derive(Debug, Default)]
pub struct Received {
    pub records: Vec<Record>,
    /// How many log records or spans had no believable time.
    pub rejected: u64,
}

/// Nothing of a batch with a fault is kept.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("The body is not OTLP {signal} in {format}: it is cut short or malformed in `{field}`.")]
    Malformed { signal: Signal, format: Format, field: &'static str },
    #[error("The body holds another signal than {0}. Each has its own path.")]
    OtherSignal(Signal),
    #[error("The batch is above Wakeline's limit of {MAX_ITEMS} log records or spans. Send smaller ones.")]
    TooManyItems,
}

#[derive(Default)]
pub struct Receiver {
    /// All that one batch leaves for a later one. It is bounded, and this process's own.
    wrappers: Wrappers,
}

impl Receiver {
    pub fn read(&self, export: &Export<'_>) -> Result<Received, Fault> {
        let resources = batch::read(export)?;
        let mut facts = Facts::new(export);
        agent::read(&resources, &self.wrappers, &mut facts);
        Ok(facts.finish())
    }
}
