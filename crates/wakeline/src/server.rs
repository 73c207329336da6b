//! Serves HTTP on one thread per core.
//!
//! A connection stays on its thread, with the upstream connections that it uses. A stream wakes up for each
//! event, and waking a second thread would cost more than relaying the event does.

use std::convert::Infallible;
use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::pin::pin;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use axum::Router;
use http::{Request, Response};
use http_body_util::Either;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::runtime;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::watch;
use tower_service::Service;
use wakeline_gateway::{Gateway, Worker};

/// Also ends an idle connection, so it is longer than any client's own limit: the client closes first.
const HEADER_TIMEOUT: Duration = Duration::from_secs(620);
/// Per connection and direction. It is also the limit for a request's headers.
const BUFFER_BYTES: usize = 128 << 10;
const BLOCKING_THREADS_PER_WORKER: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Serving,
    Draining,
    Cut,
}

pub struct Server {
    phase: watch::Sender<Phase>,
    threads: Vec<JoinHandle<()>>,
}

struct Routes {
    gateway: Arc<Gateway>,
    worker: Worker,
    console: Router,
}

impl Server {
    pub fn start(
        listener: TcpListener,
        gateway: &Arc<Gateway>,
        console: &Router,
        workers: usize,
    ) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        let (senders, receivers): (Vec<_>, Vec<_>) = (0..workers).map(|_| mpsc::unbounded_channel()).unzip();
        let mut server = Self { phase: watch::Sender::new(Phase::Serving), threads: Vec::new() };
        let mut acceptor = Some((listener, senders));
        for streams in receivers {
            let runtime = runtime::Builder::new_current_thread()
                .max_blocking_threads(BLOCKING_THREADS_PER_WORKER)
                .enable_all()
                .build()?;
            if let Some((listener, senders)) = acceptor.take() {
                let _context = runtime.enter();
                runtime.spawn(accept(listener.try_into()?, senders, server.phase.subscribe()));
            }
            let routes = Arc::new(Routes {
                gateway: gateway.clone(),
                worker: gateway.worker(),
                console: console.clone(),
            });
            let phase = server.phase.subscribe();
            let work = move || runtime.block_on(serve(streams, routes, phase));
            server.threads.push(thread::Builder::new().name("worker".into()).spawn(work)?);
        }
        Ok(server)
    }

    /// Takes no more connections, and waits for the requests that are running.
    pub async fn drain(&self) {
        self.phase.send_replace(Phase::Draining);
        self.phase.closed().await;
    }

    /// Cuts off whatever still runs. Those requests are recorded as they stand.
    pub fn stop(self) {
        self.phase.send_replace(Phase::Cut);
        self.threads.into_iter().for_each(|thread| drop(thread.join()));
    }
}

/// Deals connections to the workers in turn, until the server drains.
async fn accept(
    listener: tokio::net::TcpListener,
    workers: Vec<UnboundedSender<TcpStream>>,
    mut phase: watch::Receiver<Phase>,
) {
    for worker in workers.iter().cycle() {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            _ = phase.changed() => return,
        };
        match accepted.and_then(|(stream, _)| stream.into_std()) {
            Ok(stream) => drop(worker.send(stream)),
            Err(error) => {
                // Most likely there are no file descriptors left, and only time frees some.
                tracing::warn!("a connection could not be accepted: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn serve(
    mut streams: UnboundedReceiver<TcpStream>,
    routes: Arc<Routes>,
    mut phase: watch::Receiver<Phase>,
) {
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(BUFFER_BYTES);
    while let Some(stream) = streams.recv().await {
        // Without TCP_NODELAY, each event of a stream could wait 40 ms for an acknowledgement.
        let Ok(stream) = stream.set_nodelay(true).and_then(|()| tokio::net::TcpStream::from_std(stream))
        else {
            continue;
        };
        let (mut draining, routes) = (routes.worker.draining(), routes.clone());
        let Ok(peer) = stream.peer_addr() else { continue };
        let service = service_fn(move |request| routes.clone().answer(request, peer));
        let connection = builder.serve_connection(TokioIo::new(stream), service).with_upgrades();
        tokio::spawn(async move {
            let mut connection = pin!(connection);
            tokio::select! {
                biased;
                _ = connection.as_mut() => return,
                _ = draining.wait_for(|draining| *draining) => connection.as_mut().graceful_shutdown(),
            }
            _ = connection.await;
        });
    }
    tokio::select! {
        () = routes.worker.drain() => {}
        _ = phase.wait_for(|phase| *phase == Phase::Cut) => {}
    }
}

impl Routes {
    async fn answer(
        self: Arc<Self>,
        mut request: Request<Incoming>,
        peer: SocketAddr,
    ) -> Result<Response<Either<wakeline_gateway::Body, axum::body::Body>>, Infallible> {
        Ok(if self.gateway.serves(request.uri().path()) {
            self.worker.handle(request).await.map(Either::Left)
        } else {
            request.extensions_mut().insert(peer);
            self.console.clone().call(request).await?.map(Either::Right)
        })
    }
}
