//! Who is asking, and what they may do. Every route names the capabilities that open it, and only this module
//! grants them.

use axum::http::{HeaderMap, header};
use enumset::{EnumSet, EnumSetType};
use schemars::JsonSchema;
use serde::Serialize;
use wakeline_analysis::governance::Container;
use wakeline_core::{Owner, OwnerId, TokenHash, TokenKind};
use wakeline_store::{Scope, SignIn};

use crate::failure::Failure;
use crate::{Console, sign_in};

/// To whom the operator has opened session analysis, and whether governance is shown.
#[derive(Clone, Copy, Debug)]
pub struct Visibility {
    pub platform_admins: bool,
    pub team_admins: bool,
    /// People see their own sessions.
    pub owners: bool,
    /// Whether anyone sees a score's number.
    pub score: bool,
    pub governance: bool,
}

#[derive(Debug, EnumSetType, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Capability {
    /// Everyone who is signed in has it.
    Account,
    AllSessions,
    TeamSessions,
    OwnSessions,
    SessionScore,
    Calibration,
    RequestLogs,
    HarnessUsage,
    AllSpend,
    TeamSpend,
    AllGovernance,
    TeamGovernance,
    Administration,
}

pub type Capabilities = EnumSet<Capability>;

pub const SESSIONS: Capabilities =
    enumset::enum_set!(Capability::AllSessions | Capability::TeamSessions | Capability::OwnSessions);
/// The sessions behind a sum of spend, which covers more than one's own.
pub const OTHERS_SESSIONS: Capabilities =
    enumset::enum_set!(Capability::AllSessions | Capability::TeamSessions);
pub const SPEND: Capabilities = enumset::enum_set!(Capability::AllSpend | Capability::TeamSpend);
pub const GOVERNANCE: Capabilities =
    enumset::enum_set!(Capability::AllGovernance | Capability::TeamGovernance);
/// The agent API works with the dashboard off, so its identities must be manageable then too.
pub const MACHINES: Capabilities =
    enumset::enum_set!(Capability::Administration | Capability::TeamGovernance);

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
        let id = match (bearer(headers), sign_in::cookie(headers)) {
            (Some(token), _) => people.holder(&token, TokenKind::AdminToken).map(|user| user.id),
            (None, Some(token)) => console.store.signed_in(SignIn::Browser, token, console.clock.now())?,
            (None, None) => None,
        };
        let user = id.and_then(|id| people.active_user(id)).ok_or(Failure::SignedOut)?;
        let team = user.leads().and_then(|team| people.teams.get(team));
        let groups: Vec<_> =
            team.iter().flat_map(|team| &team.groups).cloned().map(Container::Group).collect();
        let capabilities = capabilities(user, !groups.is_empty(), console.visibility);
        Ok(Self { id: user.id, user: user.clone(), capabilities, groups })
    }

    /// They can do nothing but manage their own account.
    pub fn of_own_account(user: Owner) -> Self {
        Self { id: user.id, user, capabilities: Capability::Account.into(), groups: Vec::new() }
    }

    pub fn can(&self, capability: Capability) -> bool {
        self.capabilities.contains(capability)
    }

    /// Any one of `wanted` will do.
    pub fn require(&self, wanted: Capabilities) -> Result<(), Failure> {
        match self.capabilities.is_disjoint(wanted) {
            false => Ok(()),
            true if self.user.platform_admin && wanted == Capability::SessionScore => {
                Err(Failure::Forbidden(
                    "Scores are shown once they are calibrated. Run `wakeline calibrate` to see what is left to do.",
                ))
            }
            true if self.user.platform_admin && wanted == GOVERNANCE => Err(Failure::Forbidden(
                "The governance dashboard is off. To show it, set ai_governance.dashboard_enabled to true and restart.",
            )),
            true if self.user.platform_admin => Err(Failure::Forbidden(
                "Session analysis is hidden. To show it to platform admins, set \
                 agent_analysis.shadow_diagnostics_enabled to true and restart.",
            )),
            true => Err(Failure::Forbidden("Your role does not allow this.")),
        }
    }

    pub fn session_scope(&self) -> Scope {
        self.scope(Capability::AllSessions, Capability::TeamSessions, self.can(Capability::OwnSessions))
    }

    /// Platform admins set these thresholds. To anyone else, such an alert is a part of session analysis.
    pub fn sees_session_alerts(&self) -> bool {
        self.can(Capability::AllSpend) || self.can(Capability::TeamSessions)
    }

    pub fn spend_scope(&self) -> Scope {
        self.scope(Capability::AllSpend, Capability::TeamSpend, false)
    }

    /// Whose machines they manage and, with [`GOVERNANCE`], whose figures they see. `None` is everything.
    pub fn governed(&self) -> Vec<Option<Container>> {
        match self.can(Capability::Administration) {
            true => vec![None],
            false => self
                .groups
                .iter()
                .filter(|_| self.can(Capability::TeamGovernance))
                .cloned()
                .map(Some)
                .collect(),
        }
    }

    /// It looks only at the path, so a refusal does not tell whether that exists.
    pub fn require_governs(&self, scope: Option<&Container>) -> Result<(), Failure> {
        let holds = |own: &Option<Container>| {
            own.as_ref().is_none_or(|own| scope.is_some_and(|scope| own.holds(scope)))
        };
        self.governed()
            .iter()
            .any(holds)
            .then_some(())
            .ok_or(Failure::Forbidden("This is outside your team's groups."))
    }

    /// Counts and cost are accounting, and do not wait for session analysis to be shown.
    pub fn sees_figures_of(&self, scope: Option<&Container>) -> bool {
        self.require(GOVERNANCE).and(self.require_governs(scope)).is_ok()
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

fn capabilities(user: &Owner, has_groups: bool, visibility: Visibility) -> Capabilities {
    use Capability::*;
    let (is_admin, leads) = (user.platform_admin, user.leads().is_some());
    let grants = [
        (true, Account.into()),
        (is_admin, RequestLogs | HarnessUsage | AllSpend | Administration),
        (is_admin && visibility.platform_admins, AllSessions | Calibration),
        (leads, TeamSpend.into()),
        (leads && visibility.team_admins, TeamSessions.into()),
        (is_admin && visibility.governance, AllGovernance.into()),
        (leads && has_groups && visibility.governance, TeamGovernance.into()),
        (visibility.owners, OwnSessions.into()),
    ];
    let granted: Capabilities =
        grants.into_iter().filter(|(holds, _)| *holds).flat_map(|(_, granted)| granted).collect();
    if visibility.score && !granted.is_disjoint(SESSIONS) { granted | SessionScore } else { granted }
}

pub fn bearer(headers: &HeaderMap) -> Option<TokenHash> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| TokenHash::of(token.trim().as_bytes()))
}
