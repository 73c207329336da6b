//! The details of long sessions. An open one's report is made for each answer, and a finalized one's is stored.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::{PAGES, SESSIONS, answer};
use crate::process::WORK_LIMIT;
use crate::report::{Report, Target};
use crate::server::{API, Server};
use crate::site::ADMIN_TOKEN;
use crate::timing::poll;

pub fn run(server: &mut Server, report: &mut Report) -> Result<()> {
    for state in ["open", "finalized"] {
        let mut times = Vec::new();
        for length in [500, 1000, 10_000] {
            let session = poll(Duration::from_millis(100), WORK_LIMIT, || {
                let (_, session) =
                    server.first(SESSIONS, &format!("external_session_id={state}-{length}"))?;
                ensure!(session["request_count"] == length, "a session lacks requests: {session}");
                Ok((state == "open" || !session["coverage"].is_null()).then_some(session))
            })?;
            let id = session["id"].as_str().context("a session has no id")?;
            let target = (length == 500).then_some(Target::at_most(10.5));
            for (view, path) in [
                ("page", format!("{PAGES}/{SESSIONS}?session_id={id}")),
                ("API", format!("{API}/{SESSIONS}/{id}")),
            ] {
                let (took, note) = answer(server, &path, ADMIN_TOKEN)?;
                times.push(took);
                let name = format!("Detail of {length} requests, {state}, {view}");
                report.figure(&name, (took, "ms"), target, &note);
            }
        }
        if let ("open", [.., short, _, long]) = (state, &times[..]) {
            let name = "A request's cost in a report of 10,000";
            report.figure(name, (long / short / 10.0, "× that in 1,000"), Some(Target::at_most(1.5)), "");
        }
    }
    Ok(())
}
