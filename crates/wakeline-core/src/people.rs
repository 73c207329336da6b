//! Users, service accounts, teams and their tokens.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::{CallerKind, Name, OwnerId, Time, TokenHash};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct People {
    pub owners: HashMap<OwnerId, Owner>,
    pub teams: BTreeMap<Name, Team>,
    pub tokens: HashMap<TokenHash, Token>,
}

/// A user or a service account.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Owner {
    pub id: OwnerId,
    pub kind: CallerKind,
    /// A user's is their email.
    pub name: Name,
    pub active: bool,
    pub platform_admin: bool,
    pub team: Option<Name>,
    pub role: Role,
    pub payload_policy: PayloadPolicy,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Team {
    pub id: Name,
    pub name: Name,
    pub payload_policy: PayloadPolicy,
    /// The identity provider's groups whose members join the team.
    pub sso_groups: Vec<Name>,
    /// The groups that it governs. The first holds its members' sessions that have no project.
    pub groups: Vec<Name>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Token {
    pub id: Name,
    pub kind: TokenKind,
    /// `None` once the owner is deleted. The hash stays, so that the token is never sent upstream.
    pub owner_id: Option<OwnerId>,
    pub name: Name,
    pub created_at: Option<Time>,
    pub revoked: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TokenKind {
    #[default]
    GatewayKey,
    AdminToken,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Owner,
    Admin,
    #[default]
    Member,
}

/// The strictest of the deployment's, the team's and the owner's applies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PayloadPolicy {
    #[default]
    Full,
    HeadersOnly,
}

impl People {
    /// Both together. Where both have an entry, this one's wins.
    pub fn over(&self, mut other: Self) -> Self {
        other.owners.extend(self.owners.clone());
        other.teams.extend(self.teams.clone());
        other.tokens.extend(self.tokens.clone());
        other
    }

    pub fn active_user(&self, id: OwnerId) -> Option<&Owner> {
        self.owners.get(&id).filter(|owner| owner.active && owner.kind == CallerKind::User)
    }

    /// The owner of a token that is good for `kind`.
    pub fn holder(&self, hash: &TokenHash, kind: TokenKind) -> Option<&Owner> {
        let token = self.tokens.get(hash).filter(|token| token.kind == kind && !token.revoked)?;
        self.owners.get(&token.owner_id?).filter(|owner| owner.active)
    }

    pub fn platform_admins(&self) -> impl Iterator<Item = &Owner> {
        self.owners.values().filter(|owner| owner.active && owner.platform_admin)
    }

    /// The first segments of the teams' groups, each once.
    pub fn top_level_groups(&self) -> Vec<Name> {
        let groups = self.teams.values().flat_map(|team| &team.groups);
        BTreeSet::from_iter(groups.filter_map(|group| group.split('/').next()))
            .into_iter()
            .map(Name::new)
            .collect()
    }

    pub fn remove_owner(&mut self, id: OwnerId) {
        self.owners.remove(&id);
        for token in self.tokens.values_mut().filter(|token| token.owner_id == Some(id)) {
            *token = Token { revoked: true, ..Token::default() };
        }
    }
}

impl Owner {
    pub fn new(kind: CallerKind, name: &str) -> Self {
        let id = match kind {
            CallerKind::User => OwnerId::of_user(name),
            CallerKind::ServiceAccount => OwnerId::of_service_account(name),
        };
        Self { id, kind, name: name.into(), active: true, ..Self::default() }
    }

    /// The team of which they are an owner or an admin.
    pub fn leads(&self) -> Option<&Name> {
        self.team.as_ref().filter(|_| self.role != Role::Member)
    }
}
