//! An open WebSocket: relays its messages, records its responses, and refuses the requests that may not pass.

use std::future::{poll_fn, ready};
use std::iter::once;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use futures::{FutureExt, SinkExt, StreamExt, TryStreamExt, stream};
use http::HeaderMap;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use wakeline_core::{Billing, Caller, Operation, Record, Tags, TokenHash};
use wakeline_observe::{Arrival, Ending, Served, Socket};

use super::pump::{Stop, pump};
use crate::flight::last_words;
use crate::intake::MAX_BODY_BYTES;
use crate::refusal::Refusal;
use crate::upstream::Stream;
use crate::worker::Admitted;
use crate::{Gateway, Patience, Room, Worker};

/// How long the answer to a close frame is waited for.
const FAREWELL: Duration = Duration::from_secs(2);

/// Records what is still running when it is dropped.
pub struct Conversation {
    gateway: Arc<Gateway>,
    key: TokenHash,
    caller: Caller,
    tags: Tags,
    handshake: HeaderMap,
    billing: Billing,
    socket: Mutex<Socket>,
    /// Any message renews it. A ping does not: a library sends those, whatever has become of the model.
    patience: Mutex<Patience>,
}

fn payload(message: &Message) -> Option<&[u8]> {
    match message {
        Message::Text(text) => Some(text.as_bytes()),
        Message::Binary(bytes) => Some(bytes),
        _ => None,
    }
}

impl Conversation {
    pub fn new(worker: &Worker, request: Admitted<'_>, handshake: HeaderMap, served: Served) -> Self {
        worker.gateway.meters.sockets.raise();
        Self {
            gateway: worker.gateway.clone(),
            key: request.key,
            caller: request.caller.clone(),
            tags: request.tags,
            handshake,
            billing: served.billing,
            socket: Mutex::new(Socket::new(served)),
            patience: Mutex::new(Patience::new(worker.timeouts.provider)),
        }
    }

    pub async fn run(
        self,
        client: OnUpgrade,
        (provider, early): (Stream, Bytes),
        mut draining: watch::Receiver<bool>,
    ) {
        let Ok(client) = client.await else { return };
        let limit = Some(MAX_BODY_BYTES);
        let config = Some(
            WebSocketConfig::default()
                .read_buffer_size(16 << 10)
                .max_message_size(limit)
                .max_frame_size(limit),
        );
        let (mut to_client, from_client) =
            WebSocketStream::from_raw_socket(TokioIo::new(client), Role::Server, config).await.split();
        // A socket can stay open for hours, and must not outlast its key.
        let mut from_client = from_client
            .take_while(|_| ready(self.gateway.settings.keys.0.read().callers.contains_key(&self.key)));
        let provider =
            WebSocketStream::from_partially_read(TokioIo::new(provider), early.into(), Role::Client, config)
                .await;
        let (mut to_provider, from_provider) = provider.split();

        let mut stopping = pin!(draining.wait_for(|draining| *draining).map(drop).fuse());
        let mut is_stopping = false;
        // A shutdown waits for the responses that are running, and no longer.
        let is_over = poll_fn(|cx| {
            is_stopping |= stopping.as_mut().poll(cx).is_ready();
            if is_stopping && self.socket.lock().is_idle() { Poll::Ready(()) } else { Poll::Pending }
        });
        let mut from_provider = from_provider.take_until(is_over);
        let (refuse, mut refusals) = mpsc::channel(1);
        let (ending, stop) = {
            let mut upward = pin!(from_client.by_ref().try_filter(|message| {
                let (refusal, refuse) = (payload(message).and_then(|frame| self.note_client(frame)), &refuse);
                async move {
                    let Some(refusal) = refusal else { return true };
                    _ = refuse.send(refusal).await;
                    false
                }
            }));
            let mut downward = stream::poll_fn(|cx| match refusals.poll_recv(cx) {
                Poll::Ready(Some(refusal)) => Poll::Ready(Some(Ok(refusal))),
                _ => from_provider.poll_next_unpin(cx).map_ok(|message| {
                    payload(&message).into_iter().for_each(|frame| self.note_provider(frame));
                    message
                }),
            });
            let relaying = async {
                tokio::select! {
                    // When the provider takes no more, what it has already sent must still reach the client.
                    Ok(stop) = pump(&mut upward, &mut to_provider) => (Ending::ClientLeft, stop),
                    down = pump(&mut downward, &mut to_client) => {
                        down.map_or((Ending::ClientLeft, Stop::Dropped), |stop| (Ending::Broken, stop))
                    }
                }
            };
            tokio::select! {
                biased;
                ended = relaying => ended,
                () = poll_fn(|cx| self.patience.lock().poll_spent(cx)) => (Ending::Broken, Stop::Closed),
            }
        };
        self.close(ending);

        // A connection that was dropped is dropped in turn, so that the other side does not take it for a close.
        if stop == Stop::Closed || from_provider.is_stopped() {
            let farewell = async {
                _ = futures::future::join(to_client.close(), to_provider.close()).await;
                // Leaving the client's bytes unread would reset the connection, which can undo the last frames.
                _ = from_client.try_any(|message| ready(Message::is_close(&message))).await;
            };
            _ = tokio::time::timeout(FAREWELL, farewell).await;
        }
    }

    fn close(&self, ending: Ending) {
        self.gateway.record_relayed(self.socket.lock().close(ending, self.gateway.clock.now()));
    }

    /// Gives the answer to a request that must not reach the provider.
    fn note_client(&self, frame: &[u8]) -> Option<Message> {
        self.patience.lock().renew();
        let gateway = &self.gateway;
        let id = gateway.next_id(gateway.clock.now());
        let plain = Arrival::new(id, &self.caller, Operation::Responses, &self.handshake, frame);
        let arrival = Arrival { tags: self.tags.clone(), streamed: Some(true), ..plain };
        let mut socket = self.socket.lock();
        let mut records = socket.client_frame(&gateway.observer, arrival);
        let full = ((gateway.settings.room)() == Room::Refusing).then_some(Refusal::SpoolFull);
        // A refused request must add nothing to a full spool.
        if full.is_some()
            && records.extract_if(.., |record| matches!(record, Record::Blocks { .. })).count() > 0
        {
            gateway.forget_recorded();
        }
        gateway.record_relayed(records);
        let (refusal, lane) = socket.withdraw(id, |request| {
            full.or_else(|| gateway.settings.over_limit(request, once(self.billing)))
        })?;
        gateway.meters.count_refusal(&refusal);
        Some(Message::text(refusal.event(lane)))
    }

    fn note_provider(&self, frame: &[u8]) {
        self.patience.lock().renew();
        let gateway = &self.gateway;
        gateway.record_relayed(self.socket.lock().server_frame(
            frame,
            |at| gateway.next_id(at),
            || gateway.clock.now(),
        ));
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        last_words(|| self.close(Ending::ClientLeft));
        self.gateway.meters.sockets.lower();
    }
}
