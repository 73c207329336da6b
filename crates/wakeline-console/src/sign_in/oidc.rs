//! OpenID Connect: the code flow with PKCE. All of a flow's state is in one cookie, which binds it to the browser
//! and lets any process finish it.

mod account;
mod provider;

use axum::response::Response;
use wakeline_core::{Credential, TokenHash};

use self::account::admit;
pub use self::provider::{Oidc, Transport};
use super::cookies::{OIDC_FLOW, redirect};
use super::{destination, new_secret, own_page, start_session};
use crate::Console;
use crate::failure::Failure;
use crate::routes::{GET, Incoming, Routes};

pub const START_PATH: &str = "/admin/sign-in/oidc";
const CALLBACK_PATH: &str = "/admin/sign-in/oidc/callback";
const NOT_SET_UP: Failure = Failure::NotFound("Single sign-on is not set up.");

/// Its three values come from one secret, and none of them reveals another.
struct Flow {
    state: String,
    nonce: String,
    verifier: String,
    redirect_uri: String,
}

impl Flow {
    fn new(secret: &str, console: &Console, incoming: &Incoming) -> Self {
        let [state, nonce, verifier] = ["state", "nonce", "verifier"].map(|purpose| {
            Credential::from_random("", *TokenHash::of(format!("{purpose} {secret}").as_bytes()).as_bytes())
                .expose()
                .into()
        });
        Self { state, nonce, verifier, redirect_uri: console.url(incoming) + CALLBACK_PATH }
    }
}

pub fn add(routes: &mut Routes) {
    routes.public(GET, START_PATH, start);
    routes.public(GET, CALLBACK_PATH, finish);
}

fn start(console: &Console, incoming: &Incoming) -> Result<Response, Failure> {
    let (oidc, secret) = (console.oidc.as_ref().ok_or(NOT_SET_UP)?, new_secret());
    let url = oidc.authorization_url(&Flow::new(secret.expose(), console, incoming)).map_err(failed)?;
    let cookie = serde_urlencoded::to_string([(secret.expose(), destination(incoming))]).unwrap_or_default();
    Ok(redirect(console, &url, vec![OIDC_FLOW.set(&cookie)]))
}

fn finish(console: &Console, incoming: &Incoming) -> Result<Response, Failure> {
    let (oidc, given) = (console.oidc.as_ref().ok_or(NOT_SET_UP)?, incoming.pairs()?);
    let cookie = OIDC_FLOW.read(&incoming.parts.headers).unwrap_or_default();
    let (flow, next) = form_urlencoded::parse(cookie.as_bytes())
        .map(|(secret, next)| (Flow::new(&secret, console, incoming), next))
        .find(|(flow, _)| given.get("state") == Some(&flow.state))
        .ok_or(Failure::NotSignedIn("This sign-in has expired, or began in another browser. Try again."))?;
    let code = given.get("code").ok_or(Failure::NotSignedIn("The identity provider did not sign you in."))?;
    let user = admit(console, oidc, &oidc.identify(&flow, code, console.clock.now()).map_err(failed)?)?;
    start_session(console, incoming, user.id, &own_page(Some(next.into())))
}

fn failed(cause: String) -> Failure {
    tracing::warn!("single sign-on failed: {cause}");
    Failure::NotSignedIn("Single sign-on failed. The server's log has the cause.")
}
