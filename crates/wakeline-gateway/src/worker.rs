//! Lets a request in, and sends it on its way: to a model, over a socket, or to an MCP server.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, Method, Request, Response, header};
use http_body_util::{Either, Full};
use hyper::upgrade::OnUpgrade;
use tokio::sync::watch;
use wakeline_core::{Caller, Operation, Tags, Time, TokenHash};
use wakeline_observe::Arrival;

use crate::auth::Envelope;
use crate::refusal::Refusal;
use crate::relay::Relay;
use crate::target::{HELLO, MCP, OTLP, Target};
use crate::upstream::Pool;
use crate::{Gateway, ProviderKind, Room, Timeouts, Upload, intake};

pub type Body = Either<Full<Bytes>, Relay>;

/// Serves requests on one thread, with connections of its own.
pub struct Worker {
    pub(crate) gateway: Arc<Gateway>,
    pub(crate) pool: Arc<Pool>,
    pub(crate) timeouts: Timeouts,
    draining: watch::Sender<bool>,
}

/// A request whose key is good.
pub struct Admitted<'a> {
    pub at: Time,
    pub key: TokenHash,
    pub caller: &'a Caller,
    pub tags: Tags,
    pub method: &'a Method,
    pub target: &'a Target<'a>,
    pub dialect: ProviderKind,
    pub envelope: Envelope,
}

impl Worker {
    pub(crate) fn new(gateway: Arc<Gateway>, timeouts: Timeouts) -> Self {
        Self {
            gateway,
            pool: Arc::new(Pool::new(timeouts.provider)),
            timeouts,
            draining: watch::Sender::new(false),
        }
    }

    /// Becomes true at [`drain`](Self::drain), which waits until every one of these is dropped.
    pub fn draining(&self) -> watch::Receiver<bool> {
        self.draining.subscribe()
    }

    pub async fn drain(&self) {
        self.draining.send_replace(true);
        self.draining.closed().await;
    }

    pub async fn handle(&self, request: Request<Upload>) -> Response<Body> {
        let ((mut head, mut incoming), settings) = (request.into_parts(), &self.gateway.settings);
        let target = Target::of(&head.method, head.uri.path(), settings.key_in_path);
        if target.path == HELLO {
            return Response::new(Either::Left(Full::default()));
        }
        let (dialect, mcp_server) = (target.dialect(&head.headers), target.path.strip_prefix(MCP));
        let mut envelope = Envelope { headers: head.headers, query: head.uri.query().map(String::from) };
        if target.path.starts_with(OTLP) {
            return Box::pin(self.receive_telemetry(&head.method, &target, envelope, incoming)).await;
        }
        let upgrade = head.extensions.remove::<OnUpgrade>().filter(|_| asks_for_websocket(&envelope.headers));
        let answer = async {
            let (at, (key, ref caller)) =
                (self.gateway.clock.now(), envelope.authenticate(&settings.keys, target.key)?);
            if target.is_ambiguous() {
                return Err(Refusal::AmbiguousPath);
            }
            if (settings.room)() == Room::Refusing {
                return Err(Refusal::SpoolFull);
            }
            let tags = tags(&envelope.headers)?;
            let request =
                Admitted { at, key, caller, tags, method: &head.method, target: &target, dialect, envelope };
            match (mcp_server, upgrade) {
                (Some(server), _) => Box::pin(self.relay_mcp(request, server, &mut incoming)).await,
                (None, Some(upgrade)) => Box::pin(self.relay_socket(request, upgrade)).await,
                // Something on the way has dropped the upgrade.
                (None, None) if head.method == Method::GET && target.operation == Operation::Responses => {
                    Err(Refusal::Upgrade)
                }
                (None, None) => self.relay_model(request, &mut incoming).await,
            }
        };
        answer.await.unwrap_or_else(|refusal| {
            intake::discard(incoming);
            self.gateway.meters.count_refusal(&refusal);
            refusal.response(mcp_server.is_none().then_some(dialect))
        })
    }
}

impl Admitted<'_> {
    /// The request as the observer takes it. `body` is decoded, and was `wire_bytes` long before that.
    pub fn arrival<'a>(
        &'a self,
        gateway: &Gateway,
        body: Option<&'a [u8]>,
        wire_bytes: usize,
    ) -> Arrival<'a> {
        Arrival {
            id: gateway.next_id(self.at),
            at: self.at,
            caller: self.caller,
            operation: self.target.operation,
            headers: &self.envelope.headers,
            tags: self.tags.clone(),
            model: None,
            streamed: self.target.streamed,
            body,
            wire_bytes: wire_bytes as u64,
        }
    }
}

fn asks_for_websocket(headers: &HeaderMap) -> bool {
    headers.get(header::UPGRADE).is_some_and(|value| value.as_bytes().eq_ignore_ascii_case(b"websocket"))
}

fn tags(headers: &HeaderMap) -> Result<Tags, Refusal> {
    let lines: Vec<_> = headers
        .get_all("x-wakeline-tags")
        .iter()
        .map(|line| String::from_utf8_lossy(line.as_bytes()))
        .collect();
    Ok(lines.join(";").parse()?)
}
