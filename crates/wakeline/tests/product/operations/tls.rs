use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::sync::{Arc, mpsc};

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use tokio_tungstenite::tungstenite::protocol::Role;
use tokio_tungstenite::tungstenite::{Message as Frame, WebSocket};

use super::{PATIENCE, eventually};
use crate::support::*;

type Secure = BufReader<StreamOwned<ClientConnection, TcpStream>>;

/// Writes `NAME.crt` and `NAME.key`.
pub fn issue(home: &Home, name: &str) {
    let request = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key -out {name}.crt -subj /CN={name} \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    );
    let issued =
        Command::new("openssl").args(request.split(' ')).current_dir(home.path("")).output().unwrap();
    assert!(issued.status.success(), "{issued:?}");
}

fn secured(more: &str) -> (Home, Gateway) {
    let home = Home::new();
    issue(&home, "site");
    fs::copy(home.path("site.crt"), home.path("first.crt")).unwrap();
    let files = format!("certificate: '{0}.crt', key: '{0}.key'", home.path("site").display());
    let gateway =
        Gateway::with(&format!("{PROVIDERS}server: {{ bind: '127.0.0.1:0', tls: {{ {files} }}, {more} }}"));
    (home, gateway)
}

fn address(gateway: &Gateway) -> String {
    gateway.url().replace("http://", "")
}

/// `None` unless the server has the certificate in the file `trusted`.
fn send(home: &Home, gateway: &Gateway, trusted: &str, head: &str, body: &str) -> Option<Secure> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(home.path(trusted)).unwrap()).unwrap();
    let builder = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config = builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let socket = TcpStream::connect(address(gateway)).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let client = ClientConnection::new(Arc::new(config), "127.0.0.1".try_into().unwrap()).unwrap();
    let mut stream = StreamOwned::new(client, socket);
    let request =
        format!("{head}\r\nhost: {}\r\ncontent-length: {}\r\n\r\n{body}", address(gateway), body.len());
    stream.write_all(request.as_bytes()).ok().map(|()| BufReader::new(stream))
}

#[test]
fn streams_sockets_links_and_cookies_work() {
    let (home, gateway) = secured("");
    let open = |head: &str, body: &str| send(&home, &gateway, "first.crt", head, body).unwrap();
    let (go_on, signal) = mpsc::channel();
    gateway.provider.will(Reply::stream(&MESSAGE_EVENTS[..2]).then_await(signal).then(&MESSAGE_EVENTS[2..]));
    let mut lines = open(&format!("POST /v1/messages HTTP/1.1\r\nx-api-key: {KEY}"), PROMPT).lines();
    assert!(lines.any(|line| line.unwrap().contains("\"ping\"")));
    go_on.send(()).unwrap();
    assert!(lines.any(|line| line.unwrap() == "0"));

    let (taker, taken) = mpsc::channel();
    gateway.provider.will(Reply::switch_to_websocket(taker));
    let mut client = open(
        &format!(
            "GET /v1/responses HTTP/1.1\r\nx-api-key: {KEY}\r\nconnection: upgrade\r\nupgrade: websocket"
        ),
        "",
    );
    assert_eq!(read_message(&mut client).unwrap().status(), 101);
    let mut client = WebSocket::from_raw_socket(client.into_inner(), Role::Client, None);
    let mut provider = WebSocket::from_raw_socket(taken.recv_timeout(PATIENCE).unwrap(), Role::Server, None);
    client.send(Frame::text("up")).unwrap();
    let echo = provider.read().unwrap();
    provider.send(echo).unwrap();
    assert_eq!(client.read().unwrap(), Frame::text("up"));

    let link = home.run_with(&gateway.config_path(), &["open"]).stdout;
    let path = &link.trim()[link.find("/admin").unwrap()..];
    assert!(link.starts_with("https://127.0.0.1:"), "{link}");
    let signed_in = read_message(&mut open(&format!("GET {path} HTTP/1.1"), "")).unwrap();
    assert!(signed_in.header("set-cookie").unwrap().contains("; Secure"));
    let page = read_message(&mut open(
        &format!("GET /admin/machines HTTP/1.1\r\nauthorization: Bearer {ADMIN_TOKEN}"),
        "",
    ));
    assert!(page.unwrap().text().contains(&format!("--server https://{}", address(&gateway))));
}

#[test]
fn a_renewed_certificate_is_used_once_its_key_has_come_too() {
    let (home, gateway) = secured("");
    let has = |certificate| send(&home, &gateway, certificate, "GET /healthz HTTP/1.1", "").is_some();
    issue(&home, "next");
    fs::copy(home.path("next.crt"), home.path("site.crt")).unwrap();
    // Long enough for the server to have looked.
    std::thread::sleep(std::time::Duration::from_millis(1200));
    assert_eq!(["first.crt", "next.crt"].map(has), [true, false]);
    fs::copy(home.path("next.key"), home.path("site.key")).unwrap();
    eventually(|| has("next.crt"));
}

#[test]
fn a_handshake_has_a_time_limit_and_plain_http_is_told_why_it_fails() {
    let (_home, gateway) = secured("timeouts: { client: 500ms }");
    assert_eq!(gateway.turn(&[]).text(), "This port speaks only https://.\n");
    let mut stalled = TcpStream::connect(address(&gateway)).unwrap();
    stalled.write_all(&[22, 3, 1]).unwrap();
    stalled.set_read_timeout(Some(PATIENCE)).unwrap();
    assert_eq!(stalled.read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_fault_in_the_files_is_named() {
    let home = Home::new();
    ["a", "b"].iter().for_each(|name| issue(&home, name));
    let [certificate, key] = ["a.crt", "a.key"].map(|name| fs::read_to_string(home.path(name)).unwrap());
    home.write("both.pem", format!("\u{feff}{key}A note\n{certificate}").replace('\n', "\r\n"));
    home.write("locked.key", key.replace("PRIVATE", "ENCRYPTED PRIVATE"));
    for (certificate, key, expected) in [
        ("both.pem", "both.pem", "is valid"),
        ("absent.crt", "a.key", "line 1, at `server.tls`: cannot read absent.crt"),
        ("a.key", "a.crt", "a.key holds no whole certificate"),
        ("a.crt", "locked.key", "one with a passphrase"),
        ("a.crt", "b.key", "b.key is not the key of the first certificate in a.crt"),
    ] {
        let config = home.write(
            "gateway.yaml",
            format!("server: {{ tls: {{ certificate: {certificate}, key: {key} }} }}"),
        );
        let Output { stdout, stderr, .. } = home.run_with(&config, &["config", "check"]);
        let said = (stdout + &stderr).replace(home.path("").to_str().unwrap(), "");
        assert!(said.contains(expected), "{said}");
    }
}
