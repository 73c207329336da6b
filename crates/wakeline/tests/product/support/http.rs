//! HTTP/1.1 on a bare socket, so that a test decides and sees every byte.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};
use serde_json::Value;

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, Default)]
pub struct Message {
    /// The request line or the status line.
    pub line: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// The connection ended before the body did.
    pub cut: bool,
}

impl Message {
    pub fn status(&self) -> u16 {
        self.line.split(' ').nth(1).unwrap().parse().unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("{}: {}", self.line, self.text()))
    }
}

pub struct Call {
    address: SocketAddr,
    message: Message,
}

impl Call {
    pub fn new(address: SocketAddr, method: &str, path: &str) -> Self {
        Self { address, message: Message { line: format!("{method} {path} HTTP/1.1"), ..Message::default() } }
    }

    /// Replaces a header of the same name.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.message.headers.retain(|(key, _)| !key.eq_ignore_ascii_case(name));
        self.message.headers.push((name.into(), value.into()));
        self
    }

    pub fn body(mut self, body: impl AsRef<[u8]>) -> Self {
        self.message.body = body.as_ref().into();
        let length = self.message.body.len().to_string();
        self.header("content-length", &length)
    }

    /// Sends the request, and leaves the response unread.
    pub fn open(self) -> BufReader<TcpStream> {
        let mut socket = TcpStream::connect(self.address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let headers: String =
            self.message.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head = format!("{}\r\nhost: {}\r\n{headers}\r\n", self.message.line, self.address);
        socket.write_all(&[head.as_bytes(), &self.message.body].concat()).unwrap();
        BufReader::new(socket)
    }

    pub fn send(self) -> Message {
        read_message(&mut self.open()).unwrap()
    }
}

fn read_line(reader: &mut impl BufRead) -> Option<String> {
    let mut line = String::new();
    (reader.read_line(&mut line).ok()? > 0).then(|| line.trim_end().into())
}

pub fn read_message(reader: &mut impl BufRead) -> Option<Message> {
    let mut message = Message { line: read_line(reader)?, ..Message::default() };
    while let Some((name, value)) = read_line(reader)?.split_once(':') {
        message.headers.push((name.to_lowercase(), value.trim().into()));
    }
    let mut body = Vec::new();
    let mut take = |reader: &mut dyn Read, length: u64| {
        (reader.take(length).read_to_end(&mut body).ok()? as u64 == length).then_some(())
    };
    let whole = if message.header("transfer-encoding").is_some() {
        std::iter::repeat(()).find_map(|()| {
            let Some(length) = read_line(reader).and_then(|line| u64::from_str_radix(&line, 16).ok()) else {
                return Some(false);
            };
            let is_whole = take(reader, length).and_then(|()| read_line(reader)).is_some();
            (length == 0 || !is_whole).then_some(is_whole)
        })
    } else {
        take(reader, message.header("content-length").map_or(0, |length| length.parse().unwrap()))
            .map(|()| true)
    };
    Some(Message { body, cut: whole != Some(true), ..message })
}

pub fn compress(encoding: &str, bytes: &[u8]) -> Vec<u8> {
    let mut reader: Box<dyn Read> = match encoding {
        "gzip" => Box::new(GzEncoder::new(bytes, Compression::fast())),
        "deflate" => Box::new(ZlibEncoder::new(bytes, Compression::fast())),
        "br" => Box::new(brotli::CompressorReader::new(bytes, 4096, 1, 18)),
        "zstd" => Box::new(zstd::stream::read::Encoder::new(bytes, 1).unwrap()),
        other => panic!("no encoder for {other}"),
    };
    let mut compressed = Vec::new();
    reader.read_to_end(&mut compressed).unwrap();
    compressed
}
