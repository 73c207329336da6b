//! `teams`, `users` and `service_accounts`.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_saphyr::Spanned;
use wakeline_core::{
    CallerKind, Credential, Name, Owner, OwnerId, PayloadPolicy, People, Role, Team, Token, TokenKind,
};

use super::{Config, Fault, Secret};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TeamEntry {
    id: Spanned<String>,
    #[serde(default)]
    sso_groups: Vec<Name>,
    name: Option<String>,
    #[serde(default)]
    groups: Vec<FullPath>,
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
pub struct ServiceAccountEntry {
    name: Spanned<String>,
    team: Option<Spanned<String>>,
    active: Option<bool>,
    #[serde(default)]
    payload_policy: PayloadPolicy,
    #[serde(default)]
    keys: Vec<Spanned<Secret>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Membership {
    team: Spanned<String>,
    #[serde(default)]
    role: Role,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct FullPath(Name);

impl TryFrom<String> for FullPath {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Name::full_path(&text).map(Self).ok_or("expected the full path of a group, such as acme/platform")
    }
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

impl ServiceAccountEntry {
    fn owner(&self) -> Owner {
        Owner {
            active: self.active.unwrap_or(true),
            team: self.team.as_ref().map(|team| team.value.as_str().into()),
            payload_policy: self.payload_policy,
            ..Owner::new(CallerKind::ServiceAccount, self.name.value.trim())
        }
    }
}

impl Config {
    pub(super) fn check_people(&self) -> Result<(), Fault> {
        self.check_unique("teams[{}].id", self.teams.iter().map(|team| &team.id))?;
        self.check_unique("users[{}].email", self.users.iter().map(|user| &user.email))?;
        self.check_unique(
            "service_accounts[{}].name",
            self.service_accounts.iter().map(|account| &account.name),
        )?;
        let of_users = (0..).zip(&self.users).filter_map(|(index, user)| {
            Some((format!("users[{index}].membership.team"), &user.membership.as_ref()?.team))
        });
        let of_accounts = (0..).zip(&self.service_accounts).filter_map(|(index, account)| {
            Some((format!("service_accounts[{index}].team"), account.team.as_ref()?))
        });
        let unknown = of_users
            .chain(of_accounts)
            .find(|(_, team)| !self.teams.iter().any(|entry| entry.id.value == team.value));
        unknown.map_or(Ok(()), |(key, team)| {
            Err(self.fault(team, key, format!("there is no team `{}`", team.value)))
        })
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
            groups: entry.groups.iter().map(|path| path.0.clone()).collect(),
        };
        let owners = self
            .users
            .iter()
            .map(UserEntry::owner)
            .chain(self.service_accounts.iter().map(ServiceAccountEntry::owner));
        People {
            owners: owners.map(|owner| (owner.id, owner)).collect(),
            teams: self.teams.iter().map(team).map(|team| (team.id.clone(), team)).collect(),
            ..People::default()
        }
    }

    pub fn people(&self) -> Result<People, Fault> {
        let mut people = self.roster();
        let of_users = (0..).zip(&self.users).flat_map(|(index, user)| {
            [
                (format!("users[{index}].keys"), user.owner(), TokenKind::GatewayKey, &user.keys),
                (
                    format!("users[{index}].admin_tokens"),
                    user.owner(),
                    TokenKind::AdminToken,
                    &user.admin_tokens,
                ),
            ]
        });
        let of_accounts = (0..).zip(&self.service_accounts).map(|(index, account)| {
            (format!("service_accounts[{index}].keys"), account.owner(), TokenKind::GatewayKey, &account.keys)
        });
        for (list, owner, kind, entries) in of_users.chain(of_accounts) {
            for (position, entry) in entries.iter().enumerate() {
                let key = format!("{list}[{position}]");
                let hash = match self.reveal(entry, &key) {
                    Err(_) if !owner.active => continue,
                    revealed => revealed?.hash(),
                };
                let (name, owner_id) = (Name::new(&key), Some(owner.id));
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
        Ok(people)
    }

    /// Whether `value` is one of the keys that can be looked up here.
    pub fn has_key(&self, value: &str) -> bool {
        let wanted = Credential::new(value.trim());
        self.users
            .iter()
            .flat_map(|user| &user.keys)
            .chain(self.service_accounts.iter().flat_map(|account| &account.keys))
            .any(|entry| self.reveal(entry, "").is_ok_and(|key| key == wanted))
    }
}
