//! What there is to be allowed, and which roles and settings allow it.

use enumset::{EnumSet, EnumSetType};
use schemars::JsonSchema;
use serde::Serialize;
use wakeline_core::Owner;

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

pub fn granted_to(user: &Owner, has_groups: bool, visibility: Visibility) -> Capabilities {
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
