//! Responses over a WebSocket: relays the handshake, and then each message in both directions.

mod pump;

use std::future::{poll_fn, ready};
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use futures::{FutureExt, SinkExt, StreamExt, TryStreamExt};
use http::{HeaderMap, HeaderValue, Response, StatusCode, header};
use http_body_util::{Either, Full};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use wakeline_core::{Caller, Operation, Request, Tags, TokenHash};
use wakeline_observe::{Arrival, Edits, Encoding, Ending, Socket};

use self::pump::{Stop, pump};
use crate::flight::Flight;
use crate::forward::{self, Payload};
use crate::intake::MAX_BODY_BYTES;
use crate::refusal::Refusal;
use crate::relay::Relay;
use crate::upstream::Stream;
use crate::worker::Admitted;
use crate::{Body, Gateway, Worker};

/// How long the answer to a close frame is waited for.
const FAREWELL: Duration = Duration::from_secs(2);

/// Records what is still running when it is dropped.
struct Conversation {
    gateway: Arc<Gateway>,
    key: TokenHash,
    caller: Caller,
    tags: Tags,
    handshake: HeaderMap,
    socket: Mutex<Socket>,
}

impl Worker {
    pub(crate) async fn relay_socket(
        &self,
        mut request: Admitted<'_>,
        client: OnUpgrade,
    ) -> Result<Response<Body>, Refusal> {
        let (gateway, settings) = (&self.gateway, &self.gateway.settings);
        // A socket is tied to one provider before any model is named, so it would go around a model's routes.
        let is_routed = settings
            .routes
            .values()
            .flatten()
            .any(|route| settings.providers[route.provider].kind.serves(request.dialect));
        if request.target.operation != Operation::Responses
            || (is_routed && request.target.provider.is_none())
        {
            return Err(Refusal::Upgrade);
        }
        let hop = gateway.router.plan(settings, request.target, request.dialect, &Request::default())?[0];
        let mut envelope = std::mem::take(&mut request.envelope);
        let handshake = envelope.headers.clone();
        let served = forward::served(&hop, &handshake, None);
        prepare_handshake(&mut envelope.headers);
        let nothing = Payload { body: Bytes::new(), encoding: Encoding::Identity, edits: Edits::default() };
        let answer = self.send(&hop, &request, envelope, &nothing).await;
        let (response, _) =
            answer.map_err(|failure| Refusal::no_answer("provider", &hop.provider.id, failure))?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Ok(Relay::respond(response, Flight::of_mcp(gateway.clone(), None), None, None));
        }

        let (mut head, download) = response.into_parts();
        let provider = download.into_upgraded().await.ok_or(Refusal::Upgrade)?;
        let conversation = Conversation {
            gateway: gateway.clone(),
            key: request.key,
            caller: request.caller.clone(),
            tags: request.tags,
            handshake,
            socket: Mutex::new(Socket::new(served)),
        };
        tokio::spawn(conversation.run(client, provider, self.draining()));
        prepare_handshake(&mut head.headers);
        head.extensions.clear();
        Ok(Response::from_parts(head, Either::Left(Full::default())))
    }
}

/// No extension is offered, since a compressed message could not be read.
fn prepare_handshake(headers: &mut HeaderMap) {
    forward::strip_local_headers(headers);
    headers.remove(header::SEC_WEBSOCKET_EXTENSIONS);
    headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
}

impl Conversation {
    async fn run(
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
        let (ending, stop) = tokio::select! {
            // When the provider takes no more, what it has already sent must still reach the client.
            Ok(stop) = pump(&mut from_client, &mut to_provider, |frame| self.note_client(frame)) => {
                (Ending::ClientLeft, stop)
            }
            down = pump(&mut from_provider, &mut to_client, |frame| self.note_provider(frame)) => {
                down.map_or((Ending::ClientLeft, Stop::Dropped), |stop| (Ending::Broken, stop))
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
        self.gateway.record(self.socket.lock().close(ending, self.gateway.clock.now()));
    }

    fn note_client(&self, frame: &[u8]) {
        let gateway = &self.gateway;
        let at = gateway.clock.now();
        let arrival = Arrival {
            id: gateway.next_id(at),
            at,
            caller: &self.caller,
            operation: Operation::Responses,
            headers: &self.handshake,
            tags: self.tags.clone(),
            model: None,
            streamed: Some(true),
            body: Some(frame),
            wire_bytes: frame.len() as u64,
        };
        gateway.record(self.socket.lock().client_frame(&gateway.observer, arrival));
    }

    fn note_provider(&self, frame: &[u8]) {
        let gateway = &self.gateway;
        gateway.record(self.socket.lock().server_frame(
            frame,
            |at| gateway.next_id(at),
            || gateway.clock.now(),
        ));
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        self.close(Ending::ClientLeft);
    }
}
