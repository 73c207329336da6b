//! Gateway keys and admin tokens. People manage their own, and platform admins everyone's.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wakeline_core::{CallerKind, Credential, Name, OwnerId, Token, TokenKind};

use super::owners::NO_OWNER;
use super::{Changed, Entry, change, refuse_if_configured};
use crate::access::Capability;
use crate::api::ById;
use crate::directory::Done;
use crate::failure::Failure;
use crate::routes::Call;

const NO_KEY: Failure = Failure::NotFound("There is no key with this id.");
/// Every process keeps every key in memory, revoked ones too.
const MAX_KEYS_PER_OWNER: usize = 10_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewKey {
    /// What it is for, such as `laptop`.
    name: Name,
    #[serde(default)]
    kind: TokenKind,
    /// By default, you.
    owner_id: Option<OwnerId>,
}

impl NewKey {
    /// A gateway key of the caller's own.
    pub fn named(name: Name) -> Self {
        Self { name, kind: TokenKind::GatewayKey, owner_id: None }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Key {
    #[serde(flatten)]
    pub token: Token,
    pub owner: Name,
}

#[derive(Serialize, JsonSchema)]
pub struct CreatedKey {
    id: Name,
    pub kind: TokenKind,
    /// Shown only here.
    pub secret: String,
}

pub fn all(call: &Call<'_>, of: Option<OwnerId>) -> Vec<Entry<Key>> {
    let (directory, people) = (&call.console.directory, call.console.directory.people());
    let wanted = people.tokens.iter().filter(|(_, token)| of.is_none() || token.owner_id == of);
    let mut keys: Vec<_> = wanted
        .filter_map(|(hash, token)| {
            let value =
                Key { token: token.clone(), owner: people.owners.get(&token.owner_id?)?.name.clone() };
            Some(Entry { value, configured: directory.configured.tokens.contains_key(hash) })
        })
        .collect();
    keys.sort_by_key(|Entry { value: Key { token, .. }, .. }| {
        (token.revoked, Reverse(token.created_at), token.id.clone())
    });
    keys
}

pub fn create(call: &Call<'_>, NewKey { name, kind, owner_id }: NewKey) -> Result<CreatedKey, Failure> {
    let owner_id = owner_id.unwrap_or(call.viewer.id);
    if owner_id != call.viewer.id {
        call.viewer.require(Capability::Administration.into())?;
    } else if kind == TokenKind::AdminToken {
        call.require_browser()?;
    }
    let name = Name::parse(&name).ok_or(Failure::BadRequest("`name` must not be blank.".into()))?;
    let prefix = if kind == TokenKind::AdminToken { "wl_admin_" } else { "wl_" };
    let secret = Credential::from_random(prefix, rand::random());
    let id = Name::new(&format!("{:016x}", rand::random::<u64>()));
    change(call, |all, stored| {
        let owner = all.owners.get(&owner_id).ok_or(NO_OWNER)?;
        if kind == TokenKind::AdminToken && owner.kind != CallerKind::User {
            return Err(Failure::BadRequest("`kind` must be gateway_key for a service account.".into()));
        }
        if all.tokens.values().filter(|token| token.owner_id == Some(owner_id)).count() >= MAX_KEYS_PER_OWNER
        {
            return Err(Failure::Conflict(format!("An owner can have {MAX_KEYS_PER_OWNER} keys at most.")));
        }
        let done = Done::new(format!("{}.created", <&str>::from(kind)), &owner.name, name.as_str());
        let (owner_id, created_at) = (Some(owner_id), Some(call.console.clock.now()));
        stored.tokens.insert(
            secret.hash(),
            Token { id: id.clone(), kind, owner_id, name, created_at, revoked: false },
        );
        Ok(done)
    })?;
    Ok(CreatedKey { id, kind, secret: secret.expose().into() })
}

pub fn revoke(call: &Call<'_>, ById { id }: ById) -> Result<Changed, Failure> {
    let may =
        |token: &Token| token.owner_id == Some(call.viewer.id) || call.viewer.can(Capability::Administration);
    change(call, |all, stored| {
        let (hash, token) =
            all.tokens.iter().find(|(_, token)| *token.id == id && may(token)).ok_or(NO_KEY)?;
        refuse_if_configured(call.console.directory.configured.tokens.contains_key(hash))?;
        let owner = token.owner_id.and_then(|id| all.owners.get(&id)).ok_or(NO_KEY)?;
        if token.revoked {
            return Err(Failure::Conflict("This key is revoked already.".into()));
        }
        stored.tokens.insert(*hash, Token { revoked: true, ..token.clone() });
        Ok(Done::new(format!("{}.revoked", <&str>::from(token.kind)), &owner.name, token.name.as_str()))
    })
}
