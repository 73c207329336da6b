//! OpenID Connect: the code flow with PKCE. All of a flow's state is in one cookie, which binds it to the browser
//! and lets any process finish it.

mod provider;

use std::time::Duration;

use axum::http::Method;
use axum::response::Response;
use wakeline_core::{CallerKind, Credential, Name, Owner, People, Role, Team, TokenHash};

use self::provider::Identity;
pub use self::provider::{Oidc, Transport};
use super::{cookie_named, destination, own_page, redirect, start_session};
use crate::Console;
use crate::api::people::owners::{is_email, put};
use crate::directory::Done;
use crate::failure::Failure;
use crate::routes::{Incoming, Routes};

pub const START_PATH: &str = "/admin/sign-in/oidc";
const CALLBACK_PATH: &str = "/admin/sign-in/oidc/callback";
const COOKIE: &str = "wakeline_oidc";
const FLOW_LIFETIME: Duration = Duration::from_mins(10);
const NOT_SET_UP: Failure = Failure::NotFound("Single sign-on is not set up.");
const NO_ACCOUNT: Failure = Failure::NotSignedIn("You have no active account here. Ask an admin for one.");
const UNVERIFIED: &str = "the ID token has no verified email: see `oidc.trusted_email_domains`";
const ANOTHER_IDENTITY: Failure = Failure::NotSignedIn(
    "The account with your email belongs to another identity at the provider. If it is yours, ask an admin for a sign-in link.",
);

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
    Ok(redirect(console, &url, &[(COOKIE, cookie, FLOW_LIFETIME)]))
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
    start_session(console, incoming, user.id, &own_page(Some(next.into())))
}

/// Finds or creates the user, and moves them to the team that their groups name.
fn admit(console: &Console, oidc: &Oidc, identity: &Identity) -> Result<Owner, Failure> {
    let (store, directory) = (&console.store, &console.directory);
    let by = (&Name::new("single sign-on"), console.clock.now());
    directory.refresh(store)?;
    let (people, bound) = (directory.people(), store.identified(&oidc.issuer, &identity.subject)?);
    // An email can change hands, so it counts only at the first sign-in.
    let user = match (bound, &identity.verified_email) {
        (Some(id), _) => people.owners.get(&id).cloned(),
        (None, Some(email)) => {
            let new = Owner::new(CallerKind::User, email);
            people.owners.get(&new.id).cloned().or((oidc.create_users && is_email(email)).then_some(new))
        }
        (None, None) => return Err(failed(UNVERIFIED.into())),
    };
    let user = user.filter(|user| user.active).ok_or(NO_ACCOUNT)?;
    let team = team_of(&user, identity, &people);
    let save = |verb| {
        directory.change(store, by, |all, stored| {
            let latest = all.owners.get(&user.id).unwrap_or(&user).clone();
            put(all, stored, Owner { team: team.clone(), role: Role::Member, ..latest }, verb)
        })
    };
    let is_new = !people.owners.contains_key(&user.id);
    if is_new {
        save("created")?;
    }
    let entry = Done::new("user.linked", &user.name, &oidc.issuer).by(by.0, by.1);
    if bound.is_none() && !store.bind_identity(&oidc.issuer, &identity.subject, user.id, &entry)? {
        return Err(ANOTHER_IDENTITY);
    }
    if !is_new && team != user.team && !directory.configured.owners.contains_key(&user.id) {
        save("changed")?;
    }
    Ok(user)
}

fn team_of(user: &Owner, identity: &Identity, people: &People) -> Option<Name> {
    let Some(groups) = &identity.groups else { return user.team.clone() };
    let fits = |team: &&Team| team.sso_groups.iter().any(|group| groups.contains(group));
    match user.team.as_ref().map(|id| people.teams.get(id)) {
        // A team with no groups is filled by admins. One that is gone may have forbidden reading payloads.
        Some(current) if current.is_none_or(|team| team.sso_groups.is_empty() || fits(&team)) => {
            user.team.clone()
        }
        _ => people.teams.values().find(fits).map(|team| team.id.clone()),
    }
}

fn failed(cause: String) -> Failure {
    tracing::warn!("single sign-on failed: {cause}");
    Failure::NotSignedIn("Single sign-on failed. The server's log has the cause.")
}
