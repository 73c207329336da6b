//! Chooses a group or a project: by the path above, the busiest ones below, or a search of them all.

use std::collections::BTreeSet;

use maud::{Markup, html};
use wakeline_analysis::governance::{Container, Instance, rank};

use super::Board;
use crate::failure::Failure;
use crate::{governance, words};

const MAX_CHOICES: usize = 30;
const EVERYTHING: &str = "All groups";

pub fn render(board: &Board<'_>, find: Option<&str>) -> Result<Markup, Failure> {
    let (scope, viewer) = (board.selection.scope.as_ref(), board.call.viewer);
    let mut trail: Vec<_> =
        [None].into_iter().chain(scope.into_iter().flat_map(Container::lineage).map(Some)).collect();
    trail.retain(|step| step.is_some() || viewer.sees_figures_of(None));
    let choices = match find {
        Some(text) => search(board, text)?.into_iter().map(|found| (found, None)).collect(),
        None => nearby(board),
    };
    let kept = board.call.incoming.without("find").pairs()?;
    Ok(html! {
        nav.scope aria-label="Group or project" {
            @for step in &trail {
                @let name = step.as_ref().and_then(|step| step.path().rsplit('/').next()).unwrap_or(EVERYTHING);
                @if step.as_ref() == scope { strong aria-current="true" { (name) } } @else {
                    @if viewer.sees_figures_of(step.as_ref()) { a href=(board.link_to(step.as_ref())) { (name) } } @else { span.absent { (name) } }
                    span.absent aria-hidden="true" { "/" }
                }
            }
            details.picker open[find.is_some()] {
                summary.button { "Choose a group or project" }
                .card {
                    form role="search" {
                        input type="search" name="find" value=[find] placeholder="Part of a path" aria-label="Find a group or project" autofocus[find.is_some()];
                        @for (name, value) in &kept { input type="hidden" name=(name) value=(value); }
                        button { "Find" }
                    }
                    @for (choice, sessions) in choices.iter().take(MAX_CHOICES) {
                        a href=(board.link_to(Some(choice))) {
                            span { (choice.path()) }
                            small { (choice.kind()) @if let Some(sessions) = sessions { ", " (words::counted(*sessions, "session")) } }
                        }
                    }
                    @if choices.len() > MAX_CHOICES {
                        p.note { "And " (words::count((choices.len() - MAX_CHOICES) as u64)) " more. Type more of a path to find them." }
                    } @else if choices.is_empty() && find.is_some() { p.note { "No group or project matches." } }
                }
            }
        }
    })
}

/// The viewer's other groups, and what lies directly below the scope with its sessions, the busiest first.
fn nearby(board: &Board<'_>) -> Vec<(Container, Option<u64>)> {
    let scope = board.selection.scope.as_ref();
    let start = scope.map_or(0, |scope| scope.path().len() + 1);
    let below = rank(&board.uses, |Instance { container, .. }| {
        let path = container.path().as_str();
        let end = path.get(start..)?.find('/');
        Some(end.map_or((path, container.project().is_some()), |end| (&path[..start + end], false)))
    });
    let below = below.into_iter().map(|share| {
        let kind = if share.key.1 { Container::Project } else { Container::Group };
        (kind(share.key.0.into()), Some(share.sessions))
    });
    let others = board.call.viewer.governed().into_iter().flatten().filter(|group| Some(group) != scope);
    others.map(|group| (group, None)).chain(below).collect()
}

/// Of all that the viewer may see, the shortest paths first.
fn search(board: &Board<'_>, text: &str) -> Result<Vec<Container>, Failure> {
    let (console, viewer, text) = (board.call.console, board.call.viewer, text.to_lowercase());
    let mut known: Vec<_> = governance::groups_of_teams(&console.directory.people()).collect();
    for scope in viewer.governed() {
        known.extend(console.store.containers(scope.as_ref())?);
    }
    let matching = known.iter().flat_map(Container::lineage).filter(|one| one.path().contains(&text));
    let mut found = Vec::from_iter(BTreeSet::from_iter(matching));
    found.retain(|one| viewer.sees_figures_of(Some(one)));
    found.sort_by_key(|one| one.path().matches('/').count());
    Ok(found)
}
