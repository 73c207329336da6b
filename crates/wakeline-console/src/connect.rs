//! How `wakeline connect` gets a key.
//!
//! The command makes up a secret, and shows a link that holds its hash. A signed-in user approves that hash, and
//! the command, which has been asking all along, trades the secret for a key. The browser never sees the key or
//! calls the command, so the two may be on different machines.

use std::time::Duration;

use maud::html;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{Name, TokenHash};
use wakeline_store::SignIn;

use crate::Console;
use crate::access::{Capability, Viewer};
use crate::api::people::keys::{self, NewKey};
use crate::failure::Failure;
use crate::pages::Screen;
use crate::routes::{Call, GET, Incoming, POST, Routes};
use crate::sign_in::new_secret;

const PAGE: &str = "/admin/connect";

pub fn add(routes: &mut Routes) {
    routes.page(GET, PAGE, Capability::Account, |call, link| Ok(ask(call, &link, None)));
    routes.page(POST, PAGE, Capability::Account, approve);
    routes.open(POST, "/api/v1/agents/keys", "Trade an approved request for a key", redeem);
}

/// A request for a key.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct KeyRequest {
    secret: String,
    /// What the key is for.
    name: Name,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct KeyGrant {
    /// `None` until the request is approved.
    pub key: Option<String>,
}

impl KeyRequest {
    pub const LIFETIME: Duration = Duration::from_mins(10);

    pub fn new(name: &str) -> Self {
        Self { secret: new_secret().expose().into(), name: name.into() }
    }

    /// The path and query of the page that approves it.
    pub fn link(&self) -> String {
        format!("{PAGE}?request={}", self.id())
    }

    pub fn code(&self) -> String {
        code_of(&self.id())
    }

    fn id(&self) -> String {
        hex(&TokenHash::of(self.secret.as_bytes()).as_bytes()[..16])
    }
}

/// The user must type it, so that a click on someone else's link gives nothing away.
fn code_of(id: &str) -> String {
    let digits = hex(&TokenHash::of(format!("code {id}").as_bytes()).as_bytes()[..4]).to_uppercase();
    format!("{}-{}", &digits[..4], &digits[4..])
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn approval_of(id: &str) -> TokenHash {
    TokenHash::of(format!("connect {id}").as_bytes())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Approval {
    request: Name,
    #[serde(default)]
    code: String,
}

fn ask(call: &Call<'_>, approval: &Approval, problem: Option<&str>) -> Screen {
    let content = html! {
        section.notice {
            h1 { "Connect an agent" }
            p { "This gives " code { "wakeline connect" } " a gateway key that acts as " (call.viewer.user.name) "." }
            p.note { "Go on only if you ran that command yourself, just now. Never enter a code that someone sent you." }
            @if let Some(problem) = problem { p role="alert" { strong { (problem) } } }
            form.sign-in method="post" action=(PAGE) {
                input type="hidden" name="request" value=(approval.request);
                label.field { span { "The code in your terminal" } input name="code" autocomplete="off" required autofocus; }
                button.primary { "Connect" }
            }
        }
    };
    Screen::page("Connect an agent", content)
}

fn approve(call: &Call<'_>, approval: Approval) -> Result<Screen, Failure> {
    call.require_browser()?;
    let plain = |code: &str| code.replace(|c: char| !c.is_alphanumeric(), "").to_uppercase();
    if plain(&approval.code) != plain(&code_of(&approval.request)) {
        return Ok(ask(call, &approval, Some("That is not the code for this link.")));
    }
    let (store, now, hash) = (&call.console.store, call.console.clock.now(), approval_of(&approval.request));
    match store.signed_in(SignIn::Connect, hash, now)? {
        None => store.add_sign_in(SignIn::Connect, hash, call.viewer.id, now, now + KeyRequest::LIFETIME)?,
        Some(owner) if owner == call.viewer.id => {}
        Some(_) => return Err(Failure::Conflict("Someone else has approved this link.".into())),
    }
    let content = html! {
        section.notice {
            h1 { "Approved" }
            p { "Go back to your terminal. You can revoke the key on your " a href="/admin/account" { "Account" } " page." }
        }
    };
    Ok(Screen::page("Approved", content))
}

fn redeem(console: &Console, incoming: &Incoming, request: KeyRequest) -> Result<KeyGrant, Failure> {
    let approver =
        console.store.end_sign_in(SignIn::Connect, approval_of(&request.id()), console.clock.now())?;
    let Some(user) = approver.and_then(|id| console.directory.people().active_user(id).cloned()) else {
        return Ok(KeyGrant { key: None });
    };
    let viewer = Viewer::of_own_account(user);
    let created = keys::create(&Call::new(console, &viewer, incoming), NewKey::named(request.name))?;
    Ok(KeyGrant { key: Some(created.secret) })
}
