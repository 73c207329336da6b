//! The way out: which proxies to use, and which certificates to trust.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

use super::Failure;

#[derive(Clone)]
pub struct Network {
    proxies: Arc<Matcher>,
    extra_roots: Vec<PathBuf>,
    /// Built when first needed, since reading the system's certificates takes a moment.
    tls: OnceLock<Result<Arc<ClientConfig>, rustls::Error>>,
}

impl Network {
    /// Reads the usual proxy variables through `variable`. `extra_roots` are PEM files to trust beside the
    /// system's certificates.
    pub fn new(variable: impl Fn(&str) -> Option<String>, extra_roots: Vec<PathBuf>) -> Result<Self, String> {
        let get = |name: &str| {
            let set = |name: &str| variable(name).filter(|value| !value.is_empty());
            set(&name.to_lowercase()).or_else(|| set(name)).unwrap_or_default()
        };
        let proxies = Matcher::builder()
            .all(get("ALL_PROXY"))
            .http(get("HTTP_PROXY"))
            .https(get("HTTPS_PROXY"))
            .no(get("NO_PROXY"));
        // Going around a proxy that cannot be understood would send traffic where the operator did not mean it to.
        let proxies = proxies
            .build_strict()
            .map_err(|_| "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not a proxy's URL")?;
        Ok(Self { proxies: proxies.into(), extra_roots, tls: OnceLock::new() })
    }

    pub(super) fn proxy_for(&self, destination: &Uri) -> Option<Intercept> {
        self.proxies.intercept(destination)
    }

    pub(super) fn tls(&self) -> Result<Arc<ClientConfig>, Failure> {
        let built = self.tls.get_or_init(|| {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            roots.add_parsable_certificates(
                self.extra_roots.iter().flat_map(CertificateDer::pem_file_iter).flatten().flatten(),
            );
            let builder =
                ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
            Ok(builder
                .with_safe_default_protocol_versions()?
                .with_root_certificates(roots)
                .with_no_client_auth()
                .into())
        });
        built.clone().map_err(Failure::unsent)
    }
}
