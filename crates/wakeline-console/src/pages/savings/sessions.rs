//! The sessions behind a line of the ranking.

use maud::html;

use super::list;
use crate::api::savings::{self, SavingsQuery, SessionFinding};
use crate::failure::Failure;
use crate::pages::parts::{self, figure, if_known, term, time};
use crate::pages::{SESSIONS_PAGE, Screen, controls, period};
use crate::routes::Call;
use crate::words;

pub const PAGE: &str = "/admin/observability/savings/sessions";

pub fn page(call: &Call<'_>, query: SavingsQuery) -> Result<Screen, Failure> {
    let (paging, page, incoming) =
        (query.paging()?, savings::sessions(call, query)?, call.incoming.without("page"));
    let back = html! { a.button href={ (super::PAGE) (incoming.link(&[])) } { "Back to Savings" } };
    let content = html! {
        (parts::heading("Sessions with findings", format!("{}, the dearest first", words::total(&page, "finding")), back))
        (period::chips(&incoming))
        @if page.items.is_empty() { (controls::nothing_matches(&incoming)) } @else {
            .card.scroll { table.rows {
                thead { tr {
                    th scope="col" { "Started (UTC)" } th.number scope="col" { (term("Avoidable")) } th.number scope="col" { "Session's cost" }
                    @for label in ["Finding", "Agent", "Owner", "Project"] { th scope="col" { (label) } }
                } }
                tbody { @for SessionFinding { session, cause, server, avoidable, .. } in &page.items { tr {
                    td { a href={ (SESSIONS_PAGE) "?id=" (session.id) "&session_id=" (session.id) } { (time(session.started_at, "%b %-d, %H:%M")) } }
                    td.number { (list::amount(avoidable, Some(*cause))) }
                    td.number { (parts::cost(&session.spend, session.request_count)) }
                    td.name { (cause.title()) small { @if let Some(server) = server { (server) " · " } (term(avoidable.basis.into())) } }
                    td.name { (if_known(session.harness.as_ref())) @if let Some(version) = &session.harness_version { small { (version) } } }
                    td.name { (if_known(session.owner.as_ref())) @if let Some(team) = &session.team { small { (team) } } }
                    td.name { (figure(session.project.as_deref().unwrap_or("None"))) }
                } } }
            } }
        }
        (controls::paging(call.incoming, &page, paging))
    };
    Ok(Screen::page("Sessions with findings", content))
}
