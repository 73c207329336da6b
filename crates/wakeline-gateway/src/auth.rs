//! Finds a request's Wakeline key, and takes every Wakeline token out of it.

use http::{HeaderMap, HeaderName};
use wakeline_core::TokenHash;
use wakeline_observe::Caller;

use crate::Settings;
use crate::refusal::Refusal;

const WAKELINE_KEY: HeaderName = HeaderName::from_static("x-wakeline-key");
/// Where the protocols carry a credential.
pub static CREDENTIAL_HEADERS: [HeaderName; 4] = [
    http::header::AUTHORIZATION,
    HeaderName::from_static("x-api-key"),
    HeaderName::from_static("api-key"),
    HeaderName::from_static("x-goog-api-key"),
];

/// Any credential that is left in `headers` afterwards is the client's own.
pub fn authenticate<'a>(
    settings: &'a Settings,
    path_key: Option<&str>,
    headers: &mut HeaderMap,
) -> Result<&'a Caller, Refusal> {
    let explicit =
        path_key.map(str::as_bytes).or(headers.get(WAKELINE_KEY).map(|value| value.as_bytes())).map(hash);
    let (mut caller, mut presented) = (None, explicit.is_some());
    for name in &CREDENTIAL_HEADERS {
        let mut is_ours = false;
        for token in headers.get_all(name).iter().map(|value| hash(value.as_bytes())) {
            presented = true;
            let known = settings.keys.get(&token);
            is_ours |= known.is_some() || settings.withheld.contains(&token);
            caller = caller.or(known);
        }
        if is_ours {
            headers.remove(name);
        }
    }
    let caller = explicit.map_or(caller, |key| settings.keys.get(&key));
    caller.ok_or(if presented { Refusal::WrongKey } else { Refusal::NoKey })
}

fn hash(value: &[u8]) -> TokenHash {
    let bearer = value.split_at_checked(7).filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"bearer "));
    TokenHash::of(bearer.map_or(value, |(_, token)| token).trim_ascii())
}
