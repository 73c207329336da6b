//! A model request: read it, and try its routes in turn.

use std::time::Instant;

use http::{HeaderName, HeaderValue, Response};
use wakeline_observe::{Arrival, Begun, Encoding, Ending, Exchange};

use crate::flight::Flight;
use crate::forward::{self, Payload};
use crate::refusal::Refusal;
use crate::relay::Relay;
use crate::route::{self, Hop};
use crate::worker::Admitted;
use crate::{Body, Upload, Worker};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-wakeline-request-id");

impl Worker {
    pub(crate) async fn relay_model(
        &self,
        mut request: Admitted<'_>,
        incoming: &mut Upload,
    ) -> Result<Response<Body>, Refusal> {
        let (gateway, encoding) = (&self.gateway, Encoding::of(&request.envelope.headers));
        let body = gateway.intake.receive(incoming).await?;
        let received_at = Instant::now();
        let Begun { exchange, edits, new_blocks, .. } = {
            let (decoded, model) =
                (gateway.intake.decode(&body, encoding).await?, request.target.decoded_model());
            gateway.observer.begin(Arrival {
                model: model.as_deref(),
                ..request.arrival(gateway, decoded.as_deref(), body.len())
            })
        };
        gateway.record(new_blocks);
        let hops =
            gateway.router.plan(&gateway.settings, request.target, request.dialect, exchange.request())?;
        if hops.iter().any(|hop| forward::lacks_model(hop, &request, &edits)) {
            return Err(Refusal::NoModel);
        }
        let billings = hops.iter().map(|hop| forward::served(hop, &request.envelope.headers, None).billing);
        gateway.settings.over_limit(exchange.request(), billings).map_or(Ok(()), Err)?;

        forward::strip_local_headers(&mut request.envelope.headers);
        let (id, dialect) = (HeaderValue::try_from(exchange.request().id.to_string()), request.dialect);
        gateway.meters.overhead.observe(received_at.elapsed());
        let answer = self.try_routes(request, Payload { body, encoding, edits }, exchange, &hops).await;
        let mut response = answer.unwrap_or_else(|refusal| refusal.response(Some(dialect)));
        response.headers_mut().extend(id.map(|id| (REQUEST_ID, id)));
        Ok(response)
    }

    /// Stops at the first answer that another route could not improve on.
    async fn try_routes(
        &self,
        mut request: Admitted<'_>,
        mut payload: Payload,
        exchange: Exchange,
        hops: &[Hop<'_>],
    ) -> Result<Response<Body>, Refusal> {
        let gateway = &self.gateway;
        let detour = (hops.len() > 1).then(|| route::detour_key(exchange.request())).flatten();
        let mut flight = Flight::of_model(gateway.clone(), exchange);
        let (mut ending, mut refusal) = (Ending::Unreachable, Refusal::NoProvider(request.dialect));
        for (index, hop) in hops.iter().enumerate() {
            let is_last = index + 1 == hops.len();
            // No other route will need the body, so a provider that is slow to answer does not hold it in memory.
            let (envelope, payload) = match is_last {
                true => (std::mem::take(&mut request.envelope), std::mem::take(&mut payload)),
                false => (request.envelope.clone(), payload.clone()),
            };
            let served = forward::served(
                hop,
                &envelope.headers,
                request.target.decoded_model().as_deref().or(payload.edits.model()),
            );
            flight.note(|exchange, clock| exchange.start_attempt(served, clock.now()));
            let answer = self.send(hop, &request, envelope, payload).await;
            let status = answer.as_ref().ok().map(|(response, _)| response.status());
            flight.note(|exchange, clock| exchange.end_attempt(status, clock.now()));
            match answer {
                Ok((response, rewrite))
                    if is_last || !route::is_retryable(response.status(), response.headers()) =>
                {
                    if let Some(key) = detour.filter(|_| response.status().is_success()) {
                        gateway.router.note_served(key, hop, gateway.clock.now());
                    }
                    return Ok(Relay::respond(response, flight, rewrite, None));
                }
                Ok(_) => {}
                Err(failure) => {
                    ending = if failure.sent { Ending::Broken } else { ending };
                    refusal = Refusal::no_answer("provider", &hop.provider.id, failure);
                }
            }
        }
        flight.end(ending);
        Err(refusal)
    }
}
