//! OpenID Connect: the code flow with PKCE. All of a flow's state is in one cookie, which binds it to the browser
//! and lets any process finish it.

mod provider;

use std::time::Duration;

use axum::http::Method;
use axum::response::Response;
use wakeline_core::{CallerKind, Credential, Name, Owner, Role, TokenHash};

use self::provider::Identity;
pub use self::provider::{Oidc, Transport};
use super::{cookie_named, destination, own_page, redirect, start_session};
use crate::Console;
use crate::api::people::owners::{is_email, put};
use crate::failure::Failure;
use crate::routes::{Incoming, Routes};

pub const START_PATH: &str = "/admin/sign-in/oidc";
const CALLBACK_PATH: &str = "/admin/sign-in/oidc/callback";
const COOKIE: &str = "wakeline_oidc";
const FLOW_LIFETIME: Duration = Duration::from_mins(10);
const NOT_SET_UP: Failure = Failure::NotFound("Single sign-on is not set up.");
const NO_ACCOUNT: Failure = Failure::NotSignedIn("You have no active account here. Ask an admin for one.");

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
    routes.public(Method::GET, START_PATH, start);
    routes.public(Method::GET, CALLBACK_PATH, finish);
}

fn start(console: &Console, incoming: &Incoming) -> Result<Response, Failure> {
    let (oidc, secret) =
        (console.oidc.as_ref().ok_or(NOT_SET_UP)?, Credential::from_random("", rand::random()));
    let url = oidc.authorization_url(&Flow::new(secret.expose(), console, incoming)).map_err(failed)?;
    let cookie = serde_urlencoded::to_string([(secret.expose(), destination(incoming))]).unwrap_or_default();
    Ok(redirect(console, &url, (COOKIE, &cookie), FLOW_LIFETIME))
}

fn finish(console: &Console, incoming: &Incoming) -> Result<Response, Failure> {
    let (oidc, given) = (console.oidc.as_ref().ok_or(NOT_SET_UP)?, incoming.pairs()?);
    let cookie = cookie_named(&incoming.parts.headers, COOKIE).unwrap_or_default();
    let (flow, next) = form_urlencoded::parse(cookie.as_bytes())
        .map(|(secret, next)| (Flow::new(&secret, console, incoming), next))
        .find(|(flow, _)| given.get("state") == Some(&flow.state))
        .ok_or(Failure::NotSignedIn("This sign-in has expired, or began in another browser. Try again."))?;
    let code = given.get("code").ok_or(Failure::NotSignedIn("The identity provider did not sign you in."))?;
    let user = admit(console, oidc, &oidc.identify(&flow, code, console.clock.now()).map_err(failed)?)?;
    start_session(console, user.id, &own_page(Some(next.into())))
}

/// Creates the user if that is allowed, and moves them to the team that their groups name.
fn admit(console: &Console, oidc: &Oidc, identity: &Identity) -> Result<Owner, Failure> {
    if !is_email(&identity.email) {
        return Err(NO_ACCOUNT);
    }
    console.directory.refresh(&console.store)?;
    let (people, new) = (console.directory.people(), Owner::new(CallerKind::User, &identity.email));
    let known = people.owners.get(&new.id);
    let user = known.or(oidc.create_users.then_some(&new)).filter(|user| user.active).ok_or(NO_ACCOUNT)?;
    let fits = |groups: &[Name]| identity.groups.iter().flatten().any(|group| groups.contains(group));
    let current = user.team.as_ref().and_then(|team| people.teams.get(team));
    // A team with no groups is filled by admins, and is left alone.
    let team = current
        .filter(|team| team.sso_groups.is_empty() || identity.groups.is_none() || fits(&team.sso_groups))
        .or_else(|| people.teams.values().find(|team| fits(&team.sso_groups)))
        .map(|team| team.id.clone());
    if known.is_none() || (team != user.team && !console.directory.configured.owners.contains_key(&user.id)) {
        console.directory.change(
            &console.store,
            (&"single sign-on".into(), console.clock.now()),
            |all, stored| {
                let owner =
                    Owner { team, role: Role::Member, ..all.owners.get(&user.id).unwrap_or(user).clone() };
                put(all, stored, owner, if known.is_some() { "changed" } else { "created" })
            },
        )?;
    }
    Ok(user.clone())
}

fn failed(cause: String) -> Failure {
    tracing::warn!("single sign-on failed: {cause}");
    Failure::NotSignedIn("Single sign-on failed. The server's log has the cause.")
}
