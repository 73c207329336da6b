//! `teams` and `users`.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_saphyr::Spanned;
use wakeline_console::{Directory, User};
use wakeline_core::{CallerKind, Credential, DeploymentSecret, OwnerId, TokenHash};
use wakeline_gateway::{Caller, Inspection};

use super::{Config, Fault, Secret};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TeamEntry {
    id: Spanned<String>,
    #[serde(rename = "name")]
    _name: Option<String>,
    #[serde(default, rename = "groups")]
    _groups: Vec<String>,
    #[serde(default)]
    payload_policy: PayloadPolicy,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UserEntry {
    pub email: Spanned<String>,
    #[serde(default)]
    pub platform_admin: bool,
    active: Option<bool>,
    membership: Option<Membership>,
    #[serde(default)]
    payload_policy: PayloadPolicy,
    #[serde(default)]
    pub keys: Vec<Spanned<Secret>>,
    #[serde(default)]
    admin_tokens: Vec<Spanned<Secret>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Membership {
    team: Spanned<String>,
    #[serde(default)]
    role: Role,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    Owner,
    Admin,
    #[default]
    Member,
}

/// The strictest of the deployment's, the team's and the user's applies.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PayloadPolicy {
    #[default]
    Full,
    HeadersOnly,
}

/// Everyone's tokens, by their hashes.
#[derive(Default)]
pub struct Tokens {
    pub keys: HashMap<TokenHash, Caller>,
    pub directory: Directory,
    /// All of them, also those of inactive users.
    pub all: HashMap<TokenHash, OwnerId>,
}

impl UserEntry {
    pub fn id(&self) -> OwnerId {
        OwnerId::of_user(self.email.value.trim())
    }

    fn is_active(&self) -> bool {
        self.active.unwrap_or(true)
    }
}

impl Config {
    pub(super) fn check_people(&self) -> Result<(), Fault> {
        self.check_unique("teams[{}].id", self.teams.iter().map(|team| &team.id))?;
        self.check_unique("users[{}].email", self.users.iter().map(|user| &user.email))?;
        for (index, user) in self.users.iter().enumerate() {
            if let Some(Membership { team, .. }) = &user.membership
                && !self.teams.iter().any(|entry| entry.id.value == team.value)
            {
                let key = format!("users[{index}].membership.team");
                return Err(self.fault(team, key, format!("there is no team `{}`", team.value)));
            }
        }
        Ok(())
    }

    /// The active user with this email, or else the first platform admin.
    pub fn local_user(&self, email: Option<&str>) -> Result<&UserEntry> {
        let mut active = self.users.iter().filter(|user| user.is_active());
        let file = self.path.display();
        match email {
            Some(email) => active
                .find(|user| user.id() == OwnerId::of_user(email.trim()))
                .with_context(|| format!("{file} has no active user {email}")),
            None => active.find(|user| user.platform_admin).with_context(|| {
                format!("{file} has no platform admin: add one under `users`, or pass --owner")
            }),
        }
    }

    pub fn caller(&self, user: &UserEntry, secret: &DeploymentSecret) -> Caller {
        let team = user
            .membership
            .as_ref()
            .and_then(|member| self.teams.iter().find(|team| team.id.value == member.team.value));
        let policies = [
            self.payload_policy,
            user.payload_policy,
            team.map(|team| team.payload_policy).unwrap_or_default(),
        ];
        let inspection = match self.agent_analysis.is_enabled() {
            _ if policies.contains(&PayloadPolicy::HeadersOnly) => Inspection::HeadersOnly,
            true => Inspection::Full,
            false => Inspection::Metadata,
        };
        Caller {
            owner: user.id(),
            kind: CallerKind::User,
            team: team.map(|team| team.id.value.as_str().into()),
            key: secret.owner_key(user.id()),
            inspection,
        }
    }

    pub fn tokens(&self, secret: &DeploymentSecret) -> Result<Tokens, Fault> {
        let mut tokens = Tokens::default();
        for (index, user) in self.users.iter().enumerate() {
            let mut hashes = |field: &str, entries: &[Spanned<Secret>]| -> Result<Vec<TokenHash>, Fault> {
                let mut hashes = Vec::new();
                for (position, entry) in entries.iter().enumerate() {
                    let key = format!("users[{index}].{field}[{position}]");
                    let hash = match self.reveal(entry, &key) {
                        Err(_) if !user.is_active() => continue,
                        revealed => revealed?.hash(),
                    };
                    if tokens.all.insert(hash, user.id()).is_some_and(|other| other != user.id()) {
                        return Err(self.fault(entry, key, "another user has the same value"));
                    }
                    hashes.push(hash);
                }
                Ok(hashes)
            };
            let (keys, admin_tokens) =
                (hashes("keys", &user.keys)?, hashes("admin_tokens", &user.admin_tokens)?);
            if user.is_active() {
                tokens.keys.extend(keys.into_iter().map(|hash| (hash, self.caller(user, secret))));
                tokens.directory.admin_tokens.extend(admin_tokens.into_iter().map(|hash| (hash, user.id())));
                let leads = user.membership.as_ref().filter(|member| member.role != Role::Member);
                let leads = leads.map(|member| member.team.value.as_str().into());
                let entry =
                    User { email: user.email.value.clone(), platform_admin: user.platform_admin, leads };
                tokens.directory.users.insert(user.id(), entry);
            }
        }
        Ok(tokens)
    }

    /// Whether `value` is one of the keys that can be looked up here.
    pub fn has_key(&self, value: &str) -> bool {
        let wanted = Credential::new(value.trim());
        self.users
            .iter()
            .flat_map(|user| &user.keys)
            .any(|entry| self.reveal(entry, "").is_ok_and(|key| key == wanted))
    }
}
