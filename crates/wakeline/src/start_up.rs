//! What a gateway has to do in the database before it uses it. If the database is away, and has been reached from this
//! state folder before, the gateway starts on what the folder remembers and does this later.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use wakeline_console::Directory;
use wakeline_core::{DeploymentSecret, OwnerId, People, Time};
use wakeline_store::{Error, Location};

use crate::deployment::{Deployment, OtherSecret};
use crate::people_copy::PeopleCopy;
use crate::private_file;

/// How long a start waits for a database that it can do without.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct StartUp {
    pub deployment: Arc<Deployment>,
    pub directory: Arc<Directory>,
    pub copy: Arc<PeopleCopy>,
    pub secret: DeploymentSecret,
    /// When the configuration was changed. Only a server has it, since only a server decides who has left.
    roster_of: Option<Time>,
    is_done: Mutex<bool>,
}

impl StartUp {
    /// `on_change` gets everyone, at once and after each change.
    pub fn of_server(
        deployment: &Arc<Deployment>,
        on_change: impl Fn(&People, &DeploymentSecret) + Send + Sync + 'static,
    ) -> Result<Arc<Self>> {
        Self::new(deployment, deployment.config.people()?, Some(deployment.config.changed_at()?), on_change)
    }

    pub fn of_run(deployment: &Arc<Deployment>) -> Result<Arc<Self>> {
        Self::new(deployment, deployment.config.roster(), None, |_, _| {})
    }

    fn new(
        deployment: &Arc<Deployment>,
        configured: People,
        roster_of: Option<Time>,
        on_change: impl Fn(&People, &DeploymentSecret) + Send + Sync + 'static,
    ) -> Result<Arc<Self>> {
        let secret = deployment.local_secret()?;
        let own = secret.clone();
        let (directory, copy) = deployment.recall(configured, move |people| on_change(people, &own));
        deployment.watch.recall();
        let deployment = deployment.clone();
        Ok(Arc::new(Self { deployment, directory, copy, secret, roster_of, is_done: false.into() }))
    }

    pub fn is_server(&self) -> bool {
        self.roster_of.is_some()
    }

    /// Fails if the gateway must not start.
    pub fn begin(self: &Arc<Self>) -> Result<()> {
        if !self.has_tie()? {
            return self.finish();
        }
        let ((sender, first), this) = (mpsc::channel(), self.clone());
        std::thread::Builder::new().name("start-up".into()).spawn(move || sender.send(this.finish()))?;
        let patience = PATIENCE.min(self.deployment.config.database_timeout());
        match first.recv_timeout(patience).unwrap_or_else(|_| Err(anyhow!("it does not answer"))) {
            Err(error)
                if !error.is::<OtherSecret>()
                    && !matches!(error.downcast_ref(), Some(Error::Newer { .. } | Error::Transfer(_))) =>
            {
                tracing::warn!("starting without the database, so records will wait in the spool: {error:#}");
                Ok(())
            }
            done => done,
        }
    }

    /// Does the work, unless it is done. Nothing else can use the store until then.
    pub fn finish(&self) -> Result<()> {
        let (mut is_done, deployment) = (self.is_done.lock(), &self.deployment);
        if *is_done {
            return Ok(());
        }
        let (store, config) = (deployment.connect()?, &deployment.config);
        deployment.check_secret(&store, &self.secret)?;
        let adopt = |changed_at| store.adopt_roster(&config.roster(), changed_at, deployment.clock.now());
        let is_adopted = self.roster_of.map(adopt).transpose()?;
        self.directory.refresh(&store)?;
        match is_adopted {
            Some(true) => store.end_sign_ins_outside(&self.directory.people())?,
            Some(false) => {
                tracing::warn!("a server has started with a newer configuration, so this one revokes nothing")
            }
            None => {}
        }
        // A limit that was reached before this start holds from the first request.
        deployment.watch.refresh_from(&store)?;
        if !self.has_tie()?
            && let Err(error) = private_file::replace(&self.tie_path(), self.tie()?.as_bytes())
        {
            tracing::warn!("the next start will need the database: {error:#}");
        }
        deployment.store.let_in(store);
        *is_done = true;
        Ok(())
    }

    /// Whether this very URL and this secret have worked together. A failure is then an outage, and not a mistake.
    fn has_tie(&self) -> Result<bool> {
        Ok(fs::read_to_string(self.tie_path()).ok() == Some(self.tie()?))
    }

    fn tie(&self) -> Result<String> {
        let key = self.secret.owner_key(OwnerId::default());
        let print = match self.deployment.config.database()? {
            Location::Sqlite(path) => key.fingerprint(path.as_os_str().as_encoded_bytes()),
            Location::Postgres(url) => key.fingerprint(url.expose().as_bytes()),
        };
        Ok(format!("{print}\n"))
    }

    fn tie_path(&self) -> PathBuf {
        self.deployment.state_dir.join("database")
    }
}
