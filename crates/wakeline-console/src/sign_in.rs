//! Signing in by one-time link, and out again.

use std::time::Duration;

use axum::http::{HeaderMap, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use cookie::{Cookie, SameSite};
use wakeline_core::{Credential, OwnerId, Time, TokenHash};
use wakeline_store::{SignIn, Store};

use crate::failure::Failure;
use crate::pages::PageFailure;
use crate::query::Query;
use crate::{Console, SESSIONS_PAGE, State};

pub const LINK_PATH: &str = "/admin/sign-in";
const COOKIE: &str = "wakeline_session";
const LINK_LIFETIME: Duration = Duration::from_secs(15 * 60);
const BROWSER_LIFETIME: Duration = Duration::from_secs(14 * 24 * 60 * 60);

/// A path and query that signs `owner` in, once.
pub fn new_link(store: &Store, owner: OwnerId, now: Time) -> wakeline_store::Result<String> {
    let token = Credential::from_random("", rand::random());
    store.add_sign_in(SignIn::Link, token.hash(), owner, now, now + LINK_LIFETIME)?;
    Ok(format!("{LINK_PATH}?token={}", token.expose()))
}

pub async fn follow_link(console: State, uri: Uri) -> Result<Response, PageFailure> {
    let link = TokenHash::of(Query::of(&uri)?.text("token").ok_or(Failure::SignedOut)?.as_bytes());
    let session = Credential::from_random("", rand::random());
    let hash = session.hash();
    let signed_in = console.ask(move |Console { store, clock, .. }| {
        let now = clock.now();
        let owner = store.end_sign_in(SignIn::Link, link, now)?;
        owner
            .map(|owner| store.add_sign_in(SignIn::Browser, hash, owner, now, now + BROWSER_LIFETIME))
            .transpose()
    });
    signed_in.await?.ok_or(Failure::SpentLink)?;
    Ok(to_sessions_with_cookie(&console, session.expose(), BROWSER_LIFETIME))
}

/// Another site cannot trigger this: a `SameSite=Lax` cookie is not sent with its POST.
pub async fn sign_out(console: State, headers: HeaderMap) -> Result<Response, PageFailure> {
    let token = cookie(&headers).ok_or(Failure::SignedOut)?;
    console
        .ask(move |console| console.store.end_sign_in(SignIn::Browser, token, console.clock.now()))
        .await?;
    Ok(to_sessions_with_cookie(&console, "", Duration::ZERO))
}

pub fn cookie(headers: &HeaderMap) -> Option<TokenHash> {
    let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let ours = lines.flat_map(Cookie::split_parse).flatten().find(|cookie| cookie.name() == COOKIE)?;
    Some(TokenHash::of(ours.value().as_bytes()))
}

fn to_sessions_with_cookie(console: &Console, value: &str, lifetime: Duration) -> Response {
    let cookie = Cookie::build((COOKIE, value))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(console.behind_tls)
        .max_age(lifetime.try_into().unwrap_or_default());
    ([(header::SET_COOKIE, cookie.to_string())], Redirect::to(SESSIONS_PAGE)).into_response()
}
