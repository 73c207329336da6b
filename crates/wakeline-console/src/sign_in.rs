//! Signing in by one-time link, password or OpenID Connect, and out again.

pub mod address;
pub mod cookies;
pub mod oidc;
pub mod password;

use std::time::Duration;

use axum::http::Method;
use axum::response::Response;
use serde::Deserialize;
use wakeline_core::{Credential, OwnerId, Time, TokenHash};
use wakeline_store::{SignIn, Store};

use self::cookies::redirect;
use self::password::Guesser;
use crate::Console;
use crate::failure::Failure;
use crate::routes::{GET, Incoming, POST, Routes};

pub const LINK_PATH: &str = "/admin/sign-in";
const HOME: &str = "/admin";
const LINK_LIFETIME: Duration = Duration::from_secs(15 * 60);

pub fn new_secret() -> Credential {
    Credential::from_random("", rand::random())
}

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
    let token = new_secret();
    store.add_sign_in(SignIn::Link, token.hash(), owner, now, now + lifetime)?;
    Ok(format!("{LINK_PATH}?token={}", token.expose()))
}

pub fn add(routes: &mut Routes) {
    routes.public(GET, LINK_PATH, follow_link);
    routes.public(POST, LINK_PATH, with_password);
    oidc::add(routes);
    routes.public(POST, "/admin/sign-out", sign_out);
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
    match password::matches(console, guesser, id, hash.as_deref(), &password)? {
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
    let issue = |kind, cookie: cookies::Kind| {
        let (token, now) = (new_secret(), console.clock.now());
        let added = console.store.add_sign_in(kind, token.hash(), owner, now, now + cookie.lifetime);
        added.map(|()| cookie.set(token.expose()))
    };
    let mut issued = vec![issue(SignIn::Browser, cookies::SESSION)?];
    if known_device(console, incoming, owner)?.is_none() {
        issued.push(issue(SignIn::Device, cookies::DEVICE)?);
    }
    Ok(redirect(console, next, issued))
}

fn known_device(
    console: &Console,
    incoming: &Incoming,
    owner: OwnerId,
) -> Result<Option<TokenHash>, Failure> {
    let Some(token) = cookies::DEVICE.token(&incoming.parts.headers) else { return Ok(None) };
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
    let token = cookies::SESSION.token(&incoming.parts.headers).ok_or(Failure::SignedOut)?;
    console.store.end_sign_in(SignIn::Browser, token, console.clock.now())?;
    Ok(redirect(console, HOME, vec![cookies::SESSION.clear()]))
}
