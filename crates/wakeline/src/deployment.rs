//! A configuration with its database and spool opened.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use wakeline_analysis::report::Policy;
use wakeline_console::Directory;
use wakeline_core::{Clock, Credential, DeploymentSecret, Owner, OwnerId, People};
use wakeline_store::{Location, Mirror, Spool, Store};

use crate::config::Config;
use crate::private_file;
use crate::watch::Watch;

const SECRET_VARIABLE: &str = "WAKELINE_SECRET";
const MIN_SECRET_BYTES: usize = 32;

pub struct Deployment {
    pub config: Config,
    pub clock: Clock,
    pub store: Arc<Store>,
    pub spool: Spool,
    /// `None` when analysis is off.
    pub policy: Option<Policy>,
    pub watch: Arc<Watch>,
    pub state_dir: PathBuf,
}

impl Deployment {
    pub fn open(config: Config, clock: Clock) -> Result<Arc<Self>> {
        let location = config.database()?;
        let state_dir = config.state_dir(&location);
        let name = match &location {
            Location::Sqlite(file) => file.display().to_string(),
            Location::Postgres(_) => format!("the database of {}", config.path.display()),
        };
        let store =
            Store::open(location, config.pricing.clone()).with_context(|| format!("cannot open {name}"))?;
        store.name_owners(
            &config.roster().owners.values().map(|owner| (owner.id, owner.name.as_str())).collect::<Vec<_>>(),
        )?;
        let process = format!("{:013}-{:08x}", clock.now().millis(), rand::random::<u32>());
        let spool = Spool::open(state_dir.join("spool"), process)?;
        let policy = config.agent_analysis.policy();
        let store = Arc::new(store);
        let watch =
            Arc::new(Watch::new(config.budgets()?, config.has_webhook(), store.clone(), clock.clone()));
        Ok(Arc::new(Self { config, clock, store, spool, policy, watch, state_dir }))
    }

    /// The deployment secret, if it is the one that the database was written with.
    pub fn secret(&self) -> Result<DeploymentSecret> {
        let secret = self.local_secret()?;
        ensure!(
            self.store.accepts_secret(&secret)?,
            "this database was written with another deployment secret. Set {SECRET_VARIABLE} to it, or copy the file \
             `secret` to {}. If it is lost, run `wakeline config adopt-secret`",
            self.state_dir.display()
        );
        Ok(secret)
    }

    pub fn local_secret(&self) -> Result<DeploymentSecret> {
        let (source, text) = if let Ok(text) = std::env::var(SECRET_VARIABLE) {
            (SECRET_VARIABLE.into(), text)
        } else {
            let path = self.state_dir.join("secret");
            private_file::create(&path, || {
                format!("{}\n", Credential::from_random("", rand::random()).expose())
            })?;
            let source = path.display().to_string();
            let text = fs::read_to_string(&path).with_context(|| format!("cannot read {source}"))?;
            (source, text)
        };
        ensure!(
            text.trim().len() >= MIN_SECRET_BYTES,
            "{source} must hold at least {MIN_SECRET_BYTES} characters"
        );
        Ok(DeploymentSecret::new(&Credential::new(text.trim())))
    }

    /// Only the commands that need it look up its secrets.
    pub fn mirror(&self) -> Result<Option<&Arc<Mirror>>> {
        Ok(self.config.clickhouse()?.map(|settings| self.store.mirror_to(settings)).transpose()?)
    }

    /// Everyone as of now, without the configuration's tokens.
    pub fn directory(&self) -> Result<Arc<Directory>> {
        Ok(Directory::open(self.config.roster(), &self.store, |_| {})?)
    }

    /// The active user with this email, or else the first platform admin. The configuration's come first.
    pub fn local_user<'a>(&self, people: &'a People, email: Option<&str>) -> Result<&'a Owner> {
        let stored = || match email {
            Some(email) => people.active_user(OwnerId::of_user(email.trim())),
            None => people.platform_admins().min_by_key(|user| &user.name),
        };
        match self.config.local_user(email) {
            Ok(user) => people.active_user(user.id()).context("the user is not active"),
            Err(absent) => stored().ok_or(absent),
        }
    }

    /// Does all the work that is due, so that a local command needs no running server.
    pub fn catch_up(&self) -> Result<()> {
        self.spool.drain(&self.store)?;
        self.store.price_waiting()?;
        Ok(self.store.work_off(self.policy.as_ref(), &self.clock)?)
    }

    /// Says whether more may be due.
    pub fn analyse_some(&self) -> wakeline_store::Result<bool> {
        self.store.work(self.policy.as_ref(), self.clock.now())
    }

    /// Says whether more may have expired.
    pub fn purge_some(&self) -> wakeline_store::Result<bool> {
        self.store.purge(&self.config.retention(), self.clock.now())
    }
}
