//! Responses over a WebSocket: relays the handshake, and then each message in both directions.

use std::future::{poll_fn, ready};
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use bytes::Bytes;
use futures::{FutureExt, StreamExt, TryStreamExt};
use http::{HeaderMap, HeaderValue, Response, StatusCode, header};
use http_body_util::{Either, Full};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use wakeline_core::{Operation, Request, Tags};
use wakeline_observe::{Arrival, Caller, Edits, Encoding, Ending, Socket};

use crate::flight::Flight;
use crate::forward::{self, Payload};
use crate::intake::MAX_BODY_BYTES;
use crate::refusal::Refusal;
use crate::relay::Relay;
use crate::upstream::Stream;
use crate::worker::Admitted;
use crate::{Body, Gateway, Worker};

/// Records what is still running when it is dropped.
struct Conversation {
    gateway: Arc<Gateway>,
    caller: Caller,
    tags: Tags,
    handshake: HeaderMap,
    socket: Mutex<Socket>,
    ending: Ending,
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
            caller: request.caller.clone(),
            tags: request.tags,
            handshake,
            socket: Mutex::new(Socket::new(served)),
            ending: Ending::ClientLeft,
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
        mut self,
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
        let (to_client, from_client) =
            WebSocketStream::from_raw_socket(TokioIo::new(client), Role::Server, config).await.split();
        let provider =
            WebSocketStream::from_partially_read(TokioIo::new(provider), early.into(), Role::Client, config)
                .await;
        let (to_provider, from_provider) = provider.split();

        let mut stopping = pin!(draining.wait_for(|draining| *draining).map(drop).fuse());
        let mut is_stopping = false;
        // A shutdown waits for the responses that are running, and no longer.
        let is_over = poll_fn(|cx| {
            is_stopping |= stopping.as_mut().poll(cx).is_ready();
            if is_stopping && self.socket.lock().is_idle() { Poll::Ready(()) } else { Poll::Pending }
        });
        // Each side's pings are answered here, so the other's pongs are not passed on.
        let passes = |message: &Message| ready(!message.is_pong());
        let up = from_client
            .try_filter(passes)
            .inspect_ok(|message| self.note_client(message))
            .forward(to_provider);
        let down = from_provider.try_filter(passes).inspect_ok(|message| self.note_provider(message));
        self.ending = tokio::select! {
            _ = up => Ending::ClientLeft,
            _ = down.take_until(is_over).forward(to_client) => Ending::Broken,
        };
    }

    fn note_client(&self, message: &Message) {
        let (Some(frame), gateway) = (data_of(message), &self.gateway) else { return };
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

    fn note_provider(&self, message: &Message) {
        let (Some(frame), gateway) = (data_of(message), &self.gateway) else { return };
        gateway.record(self.socket.lock().server_frame(
            frame,
            |at| gateway.next_id(at),
            || gateway.clock.now(),
        ));
    }
}

fn data_of(message: &Message) -> Option<&[u8]> {
    match message {
        Message::Text(text) => Some(text.as_bytes()),
        Message::Binary(bytes) => Some(bytes),
        _ => None,
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        self.gateway.record(self.socket.get_mut().close(self.ending, self.gateway.clock.now()));
    }
}
