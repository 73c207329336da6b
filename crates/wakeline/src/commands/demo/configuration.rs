//! The configuration file of the made-up organisation.

use std::path::Path;

use anyhow::Result;
use serde_json::json;
use wakeline_demo::{CI, PEOPLE, PLATFORM_ADMIN};

use super::{Access, Args};
use crate::config::{Bind, Config};

pub fn configure(file: &Path, args: &Args) -> Result<Config> {
    let write = |access| {
        std::fs::write(file, format!("{:#}\n", configuration(&args.bind, access)))?;
        Config::load(file)
    };
    match args.access {
        Some(access) => write(access),
        None if args.seed_only && file.exists() => Config::load(file),
        // Scores would show the pages that AGENT_ANALYSIS_SHADOW_DIAGNOSTICS_ENABLED=false is meant to hide.
        None if !write(Access::Calibration)?.agent_analysis.visibility().platform_admins => {
            write(Access::Hidden)
        }
        None => write(Access::TeamAdmins),
    }
}

/// JSON is YAML too. With no provider and no key, nothing can be relayed.
fn configuration(bind: &Bind, access: Access) -> serde_json::Value {
    let mut teams =
        PEOPLE.map(|person| json!({"id": person.team, "groups": [format!("acme/{}", person.team)]})).to_vec();
    teams.dedup();
    let users = PEOPLE.map(|person| {
        let membership = json!({"team": person.team, "role": person.role});
        json!({"email": person.email, "platform_admin": person.email == PLATFORM_ADMIN, "membership": membership})
    });
    json!({
        "server": {"bind": bind.0},
        "teams": teams,
        "users": users,
        "service_accounts": [{"name": CI.email, "team": CI.team}],
        "budgets": {
            "session": {"spend": {"alert": 1, "limit": 10}, "repeats": {"alert": 5}},
            "users": {"default": {"month": {"alert": 20, "limit": 50}}},
            "teams": {"default": {"day": {"alert": 1}, "month": {"alert": 100}}},
        },
        // A folder that is kept would otherwise lose a day of detail every day.
        "request_logs": {"retention_days": 400},
        "ai_governance": {"dashboard_enabled": true},
        "agent_analysis": {
            "shadow_diagnostics_enabled": access >= Access::Calibration,
            "calibrated_score_enabled": access >= Access::Scores,
            "calibration_approval_id": "demo",
            "team_admin_enabled": access >= Access::TeamAdmins,
            "self_access_enabled": access >= Access::Own,
        },
    })
}
