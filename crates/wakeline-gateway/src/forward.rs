//! Sends a request on: the client's own, less what is only for this hop, plus what the provider's host requires.

mod aws;
mod chatgpt;
mod path;

use bytes::Bytes;
use http::header::{self, HeaderName};
use http::{HeaderMap, HeaderValue, Method, Request, Response};
use http_body_util::Full;
use wakeline_core::{Billing, Name, Operation};
use wakeline_observe::{BedrockBridge, Edits, Encoding, Served, billing_of_credential};

pub use self::aws::AwsCredentials;
pub use self::chatgpt::Workspaces;
pub use self::path::lacks_model;
use crate::auth::Envelope;
use crate::relay::Rewrite;
use crate::route::Hop;
use crate::upstream::{Download, Failure};
use crate::worker::Admitted;
use crate::{BaseUrl, Provider, ProviderKind, Worker};

const HOP_BY_HOP: [&str; 10] = [
    "connection",
    "expect",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// A request's body as it came, and how it may be changed.
#[derive(Clone)]
pub struct Payload {
    pub body: Bytes,
    pub encoding: Encoding,
    pub edits: Edits,
}

impl Default for Payload {
    fn default() -> Self {
        Self { body: Bytes::new(), encoding: Encoding::Identity, edits: Edits::default() }
    }
}

/// Removes the headers that concern one connection, and Wakeline's own.
pub fn strip_local_headers(headers: &mut HeaderMap) {
    let listed: Vec<HeaderValue> = headers.get_all(header::CONNECTION).iter().cloned().collect();
    let is_listed = |name: &str| {
        let mut names = listed.iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b','));
        names.any(|listed| listed.trim_ascii().eq_ignore_ascii_case(name.as_bytes()))
    };
    let is_signed_in = headers
        .get_all(header::COOKIE)
        .iter()
        .any(|line| String::from_utf8_lossy(line.as_bytes()).contains("wakeline_"));
    remove_headers(headers, |name| {
        (is_signed_in && name == "cookie")
            || HOP_BY_HOP.contains(&name)
            || name.starts_with("x-wakeline-")
            || is_listed(name)
    });
}

/// How an attempt on `hop` is recorded. `asked` is the client's model.
pub fn served(hop: &Hop<'_>, headers: &HeaderMap, asked: Option<&str>) -> Served {
    let provider = hop.provider;
    // Bedrock's prices differ by the region in a model's id, which its responses leave out.
    let bedrock_id =
        hop.upstream_model.or(asked).filter(|_| provider.kind == ProviderKind::Bedrock).and_then(Name::model);
    Served {
        provider: provider.id.clone(),
        catalog: provider.catalog.clone(),
        billing: provider.billing.unwrap_or_else(|| billing(provider, headers)),
        model: hop.upstream_model.and_then(Name::model),
        priced_as: hop.priced_as.cloned().or(bedrock_id),
    }
}

fn billing(provider: &Provider, headers: &HeaderMap) -> Billing {
    if provider.holds_credential() { Billing::Metered } else { billing_of_credential(headers) }
}

pub fn request_to(
    url: &BaseUrl,
    method: &Method,
    path: &str,
    envelope: Envelope,
    body: Bytes,
) -> Result<Request<Full<Bytes>>, Failure> {
    let Envelope { mut headers, query } = envelope;
    if !body.is_empty() || method == Method::POST {
        headers.insert(header::CONTENT_LENGTH, body.len().into());
    }
    let mut request = Request::new(Full::new(body));
    *request.method_mut() = method.clone();
    *request.uri_mut() = url.join(path, query.as_deref()).try_into().map_err(Failure::unsent)?;
    *request.headers_mut() = headers;
    Ok(request)
}

