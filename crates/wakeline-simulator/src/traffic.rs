//! Seeded sessions, each already served by a simulator of its own.

mod client;
mod conversation;
mod fault;

use fastrand::Rng;
use serde_json::Value;
use strum::VariantArray;

use self::client::Purpose;
pub use self::client::{Agent, Client, Markers};
use self::conversation::{Conversation, Entry, SCALE, text};
pub use self::fault::Fault;
use crate::{HOUR, MINUTE, Protocol, Request, Role, Seconds, Served, Simulator};

/// Two models between which a session may change.
struct Family {
    models: [&'static str; 2],
    /// The short one and the long one.
    lifetimes: [Seconds; 2],
}

const FAMILIES: [Family; 3] = [
    Family { models: ["claude-sonnet-4-6", "claude-opus-5-6"], lifetimes: [5 * MINUTE, HOUR] },
    Family { models: ["gpt-5.4", "gpt-5.2"], lifetimes: [5 * MINUTE, 24 * HOUR] },
    Family { models: ["gpt-5.6-terra", "gpt-5.6-sol"], lifetimes: [30 * MINUTE, 12 * HOUR] },
];
const SMALL_MODEL: &str = "claude-haiku-4-5";

pub fn models() -> impl Iterator<Item = &'static str> {
    FAMILIES.iter().flat_map(|family| family.models).chain([SMALL_MODEL])
}

pub enum Answer {
    /// By every route.
    Overloaded,
    /// The stream starts, with this message, and then reports an error.
    Broken(Value),
    Whole(Value),
}

pub struct Exchange {
    pub at: Seconds,
    pub takes: Seconds,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
    /// The first route is overloaded, and the second answers.
    pub fails_over: bool,
    pub role: Role,
    pub answer: Answer,
    pub served: Option<Served>,
}

pub struct Session {
    pub client: Client,
    pub faults: Vec<Fault>,
    pub exchanges: Vec<Exchange>,
    rng: Rng,
    simulator: Simulator,
    now: Seconds,
    /// Requests that the first route is still to refuse.
    outage: u8,
    /// Other people's sessions keep the tools and the system prompt in the cache.
    pub colleague: bool,
}

impl Session {
    /// A third are healthy. With `other_lifetime`, all is the same but the lifetime that the client asks for.
    pub fn generate(seed: u64, other_lifetime: bool) -> Self {
        let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let (agent, protocol, family) = match rng.u8(..8) {
            0..3 => (Agent::ClaudeCode { hints: rng.bool() }, Protocol::Messages, 0),
            3 => (Agent::Own, Protocol::Messages, 0),
            4 | 5 => (Agent::Codex, Protocol::Responses, rng.usize(1..3)),
            6 => (Agent::Own, Protocol::Responses, rng.usize(1..3)),
            _ => (Agent::Own, Protocol::Chat, rng.usize(1..3)),
        };
        let styles = [Markers::SystemAndLast, Markers::EverySectionAndLastTwo, Markers::Automatic];
        let markers = styles[rng.usize(..if agent == Agent::Own { 3 } else { 2 })];
        // Chat has no 12-hour lifetime.
        let may_keep_long = (protocol, family) != (Protocol::Chat, 2);
        let keeps_long = rng.u8(..3) == 0 && may_keep_long;
        let count = [0, 0, 1, 1, 1, 2][rng.usize(..6)];
        let mut session = Self {
            client: Client {
                agent,
                protocol,
                markers,
                keeps_long: (keeps_long != other_lifetime) && may_keep_long,
                session: format!("session-{seed}"),
            },
            faults: (0..count).map(|_| Fault::VARIANTS[rng.usize(..Fault::VARIANTS.len())]).collect(),
            exchanges: Vec::new(),
            colleague: rng.u8(..4) == 0,
            rng,
            simulator: Simulator::new(SCALE),
            now: 0,
            outage: 0,
        };
        let Family { models, lifetimes } = FAMILIES[family];
        session.play(models, lifetimes[usize::from(keeps_long)]);
        session
    }

