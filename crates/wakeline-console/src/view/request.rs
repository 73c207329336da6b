//! A request in a session, and with its whole log.

use schemars::JsonSchema;
use serde::Serialize;
use wakeline_analysis::price::{Cost, PricedRequest, Pricing, Rates};
use wakeline_core::{
    Attempt, Billing, Finish, Lifetime, Lifetimes, Limit, Money, Name, Operation, Outcome, Purpose, Rate,
    RequestId, SessionId, Source, Tags, Time, ToolName, Usage,
};
use wakeline_store::LoggedRequest;

#[derive(Debug, Serialize, JsonSchema)]
pub struct RequestView {
    pub id: RequestId,
    pub started_at: Time,
    pub duration_ms: u64,
    pub operation: Operation,
    pub thread: Option<Name>,
    pub purpose: Purpose,
    pub provider: Name,
    pub model: Option<Name>,
    pub status: Option<u16>,
    pub outcome: Outcome,
    pub finish: Option<Finish>,
    pub usage: Option<Usage>,
    pub context_tokens: Option<u64>,
    pub cost_usd: Option<Money>,
    pub pricing: Pricing,
    pub billing: Billing,
    pub data_limits: Vec<Limit>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct RequestLogView {
    #[serde(flatten)]
    pub request: RequestView,
    pub session_id: Option<SessionId>,
    pub external_session_id: Option<Name>,
    pub owner: Option<String>,
    pub team: Option<Name>,
    pub harness: Option<Name>,
    pub harness_version: Option<Name>,
    pub tags: Tags,
    pub project: Option<Name>,
    pub sources: Vec<Source>,
    pub requested_model: Option<Name>,
    pub streamed: bool,
    pub first_byte_ms: Option<u64>,
    pub request_bytes: u64,
    pub response_bytes: u64,
    pub response_id: Option<Name>,
    pub provider_request_id: Option<Name>,
    pub provider_reason: Option<Name>,
    pub service_tier: Option<Name>,
    pub speed: Option<Name>,
    pub region: Option<Name>,
    pub web_searches: u64,
    pub cost_by_bucket: Option<Cost>,
    pub reported_cost_usd: Option<Money>,
    pub parts: Vec<PartView>,
    pub attempts: Vec<Attempt>,
    /// The tools that the response called; `None` when it was not inspected.
    pub tool_calls: Option<Vec<ToolName>>,
    pub caching_requested: Option<bool>,
    pub cache_lifetime_requested: Option<Lifetime>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct PartView {
    pub model: Option<Name>,
    pub usage: Usage,
    pub cache_writes_by_lifetime: Option<Lifetimes>,
    pub cost_usd: Option<Money>,
    pub rates_per_mtok: Option<RatesView>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct RatesView {
    pub fresh_input: Money,
    pub cache_read: Money,
    pub cache_write: Money,
    pub cache_write_1h: Money,
    pub cache_write_12h: Money,
    pub output: Money,
}

impl RequestView {
    pub fn of(priced: &PricedRequest) -> Self {
        let request = &priced.request;
        Self {
            id: request.id,
            started_at: request.started_at,
            duration_ms: request.ended_at.millis_since(request.started_at),
            operation: request.operation,
            thread: request.origin.thread.clone(),
            purpose: request.origin.purpose,
            provider: request.provider.clone(),
            model: request.model.clone(),
            status: request.status,
            outcome: request.outcome,
            finish: request.finish,
            usage: request.bill.usage().known(),
            context_tokens: request.context_tokens,
            cost_usd: priced.total(),
            pricing: priced.pricing(),
            billing: request.bill.billing,
            data_limits: priced.limits().iter().collect(),
        }
    }
}

impl RequestLogView {
    pub fn of(LoggedRequest { priced, log, session, owner_name }: LoggedRequest) -> Self {
        let parts = priced.part_costs().zip(&priced.quote.rates).map(|((part, cost), rates)| PartView {
            model: part.model.clone().or(priced.request.model.clone()),
            usage: part.usage,
            cache_writes_by_lifetime: part.lifetimes,
            cost_usd: cost.map(|cost| cost.total()),
            rates_per_mtok: rates.map(RatesView::of),
        });
        let (view, parts, cost_by_bucket) = (RequestView::of(&priced), parts.collect(), priced.cost());
        let request = priced.request;
        Self {
            request: view,
            session_id: session,
            external_session_id: request.origin.external_session,
            owner: owner_name,
            team: request.origin.team,
            harness: request.origin.agent,
            harness_version: request.origin.agent_version,
            tags: request.origin.tags,
            project: request.origin.project,
            sources: request.sources.iter().collect(),
            requested_model: log.requested_model,
            streamed: log.streamed,
            first_byte_ms: log.first_byte_ms,
            request_bytes: log.request_bytes,
            response_bytes: log.response_bytes,
            response_id: request.response_id,
            provider_request_id: request.provider_request_id,
            provider_reason: log.provider_reason,
            service_tier: request.bill.terms.service_tier,
            speed: request.bill.terms.speed,
            region: request.bill.terms.region,
            web_searches: request.bill.web_searches,
            cost_by_bucket,
            reported_cost_usd: request.bill.reported_cost,
            parts,
            attempts: log.attempts,
            tool_calls: log.calls.map(|calls| calls.into_iter().map(|call| call.tool).collect()),
            caching_requested: log.caching.map(|caching| caching.requested),
            cache_lifetime_requested: request.bill.terms.asked_lifetime,
        }
    }
}

impl RatesView {
    fn of(rates: Rates) -> Self {
        let per_mtok = |rate: Rate| rate.times(1_000_000);
        Self {
            fresh_input: per_mtok(rates.fresh_input),
            cache_read: per_mtok(rates.cache_read),
            cache_write: per_mtok(rates.cache_write),
            cache_write_1h: per_mtok(rates.cache_write_1h),
            cache_write_12h: per_mtok(rates.cache_write_12h),
            output: per_mtok(rates.output),
        }
    }
}
