//! Teams.

use schemars::JsonSchema;
use serde::Deserialize;
use wakeline_core::{Name, PayloadPolicy, People, Team};

use super::{Changed, Entry, change, check_slug, refuse_if_configured};
use crate::api::ById;
use crate::directory::Done;
use crate::failure::Failure;
use crate::routes::Call;

const NO_TEAM: Failure = Failure::NotFound("There is no team with this id.");

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TeamSettings {
    id: Name,
    name: Option<Name>,
    #[serde(default)]
    payload_policy: PayloadPolicy,
    /// The identity provider's groups.
    sso_groups: Option<Groups>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Groups {
    List(Vec<Name>),
    /// Separated by semicolons, since an LDAP name holds commas.
    Text(String),
}

pub fn all(call: &Call<'_>) -> Vec<Entry<Team>> {
    let entry = |team: &Team| Entry { value: team.clone(), configured: is_configured(call, &team.id) };
    call.console.directory.people().teams.values().map(entry).collect()
}

pub fn create(call: &Call<'_>, settings: TeamSettings) -> Result<Changed, Failure> {
    check_slug("id", &settings.id)?;
    change(call, |all, stored| match all.teams.keys().find(|id| id.eq_ignore_ascii_case(&settings.id)) {
        Some(id) => Err(Failure::Conflict(format!("The team {id} exists already."))),
        None => Ok(put(stored, settings, "team.created")),
    })
}

pub fn replace(call: &Call<'_>, settings: TeamSettings) -> Result<Changed, Failure> {
    refuse_if_configured(is_configured(call, &settings.id))?;
    change(call, |all, stored| {
        all.teams.get(&settings.id).ok_or(NO_TEAM)?;
        Ok(put(stored, settings, "team.changed"))
    })
}

pub fn delete(call: &Call<'_>, ById { id }: ById) -> Result<Changed, Failure> {
    let id = Name::new(&id);
    refuse_if_configured(is_configured(call, &id))?;
    change(call, |all, stored| {
        stored.teams.remove(&id).ok_or(NO_TEAM)?;
        // Its members would silently lose the team's payload policy.
        match all.owners.values().any(|owner| owner.team.as_ref() == Some(&id)) {
            true => Err(Failure::Conflict("The team still has members. Move them first.".into())),
            false => Ok(Done::new("team.deleted", &id, "")),
        }
    })
}

fn is_configured(call: &Call<'_>, id: &Name) -> bool {
    call.console.directory.configured.teams.contains_key(id)
}

fn put(stored: &mut People, settings: TeamSettings, action: &str) -> Done {
    let TeamSettings { id, name, payload_policy, sso_groups } = settings;
    let sso_groups = match sso_groups {
        Some(Groups::List(groups)) => groups,
        Some(Groups::Text(text)) => text.split(';').filter_map(Name::parse).collect(),
        None => Vec::new(),
    };
    let groups: String = sso_groups.iter().map(|group| format!(", group {group}")).collect();
    let done = Done::new(
        action,
        &id,
        format!("{}, payloads: {}{groups}", name.as_ref().unwrap_or(&id), <&str>::from(payload_policy)),
    );
    stored.teams.insert(
        id.clone(),
        Team { name: name.unwrap_or(id.clone()), id, payload_policy, sso_groups, groups: Vec::new() },
    );
    done
}
