//! The MCP proxy. It relays every method of both eras, and records only tool calls.

use http::Response;
use wakeline_observe::{Encoding, Ending, McpExchange};

use crate::flight::Flight;
use crate::refusal::Refusal;
use crate::relay::Relay;
use crate::worker::Admitted;
use crate::{Body, Upload, Worker, forward};

impl Worker {
    pub(crate) async fn relay_mcp(
        &self,
        request: Admitted<'_>,
        id: &str,
        incoming: &mut Upload,
    ) -> Result<Response<Body>, Refusal> {
        let (gateway, id) = (&self.gateway, id.trim_end_matches('/'));
        let server = gateway.settings.mcp_servers.iter().find(|server| *server.id == *id);
        let server = server.ok_or_else(|| Refusal::UnknownMcpServer(id.into()))?;
        let body = gateway.intake.receive(incoming).await?;
        let exchange = {
            let decoded = gateway.intake.decode(&body, Encoding::of(&request.envelope.headers)).await?;
            McpExchange::begin(&request.arrival(gateway, decoded.as_deref(), body.len()), &server.id, || {
                gateway.next_id(request.at)
            })
        };
        // A stream that only listens never ends by itself, and must not hold up a shutdown.
        let draining = exchange.is_none().then(|| self.draining());
        let mut flight = Flight::of_mcp(gateway.clone(), exchange);

        let mut envelope = request.envelope;
        forward::strip_local_headers(&mut envelope.headers);
        if !server.headers.is_empty() {
            envelope.remove_credentials(|_| true);
            envelope.headers.extend(server.headers.clone());
        }
        let answer = match forward::request_to(&server.url, request.method, "", envelope, body) {
            Ok(outgoing) => self.pool.send(&server.url.origin, &gateway.settings.network, outgoing).await,
            Err(failure) => Err(failure),
        };
        match answer {
            Ok(response) => Ok(Relay::respond(response, flight, None, draining)),
            Err(failure) => {
                flight.end(Ending::Unreachable);
                Err(Refusal::no_answer("MCP server", &server.id, failure))
            }
        }
    }
}
