//! Lists sessions, or explains one.

use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result, bail};
use wakeline_console::view::{Lens, SessionDetailView, SessionView};
use wakeline_console::words;
use wakeline_core::{Name, SessionId};
use wakeline_store::{Paging, SessionFilter};

use super::HOW_TO_START;
use crate::config::Config;
use crate::deployment::Deployment;
use crate::terminal::{self, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// A session's id, the id that its agent gave it, or `last`
    id: Option<String>,
    /// Print what the admin API gives
    #[arg(long)]
    json: bool,
    /// Which page of the list, the latest first
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    page: u64,
    /// How many sessions a page has
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u64).range(1..=10_000))]
    page_size: u64,
}

pub fn run(config: Config, args: Args) -> Result<()> {
    let deployment = super::up_to_date(config)?;
    let mut out = BufWriter::new(io::stdout().lock());
    if let Some(id) = &args.id {
        let detail = find(&deployment, id.trim())?;
        if args.json { print_json(&mut out, &detail)? } else { terminal::session(&mut out, &detail)? }
    } else {
        let paging = Paging { page: args.page, page_size: args.page_size };
        let page = deployment
            .store
            .sessions(&SessionFilter::default(), paging)?
            .map(|stored| SessionView::of(stored, lens(&deployment)));
        if args.json {
            print_json(&mut out, &page)?;
        } else if page.total == 0 {
            writeln!(out, "No sessions yet. {HOW_TO_START}.")?;
        } else if page.items.is_empty() {
            writeln!(out, "Page {} is past the last of {}.", args.page, words::total(&page, "session"))?;
        } else {
            terminal::session_list(&mut out, &page.items)?;
            if page.items.len() as u64 == args.page_size
                && (page.total > args.page * args.page_size || page.total_is_capped)
            {
                writeln!(
                    out,
                    "\n{}. `--page {}` shows more.",
                    words::total(&page, "session"),
                    args.page + 1
                )?;
            }
        }
    }
    Ok(out.flush()?)
}

pub fn detail(deployment: &Deployment, id: SessionId) -> Result<Option<SessionDetailView>> {
    Ok(deployment
        .store
        .session(id, deployment.policy.as_ref(), deployment.clock.now())?
        .map(|detail| SessionDetailView::of(detail, lens(deployment))))
}

fn lens(deployment: &Deployment) -> Lens {
    // Whoever can open the database is a platform admin in all but name.
    Lens::new(deployment.policy.as_ref(), deployment.config.agent_analysis.visibility().score, true)
}

fn find(deployment: &Deployment, id: &str) -> Result<SessionDetailView> {
    if let Some(found) = id.parse().ok().map(|id| detail(deployment, id)).transpose()?.flatten() {
        return Ok(found);
    }
    let filter =
        SessionFilter { external_id: (id != "last").then(|| Name::new(id)), ..SessionFilter::default() };
    let matches = deployment.store.sessions(&filter, Paging { page: 1, page_size: 20 })?;
    if id != "last" && matches.total > 1 {
        let ids: Vec<_> = matches.items.iter().map(|stored| stored.session.id.to_string()).collect();
        bail!(
            "the agent used this id in {} sessions. Name one of them, the latest first:\n{}",
            matches.total,
            ids.join("\n")
        );
    }
    let found = matches.items.first().map(|stored| detail(deployment, stored.session.id)).transpose()?;
    found.flatten().with_context(|| match id {
        "last" => format!("there are no sessions yet. {HOW_TO_START}"),
        _ => format!("there is no session `{}`", Name::new(id)),
    })
}
