//! A running gateway, with the recorder behind it.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use wakeline_console::{Agents, Console, Directory, Passwords};
use wakeline_core::Record;
use wakeline_gateway::{Gateway, Keys, Network, Settings};

use crate::deployment::Deployment;
use crate::recorder::Recorder;
use crate::server::Server;
use crate::webhook::Webhook;

pub struct Service {
    pub address: SocketAddr,
    server: Server,
    recorder: Recorder,
}

impl Service {
    /// The gateway and the console, as the configuration describes them.
    pub fn public(deployment: &Arc<Deployment>, network: Network) -> Result<Self> {
        let config = &deployment.config;
        let keys = Keys::default();
        let directory = Directory::open(config.people()?, &deployment.store, {
            let (keys, secret, deployment) = (keys.clone(), deployment.secret()?, deployment.clone());
            move |people| keys.replace(deployment.config.key_set(people, &secret))
        })?;
        let (callers, sink) = (keys.clone(), deployment.clone());
        let agents = Agents {
            caller: Box::new(move |headers| callers.caller(headers)),
            record: Box::new(move |records| {
                records.iter().for_each(|record| sink.spool.push(record));
                sink.spool.flush()
            }),
            all_projects: config.ai_governance.all_projects,
            retention: config.retention(),
            providers: crate::connection::relays::offers(&config.providers()?),
        };
        let settings = Settings {
            providers: config.providers()?,
            routes: config.routes()?,
            mcp_servers: config.mcp_servers()?,
            keys,
            key_in_path: false,
            network: network.clone(),
            limiter: None,
        };
        let webhook = config.webhook(network.clone())?;
        for name in deployment.watch.budgets.unmatched(&directory.people()) {
            tracing::warn!("the budget override for `{name}` names no user, service account or team");
        }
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
        if deployment.store.adopt_roster(&config.roster(), config.changed_at()?, deployment.clock.now())? {
            directory.refresh(&deployment.store)?;
            deployment.store.end_sign_ins_outside(&directory.people())?;
        } else {
            tracing::warn!("a server has started with a newer configuration, so this one revokes nothing");
        }
        let mut service =
            Self::start(deployment, listener, (settings, webhook), &console.router(), workers, |_| {})?;
        service.recorder.refresh(directory)?;
        mirror.map(|mirror| mirror.keep_up()).transpose()?;
        Ok(service)
    }

    /// A gateway for one agent, on a loopback port of its own. `notice` sees each record as it is made, and may add to it.
    pub(crate) fn private(
        deployment: &Arc<Deployment>,
        settings: Settings,
        notice: impl Fn(&mut Record) + Send + Sync + 'static,
    ) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").context("cannot listen on the loopback address")?;
        // A developer may well lack the secrets. The alerts then wait for a process that has them.
        let webhook = deployment.config.webhook(settings.network.clone()).unwrap_or_else(|fault| {
            tracing::warn!("this run sends no alerts: {fault}");
            None
        });
        Self::start(deployment, listener, (settings, webhook), &Router::new(), 1, notice)
    }

    fn start(
        deployment: &Arc<Deployment>,
        listener: TcpListener,
        (mut settings, webhook): (Settings, Option<Webhook>),
        console: &Router,
        workers: usize,
        notice: impl Fn(&mut Record) + Send + Sync + 'static,
    ) -> Result<Self> {
        if deployment.watch.budgets.has_limits() {
            let watch = deployment.watch.clone();
            settings.limiter = Some(Box::new(move |request, billing| watch.refusal(request, billing)));
        }
        let sink = deployment.clone();
        let gateway = Gateway::new(settings, deployment.clock.clone(), move |mut record| {
            notice(&mut record);
            sink.spool.push(&record);
        });
        let address = listener.local_addr()?;
        Ok(Self {
            address,
            recorder: Recorder::start(deployment, webhook)?,
            server: Server::start(listener, &gateway, console, workers)?,
        })
    }

    /// Takes no more connections, and waits for the requests that are running.
    pub async fn drain(&self) {
        self.server.drain().await;
    }

    /// Cuts off what still runs, and stores every record.
    pub fn stop(self) -> Result<()> {
        self.server.stop();
        self.recorder.stop().context("the last records are not in the database yet, and wait in the spool")
    }
}
