//! Claude Code's hooks and variables all go in its user settings.

use super::settings::{managed_settings, read, settings_env, user_file};
use super::{BASE_URL, HEADERS, gateway_defaults, survey};
use crate::connect::hooks::Shell;
use crate::connect::{Connector, Plan, hooks, loopback_host};
use crate::env::{proxy_bypass_for, value_of};
use crate::key::{KEY_HEADER, STAND_IN_KEY};
use crate::{ConnectError, Env, Fault, Obstacle, Setup, Traffic, Wanted};

pub(super) const CONNECTOR: Connector = Connector { plan, check };

const CONTENT_SWITCHES: [&str; 6] = [
    "OTEL_LOG_USER_PROMPTS",
    "OTEL_LOG_ASSISTANT_RESPONSES",
    "OTEL_LOG_SYSTEM_PROMPTS",
    "OTEL_LOG_TOOL_DETAILS",
    "OTEL_LOG_TOOL_CONTENT",
    "OTEL_LOG_RAW_API_BODIES",
];

fn plan(setup: &Setup, wanted: &Wanted<'_>) -> Result<Plan, ConnectError> {
    let (mut plan, file) = (Plan::default(), user_file(setup));
    read(setup, &file)?;
    // On Windows it runs hooks in Git Bash.
    let handler = hooks::handler(wanted, Shell::Posix, hooks::TIMEOUT_SECONDS)?;
    hooks::EVENTS.iter().for_each(|event| plan.hook(&file, event, &handler));

    let mut changes = Env::new();
    match wanted.traffic {
        Traffic::Untouched => {}
        Traffic::Gateway { server, key, relay } => {
            if let Some((survey, relay)) = plan.relayed(survey(setup), relay)? {
                changes.extend(gateway_defaults(&survey.env, relay.is_vendor));
                changes.extend(proxy_bypass_for(&survey.env, loopback_host(server)));
                let own = value_of(&survey.env, HEADERS).map(|own| format!("{own}\n")).unwrap_or_default();
                changes.insert(HEADERS.into(), format!("{own}{KEY_HEADER}: {key}"));
                changes.insert(BASE_URL.into(), relay.url.clone());
                if relay.holds_key && survey.credentials.is_empty() {
                    changes.insert("ANTHROPIC_AUTH_TOKEN".into(), STAND_IN_KEY.into());
                }
                plan.base_url = Some(relay.url);
            }
        }
        Traffic::Telemetry { server, key } => {
            let env = effective_env(setup).or_else(|obstacle| match obstacle {
                Obstacle::Managed(_) => Ok(setup.env.clone()),
                obstacle => Err(obstacle),
            })?;
            let is_endpoint =
                |name: &&String| name.starts_with("OTEL_EXPORTER_OTLP") && name.ends_with("_ENDPOINT");
            if let Some(name) = env.keys().filter(is_endpoint).find(|name| value_of(&env, name).is_some()) {
                return Err(ConnectError::exports_elsewhere(name));
            }
            let (endpoint, header) = (format!("{server}/otlp"), format!("{KEY_HEADER}={key}"));
            let export = [
                ("CLAUDE_CODE_ENABLE_TELEMETRY", "1"),
                // Only its spans have reasoning tokens and stop reasons.
                ("CLAUDE_CODE_ENHANCED_TELEMETRY_BETA", "1"),
                ("OTEL_LOGS_EXPORTER", "otlp"),
                ("OTEL_TRACES_EXPORTER", "otlp"),
                ("OTEL_METRICS_EXPORTER", "otlp"),
                ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf"),
                ("OTEL_EXPORTER_OTLP_ENDPOINT", &endpoint),
                ("OTEL_EXPORTER_OTLP_HEADERS", &header),
            ];
            let all = export.into_iter().chain(CONTENT_SWITCHES.map(|name| (name, "0")));
            changes.extend(all.map(|(name, value)| (name.into(), value.into())));
            changes.extend(proxy_bypass_for(&env, loopback_host(server)));
        }
    }
    changes.into_iter().for_each(|(name, value)| plan.set(&file, &["env", &name], value));
    Ok(plan)
}

fn effective_env(setup: &Setup) -> Result<Env, Obstacle> {
    Ok(setup.env.clone().into_iter().chain(settings_env(setup, &Default::default())?).collect())
}

fn check(setup: &Setup, base_url: Option<&str>) -> Result<Vec<Fault>, Obstacle> {
    read(setup, &user_file(setup))?;
    let mut faults = Vec::new();
    let of_folder = ["settings.json", "settings.local.json"].map(|name| setup.cwd.join(".claude").join(name));
    let files: Vec<_> =
        [user_file(setup)].into_iter().chain(of_folder).chain(managed_settings(setup)).collect();
    for switch in ["disableAllHooks", "allowManagedHooksOnly"] {
        let stated = |path| Some((path, read(setup, path).ok()?[switch].as_bool()?));
        if let Some((path, true)) = files.iter().rev().map(|path| &**path).find_map(stated) {
            let problem = format!("`{switch}` in {} turns its hooks off", path.display());
            faults.push(Fault::new(problem, "Remove that setting."));
        }
    }
    if base_url.is_some() && value_of(&effective_env(setup)?, BASE_URL) != base_url {
        faults.push(Fault::new(
            "this folder's settings send its requests, with your Wakeline key, to another base URL",
            format!("Remove {BASE_URL} from the settings in its .claude folder, or set {HEADERS} there too."),
        ));
    }
    Ok(faults)
}
