//! Opens a connection: directly or through a proxy, and with TLS for `https`.

use std::error::Error;
use std::time::Duration;

use http::uri::Scheme;
use http::{HeaderValue, Request, Uri, header};
use hyper::rt::{Read, Write};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::client::proxy::matcher::Intercept;
use tower_service::Service;

use super::{Failure, Network};
use crate::base_url::Origin;

/// Covers the proxy and the TLS handshake too.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// Finds a peer that vanished without closing.
const KEEPALIVE: Duration = Duration::from_secs(30);

pub trait Io: Read + Write + Send + Unpin {}
impl<T: Read + Write + Send + Unpin> Io for T {}
pub type Stream = Box<dyn Io>;

/// The connection goes to a proxy that forwards plain HTTP, and so needs each request's whole URL.
pub struct Forwarding {
    authorization: Option<HeaderValue>,
}

impl Forwarding {
    pub fn address<B>(&self, request: &mut Request<B>, origin: &Origin) -> Result<(), Failure> {
        *request.uri_mut() = origin.uri(&request.uri().to_string()).map_err(Failure::unsent)?;
        if let Some(authorization) = &self.authorization {
            request.headers_mut().insert(header::PROXY_AUTHORIZATION, authorization.clone());
        }
        Ok(())
    }
}

pub async fn open(origin: &Origin, network: &Network) -> Result<(Stream, Option<Forwarding>), Failure> {
    let destination = origin.uri("/").map_err(Failure::unsent)?;
    let Some(proxy) = network.proxy_for(&destination) else {
        return Ok((dial(network, tcp(), destination).await?, None));
    };
    let opened = through(network, &proxy, destination).await;
    opened.map_err(|failure| Failure { cause: format!("through the proxy: {}", failure.cause), ..failure })
}

async fn through(
    network: &Network,
    proxy: &Intercept,
    destination: Uri,
) -> Result<(Stream, Option<Forwarding>), Failure> {
    let address = proxy.uri().clone();
    if let Some(scheme @ ("socks5" | "socks5h")) = proxy.uri().scheme_str() {
        let mut socks = SocksV5::new(address, tcp()).local_dns(scheme == "socks5");
        if let Some((user, password)) = proxy.raw_auth() {
            socks = socks.with_auth(user.into(), password.into());
        }
        return Ok((dial(network, socks, destination).await?, None));
    }
    let authorization = proxy.basic_auth().cloned();
    if destination.scheme() == Some(&Scheme::HTTP) {
        return Ok((dial(network, tcp(), address).await?, Some(Forwarding { authorization })));
    }
    let mut tunnel = Tunnel::new(address, HttpsConnector::from((tcp(), network.tls()?)));
    if let Some(authorization) = authorization {
        tunnel = tunnel.with_auth(authorization);
    }
    Ok((dial(network, tunnel, destination).await?, None))
}

/// Connects to `destination` by `transport`, with TLS on top if its scheme asks for that.
async fn dial<T>(network: &Network, transport: T, destination: Uri) -> Result<Stream, Failure>
where
    T: Service<Uri, Response: Connection + Io + 'static, Error: Into<Box<dyn Error + Send + Sync>>>,
    T::Future: Send + 'static,
{
    async fn call<S>(mut connector: S, destination: Uri) -> Result<Stream, Failure>
    where
        S: Service<Uri, Response: Io + 'static, Error: Into<Box<dyn Error + Send + Sync>>>,
    {
        let connected = tokio::time::timeout(CONNECT_TIMEOUT, connector.call(destination)).await;
        Ok(Box::new(
            connected.map_err(|_| Failure::unsent("the connection timed out"))?.map_err(Failure::unsent)?,
        ))
    }
    if destination.scheme() == Some(&Scheme::HTTPS) {
        call(HttpsConnector::from((transport, network.tls()?)), destination).await
    } else {
        call(transport, destination).await
    }
}

fn tcp() -> HttpConnector {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_keepalive(Some(KEEPALIVE));
    connector
}
