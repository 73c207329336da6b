//! Who is asking, and what they may do. Every route names the capabilities that open it, and only this module
//! grants them.

mod capability;

use axum::http::{HeaderMap, header};
use wakeline_analysis::governance::Container;
use wakeline_core::{Owner, OwnerId, TokenHash, TokenKind};
use wakeline_store::{Scope, SignIn};

pub use self::capability::{
    Capabilities, Capability, GOVERNANCE, MACHINES, OTHERS_SESSIONS, SESSIONS, SPEND, Visibility,
};
use crate::Console;
use crate::failure::Failure;
use crate::sign_in::cookies;

/// A user who is signed in, or who sent an admin token.
pub struct Viewer {
    pub id: OwnerId,
    pub user: Owner,
    pub capabilities: Capabilities,
    /// The groups of the team that they lead.
    groups: Vec<Container>,
}

impl Viewer {
    pub fn of(console: &Console, headers: &HeaderMap) -> Result<Self, Failure> {
        let people = console.directory.people();
        let id = match (bearer(headers), cookies::SESSION.token(headers)) {
            (Some(token), _) => people.holder(&token, TokenKind::AdminToken).map(|user| user.id),
            (None, Some(token)) => console.store.signed_in(SignIn::Browser, token, console.clock.now())?,
            (None, None) => None,
        };
        let user = id.and_then(|id| people.active_user(id)).ok_or(Failure::SignedOut)?;
        let team = user.leads().and_then(|team| people.teams.get(team));
        let groups: Vec<_> =
            team.iter().flat_map(|team| &team.groups).cloned().map(Container::Group).collect();
        let capabilities = capability::granted_to(user, !groups.is_empty(), console.visibility);
        Ok(Self { id: user.id, user: user.clone(), capabilities, groups })
    }

    /// They can do nothing but manage their own account.
    pub fn of_own_account(user: Owner) -> Self {
        Self { id: user.id, user, capabilities: Capability::Account.into(), groups: Vec::new() }
    }

    /// Any one of `wanted` will do.
    pub fn can(&self, wanted: impl Into<Capabilities>) -> bool {
        !self.capabilities.is_disjoint(wanted.into())
    }

    /// A platform admin is refused only what the configuration hides, and is told how to show it.
    pub fn require(&self, wanted: Capabilities) -> Result<(), Failure> {
        if self.can(wanted) {
            return Ok(());
        }
        Err(Failure::Forbidden(if !self.user.platform_admin {
            "Your role does not allow this."
        } else if wanted == Capability::SessionScore {
            "Scores are shown once they are calibrated. Run `wakeline calibrate` to see what is left to do."
        } else if wanted == GOVERNANCE {
            "The governance dashboard is off. To show it, set ai_governance.dashboard_enabled to true and restart."
        } else {
            "Session analysis is hidden. To show it to platform admins, set \
             agent_analysis.shadow_diagnostics_enabled to true and restart."
        }))
    }

    pub fn session_scope(&self) -> Scope {
        self.scope(Capability::AllSessions, Capability::TeamSessions, self.can(Capability::OwnSessions))
    }

    /// Platform admins set these thresholds. To anyone else, such an alert is a part of session analysis.
    pub fn sees_session_alerts(&self) -> bool {
        self.can(Capability::AllSpend | Capability::TeamSessions)
    }

    pub fn spend_scope(&self) -> Scope {
        self.scope(Capability::AllSpend, Capability::TeamSpend, false)
    }

    /// Whose machines they manage and, with [`GOVERNANCE`], whose figures they see. `None` is everything.
    pub fn governed(&self) -> Vec<Option<Container>> {
        if self.can(Capability::Administration) {
            vec![None]
        } else if self.can(Capability::TeamGovernance) {
            self.groups.iter().cloned().map(Some).collect()
        } else {
            Vec::new()
        }
    }

    /// It looks only at the path, so a refusal does not tell whether that exists.
    pub fn governs(&self, scope: Option<&Container>) -> bool {
        let holds = |own: &Container| scope.is_some_and(|scope| own.holds(scope));
        self.governed().iter().any(|own| own.as_ref().is_none_or(holds))
    }

    pub fn require_governs(&self, scope: Option<&Container>) -> Result<(), Failure> {
        self.governs(scope).then_some(()).ok_or(Failure::Forbidden("This is outside your team's groups."))
    }

    /// Counts and cost are accounting, and do not wait for session analysis to be shown.
    pub fn sees_figures_of(&self, scope: Option<&Container>) -> bool {
        self.can(GOVERNANCE) && self.governs(scope)
    }

    fn scope(&self, all: Capability, of_team: Capability, sees_own: bool) -> Scope {
        if self.can(all) {
            return Scope::default();
        }
        // An empty scope is everyone's, so with no team it always names the viewer.
        let team = self.user.leads().cloned().filter(|_| self.can(of_team));
        Scope { owner: (sees_own || team.is_none()).then_some(self.id), team }
    }
}

pub fn bearer(headers: &HeaderMap) -> Option<TokenHash> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| TokenHash::of(token.trim().as_bytes()))
}
