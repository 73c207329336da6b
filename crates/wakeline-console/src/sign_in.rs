//! Signing in by one-time link, password or OpenID Connect, and out again.

pub mod address;
pub mod oidc;
pub mod password;

use std::time::Duration;

use axum::http::{HeaderMap, Method, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use cookie::{Cookie, SameSite};
use serde::Deserialize;
use wakeline_core::{Credential, OwnerId, Time, TokenHash};
use wakeline_store::{SignIn, Store};

use self::password::Guesser;
use crate::Console;
use crate::failure::Failure;
use crate::routes::{Incoming, Routes};

pub const LINK_PATH: &str = "/admin/sign-in";
const HOME: &str = "/admin";
const COOKIE: &str = "wakeline_session";
const DEVICE_COOKIE: &str = "wakeline_device";
const DEVICE_LIFETIME: Duration = Duration::from_hours(365 * 24);
const LINK_LIFETIME: Duration = Duration::from_secs(15 * 60);
const BROWSER_LIFETIME: Duration = Duration::from_secs(14 * 24 * 60 * 60);

/// A path and query that signs `owner` in, once.
pub fn new_link(store: &Store, owner: OwnerId, now: Time) -> wakeline_store::Result<String> {
    link_lasting(store, owner, now, LINK_LIFETIME)
}

pub fn link_lasting(
    store: &Store,
    owner: OwnerId,
    now: Time,
    lifetime: Duration,
) -> wakeline_store::Result<String> {
    let token = Credential::from_random("", rand::random());
    store.add_sign_in(SignIn::Link, token.hash(), owner, now, now + lifetime)?;
    Ok(format!("{LINK_PATH}?token={}", token.expose()))
}

pub fn add(routes: &mut Routes) {
    routes.public(Method::GET, LINK_PATH, follow_link);
    routes.public(Method::POST, LINK_PATH, with_password);
    oidc::add(routes);
    routes.public(Method::POST, "/admin/sign-out", sign_out);
}

fn follow_link(console: &Console, incoming: &Incoming) -> Result<Response, Failure> {
    let given = incoming.pairs()?;
    let token = given.get("token").ok_or(Failure::SignedOut)?;
    // Chat and mail programs fetch the links that pass through them, and must not use one up.
    if given.contains_key("confirm") || incoming.parts.method == Method::HEAD {
        return Ok(crate::pages::invitation(token));
    }
    let link = TokenHash::of(token.as_bytes());
    let owner =
        console.store.end_sign_in(SignIn::Link, link, console.clock.now())?.ok_or(Failure::SpentLink)?;
    start_session(console, incoming, owner, &destination(incoming))
}

#[derive(Deserialize)]
struct Attempt {
    email: String,
    password: String,
}

fn with_password(console: &Console, incoming: &Incoming) -> Result<Response, Failure> {
    let Attempt { email, password } = incoming.read()?;
    let id = OwnerId::of_user(email.trim());
    let hash =
        console.store.password_hash(id)?.filter(|_| console.directory.people().active_user(id).is_some());
    let stranger = Guesser::Stranger(console.passwords.proxies.client(&incoming.parts));
    let guesser = known_device(console, incoming, id)?.map_or(stranger, Guesser::Known);
    match password::matches(console, (guesser, id), hash.as_deref(), &password)? {
        true => start_session(console, incoming, id, &destination(incoming)),
        false => Err(Failure::NotSignedIn("The email or the password is wrong.")),
    }
}

/// It also marks the browser as known, so that nobody else's guesses can keep it out later.
pub fn start_session(
    console: &Console,
    incoming: &Incoming,
    owner: OwnerId,
    next: &str,
) -> Result<Response, Failure> {
    let issue = |kind, name, lifetime| {
        let (token, now) = (Credential::from_random("", rand::random()), console.clock.now());
        let added = console.store.add_sign_in(kind, token.hash(), owner, now, now + lifetime);
        added.map(|()| (name, token.expose().into(), lifetime))
    };
    let mut cookies = vec![issue(SignIn::Browser, COOKIE, BROWSER_LIFETIME)?];
    if known_device(console, incoming, owner)?.is_none() {
        cookies.push(issue(SignIn::Device, DEVICE_COOKIE, DEVICE_LIFETIME)?);
    }
    Ok(redirect(console, next, &cookies))
}

fn known_device(
    console: &Console,
    incoming: &Incoming,
    owner: OwnerId,
) -> Result<Option<TokenHash>, Failure> {
    let Some(token) = cookie_named(&incoming.parts.headers, DEVICE_COOKIE) else { return Ok(None) };
    let token = TokenHash::of(token.as_bytes());
    Ok((console.store.signed_in(SignIn::Device, token, console.clock.now())? == Some(owner)).then_some(token))
}

/// The page that the visitor was after.
pub fn destination(incoming: &Incoming) -> String {
    let asked = incoming
        .parts
        .uri
        .path_and_query()
        .filter(|_| incoming.parts.method.is_safe())
        .map(ToString::to_string);
    own_page(incoming.pairs().unwrap_or_default().remove("next").or(asked))
}

/// Anything but one of the console's pages gives its home, so that signing in never leads to another site.
fn own_page(path: Option<String>) -> String {
    let is_ours = |path: &String| {
        path.starts_with("/admin/")
            && !path.starts_with(LINK_PATH)
            && path.bytes().all(|byte| byte.is_ascii_graphic())
    };
    path.filter(is_ours).unwrap_or(HOME.into())
}

fn sign_out(console: &Console, incoming: &Incoming) -> Result<Response, Failure> {
    console.store.end_sign_in(
        SignIn::Browser,
        cookie(&incoming.parts.headers).ok_or(Failure::SignedOut)?,
        console.clock.now(),
    )?;
    Ok(redirect(console, HOME, &[(COOKIE, String::new(), Duration::ZERO)]))
}

pub fn cookie(headers: &HeaderMap) -> Option<TokenHash> {
    cookie_named(headers, COOKIE).map(|value| TokenHash::of(value.as_bytes()))
}

fn cookie_named(headers: &HeaderMap, name: &str) -> Option<String> {
    let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let ours = lines.flat_map(Cookie::split_parse).flatten().find(|cookie| cookie.name() == name)?;
    Some(ours.value().into())
}

/// Each cookie is a name, a value and a lifetime.
fn redirect(console: &Console, to: &str, cookies: &[(&str, String, Duration)]) -> Response {
    let lines = cookies.iter().map(|(name, value, lifetime)| {
        let cookie = Cookie::build((*name, value))
            .path("/")
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(console.scheme() == "https")
            .max_age((*lifetime).try_into().unwrap_or_default());
        (header::SET_COOKIE, cookie.to_string())
    });
    (AppendHeaders(lines), Redirect::to(to)).into_response()
}
