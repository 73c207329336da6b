//! A configuration with its database and its state folder.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use wakeline_analysis::report::Policy;
use wakeline_console::Directory;
use wakeline_core::{Clock, Credential, DeploymentSecret, Owner, OwnerId, People};
use wakeline_store::{Location, Mirror, Spool, Store};

use crate::config::Config;
use crate::people_copy::PeopleCopy;
use crate::private_file;
use crate::watch::Watch;

pub(crate) const SECRET_FILE: &str = "secret";
pub(crate) const SECRET_VARIABLE: &str = "WAKELINE_SECRET";
const MIN_SECRET_BYTES: usize = 32;

#[derive(Debug, thiserror::Error)]
#[error(
    "this database was written with another deployment secret. Set {SECRET_VARIABLE} to it, or copy the file `secret` \
     to {}. If it is lost, run `wakeline config adopt-secret`",
    .0.display()
)]
pub(crate) struct OtherSecret(PathBuf);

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
        let deployment = Self::closed(config, clock)?;
        deployment.store.let_in(deployment.connect()?);
        Ok(deployment)
    }

    /// It asks the database nothing. A gateway's start-up opens the store, when it can.
    pub fn closed(config: Config, clock: Clock) -> Result<Arc<Self>> {
        let location = config.database()?;
        let state_dir = config.state_dir(&location);
        private_file::create_folder(&state_dir)
            .with_context(|| format!("cannot make {}", state_dir.display()))?;
        if let Location::Sqlite(file) = &location {
            // SQLite would let everyone read it. If this fails, opening it names the cause.
            _ = private_file::create(file, String::new);
        }
        let store = Arc::new(Store::closed(location, config.pricing.clone(), config.database_timeout()));
        let process = format!("{:013}-{:08x}", clock.now().millis(), rand::random::<u32>());
        let spool = Spool::bounded(state_dir.join("spool"), process, config.spool.limit())?;
        let policy = config.agent_analysis.policy();
        let watch =
            Watch::new(config.budgets()?, config.has_webhook(), store.clone(), clock.clone(), &state_dir)
                .into();
        Ok(Arc::new(Self { config, clock, store, spool, policy, watch, state_dir }))
    }

    /// A store of the caller's own, with the schema and the owners' names up to date.
    pub(crate) fn connect(&self) -> Result<Store> {
        let name = match self.config.database()? {
            Location::Sqlite(file) => file.display().to_string(),
            Location::Postgres(_) => format!("the database of {}", self.config.path.display()),
        };
        let store = self.store.opened().with_context(|| format!("cannot open {name}"))?;
        let owners = self.config.roster().owners;
        store.name_owners(&Vec::from_iter(owners.values().map(|owner| (owner.id, owner.name.as_str()))))?;
        Ok(store)
    }

    /// The deployment secret, if it is the one that the database was written with.
    pub fn secret(&self) -> Result<DeploymentSecret> {
        let secret = self.local_secret()?;
        self.check_secret(&self.store, &secret).map(|()| secret)
    }

    pub(crate) fn check_secret(&self, store: &Store, secret: &DeploymentSecret) -> Result<()> {
        ensure!(store.accepts_secret(secret)?, OtherSecret(self.state_dir.clone()));
        Ok(())
    }

    pub fn local_secret(&self) -> Result<DeploymentSecret> {
        let (source, text) = if let Ok(text) = std::env::var(SECRET_VARIABLE) {
            (SECRET_VARIABLE.into(), text)
        } else {
            let path = self.state_dir.join(SECRET_FILE);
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
        let (directory, _) = self.recall(self.config.roster(), |_| {});
        directory.refresh(&self.store)?;
        Ok(directory)
    }

    /// Everyone as the state folder has them. Each refresh and change is kept there in turn.
    pub(crate) fn recall(
        &self,
        configured: People,
        on_change: impl Fn(&People) + Send + Sync + 'static,
    ) -> (Arc<Directory>, Arc<PeopleCopy>) {
        let (copy, stored) = PeopleCopy::open(&self.state_dir, self.clock.clone(), &configured);
        let copy = Arc::new(copy);
        let kept = copy.clone();
        (Directory::recalled(configured, stored, on_change, move |stored| kept.keep(stored)), copy)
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

    /// Says whether more may have expired.
    pub fn purge_some(&self) -> wakeline_store::Result<bool> {
        self.store.purge(&self.config.retention(), self.clock.now())
    }
}