    fn play(&mut self, [model, other_model]: [&'static str; 2], lifetime: Seconds) {
        let is_small =
            self.faults.contains(&Fault::SmallPrompt) && self.client.protocol == Protocol::Messages;
        if is_small {
            let mut main = Conversation::bare(&mut self.rng, "main", SMALL_MODEL);
            for _ in 0..4 {
                self.send(&main, Purpose::Turn, Role::Turn);
                main.chat(&mut self.rng, 1);
            }
            return;
        }
        let mut main = Conversation::new(&mut self.rng, "main", model);
        let start = main.clone();
        let turns = self.rng.usize(4..7);
        let planted: Vec<_> = self.faults.iter().map(|fault| (self.rng.usize(2..turns), *fault)).collect();
        self.send(&main, Purpose::Turn, Role::Turn);
        for turn in 1..turns {
            self.ordinary(&mut main, other_model, lifetime);
            let mut role = Role::Turn;
            for &(at, fault) in &planted {
                if at == turn || (at < turn && fault == Fault::ClockInSystem) {
                    self.plant(fault, &mut main, &mut role, other_model, lifetime);
                }
            }
            if self.colleague {
                let history = vec![Entry::User(vec![text(&mut self.rng, 50..400)])];
                self.serve(
                    &Conversation { thread: "colleague".into(), history, ..start.clone() },
                    Role::Aside,
                );
            }
            if self.rng.u8(..15) == 0 {
                self.fail(&main, &mut role);
            }
            self.send(&main, Purpose::Turn, role);
        }
    }

    /// What happens between two turns of a healthy session.
    fn ordinary(&mut self, main: &mut Conversation, other_model: &'static str, lifetime: Seconds) {
        match self.rng.u8(..30) {
            0 | 1 => self.delegate(main.model),
            2 if self.client.agent != Agent::Codex => {
                let title = Conversation::bare(&mut self.rng, "title", other_model);
                self.send(&title, Purpose::Side, Role::Aside);
            }
            3 | 4 if self.client.agent != Agent::Codex => {
                let mut suggestion = main.clone();
                suggestion.chat(&mut self.rng, 1);
                self.send(&suggestion, Purpose::Side, Role::Aside);
            }
            5..9 => self.now += self.rng.u64(lifetime / 2..lifetime - MINUTE),
            _ => self.now += self.rng.u64(1..30),
        }
        let calls = self.rng.usize(1..3);
        match self.rng.u8(..20) {
            0 => main.rewind(&mut self.rng),
            1 => main.call(&mut self.rng, 12),
            2..7 => main.chat(&mut self.rng, 1),
            _ => main.call(&mut self.rng, calls),
        }
    }

    /// One or two sub-agents of one kind, whose turns alternate.
    fn delegate(&mut self, model: &'static str) {
        let kind = Conversation::new(&mut self.rng, "", model);
        let start = |_| Conversation {
            thread: format!("agent-{:x}", self.rng.u32(..)),
            history: vec![Entry::User(vec![text(&mut self.rng, 50..2500)])],
            ..kind.clone()
        };
        let mut agents: Vec<_> = (0..1 + self.exchanges.len() % 2).map(start).collect();
        for _ in 0..2 {
            for agent in &mut agents {
                self.send(agent, Purpose::Turn, Role::Turn);
                agent.call(&mut self.rng, 1);
            }
        }
    }

    fn send(&mut self, conversation: &Conversation, purpose: Purpose, role: Role) {
        let (body, served) = self.serve(conversation, role);
        self.record(conversation, purpose, role, &body, served);
        self.outage = self.outage.saturating_sub(1);
    }

    fn serve(&mut self, conversation: &Conversation, role: Role) -> (Value, Option<Served>) {
        let request = Request {
            protocol: self.client.protocol,
            body: self.client.body(conversation, self.exchanges.len()),
            account: if self.outage > 0 { "second" } else { "first" }.into(),
            thread: conversation.thread.clone(),
            role,
            at: self.now,
            output: self.rng.u64(50..500),
        };
        let served = self.simulator.serve(&request);
        (request.body, served)
    }

    fn record(
        &mut self,
        conversation: &Conversation,
        purpose: Purpose,
        role: Role,
        body: &Value,
        served: Option<Served>,
    ) {
        let whole = |served: &Served| {
            Answer::Whole(self.client.answer(conversation.model, self.exchanges.len(), &served.usage))
        };
        let exchange = Exchange {
            at: self.now,
            takes: self.rng.u64(1..15),
            headers: self.client.headers(&conversation.thread, purpose),
            body: body.to_string(),
            fails_over: self.outage > 0,
            role,
            answer: served.as_ref().map_or(Answer::Overloaded, whole),
            served,
        };
        self.now += exchange.takes;
        self.exchanges.push(exchange);
    }
}