impl Worker {
    /// One attempt: the provider's answer, and what must be done to its body for the client.
    pub(crate) async fn send(
        &self,
        hop: &Hop<'_>,
        client: &Admitted<'_>,
        mut envelope: Envelope,
        payload: Payload,
    ) -> Result<(Response<Download>, Option<Rewrite>), Failure> {
        let (gateway, provider) = (&self.gateway, hop.provider);
        let regional;
        let url = match &provider.subscription_base_url {
            Some(url) if billing(provider, &envelope.headers) == Billing::Subscription => {
                regional = Box::pin(gateway.workspaces.locate(self, url, &mut envelope.headers)).await?;
                match regional {
                    Ok(ref regional) => regional.as_ref().unwrap_or(url),
                    Err(refused) => return Ok((refused, None)),
                }
            }
            _ => &provider.base_url,
        };
        let path = path::for_hop(hop, client, &payload.edits, &mut envelope.query);
        let (body, rewrite) = self.body_for(hop, client, &payload, &mut envelope.headers).await?;
        set_credential(provider, &mut envelope)?;
        let mut request = request_to(url, client.method, &path, envelope, body.clone())?;
        if provider.holds_credential() && provider.api_key.is_none() {
            Box::pin(gateway.aws.sign(&mut request, &body, provider, gateway.clock.now())).await?;
        }
        drop((payload, body));
        Ok((self.pool.send(&url.origin, &gateway.settings.network, request).await?, rewrite))
    }

    /// An edited body is sent decoded.
    async fn body_for(
        &self,
        hop: &Hop<'_>,
        client: &Admitted<'_>,
        Payload { body, encoding, edits }: &Payload,
        headers: &mut HeaderMap,
    ) -> Result<(Bytes, Option<Rewrite>), Failure> {
        let bridged = client.dialect == ProviderKind::Anthropic && hop.provider.kind == ProviderKind::Bedrock;
        if !bridged && hop.upstream_model.is_none() && !edits.adds_usage_chunk() {
            return Ok((body.clone(), None));
        }
        let decoded = self.gateway.intake.decode(body, *encoding).await.ok().flatten().unwrap_or_default();
        let (edited, rewrite) = match client.target.operation {
            Operation::CountTokens if bridged => {
                (BedrockBridge::count_body(&decoded, headers), Some(Rewrite::BedrockCount(Vec::new())))
            }
            _ if bridged => (
                BedrockBridge::invoke_body(&decoded, headers, &[]),
                edits.is_streamed().then(Rewrite::bedrock_events),
            ),
            _ => (
                edits.apply(&decoded, hop.upstream_model),
                edits.adds_usage_chunk().then(Rewrite::withhold_usage),
            ),
        };
        let Some(edited) = edited else { return Ok((body.clone(), None)) };
        headers.remove(header::CONTENT_ENCODING);
        if bridged {
            remove_headers(headers, |name| name.starts_with("anthropic-") || name == "accept");
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        if rewrite.is_some() && headers.contains_key(header::ACCEPT_ENCODING) {
            // A compressed response could not be rewritten.
            headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        Ok((edited.into(), rewrite))
    }
}

fn set_credential(provider: &Provider, envelope: &mut Envelope) -> Result<(), Failure> {
    if !provider.holds_credential() {
        return Ok(());
    }
    envelope.remove_credentials(|_| true);
    if provider.kind == ProviderKind::Bedrock {
        // These belong to the client's own signature.
        remove_headers(&mut envelope.headers, |name| {
            matches!(name, "x-amz-date" | "x-amz-security-token" | "x-amz-content-sha256")
        });
    }
    let Some(key) = &provider.api_key else { return Ok(()) };
    let (name, scheme) = match provider.kind {
        ProviderKind::Anthropic => ("x-api-key", ""),
        ProviderKind::Azure => ("api-key", ""),
        ProviderKind::Gemini => ("x-goog-api-key", ""),
        ProviderKind::OpenAi | ProviderKind::Bedrock => ("authorization", "Bearer "),
    };
    let value = HeaderValue::try_from([scheme, key.expose()].concat()).map_err(Failure::unsent)?;
    envelope.headers.insert(HeaderName::from_static(name), value);
    Ok(())
}

fn remove_headers(headers: &mut HeaderMap, is_unwanted: impl Fn(&str) -> bool) {
    let unwanted: Vec<HeaderName> =
        headers.keys().filter(|name| is_unwanted(name.as_str())).cloned().collect();
    unwanted.into_iter().for_each(|name| drop(headers.remove(name)));
}
