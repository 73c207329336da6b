//! Signs Bedrock requests with SigV4, using the standard AWS credential chain.

use std::time::{Duration, SystemTime};

use aws_config::Region;
use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use http::Request;
use tokio::sync::Mutex;
use wakeline_core::Time;

use crate::Provider;
use crate::upstream::Failure;

/// Credentials are fetched anew this long before they expire. Those with no expiry are read again as often.
const MARGIN: Duration = Duration::from_secs(5 * 60);
const LEAST_KEPT: Duration = Duration::from_secs(10);

/// Nothing is looked up until a request needs signing.
#[derive(Default)]
pub struct AwsCredentials(Mutex<Option<(Credentials, SystemTime)>>);

impl AwsCredentials {
    pub async fn sign<B>(
        &self,
        request: &mut Request<B>,
        body: &[u8],
        provider: &Provider,
        now: Time,
    ) -> Result<(), Failure> {
        let region =
            provider.region.as_deref().ok_or_else(|| Failure::unsent("it has no region to sign for"))?;
        let now = SystemTime::UNIX_EPOCH + Duration::from_millis(now.millis_since(Time::default()));
        let identity = self.current(region, now).await?.into();
        let params = SigningParams::builder().identity(&identity).region(region).name("bedrock").time(now);
        let params = params.settings(SigningSettings::default()).build().map_err(Failure::unsent)?.into();

        let url =
            provider.base_url.origin.uri(&request.uri().to_string()).map_err(Failure::unsent)?.to_string();
        // A proxy on the way may change other headers, so only those that AWS requires are signed.
        let headers = request
            .headers()
            .iter()
            .filter(|(name, _)| *name == "content-type" || name.as_str().starts_with("x-amz"));
        let headers = headers.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let host = [("host", provider.base_url.origin.authority.as_str())];
        let signable = SignableRequest::new(
            request.method().as_str(),
            url,
            headers.chain(host),
            SignableBody::Bytes(body),
        );
        let (signature, _) =
            sign(signable.map_err(Failure::unsent)?, &params).map_err(Failure::unsent)?.into_parts();
        signature.apply_to_request_http1x(request);
        Ok(())
    }

    async fn current(&self, region: &str, now: SystemTime) -> Result<Credentials, Failure> {
        let mut kept = self.0.lock().await;
        if let Some((credentials, _)) = kept.as_ref().filter(|(_, until)| now < *until) {
            return Ok(credentials.clone());
        }
        let chain = DefaultCredentialsChain::builder().region(Region::new(region.to_owned())).build().await;
        // The chain's own error can quote a credential process's output.
        let found = chain.provide_credentials().await;
        let credentials =
            found.map_err(|_| Failure::unsent("no AWS credentials were found to sign the request with"))?;
        let until =
            credentials.expiry().and_then(|expiry| expiry.checked_sub(MARGIN)).unwrap_or(now + MARGIN);
        *kept = Some((credentials.clone(), until.max(now + LEAST_KEPT)));
        Ok(credentials)
    }
}
