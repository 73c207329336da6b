//! Plays the agent, the gateway and the provider of one session, in front of the observer.

use std::collections::HashMap;
use std::time::Duration;

use http::{HeaderMap, HeaderName, StatusCode};
use serde_json::json;
use wakeline_core::{
    Billing, Caller, CallerKind, DeploymentSecret, Inspection, Operation, Owner, Purpose, Record, RequestId,
    Tags, Time,
};
use wakeline_observe::{Arrival, Ending, McpExchange, Observer, Served};

use crate::agent::{Agent, Kit, Step};
use crate::company::{CI, HAIKU, IN_HOUSE, Person};
use crate::dice::Dice;
use crate::wire::{Call, Tokens, Wire};

/// Real text has a quarter of a token in a byte. At this scale bodies are small, and their parts in proportion.
const TOKENS_PER_BYTE: u64 = 11;

pub struct World<'a> {
    pub now: Time,
    pub dice: Dice,
    pub records: Vec<Record>,
    secret: &'a DeploymentSecret,
    observer: Observer,
}

impl<'a> World<'a> {
    pub fn new(secret: &'a DeploymentSecret, now: Time) -> Self {
        Self { now, dice: Dice(7), records: Vec::new(), secret, observer: Observer::default() }
    }
}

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
    size: u64,
    sent: u64,
    /// For each provider: the model and the last prompt that it was sent, and when it will forget that.
    caches: HashMap<&'static str, (&'static str, String, Time)>,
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
        self.request(Purpose::Turn, Some(&call), output);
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
        self.request(Purpose::Turn, None, output);
        self.append(&self.wire.assistant(None));
    }

    pub fn compact(&mut self) {
        self.ask(300);
        let (agent, tools) = (self.person.agent, self.thread.tools.clone());
        // An agent that has a system prompt for summaries sends no tools with it.
        if agent.system(Purpose::Compaction, self.kit) != agent.system(Purpose::Turn, self.kit) {
            self.thread.tools.clear();
        }
        self.request(Purpose::Compaction, None, 3200);
        self.thread.tools = tools;
        (self.thread.history, self.thread.size) = Default::default();
        self.ask(3200);
    }

    /// Claude Code has a small model name the session.
    pub fn name(&mut self) {
        let main = (std::mem::take(&mut self.thread), std::mem::replace(&mut self.person.model, HAIKU));
        self.ask(200);
        self.request(Purpose::Side, None, 18);
        (self.thread, self.person.model) = main;
    }

    /// The provider refuses three times, and the agent gives up.
    pub fn give_up(&mut self) {
        (0..3).for_each(|_| self.send(Purpose::Turn, None, false));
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

    fn request(&mut self, purpose: Purpose, call: Option<&Call>, output: u64) {
        let overloaded = self.world.dice.percent(self.trouble);
        // Only Acme's own Anthropic key has a second route. Everyone else's agent tries again.
        let fails_over = overloaded
            && self.wire == Wire::Messages
            && self.person.billing == Billing::Metered
            && self.world.dice.percent(60);
        if overloaded && !fails_over {
            self.send(purpose, None, false);
        }
        self.send(purpose, Some((call, output)), fails_over);
    }

    /// `reply` is the call and the output tokens. With none, the provider refuses.
    fn send(&mut self, purpose: Purpose, reply: Option<(Option<&Call>, u64)>, fails_over: bool) {
        if self.at > self.until {
            return;
        }
        let (Person { agent, model, billing, .. }, wire) = (self.person, self.wire);
        let time = self.tells_time.then(|| format!("It is minute {}.\n", self.thread.sent / 3));
        let system = json!(time.unwrap_or_default() + &agent.system(purpose, self.kit)).to_string();
        self.thread.sent += 1;
        let body = wire.request(model, &self.thread.tools, &system, &self.thread.history);
        let headers = self.headers(agent.identity(&self.id, self.thread.id.as_deref(), purpose));
        let (id, in_path) = (self.world.dice.roll(), wire == Wire::Gemini);
        let begun = self.world.observer.begin(Arrival {
            model: in_path.then_some(model),
            streamed: in_path.then_some(purpose == Purpose::Turn),
            ..self.arrival(id, wire.operation(), &headers, &body)
        });
        self.world.records.extend(begun.new_blocks);

        let (provider, catalog, cache_minutes) = match wire {
            _ if model == IN_HOUSE => ("in-house", "in-house", 30),
            Wire::Messages => ("anthropic", "anthropic", if self.caches_long { 60 } else { 5 }),
            Wire::Responses => ("openai", "openai", 30),
            Wire::Gemini => ("gemini", "google", 30),
        };
        let served = |provider: &str, catalog: &str| Served {
            provider: provider.into(),
            catalog: catalog.into(),
            billing,
            model: None,
            priced_as: None,
        };
        let (mut exchange, latency) = (begun.exchange, self.world.dice.skewed(600..4000));
        let started_at = self.at;
        exchange.start_attempt(served(provider, catalog), started_at);
        if fails_over {
            self.wait(latency / 2);
            exchange.end_attempt(Some(StatusCode::SERVICE_UNAVAILABLE), self.at);
            exchange.start_attempt(served("vertex", "google"), self.at);
        }
        self.wait(latency);
        let (status, response) = match reply {
            Some((call, output)) => {
                let input = body.len() as u64 * TOKENS_PER_BYTE;
                let entry = (model, body.clone(), started_at + Duration::from_mins(cache_minutes));
                let known = self.thread.caches.insert(if fails_over { "vertex" } else { provider }, entry);
                let known = known.filter(|(of, _, expiry)| *of == model && started_at < *expiry);
                let cached = known.map_or(0, |(_, known, _)| cached_bytes(&known, &body)) * TOKENS_PER_BYTE;
                self.thread.size = input;
                let tokens = Tokens {
                    input,
                    cached: cached.min(input - 3),
                    output,
                    reasoning: output * self.world.dice.within(0..60) / 100,
                    lifetime: if self.caches_long { "1h" } else { "5m" },
                    ran_out: std::mem::take(&mut self.runs_out),
                };
                (StatusCode::OK, wire.response(id, model, call, &tokens))
            }
            None => (StatusCode::TOO_MANY_REQUESTS, r#"{"error":{"type":"rate_limit_error"}}"#.into()),
        };
        exchange.end_attempt(Some(status), self.at);
        exchange.respond(status, &HeaderMap::new());
        exchange.feed(response.as_bytes(), || self.at);
        // About 70 tokens a second.
        self.wait(reply.map_or(0, |(_, output)| output * 14));
        self.world.records.push(exchange.finish(Ending::Complete, self.at));
        self.wait(if reply.is_some() { 15 } else { 4000 });
    }

    fn call_jira(&mut self, tool: &str, call: &Call, text: &str, failed: bool, millis: u64) {
        let meta = match self.person.agent {
            Agent::ClaudeCode => json!({"claudecode/toolUseId": call.id}),
            Agent::Codex => json!({"callId": call.id, "x-codex-turn-metadata": {"session_id": self.id}}),
            _ => json!({}),
        };
        let params = json!({"name": tool, "arguments": call.arguments, "_meta": meta});
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();
        let (id, headers) = (self.world.dice.roll(), self.headers(Vec::new()));
        let arrival = self.arrival(id, Operation::Other, &headers, &body);
        let begun = McpExchange::begin(&arrival, &"jira".into(), || arrival.id);
        let Some(mut exchange) = begun.filter(|_| self.at <= self.until) else { return };
        let result = json!({"content": [{"type": "text", "text": text}], "isError": failed});
        exchange.respond(StatusCode::OK, &HeaderMap::new());
        self.wait(millis);
        exchange
            .feed(json!({"jsonrpc": "2.0", "id": 1, "result": result}).to_string().as_bytes(), || self.at);
        self.world.records.extend(exchange.finish(Ending::Complete, self.at));
    }

    fn arrival<'r>(
        &'r self,
        id: u64,
        operation: Operation,
        headers: &'r HeaderMap,
        body: &'r str,
    ) -> Arrival<'r> {
        Arrival {
            id: RequestId::new(self.at, id),
            at: self.at,
            caller: &self.caller,
            operation,
            headers,
            tags: self.tags.clone(),
            model: None,
            streamed: None,
            body: Some(body.as_bytes()),
            wire_bytes: body.len() as u64,
        }
    }

    fn headers(&self, mut pairs: Vec<(&'static str, String)>) -> HeaderMap {
        pairs.extend([("user-agent", self.user_agent.clone()), ("x-wakeline-project", self.project.into())]);
        pairs
            .into_iter()
            .filter_map(|(name, value)| Some((HeaderName::from_static(name), value.try_into().ok()?)))
            .collect()
    }

    fn text(&mut self, tokens: u64) -> String {
        format!("{:x}{}", self.world.dice.roll() as u32, ".".repeat((tokens / TOKENS_PER_BYTE) as usize))
    }

    fn append(&mut self, message: &str) {
        let history = &mut self.thread.history;
        history.extend([if history.is_empty() { "" } else { "," }, message]);
    }
}

/// The start that two bodies share. A change among the tools loses all of it.
fn cached_bytes(known: &str, body: &str) -> u64 {
    let shared = known.bytes().zip(body.bytes()).take_while(|(a, b)| a == b).count();
    let is_past_tools =
        ["\"system", "\"input\""].iter().any(|key| body.find(key).is_some_and(|at| at < shared));
    if is_past_tools { shared as u64 } else { 0 }
}
