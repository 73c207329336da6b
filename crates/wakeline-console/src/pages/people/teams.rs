//! Teams, each with its members.

use maud::{Markup, html};
use wakeline_core::{CallerKind, Name, Team};

use super::{TEAMS, owners};
use crate::api::people::{self, Entry};
use crate::failure::Failure;
use crate::pages::Screen;
use crate::pages::form::{self, Form};
use crate::pages::parts::{self, card, grid, term};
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
        (card("Add team", form::post(call, TEAMS, "Add", |form| html! { (form.required("Id", "id")) (settings(form, &Team::default())) })))
        @for Entry { value: team, configured } in people::teams::all(call) { section.card {
            .toolbar {
                h2 { (team.name) } @if team.id != team.name { code { (team.id) } }
                @if configured { (form::configured()) } @else { (form::confirmed(call, &format!("{TEAMS}/{}/delete", team.id), "Delete…", "Delete the team")) }
            }
            @if configured { (fixed(&team)) } @else { (form::post(call, &format!("{TEAMS}/{}", team.id), "Save", |form| settings(form, &team))) }
            (members(&team))
        } }
    };
    Ok(Screen::page("Teams", content))
}

fn settings(form: &Form<'_>, team: &Team) -> Markup {
    html! {
        (form.text("Name", "name", &team.name, ""))
        (form.text("Governed groups", "groups", &joined(&team.groups), "acme/web; acme/api"))
        (form.text("Sign-on groups", "sso_groups", &joined(&team.sso_groups), ""))
        (form.payloads(team.payload_policy))
    }
}

fn fixed(team: &Team) -> Markup {
    let values = [
        ("Governed groups", joined(&team.groups)),
        ("Sign-on groups", joined(&team.sso_groups)),
        ("Wakeline reads", form::reads(team.payload_policy).into()),
    ];
    html! { dl.highlights { @for (name, value) in values { @if !value.is_empty() { div { dt { (term(name)) } dd { (value) } } } } } }
}

fn joined(groups: &[Name]) -> String {
    groups.iter().map(Name::as_str).collect::<Vec<_>>().join("; ")
}
