//! A client's connection, which may hold only so much memory and time. It stays this after a WebSocket upgrade.

use std::io::{self, ErrorKind, IoSlice};
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;
use wakeline_gateway::Patience;

use super::Tls;
use super::door::Visitor;

/// The HTTP library doubles its buffer whenever a read fills it, and keeps it through the response. So a read stays
/// just short of a connection's share of this. With many connections, memory matters more than system calls.
const READ_BUDGET_BYTES: usize = 8 << 20;
const MIN_BUFFER_BYTES: usize = 8 << 10;

trait Io: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

pub struct Client {
    io: Box<dyn Io>,
    max_read: u64,
    /// For a client that does not read.
    patience: Patience,
    _place: OwnedSemaphorePermit,
}

impl Client {
    /// `limit` is for the handshake, and for each write that must wait.
    pub async fn greet(visitor: Visitor, tls: Option<&Tls>, limit: Duration) -> Option<Self> {
        // Without TCP_NODELAY, each event of a stream could wait 40 ms for an acknowledgement.
        let stream =
            visitor.stream.set_nodelay(true).and_then(|()| TcpStream::from_std(visitor.stream)).ok()?;
        let io: Box<dyn Io> = match tls {
            Some(tls) => Box::new(Box::pin(timeout(limit, tls.accept(stream))).await.ok()??),
            None => Box::new(stream),
        };
        let max_read =
            (READ_BUDGET_BYTES / visitor.crowd.next_power_of_two()).max(MIN_BUFFER_BYTES) as u64 - 1;
        Some(Self { io, max_read, patience: Patience::new(limit), _place: visitor.place })
    }

    fn within_limit<T>(
        &mut self,
        cx: &mut Context<'_>,
        write: impl FnOnce(Pin<&mut dyn Io>, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        let polled = write(Pin::new(&mut *self.io), cx);
        if polled.is_pending() {
            return self.patience.poll_spent(cx).map(|()| Err(ErrorKind::TimedOut.into()));
        }
        self.patience.renew();
        polled
    }
}

impl AsyncRead for Client {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let Self { io, max_read, .. } = self.get_mut();
        pin!(io.take(*max_read)).poll_read(cx, buf)
    }
}

impl AsyncWrite for Client {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        self.get_mut().within_limit(cx, |io, cx| io.poll_write(cx, buf))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.get_mut().within_limit(cx, |io, cx| io.poll_write_vectored(cx, bufs))
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.get_mut().within_limit(cx, |io, cx| io.poll_flush(cx))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.get_mut().within_limit(cx, |io, cx| io.poll_shutdown(cx))
    }
}
