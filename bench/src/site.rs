//! A scratch installation of Wakeline: a home folder, a configuration and a database.

use std::fmt::{self, Display};
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::timing::Run;
use crate::{Options, process};

/// LiteLLM takes only keys that start like this.
pub const KEY: &str = "sk-benchmark-key-for-made-up-records";
pub const ADMIN_TOKEN: &str = "benchmark-token-for-made-up-records";
/// For a provider that gets no request.
pub const NOWHERE: &str = "http://127.0.0.1:9";
const FOREVER: u64 = 36_500;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Engine {
    Sqlite,
    Postgres,
}

impl Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Sqlite { "SQLite" } else { "PostgreSQL" })
    }
}

pub struct Site {
    pub program: PathBuf,
    folder: TempDir,
    pub url: String,
    /// The server, and the name of the database on it.
    postgres: Option<(String, String)>,
}

impl Site {
    /// Keys, recording, analysis and every page are on. `settings` adds to that, and to the users.
    pub fn new(options: &Options, engine: Engine, settings: Value) -> Result<Self> {
        let program = options.wakeline.as_ref().map_or_else(|| beside_this("wakeline"), path::absolute)?;
        let mut site = Self {
            program,
            folder: tempfile::tempdir()?,
            url: "sqlite://wakeline.db".into(),
            postgres: None,
        };
        if engine == Engine::Postgres {
            let server =
                options.postgres.clone().context("there is no PostgreSQL server: use scripts/bench")?;
            let name = format!("bench_{:016x}", rand::random::<u64>());
            psql(&server, &format!("CREATE DATABASE {name}"))?;
            (site.url, site.postgres) = (format!("{server}/{name}"), Some((server, name)));
        }
        let admin = json!({
            "email": "admin@example.com", "platform_admin": true, "keys": [KEY], "admin_tokens": [ADMIN_TOKEN],
        });
        // JSON is YAML.
        let mut config = json!({
            "server": { "bind": "127.0.0.1:0" },
            "database": { "url": site.url },
            "providers": [{ "id": "anthropic", "type": "anthropic", "base_url": NOWHERE, "api_key": "mock" }],
            "users": [],
            "agent_analysis": { "calibrated_score_enabled": true, "calibration_approval_id": "benchmark" },
            "ai_governance": { "dashboard_enabled": true, "all_projects": true },
            "request_logs": { "retention_days": FOREVER },
            "usage": { "retention_days": FOREVER },
        });
        for (key, value) in settings.as_object().into_iter().flatten() {
            config[key] = value.clone();
        }
        config["users"].as_array_mut().context("the users are no list")?.insert(0, admin);
        fs::write(site.config(), config.to_string())?;
        Ok(site)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn config(&self) -> PathBuf {
        self.folder().join("wakeline.yaml")
    }

    /// `wakeline` with these arguments, which spaces separate.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = process::command(&self.program, self.folder());
        command.args(arguments.split(' ')).env("WAKELINE_CONFIG", self.config());
        command
    }

    /// Runs `wakeline-bench-store` on the database, and gives its figures.
    pub fn store(&self, arguments: &str) -> Result<Value> {
        let mut command = process::command(beside_this("wakeline-bench-store")?, self.folder());
        Ok(serde_json::from_str(&Run::of(command.arg(&self.url).args(arguments.split(' ')))?.stdout)?)
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if let Some((server, name)) = &self.postgres {
            psql(server, &format!("DROP DATABASE {name} WITH (FORCE)")).ok();
        }
    }
}

pub fn number(value: &Value, key: &str) -> Result<f64> {
    value[key].as_f64().with_context(|| format!("there is no number `{key}` in {value}"))
}

fn beside_this(name: &str) -> std::io::Result<PathBuf> {
    Ok(env::current_exe()?.with_file_name(name))
}

fn psql(server: &str, sql: &str) -> Result<Run> {
    Run::of(Command::new("psql").args(["--no-psqlrc", "--command", sql, &format!("{server}/postgres")]))
}
