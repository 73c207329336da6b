//! A running gateway, with the recorder behind it.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use wakeline_console::{Agents, Console, Passwords};
use wakeline_core::Record;
use wakeline_gateway::{Gateway, Keys, Network, Room, Settings};
use wakeline_store::WhenFull;

use crate::deployment::Deployment;
use crate::operations::Operations;
use crate::recorder::Recorder;
use crate::server::{Server, Site, Tls};
use crate::start_up::StartUp;
use crate::webhook::Webhook;

/// A supervisor allows a server only some seconds, and its spool is stored at the next start anyway.
const SERVER_PATIENCE: Duration = Duration::from_secs(4);

pub struct Service {
    pub address: SocketAddr,
    server: Server,
    recorder: Recorder,
    /// How long a stop waits for the database.
    patience: Duration,
}

impl Service {
    /// The gateway and the console, as the configuration describes them.
    pub fn public(deployment: &Arc<Deployment>, network: Network) -> Result<Self> {
        let config = &deployment.config;
        let keys = Keys::default();
        let start_up = StartUp::of_server(deployment, {
            let (keys, deployment) = (keys.clone(), deployment.clone());
            move |people, secret| keys.replace(deployment.config.key_set(people, secret))
        })?;
        let directory = &start_up.directory;
        let (callers, sink, providers) = (keys.clone(), deployment.clone(), config.providers()?);
        let agents = Agents {
            caller: Box::new(move |headers| callers.caller(headers)),
            record: Box::new(move |records| sink.spool.put(records)),
            all_projects: config.ai_governance.all_projects,
            retention: config.retention(),
            providers: crate::connection::relays::offers(&providers),
        };
        let settings = Settings {
            providers,
            routes: config.routes()?,
            mcp_servers: config.mcp_servers()?,
            keys,
            key_in_path: false,
            network: network.clone(),
            limiter: None,
            room: room(deployment),
        };
        let webhook = config.webhook(network.clone())?;
        let console = Console {
            store: deployment.store.clone(),
            clock: deployment.clock.clone(),
            directory: directory.clone(),
            budgets: deployment.watch.budgets.clone(),
            agents,
            passwords: Passwords::behind(config.server.trusted_proxies.clone()),
            oidc: config.oidc(network)?,
            policy: deployment.policy.clone(),
            visibility: wakeline_console::Visibility {
                governance: config.ai_governance.dashboard_enabled,
                ..config.agent_analysis.visibility()
            },
            public_url: config.server.public_url.as_ref().map(ToString::to_string),
            has_tls: config.server.tls.is_some(),
        };
        let site = Site {
            console: console.router(),
            operations: Some(Operations::new(deployment, directory)?),
            tls: config.tls()?.map(Tls::start).transpose()?,
        };
        let mirror = deployment.mirror()?;
        if mirror.is_none() && config.ai_governance.use_clickhouse_for_analytics {
            tracing::warn!("use_clickhouse_for_analytics has no effect without the key `clickhouse`");
        }
        let bind = &config.server.bind.0;
        let listener = TcpListener::bind(bind)
            .with_context(|| format!("cannot listen on {bind} (`--bind` chooses another address)"))?;
        let workers = std::thread::available_parallelism().map_or(1, usize::from);
        // Only now, so that a start that fails takes nothing from anyone.
        start_up.begin()?;
        for name in deployment.watch.budgets.unmatched(&directory.people()) {
            tracing::warn!("the budget override for `{name}` names no user, service account or team");
        }
        let service = Self::start(&start_up, listener, (settings, webhook), site, workers, |_| {})?;
        mirror.map(|mirror| mirror.keep_up()).transpose()?;
        Ok(Self { patience: SERVER_PATIENCE.min(service.patience), ..service })
    }

    /// A gateway for one agent, on a loopback port of its own. `notice` sees each record as it is made, and may add to it.
    pub(crate) fn private(
        start_up: &Arc<StartUp>,
        settings: Settings,
        notice: impl Fn(&mut Record) + Send + Sync + 'static,
    ) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").context("cannot listen on the loopback address")?;
        // A developer may well lack the secrets. The alerts then wait for a process that has them.
        let webhook = start_up.deployment.config.webhook(settings.network.clone()).unwrap_or_else(|fault| {
            tracing::warn!("this run sends no alerts: {fault}");
            None
        });
        Self::start(start_up, listener, (settings, webhook), Site::default(), 1, notice)
    }

    fn start(
        start_up: &Arc<StartUp>,
        listener: TcpListener,
        (mut settings, webhook): (Settings, Option<Webhook>),
        site: Site,
        workers: usize,
        notice: impl Fn(&mut Record) + Send + Sync + 'static,
    ) -> Result<Self> {
        let deployment = &start_up.deployment;
        if deployment.watch.budgets.has_limits() {
            let watch = deployment.watch.clone();
            settings.limiter = Some(Box::new(move |request, billing| watch.refusal(request, billing)));
        }
        let sink = deployment.clone();
        let gateway = Gateway::new(settings, deployment.clock.clone(), move |mut record| {
            notice(&mut record);
            sink.spool.push(&record);
        });
        let (address, forgetful) = (listener.local_addr()?, gateway.clone());
        Ok(Self {
            address,
            patience: deployment.config.database_timeout() / 2,
            recorder: Recorder::start(start_up, webhook, move || forgetful.forget_recorded())?,
            server: Server::start(listener, &gateway, site, (workers, deployment.config.server.timeouts))?,
        })
    }

    /// Goes on serving, but tells load balancers to send no more.
    pub fn give_notice(&self) {
        self.server.give_notice();
    }

    /// Takes no more connections, and waits for the requests that are running.
    pub async fn drain(&self) {
        self.server.drain().await;
    }

    /// Cuts off what still runs, and stores every record. False if some have to wait in the spool.
    pub fn stop(self) -> Result<bool> {
        self.server.stop();
        self.recorder.stop(self.patience)
    }
}

pub(crate) fn room(deployment: &Arc<Deployment>) -> Box<dyn Fn() -> Room + Send + Sync> {
    let full = match deployment.config.spool.limit().when_full {
        WhenFull::Refuse => Room::Refusing,
        WhenFull::Drop => Room::Dropping,
    };
    let deployment = deployment.clone();
    Box::new(move || if deployment.spool.is_full() { full } else { Room::Free })
}
