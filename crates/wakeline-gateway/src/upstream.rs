//! Pooled HTTP/1.1 connections to providers.
//!
//! A connection has no task of its own: whoever waits for its response drives it. A general client would pass
//! each event of a stream between two tasks, and so write each one separately.

mod connect;
mod network;

use std::error::Error;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Request, Response, header};
use http_body_util::Full;
use hyper::body::{Body, Incoming};
use hyper::client::conn::http1;
use parking_lot::Mutex;
use tokio::time::Instant;

use self::connect::Forwarding;
pub use self::connect::Stream;
pub use self::network::Network;
use crate::base_url::Origin;
use crate::{Patience, Timeouts};

/// Below the 60 seconds after which load balancers commonly close a connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(50);
const MAX_IDLE: usize = 256;
/// The most that is read ahead of a slow client. It is also the limit for a response's headers.
const BUFFER_BYTES: usize = 128 << 10;

/// Why there is no response.
#[derive(Debug)]
pub struct Failure {
    /// The request may have reached the provider.
    pub sent: bool,
    pub cause: String,
}

/// Why a response stopped before its end.
#[derive(Debug, thiserror::Error)]
pub enum Break {
    #[error(transparent)]
    Connection(#[from] hyper::Error),
    #[error("it was silent for longer than server.timeouts.provider")]
    Silence,
}

impl Failure {
    pub fn unsent(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { sent: false, cause: root_cause(&*error.into()) }
    }
}

fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// Belongs to one thread's runtime, as its sockets do.
pub struct Pool {
    max_silence: Duration,
    /// The most recently used is last.
    idle: Mutex<Vec<(Instant, Box<Connection>)>>,
}

struct Connection {
    origin: Origin,
    host: HeaderValue,
    forwarding: Option<Forwarding>,
    patience: Patience,
    sender: http1::SendRequest<Full<Bytes>>,
    /// `None` once it has closed.
    io: Option<http1::Connection<Stream, Full<Bytes>>>,
    /// The socket once HTTP is done with it, and what was already read from it.
    leftover: Option<(Stream, Bytes)>,
}

/// A response's body, with the connection that it comes over.
pub struct Download {
    body: Incoming,
    connection: Option<Box<Connection>>,
    pool: Arc<Pool>,
}

impl Default for Pool {
    fn default() -> Self {
        Self::new(Timeouts::default().provider)
    }
}

impl Pool {
    pub fn new(max_silence: Duration) -> Self {
        Self { max_silence, idle: Mutex::default() }
    }

    /// `request`'s URI is a path and query.
    pub async fn send(
        self: &Arc<Self>,
        origin: &Origin,
        network: &Network,
        mut request: Request<Full<Bytes>>,
    ) -> Result<Response<Download>, Failure> {
        let mut connection = match poll_fn(|cx| Poll::Ready(self.reuse(origin, cx))).await {
            Some(connection) => connection,
            None => Box::pin(Connection::open(origin, network, self.max_silence)).await?,
        };
        request.headers_mut().insert(header::HOST, connection.host.clone());
        if let Some(forwarding) = &connection.forwarding {
            forwarding.address(&mut request, origin)?;
        }
        let mut answer = pin!(connection.sender.try_send_request(request));
        connection.patience.renew();
        let answer = poll_fn(|cx| {
            connection.drive(cx);
            match answer.as_mut().poll(cx) {
                Poll::Pending => connection.patience.poll_spent(cx).map(|()| None),
                answered => answered.map(Some),
            }
        });
        match answer.await.ok_or_else(|| Failure { sent: true, cause: Break::Silence.to_string() })? {
            Ok(response) => {
                connection.patience.renew();
                Ok(response.map(|body| Download { body, connection: Some(connection), pool: self.clone() }))
            }
            Err(mut error) => {
                Err(Failure { sent: error.take_message().is_none(), cause: root_cause(&error.into_error()) })
            }
        }
    }

