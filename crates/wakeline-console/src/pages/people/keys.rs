//! Everyone's keys, and the account page with one's own.

use maud::{Markup, html};
use serde::Deserialize;
use wakeline_core::{CallerKind, Owner, TokenKind};

use super::{ACCOUNT, KEYS, SERVICE_ACCOUNTS, USERS};
use crate::api::PageQuery;
use crate::api::people::keys::{self, Key, NewKey};
use crate::api::people::{self, Entry};
use crate::directory::Done;
use crate::failure::Failure;
use crate::pages::parts::{self, card, grid};
use crate::pages::{Screen, controls, form};
use crate::routes::{Call, Nothing};
use crate::sign_in::cookies;
use crate::sign_in::password::{self, Guesser, MIN_CHARACTERS};
use crate::{sign_in, words};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewPassword {
    #[serde(default)]
    current: String,
    new: String,
}

pub fn list(call: &Call<'_>, query: PageQuery) -> Result<Screen, Failure> {
    let page = people::listed(keys::all(call, None), query)?;
    let content = html! {
        (parts::heading("Keys", "Create one on the page of its user or service account", html! {}))
        @if page.total > 0 { .card { (table(call, &page.items, KEYS, true)) } } @else {
            section.notice { h2 { "No keys yet" } p {
                "Open a " a href=(USERS) { "user" } " or a " a href=(SERVICE_ACCOUNTS) { "service account" } " to create one."
            } }
        }
        (controls::paging(call.incoming, &page, query.paging()?))
    };
    Ok(Screen::page("Keys", content))
}

pub fn account(call: &Call<'_>, _: Nothing) -> Result<Screen, Failure> {
    let has_password = call.console.store.password_hash(call.viewer.id)?.is_some();
    let content = html! {
        (parts::heading("Account", call.viewer.user.name.as_str(), html! {}))
        (card("Connect an agent", html! {
            p.note { "Run this where the agent runs. It gets a key of its own. It also takes codex, gemini, opencode and pi." }
            pre { (parts::connect_command(call)) }
        }))
        (of_owner(call, &call.viewer.user, ACCOUNT))
        (usage(call, TokenKind::GatewayKey, "YOUR_KEY"))
        (card("Your password", html! {
            p.note { "Use " (MIN_CHARACTERS) " characters or more. Saving it signs you out in every other browser." }
            (form::post(call, &format!("{ACCOUNT}/password"), "Save password", |_| html! {
                @if has_password { (form::password("Current password", "current", "current-password")) }
                (form::password("New password", "new", "new-password"))
            }))
        }))
    };
    Ok(Screen::page("Account", content))
}

pub fn change_password(call: &Call<'_>, wanted: NewPassword) -> Result<Screen, Failure> {
    let (console, user, now) = (call.console, &call.viewer.user, call.console.clock.now());
    call.require_browser()?;
    let guesser =
        Guesser::Known(cookies::SESSION.token(&call.incoming.parts.headers).ok_or(Failure::SignedOut)?);
    if let Some(hash) = console.store.password_hash(user.id)?
        && !password::matches(console, guesser, user.id, Some(&hash), &wanted.current)?
    {
        return Err(Failure::BadRequest("The current password is wrong.".into()));
    }
    let entry = Done::new("password.changed", &user.name, "").by(&user.name, now);
    console.store.set_password_hash(user.id, &console.passwords.hash(&wanted.new)?, &entry)?;
    Ok(Screen::Raw(Box::new(sign_in::start_session(console, call.incoming, user.id, ACCOUNT)?)))
}

pub fn create(call: &Call<'_>, back: &str, new: NewKey) -> Result<Screen, Failure> {
    let key = keys::create(call, new)?;
    Ok(shown_once(
        "New key",
        "Wakeline keeps only its hash",
        &key.secret,
        back,
        usage(call, key.kind, &key.secret),
    ))
}

pub fn shown_once(title: &str, about: &str, secret: &str, back: &str, more: Markup) -> Screen {
    let content = html! {
        (parts::heading(title, about, html! { a.button href=(back) { "Done" } }))
        (card("Copy it now: it is shown only once", html! { pre.secret { (secret) } }))
        (more)
    };
    Screen::page(title, content)
}

/// The forms post to paths under `base`.
pub fn of_owner(call: &Call<'_>, owner: &Owner, base: &str) -> Markup {
    let create = form::post(call, base, "Create key", |form| {
        html! {
            input type="hidden" name="owner_id" value=(owner.id);
            (form.required("What it is for", "name"))
            @if owner.kind == CallerKind::User {
                (form.choice("Key kind", "kind", "", [("gateway_key", "Gateway key"), ("admin_token", "Admin token")]))
            }
        }
    });
    card("Keys", html! { (create) (table(call, &keys::all(call, Some(owner.id)), base, false)) })
}

fn table(call: &Call<'_>, keys: &[Entry<Key>], base: &str, names_owners: bool) -> Markup {
    let rows = keys.iter().map(|Entry { value: Key { token, owner }, configured }| {
        [
            html! { (token.name) small { @if names_owners { (owner) " · " } (words::label(token.kind)) } },
            html! { @if let Some(at) = token.created_at { (words::date(at)) } },
            html! {
                @if *configured { (form::configured()) } @else if token.revoked { span.badge.failed { "Revoked" } }
                @else { (form::confirmed(call, &format!("{base}/{}/revoke", token.id), "Revoke…", "Revoke for good")) }
            },
        ]
    });
    grid(["Key", "Created", "Status"], 2, rows)
}

fn usage(call: &Call<'_>, kind: TokenKind, key: &str) -> Markup {
    let url = call.console.url(call.incoming);
    // Where the server holds no key, the user's own credential must stay in place.
    let holds_key = |protocol: &str| {
        let default = call.console.agents.providers.iter().find(|offer| offer.protocol.as_str() == protocol);
        default.is_some_and(|offer| offer.holds_key)
    };
    let content = html! { @if kind == TokenKind::AdminToken {
        pre { "curl -H 'Authorization: Bearer " (key) "' " (url) "/api/v1/auth/session" }
    } @else {
        h3 { "Claude Code" }
        pre {
            "export ANTHROPIC_BASE_URL=" (url) " ENABLE_TOOL_SEARCH=true CLAUDE_CODE_GATEWAY_HINT_HEADERS=1\n"
            @if holds_key("anthropic") { "export ANTHROPIC_AUTH_TOKEN=" (key) } @else { "export ANTHROPIC_CUSTOM_HEADERS='x-wakeline-key: " (key) "'" }
        }
        h3 { "OpenAI clients" }
        pre {
            "export OPENAI_BASE_URL=" (url) "/v1\n"
            @if holds_key("openai") { "export OPENAI_API_KEY=" (key) } @else { "# Keep your own API key, and add this header:\n# x-wakeline-key: " (key) }
        }
    } };
    card("How to use a key", content)
}
