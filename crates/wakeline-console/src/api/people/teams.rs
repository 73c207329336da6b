//! Teams.

use std::collections::HashSet;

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
    /// The full paths of the groups that it governs, such as `acme/platform`.
    groups: Option<Groups>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Groups {
    List(Vec<String>),
    /// Separated by semicolons, since an LDAP name holds commas.
    Text(String),
}

impl Groups {
    fn items(&self) -> Vec<&str> {
        let items: Vec<_> = match self {
            Self::List(items) => items.iter().map(String::as_str).collect(),
            Self::Text(text) => text.split(';').collect(),
        };
        let mut seen = HashSet::new();
        items.into_iter().map(str::trim).filter(|item| !item.is_empty() && seen.insert(*item)).collect()
    }
}

pub fn all(call: &Call<'_>) -> Vec<Entry<Team>> {
    let entry = |team: &Team| Entry { value: team.clone(), configured: is_configured(call, &team.id) };
    call.console.directory.people().teams.values().map(entry).collect()
}

pub fn create(call: &Call<'_>, settings: TeamSettings) -> Result<Changed, Failure> {
    check_slug("id", &settings.id)?;
    change(call, |all, stored| match all.teams.keys().find(|id| id.eq_ignore_ascii_case(&settings.id)) {
        Some(id) => Err(Failure::Conflict(format!("The team {id} exists already."))),
        None => put(stored, settings, "team.created"),
    })
}

pub fn replace(call: &Call<'_>, settings: TeamSettings) -> Result<Changed, Failure> {
    refuse_if_configured(is_configured(call, &settings.id))?;
    change(call, |all, stored| {
        all.teams.get(&settings.id).ok_or(NO_TEAM)?;
        put(stored, settings, "team.changed")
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

fn put(stored: &mut People, settings: TeamSettings, action: &str) -> Result<Done, Failure> {
    let TeamSettings { id, name, payload_policy, sso_groups, groups } = settings;
    let path = |text: &str| {
        Name::full_path(text).ok_or_else(|| {
            let text = Name::new(text);
            Failure::BadRequest(format!(
                "`groups` is invalid: `{text}` is not a full path such as acme/platform."
            ))
        })
    };
    let team = Team {
        name: name.unwrap_or(id.clone()),
        id,
        payload_policy,
        sso_groups: sso_groups.iter().flat_map(Groups::items).map(Name::new).collect(),
        groups: groups.iter().flat_map(Groups::items).map(path).collect::<Result<_, _>>()?,
    };
    let governed = team.groups.iter().map(|group| format!(", group {group}"));
    let listed: String =
        governed.chain(team.sso_groups.iter().map(|group| format!(", sign-on group {group}"))).collect();
    let done = Done::new(
        action,
        &team.id,
        format!("{}, payloads: {}{listed}", team.name, <&str>::from(payload_policy)),
    );
    stored.teams.insert(team.id.clone(), team);
    Ok(done)
}
