//! Plays the gateway, the provider and the MCP server, and lets the observer read what passes between them.

use std::time::Duration;

use http::{HeaderMap, HeaderName, StatusCode};
use serde_json::json;
use wakeline_core::{Billing, Operation, Purpose, RequestId, Time};
use wakeline_observe::{Arrival, Ending, McpExchange, Served};

use super::cache::Entry;
use super::{Session, TOKENS_PER_BYTE};
use crate::agent::Agent;
use crate::company::{IN_HOUSE, Person};
use crate::wire::{Call, NEVER_CACHED, Tokens, Wire};

/// What the model answers.
#[derive(Clone, Copy)]
pub struct Reply<'a> {
    pub call: Option<&'a Call>,
    /// In tokens.
    pub output: u64,
}

#[derive(Clone, Copy)]
struct Route {
    provider: &'static str,
    catalog: &'static str,
}

/// Where Acme's Anthropic traffic goes when Anthropic is overloaded.
const FAILOVER: Route = Route { provider: "vertex", catalog: "google" };
/// About 70 tokens a second.
const MILLIS_PER_TOKEN: u64 = 14;

impl Reply<'_> {
    pub fn text(output: u64) -> Self {
        Self { call: None, output }
    }
}

impl Route {
    fn of(model: &str, wire: Wire) -> Self {
        let (provider, catalog) = match wire {
            _ if model == IN_HOUSE => ("in-house", "in-house"),
            Wire::Messages => ("anthropic", "anthropic"),
            Wire::Responses => ("openai", "openai"),
            Wire::Gemini => ("gemini", "google"),
        };
        Self { provider, catalog }
    }

    fn served(self, billing: Billing) -> Served {
        let (provider, catalog) = (self.provider.into(), self.catalog.into());
        Served { provider, catalog, billing, model: None, priced_as: None }
    }
}

impl Session<'_, '_> {
    pub(super) fn request(&mut self, purpose: Purpose, reply: Reply<'_>) {
        let overloaded = self.world.dice.percent(self.trouble);
        // Only Acme's own Anthropic key has a second route. Everyone else's agent tries again.
        let fails_over = overloaded
            && self.wire == Wire::Messages
            && self.person.billing == Billing::Metered
            && self.world.dice.percent(60);
        if overloaded && !fails_over {
            self.be_refused(purpose);
        }
        self.send(purpose, Some(reply), fails_over.then_some(FAILOVER));
    }

    pub(super) fn be_refused(&mut self, purpose: Purpose) {
        self.send(purpose, None, None);
    }

    /// With no `reply`, the provider refuses.
    fn send(&mut self, purpose: Purpose, reply: Option<Reply<'_>>, failover: Option<Route>) {
        if self.at > self.until {
            return;
        }
        let (Person { agent, model, billing, .. }, wire) = (self.person, self.wire);
        let body = self.next_body(purpose);
        let headers = self.headers(agent.identity(&self.id, self.thread.id.as_deref(), purpose));
        let (id, in_path) = (self.world.dice.roll(), wire == Wire::Gemini);
        let begun = self.world.observer.begin(Arrival {
            model: in_path.then_some(model),
            streamed: in_path.then_some(purpose == Purpose::Turn),
            ..self.arrival(id, wire.operation(), &headers, &body)
        });
        self.world.records.extend(begun.new_blocks);

        let (mut exchange, latency) = (begun.exchange, self.world.dice.skewed(600..4000));
        let (first, started_at) = (Route::of(model, wire), self.at);
        exchange.start_attempt(first.served(billing), started_at);
        if let Some(second) = failover {
            self.wait(latency / 2);
            exchange.end_attempt(Some(StatusCode::SERVICE_UNAVAILABLE), self.at);
            exchange.start_attempt(second.served(billing), self.at);
        }
        self.wait(latency);
        let (status, response) = match reply {
            Some(Reply { call, output }) => {
                let tokens = self.count_tokens(failover.unwrap_or(first), body, started_at, output);
                (StatusCode::OK, wire.response(id, model, call, &tokens))
            }
            None => (StatusCode::TOO_MANY_REQUESTS, r#"{"error":{"type":"rate_limit_error"}}"#.into()),
        };
        exchange.end_attempt(Some(status), self.at);
        exchange.respond(status, &HeaderMap::new());
        exchange.feed(response.as_bytes(), || self.at);
        self.wait(reply.map_or(0, |reply| reply.output * MILLIS_PER_TOKEN));
        self.world.records.push(exchange.finish(Ending::Complete, self.at));
        self.wait(if reply.is_some() { 15 } else { 4000 });
    }

    fn next_body(&mut self, purpose: Purpose) -> String {
        let Person { agent, model, .. } = self.person;
        let time = self.tells_time.then(|| format!("It is minute {}.\n", self.thread.requests_sent / 3));
        let system = json!(time.unwrap_or_default() + &agent.system(purpose, self.kit)).to_string();
        self.thread.requests_sent += 1;
        self.wire.request(model, &self.thread.tools, &system, &self.thread.history)
    }

    /// Puts `prompt` through the provider's cache.
    fn count_tokens(&mut self, route: Route, prompt: String, started_at: Time, output: u64) -> Tokens {
        let lifetime = Duration::from_mins(match self.wire {
            Wire::Messages if self.caches_long => 60,
            Wire::Messages => 5,
            Wire::Responses | Wire::Gemini => 30,
        });
        let input = prompt.len() as u64 * TOKENS_PER_BYTE;
        let entry = Entry { model: self.person.model, prompt, expires_at: started_at + lifetime };
        let cached = self.thread.caches.serve(route.provider, entry, started_at) * TOKENS_PER_BYTE;
        self.thread.size = input;
        Tokens {
            input,
            cached: cached.min(input - NEVER_CACHED),
            output,
            reasoning: output * self.world.dice.within(0..60) / 100,
            lifetime: if self.caches_long { "1h" } else { "5m" },
            ran_out: std::mem::take(&mut self.runs_out),
        }
    }

    pub(super) fn call_jira(&mut self, tool: &str, call: &Call, text: &str, failed: bool, millis: u64) {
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
        let plain =
            Arrival::new(RequestId::new(self.at, id), &self.caller, operation, headers, body.as_bytes());
        Arrival { tags: self.tags.clone(), ..plain }
    }

    fn headers(&self, mut pairs: Vec<(&'static str, String)>) -> HeaderMap {
        pairs.extend([("user-agent", self.user_agent.clone()), ("x-wakeline-project", self.project.into())]);
        pairs
            .into_iter()
            .filter_map(|(name, value)| Some((HeaderName::from_static(name), value.try_into().ok()?)))
            .collect()
    }
}
