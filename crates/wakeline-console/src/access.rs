//! Who is asking, and what they may see. Every list and detail asks here.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::header;
use axum::http::request::Parts;
use wakeline_core::{Name, OwnerId, TokenHash};
use wakeline_store::SignIn;

use crate::failure::Failure;
use crate::{Console, sign_in};

#[derive(Clone, Debug)]
pub struct User {
    pub email: String,
    pub platform_admin: bool,
    /// The team of which they are an owner or an admin.
    pub leads: Option<Name>,
}

/// To whom the operator has opened session analysis.
#[derive(Clone, Copy, Debug)]
pub struct Visibility {
    pub platform_admins: bool,
    pub team_admins: bool,
    /// Whether anyone sees a score's number.
    pub score: bool,
}

/// The active users.
#[derive(Default)]
pub struct Directory {
    pub users: HashMap<OwnerId, User>,
    pub admin_tokens: HashMap<TokenHash, OwnerId>,
}

/// A user who is signed in, or who sent an admin token.
pub struct Viewer(pub User);

impl Viewer {
    pub fn may_see_request_logs(&self) -> Result<(), Failure> {
        self.0.platform_admin.then_some(()).ok_or(Failure::Forbidden("Only platform admins may see this."))
    }

    pub fn may_calibrate(&self, console: &Console) -> Result<(), Failure> {
        self.may_see_request_logs()?;
        self.may_see_sessions(console).map(drop)
    }

    /// Gives the one team whose sessions they may see, or `None` for all.
    pub fn may_see_sessions(&self, console: &Console) -> Result<Option<Name>, Failure> {
        match &self.0 {
            User { platform_admin: true, .. } if console.visibility.platform_admins => Ok(None),
            User { platform_admin: true, .. } => Err(Failure::Forbidden(
                "Session analysis is hidden. To show it to platform admins, set \
                 agent_analysis.shadow_diagnostics_enabled to true and restart.",
            )),
            User { leads: Some(team), .. } if console.visibility.team_admins => Ok(Some(team.clone())),
            _ => Err(Failure::Forbidden("You may not see sessions.")),
        }
    }
}

impl FromRequestParts<Arc<Console>> for Viewer {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, console: &Arc<Console>) -> Result<Self, Failure> {
        let authorization = parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        let bearer = authorization
            .and_then(|value| value.split_once(' '))
            .filter(|(s, _)| s.eq_ignore_ascii_case("bearer"));
        let owner = match (bearer, sign_in::cookie(&parts.headers)) {
            (Some((_, token)), _) => {
                console.directory.admin_tokens.get(&TokenHash::of(token.trim().as_bytes())).copied()
            }
            (None, Some(token)) => {
                console.ask(move |c| c.store.signed_in(SignIn::Browser, token, c.clock.now())).await?
            }
            (None, None) => None,
        };
        owner
            .and_then(|owner| console.directory.users.get(&owner))
            .cloned()
            .map(Self)
            .ok_or(Failure::SignedOut)
    }
}
