use serde::Serialize;
use wakeline_analysis::price::{Cost, PricedRequest, Pricing, Rates};
use wakeline_core::{
    Attempt, Billing, Finish, Lifetime, Lifetimes, Limit, Money, Name, Operation, Outcome, Purpose, Rate,
    RequestId, SessionId, Source, Tags, Time, ToolName, Usage,
};
use wakeline_store::LoggedRequest;

#[derive(Debug, Serialize)]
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

#[derive(Debug, Serialize)]
pub struct RequestLogView {
    #[serde(flatten)]
    request: RequestView,
    session_id: Option<SessionId>,
    external_session_id: Option<Name>,
    owner: Option<String>,
    team: Option<Name>,
    harness: Option<Name>,
    harness_version: Option<Name>,
    tags: Tags,
    source: Source,
    requested_model: Option<Name>,
    streamed: bool,
    first_byte_ms: Option<u64>,
    request_bytes: u64,
    response_bytes: u64,
    response_id: Option<Name>,
    provider_request_id: Option<Name>,
    provider_reason: Option<Name>,
    service_tier: Option<Name>,
    speed: Option<Name>,
    region: Option<Name>,
    web_searches: u64,
    cost_by_bucket: Option<Cost>,
    reported_cost_usd: Option<Money>,
    parts: Vec<PartView>,
    attempts: Vec<Attempt>,
    /// The tools that the response called; `None` when it was not inspected.
    tool_calls: Option<Vec<ToolName>>,
    caching_requested: Option<bool>,
    cache_lifetime_requested: Option<Lifetime>,
}

#[derive(Debug, Serialize)]
struct PartView {
    model: Option<Name>,
    usage: Usage,
    cache_writes_by_lifetime: Option<Lifetimes>,
    cost_usd: Option<Money>,
    rates_per_mtok: Option<RatesView>,
}

#[derive(Debug, Serialize)]
struct RatesView {
    fresh_input: Money,
    cache_read: Money,
    cache_write: Money,
    cache_write_1h: Money,
    cache_write_12h: Money,
    output: Money,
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
            source: request.source,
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
