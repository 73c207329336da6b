//! Seeded sessions, each already served by a simulator of its own.

mod client;
mod conversation;

use fastrand::Rng;
use serde_json::Value;

use self::client::Purpose;
pub use self::client::{Agent, Client, Markers};
use self::conversation::{Conversation, Entry, SCALE, text};
use crate::{HOUR, MINUTE, Protocol, Request, Role, Seconds, Served, Simulator};

/// Pairs of models between which a session may change, with their short and long lifetimes.
const FAMILIES: [([&str; 2], [Seconds; 2]); 3] = [
    (["claude-sonnet-4-6", "claude-opus-5-6"], [5 * MINUTE, HOUR]),
    (["gpt-5.4", "gpt-5.2"], [5 * MINUTE, 24 * HOUR]),
    (["gpt-5.6-terra", "gpt-5.6-sol"], [30 * MINUTE, 12 * HOUR]),
];
pub const SMALL_MODEL: &str = "claude-haiku-4-5";

pub fn models() -> impl Iterator<Item = &'static str> {
    FAMILIES.iter().flat_map(|family| family.0).chain([SMALL_MODEL])
}

/// What is made to go wrong. Whether it causes a miss is for the simulator to say.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Pause,
    SlowAnswer,
    Model,
    Failover,
    Tools,
    System,
    ClockInSystem,
    History,
    Parameter,
    SmallPrompt,
    Compaction,
    ManyBlocks,
    Eviction,
}

const FAULTS: [Fault; 13] = {
    use Fault::*;
    [
        Pause,
        SlowAnswer,
        Model,
        Failover,
        Tools,
        System,
        ClockInSystem,
        History,
        Parameter,
        SmallPrompt,
        Compaction,
        ManyBlocks,
        Eviction,
    ]
};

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
            faults: (0..count).map(|_| FAULTS[rng.usize(..FAULTS.len())]).collect(),
            exchanges: Vec::new(),
            colleague: rng.u8(..4) == 0,
            rng,
            simulator: Simulator::new(SCALE),
            now: 0,
            outage: 0,
        };
        let (models, lifetimes) = FAMILIES[family];
        session.play(models, lifetimes[usize::from(keeps_long)]);
        session
    }

    fn play(&mut self, models: [&'static str; 2], lifetime: Seconds) {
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
        let mut main = Conversation::new(&mut self.rng, "main", models[0]);
        let start = main.clone();
        let turns = self.rng.usize(4..7);
        let planted: Vec<_> = self.faults.iter().map(|fault| (self.rng.usize(2..turns), *fault)).collect();
        self.send(&main, Purpose::Turn, Role::Turn);
        for turn in 1..turns {
            self.ordinary(&mut main, models[1], lifetime);
            let mut role = Role::Turn;
            for &(at, fault) in &planted {
                if at == turn || (at < turn && fault == Fault::ClockInSystem) {
                    self.plant(fault, &mut main, &mut role, models[1], lifetime);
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

    fn plant(
        &mut self,
        fault: Fault,
        main: &mut Conversation,
        role: &mut Role,
        other_model: &'static str,
        lifetime: Seconds,
    ) {
        match fault {
            Fault::Pause => {
                self.now += lifetime + self.rng.u64(MINUTE..[20 * MINUTE, 2 * HOUR][self.now as usize % 2])
            }
            Fault::SlowAnswer => {
                self.exchanges.last_mut().into_iter().for_each(|last| last.takes += 4 * MINUTE);
                self.now += 5 * MINUTE;
            }
            Fault::Model => main.model = other_model,
            Fault::Failover => self.outage = self.rng.u8(1..3),
            Fault::Tools => main.change_tools(&mut self.rng),
            Fault::System | Fault::ClockInSystem => {
                main.system[self.rng.usize(..2)] += &format!(" {}", self.now)
            }
            Fault::History => main.edit_history(&mut self.rng),
            Fault::Parameter if self.rng.bool() => main.effort = "high",
            Fault::Parameter => main.is_switched = true,
            Fault::Compaction => {
                let ask = "CRITICAL: Respond with TEXT ONLY. Summarise the conversation.";
                main.history.push(Entry::User(vec![ask.into()]));
                self.send(main, Purpose::Compaction, *role);
                main.history = vec![Entry::User(vec![text(&mut self.rng, 500..3000)])];
                *role = Role::AfterCompaction;
            }
            Fault::ManyBlocks => main.chat(&mut self.rng, 24),
            Fault::Eviction => self.simulator.evict(),
            Fault::SmallPrompt => {}
        }
    }

    /// An attempt that the client will make again.
    fn fail(&mut self, main: &Conversation, role: &mut Role) {
        if self.client.protocol == Protocol::Messages && self.rng.bool() {
            self.send(main, Purpose::Turn, std::mem::take(role));
            if let Some(last) = self.exchanges.last_mut()
                && let Answer::Whole(message) = &mut last.answer
            {
                last.answer = Answer::Broken(message.take());
            }
        } else {
            let body = self.client.body(main, self.exchanges.len());
            self.record(main, (Purpose::Turn, *role), &body, None);
        }
    }

    fn send(&mut self, conversation: &Conversation, purpose: Purpose, role: Role) {
        let (body, served) = self.serve(conversation, role);
        self.record(conversation, (purpose, role), &body, served);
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
        (purpose, role): (Purpose, Role),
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
