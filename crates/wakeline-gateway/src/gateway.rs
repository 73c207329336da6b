//! A request's way through the gateway.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, header};
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use wakeline_core::{Clock, Record, RequestId, Tags};
use wakeline_observe::{Arrival, Begun, Edits, Encoding, Ending, Exchange, Observer, UsageFilter};

use crate::flight::Flight;
use crate::forward::{self, Outgoing};
use crate::intake::{self, Intake};
use crate::refusal::Refusal;
use crate::relay::Relay;
use crate::route::{self, Hop, Router};
use crate::target::{HELLO, Target};
use crate::upstream::{Download, Pool};
use crate::{ProviderKind, Settings, auth};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-wakeline-request-id");

pub type Body = Either<Full<Bytes>, Relay>;

/// What all of a process's workers share.
pub struct Gateway {
    settings: Settings,
    pub(crate) clock: Clock,
    pub(crate) record: Box<dyn Fn(Record) + Send + Sync>,
    observer: Observer,
    intake: Intake,
    router: Router,
    sequence: AtomicU64,
}

/// Serves requests on one thread, with connections of its own.
pub struct Worker {
    gateway: Arc<Gateway>,
    pool: Arc<Pool>,
}

/// A request that has been let in and read.
struct Admitted<'a> {
    exchange: Exchange,
    payload: Payload,
    hops: Vec<Hop<'a>>,
}

struct Payload {
    body: Bytes,
    encoding: Encoding,
    edits: Edits,
}

impl Gateway {
    /// `record` is called on the serving threads, and must not block.
    pub fn new(
        settings: Settings,
        clock: Clock,
        record: impl Fn(Record) + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            settings,
            clock,
            record: Box::new(record),
            observer: Observer::default(),
            intake: Intake::default(),
            router: Router::default(),
            sequence: AtomicU64::new(rand::random()),
        })
    }

    pub fn worker(self: &Arc<Self>) -> Worker {
        Worker { gateway: self.clone(), pool: Arc::default() }
    }

    /// Whether `path` is model traffic, for [`Worker::handle`].
    pub fn serves(&self, path: &str) -> bool {
        Target::is_model_traffic(path, self.settings.key_in_path)
    }

    async fn admit(
        &self,
        target: &Target<'_>,
        dialect: ProviderKind,
        headers: &mut HeaderMap,
        incoming: &mut Incoming,
    ) -> Result<Admitted<'_>, Refusal> {
        let at = self.clock.now();
        let caller = auth::authenticate(&self.settings, target.key, headers)?;
        if headers
            .get(header::UPGRADE)
            .is_some_and(|value| value.as_bytes().eq_ignore_ascii_case(b"websocket"))
        {
            return Err(Refusal::Upgrade);
        }
        if !target.operation.is_inference() && target.is_ambiguous() {
            return Err(Refusal::AmbiguousPath);
        }
        let (tags, encoding) = (tags(headers)?, Encoding::of(headers));
        let id = RequestId::new(at, self.sequence.fetch_add(1, Ordering::Relaxed));
        let body = self.intake.receive(incoming).await?;
        let decoded = self.intake.decode(&body, encoding).await?;
        let Begun { exchange, edits, new_blocks } = self.observer.begin(Arrival {
            id,
            at,
            caller,
            operation: target.operation,
            headers,
            tags,
            body: decoded.as_deref(),
            wire_bytes: body.len() as u64,
        });
        new_blocks.into_iter().for_each(&self.record);
        let hops = self.router.plan(&self.settings, target, dialect, exchange.request())?;
        Ok(Admitted { exchange, payload: Payload { body, encoding, edits }, hops })
    }

    /// The body for one attempt. An edited one is sent decoded.
    async fn body_for(&self, payload: &Payload, hop: &Hop<'_>, headers: &mut HeaderMap) -> Bytes {
        let Payload { body, encoding, edits } = payload;
        if hop.upstream_model.is_none() && !edits.adds_usage_chunk() {
            return body.clone();
        }
        let decoded = self.intake.decode(body, *encoding).await.ok().flatten();
        let Some(edited) = decoded.and_then(|decoded| edits.apply(&decoded, hop.upstream_model)) else {
            return body.clone();
        };
        headers.remove(header::CONTENT_ENCODING);
        if edits.adds_usage_chunk() && headers.contains_key(header::ACCEPT_ENCODING) {
            // A chunk cannot be taken out of a compressed stream.
            headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        edited.into()
    }
}