    fn reuse(&self, origin: &Origin, cx: &mut Context<'_>) -> Option<Box<Connection>> {
        let (mut idle, now) = (self.idle.lock(), Instant::now());
        let expired = idle.partition_point(|(since, _)| now.duration_since(*since) > IDLE_TIMEOUT);
        idle.drain(..expired);
        loop {
            let index = idle.iter().rposition(|(_, connection)| connection.origin == *origin)?;
            let (_, mut connection) = idle.remove(index);
            // This also notices that the provider has closed it.
            connection.drive(cx);
            if connection.io.is_some() && connection.sender.is_ready() {
                return Some(connection);
            }
        }
    }

    fn keep(&self, connection: Box<Connection>) {
        let mut idle = self.idle.lock();
        if idle.len() == MAX_IDLE {
            idle.remove(0);
        }
        idle.push((Instant::now(), connection));
    }
}

impl Connection {
    async fn open(origin: &Origin, network: &Network, max_silence: Duration) -> Result<Box<Self>, Failure> {
        let host = HeaderValue::from_str(origin.authority.as_str()).map_err(Failure::unsent)?;
        let (stream, forwarding) = connect::open(origin, network).await?;
        let handshake = http1::Builder::new().max_buf_size(BUFFER_BYTES).handshake(stream);
        let ((sender, io), patience) =
            (handshake.await.map_err(Failure::unsent)?, Patience::new(max_silence));
        Ok(Box::new(Self {
            origin: origin.clone(),
            host,
            forwarding,
            patience,
            sender,
            io: Some(io),
            leftover: None,
        }))
    }

    /// An error here also reaches whoever waits for the response or its body.
    fn drive(&mut self, cx: &mut Context<'_>) {
        if let Some(io) = self.io.take_if(|io| Pin::new(io).poll(cx).is_ready()) {
            let parts = io.into_parts();
            self.leftover = Some((parts.io, parts.read_buf));
        }
    }
}

impl Download {
    /// Pending only when nothing more has arrived.
    pub fn poll_chunk(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Bytes, Break>>> {
        let mut polled = Pin::new(&mut self.body).poll_frame(cx);
        if let Some(connection) = self.connection.as_mut().filter(|_| polled.is_pending()) {
            connection.drive(cx);
            polled = Pin::new(&mut self.body).poll_frame(cx);
        }
        match (&polled, &mut self.connection) {
            (Poll::Ready(None), _) => self.release(),
            (Poll::Ready(_), Some(connection)) => connection.patience.renew(),
            (Poll::Pending, Some(connection)) => {
                ready!(connection.patience.poll_spent(cx));
                return Poll::Ready(Some(Err(Break::Silence)));
            }
            (_, None) => {}
        }
        polled.map_ok(|frame| frame.into_data().unwrap_or_default()).map_err(Break::from)
    }

    /// The whole body; the error says why not.
    pub async fn collect(mut self, max_bytes: usize) -> Result<Vec<u8>, String> {
        let mut whole = Vec::new();
        while let Some(chunk) = poll_fn(|cx| self.poll_chunk(cx)).await {
            whole.extend_from_slice(&chunk.map_err(|error| root_cause(&error))?);
            if whole.len() > max_bytes {
                return Err(format!("it is larger than {} MiB", max_bytes >> 20));
            }
        }
        Ok(whole)
    }

    /// The socket, after a response that switched protocols.
    pub async fn into_upgraded(mut self) -> Option<(Stream, Bytes)> {
        let mut connection = self.connection.take()?;
        poll_fn(|cx| {
            connection.drive(cx);
            if connection.io.is_some() { Poll::Pending } else { Poll::Ready(connection.leftover.take()) }
        })
        .await
    }

    /// Whether all of a body of known length has been read.
    pub fn is_finished(&self) -> bool {
        self.body.is_end_stream()
    }

    fn release(&mut self) {
        if let Some(connection) = self.connection.take().filter(|connection| connection.io.is_some()) {
            self.pool.keep(connection);
        }
    }
}

/// A download that is dropped halfway closes its connection, which tells the provider to stop generating.
impl Drop for Download {
    fn drop(&mut self) {
        if self.is_finished() {
            self.release();
        }
    }
}
