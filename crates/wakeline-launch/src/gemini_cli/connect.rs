//! Gemini CLI has its hooks and telemetry in its settings, but takes a base URL only from a `.env` file.

use std::path::PathBuf;

use super::settings::{Settings, home};
use super::{API_KEY, BASE_URL, HEADERS, KEY_SIGN_IN, env_file, survey};
use crate::connect::hooks::Shell;
use crate::connect::{Connector, FindRelay, Plan, hooks, loopback_host};
use crate::env::{proxy_bypass_for, value_of};
use crate::json::{items, text};
use crate::key::{KEY_HEADER, STAND_IN_KEY};
use crate::{ConnectError, Fault, Obstacle, Setup, Traffic, Wanted};

pub(super) const CONNECTOR: Connector = Connector { plan, check };

/// Its requests have no session id, and are matched to these by time. A long turn needs the tool events for that.
const EVENTS: [&str; 5] = ["SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd"];
const NAME: &str = "wakeline";

fn plan(setup: &Setup, wanted: &Wanted<'_>) -> Result<Plan, ConnectError> {
    let (mut plan, mut setup, file) = (Plan::default(), setup.clone(), settings_file(setup));
    let mut handler = hooks::handler(wanted, Shell::NATIVE, hooks::TIMEOUT_SECONDS * 1000)?;
    handler["name"] = NAME.into();
    EVENTS.iter().for_each(|event| plan.hook(&file, event, &handler));

    setup.env.insert("GEMINI_CLI_TRUST_WORKSPACE".into(), "true".into());
    match wanted.traffic {
        Traffic::Untouched => {}
        Traffic::Gateway { server, key, relay } => redirect(&mut plan, setup, (server, key), relay)?,
        Traffic::Telemetry { server, key } => {
            let settings = Settings::read(&setup)?;
            let (env, own) = (env_file::environment(&setup, &settings, true), &settings.values["telemetry"]);
            let variables = ["GEMINI_TELEMETRY_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT"];
            let variable = variables.into_iter().find(|name| value_of(&env, name).is_some());
            let is_set_up =
                own["enabled"] == true || !own["outfile"].is_null() || !own["otlpHeaders"].is_null();
            if let Some(setting) = variable.or(is_set_up.then_some("`telemetry` in its settings")) {
                return Err(ConnectError::exports_elsewhere(setting));
            }
            let mut telemetry = |name, value: serde_json::Value| plan.set(&file, &["telemetry", name], value);
            telemetry("enabled", true.into());
            telemetry("target", "local".into());
            telemetry("otlpProtocol", "http".into());
            telemetry("otlpEndpoint", format!("{server}/otlp").into());
            telemetry("logPrompts", false.into());
            telemetry("traces", false.into());
            plan.set(&file, &["telemetry", "otlpHeaders", KEY_HEADER], key);
            plan.notes.push(
                "Gemini CLI always sends its command line, with any prompt in it. The server drops it."
                    .into(),
            );
        }
    }
    Ok(plan)
}

fn redirect(
    plan: &mut Plan,
    mut setup: Setup,
    (server, key): (&str, &str),
    relay: &FindRelay<'_>,
) -> Result<(), Obstacle> {
    // The shell outranks the file, and would part the key from the URL that it is meant for.
    if let Some(name) = [BASE_URL, HEADERS].into_iter().find(|name| setup.env.contains_key(*name)) {
        plan.leave_traffic(&format!("your shell sets {name}, which outranks its settings"));
        return Ok(());
    }
    let settings = Settings::read(&setup)?;
    let has_chosen = text(&settings.values["security"]["auth"]["selectedType"]).is_some();
    let has_key = has_chosen || value_of(&env_file::environment(&setup, &settings, true), API_KEY).is_some();
    setup.env.entry(API_KEY.into()).or_insert(STAND_IN_KEY.into());
    let usable = |upstream: &_| match relay(upstream)? {
        relay if relay.holds_key || has_key => Ok(relay),
        _ => Err(Obstacle::NotSignedIn.to_string()),
    };
    let Some((survey, relay)) = plan.relayed(survey(&setup), &usable)? else { return Ok(()) };

    let file = loaded_env_file(&setup);
    let own = value_of(&survey.env, HEADERS).map(|own| format!("{own},")).unwrap_or_default();
    plan.set(&file, &[BASE_URL], &*relay.url);
    plan.set(&file, &[HEADERS], format!("{own}{KEY_HEADER}:{key}"));
    for (name, value) in proxy_bypass_for(&survey.env, loopback_host(server)) {
        plan.set(&file, &[&name], value);
    }
    if !has_key {
        plan.set(&file, &[API_KEY], STAND_IN_KEY);
    }
    // With no sign-in chosen, it refuses a base URL.
    if !has_chosen {
        plan.set(&settings_file(&setup), &["security", "auth", "selectedType"], KEY_SIGN_IN);
    }
    plan.base_url = Some(relay.url);
    plan.notes.push(
        "In a folder that has its own .env, or that it does not trust, Gemini CLI goes around the gateway. \
         `--telemetry` records it everywhere."
            .into(),
    );
    Ok(())
}

fn settings_file(setup: &Setup) -> PathBuf {
    home(setup).join(".gemini/settings.json")
}

/// It loads only the first of these, so a new one must not hide the other.
fn loaded_env_file(setup: &Setup) -> PathBuf {
    let [own, general] = [".gemini/.env", ".env"].map(|name| home(setup).join(name));
    if general.is_file() && !own.exists() { general } else { own }
}

fn check(setup: &Setup, base_url: Option<&str>) -> Result<Vec<Fault>, Obstacle> {
    let (settings, mut faults) = (Settings::read(setup)?, Vec::new());
    let switches = &settings.values["hooksConfig"];
    if switches["enabled"] == false || items(&switches["disabled"]).any(|name| name == NAME) {
        faults
            .push(Fault::new("`hooksConfig` turns its hooks off", "Enable them with /hooks in Gemini CLI."));
    }
    if settings.trust != Some(true) {
        let problem = "it does not trust this folder, so it loads neither its hooks nor a base URL here";
        faults.push(Fault::new(problem, "Start Gemini CLI here, and trust the folder."));
    } else if base_url.is_some()
        && value_of(&env_file::environment(setup, &settings, true), BASE_URL) != base_url
    {
        faults.push(Fault::new(
            "your shell, or a .env in or above this folder, makes it go around the gateway",
            "Run `wakeline connect gemini --telemetry`, or set `advanced.ignoreLocalEnv` in its settings.",
        ));
    }
    Ok(faults)
}
