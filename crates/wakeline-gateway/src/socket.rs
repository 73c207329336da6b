//! Responses over a WebSocket: relays the handshake, and then each message in both directions.

mod conversation;
mod pump;

use http::{HeaderMap, HeaderValue, Response, StatusCode, header};
use http_body_util::{Either, Full};
use hyper::upgrade::OnUpgrade;
use wakeline_core::{Operation, Request};

use self::conversation::Conversation;
use crate::flight::Flight;
use crate::forward::{self, Payload};
use crate::refusal::Refusal;
use crate::relay::Relay;
use crate::worker::Admitted;
use crate::{Body, Worker};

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
        let answer = self.send(&hop, &request, envelope, Payload::default()).await;
        let (response, _) =
            answer.map_err(|failure| Refusal::no_answer("provider", &hop.provider.id, failure))?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Ok(Relay::respond(response, Flight::of_mcp(gateway.clone(), None), None, None));
        }

        let (mut head, download) = response.into_parts();
        let provider = download.into_upgraded().await.ok_or(Refusal::Upgrade)?;
        let conversation = Conversation::new(self, request, handshake, served);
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