impl Worker {
    pub async fn handle(&self, request: Request<Incoming>) -> Response<Body> {
        let (Parts { method, uri, mut headers, .. }, mut incoming) = request.into_parts();
        let target = Target::of(&method, uri.path(), self.gateway.settings.key_in_path);
        if target.path == HELLO {
            return Response::new(Either::Left(Full::default()));
        }
        let dialect = target.dialect(&headers);
        let admitted = match self.gateway.admit(&target, dialect, &mut headers, &mut incoming).await {
            Ok(admitted) => admitted,
            Err(refusal) => {
                intake::discard(incoming);
                return refusal.response(dialect);
            }
        };
        forward::strip_local_headers(&mut headers);
        let id = HeaderValue::try_from(admitted.exchange.request().id.to_string());
        let outgoing =
            Outgoing { method: &method, target: &target, query: uri.query(), headers, body: Bytes::new() };
        let mut response =
            self.attempt(admitted, outgoing).await.unwrap_or_else(|refusal| refusal.response(dialect));
        response.headers_mut().extend(id.map(|id| (REQUEST_ID, id)));
        response
    }

    /// Tries each route until one gives an answer that another could not improve on, or none is left.
    async fn attempt(
        &self,
        admitted: Admitted<'_>,
        mut outgoing: Outgoing<'_>,
    ) -> Result<Response<Body>, Refusal> {
        let (gateway, Admitted { exchange, payload, hops }) = (&self.gateway, admitted);
        let detour = (hops.len() > 1).then(|| route::detour_key(exchange.request())).flatten();
        let mut flight = Flight::new(gateway.clone(), exchange);
        let (mut ending, mut refusal) = (Ending::Unreachable, None);
        for (index, hop) in hops.iter().enumerate() {
            let is_last = index + 1 == hops.len();
            let mut headers =
                if is_last { std::mem::take(&mut outgoing.headers) } else { outgoing.headers.clone() };
            let (served, url) = forward::destination(hop, &headers);
            let body = gateway.body_for(&payload, hop, &mut headers).await;
            flight.note(|exchange, clock| exchange.start_attempt(served, clock.now()));
            let answer = match (Outgoing { headers, body, ..outgoing }).to(hop, url) {
                Ok(request) => self.pool.send(&url.origin, &gateway.settings.network, request).await,
                Err(failure) => Err(failure),
            };
            let status = answer.as_ref().ok().map(Response::status);
            flight.note(|exchange, clock| exchange.end_attempt(status, clock.now()));
            match answer {
                Ok(response) if is_last || !route::is_retryable(response.status(), response.headers()) => {
                    if let Some(key) = detour.filter(|_| response.status().is_success()) {
                        gateway.router.note_served(key, hop, gateway.clock.now());
                    }
                    return Ok(relay(response, flight, &payload.edits));
                }
                Ok(_) => {}
                Err(failure) => {
                    let no_answer =
                        Refusal::NoAnswer { provider: hop.provider.id.clone(), cause: failure.cause };
                    tracing::warn!("{no_answer}");
                    refusal = Some(no_answer);
                    ending = if failure.sent { Ending::Broken } else { ending };
                }
            }
        }
        flight.end(ending);
        Err(refusal.unwrap_or(Refusal::NoProvider(hops[0].provider.kind)))
    }
}

fn relay(response: Response<Download>, mut flight: Flight, edits: &Edits) -> Response<Body> {
    let (mut head, download) = response.into_parts();
    flight.note(|exchange, _| exchange.respond(head.status, &head.headers));
    forward::strip_local_headers(&mut head.headers);
    let withholds = edits.adds_usage_chunk()
        && head.status.is_success()
        && Encoding::of(&head.headers) == Encoding::Identity;
    if withholds {
        head.headers.remove(header::CONTENT_LENGTH);
    }
    // The client's connection has a version of its own, whatever the provider speaks.
    head.version = http::Version::HTTP_11;
    Response::from_parts(
        head,
        Either::Right(Relay::new(download, flight, withholds.then(UsageFilter::default))),
    )
}

fn tags(headers: &HeaderMap) -> Result<Tags, Refusal> {
    let lines: Vec<_> = headers
        .get_all("x-wakeline-tags")
        .iter()
        .map(|line| String::from_utf8_lossy(line.as_bytes()))
        .collect();
    Ok(lines.join(";").parse()?)
}
