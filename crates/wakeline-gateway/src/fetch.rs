//! Single requests to an address that the operator named, over the same kind of connection as model traffic.

use std::sync::Arc;

use http::request::Builder;
use http::{Request, Response, header};
use http_body_util::Full;

use crate::upstream::Pool;
use crate::{BaseUrl, Network};

const MAX_REDIRECTS: usize = 5;

/// The error says what went wrong, without the URL.
pub async fn fetch(mut url: BaseUrl, network: &Network, max_bytes: usize) -> Result<Vec<u8>, String> {
    for _ in 0..=MAX_REDIRECTS {
        let answer = send(&url, Request::get("/"), Vec::new(), network, max_bytes).await?;
        let location = answer.headers().get(header::LOCATION).filter(|_| answer.status().is_redirection());
        let Some(location) = location.map(|location| String::from_utf8_lossy(location.as_bytes())) else {
            return body_of(answer);
        };
        let origin = format!("{}://{}", url.origin.scheme, url.origin.authority);
        url = if location.starts_with('/') { origin + &location } else { location.into() }.parse()?;
    }
    Err("it redirects too often".into())
}

/// Follows no redirect, since the form may hold a secret.
pub async fn post_form(
    url: &BaseUrl,
    form: String,
    network: &Network,
    max_bytes: usize,
) -> Result<Vec<u8>, String> {
    let request = Request::post("/").header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
    body_of(send(url, request, form.into(), network, max_bytes).await?)
}

fn body_of(answer: Response<Vec<u8>>) -> Result<Vec<u8>, String> {
    match answer.status().is_success() {
        true => Ok(answer.into_body()),
        false => Err(format!("the server answered {}", answer.status())),
    }
}

/// Sends one request to `url`, and follows no redirect. `request` gives the method and the headers.
pub async fn send(
    url: &BaseUrl,
    request: Builder,
    body: Vec<u8>,
    network: &Network,
    max_bytes: usize,
) -> Result<Response<Vec<u8>>, String> {
    let request = request.uri(url.join("", None)).header(header::USER_AGENT, "wakeline");
    let request = request.body(Full::from(body)).map_err(|error| error.to_string())?;
    let answer = Arc::new(Pool::default()).send(&url.origin, network, request).await.map_err(|f| f.cause)?;
    let (head, download) = answer.into_parts();
    Ok(Response::from_parts(head, download.collect(max_bytes).await?))
}
