//! Lets connections in, as many as there are files for.

use std::io;
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpListener;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use super::Phase;

const MAX_CONNECTIONS: u64 = 50_000;
/// For the spool, the database and name lookups, which must work however many clients there are.
const SPARE_FILES: u64 = 200;
/// The system lowers it to its own limit.
const BACKLOG: i32 = 65_535;
/// Finds a client that vanished without closing.
const KEEPALIVE: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(30)).with_interval(Duration::from_secs(10));
const WARNING_INTERVAL: Duration = Duration::from_secs(60);

pub struct Door {
    pub capacity: usize,
    places: Arc<Semaphore>,
}

pub struct Visitor {
    pub stream: TcpStream,
    pub peer: SocketAddr,
    pub place: OwnedSemaphorePermit,
    /// How many connections were open when it came.
    pub crowd: usize,
}

impl Door {
    /// Each connection needs a file, and another for its provider.
    pub(super) fn new() -> Self {
        let files = file_limit().unwrap_or(u64::MAX);
        let capacity = ((files - SPARE_FILES.min(files / 2)) / 2).min(MAX_CONNECTIONS) as usize;
        Self { capacity, places: Arc::new(Semaphore::new(capacity)) }
    }

    pub fn open_connections(&self) -> usize {
        self.capacity - self.places.available_permits()
    }

    /// Deals connections to the workers in turn, until the server drains.
    pub(super) async fn admit(
        self: Arc<Self>,
        listener: TcpListener,
        workers: Vec<UnboundedSender<Visitor>>,
        mut phase: watch::Receiver<Phase>,
    ) {
        let mut warned_at = None::<Instant>;
        let mut warn = |problem: &str| {
            if warned_at.is_none_or(|at| at.elapsed() > WARNING_INTERVAL) {
                warned_at = Some(Instant::now());
                tracing::warn!(open = self.open_connections(), "new connections must wait: {problem}");
            }
        };
        for worker in workers.iter().cycle() {
            if self.places.available_permits() == 0 {
                warn("there is no room for more. Raise the limit on open files, or add a server");
            }
            let visitor = tokio::select! {
                visitor = self.next(&listener) => visitor,
                _ = phase.changed() => return,
            };
            match visitor {
                Ok(visitor) => drop(worker.send(visitor)),
                Err(error) => {
                    // Most likely the system has no files left, and only time frees some.
                    warn(&error.to_string());
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
    }

    async fn next(&self, listener: &TcpListener) -> io::Result<Visitor> {
        let (stream, peer) = listener.accept().await?;
        let place = self.places.clone().acquire_owned().await.map_err(io::Error::other)?;
        Ok(Visitor { stream: stream.into_std()?, peer, place, crowd: self.open_connections() })
    }
}

/// Connections inherit the options.
pub(super) fn listen(listener: std::net::TcpListener) -> io::Result<TcpListener> {
    let socket = SockRef::from(&listener);
    socket.set_nonblocking(true)?;
    socket.set_tcp_keepalive(&KEEPALIVE)?;
    socket.listen(BACKLOG)?;
    listener.try_into()
}

/// The usual soft limit of 1,024 has room for 400 streams. A child would inherit the higher one, so only a server asks.
pub fn allow_many_files() {
    #[cfg(unix)]
    {
        use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
        let Ok((soft, hard)) = getrlimit(RLIMIT_NOFILE) else { return };
        // macOS reports no hard limit, and may refuse more than 10,240.
        let wanted = [2 * MAX_CONNECTIONS + SPARE_FILES, 10_240].map(|files| files.min(hard).max(soft));
        _ = wanted.into_iter().any(|files| setrlimit(RLIMIT_NOFILE, files, hard).is_ok());
    }
}

fn file_limit() -> Option<u64> {
    #[cfg(unix)]
    return nix::sys::resource::getrlimit(nix::sys::resource::Resource::RLIMIT_NOFILE)
        .ok()
        .map(|(soft, _)| soft);
    #[cfg(not(unix))]
    None
}
