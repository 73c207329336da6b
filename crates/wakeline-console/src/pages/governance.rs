//! The governance dashboard. The URL holds its scope, class and timeframe.

mod cards;
mod picker;
mod tiles;

use maud::html;
use serde::Deserialize;
use wakeline_analysis::governance::{Container, InstanceUse, Metrics, Step, Windows};
use wakeline_core::Time;
use wakeline_store::Selection;

use super::{SESSIONS_PAGE, Screen, controls, parts};
use crate::access::{GOVERNANCE, SESSIONS};
use crate::failure::Failure;
use crate::governance::{self, AgentClass, Timeframe};
use crate::routes::{Call, GET, Routes, Section};
use crate::words;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Choices {
    group: Option<String>,
    project: Option<String>,
    #[serde(default)]
    class: AgentClass,
    #[serde(default)]
    timeframe: Timeframe,
    /// What was typed into the picker.
    find: Option<String>,
}

/// What every part of the page is made from.
struct Board<'a> {
    call: &'a Call<'a>,
    selection: Selection,
    class: AgentClass,
    windows: Windows,
    metrics: Metrics,
    uses: Vec<InstanceUse>,
}

pub fn add(routes: &mut Routes) {
    routes.page(GET, "/admin/governance", GOVERNANCE, page).in_menu(Section::Observability, "Governance");
}

fn page(call: &Call<'_>, choices: Choices) -> Result<Screen, Failure> {
    let (board, incoming) = (Board::read(call, &choices)?, call.incoming);
    let classes = [("all", "All agents"), ("internal_dap", "Internal"), ("external", "External")];
    let about = html! { "Sessions that started since " (board.name_of(board.windows.from)) ", in UTC" };
    let tabs = html! {
        (controls::tabs(incoming, "class", "all", classes))
        (controls::tabs(incoming, "timeframe", "7d", [("24h", "24 hours"), ("7d", "7 days"), ("30d", "30 days")]))
    };
    let (now, before) = (board.metrics.current.sessions, board.metrics.previous.sessions);
    let content = html! {
        (parts::heading("Governance", about, tabs))
        (picker::render(&board, choices.find.as_deref())?)
        @if now + before > 0 { (tiles::render(&board)?) }
        @if now > 0 { (cards::render(&board)?) } @else { section.notice {
            h2 { "No sessions in this period" }
            @if board.class != AgentClass::InternalDap {
                p { "Connect a coding agent, and its sessions appear here under their project and machine:" }
                pre { (parts::connect_command(call)) }
            }
            @if board.class != AgentClass::External {
                p { "Your own agents declare their sessions with a gateway key:" }
                pre {
                    "curl " (call.console.url(incoming)) "/api/v1/agents/sessions \\\n"
                    "  -H \"Authorization: Bearer $WAKELINE_KEY\" \\\n"
                    "  -d '{\"project\": \"acme/api\", \"external_id\": \"run-1\",\n"
                    "       \"definition\": \"triage\", \"environment\": \"ambient\"}'"
                }
            }
        } }
    };
    Ok(Screen::page("Governance", content))
}

impl<'a> Board<'a> {
    fn read(call: &'a Call<'a>, choices: &Choices) -> Result<Self, Failure> {
        let (console, class) = (call.console, choices.class);
        let chosen = governance::scope(choices.group.as_deref(), choices.project.as_deref())?;
        let scope = chosen.or_else(|| call.viewer.governed().into_iter().next().flatten());
        call.viewer.require_governs(scope.as_ref())?;
        if let Some(scope) = &scope
            && !governance::exists(&console.store, &console.directory.people(), scope)?
        {
            return Err(Failure::NotFound("No session or team has named this group or project."));
        }
        let selection = Selection { scope, class: class.only() };
        let windows = Windows::new(choices.timeframe.into(), console.clock.now());
        let metrics = console.store.governance(selection.scope.as_ref(), selection.class, &windows)?;
        let uses = console.store.instance_use(&selection, &windows)?;
        Ok(Self { call, selection, class, windows, metrics, uses })
    }

    /// This page, for another scope.
    fn link_to(&self, scope: Option<&Container>) -> String {
        self.call.incoming.link(&[("group", ""), ("project", ""), ("find", ""), parameter(scope)])
    }

    /// The explorer on these sessions, if the viewer may see any.
    fn explorer(&self, more: &[(&str, &str)]) -> Option<String> {
        let bound = |at: Time| {
            if self.windows.step == Step::Day { words::date(at) } else { at.timestamp().to_string() }
        };
        let (from, until) = (bound(self.windows.from), bound(self.windows.until()));
        let own = [("class", self.class.into()), ("started_from", from.as_str()), ("started_before", &until)];
        let query = query(self.selection.scope.as_ref(), &[&own, more].concat());
        self.call.viewer.can(SESSIONS).then(|| format!("{SESSIONS_PAGE}?{query}"))
    }

    /// Of the bucket that starts then.
    fn name_of(&self, start: Time) -> String {
        words::time(start, if self.windows.step == Step::Day { "%b %-d" } else { "%b %-d, %H:%M" })
    }

    fn step(&self) -> &'static str {
        if self.windows.step == Step::Day { "day" } else { "hour" }
    }
}

fn parameter(scope: Option<&Container>) -> (&str, &str) {
    scope.map_or(("group", ""), |scope| (scope.kind(), scope.path()))
}

fn query(scope: Option<&Container>, more: &[(&str, &str)]) -> String {
    let pairs = scope.is_some().then(|| parameter(scope)).into_iter().chain(more.iter().copied());
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}
