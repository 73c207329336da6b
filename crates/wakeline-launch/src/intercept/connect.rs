//! A lasting script, for an agent that has plugins in place of hooks. It reports sessions, and redirects requests.

use std::path::Path;

use serde_json::{Value, json};

use super::{CHATGPT, rows, script};
use crate::connect::{NOTICE, Plan};
use crate::key::{KEY_HEADER, STAND_IN_KEY, has_wakeline_key};
use crate::{ConnectError, Obstacle, Protocol, Setup, SignIn, Survey, Traffic, Upstream, Wanted};

/// Whether the script at `file` sends requests to a server.
pub(crate) fn relays(setup: &Setup, file: &Path) -> bool {
    setup.text(file).is_ok_and(|script| has_wakeline_key(&script))
}

/// `plugin` has `report`, `intercept`, `ROUTES`, `HEADERS` and `STAND_IN_KEYS` in scope.
pub(crate) fn plan(
    setup: &Setup,
    wanted: &Wanted<'_>,
    file: &Path,
    survey: fn(&Setup) -> Result<Survey, Obstacle>,
    plugin: &str,
) -> Result<Plan, ConnectError> {
    let mut plan = Plan::default();
    let (mut routes, mut headers, mut stand_ins) = (Vec::new(), json!({}), json!({}));
    match wanted.traffic {
        Traffic::Untouched => {}
        Traffic::Telemetry { .. } => {
            let reason = "only Claude Code, Codex and Gemini CLI export telemetry that Wakeline can use";
            return Err(ConnectError::Refused(reason.into()));
        }
        Traffic::Gateway { key, relay, .. } => {
            // Whatever script is there now is about to be replaced.
            let mut bare = setup.clone();
            bare.assumed.insert(file.into(), String::new());
            let survey = plan.surveyed(survey(&bare))?;
            let (upstreams, mut direct) =
                survey.map(|found| (found.upstreams, found.unrelayed)).unwrap_or_default();
            let mut relayed = Vec::new();
            for upstream in upstreams {
                let Ok(relay) = relay(&upstream) else {
                    direct.extend((upstream.sign_in == SignIn::Own).then_some(upstream.id));
                    continue;
                };
                routes.extend(rows(&endpoint(&upstream), &upstream, &relay.url));
                headers[KEY_HEADER] = key.into();
                if relay.holds_key && upstream.sign_in == SignIn::Unknown {
                    stand_ins[&upstream.id] = STAND_IN_KEY.into();
                }
                relayed.push(upstream.id + if relay.holds_key { " (on the server's key)" } else { "" });
            }
            if !relayed.is_empty() {
                plan.notes.push(format!("These providers go through the server: {}.", relayed.join(", ")));
            } else if plan.notes.is_empty() {
                plan.leave_traffic(&"the server relays none of its providers; `--provider` names one to use");
            }
            if !direct.is_empty() {
                plan.notes
                    .push(format!("Requests to these providers are not recorded: {}.", direct.join(", ")));
            }
        }
    }
    let constants = format!(
        "const HOOK = {};\nconst HEADERS = {headers};\nconst STAND_IN_KEYS = {stand_ins};\n{}\n{plugin}",
        json!(wanted.hook),
        include_str!("report.js")
    );
    plan.set(file, &[], format!("{NOTICE}\n{}", script(&Value::from(routes), &constants)));
    Ok(plan)
}

/// The URL that the agent calls for it, with the version segment.
fn endpoint(Upstream { protocol, base_url, sign_in, .. }: &Upstream) -> String {
    match (protocol, base_url) {
        (Protocol::OpenAi, None) if *sign_in == SignIn::Subscription => CHATGPT.into(),
        (_, None) => protocol.vendor_url().into(),
        (Protocol::OpenAi, Some(url)) => url.clone(),
        (_, Some(url)) => format!("{url}{}", protocol.version()),
    }
}
