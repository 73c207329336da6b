//! Finds a request's Wakeline key, and takes every Wakeline token out of it.

use http::{HeaderMap, HeaderName};
use percent_encoding::percent_decode_str;
use wakeline_core::{Caller, TokenHash};

use crate::Keys;
use crate::refusal::Refusal;

const WAKELINE_KEY: HeaderName = HeaderName::from_static("x-wakeline-key");
/// Where the protocols carry a credential.
static CREDENTIAL_HEADERS: [HeaderName; 4] = [
    http::header::AUTHORIZATION,
    HeaderName::from_static("x-api-key"),
    HeaderName::from_static("api-key"),
    HeaderName::from_static("x-goog-api-key"),
];

/// The parts of a request that can hold a credential.
#[derive(Clone, Default)]
pub struct Envelope {
    pub headers: HeaderMap,
    pub query: Option<String>,
}

impl Envelope {
    /// Any credential that is left afterwards is the client's own.
    pub fn authenticate(
        &mut self,
        keys: &Keys,
        path_key: Option<&str>,
    ) -> Result<(TokenHash, Caller), Refusal> {
        let keys = keys.0.read();
        let explicit = path_key
            .map(str::as_bytes)
            .or(self.headers.get(WAKELINE_KEY).map(|value| value.as_bytes()))
            .map(hash);
        let (mut found, mut presented) = (None, explicit.is_some());
        self.remove_credentials(|value| {
            let token = hash(value);
            let known = keys.callers.contains_key(&token).then_some(token);
            (found, presented) = (found.or(known), true);
            known.is_some() || keys.withheld.contains(&token)
        });
        let caller = explicit.or(found).and_then(|key| Some((key, keys.callers.get(&key)?.clone())));
        caller.ok_or(if presented { Refusal::WrongKey } else { Refusal::NoKey })
    }

    pub fn remove_credentials(&mut self, mut is_unwanted: impl FnMut(&[u8]) -> bool) {
        for name in &CREDENTIAL_HEADERS {
            if self.headers.get_all(name).iter().filter(|value| is_unwanted(value.as_bytes())).count() > 0 {
                self.headers.remove(name);
            }
        }
        // Gemini's clients may send theirs as `?key=`.
        if let Some(query) = self.query.take_if(|query| query.contains("key=")) {
            let mut is_key = |pair: &str| {
                pair.strip_prefix("key=")
                    .is_some_and(|key| is_unwanted(&Vec::from_iter(percent_decode_str(key))))
            };
            let kept: Vec<_> = query.split('&').filter(|pair| !is_key(pair)).collect();
            self.query = (!kept.is_empty()).then(|| kept.join("&"));
        }
    }
}

/// An AWS client that can only sign gives its key as the access key id. The signature is not checked: the id
/// is itself the secret.
fn hash(value: &[u8]) -> TokenHash {
    let bearer = value
        .split_at_checked(7)
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"bearer "))
        .map(|(_, token)| token);
    let signed = || value.strip_prefix(b"AWS4-HMAC-SHA256 Credential=")?.split(|byte| *byte == b'/').next();
    TokenHash::of(bearer.or_else(signed).unwrap_or(value).trim_ascii())
}
