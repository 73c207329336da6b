//! Builds the request that goes upstream: the client's own, less what is only for this hop.

use bytes::Bytes;
use http::header::{self, HeaderName};
use http::{HeaderMap, HeaderValue, Method, Request};
use http_body_util::Full;
use wakeline_core::{Billing, Name};
use wakeline_observe::{Served, billing_of_credential};

use crate::auth::CREDENTIAL_HEADERS;
use crate::route::Hop;
use crate::target::Target;
use crate::upstream::Failure;
use crate::{BaseUrl, ProviderKind};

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

/// Removes the headers that concern one connection, and Wakeline's own.
pub fn strip_local_headers(headers: &mut HeaderMap) {
    let listed =
        || headers.get_all(header::CONNECTION).iter().flat_map(|line| line.as_bytes().split(|b| *b == b','));
    let is_listed =
        |name: &str| listed().any(|listed| listed.trim_ascii().eq_ignore_ascii_case(name.as_bytes()));
    let is_local =
        |name: &str| HOP_BY_HOP.contains(&name) || name.starts_with("x-wakeline-") || is_listed(name);
    let local: Vec<HeaderName> = headers.keys().filter(|name| is_local(name.as_str())).cloned().collect();
    local.into_iter().for_each(|name| drop(headers.remove(name)));
}

/// How an attempt on `hop` is recorded, and where it goes.
pub fn destination<'a>(hop: &Hop<'a>, headers: &HeaderMap) -> (Served, &'a BaseUrl) {
    let provider = hop.provider;
    let billing = if provider.api_key.is_some() { Billing::Metered } else { billing_of_credential(headers) };
    let subscription_url =
        provider.subscription_base_url.as_ref().filter(|_| billing == Billing::Subscription);
    let served = Served {
        provider: provider.id.clone(),
        catalog: provider.catalog.clone(),
        billing: provider.billing.unwrap_or(billing),
        model: hop.upstream_model.and_then(Name::model),
    };
    (served, subscription_url.unwrap_or(&provider.base_url))
}

pub struct Outgoing<'a> {
    pub method: &'a Method,
    pub target: &'a Target<'a>,
    pub query: Option<&'a str>,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Outgoing<'_> {
    pub fn to(self, hop: &Hop<'_>, url: &BaseUrl) -> Result<Request<Full<Bytes>>, Failure> {
        let Self { method, target, query, mut headers, body } = self;
        if let Some(key) = &hop.provider.api_key {
            CREDENTIAL_HEADERS.iter().for_each(|name| drop(headers.remove(name)));
            let (name, value) = match hop.provider.kind {
                ProviderKind::Anthropic => (HeaderName::from_static("x-api-key"), key.expose().into()),
                ProviderKind::OpenAi => (header::AUTHORIZATION, ["Bearer ", key.expose()].concat()),
            };
            headers.insert(name, HeaderValue::try_from(value).map_err(Failure::unsent)?);
        }
        if !body.is_empty() || method == Method::POST {
            headers.insert(header::CONTENT_LENGTH, body.len().into());
        }
        let mut request = Request::new(Full::new(body));
        *request.method_mut() = method.clone();
        *request.uri_mut() =
            url.join(target.path_for(hop.provider.kind), query).try_into().map_err(Failure::unsent)?;
        *request.headers_mut() = headers;
        Ok(request)
    }
}
