//! When, by whom, where and on which machines the sessions ran.

use maud::{Markup, html};
use wakeline_analysis::governance::{
    Class, Container, Figures, IdentityState, InstanceUse, Share, bypassing, rank,
};
use wakeline_core::Time;
use wakeline_store::{IdentityFilter, Paging};

use super::{Board, query};
use crate::api::identities::IdentityView;
use crate::failure::Failure;
use crate::pages::chart::{self, Column};
use crate::pages::machines;
use crate::pages::parts::{card, figure, grid, if_known, meter, term};
use crate::words;

const ROWS: usize = 6;

pub fn render(board: &Board<'_>) -> Result<Markup, Failure> {
    let (users, strays) = (rank(&board.uses, |instance| Some(instance.owner)), bypassing(&board.uses));
    let owners = users.iter().take(ROWS).map(|share| share.key);
    let owners = owners.chain(strays.iter().take(ROWS).map(|one| one.instance.owner));
    let names = board.call.console.store.owner_names(owners)?;
    let user = |id: &_| if_known(names.get(id));
    let place = |container: &Container| html! { a href=(board.link_to(Some(container))) title=(container.path()) { (within(board, container)) } };
    let stray = |InstanceUse { instance, bypassing, sessions }: &InstanceUse| {
        let count = html! { (words::count(*bypassing)) span.absent { " of " (words::count(*sessions)) } };
        [if_known(instance.agent_type.as_ref()), user(&instance.owner), place(&instance.container), count]
    };
    let types = rank(&board.uses, |instance| Some(instance.agent_type.as_deref()));
    let projects = rank(&board.uses, |instance| instance.container.project());
    Ok(html! {
        (card(&format!("Sessions per {}", board.step()), over_time(board)?))
        .columns.rankings {
            (ranking(board, "Agent types", "Type", &types, |name| figure(name.unwrap_or("Internal agents"))))
            (ranking(board, "Top users", "User", &users, user))
            (ranking(board, "Top projects", "Project", &projects, |path| place(&Container::Project((*path).clone()))))
        }
        @if board.selection.class != Some(Class::Internal) {
            section.card {
                .toolbar.spread {
                    h2 { (term("Bypassing the gateway")) @if !strays.is_empty() { " " span.badge.lacking { (words::counted(strays.len() as u64, "agent")) } } }
                    @if let Some(link) = board.explorer(&[("bypasses_gateway", "true")]).filter(|_| !strays.is_empty()) { a href=(link) { "Their sessions" } }
                }
                @if strays.is_empty() { p.note { "No hook reported work that went round the gateway." } }
                (grid(["Agent", "Owner", "Project or group", "Sessions"], 3, strays.iter().copied().take(ROWS).map(stray)))
            }
            (inventory(board)?)
        }
    })
}

/// Its path, without the part that the scope already says.
fn within<'a>(board: &Board<'_>, container: &'a Container) -> &'a str {
    let (path, scope) = (container.path(), board.selection.scope.as_ref());
    scope.and_then(|scope| path.strip_prefix(scope.path().as_str())?.strip_prefix('/')).unwrap_or(path)
}

fn ranking<K>(
    board: &Board<'_>,
    title: &str,
    column: &str,
    shares: &[Share<K>],
    name: impl Fn(&K) -> Markup,
) -> Markup {
    let most = shares.first().map_or(1, |share| share.sessions);
    let row = |share: &Share<K>| {
        let bar = meter(Some(share.sessions as f64 / most as f64));
        [
            html! { (name(&share.key)) (bar) },
            figure(&words::count(share.agents)),
            figure(&words::count(share.sessions)),
        ]
    };
    let rest = shares.get(ROWS..).unwrap_or_default();
    let in_rest = words::counted(rest.iter().map(|share| share.sessions).sum(), "session");
    card(
        title,
        html! {
            (grid([column, "Agents", "Sessions"], 1, shares.iter().take(ROWS).map(row)))
            @if shares.is_empty() { p.note { "All " (words::counted(board.metrics.current.sessions, "session")) " ran outside a project." } }
            @if !rest.is_empty() { p.footnote { "And " (words::count(rest.len() as u64)) " more, with " (in_rest) } }
        },
    )
}

fn over_time(board: &Board<'_>) -> Result<Markup, Failure> {
    let (scope, is_split) = (board.selection.scope.as_ref(), board.selection.class.is_none());
    let internal = board.call.console.store.governance(scope, Some(Class::Internal), &board.windows)?;
    let column = |((start, all), (_, internal)): (&(Time, Figures), &(Time, Figures))| {
        let internal = if board.selection.class == Some(Class::External) { 0 } else { internal.sessions };
        let (external, name) = (all.sessions.saturating_sub(internal), board.name_of(*start));
        let split = format!("\n{} external, {} internal", words::count(external), words::count(internal));
        let (sessions, agents) =
            (words::counted(all.sessions, "session"), words::counted(all.agents, "agent"));
        Column {
            parts: vec![external as f64, internal as f64],
            tip: format!("{name}\n{sessions} of {agents}{}", if is_split { split.as_str() } else { "" }),
            label: name.rsplit(", ").next().unwrap_or_default().into(),
            is_flagged: false,
        }
    };
    let series: &[&str] = if is_split { &["External", "Internal"] } else { &[] };
    let columns = board.metrics.trend.iter().zip(&internal.trend).map(column).collect();
    Ok(chart::columns("Sessions over time", series, columns, chart::in_units))
}

fn inventory(board: &Board<'_>) -> Result<Markup, Failure> {
    let (scope, console) = (&board.selection.scope, board.call.console);
    let filter = IdentityFilter {
        scopes: vec![scope.clone()],
        state: Some(IdentityState::Active),
        ..Default::default()
    };
    let now = console.clock.now();
    let active = console.store.identities(&filter, Paging { page: 1, page_size: ROWS as u64 }, now)?;
    let rows = active.items.into_iter().map(|stored| machines::cells(&IdentityView::of(stored, now)));
    Ok(html! {
        section.card {
            .toolbar.spread {
                h2 { "Machines " span.badge { (words::count(active.total)) " active" } }
                a href={ (machines::PATH) "?" (query(scope.as_ref(), &[])) } { "Manage them" }
            }
            @if active.total == 0 { p.note { "An agent names its machine once it is set up with " code { "wakeline connect" } "." } }
            (grid(["Agent", "Owner", "Project or group", "Last used (UTC)"], 3, rows))
        }
    })
}
