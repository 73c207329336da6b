//! Any program's spans in the OpenTelemetry GenAI conventions.

use quick_cache::sync::Cache;
use wakeline_core::{Lifetimes, Name, Operation, OwnerId, SpanLink, Terms, Usage};
use wakeline_observe::{Json, Told};

use crate::catalog;
use crate::facts::{Facts, Sender};
use crate::item::Item;
use crate::key::Key;
use crate::sighting::Sighting;

const REMEMBERED_SPANS: usize = 1 << 16;

/// Spans that have a model request as a child. Where a framework and the SDK under it both make a `chat` span, the
/// outer one only repeats or sums the inner. It ends later, so it comes in the same batch or a later one.
/// Where it does not, the store joins the two by their [`SpanLink`].
pub struct Wrappers(Cache<(OwnerId, u128, u128), ()>);

impl Default for Wrappers {
    fn default() -> Self {
        Self(Cache::new(REMEMBERED_SPANS))
    }
}

impl Wrappers {
    pub fn note<'a>(&self, owner: OwnerId, items: impl Iterator<Item = &'a Item<'a>>) {
        let is_counted =
            |item: &&Item<'_>| operation(item).is_some() && (item.has(Key::Input) || failed(item));
        for child in items.filter(|item| item.parent != 0 && item.parent != item.span).filter(is_counted) {
            self.0.insert((owner, child.trace, child.parent), ());
        }
    }
}

pub fn read(item: &Item<'_>, mut sender: Sender, wrappers: &Wrappers, facts: &mut Facts<'_>) {
    let service = sender.agent.filter(|name| !name.starts_with("unknown_service"));
    sender.agent = service.and_then(|name| Name::parse(&name.to_lowercase()));
    sender.session = item.label(Key::Conversation).or(sender.session);
    if item.is(Key::Operation, "execute_tool") || item.is(Key::SdkOperation, "ai.toolCall") {
        let Some(name) = item.text(Key::SpanTool).filter(|_| item.start_nanos > 0) else { return };
        let id = item.text(Key::SpanCallId).unwrap_or_else(|| item.identity().into());
        let told = Told { id: &id, name: &name, ..Told::default() };
        facts.call(&sender, item, told, |call| call.result.failed = Some(failed(item)));
    } else if let Some(seen) = request(item)
        && !wrappers.0.contains_key(&(facts.export.caller.owner, item.trace, item.span))
    {
        let [own, parent] = [item.span, item.parent].map(|span| {
            facts.export.caller.key.fingerprint([item.trace, span].map(u128::to_le_bytes).as_flattened())
        });
        let span = (item.span != 0 && own != parent).then_some(SpanLink { own, parent });
        facts.request(&sender, item, Sighting { span, ..seen });
    }
}

/// `None` unless it is the span of one request to a model. That of an agent or a workflow sums its children, and
/// a log record repeats its span.
fn operation(item: &Item<'_>) -> Option<Operation> {
    if item.start_nanos == 0 {
        return None;
    }
    let named = item.text(Key::Operation).or(item.text(Key::SdkOperation)).unwrap_or_default();
    match named.rsplit('.').next()? {
        "chat" | "text_completion" | "completion" | "doStream" | "doGenerate" => Some(Operation::Chat),
        "generate_content" => Some(Operation::GenerateContent),
        "embeddings" | "embedding" => Some(Operation::Other),
        // The oldest instrumentations name no operation.
        "" if item.has(Key::RequestModel) && (item.has(Key::Input) || failed(item)) => Some(Operation::Chat),
        _ => None,
    }
}

fn failed(item: &Item<'_>) -> bool {
    item.is_error || item.has(Key::ErrorType)
}

pub fn request(item: &Item<'_>) -> Option<Sighting> {
    let (named, provider) = (operation(item)?, item.text(Key::Provider).unwrap_or_default().to_lowercase());
    let catalog = catalog::of(&provider, item.token(Key::Server).as_deref());
    let error = item
        .token(Key::ErrorType)
        .or_else(|| item.events.iter().find_map(|event| event.token(Key::ErrorType)));
    let mut usage = usage(item);
    if named == Operation::Other && usage.fresh_input.is_some() {
        (usage.output, usage.cache_read) = (usage.output.or(Some(0)), usage.cache_read.or(Some(0)));
    }
    Some(Sighting {
        operation: match named {
            Operation::Chat if provider.ends_with(".responses") => Operation::Responses,
            Operation::Chat if catalog.as_str() == "anthropic" => Operation::Messages,
            other => other,
        },
        catalog,
        requested_model: item.model(Key::RequestModel),
        served_model: item.model(Key::ResponseModel),
        duration_ms: item.duration_ms(),
        streamed: item.flag(Key::Streamed).unwrap_or(item.name.ends_with("doStream")),
        // The conventions allow a status code as the error's type.
        status: item.status(Key::Status).or(item.status(Key::ErrorType)),
        failed: failed(item),
        refused: error.as_deref().is_some_and(means_an_error_status),
        reason: if failed(item) { error } else { item.token(Key::FinishReason) },
        response_id: item.token(Key::ResponseId),
        usage,
        lifetimes: lifetimes(item),
        terms: Terms { service_tier: item.token(Key::ServiceTier), ..Terms::default() },
        ..Sighting::default()
    })
}

/// The exceptions that the AI SDK, and OpenAI's and Anthropic's, raise for one.
fn means_an_error_status(exception: &str) -> bool {
    let kinds =
        ["APICall", "APIStatus", "Authentication", "BadRequest", "InternalServer", "NotFound", "RateLimit"];
    exception.strip_suffix("Error").is_some_and(|name| kinds.iter().any(|kind| name.ends_with(kind)))
}

fn usage(item: &Item<'_>) -> Usage {
    let [input, read, write, output, reasoning] =
        [Key::Input, Key::CacheRead, Key::CacheWrite, Key::Output, Key::Reasoning].map(|key| item.count(key));
    let within = Usage::from_total_input(input, read, write);
    // The conventions count the cache within the input. One that cannot hold it is Anthropic's own count.
    Usage { fresh_input: within.fresh_input.or(input), output, reasoning, ..within }
}

/// The AI SDK passes Anthropic's usage block on.
fn lifetimes(item: &Item<'_>) -> Option<Lifetimes> {
    let metadata = item.text(Key::ProviderMetadata)?;
    let split = Json::new(metadata.as_bytes()).get("anthropic").get("usage").get("cache_creation");
    let [five_minutes, one_hour] =
        split.fields(["ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens"]).map(Json::count);
    Some(Lifetimes { five_minutes: five_minutes?, one_hour: one_hour?, ..Lifetimes::default() })
}
