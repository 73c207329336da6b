//! Gives a request to the gateway, to the operations endpoints or to the console.

use std::net::SocketAddr;
use std::sync::Arc;

use http::{HeaderValue, Request, Response, StatusCode, header};
use http_body_util::Either;
use hyper::body::Incoming;
use tokio::runtime::Handle;
use tokio::task::JoinError;
use tower_service::Service;
use wakeline_gateway::{Gateway, Upload, Worker};

use super::{Door, Site};
use crate::config::Timeouts;

/// One worker's.
pub struct Routes {
    pub gateway: Arc<Gateway>,
    pub worker: Worker,
    pub site: Arc<Site>,
    pub door: Arc<Door>,
    pub console_runtime: Handle,
    pub timeouts: Timeouts,
}

impl Routes {
    pub async fn answer(
        self: Arc<Self>,
        request: Request<Incoming>,
        peer: SocketAddr,
    ) -> Result<Response<Either<wakeline_gateway::Body, axum::body::Body>>, JoinError> {
        let request = request.map(|body| Upload::new(body, self.timeouts.client.0));
        let mut response = match self.gateway.serves(request.uri().path()) {
            true => self.worker.handle(request).await.map(Either::Left),
            false => Box::pin(self.answer_for_site(request, peer)).await?.map(Either::Right),
        };
        let is_leaving = self.site.operations.as_ref().is_some_and(|operations| operations.is_leaving());
        if is_leaving && response.status() != StatusCode::SWITCHING_PROTOCOLS {
            response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        Ok(response)
    }

    async fn answer_for_site(
        &self,
        request: Request<Upload>,
        peer: SocketAddr,
    ) -> Result<axum::response::Response, JoinError> {
        let (mut head, body) = request.into_parts();
        if let Some(operations) = &self.site.operations
            && let Some(response) = operations.answer(&head, peer, &self.gateway, &self.door).await
        {
            return Ok(response);
        }
        head.extensions.insert(peer);
        let call = self.site.console.clone().call(Request::from_parts(head, body));
        let Ok(response) = self.console_runtime.spawn(call).await?;
        Ok(response)
    }
}
