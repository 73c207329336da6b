//! Keeps other sites from acting through a signed-in browser.
//!
//! `SameSite` is not enough for this: another port of the same host, or a sibling subdomain, is the same site.

use axum::http::{HeaderMap, header};
use wakeline_core::TokenHash;

use crate::failure::Failure;
use crate::sign_in;

/// The name of the hidden field that every form sends.
pub const FIELD: &str = "form_token";

/// It derives from the browser's sign-in, so every replica agrees on it and nothing more is stored.
pub fn form_token(headers: &HeaderMap) -> Option<String> {
    let token = TokenHash::of(&[&b"form"[..], sign_in::cookie(headers)?.as_bytes()].concat());
    Some(token.as_bytes().iter().map(|byte| format!("{byte:02x}")).collect())
}

pub fn check_form(headers: &HeaderMap, sent: Option<&str>) -> Result<(), Failure> {
    // Comparing hashes tells a stopwatch nothing of the token.
    let hash = |token: &str| TokenHash::of(token.as_bytes());
    let is_ours = form_token(headers).zip(sent).is_some_and(|(ours, sent)| hash(&ours) == hash(sent));
    is_ours
        .then_some(())
        .ok_or(Failure::Forbidden("This form is not from your current sign-in. Reload the page."))
}

/// A browser sends a cookie by itself, but never a bearer token.
pub fn check_api(headers: &HeaderMap) -> Result<(), Failure> {
    let scheme = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let is_bearer = scheme.is_some_and(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    is_bearer.then_some(()).ok_or(Failure::Forbidden("Changes through the API need an admin token."))
}
