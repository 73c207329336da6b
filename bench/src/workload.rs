//! The workloads: what each sends, what it gets back, and what it may cost.

use std::time::Duration;

use clap::ValueEnum;

use crate::conversation::{Conversation, History};
use crate::protocol::Protocol;
use crate::reply::Reply;
use crate::template::{Slot, Template};
use crate::text::Writer;

const TURNS_PER_SESSION: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
#[value(rename_all = "UPPER")]
pub enum Workload {
    /// 1 KB, not streamed
    S,
    /// A 400 KB agent turn, answered in 300 events
    A,
    /// A, with the events 5 ms apart
    P,
    /// A, with 4 MB
    L,
    /// A history that grows from 60 KB to 400 KB in 50 turns
    G,
    /// A, with a history that is all new in every request
    N,
}

/// A workload in one protocol.
pub struct Script {
    pub path: &'static str,
    /// Request bodies, sent in order and then again.
    pub bodies: Vec<Template>,
    pub turns_per_session: usize,
    pub reply: Reply,
}

impl Workload {
    /// The most CPU that a request may take, as a multiple of what nginx takes.
    pub fn cpu_target(self) -> Option<f64> {
        match self {
            Self::S | Self::A | Self::G => Some(3.0),
            Self::P => Some(1.25),
            Self::L => Some(2.5),
            Self::N => None,
        }
    }

    pub fn memory_target_mib(self) -> Option<f64> {
        (self == Self::A).then_some(80.0)
    }

    pub fn script(self, protocol: &Protocol) -> Script {
        let (history, steps, bytes) = match self {
            Self::S => return small_script(protocol),
            Self::A | Self::P => (History::Repeated, 60, 400_000),
            Self::L => (History::Repeated, 360, 4_000_000),
            Self::G => (History::Growing, TURNS_PER_SESSION - 1, 400_000),
            Self::N => (History::New, 60, 400_000),
        };
        let body = |conversation: &Conversation| Template::new((protocol.turn)(conversation).to_string());
        let with_results = |result_bytes| Conversation::new(&protocol.agent, history, steps, result_bytes);

        // A body's size is linear in the size of its results, so two trials give the one that fits.
        let [empty, trial] = [0, 1000].map(|result_bytes| body(&with_results(result_bytes)).bytes.len());
        let mut conversation = with_results(1000 * (bytes - empty) / (trial - empty));

        let mut bodies = vec![body(&conversation)];
        while history == History::Growing && conversation.steps.pop().is_some() {
            bodies.insert(0, body(&conversation));
        }
        let pace = (self == Self::P).then_some(Duration::from_millis(5));
        Script {
            path: protocol.stream_path,
            bodies,
            turns_per_session: if history == History::New { 1 } else { TURNS_PER_SESSION },
            reply: Reply::stream(protocol.framing, (protocol.events)(&conversation), pace),
        }
    }
}

fn small_script(protocol: &Protocol) -> Script {
    let mut writer = Writer::new(0);
    let question = format!("{} {}", writer.prose(900), Slot::MESSAGE);
    Script {
        path: protocol.path,
        bodies: vec![Template::new((protocol.question)(&question).to_string())],
        turns_per_session: TURNS_PER_SESSION,
        reply: Reply::whole(&(protocol.answer)(&writer.prose(200))),
    }
}

#[cfg(test)]
mod tests;
