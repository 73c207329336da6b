//! TLS on the listener, with a certificate that can be renewed while it runs.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use parking_lot::RwLock;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use wakeline_store::Routine;

const RENEWAL_CHECK: Duration = Duration::from_secs(1);
const HANDSHAKE_RECORD: u8 = 22;
const NOT_TLS: &[u8] = b"HTTP/1.1 400 Bad Request\r\nconnection: close\r\ncontent-length: 32\r\n\r\n\
                         This port speaks only https://.\n";

pub struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

pub struct Tls {
    acceptor: Arc<RwLock<TlsAcceptor>>,
    _renewal: Routine,
}

/// The certificate's file and the key's.
type Texts = [Vec<u8>; 2];

impl Tls {
    pub fn start(files: TlsFiles) -> Result<Self> {
        let mut in_use = files.read()?;
        let acceptor = Arc::new(RwLock::new(files.parse(&in_use)?));
        let shared = acceptor.clone();
        let renew = move || -> Result<bool> {
            // It compares the bytes, since a renewal may swap a link or keep a file's time.
            let texts = files.read()?;
            if texts != in_use {
                *shared.write() = files.parse(&texts)?;
                in_use = texts;
                tracing::info!("the renewed TLS certificate is in use");
            }
            Ok(false)
        };
        let _renewal = Routine::repeat("certificate", "renewing the TLS certificate", RENEWAL_CHECK, renew)?;
        Ok(Self { acceptor, _renewal })
    }

    pub(super) async fn accept(&self, mut stream: TcpStream) -> Option<TlsStream<TcpStream>> {
        let mut first = [0];
        stream.peek(&mut first).await.ok()?;
        if first != [HANDSHAKE_RECORD] {
            stream.write_all(NOT_TLS).await.and(stream.shutdown().await).ok()?;
            // Closing with the request unread would reset the connection, and lose the answer.
            _ = tokio::io::copy(&mut stream.take(1 << 20), &mut tokio::io::sink()).await;
            return None;
        }
        let accepting = self.acceptor.read().accept(stream);
        accepting.await.inspect_err(|error| tracing::debug!("a TLS handshake failed: {error}")).ok()
    }
}

impl TlsFiles {
    pub fn check(&self) -> Result<()> {
        self.parse(&self.read()?).map(drop)
    }

    fn read(&self) -> Result<Texts> {
        let read = |path: &Path| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
        Ok([read(&self.certificate)?, read(&self.key)?])
    }

    /// The parser's own errors are left out, since they can quote a line of the key.
    fn parse(&self, texts: &Texts) -> Result<TlsAcceptor> {
        let [chain, key] = texts.each_ref().map(|text| text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text));
        let (chain_file, key_file) = (self.certificate.display(), self.key.display());
        let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<Vec<_>, _>>().unwrap_or_default();
        ensure!(!chain.is_empty(), "{chain_file} holds no whole certificate in PEM format");
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| {
            anyhow!("{key_file} holds no private key in PEM format, or one with a passphrase")
        })?;
        let builder = ServerConfig::builder_with_provider(default_provider().into());
        let config =
            builder.with_safe_default_protocol_versions()?.with_no_client_auth().with_single_cert(chain, key);
        let mut config = config.map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => {
                anyhow!("{key_file} is not the key of the first certificate in {chain_file}")
            }
            error => anyhow!("{chain_file} and {key_file} cannot be used: {error}"),
        })?;
        config.alpn_protocols = vec![b"http/1.1".into()];
        Ok(Arc::new(config).into())
    }
}
