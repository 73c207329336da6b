//! Users and service accounts.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use wakeline_core::{CallerKind, Name, Owner, OwnerId, PayloadPolicy, People, Role};

use super::{Changed, Entry, change, check_slug, refuse_if_configured};
use crate::directory::Done;
use crate::failure::Failure;
use crate::routes::Call;
use crate::sign_in;

pub const NO_OWNER: Failure = Failure::NotFound("There is no user or service account with this id.");
const INVITATION_LIFETIME: Duration = Duration::from_hours(72);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewOwner {
    /// A user's email, or a service account's name.
    #[serde(alias = "email")]
    name: String,
    team: Option<Name>,
    #[serde(default)]
    role: Role,
    #[serde(default)]
    platform_admin: bool,
    #[serde(default)]
    payload_policy: PayloadPolicy,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OwnerChange {
    pub id: OwnerId,
    active: Option<bool>,
    platform_admin: Option<bool>,
    /// `null` leaves the team.
    #[serde(default, deserialize_with = "given")]
    pub team: Option<Option<Name>>,
    role: Option<Role>,
    payload_policy: Option<PayloadPolicy>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ByOwner {
    pub id: OwnerId,
}

#[derive(Serialize, JsonSchema)]
pub struct Invitation {
    /// Works once, within three days.
    pub url: String,
}

pub fn all(call: &Call<'_>, kind: CallerKind) -> Vec<Entry<Owner>> {
    let people = call.console.directory.people();
    let mut owners: Vec<_> = people.owners.values().filter(|owner| owner.kind == kind).collect();
    owners.sort_by_cached_key(|owner| owner.name.to_lowercase());
    owners.into_iter().map(|owner| entry(call, owner)).collect()
}

pub fn find(call: &Call<'_>, id: OwnerId) -> Result<Entry<Owner>, Failure> {
    call.console.directory.people().owners.get(&id).map(|owner| entry(call, owner)).ok_or(NO_OWNER)
}

pub fn create(call: &Call<'_>, kind: CallerKind, new: NewOwner) -> Result<Owner, Failure> {
    let NewOwner { name, team, role, platform_admin, payload_policy } = new;
    match kind {
        CallerKind::User if is_email(name.trim()) => {}
        CallerKind::User => return Err(Failure::BadRequest("`email` must be an email address.".into())),
        CallerKind::ServiceAccount => check_slug("name", name.trim())?,
    }
    let owner = Owner { team, role, platform_admin, payload_policy, ..Owner::new(kind, name.trim()) };
    change(call, |all, stored| match all.owners.contains_key(&owner.id) {
        true => Err(Failure::Conflict(format!("{} exists already.", owner.name))),
        false => put(all, stored, owner.clone(), "created"),
    })?;
    Ok(owner)
}

pub fn update(call: &Call<'_>, wanted: OwnerChange) -> Result<Owner, Failure> {
    refuse_if_configured(call.console.directory.configured.owners.contains_key(&wanted.id))?;
    change(call, |all, stored| {
        let old = all.owners.get(&wanted.id).ok_or(NO_OWNER)?.clone();
        let team = wanted.team.unwrap_or(old.team.clone());
        let owner = Owner {
            active: wanted.active.unwrap_or(old.active),
            platform_admin: wanted.platform_admin.unwrap_or(old.platform_admin),
            // Leading one team gives no rights in another.
            role: wanted.role.unwrap_or(if team == old.team { old.role } else { Role::Member }),
            team,
            payload_policy: wanted.payload_policy.unwrap_or(old.payload_policy),
            ..old
        };
        put(all, stored, owner, "changed")
    })?;
    Ok(find(call, wanted.id)?.value)
}

pub fn delete(call: &Call<'_>, ByOwner { id }: ByOwner) -> Result<Changed, Failure> {
    refuse_if_configured(call.console.directory.configured.owners.contains_key(&id))?;
    let (console, owner) = (call.console, find(call, id)?.value);
    if call.incoming.parts.uri.path().contains("/service-accounts/")
        != (owner.kind == CallerKind::ServiceAccount)
    {
        return Err(NO_OWNER);
    }
    console.directory.delete_owner(&console.store, call.by(), &owner)?;
    Ok(Changed {})
}

pub fn invite(call: &Call<'_>, ByOwner { id }: ByOwner) -> Result<Invitation, Failure> {
    if id == call.viewer.id {
        call.require_browser()?;
    }
    change(call, |all, _| {
        let user = all.active_user(id).ok_or(Failure::NotFound("There is no active user with this id."))?;
        Ok(Done::new("user.invited", &user.name, ""))
    })?;
    // It is also how an account is reset, so every other way in ends.
    call.console.store.end_access(id)?;
    let link = sign_in::link_lasting(&call.console.store, id, call.console.clock.now(), INVITATION_LIFETIME)?;
    Ok(Invitation { url: call.console.url(call.incoming) + &link + "&confirm=1" })
}

pub fn is_email(text: &str) -> bool {
    let is_plain = !text.contains(|letter: char| letter.is_whitespace() || letter.is_control());
    let has_parts = text.split_once('@').is_some_and(|(user, host)| !user.is_empty() && !host.is_empty());
    is_plain && has_parts && text.len() <= Name::MAX_BYTES
}

/// Checks `owner` and stores it.
pub fn put(all: &People, stored: &mut People, mut owner: Owner, verb: &str) -> Result<Done, Failure> {
    if owner.platform_admin && owner.kind != CallerKind::User {
        return Err(Failure::BadRequest("`platform_admin` is only for users.".into()));
    }
    let membership = match &owner.team {
        Some(team) if !all.teams.contains_key(team) => {
            return Err(Failure::BadRequest(format!("`team` is invalid: there is no team {team}.")));
        }
        Some(team) => format!("{} of {team}", <&str>::from(owner.role)),
        None => {
            owner.role = Role::Member;
            "no team".into()
        }
    };
    let detail = format!(
        "{}, {}{membership}, payloads: {}",
        if owner.active { "active" } else { "inactive" },
        if owner.platform_admin { "platform admin, " } else { "" },
        <&str>::from(owner.payload_policy)
    );
    let done = Done::new(format!("{}.{verb}", <&str>::from(owner.kind)), &owner.name, detail);
    if !all.owners.contains_key(&owner.id) {
        // Someone who once had this name in the configuration may have left keys.
        stored.remove_owner(owner.id);
    }
    stored.owners.insert(owner.id, owner);
    Ok(done)
}

fn entry(call: &Call<'_>, owner: &Owner) -> Entry<Owner> {
    Entry {
        value: owner.clone(),
        configured: call.console.directory.configured.owners.contains_key(&owner.id),
    }
}

/// Tells `null` from a field that is left out.
fn given<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Option<Name>>, D::Error> {
    Option::deserialize(field).map(Some)
}
