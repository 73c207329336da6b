//! `backup`, `restore` and `move`: three uses of one copy of every table.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tempfile::NamedTempFile;
use tokio::sync::oneshot;
use wakeline_console::words::counted;
use wakeline_core::Clock;
use wakeline_store::Location;

use crate::config::{Config, Secret};
use crate::deployment::{Deployment, SECRET_FILE, SECRET_VARIABLE};
use crate::signals::Signals;
use crate::{private_file, waiting};

#[derive(clap::Args)]
pub struct Args {
    /// The backup, which is a SQLite database whatever the server uses
    file: PathBuf,
}

#[derive(clap::Args)]
pub struct MoveArgs {
    /// An empty PostgreSQL database: its URL, or env.NAME or file.PATH, which keep the password out of sight
    #[arg(long, value_name = "URL")]
    to: String,
}

pub fn back_up(config: Config, Args { file }: Args) -> Result<()> {
    ensure!(fs::symlink_metadata(&file).is_err(), "{} exists, and a backup replaces nothing", file.display());
    let source = config.database()?;
    let (deployment, runtime) = (open_existing(config)?, waiting::runtime()?);
    // A database that takes no more writes is the one most in need of a backup.
    if let Err(error) = deployment.spool.drain(&deployment.store) {
        writeln!(io::stderr(), "wakeline: the backup will lack what waits in the spool: {error}")?;
    }
    let mut signals = runtime.block_on(async { Signals::stops() })?;
    let write = || -> Result<u64> {
        let path = std::path::absolute(&file)?;
        let folder = path.parent().context("it is no file's name")?;
        // A folder, because SQLite keeps a journal beside the file.
        let workshop = tempfile::Builder::new().prefix(".wakeline-backup-").tempdir_in(folder)?;
        let draft = NamedTempFile::new_in(&workshop)?.into_temp_path();
        let ((done, copied), target) = (oneshot::channel(), draft.to_path_buf());
        thread::Builder::new().spawn(move || done.send(wakeline_store::back_up(source, target)))?;
        let rows = runtime.block_on(async {
            tokio::select! {
                copied = copied => Ok(copied??),
                _ = signals.next() => Err(anyhow!("it was interrupted")),
            }
        })?;
        draft.persist_noclobber(&path).map_err(|failed| failed.error)?;
        // Not every system can sync a folder.
        _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(rows)
    };
    let rows = write().with_context(|| format!("no backup was written to {}", file.display()))?;
    let secret = match std::env::var_os(SECRET_VARIABLE) {
        Some(_) => SECRET_VARIABLE.into(),
        None => deployment.state_dir.join(SECRET_FILE).display().to_string(),
    };
    Ok(writeln!(
        io::stdout(),
        "Wrote {} to {}.\nThe deployment secret is not in it. Keep a copy of {secret} in another place.",
        counted(rows, "row"),
        file.display()
    )?)
}

pub fn restore(config: Config, Args { file }: Args) -> Result<()> {
    ensure!(file.is_file(), "there is no file {}", file.display());
    let target = config.database()?;
    if let Location::Sqlite(path) = &target {
        private_file::create(path, String::new)?;
    }
    let rows = wakeline_store::restore(&file, target)
        .with_context(|| format!("nothing was restored from {}", file.display()))?;
    writeln!(io::stdout(), "Restored {}.", counted(rows, "row"))?;
    if let Err(problem) = Deployment::open(config, Clock::system())?.secret() {
        writeln!(io::stderr(), "wakeline: one step is left: {problem:#}")?;
    }
    Ok(())
}

pub fn move_to_postgres(config: Config, MoveArgs { to }: MoveArgs) -> Result<()> {
    let Location::Sqlite(file) = config.database()? else {
        bail!(
            "this installation is on PostgreSQL already. `backup` and `restore` copy it to any other database"
        );
    };
    let url = config.look_up(&Secret::from(to)).map_err(|problem| anyhow!("--to: {problem}"))?;
    ensure!(
        matches!(url.expose().split_once("://"), Some(("postgres" | "postgresql", _))),
        "--to must start with postgres://"
    );
    let (target, config_path) = (Location::Postgres(url), config.path.clone());
    let new_state = config.state_dir(&target);
    let deployment = open_existing(config)?;
    deployment.spool.drain(&deployment.store).context("cannot store what waits in the spool")?;
    carry_secret(&deployment.state_dir.join(SECRET_FILE), &new_state.join(SECRET_FILE))?;
    drop(deployment);
    let rows = wakeline_store::move_out(&file, target).context("nothing was moved")?;
    Ok(writeln!(
        io::stdout(),
        "Moved {}. Now set `database.url` in {} to the new database, and start the server.\n\
         {} takes no more writes. It stays as a backup, which `wakeline restore` can read.",
        counted(rows, "row"),
        config_path.display(),
        file.display()
    )?)
}

/// It does not make a database that is absent: a copy of that would pass for the real one.
fn open_existing(config: Config) -> Result<Arc<Deployment>> {
    if let Location::Sqlite(file) = config.database()? {
        ensure!(file.exists(), "there is no database at {}", file.display());
    }
    Deployment::open(config, Clock::system())
}

/// The state folder's default place depends on the engine.
fn carry_secret(from: &Path, to: &Path) -> Result<()> {
    if !from.exists() {
        return Ok(());
    }
    let read =
        |path: &Path| fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()));
    let secret = read(from)?;
    private_file::create(to, || secret.clone())?;
    ensure!(
        read(to)?.trim() == secret.trim(),
        "{} holds another deployment secret. Take it away first",
        to.display()
    );
    Ok(())
}
