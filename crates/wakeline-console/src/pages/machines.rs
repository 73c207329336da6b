//! The inventory of machines.

use maud::{Markup, html};
use wakeline_analysis::governance::IdentityState;

use super::controls::{self, Field, Filter};
use super::parts::{self, badge, grid, if_known, time};
use super::{Screen, form, whereabouts};
use crate::access::{Capability, MACHINES};
use crate::api::identities::{self, IdentityQuery, IdentityView};
use crate::failure::Failure;
use crate::routes::{Call, GET, POST, Routes, Section};
use crate::words;

pub const PATH: &str = "/admin/machines";
const FILTERS: [Filter; 5] = [
    ("owner", "Owner", Field::Text("Email")),
    ("agent_type", "Agent", Field::Text("claude-code")),
    ("group", "Group", Field::Text("acme/platform")),
    ("project", "Project", Field::Text("acme/platform/api")),
    ("state", "State", Field::Choice(&["active", "expired", "revoked"])),
];

pub fn add(routes: &mut Routes) {
    routes.page(GET, PATH, MACHINES, page).in_menu(Section::Observability, "Machines");
    routes.page(POST, &format!("{PATH}/{{id}}/revoke"), MACHINES, |call, id| {
        identities::revoke(call, id).map(|_| back(call))
    });
    routes.page(POST, &format!("{PATH}/{{id}}/delete"), Capability::Administration, |call, id| {
        identities::delete(call, id).map(|_| back(call))
    });
}

/// To the list, with the filters that the form's own URL carried.
fn back(call: &Call<'_>) -> Screen {
    let query = call.incoming.parts.uri.query().filter(|query| !query.is_empty() && query.is_ascii());
    Screen::Redirect(query.map_or(PATH.into(), |query| format!("{PATH}?{query}")))
}

fn page(call: &Call<'_>, query: IdentityQuery) -> Result<Screen, Failure> {
    let (paging, page, incoming) = (query.paging()?, identities::list(call, query)?, call.incoming);
    let here = incoming.link(&[]);
    let row = |one: &IdentityView| {
        let action = |path: &str, verb, button| {
            form::confirmed(call, &format!("{PATH}/{}/{path}{here}", one.id), verb, button)
        };
        let [machine, owner, place, used] = cells(one);
        let actions = html! { .actions {
            @if one.state != IdentityState::Revoked { (action("revoke", "Revoke…", "Refuse its sessions")) }
            @if call.viewer.can(Capability::Administration) { (action("delete", "Delete…", "Forget the machine")) }
        } };
        [machine, owner, place, used, badge(one.state), actions]
    };
    let about = format!(
        "{}: each is one user's agent, on one machine, in one project",
        match page.total {
            1 => "1 identity".into(),
            total => format!("{} identities", words::count(total)),
        }
    );
    let content = html! {
        (parts::heading("Machines", about, html! {}))
        @if page.total == 0 && !controls::is_filtered(incoming) {
            (parts::empty("No machines yet", "Connect an agent, and its machine appears here with its first session:", &parts::connect_command(call)))
        } @else {
            (controls::filters(incoming, &FILTERS, FILTERS.len()))
            @if page.items.is_empty() { (controls::nothing_matches(incoming)) } @else {
                .card { (grid(["Agent", "Owner", "Project or group", "Last used (UTC)", "State", "Actions"], 5, page.items.iter().map(row))) }
            }
            (controls::paging(incoming, &page, paging))
            p.footnote {
                "Revoking stops an identity's hooks and agent API sessions. To stop its model traffic, revoke its owner's key. "
                "One that is unused for 30 days expires, until it is used again."
            }
        }
    };
    Ok(Screen::page("Machines", content))
}

/// The agent on its machine, its owner, its place, and when it was last used.
pub fn cells(one: &IdentityView) -> [Markup; 4] {
    [
        html! { (one.agent_type) span.absent { " on " (whereabouts::machine(one.machine)) } },
        if_known(one.owner.as_ref()),
        if_known(one.project.as_ref().or(one.namespace.as_ref())),
        time(one.last_used_at, "%b %-d %Y, %H:%M"),
    ]
}
