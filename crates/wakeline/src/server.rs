//! Serves HTTP on one thread per core.
//!
//! A connection stays on its thread, with the upstream connections that it uses. A stream wakes up for each
//! event, and waking a second thread would cost more than relaying the event does.
//!
//! The console has threads of its own. Its handlers wait for the database, and must not use up the threads on which
//! the gateway looks up names and decodes bodies.

mod client;
mod door;
mod routes;
mod tls;

use std::io;
use std::net::TcpListener;
use std::pin::pin;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::runtime::{self, Runtime};
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio::sync::watch;
use wakeline_gateway::Gateway;

use self::client::Client;
use self::door::Visitor;
pub use self::door::{Door, allow_many_files};
use self::routes::Routes;
pub use self::tls::{Tls, TlsFiles};
use crate::config::Timeouts;
use crate::operations::Operations;

/// Per connection and direction. It is also the limit for a request's headers.
const BUFFER_BYTES: usize = 128 << 10;
const BLOCKING_THREADS_PER_WORKER: usize = 8;
/// Each may hold a connection, and by default PostgreSQL has 100 for all replicas. So more cores get no more.
const CONSOLE_THREADS: usize = 16;
/// How long a stop waits for a call that blocks, such as one to a database that hangs.
const PARTING: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Serving,
    Draining,
    Cut,
}

/// What a server offers beside the gateway.
#[derive(Default)]
pub struct Site {
    pub console: Router,
    pub operations: Option<Arc<Operations>>,
    pub tls: Option<Tls>,
}

pub struct Server {
    phase: watch::Sender<Phase>,
    /// The console's thread ends when this is dropped.
    console: watch::Sender<()>,
    operations: Option<Arc<Operations>>,
    threads: Vec<JoinHandle<()>>,
}

impl Server {
    pub fn start(
        listener: TcpListener,
        gateway: &Arc<Gateway>,
        site: Site,
        (workers, timeouts): (usize, Timeouts),
    ) -> io::Result<Self> {
        let mut server = Self {
            phase: watch::Sender::new(Phase::Serving),
            console: watch::Sender::new(()),
            operations: site.operations.clone(),
            threads: Vec::new(),
        };
        let (console, mut stopped) = (new_runtime(CONSOLE_THREADS)?, server.console.subscribe());
        let console_runtime = console.handle().clone();
        server.spawn("console", console, async move { _ = stopped.changed().await })?;

        let (site, door) = (Arc::new(site), Arc::new(Door::new()));
        let (senders, receivers): (Vec<_>, Vec<_>) = (0..workers).map(|_| mpsc::unbounded_channel()).unzip();
        let mut acceptor = Some((listener, senders));
        for visitors in receivers {
            let runtime = new_runtime(BLOCKING_THREADS_PER_WORKER)?;
            if let Some((listener, senders)) = acceptor.take() {
                let _context = runtime.enter();
                runtime.spawn(door.clone().admit(door::listen(listener)?, senders, server.phase.subscribe()));
            }
            let routes = Arc::new(Routes {
                gateway: gateway.clone(),
                worker: gateway.worker(timeouts.of_gateway()),
                site: site.clone(),
                door: door.clone(),
                console_runtime: console_runtime.clone(),
                timeouts,
            });
            server.spawn("connections", runtime, serve(visitors, routes, server.phase.subscribe()))?;
        }
        Ok(server)
    }

    /// Goes on serving, but is no longer ready, and keeps no connection open after its request.
    pub fn give_notice(&self) {
        self.operations.iter().for_each(|operations| operations.give_notice());
    }

    /// Takes no more connections, and waits for the requests that are running.
    pub async fn drain(&self) {
        self.give_notice();
        self.phase.send_replace(Phase::Draining);
        self.phase.closed().await;
    }

    /// Cuts off whatever still runs. Those requests are recorded as they stand.
    pub fn stop(self) {
        self.phase.send_replace(Phase::Cut);
        drop(self.console);
        self.threads.into_iter().for_each(|thread| drop(thread.join()));
    }

    fn spawn(
        &mut self,
        name: &str,
        runtime: Runtime,
        work: impl Future<Output = ()> + Send + 'static,
    ) -> io::Result<()> {
        let run = move || {
            runtime.block_on(work);
            runtime.shutdown_timeout(PARTING);
        };
        thread::Builder::new().name(name.into()).spawn(run).map(|thread| self.threads.push(thread))
    }
}

fn new_runtime(blocking_threads: usize) -> io::Result<Runtime> {
    runtime::Builder::new_current_thread().max_blocking_threads(blocking_threads).enable_all().build()
}

async fn serve(
    mut visitors: UnboundedReceiver<Visitor>,
    routes: Arc<Routes>,
    mut phase: watch::Receiver<Phase>,
) {
    while let Some(visitor) = visitors.recv().await {
        tokio::spawn(converse(visitor, routes.clone(), routes.worker.draining()));
    }
    tokio::select! {
        () = routes.worker.drain() => {}
        _ = phase.wait_for(|phase| *phase == Phase::Cut) => {}
    }
}

async fn converse(visitor: Visitor, routes: Arc<Routes>, mut draining: watch::Receiver<bool>) {
    let (peer, timeouts) = (visitor.peer, routes.timeouts);
    let client = tokio::select! {
        biased;
        client = Client::greet(visitor, routes.site.tls.as_ref(), timeouts.client.0) => client,
        _ = draining.wait_for(|draining| *draining) => None,
    };
    let Some(client) = client else { return };
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(timeouts.idle.0).max_buf_size(BUFFER_BYTES);
    let service = service_fn(move |request| routes.clone().answer(request, peer));
    let mut connection = pin!(builder.serve_connection(TokioIo::new(client), service).with_upgrades());
    tokio::select! {
        biased;
        _ = connection.as_mut() => return,
        _ = draining.wait_for(|draining| *draining) => connection.as_mut().graceful_shutdown(),
    }
    _ = connection.await;
}
