//! The gateway's workloads: what each sends, what it gets back, and what it may cost.

use std::time::Duration;

use clap::ValueEnum;

use crate::conversation::{Conversation, History, Results, Shape};
use crate::json::json;
use crate::protocol::{MESSAGES, Protocol, RESPONSES};
use crate::reply::Reply;
use crate::report::Target;
use crate::script::{Script, Wire, mcp};
use crate::template::{Slot, Template};
use crate::text::Writer;

const TURN: Shape =
    Shape { history: History::Repeated, results: Results::Source, tools: 40, steps: 60, bytes: 400_000 };
/// Fewer tools leave it more room to grow.
const GROWING: Shape = Shape { history: History::Growing, tools: 32, steps: 49, ..TURN };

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
    /// S, with a session for each request
    Short,
    /// S, with one session for all requests
    Huge,
    /// A, with 500 tools: 1.1 MB
    Tools,
    /// A, with eight images in base64: 4 MB
    Images,
    /// G, with results that are not ASCII
    Unicode,
    /// That text in \u escapes, as Python sends it
    Escaped,
    /// A, with the request in zstd
    Zstd,
    /// A, with the response in gzip, flushed after each event
    Gzip,
    /// A, with TLS to the provider
    Tls,
    /// G, with limits on spend and loops
    Budgets,
    /// A, over a WebSocket
    WebSocket,
    /// An MCP call with a result of 1 KB
    Mcp,
    /// An MCP call with a result of 1 MB
    McpLarge,
}

impl Workload {
    /// The most CPU that a request may take, as a multiple of what nginx takes.
    pub fn target(self) -> Target {
        match self {
            Self::P => Target::at_most(1.25),
            Self::L => Target::at_most(2.5),
            _ => Target::at_most(3.0).borrowed_if(!matches!(self, Self::S | Self::A)),
        }
    }

    pub fn only_protocol(self) -> Option<Protocol> {
        match self {
            Self::WebSocket => Some(RESPONSES),
            Self::Images | Self::Mcp | Self::McpLarge => Some(MESSAGES),
            _ => None,
        }
    }

    pub fn script(self, protocol: &Protocol, scale: usize) -> Script {
        let agent = |shape| self.agent_script(protocol, shape, scale);
        match self {
            Self::S => small_script(protocol, scale),
            Self::A | Self::P | Self::Tls => agent(TURN),
            Self::L => agent(Shape { steps: 360, bytes: 4_000_000, ..TURN }),
            Self::G | Self::Budgets => agent(GROWING),
            Self::N => {
                Script { turns_per_session: Some(1), ..agent(Shape { history: History::New, ..TURN }) }
            }
            Self::Short => Script { turns_per_session: Some(1), ..small_script(protocol, scale) },
            Self::Huge => Script { turns_per_session: None, ..small_script(protocol, scale) },
            Self::Tools => agent(Shape { tools: 500 * scale, bytes: 1_100_000, ..TURN }),
            Self::Images => agent(Shape { results: Results::Images, steps: 8, bytes: 4_000_000, ..TURN }),
            Self::Unicode | Self::Escaped => agent(Shape { results: Results::Foreign, ..GROWING }),
            Self::Zstd => Script { wire: Wire::ZstdRequest, ..agent(TURN) },
            Self::Gzip => Script { wire: Wire::GzipResponse, ..agent(TURN) },
            Self::WebSocket => Script { wire: Wire::Socket, ..agent(TURN) },
            Self::Mcp => mcp::script(1000 * scale),
            Self::McpLarge => mcp::script(1_000_000 * scale),
        }
    }

    fn agent_script(self, protocol: &Protocol, shape: Shape, scale: usize) -> Script {
        let is_growing = shape.history == History::Growing;
        let steps = shape.steps * if is_growing { 1 } else { scale };
        let body = |conversation: &Conversation| {
            let turn = (protocol.turn)(conversation);
            Template::new(match self {
                Self::WebSocket => json!({ "type": "response.create" }).and(turn).to_string(),
                Self::Escaped => escaped(&turn.to_string()),
                _ => turn.to_string(),
            })
        };
        let with_results = |bytes| Conversation::new(&protocol.agent, Shape { steps, ..shape }, bytes);

        // A body's size is linear in the size of its results, so two trials give the one that fits.
        let [empty, trial] = [0, 1000].map(|result_bytes| body(&with_results(result_bytes)).bytes.len());
        let mut conversation = with_results(1000 * (shape.bytes * scale - empty) / (trial - empty));

        let mut bodies = vec![body(&conversation)];
        while is_growing && conversation.steps.pop().is_some() {
            bodies.insert(0, body(&conversation));
        }
        let mut events = (protocol.events)(&conversation);
        if self == Self::WebSocket {
            // A message is an event's data alone.
            let data = |event: &Vec<u8>| {
                event.trim_ascii().iter().copied().skip_while(|&byte| byte != b'{').collect()
            };
            events = events.iter().map(data).collect();
        }
        let reply =
            Reply::stream(protocol.framing, events, (self == Self::P).then_some(Duration::from_millis(5)));
        Script::new(protocol.stream_path, protocol.agent.headers() + protocol.headers, bodies, reply)
    }
}

fn small_script(protocol: &Protocol, scale: usize) -> Script {
    let mut writer = Writer::new(0);
    let question = format!("{} {}", writer.prose(900 * scale), Slot::MESSAGE);
    let bodies = vec![Template::new((protocol.question)(&question).to_string())];
    let reply = Reply::whole(&(protocol.answer)(&writer.prose(200 * scale)));
    Script::new(protocol.path, protocol.agent.headers() + protocol.headers, bodies, reply)
}

fn escaped(json: &str) -> String {
    json.encode_utf16().fold(String::new(), |mut text, unit| {
        match unit {
            ..0x80 => text.push(char::from(unit as u8)),
            _ => text += &format!("\\u{unit:04x}"),
        }
        text
    })
}

#[cfg(test)]
mod tests;
