//! Which account and team an identity at the provider stands for.

use wakeline_core::{CallerKind, Name, Owner, People, Role, Team};

use super::failed;
use super::provider::{Identity, Oidc};
use crate::Console;
use crate::api::people::owners::{is_email, put};
use crate::directory::Done;
use crate::failure::Failure;

const NO_ACCOUNT: Failure = Failure::NotSignedIn("You have no active account here. Ask an admin for one.");
const UNVERIFIED: &str = "the ID token has no verified email: see `oidc.trusted_email_domains`";
const ANOTHER_IDENTITY: Failure = Failure::NotSignedIn(
    "The account with your email belongs to another identity at the provider. If it is yours, ask an admin for a sign-in link.",
);

/// Finds or creates the user, and moves them to the team that their groups name.
pub fn admit(console: &Console, oidc: &Oidc, identity: &Identity) -> Result<Owner, Failure> {
    let (store, directory) = (&console.store, &console.directory);
    let by = (&Name::new("single sign-on"), console.clock.now());
    directory.refresh(store)?;
    let (people, bound) = (directory.people(), store.identified(&oidc.issuer, &identity.subject)?);
    // An email can change hands, so it counts only at the first sign-in.
    let user = match (bound, &identity.verified_email) {
        (Some(id), _) => people.owners.get(&id).cloned(),
        (None, Some(email)) => {
            let new = Owner::new(CallerKind::User, email);
            people.owners.get(&new.id).cloned().or((oidc.create_users && is_email(email)).then_some(new))
        }
        (None, None) => return Err(failed(UNVERIFIED.into())),
    };
    let user = user.filter(|user| user.active).ok_or(NO_ACCOUNT)?;
    let team = team_of(&user, identity, &people);
    let save = |verb| {
        directory.change(store, by, |all, stored| {
            let latest = all.owners.get(&user.id).unwrap_or(&user).clone();
            put(all, stored, Owner { team: team.clone(), role: Role::Member, ..latest }, verb)
        })
    };
    let is_new = !people.owners.contains_key(&user.id);
    if is_new {
        save("created")?;
    }
    let entry = Done::new("user.linked", &user.name, &oidc.issuer).by(by.0, by.1);
    if bound.is_none() && !store.bind_identity(&oidc.issuer, &identity.subject, user.id, &entry)? {
        return Err(ANOTHER_IDENTITY);
    }
    if !is_new && team != user.team && !directory.configured.owners.contains_key(&user.id) {
        save("changed")?;
    }
    Ok(user)
}

fn team_of(user: &Owner, identity: &Identity, people: &People) -> Option<Name> {
    let Some(groups) = &identity.groups else { return user.team.clone() };
    let fits = |team: &&Team| team.sso_groups.iter().any(|group| groups.contains(group));
    match user.team.as_ref().map(|id| people.teams.get(id)) {
        // A team with no groups is filled by admins. One that is gone may have forbidden reading payloads.
        Some(current) if current.is_none_or(|team| team.sso_groups.is_empty() || fits(&team)) => {
            user.team.clone()
        }
        _ => people.teams.values().find(fits).map(|team| team.id.clone()),
    }
}
