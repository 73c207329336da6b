//! Signing in by one-time link, and out again.

use std::time::Duration;

use axum::http::{HeaderMap, Method, header};
use axum::response::{IntoResponse, Redirect, Response};
use cookie::{Cookie, SameSite};
use wakeline_core::{Credential, OwnerId, Time, TokenHash};
use wakeline_store::{SignIn, Store};

use crate::Console;
use crate::failure::Failure;
use crate::routes::{Incoming, Routes};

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

pub fn add(routes: &mut Routes) {
    routes.public(Method::GET, LINK_PATH, follow_link);
    routes.public(Method::POST, "/admin/sign-out", sign_out);
}

fn follow_link(console: &Console, incoming: &Incoming) -> Result<Response, Failure> {
    let link = TokenHash::of(incoming.pairs()?.get("token").ok_or(Failure::SignedOut)?.as_bytes());
    let (session, now) = (Credential::from_random("", rand::random()), console.clock.now());
    let owner = console.store.end_sign_in(SignIn::Link, link, now)?.ok_or(Failure::SpentLink)?;
    console.store.add_sign_in(SignIn::Browser, session.hash(), owner, now, now + BROWSER_LIFETIME)?;
    Ok(home_with_cookie(console, session.expose(), BROWSER_LIFETIME))
}

fn sign_out(console: &Console, incoming: &Incoming) -> Result<Response, Failure> {
    console.store.end_sign_in(
        SignIn::Browser,
        cookie(&incoming.parts.headers).ok_or(Failure::SignedOut)?,
        console.clock.now(),
    )?;
    Ok(home_with_cookie(console, "", Duration::ZERO))
}

pub fn cookie(headers: &HeaderMap) -> Option<TokenHash> {
    let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let ours = lines.flat_map(Cookie::split_parse).flatten().find(|cookie| cookie.name() == COOKIE)?;
    Some(TokenHash::of(ours.value().as_bytes()))
}

fn home_with_cookie(console: &Console, value: &str, lifetime: Duration) -> Response {
    let cookie = Cookie::build((COOKIE, value))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(console.behind_tls)
        .max_age(lifetime.try_into().unwrap_or_default());
    ([(header::SET_COOKIE, cookie.to_string())], Redirect::to("/admin")).into_response()
}
