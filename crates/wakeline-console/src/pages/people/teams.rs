//! Teams, each with its members.

use maud::{Markup, html};
use wakeline_core::{CallerKind, Name, Team};

use super::{TEAMS, form, owners};
use crate::api::people::{self, Entry};
use crate::failure::Failure;
use crate::pages::Screen;
use crate::pages::parts::{self, card, grid};
use crate::routes::{Call, Nothing};
use crate::words;

pub fn list(call: &Call<'_>, _: Nothing) -> Result<Screen, Failure> {
    let everyone = [CallerKind::User, CallerKind::ServiceAccount].map(|kind| people::owners::all(call, kind));
    let members = |team: &Team| {
        let own = everyone
            .iter()
            .flatten()
            .map(|entry| &entry.value)
            .filter(|owner| owner.team.as_ref() == Some(&team.id));
        grid(
            ["Member", "Role"],
            1,
            own.map(|owner| {
                [
                    html! { a href=(owners::path(owner)) { (owner.name) } },
                    html! { (words::label(owner.role)) },
                ]
            }),
        )
    };
    let content = html! {
        (parts::heading("Teams", "A team's owners and admins see its spend. Choose someone's team on their own page", html! {}))
        (card("Add team", form::post(TEAMS, "Add", html! { (form::text("Id", "id", "", true)) (settings(&Team::default())) })))
        @for Entry { value: team, configured } in people::teams::all(call) { section.card {
            .toolbar {
                h2 { (team.name) } code { (team.id) }
                @if configured { (form::configured()) } @else { (form::confirmed(&format!("{TEAMS}/{}/delete", team.id), "Delete…", "Delete the team")) }
            }
            @if !configured { (form::post(&format!("{TEAMS}/{}", team.id), "Save", settings(&team))) }
            (members(&team))
        } }
    };
    Ok(Screen::page("Teams", content))
}

fn settings(team: &Team) -> Markup {
    let groups: Vec<_> = team.sso_groups.iter().map(Name::as_str).collect();
    html! {
        (form::text("Name", "name", &team.name, false))
        (form::text("Sign-on groups (a; b)", "sso_groups", &groups.join("; "), false))
        (form::payloads(team.payload_policy))
    }
}
