//! `teams` and `users`.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_saphyr::Spanned;
use wakeline_core::{
    CallerKind, Credential, DeploymentSecret, Name, Owner, OwnerId, PayloadPolicy, People, Role, Team, Token,
    TokenKind,
};
use wakeline_gateway::{Caller, Inspection, KeySet};

use super::{Config, Fault, Secret};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TeamEntry {
    id: Spanned<String>,
    #[serde(default)]
    sso_groups: Vec<Name>,
    name: Option<String>,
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

impl UserEntry {
    pub fn id(&self) -> OwnerId {
        OwnerId::of_user(self.email.value.trim())
    }

    fn owner(&self) -> Owner {
        Owner {
            active: self.is_active(),
            platform_admin: self.platform_admin,
            team: self.membership.as_ref().map(|member| member.team.value.as_str().into()),
            role: self.membership.as_ref().map(|member| member.role).unwrap_or_default(),
            payload_policy: self.payload_policy,
            ..Owner::new(CallerKind::User, self.email.value.trim())
        }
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

    /// The users and teams, without the tokens, whose secrets only a server needs to look up.
    pub fn roster(&self) -> People {
        let team = |entry: &TeamEntry| Team {
            id: entry.id.value.as_str().into(),
            name: entry.name.as_deref().unwrap_or(&entry.id.value).into(),
            payload_policy: entry.payload_policy,
            sso_groups: entry.sso_groups.clone(),
        };
        People {
            owners: self.users.iter().map(|user| (user.id(), user.owner())).collect(),
            teams: self.teams.iter().map(team).map(|team| (team.id.clone(), team)).collect(),
            ..People::default()
        }
    }

    pub fn people(&self) -> Result<People, Fault> {
        let mut people = self.roster();
        for (index, user) in self.users.iter().enumerate() {
            let lists = [
                ("keys", TokenKind::GatewayKey, &user.keys),
                ("admin_tokens", TokenKind::AdminToken, &user.admin_tokens),
            ];
            for (field, kind, entries) in lists {
                for (position, entry) in entries.iter().enumerate() {
                    let key = format!("users[{index}].{field}[{position}]");
                    let hash = match self.reveal(entry, &key) {
                        Err(_) if !user.is_active() => continue,
                        revealed => revealed?.hash(),
                    };
                    let (name, owner_id) = (Name::new(&key), Some(user.id()));
                    match people
                        .tokens
                        .insert(hash, Token { id: name.clone(), kind, owner_id, name, ..Token::default() })
                    {
                        Some(other) if other.owner_id != owner_id => {
                            return Err(self.fault(entry, key, "another user has the same value"));
                        }
                        Some(other) if other.kind != kind => {
                            return Err(self.fault(entry, key, "a key cannot also be an admin token"));
                        }
                        _ => {}
                    }
                }
            }
        }
        Ok(people)
    }

    pub fn caller(&self, people: &People, owner: &Owner, secret: &DeploymentSecret) -> Caller {
        let team = owner.team.as_ref().and_then(|team| people.teams.get(team));
        let policies = [
            self.payload_policy,
            owner.payload_policy,
            team.map(|team| team.payload_policy).unwrap_or_default(),
        ];
        let inspection = match self.agent_analysis.is_enabled() {
            _ if policies.contains(&PayloadPolicy::HeadersOnly) => Inspection::HeadersOnly,
            true => Inspection::Full,
            false => Inspection::Metadata,
        };
        Caller {
            owner: owner.id,
            kind: owner.kind,
            team: team.map(|team| team.id.clone()),
            key: secret.owner_key(owner.id),
            inspection,
        }
    }

    pub fn key_set(&self, people: &People, secret: &DeploymentSecret) -> KeySet {
        let caller = |hash| Some(self.caller(people, people.holder(hash, TokenKind::GatewayKey)?, secret));
        KeySet {
            callers: people.tokens.keys().filter_map(|hash| Some((*hash, caller(hash)?))).collect(),
            withheld: people.tokens.keys().copied().collect(),
        }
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
