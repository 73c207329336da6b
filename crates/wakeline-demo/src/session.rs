//! Plays the agent of one session. [`relay`] plays the gateway and the provider, in front of the observer.

mod cache;
mod relay;

use std::time::Duration;

use wakeline_core::{Caller, CallerKind, Inspection, Owner, Purpose, Tags, Time};

use self::cache::Caches;
use self::relay::Reply;
use crate::agent::{Agent, Kit, Step};
use crate::company::{CI, HAIKU, Person};
use crate::wire::{Call, Wire};
use crate::world::World;

/// Real text has a quarter of a token in a byte. At this scale bodies are small, and their parts in proportion.
const TOKENS_PER_BYTE: u64 = 11;

pub struct Session<'a, 'w> {
    pub world: &'a mut World<'w>,
    pub person: Person,
    pub id: String,
    pub tags: Tags,
    pub at: Time,
    /// Nothing starts after this.
    pub until: Time,
    /// The chance, in percent, that the provider is overloaded at a request.
    pub trouble: u64,
    /// The next answer stops at the output limit.
    pub runs_out: bool,
    /// It asks Anthropic for the 1-hour cache.
    pub caches_long: bool,
    /// Its system prompt tells a time that moves with every third request.
    pub tells_time: bool,
    kit: Kit,
    caller: Caller,
    project: &'static str,
    user_agent: String,
    wire: Wire,
    thread: Thread,
}

#[derive(Default)]
struct Thread {
    id: Option<String>,
    tools: String,
    history: String,
    /// In tokens, at its last answer.
    size: u64,
    requests_sent: u64,
    caches: Caches,
}

impl<'a, 'w> Session<'a, 'w> {
    pub fn open(world: &'a mut World<'w>, person: Person, at: Time) -> Self {
        let kind = if person.email == CI.email { CallerKind::ServiceAccount } else { CallerKind::User };
        let (owner, wire) = (Owner::new(kind, person.email).id, Wire::of(person.model));
        let (team, key) = (Some(person.team.into()), world.secret.owner_key(owner));
        // People update at their own pace.
        let days_ago = (world.now.day() - at.day()).unsigned_abs() + person.email.len() as u64 % 4 * 2;
        Self {
            id: world.dice.uuid(),
            tags: Tags::default(),
            until: world.now - Duration::from_mins(3),
            trouble: 0,
            runs_out: false,
            caches_long: false,
            tells_time: false,
            kit: Kit::default(),
            caller: Caller { owner, kind, team, namespace: None, key, inspection: Inspection::Full },
            project: world.dice.pick(person.projects()),
            user_agent: person.agent.user_agent(days_ago, person.model),
            thread: Thread { tools: wire.tools(&person.agent.tools(Kit::default())), ..Thread::default() },
            world,
            person,
            at,
            wire,
        }
    }

    pub fn context_tokens(&self) -> u64 {
        self.thread.size
    }

    pub fn runs(&self, release: &str) -> bool {
        self.user_agent.starts_with(release)
    }

    pub fn kit(&self) -> Kit {
        self.kit
    }

    pub fn install(&mut self, kit: Kit) {
        (self.kit, self.thread.tools) = (kit, self.wire.tools(&self.person.agent.tools(kit)));
    }

    /// The same call, with the same result each time.
    pub fn repeat(&mut self, step: Step<'_>, tokens: u64, failed: bool, times: u64) {
        let text = self.text(tokens);
        (0..times).for_each(|_| self.step_with(step, &text, failed));
    }

    pub fn wait(&mut self, millis: u64) {
        self.at = self.at + Duration::from_millis(millis);
    }

    pub fn ask(&mut self, tokens: u64) {
        let text = self.text(tokens);
        self.append(&self.wire.user(&text));
    }

    /// A request that is answered with a call, and the call itself, whose result has this many `tokens`.
    pub fn step(&mut self, step: Step<'_>, tokens: u64, failed: bool) {
        self.repeat(step, tokens, failed, 1);
    }

    fn step_with(&mut self, step: Step<'_>, text: &str, failed: bool) {
        let (agent, dice) = (self.person.agent, &mut self.world.dice);
        let (name, arguments) = agent.call(step, dice.within(100..9999));
        let call = Call { id: format!("call_{:08x}", dice.roll() as u32), name, arguments };
        let (output, millis) = match step {
            Step::Write(_) | Step::Edit(_) => (dice.skewed(500..4500), dice.within(20..200)),
            Step::Run(_) => (dice.skewed(90..500), dice.skewed(2000..70_000)),
            Step::Jira(_) => (dice.skewed(120..600), dice.skewed(250..3000)),
            _ => (dice.skewed(90..900), dice.within(10..150)),
        };
        self.request(Purpose::Turn, Reply { call: Some(&call), output });
        match step {
            Step::Jira(tool) => self.call_jira(tool, &call, text, failed, millis),
            Step::Delegate => self.delegate(),
            _ => self.wait(millis),
        }
        self.append(&self.wire.assistant(Some(&call)));
        self.append(&self.wire.result(&call, &agent.result(step, failed, millis, text), failed));
        if let (Agent::ClaudeCode, Step::Skill(name)) = (agent, step) {
            self.append(&self.wire.user(&format!("Base directory for this skill: /s/{name}\n{text}")));
        }
    }

    pub fn answer(&mut self) {
        let output = if self.runs_out { 32_000 } else { self.world.dice.skewed(200..1500) };
        self.request(Purpose::Turn, Reply::text(output));
        self.append(&self.wire.assistant(None));
    }

    pub fn compact(&mut self) {
        self.ask(300);
        let (agent, tools) = (self.person.agent, self.thread.tools.clone());
        // An agent that has a system prompt for summaries sends no tools with it.
        if agent.system(Purpose::Compaction, self.kit) != agent.system(Purpose::Turn, self.kit) {
            self.thread.tools.clear();
        }
        self.request(Purpose::Compaction, Reply::text(3200));
        self.thread.tools = tools;
        (self.thread.history, self.thread.size) = Default::default();
        self.ask(3200);
    }

    /// Claude Code has a small model name the session.
    pub fn ask_for_a_name(&mut self) {
        let main = (std::mem::take(&mut self.thread), std::mem::replace(&mut self.person.model, HAIKU));
        self.ask(200);
        self.request(Purpose::Side, Reply::text(18));
        (self.thread, self.person.model) = main;
    }

    /// The provider refuses three times, and the agent gives up.
    pub fn give_up(&mut self) {
        (0..3).for_each(|_| self.be_refused(Purpose::Turn));
    }

    fn delegate(&mut self) {
        let id = Some(format!("a{:07x}", self.world.dice.roll() >> 36));
        let thread = Thread { id, tools: self.thread.tools.clone(), ..Thread::default() };
        let main = std::mem::replace(&mut self.thread, thread);
        self.ask(600);
        for turn in 0..self.world.dice.within(2..6) {
            let (file, tokens) = (format!("docs/{turn}.md"), self.world.dice.skewed(800..9000));
            self.step(if turn == 0 { Step::Search } else { Step::Read(&file) }, tokens, false);
        }
        self.answer();
        self.thread = main;
    }

    fn text(&mut self, tokens: u64) -> String {
        format!("{:x}{}", self.world.dice.roll() as u32, ".".repeat((tokens / TOKENS_PER_BYTE) as usize))
    }

    fn append(&mut self, message: &str) {
        let history = &mut self.thread.history;
        history.extend([if history.is_empty() { "" } else { "," }, message]);
    }
}
