//! As much of HTTP/1.1 as the mock and the load generator need.

use std::io::{BufRead, BufReader, IoSlice, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use anyhow::{Result, ensure};
use socket2::SockRef;
use tungstenite::WebSocket;
use tungstenite::protocol::Role;

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_BODY: usize = 64 << 20;
/// The two halves of a WebSocket handshake, with the example key of RFC 6455.
pub const UPGRADE: &str = "connection: Upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13\r\n\
                           sec-websocket-key: dGhlIHNhbXBsZSBub25jZQ==\r\n";
pub const UPGRADED: &str = "HTTP/1.1 101 Switching Protocols\r\nconnection: Upgrade\r\nupgrade: websocket\r\n\
                            sec-websocket-accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n";

pub fn listen() -> Result<TcpListener> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    // The standard library's 128 would make a burst of connections wait for seconds.
    SockRef::from(&listener).listen(4096)?;
    Ok(listener)
}

pub struct Connection {
    stream: BufReader<TcpStream>,
    line: String,
    /// Of the last message received: the request or status line, and the header lines.
    pub head: String,
    pub body: Vec<u8>,
}

impl Connection {
    pub fn open(address: SocketAddr) -> Result<Self> {
        let stream = TcpStream::connect_timeout(&address, TIMEOUT)?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        Self::over(stream)
    }

    pub fn over(stream: TcpStream) -> Result<Self> {
        stream.set_nodelay(true)?;
        stream.set_write_timeout(Some(TIMEOUT))?;
        let stream = BufReader::with_capacity(64 << 10, stream);
        Ok(Self { stream, line: String::new(), head: String::new(), body: Vec::new() })
    }

    /// Sends the parts in one write if they fit, so that the other side is woken once.
    pub fn send<const N: usize>(&mut self, parts: [&[u8]; N]) -> Result<()> {
        let mut slices = parts.map(IoSlice::new);
        let mut rest = &mut slices[..];
        while !rest.is_empty() {
            let written = self.stream.get_mut().write_vectored(rest)?;
            ensure!(written > 0, "the connection takes no more");
            IoSlice::advance_slices(&mut rest, written);
        }
        Ok(())
    }

    /// The body of the next response, if that has this status.
    pub fn expect(&mut self, status: &str) -> Result<&[u8]> {
        self.receive()?;
        ensure!(self.second_word() == status, "status {}: {}", self.second_word(), tail(&self.body));
        Ok(&self.body)
    }

    /// A request's path, or a response's status.
    pub fn second_word(&self) -> &str {
        self.head.split(' ').nth(1).unwrap_or_default()
    }

    /// Nothing is buffered after a handshake, since the client waits for its answer and the server for a request.
    pub fn into_socket(self, role: Role) -> WebSocket<TcpStream> {
        WebSocket::from_raw_socket(self.stream.into_inner(), role, None)
    }

    pub fn receive(&mut self) -> Result<()> {
        self.read_line()?;
        self.head.clone_from(&self.line);
        let (mut length, mut chunked) = (0, false);
        while let Some((name, value)) = self.read_line()?.split_once(':') {
            if name.eq_ignore_ascii_case("content-length") {
                length = value.trim().parse()?;
            }
            chunked |= name.eq_ignore_ascii_case("transfer-encoding");
            self.head += &self.line;
        }
        self.body.clear();
        self.read_body(length)?;
        while chunked {
            let length = usize::from_str_radix(self.read_line()?, 16)?;
            self.read_body(length)?;
            self.read_line()?;
            chunked = length > 0;
        }
        Ok(())
    }

    fn read_line(&mut self) -> Result<&str> {
        self.line.clear();
        ensure!(self.stream.read_line(&mut self.line)? > 0, "the connection was closed");
        Ok(self.line.trim_end())
    }

    fn read_body(&mut self, length: usize) -> Result<()> {
        ensure!(length <= MAX_BODY - self.body.len(), "the body is too long");
        self.body.reserve(length);
        let read = self.stream.by_ref().take(length as u64).read_to_end(&mut self.body)?;
        ensure!(read == length, "the body was cut short");
        Ok(())
    }
}

/// The end of a body, for an error message.
pub fn tail(body: &[u8]) -> String {
    body[body.len().saturating_sub(400)..].escape_ascii().to_string()
}
